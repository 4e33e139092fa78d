//! The note in a unit's log record that names its step of a two-phase commit. It is for display: no recovery reads it.

use bytes::{Buf, BufMut};
use cfstruct::EntryId;
use mqwire::protocol::Xid;

/// What a unit did to a branch of a global transaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Prepare = 1,
    Commit,
    Rollback,
    /// By RESOLVE INDOUBT, not by the transaction manager.
    HeuristicCommit,
    HeuristicRollback,
    Forget,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub step: Step,
    /// `None` for in-doubt entries whose header was purged.
    pub xid: Option<Xid>,
    /// Each entry that the unit got, with the one that it put for the same message.
    pub successors: Vec<[EntryId; 2]>,
}

impl Step {
    const ALL: [Self; 6] =
        [Self::Prepare, Self::Commit, Self::Rollback, Self::HeuristicCommit, Self::HeuristicRollback, Self::Forget];

    pub fn commits(self) -> bool {
        matches!(self, Self::Commit | Self::HeuristicCommit)
    }
}

impl Note {
    pub(super) fn encode(&self) -> Vec<u8> {
        let (mut out, xid) = (vec![self.step as u8], self.xid.clone().unwrap_or_default());
        out.put_i32(xid.format_id);
        for part in [xid.gtrid, xid.bqual] {
            out.put_u8(part.len() as u8);
            out.extend(part);
        }
        out.extend(self.successors.as_flattened().iter().flat_map(|id| id.0));
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        let (step, format_id) = (bytes.try_get_u8().ok()?, bytes.try_get_i32().ok()?);
        let mut part = || bytes.try_get_u8().ok().and_then(|length| bytes.split_off(..usize::from(length)));
        let xid = Some(Xid::new(format_id, part()?, part()?)).filter(Xid::is_valid);
        let successors = bytes.as_chunks().0.as_chunks().0.iter().map(|pair| pair.map(EntryId)).collect();
        Some(Self { step: Step::ALL.into_iter().find(|known| *known as u8 == step)?, xid, successors })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_keeps_its_bytes() {
        let successors = vec![[EntryId::new(1, 2), EntryId::new(3, 4)]];
        let note = Note { step: Step::Rollback, xid: Some(Xid::new(7, "g", "b")), successors };
        let expected = "03 00000007 0167 0162 000000010000000000000002 000000030000000000000004";
        assert_eq!(hex::encode(note.encode()), expected.replace(' ', ""));
        for note in [Note { xid: None, ..note.clone() }, note] {
            assert_eq!(Note::decode(&note.encode()), Some(note));
        }
    }
}
