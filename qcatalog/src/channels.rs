//! Helpers for the definitions of message channels, which run between queue managers.

use std::sync::Arc;

use mqsc::{Attr, Disposition, ObjectType};

use crate::{Catalog, Object};

/// Whether a channel type is one of the supported message channels: SDR, SVR, RCVR or RQSTR.
pub fn is_message_channel(kind: ObjectType) -> bool {
    sends(kind) || matches!(kind, ObjectType::Receiver | ObjectType::Requester)
}

/// Every definition of such a channel.
pub fn message_channels(catalog: &Catalog) -> impl Iterator<Item = &Arc<Object>> {
    let kinds = [ObjectType::Sender, ObjectType::Server, ObjectType::Receiver, ObjectType::Requester];
    kinds.into_iter().flat_map(|kind| catalog.of_kind(kind))
}

pub fn sends(kind: ObjectType) -> bool {
    matches!(kind, ObjectType::Sender | ObjectType::Server)
}

/// The local queue that a member's sending channel names.
pub fn transmission_queue<'a>(catalog: &'a Catalog, channel: &'a Object) -> Option<&'a Arc<Object>> {
    let mut named = catalog.live(channel.owner.as_deref()?, ObjectType::QLocal, channel.attrs.text(Attr::Xmitq));
    named.find(|queue| queue.kind == ObjectType::QLocal)
}

/// A sending channel is shared if its transmission queue is.
pub fn is_shared(catalog: &Catalog, channel: &Object) -> bool {
    transmission_queue(catalog, channel).is_some_and(|queue| queue.disposition == Disposition::Shared)
}
