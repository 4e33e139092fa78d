//! SPI calls, which IBM's client libraries make on their own behalf.
//!
//! After a short header, each call has an input/output block, and then an input block in a request or an output block
//! in a reply.

use bytes::Bytes;

use super::call::{Completion, Leg};
use super::parameters::{Put, QueueDefaults, no_policy};
use super::subscribe::{JmsSubscription, Subscribe};
use crate::fields::Fields;
use crate::{MsgId, Od, OpenOptions, Reason, WireError};

const BLOCK_HEADER_LENGTH: usize = 12;
/// The option of a put whose message is to wait for an SPI call that activates it.
const DEFERRED: i32 = 4;

/// For each verb: its number, the latest version of each of its three blocks, and flags. Clients choose their mode by
/// this table, so it is the one that IBM's servers send; a verb that is not supported is refused when it is called.
const VERBS: [[i32; 5]; 12] = [
    [1, 2, 2, 2, 1],
    [2, 1, 3, 1, 1],
    [3, 2, 2, 3, 1],
    [4, 1, 1, 1, 1],
    [5, 1, 1, 1, 1],
    [6, 1, 1, 1, 1],
    [7, 1, 1, 1, 1],
    [8, 1, 1, 1, 1],
    [0; 5],
    [0; 5],
    [11, 1, 1, 1, 1],
    [12, 1, 2, 2, 1],
];

/// An SPI call or its reply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spi {
    pub version: i32,
    pub max_reply_length: i32,
    pub verb: SpiVerb,
}

/// What an SPI call does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SpiVerb {
    /// Asks which verbs there are.
    #[default]
    Query,
    /// MQPUT, with the [delivery delay](crate::Pmo::delivery_delay_ms) for which an MQPMO has no room.
    Put(Box<Put>),
    /// Reserves message identifiers for puts that will have no reply. The client counts up in the last three bytes.
    Reserve { count: i32, first: MsgId },
    /// Subscribes, as MQSUB does.
    Subscribe(Box<Subscribe>, Box<JmsSubscription>),
    /// Ends the waiting get of a connection, which fails with `reason`.
    Notify { reason: Reason, connection_id: [u8; 24] },
    /// Opens an object, as MQOPEN does.
    Open { od: Box<Od>, options: OpenOptions, private_options: i32, defaults: QueueDefaults },
    /// A verb that is read only far enough to be refused: its number, and the block that goes both ways.
    Other { number: i32, letter: char, version: i32, both_ways: Bytes },
}

impl SpiVerb {
    /// The private open options by which JMS asks for each part of a message's context to be saved.
    pub const SAVE_CONTEXT: i32 = 0x07;

    /// The verb's number, and the letter in the identifiers of its blocks.
    fn name(&self) -> (i32, char) {
        match self {
            Self::Query => (1, 'Q'),
            Self::Put(_) => (2, 'P'),
            Self::Reserve { .. } => (6, 'R'),
            Self::Subscribe(..) => (7, 'B'),
            Self::Notify { .. } => (11, 'N'),
            Self::Open { .. } => (12, 'O'),
            Self::Other { number, letter, .. } => (*number, *letter),
        }
    }

    fn blank(number: i32) -> Self {
        match number {
            1 => Self::Query,
            2 => Self::Put(Box::default()),
            6 => Self::Reserve { count: 0, first: MsgId::NONE },
            7 => Self::Subscribe(Box::default(), Box::default()),
            11 => Self::Notify { reason: Reason::NONE, connection_id: [0; 24] },
            12 => Self::Open {
                od: Box::default(),
                options: OpenOptions::empty(),
                private_options: 0,
                defaults: QueueDefaults::default(),
            },
            _ => Self::Other { number, letter: ' ', version: 1, both_ways: Bytes::new() },
        }
    }
}

/// Reads or writes a block whose identifier is `SP`, `letter` and `role`. `content` is passed the block's version and,
/// when reading, the length of its content.
fn block<F: Fields>(
    io: &mut F,
    (letter, role): (&mut char, char),
    version: &mut i32,
    content: impl FnOnce(&mut F, i32, usize) -> Result<(), F::Error>,
) -> Result<(), F::Error> {
    let (start, dialect) = (io.position(), io.dialect());
    let id = |letter: char| dialect.id(&[b'S', b'P', letter as u8, role as u8]);
    let mut found = id(*letter);
    io.raw(&mut found)?;
    let known = ('A'..='Z').find(|&letter| id(letter) == found);
    io.require(known.is_some(), || WireError::Structure(format!("SP{letter}{role}")))?;
    *letter = known.unwrap_or(*letter);
    io.int(version)?;
    let length = io.count(0)?;
    content(io, *version, length.saturating_sub(BLOCK_HEADER_LENGTH))?;
    io.patch(start + 8, io.position() - start);
    Ok(())
}

impl Spi {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F, leg: Leg, completion: Completion) -> Result<(), F::Error> {
        let (known, _) = self.verb.name();
        let number = io.value(known)?;
        if number != known {
            self.verb = SpiVerb::blank(number);
        }
        io.each_int([&mut self.version, &mut self.max_reply_length])?;

        let (_, mut letter) = self.verb.name();
        match &mut self.verb {
            SpiVerb::Other { letter: kept, version, both_ways, .. } => {
                block(io, (kept, 'U'), version, |io, _, length| io.bytes(both_ways, length))?;
                letter = *kept;
            }
            SpiVerb::Put(put) => block(io, (&mut letter, 'U'), &mut 1, |io, _, _| {
                put.md.layout(io)?;
                put.pmo.layout(io)
            })?,
            _ => block(io, (&mut letter, 'U'), &mut 1, |io, _, length| io.skip(length))?,
        }

        let mut version = match &self.verb {
            SpiVerb::Open { defaults, .. } if defaults.with_policy => 2,
            SpiVerb::Put(_) if leg == Leg::Request => 3,
            _ => 1,
        };
        let role = if leg == Leg::Request { 'I' } else { 'O' };
        block(io, (&mut letter, role), &mut version, |io, version, length| {
            self.verb.layout(io, leg, (version, length), completion)
        })
    }
}

impl SpiVerb {
    /// The content of the input or output block.
    fn layout<F: Fields>(
        &mut self,
        io: &mut F,
        leg: Leg,
        (version, length): (i32, usize),
        completion: Completion,
    ) -> Result<(), F::Error> {
        match (self, leg) {
            (Self::Query, Leg::Reply) => {
                let count = io.count(VERBS.len())?;
                io.ints(&mut VERBS.concat(), count.saturating_mul(5))
            }
            (Self::Put(put), Leg::Request) => {
                let start = io.position();
                let options = io.value(0)?;
                io.require(options & DEFERRED == 0, || WireError::Invalid("option of an SPI put"))?;
                put.length = io.count(put.data.len())?;
                if version >= 3 {
                    io.skip(8)?;
                    io.int(&mut put.pmo.delivery_delay_ms)?;
                } else {
                    // The data ends the block, whatever fields come before it.
                    io.skip_to(start + length.saturating_sub(put.length) / 4 * 4)?;
                }
                io.data(&mut put.data, put.length);
                io.require(put.data.len() == put.length, || WireError::Truncated)
            }
            (Self::Reserve { count, .. }, Leg::Request) => io.each_int([&mut 24, count]),
            (Self::Reserve { count, first }, Leg::Reply) => {
                // 22 is the position, from 1, of the first byte of the id that the client increments.
                io.each_int([count, &mut 22])?;
                io.raw(&mut first.0)
            }
            (Self::Subscribe(subscribe, jms), _) => {
                io.int(&mut subscribe.hsub)?;
                jms.layout(io)?;
                subscribe.sd.layout(io)
            }
            (Self::Notify { reason, connection_id }, Leg::Request) => {
                io.each_int([&mut 1, &mut reason.0])?;
                io.raw(connection_id)
            }
            (Self::Open { od, options, private_options, defaults }, _) => {
                let start = io.position() - BLOCK_HEADER_LENGTH;
                defaults.with_policy = version >= 2;
                io.id(b"LPOO")?;
                io.value(if defaults.with_policy { 3 } else { 1 })?;
                io.options(options)?;
                io.int(private_options)?;
                let slot = defaults.layout(io)?;
                od.layout(io)?;
                match slot {
                    Some(slot) if leg == Leg::Reply && completion != Completion::Failed => {
                        no_policy(io, od, start, slot)
                    }
                    _ => Ok(()),
                }
            }
            (Self::Query, Leg::Request)
            | (Self::Put(_) | Self::Notify { .. }, Leg::Reply)
            | (Self::Other { .. }, _) => Ok(()),
        }
    }
}
