//! The parameters of each MQI call.

use bytes::Bytes;

use super::call::{Completion, Leg};
use crate::constants::{NAME_LENGTH, object_type};
use crate::fields::Fields;
use crate::{ConnectOptions, Gmo, Md, Od, OpenOptions, Pmo, Reason, WireError};

/// The length of the optional fields after a connection tag.
const TAIL_LENGTH: usize = 72;

/// MQCONN and MQCONNX.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connect {
    pub queue_manager: String,
    pub appl_name: String,
    pub appl_type: i32,
    /// 1 for MQCONN and 3 for MQCONNX, with further bits that tell a JMS connection from a session.
    pub kind: i32,
    pub options: ConnectOptions,
    /// The version of the part that holds `tag`: 1 or 2, or 0 if the peer is too old to send it.
    pub version: i32,
    /// How many bytes follow `tag`. Clients before 9.1.5 send none unless they are reconnecting. A reply has the same
    /// number as its request.
    pub tail_length: usize,
    /// The connection tag. In the reply its place is taken by the connection's id.
    pub tag: [u8; 128],
    /// From a reconnecting client, the first 20 bytes of its previous connection id. Otherwise zeros.
    pub previous_id: [u8; 20],
}

impl Default for Connect {
    fn default() -> Self {
        Self {
            queue_manager: String::new(),
            appl_name: String::new(),
            appl_type: 0,
            kind: 3,
            options: ConnectOptions::empty(),
            version: 2,
            tail_length: TAIL_LENGTH,
            tag: [0; 128],
            previous_id: [0; 20],
        }
    }
}

impl Connect {
    /// The id that a reply gives the connection.
    pub fn connection_id(&self) -> [u8; 24] {
        std::array::from_fn(|at| self.tag[at])
    }

    /// Stores the connection's id in `tag`, as a reply requires.
    pub fn set_connection_id(&mut self, id: [u8; 24]) {
        self.tag = std::array::from_fn(|at| id.get(at).copied().unwrap_or(0));
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        const HAS_CONNECTION_ID: i32 = 1;
        io.text(&mut self.queue_manager, NAME_LENGTH)?;
        io.text(&mut self.appl_name, 28)?;
        io.int(&mut self.appl_type)?;
        io.skip(32)?; // an accounting token, which clients leave empty
        io.int(&mut self.kind)?;
        io.options(&mut self.options)?;
        if !io.has(b"FCNO", self.version > 0) {
            self.version = 0;
            return Ok(());
        }
        io.id(b"FCNO")?;
        self.version = io.value(self.version)?.clamp(1, 2);
        io.value(if self.tag == [0; 128] { 0 } else { HAS_CONNECTION_ID })?;
        io.raw(&mut self.tag)?;
        self.tail_length = io.remaining(self.tail_length);
        let end = io.position() + self.tail_length;
        if self.tail_length >= TAIL_LENGTH {
            // The oldest clients put the id first, and a QMID after it. The newest put it last, and some leave it out.
            let mut first = [0; 20];
            io.raw(&mut first)?;
            io.skip(TAIL_LENGTH - 2 * first.len())?;
            io.raw(&mut self.previous_id)?;
            if first != [0; 20] {
                self.previous_id = first;
            }
        }
        io.skip_to(end)
    }
}

/// MQOPEN.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Open {
    pub od: Od,
    pub options: OpenOptions,
    /// Present in the reply if it is in the request.
    pub defaults: Option<QueueDefaults>,
}

/// The attributes of an opened queue that a client library acts on by itself. Each is -1 in a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueDefaults {
    pub persistence: i32,
    pub put_response: i32,
    pub read_ahead: i32,
    pub property_control: i32,
    /// Whether the client also asks for the queue's message protection policy. The answer is always that it has none.
    pub with_policy: bool,
}

impl Default for QueueDefaults {
    fn default() -> Self {
        Self { persistence: -1, put_response: -1, read_ahead: -1, property_control: -1, with_policy: false }
    }
}

impl QueueDefaults {
    /// Returns the position of the policy's offset and length fields, if the client asked for a policy.
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<Option<usize>, F::Error> {
        io.each_int([&mut self.persistence, &mut self.put_response, &mut self.read_ahead, &mut self.property_control])?;
        if !self.with_policy {
            return Ok(None);
        }
        io.text(&mut String::new(), NAME_LENGTH)?; // where messages that break a policy go
        io.skip(8)?;
        Ok(Some(io.position() - 8))
    }
}

/// Appends a policy that says that the queue is unprotected. Its offset from `start` and its length go at `slot`.
///
/// Without a policy, IBM's client browses a policy queue on every open. The policy is PCF, big-endian and in ASCII on
/// any channel.
pub(super) fn no_policy<F: Fields>(io: &mut F, od: &Od, start: usize, slot: usize) -> Result<(), F::Error> {
    io.patch(slot, io.position() - start);
    if od.object_type != object_type::Q || !io.has_more(true) {
        return Ok(());
    }
    let words = |words: &[i32]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<u8>>();
    let integer = |parameter, value| words(&[3, 16, parameter, value]);
    let mut policy = [words(&[8, 36, 3, 0, 1, 1, 0, 0, 8]), integer(5, 1), words(&[4, 68, 6, 819, 48])].concat();
    policy.extend(od.object_name.bytes().chain([b' '; NAME_LENGTH]).take(NAME_LENGTH));
    policy.extend([7, 8, 9, 14, 10, 12].into_iter().flat_map(|parameter| integer(parameter, 0)));
    io.patch(slot + 4, policy.len());
    io.raw(&mut policy)
}

impl Open {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F, opened: bool) -> Result<(), F::Error> {
        self.od.layout(io)?;
        io.options(&mut self.options)?;
        if !io.has(b"FOPA", self.defaults.is_some()) {
            return Ok(());
        }
        let (start, defaults) = (io.position(), self.defaults.get_or_insert_default());
        io.id(b"FOPA")?;
        defaults.with_policy = io.value(if defaults.with_policy { 2 } else { 1 })? >= 2;
        io.value(if defaults.with_policy { 84 } else { 28 })?;
        match defaults.layout(io)? {
            Some(slot) if opened => no_policy(io, &self.od, start, slot),
            _ => Ok(()),
        }
    }
}

/// MQPUT, and the rest of MQPUT1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Put {
    pub md: Md,
    pub pmo: Pmo,
    /// The length of the message. When a request is written, the length of `data` is used instead.
    pub length: usize,
    /// Left out of a reply.
    pub data: Bytes,
}

impl Put {
    /// A request to put `data`.
    pub fn new(md: Md, pmo: Pmo, data: Bytes) -> Self {
        Self { md, pmo, length: data.len(), data }
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F, leg: Leg) -> Result<(), F::Error> {
        self.md.layout(io)?;
        self.pmo.layout(io)?;
        self.length = io.count(if leg == Leg::Request { self.data.len() } else { self.length })?;
        if leg == Leg::Request {
            io.data(&mut self.data, self.length);
            io.require(self.data.len() == self.length, || WireError::Truncated)?;
        }
        Ok(())
    }
}

/// MQGET.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Get {
    pub md: Md,
    pub gmo: Gmo,
    /// In a request the size of the buffer; in a reply the length of the whole message, even if `data` is less.
    pub length: usize,
    /// Left out of a request.
    pub data: Bytes,
}

impl Get {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F, leg: Leg) -> Result<(), F::Error> {
        self.md.layout(io)?;
        self.gmo.layout(io)?;
        self.length = io.count(self.length)?;
        if leg == Leg::Reply {
            io.data(&mut self.data, self.length);
        }
        Ok(())
    }
}

/// The attributes of MQINQ and MQSET: integers and characters, each in the order of their selectors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub selectors: Vec<i32>,
    /// In an MQINQ request: how many integers the caller has room for.
    pub int_room: usize,
    /// In an MQINQ request: how many bytes of text the caller has room for.
    pub char_room: usize,
    /// In an MQINQ reply there must be `int_room` of these, because the client expects `chars` after that many.
    pub ints: Vec<i32>,
    /// Each attribute as a [field](crate::Dialect::field) of its width, in the flow's dialect.
    pub chars: Bytes,
}

impl Attributes {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F, with_values: bool) -> Result<(), F::Error> {
        let selectors = io.count(self.selectors.len())?;
        if !with_values {
            (self.int_room, self.char_room) = (io.count(self.int_room)?, io.count(self.char_room)?);
            return io.ints(&mut self.selectors, selectors);
        }
        let (ints, chars) = (io.count(self.ints.len())?, io.count(self.chars.len())?);
        io.ints(&mut self.selectors, selectors)?;
        io.ints(&mut self.ints, ints)?;
        io.bytes(&mut self.chars, chars)
    }
}

/// MQSTAT: the outcome of the asynchronous puts since the previous MQSTAT.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stat {
    /// `MQSTAT_TYPE_*`: 0 asks about asynchronous puts.
    pub kind: i32,
    /// 1 or 2. The strings and options that version 2 adds are left empty.
    pub version: i32,
    /// The outcome of the first put that failed or warned.
    pub completion: Completion,
    pub reason: Reason,
    pub successes: i32,
    pub warnings: i32,
    pub failures: i32,
    /// The queue of that first put.
    pub object_name: String,
    pub object_q_mgr_name: String,
    pub resolved_q_name: String,
    pub resolved_q_mgr_name: String,
}

impl Stat {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.int(&mut self.kind)?;
        io.opening(b"STAT", &mut self.version, 2)?;
        self.completion.layout(io)?;
        io.each_int([&mut self.reason.0, &mut self.successes, &mut self.warnings, &mut self.failures])?;
        io.value(object_type::Q)?;
        io.text(&mut self.object_name, NAME_LENGTH)?;
        io.text(&mut self.object_q_mgr_name, NAME_LENGTH)?;
        io.text(&mut self.resolved_q_name, NAME_LENGTH)?;
        io.text(&mut self.resolved_q_mgr_name, NAME_LENGTH)?;
        if self.version >= 2 { io.skip(48) } else { Ok(()) }
    }
}
