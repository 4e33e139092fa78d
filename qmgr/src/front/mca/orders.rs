//! Reads and changes [`Orders`]: the stored state that START, STOP and RESET CHANNEL set for message channels.

use mqsc::{Attr, Value};
use qcatalog::channels::sends;
use qcatalog::orders::{Orders, State};
use qcatalog::{Catalog, Object};
use qstore::MqError;

use crate::member::Member;

pub(crate) fn current(member: &Member) -> Orders {
    Orders::of(&member.catalog(), &member.config().group)
}

/// Applies `edit` to the orders and commits them. Returns once every member has seen the change.
pub(crate) async fn amend(member: &Member, edit: impl FnOnce(&mut Orders, &Catalog)) -> Result<(), MqError> {
    let (mut change, group) = (member.change().await?, &member.config().group);
    let before = Orders::of(change.catalog(), group);
    let mut after = before.clone();
    edit(&mut after, change.catalog());
    after.all.retain(|order| order.state != State::Inactive || order.reset.is_some() || order.halt.is_some());
    if let Some(holder) = change.catalog().group_qmgr(group).filter(|_| after != before).cloned() {
        let stored = after.texts(holder.attrs.list(Attr::Chlorders));
        change.amend(&holder, holder.attrs.clone().with(Attr::Chlorders, Value::List(stored))).await?;
    }
    change.commit().await
}

/// Marks a channel as started, and assigns a shared one to `member`. One already started moves only if `is_fixed`.
pub(crate) fn start(orders: &mut Orders, member: &Member, catalog: &Catalog, channel: &Object, is_fixed: bool) {
    let version = orders.version;
    let order = orders.entry(catalog, channel);
    if order.state != State::Started || is_fixed {
        (order.epoch, order.fixed) = (member.store.epoch, is_fixed.then(|| member.name().to_owned()));
    }
    (order.state, order.started) = (State::Started, version);
}

/// The sequence number that RESET CHANNEL has set, if the channel has not used it yet.
pub(super) fn pending_reset(member: &Member, channel: &Object) -> Option<u32> {
    current(member).governing(&member.catalog(), channel)?.reset
}

/// Clears a reset that has been used. A receiver's is cleared on every member, as it is only for the next one called.
pub(super) async fn clear_reset(member: &Member, channel: &Object) -> Result<(), MqError> {
    let clear = |orders: &mut Orders, catalog: &Catalog| {
        orders.entry(catalog, channel).reset = None;
        let others = orders.all.iter_mut().filter(|order| order.channel == channel.name);
        others.filter(|_| !sends(channel.kind)).for_each(|order| order.reset = None);
    };
    amend(member, clear).await
}
