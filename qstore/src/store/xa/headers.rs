//! The headers of branches, in their system structure: claiming an XID, and finding and listing branches.

use std::sync::Arc;

use bytes::Bytes;
use cfstruct::{BranchKey, Entry, EntryId, Header, Intent, ListId};
use mqwire::Reason;
use mqwire::protocol::Xid;

use super::branch::{Branch, State, key_of};
use crate::error::MqError;
use crate::retrying;
use crate::store::keyed_records;
use crate::store::unit::Hold;
use crate::store::{ConnectedStructure, Fault, Message, Store, StructureRef};

/// The list that holds the headers. Its waiters are woken when a member asks for a claimed branch to be prepared.
pub const BRANCHES: ListId = ListId(1);

/// Keeps the XID of an active branch for this member, until it is dropped or the epoch ends.
pub struct Claim {
    pub id: EntryId,
    hold: Hold,
}

impl Claim {
    /// Waits until other members can see that the XID is free.
    pub async fn release(self) {
        self.hold.release().await;
    }
}

/// Claims the XID of a new branch. Gives `None` if the group has a branch by that XID.
pub async fn claim(store: &Arc<Store>, branch: &Branch) -> Result<Option<Claim>, MqError> {
    retrying!(store, {
        let connected = store.structure(&StructureRef::Branches).await?;
        let added = add_header(store, &connected, branch, Bytes::new(), None).await;
        added.map(|added| added.map(|it| Claim { id: it.header.id, hold: Hold::new(&connected, &it.header) }))
    })
}

/// The state of a branch anywhere in the group, once nobody is preparing or resolving it.
pub async fn branch_state(store: &Arc<Store>, xid: &Xid) -> Result<Option<State>, MqError> {
    retrying!(store, try_state(store, xid, Intent::Look).await)
}

/// The user who started a branch anywhere in the group.
pub async fn branch_user(store: &Arc<Store>, xid: &Xid) -> Result<Option<String>, MqError> {
    Ok(retrying!(store, try_find(store, xid, Intent::Look).await)?.map(|branch| branch.user))
}

/// Asks the member that runs an active branch to prepare it, and waits. Gives `None` if the branch ends instead.
pub async fn ask_to_prepare(store: &Arc<Store>, xid: &Xid) -> Result<Option<State>, MqError> {
    retrying!(store, {
        let state = try_state(store, xid, Intent::Ask).await;
        if matches!(state, Ok(Some(State::Active))) { Err(Fault::Unsettled) } else { state }
    })
}

/// The claims of the branches that [`ask_to_prepare`](ask_to_prepare) is waiting for.
pub async fn asked_to_prepare(store: &Store) -> Vec<EntryId> {
    match store.structures.connected(StructureRef::Branches.id()) {
        // If the generation has failed, its claims are gone too.
        Some(connected) => connected.link.asked().await.unwrap_or_default(),
        None => Vec::new(),
    }
}

/// Up to `most` of the branches that await a transaction manager, in the order of their keys.
pub async fn branches_after(store: &Arc<Store>, after: Option<BranchKey>, most: usize) -> Result<Vec<Branch>, MqError> {
    let headers = retrying!(store, {
        let connected = store.structure(&StructureRef::Branches).await?;
        headers_after(&connected, after, most).await.map_err(Fault::from)
    })?;
    headers.iter().map(branch_of).collect()
}

/// Every branch that awaits a transaction manager. This does not wait for their structure to be rebuilt.
pub async fn branches(store: &Store) -> Result<Vec<Branch>, MqError> {
    let headers = store
        .query_structure(&StructureRef::Branches, async |connected| headers_after(&connected, None, usize::MAX).await);
    headers.await?.iter().flatten().map(branch_of).collect()
}

async fn try_state(store: &Store, xid: &Xid, intent: Intent) -> Result<Option<State>, Fault> {
    Ok(try_find(store, xid, intent).await?.map(|branch| branch.state))
}

async fn try_find(store: &Store, xid: &Xid, intent: Intent) -> Result<Option<Branch>, Fault> {
    let found = store.structure(&StructureRef::Branches).await?.link.find_branch(&key_of(xid), intent).await?;
    Ok(found.as_ref().map(branch_of).transpose()?)
}

/// Adds a header that this epoch then holds. Gives `None` if the XID has one other than `replaced`.
pub(super) async fn add_header(
    store: &Arc<Store>,
    connected: &Arc<ConnectedStructure>,
    branch: &Branch,
    body: Bytes,
    replaced: Option<EntryId>,
) -> Result<Option<Message>, Fault> {
    let persistent = branch.state != State::Active;
    let header = Header { list: BRANCHES, msg_id: branch.key(), persistent, ..Header::default() };
    let record = Message { header, data_set: None, descriptor: branch.encode(), body };
    let is_limited = matches!(branch.state, State::Active | State::Prepared);
    keyed_records::add(store, (&StructureRef::Branches, connected), record, replaced, is_limited).await
}

/// The header of each branch that is not merely claimed, even if it is being prepared or resolved just now.
pub(in crate::store) async fn headers_after(
    connected: &ConnectedStructure,
    mut after: Option<BranchKey>,
    most: usize,
) -> Result<Vec<Entry>, cfstruct::Error> {
    let mut headers = Vec::new();
    while headers.len() < most {
        let mut page = connected.link.branches(after).await?;
        let Some(last) = page.last() else { break };
        after = Some(last.header.msg_id);
        page.retain(|entry| entry.header.persistent);
        page.dedup_by_key(|entry| entry.header.msg_id);
        headers.extend(page);
    }
    headers.truncate(most);
    Ok(headers)
}

pub(super) fn branch_of(header: &Entry) -> Result<Branch, MqError> {
    let (message, _) = Message::outline(header.clone()).map_err(|_| unknown_format())?;
    Branch::decode(&message.descriptor)
        .map_err(|why| MqError::new(Reason::OBJECT_LEVEL_INCOMPATIBLE, format!("a transaction's header {why}")))
}

pub(super) fn unknown_format() -> MqError {
    MqError::new(Reason::OBJECT_LEVEL_INCOMPATIBLE, "the transaction was started by a newer release")
}
