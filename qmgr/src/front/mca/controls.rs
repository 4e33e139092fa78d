//! Changes the state that START, STOP and RESET CHANNEL have requested for message channels.

use qcatalog::channels::sends;
use qcatalog::{Catalog, ChannelControls, DesiredState, Object};
use qstore::MqError;

use crate::member::Member;

/// Applies `edit` to the controls and commits them. Returns once every member has seen the change.
pub async fn update(member: &Member, edit: impl FnOnce(&mut ChannelControls, &Catalog)) -> Result<(), MqError> {
    member
        .store
        .change_running_state(|running, catalog| {
            running.edit_channel_controls(catalog, |controls| edit(controls, catalog))
        })
        .await
}

/// Marks a channel as started, and assigns a shared one to `member`. One already started moves only if `is_fixed`.
pub fn start(controls: &mut ChannelControls, member: &Member, catalog: &Catalog, channel: &Object, is_fixed: bool) {
    let version = controls.version;
    let control = controls.entry(catalog, channel);
    if control.state != DesiredState::Started || is_fixed {
        (control.epoch, control.fixed) = (member.store.epoch, is_fixed.then(|| member.name().to_owned()));
    }
    (control.state, control.started) = (DesiredState::Started, version);
}

/// The sequence number that RESET CHANNEL has set, if the channel has not used it yet.
pub(super) fn pending_reset(member: &Member, channel: &Object) -> Option<u32> {
    let view = member.store.view();
    view.channel_controls().governing(&view.catalog, channel)?.reset
}

/// Clears a reset that has been used. A receiver's is cleared on every member, as it is only for the next one called.
pub(super) async fn clear_reset(member: &Member, channel: &Object) -> Result<(), MqError> {
    let clear = |controls: &mut ChannelControls, catalog: &Catalog| {
        controls.entry(catalog, channel).reset = None;
        let others = controls.all.iter_mut().filter(|control| control.channel == channel.name);
        for control in others.filter(|_| !sends(channel.kind)) {
            control.reset = None;
        }
    };
    update(member, clear).await
}
