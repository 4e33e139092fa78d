//! `libmqm.so`, which also serves as `libmqm_r.so`, `libmqic.so` and `libmqic_r.so`.

mqi::entry_points!(mqi::entry::C);
