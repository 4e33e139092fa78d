//! `libmqicb.so`, which also serves as `libmqicb_r.so`, `libmqmcb.so` and `libmqmcb_r.so`.

mqi::entry_points!(mqi::entry::Cobol);
