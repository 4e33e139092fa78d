//! Has the member push messages, one for each permit. So once a permit is used or revoked, no message is on its way.

use std::collections::BTreeMap;

use mqwire::GetOptions;
use mqwire::protocol::{Flags, Flow, MessageRequest, Notification, Selection};

use crate::channel::Channel;
use crate::handles::Handles;

/// The handle in a notification about the whole conversation.
const CONVERSATION: i32 = -1;

/// The next message that is wanted from one handle.
#[derive(Clone, Debug)]
pub struct Listener {
    pub options: GetOptions,
    pub selection: Selection,
    /// The most bytes to take, or -1 for any number.
    pub max_length: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Permit {
    #[default]
    None,
    Wanted,
    Given,
    Revoking,
}

#[derive(Debug, Default)]
pub(crate) struct Listeners {
    /// Each with whether the member has it.
    waiting: BTreeMap<i32, (Listener, bool)>,
    /// The member's numbers for the handles whose requests it has yet to be told to drop.
    withdrawn: Vec<i32>,
    permit: Permit,
    unanswered_revocations: u32,
    /// The number of the last delivery on this socket.
    seen: i32,
    is_started: bool,
}

fn notify(channel: &mut Channel, flags: Flags, hobj: i32, code: i32, value: i32) {
    channel.send(flags, Flow::Notification(Notification { hobj, code, value }));
}

impl Listeners {
    pub fn listen(&mut self, hobj: i32, listener: Listener) {
        self.waiting.insert(hobj, (listener, false));
    }

    pub fn is_listening(&self, hobj: i32) -> bool {
        self.waiting.contains_key(&hobj)
    }

    pub fn withdraw(&mut self, hobj: i32, handles: &Handles) {
        if self.waiting.remove(&hobj).is_some() {
            self.withdrawn.push(handles.remote(hobj));
        }
    }

    pub fn is_permitted(&self) -> bool {
        self.permit != Permit::None
    }

    pub fn permit(&mut self) {
        if self.permit == Permit::None {
            self.permit = Permit::Wanted;
        }
    }

    pub fn revoke(&mut self, channel: Option<&mut Channel>) {
        match (self.permit, channel) {
            (Permit::Given, Some(channel)) => {
                notify(channel, Flags::CONFIRM_REQUEST, CONVERSATION, Notification::REVOKE, 0);
                (self.permit, self.unanswered_revocations) = (Permit::Revoking, self.unanswered_revocations + 1);
            }
            (Permit::Revoking, _) => {}
            _ => self.permit = Permit::None,
        }
    }

    /// Sends any withdrawals, and a permit that is wanted after the requests that it is for.
    pub fn send(&mut self, channel: &mut Channel, handles: &Handles) {
        for remote in self.withdrawn.drain(..) {
            notify(channel, Flags::empty(), remote, Notification::CONSUMER_STATE, 0);
        }
        if self.permit != Permit::Wanted {
            return;
        }
        if !std::mem::replace(&mut self.is_started, true) {
            notify(channel, Flags::empty(), CONVERSATION, Notification::CONNECTION_STATE, Notification::STARTED);
        }
        for (&hobj, (listener, is_sent)) in self.waiting.iter_mut().filter(|(_, (_, is_sent))| !is_sent) {
            let Listener { options, selection, max_length } = listener.clone();
            let (hobj, seen_index, selection) = (handles.remote(hobj), self.seen, Some(selection));
            let request = MessageRequest { hobj, max_length, options, seen_index, selection, ..Default::default() };
            channel.send(Flags::empty(), Flow::MessageRequest(Box::new(request)));
            *is_sent = true;
        }
        notify(channel, Flags::empty(), CONVERSATION, Notification::PERMIT, self.seen);
        self.permit = Permit::Given;
    }

    /// The member has used the permit on a handle, for a delivery with this number or for a failure. Returns that
    /// handle's listener, which waits no more.
    pub fn served(&mut self, remote: i32, index: Option<i32>, handles: &Handles) -> Option<(i32, Listener)> {
        (self.permit, self.seen) = (Permit::None, index.unwrap_or(self.seen));
        let hobj = self.waiting.keys().copied().find(|&hobj| handles.remote(hobj) == remote)?;
        Some((hobj, self.waiting.remove(&hobj)?.0))
    }

    pub fn revoked(&mut self) {
        self.unanswered_revocations = self.unanswered_revocations.saturating_sub(1);
        if self.permit == Permit::Revoking && self.unanswered_revocations == 0 {
            self.permit = Permit::None;
        }
    }

    /// The socket is lost. The next one starts with nothing.
    pub fn interrupt(&mut self) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.values_mut().for_each(|(_, is_sent)| *is_sent = false);
        let permit = if matches!(self.permit, Permit::Wanted | Permit::Given) { Permit::Wanted } else { Permit::None };
        *self = Self { waiting, permit, ..Self::default() };
    }
}
