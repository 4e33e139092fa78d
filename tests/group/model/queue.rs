//! The model: one queue in memory, written to be plainly right.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

use qclient::constants::msg_flags::{LAST_MSG_IN_GROUP, MSG_IN_GROUP};
use qclient::{Md, MsgToken};

/// A client, by its number.
pub type Client = usize;
/// Messages are got in this order: by falling priority, then as they were put.
type Order = (Reverse<i32>, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Visible,
    PutBy(Client),
    GotBy(Client),
}

#[derive(Clone, Debug)]
pub struct Message {
    /// Counts the puts, and seeds the body.
    pub serial: u32,
    pub md: Md,
    pub length: usize,
    /// Known once a get has returned it.
    pub token: Option<MsgToken>,
    pub timing: Timing,
}

/// A test never races with the clock: each expiry or delay has either passed, or outlasts the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Current,
    Expired,
    Delayed,
}

impl Message {
    fn is_in_group(&self) -> bool {
        self.md.msg_flags & MSG_IN_GROUP != 0
    }
}

/// Which message a get is after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    First,
    AfterCursor,
    UnderCursor,
}

struct Handle {
    exclusive: bool,
    cursor: Option<Order>,
}

#[derive(Default)]
pub struct Queue {
    fifo: bool,
    max_depth: usize,
    messages: Vec<(Message, State)>,
    handles: HashMap<Client, Handle>,
}

impl Queue {
    pub fn new(fifo: bool, max_depth: usize) -> Self {
        Self { fifo, max_depth, ..Self::default() }
    }

    /// The depth, and the number of handles.
    pub fn counts(&self) -> [usize; 2] {
        [self.messages.iter().filter(|(_, state)| !matches!(state, State::GotBy(_))).count(), self.handles.len()]
    }

    /// Discards the committed messages that have expired, and returns whether there were any.
    pub fn discard_expired(&mut self) -> bool {
        let before = self.messages.len();
        self.messages.retain(|(message, state)| (message.timing, *state) != (Timing::Expired, State::Visible));
        self.messages.len() < before
    }

    pub fn has_delayed(&self) -> bool {
        self.messages.iter().any(|(message, _)| message.timing == Timing::Delayed)
    }

    /// The messages that a get outside any unit could return, in order.
    pub fn available(&self) -> Vec<&Message> {
        let available =
            self.messages.iter().filter(|(it, state)| (it.timing, *state) == (Timing::Current, State::Visible));
        let mut available: Vec<_> = available.map(|(message, _)| message).collect();
        available.sort_by_key(|message| order(message, self.fifo));
        available
    }

    /// The serials of the messages that ALL_MSGS_AVAILABLE lets a get return.
    pub fn in_whole_groups(&self) -> Vec<u32> {
        let available = self.available();
        let is_whole = |group_id| {
            let group = available.iter().map(|message| &message.md).filter(|md| md.group_id == group_id);
            let last =
                group.clone().filter(|md| md.msg_flags & LAST_MSG_IN_GROUP != 0).map(|md| md.msg_seq_number).min();
            last.is_some_and(|last| (1..=last).all(|number| group.clone().any(|md| md.msg_seq_number == number)))
        };
        let passes = |(message, state): &&(Message, State)| {
            !message.is_in_group() || *state == State::Visible && is_whole(message.md.group_id)
        };
        self.messages.iter().filter(passes).map(|(message, _)| message.serial).collect()
    }

    pub fn tokens(&self) -> Vec<MsgToken> {
        self.messages.iter().filter_map(|(message, _)| message.token).collect()
    }

    pub fn open(&mut self, client: Client, exclusive: bool) -> Result<(), i32> {
        if self.handles.values().any(|handle| handle.exclusive || exclusive) {
            return Err(2042);
        }
        self.handles.insert(client, Handle { exclusive, cursor: None });
        Ok(())
    }

    pub fn close(&mut self, client: Client) {
        self.handles.remove(&client);
    }

    pub fn check_room(&self) -> Result<(), i32> {
        if self.counts()[0] < self.max_depth { Ok(()) } else { Err(2053) }
    }

    pub fn put(&mut self, message: Message, unit: Option<Client>) {
        self.messages.push((message, unit.map_or(State::Visible, State::PutBy)));
    }

    pub fn find(
        &mut self,
        client: Client,
        unit: Option<Client>,
        start: Start,
        wanted: impl Fn(&Message) -> bool,
    ) -> Result<&mut Message, i32> {
        let (cursor, fifo) = (self.handles[&client].cursor, self.fifo);
        let is_seen = |state: State| state == State::Visible || Some(state) == unit.map(State::PutBy);
        let visible = self.messages.iter_mut().filter(|(_, state)| is_seen(*state)).map(|(message, _)| message);
        let found = visible.filter(|message| message.timing == Timing::Current).filter(|message| match start {
            Start::First => wanted(message),
            Start::AfterCursor => wanted(message) && Some(order(message, fifo)) > cursor,
            Start::UnderCursor => Some(order(message, fifo)) == cursor,
        });
        found.min_by_key(|message| order(message, fifo)).ok_or(if start == Start::UnderCursor { 2034 } else { 2033 })
    }

    pub fn move_cursor(&mut self, client: Client, to: Option<&Message>) {
        self.handles.get_mut(&client).unwrap().cursor = to.map(|message| order(message, self.fifo));
    }

    pub fn take(&mut self, Message { serial, .. }: &Message, unit: Option<Client>) {
        let at = self.messages.iter().position(|(message, _)| message.serial == *serial).unwrap();
        match unit {
            Some(client) if self.messages[at].1 == State::Visible => self.messages[at].1 = State::GotBy(client),
            _ => drop(self.messages.remove(at)),
        }
    }

    pub fn end_unit(&mut self, client: Client, commit: bool) {
        let (put, got) = (State::PutBy(client), State::GotBy(client));
        self.messages.retain(|(_, state)| *state != if commit { got } else { put });
        for (message, state) in self.messages.iter_mut().filter(|(_, state)| [put, got].contains(state)) {
            message.md.backout_count += i32::from(*state == got);
            *state = State::Visible;
        }
    }
}

fn order(message: &Message, fifo: bool) -> Order {
    (Reverse(if fifo { 0 } else { message.md.priority }), message.serial)
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { serial, md, length, timing, .. } = self;
        let (group, number) = (md.group_id.0[0], md.msg_seq_number);
        write!(f, "#{serial}, {length} bytes, {timing:?}, group {group} number {number}, flags {}", md.msg_flags)
    }
}
