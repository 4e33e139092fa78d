//! What a branch's header holds. `docs/internals/formats.md` has the layout.

use bytes::{Buf, BufMut, Bytes};
use cfstruct::{BranchKey, EntryId};
use mqwire::protocol::Xid;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::store::version::{UnknownFormat, take_version};

const BRANCH_VERSION: u8 = 1;

/// One branch of a global transaction: the descriptor of its header.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    #[serde(with = "StoredXid")]
    pub xid: Xid,
    pub state: State,
    /// Where it was started, and by whom.
    pub member: String,
    pub user: String,
    pub application: String,
    /// When it was started, in milliseconds since 1970.
    pub started_ms: u64,
    /// How many messages it had put and got when it was prepared.
    pub puts: usize,
    pub gets: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Not prepared yet. Its work is in the memory of its member.
    Active,
    Prepared,
    /// Heuristically committed by an operator. The transaction manager has yet to forget it.
    Committed,
    RolledBack,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Xid")]
struct StoredXid {
    format_id: i32,
    #[serde(with = "hexadecimal")]
    gtrid: Vec<u8>,
    #[serde(with = "hexadecimal")]
    bqual: Vec<u8>,
}

mod hexadecimal {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&hex::encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        hex::decode(String::deserialize(from)?).map_err(de::Error::custom)
    }
}

/// The in-doubt entries of a prepared branch, by structure: the body of its header.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Contents(pub Vec<(u32, Vec<EntryId>)>);

impl Branch {
    /// A client may claim a user name of any length, and a descriptor must stay under 64 KB.
    pub const MAX_USER_CHARS: usize = 1024;

    /// The key of the branch's header in the structure: a hash of the XID.
    pub fn key(&self) -> BranchKey {
        key_of(&self.xid)
    }

    pub(super) fn encode(&self) -> Bytes {
        [&[BRANCH_VERSION][..], serde_json::json!(self).to_string().as_bytes()].concat().into()
    }

    pub(super) fn decode(mut descriptor: &[u8]) -> Result<Self, UnknownFormat> {
        take_version(&mut descriptor, BRANCH_VERSION)?;
        serde_json::from_slice(descriptor).map_err(|_| UnknownFormat::Malformed)
    }
}

pub(super) fn key_of(xid: &Xid) -> BranchKey {
    let digest = Sha256::digest(xid.to_string());
    std::array::from_fn(|at| digest[at])
}

impl Contents {
    pub fn encode(&self) -> Bytes {
        let mut out = Vec::new();
        for (structure, ids) in &self.0 {
            out.put_u32(*structure);
            out.put_u32(ids.len() as u32);
            out.extend(ids.iter().flat_map(|id| id.0));
        }
        out.into()
    }

    pub fn decode(mut body: &[u8]) -> Option<Self> {
        let mut parts = Vec::new();
        while !body.is_empty() {
            let (structure, count) = (body.try_get_u32().ok()?, body.try_get_u32().ok()?);
            let ids = body.split_off(..size_of::<EntryId>() * count as usize)?;
            parts.push((structure, ids.as_chunks().0.iter().copied().map(EntryId).collect()));
        }
        Some(Self(parts))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_keeps_its_bytes() {
        let stored = r#"{"xid":{"format_id":7,"gtrid":"67","bqual":""},"state":"rolled_back","member":"QM1",
            "user":"app","application":"billing","started_ms":1,"puts":2,"gets":3}"#;
        let at_version = |version: char| Branch::decode(format!("{version}{stored}").as_bytes());
        assert_eq!(at_version('\x02'), Err(UnknownFormat::Newer(2)));
        let branch = at_version('\x01').unwrap();
        assert_eq!((&branch.xid, branch.state), (&Xid::new(7, "g", ""), State::RolledBack));
        assert_eq!(Branch::decode(&branch.encode()).as_ref(), Ok(&branch));
        assert_eq!(hex::encode(branch.key()), "c6de147232f12be2a7fa9cda599437c219184a323fef483e");

        let contents = Contents(vec![(100, vec![EntryId::new(1, 2)])]);
        let body = contents.encode();
        assert_eq!(hex::encode(&body), "0000006400000001000000010000000000000002");
        assert_eq!(Contents::decode(&body), Some(contents));
        assert!((1..body.len()).all(|cut| Contents::decode(&body[..cut]).is_none()));
    }
}
