//! Preparing a branch: a unit that leaves each of its puts and gets in doubt, under a header that names them.

use std::sync::Arc;

use cfstruct::{Doubt, EntryId};
use futures_util::future::try_join_all;
use mqwire::Reason;

use super::branch::{Branch, Contents, State};
use super::headers::add_header;
use super::successors::{SuccessorState, copy_to_successors};
use super::{Claim, IDS_STEP, Note, Step};
use crate::error::MqError;
use crate::retrying;
use crate::store::unit::{MAX_RECORD_BYTES, Part};
use crate::store::{Fault, SharedBody, Store, StructureRef, Unit};

/// Spare bytes for a resolution's log record, which can be longer than the prepare's and must never be refused.
const RESOLUTION_SLACK_BYTES: usize = 8 << 20;

/// Prepares a unit as `branch`. If this fails the unit is backed out, unless the reason is CONNECTION_BROKEN: then
/// the outcome is unknown.
pub async fn prepare(store: &Arc<Store>, mut unit: Unit, claim: Claim, mut branch: Branch) -> Result<(), MqError> {
    branch.state = State::Prepared;
    let staged = stage(store, &mut unit, claim.id, branch).await;
    if let Err(error) = staged {
        tokio::join!(unit.back_out(), claim.release());
        return Err(error);
    }
    // From here on the header reserves the XID, so the claim is not needed.
    drop(claim);
    crashpoint::at("xa.prepare-staged");
    store.commit(unit).await
}

async fn stage(store: &Arc<Store>, unit: &mut Unit, claim: EntryId, mut branch: Branch) -> Result<(), MqError> {
    let (mut contents, mut successors) = (Contents::default(), Vec::new());
    for at in 0..unit.parts.len() {
        let (mut ids, pairs) = put_in_doubt(store, unit, at).await.map_err(lost)?;
        (branch.puts, branch.gets) = (branch.puts + ids.len(), branch.gets + pairs.len());
        ids.extend(pairs.iter().map(|[_, new]| *new));
        contents.0.push((unit.parts[at].section.structure, ids));
        successors.extend(pairs);
    }
    crashpoint::at("xa.prepare-copied");
    if unit.record_bytes + RESOLUTION_SLACK_BYTES > MAX_RECORD_BYTES {
        return Err(MqError::new(Reason::SYNCPOINT_LIMIT_REACHED, "its messages' descriptors are too many bytes"));
    }
    let body = contents.encode();
    store.reserve_disk_space(body.len()).await?;
    let (headers, added) = retrying!(store, {
        let headers = store.structure(&StructureRef::Branches).await?;
        add_header(store, &headers, &branch, body.clone(), Some(claim)).await.map(|added| (headers, added))
    })?;
    // A rebuild forgets claims, and the XID may have been used again since.
    let header = added.ok_or_else(|| MqError::new(Reason::BACKED_OUT, "another branch has the same XID"))?;
    store.enlist(unit, &headers, header, &SharedBody::default()).await?;
    unit.note = Note { step: Step::Prepare, xid: Some(branch.xid), successors }.encode();
    Ok(())
}

/// Puts part `at` of the unit in doubt. Returns the ids of its puts, and the old and new id of each of its gets.
async fn put_in_doubt(store: &Store, unit: &mut Unit, at: usize) -> Result<(Vec<EntryId>, Vec<[EntryId; 2]>), Fault> {
    let Part { connected, section, .. } = &mut unit.parts[at];
    // A put has never been logged, so it can keep its id.
    let mut puts = section.other_puts.clone();
    for put in &mut section.persistent_puts {
        put.message.header.doubt = Some(Doubt::Put);
        puts.push(put.message.header.id);
    }
    let changed = try_join_all(puts.chunks(IDS_STEP).map(|ids| connected.link.doubt_puts(ids)).collect::<Vec<_>>());
    let (connected, gets) = (connected.clone(), section.gets.clone());
    let pairs = copy_to_successors(store, unit, &connected, &gets, SuccessorState::GotInDoubt).await?;
    changed.await?;
    Ok((puts, pairs))
}

/// Turns a retryable fault into BACKED_OUT: the unit's entries belong to one generation, so a retry can't succeed.
fn lost(fault: Fault) -> MqError {
    match fault {
        Fault::Final(error) => error,
        _ => MqError::new(Reason::BACKED_OUT, "a structure that the unit of work used has failed"),
    }
}
