//! The techniques that compress a segment's data.

use std::io::{Read, Write};

use crate::WireError;

/// In RLE, a count byte of at least this starts a run, and is followed by the byte to repeat. A lower count byte `n` is
/// followed by `n + 1` literal bytes.
const RUN: u8 = 0x80;
const SHORTEST_RUN: usize = 3;
const LONGEST_RUN: usize = SHORTEST_RUN + 0x7F;
const LONGEST_LITERAL: usize = 0x80;

/// A value of COMPMSG, with its number on the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None = 0,
    Rle = 1,
    ZlibFast = 2,
    ZlibHigh = 4,
}

impl Compression {
    /// All of them, in the order that `ANY` prefers.
    pub const ALL: [Self; 4] = [Self::ZlibFast, Self::ZlibHigh, Self::Rle, Self::None];

    /// The MQSC keyword.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::None => "NONE",
            Self::Rle => "RLE",
            Self::ZlibFast => "ZLIBFAST",
            Self::ZlibHigh => "ZLIBHIGH",
        }
    }

    /// Compresses `data`. `None` if the result would not be shorter.
    pub(super) fn pack(self, data: &[u8]) -> Option<Vec<u8>> {
        let zlib = |level| {
            let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), level);
            encoder.write_all(data).and_then(|()| encoder.finish()).ok()
        };
        let packed = match self {
            Self::None => None,
            Self::Rle => Some(pack_runs(data)),
            Self::ZlibFast => zlib(flate2::Compression::fast()),
            Self::ZlibHigh => zlib(flate2::Compression::best()),
        };
        packed.filter(|packed| packed.len() < data.len())
    }

    /// Decompresses into `out`. Fails unless the result is `length` bytes, and stops soon after exceeding that.
    pub(super) fn unpack(self, packed: &[u8], length: usize, out: &mut Vec<u8>) -> Result<(), WireError> {
        let end = out.len() + length;
        let is_sound = match self {
            Self::None => false,
            Self::Rle => unpack_runs(packed, end, out).is_some(),
            Self::ZlibFast | Self::ZlibHigh => {
                flate2::read::ZlibDecoder::new(packed).take(length as u64 + 1).read_to_end(out).is_ok()
            }
        };
        if is_sound && out.len() == end { Ok(()) } else { Err(WireError::Invalid("compressed data")) }
    }
}

fn pack_runs(data: &[u8]) -> Vec<u8> {
    let literal = |bytes: &[u8], out: &mut Vec<u8>| {
        for part in bytes.chunks(LONGEST_LITERAL) {
            out.push(part.len() as u8 - 1);
            out.extend_from_slice(part);
        }
    };
    let (mut out, mut written, mut at) = (Vec::new(), 0, 0);
    for run in data.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(LONGEST_RUN)) {
        if run.len() >= SHORTEST_RUN {
            literal(&data[written..at], &mut out);
            out.extend([RUN + (run.len() - SHORTEST_RUN) as u8, run[0]]);
            written = at + run.len();
        }
        at += run.len();
    }
    literal(&data[written..], &mut out);
    out
}

fn unpack_runs(mut packed: &[u8], end: usize, out: &mut Vec<u8>) -> Option<()> {
    while let Some(&count) = packed.split_off_first() {
        match count.checked_sub(RUN) {
            Some(more) => out.resize(out.len() + SHORTEST_RUN + usize::from(more), *packed.split_off_first()?),
            None => out.extend_from_slice(packed.split_off(..usize::from(count) + 1)?),
        }
        if out.len() > end {
            return None;
        }
    }
    Some(())
}
