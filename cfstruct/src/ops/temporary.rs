//! Temporary lists, and who owns them.

use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};

use super::{Cursor, in_steps};
use crate::operation::Op;
use crate::{Error, Link, ListId};

/// A temporary list and its definition, which the structure keeps but does not read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Temporary {
    pub name: String,
    pub id: ListId,
    pub version: u64,
    pub definition: Bytes,
}

impl Temporary {
    fn parse(name: String, mut stored: Bytes) -> Option<Self> {
        Some(Self {
            name,
            id: ListId(stored.try_get_u64().ok()?),
            version: stored.try_get_u64().ok()?,
            definition: stored,
        })
    }
}

/// The handle that a temporary list is deleted with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    /// Built like the id of a temporary list, so it names an epoch and is never used twice.
    pub id: ListId,
    /// How long the list waits to be adopted if this owner vanishes.
    pub time_limit: Duration,
}

/// Why a temporary list is being defined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefineMode {
    Alter,
    /// For the first time, or again after a rebuild.
    Make(Owner),
    Adopt(Owner),
}

impl Link {
    /// Queues a definition, whose name is at most 255 bytes.
    pub fn define_temporary(
        &self,
        list: &Temporary,
        defining: DefineMode,
    ) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let (how, owner) = match defining {
            DefineMode::Alter => (0, Owner { id: ListId(0), time_limit: Duration::ZERO }),
            DefineMode::Make(owner) => (1, owner),
            DefineMode::Adopt(owner) => (2, owner),
        };
        let mut arguments = [list.id.0.to_be_bytes(), list.version.to_be_bytes()].concat();
        arguments.put_u8(how);
        arguments.put_u64(owner.id.0);
        arguments.put_u32(owner.time_limit.as_millis() as u32);
        arguments.put_u8(list.name.len() as u8);
        arguments.put_slice(list.name.as_bytes());
        self.command(Op::Define, arguments, list.definition.clone())
    }

    pub async fn find_temporary(&self, name: &str) -> Result<Option<Temporary>, Error> {
        Ok(Temporary::parse(name.to_owned(), self.call(Op::Find, vec![], name.to_owned()).await?.bytes()?))
    }

    /// All temporary lists, in the order of their names.
    pub async fn temporaries(&self) -> Result<Vec<Temporary>, Error> {
        let (mut all, mut cursor) = (Vec::new(), Some(Cursor::default()));
        while let Some(from) = cursor {
            let mut reply = self.call(Op::Names, vec![], from.0).await?;
            cursor = Cursor::next(reply.bytes()?);
            all.extend(reply.each(|item| Temporary::parse(item.text()?, item.bytes()?).ok_or(Error::BadReply))?);
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all.dedup();
        Ok(all)
    }

    /// Drops a temporary list with its messages or, if its owner has `vanished`, leaves it to be adopted.
    pub async fn give_up_temporary(&self, list: ListId, owner: Owner, vanished: bool) -> Result<(), Error> {
        let arguments = [&list.0.to_be_bytes()[..], &owner.id.0.to_be_bytes(), &[vanished.into()]].concat();
        in_steps(|| self.call(Op::GiveUp, arguments.clone(), "")).await.map(drop)
    }

    /// Drops the temporary lists that nobody has adopted in time.
    pub async fn drop_orphans(&self) -> Result<(), Error> {
        in_steps(|| self.call(Op::DropOrphans, vec![], "")).await.map(drop)
    }
}
