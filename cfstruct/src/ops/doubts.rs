//! In-doubt entries, and the headers of the transaction branches that name them (storage rule 21).

use bytes::{BufMut, Bytes};

use super::{Cursor, Entry, concat_ids};
use crate::operation::Op;
use crate::reply::Reply;
use crate::{Doubt, EntryId, Error, Header, Link, stored};

/// Identifies an XID. It is stored as the MsgId of the branch's header.
pub type BranchKey = [u8; 24];

/// What to do with a branch's header, besides returning it. A *claim* is the header of a branch that is not yet
/// prepared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Look,
    /// Lock it, unless it is only a claim.
    Take,
    /// If it is only a claim, add it to [`Link::asked`] and wake the gets that wait on its list.
    Ask,
}

impl Link {
    /// Queues the marking of uncommitted puts, so that their commit leaves them in doubt instead of visible.
    pub fn doubt_puts(&self, ids: &[EntryId]) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        self.command(Op::DoubtPuts, vec![], concat_ids(ids))
    }

    /// Copies entries that this epoch holds to new ids, as uncommitted puts that take no depth or space until they are
    /// committed. Returns the copies, with empty payloads for those that are not persistent.
    pub async fn copy_to_successors(
        &self,
        old_and_new: &[[EntryId; 2]],
        doubt: Option<Doubt>,
        backed_out: bool,
    ) -> Result<Vec<Entry>, Error> {
        let arguments = vec![Doubt::code(doubt), backed_out.into()];
        self.call(Op::Succeed, arguments, concat_ids(old_and_new.as_flattened())).await?.each(Reply::entry)
    }

    /// Locks those of these in-doubt entries that still exist. It is refused as busy while an epoch holds any.
    pub async fn take_doubts(&self, ids: &[EntryId], to_commit: bool) -> Result<Vec<Header>, Error> {
        self.call(Op::TakeDoubts, vec![to_commit.into()], concat_ids(ids)).await?.each(Reply::header)
    }

    /// The in-doubt messages that no epoch holds, some perhaps twice.
    pub async fn doubts(&self) -> Result<Vec<EntryId>, Error> {
        let (mut all, mut cursor) = (Vec::new(), Some(Cursor::default()));
        while let Some(from) = cursor {
            let mut reply = self.call(Op::Doubts, vec![], from.0).await?;
            cursor = Cursor::next(reply.bytes()?);
            all.extend(reply.each(|item| item.array().map(EntryId))?);
        }
        Ok(all)
    }

    /// Adds a branch's header as an uncommitted put. It is refused with `InUse` if the branch has a header other than
    /// `replaced`, and with `StructureFull` if the structure would exceed `size`.
    pub async fn add_branch(&self, entry: Entry, replaced: Option<EntryId>, size: Option<u64>) -> Result<(), Error> {
        let mut arguments = replaced.unwrap_or_default().0.to_vec();
        arguments.put_u64(size.unwrap_or(0));
        let (stored, payload) = stored::encode(entry);
        arguments.put_u16(stored.len() as u16);
        arguments.put_slice(&stored);
        self.command(Op::AddBranch, arguments, payload).await
    }

    /// A branch's header. A persistent one belongs to a prepared branch, and the call is refused with `Busy` while an
    /// epoch holds it. Any other only claims the XID.
    pub async fn find_branch(&self, key: &BranchKey, intent: Intent) -> Result<Option<Entry>, Error> {
        let arguments = vec![(intent == Intent::Take).into(), (intent == Intent::Ask).into()];
        Ok(self.call(Op::FindBranch, arguments, key.to_vec()).await?.each(Reply::entry)?.pop())
    }

    /// The claims, of any epoch, that were found with [`Intent::Ask`].
    pub async fn asked(&self) -> Result<Vec<EntryId>, Error> {
        self.call(Op::Asked, vec![], "").await?.each(|item| item.array().map(EntryId))
    }

    /// The next page of headers in the order of their keys, held ones and claims included. An empty page is the last.
    pub async fn branches(&self, after: Option<BranchKey>) -> Result<Vec<Entry>, Error> {
        let after = after.map_or_else(Bytes::new, |key| key.to_vec().into());
        self.call(Op::Branches, vec![], after).await?.each(Reply::entry)
    }
}
