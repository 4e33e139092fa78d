//! A header as Redis stores it, and `header.lua` reads it. It leaves out the parts that most messages lack.
//!
//! | Part | Bytes | Holds |
//! |---|---|---|
//! | Summary | 42 | Rank, place, entry id, list, cost, length, flags |
//! | Always | 36 | Backout count, put time, MsgId |
//! | [`CORRELATED`] | 24 | CorrelId |
//! | [`OFFLOADED`] | 8 | Segment |
//! | [`EXTENDED`] | 50 | Expiry, end of the delay, GroupId, sequence number, offset, last in group, reports expiry |

use bytes::{Buf, BufMut, Bytes};

use crate::header::array;
use crate::{Doubt, Entry, EntryId, Header, ListId, Place};

/// A longer payload is stored apart from its header. Lua hashes each byte of each string that it makes, and a header is
/// made anew whenever its place or its backout count is set.
const MAX_JOINED_PAYLOAD: usize = 256;

/// The rank and the place, with which a header starts.
pub(crate) const PLACE_BYTES: usize = 13;
const FIXED_BYTES: usize = 78;
const FLAGS_AT: usize = 41;

/// The flags, above 1 for persistent and two bits for the doubt.
const SEPARATE: u8 = 8;
const OFFLOADED: u8 = 16;
const CORRELATED: u8 = 32;
const EXTENDED: u8 = 64;

fn stored_bytes(flags: u8) -> usize {
    let parts = [(CORRELATED, 24), (OFFLOADED, 8), (EXTENDED, 50)];
    FIXED_BYTES + parts.into_iter().filter(|(flag, _)| flags & flag != 0).map(|(_, bytes)| bytes).sum::<usize>()
}

/// An entry as it is stored, and its payload if that is separate.
pub(crate) fn encode(Entry { header, payload }: Entry) -> (Bytes, Bytes) {
    let is_separate = payload.len() > MAX_JOINED_PAYLOAD;
    let Header { expires_ms, due_ms, group_id, sequence, offset, last_in_group, reports_expiry, .. } = header;
    let extension = (expires_ms, due_ms, group_id, sequence, offset, last_in_group, reports_expiry);
    let flag = |flag, is_set| if is_set { flag } else { 0 };
    let flags = u8::from(header.persistent)
        | Doubt::code(header.doubt) << 1
        | flag(CORRELATED, header.correl_id != [0; 24])
        | flag(SEPARATE, is_separate)
        | flag(OFFLOADED, header.segment != 0)
        | flag(EXTENDED, extension != (0, 0, [0; 24], 1, 0, true, false));
    let mut out = Vec::with_capacity(stored_bytes(flags) + if is_separate { 0 } else { payload.len() });
    header.encode_order(&mut out);
    out.put_u64(header.list.0);
    out.put_u32(header.cost);
    out.put_u32(header.length);
    out.put_u8(flags);
    out.put_u32(header.backouts);
    out.put_u64(header.put_at_ms);
    out.put_slice(&header.msg_id);
    if flags & CORRELATED != 0 {
        out.put_slice(&header.correl_id);
    }
    if flags & OFFLOADED != 0 {
        out.put_u64(header.segment);
    }
    if flags & EXTENDED != 0 {
        out.put_u64(expires_ms);
        out.put_u64(due_ms);
        out.put_slice(&group_id);
        out.put_u32(sequence);
        out.put_u32(offset);
        out.put_slice(&[last_in_group.into(), reports_expiry.into()]);
    }
    if is_separate {
        return (out.into(), payload);
    }
    out.put_slice(&payload);
    (out.into(), Bytes::new())
}

/// Takes a header from the front of `stored`.
pub(crate) fn decode(stored: &mut Bytes) -> Option<Header> {
    let flags = *stored.get(FLAGS_AT)?;
    let mut bytes = stored.get(..stored_bytes(flags))?;
    let mut header = Header {
        rank: bytes.get_u8(),
        place: Place { generation: bytes.get_u32(), counter: bytes.get_u64() },
        id: EntryId(array(&mut bytes)),
        list: ListId(bytes.get_u64()),
        cost: bytes.get_u32(),
        length: bytes.get_u32(),
        persistent: bytes.get_u8() & 1 == 1,
        doubt: Doubt::of_code(flags >> 1 & 3),
        backouts: bytes.get_u32(),
        put_at_ms: bytes.get_u64(),
        msg_id: array(&mut bytes),
        sequence: 1,
        last_in_group: true,
        ..Header::default()
    };
    if flags & CORRELATED != 0 {
        header.correl_id = array(&mut bytes);
    }
    if flags & OFFLOADED != 0 {
        header.segment = bytes.get_u64();
    }
    if flags & EXTENDED != 0 {
        (header.expires_ms, header.due_ms, header.group_id) = (bytes.get_u64(), bytes.get_u64(), array(&mut bytes));
        (header.sequence, header.offset) = (bytes.get_u32(), bytes.get_u32());
        (header.last_in_group, header.reports_expiry) = (bytes.get_u8() == 1, bytes.get_u8() == 1);
    }
    stored.advance(stored_bytes(flags));
    Some(header)
}
