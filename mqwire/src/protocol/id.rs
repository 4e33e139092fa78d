//! The initial data (ID) flow that opens a channel, and the negotiation between its two ends.
//!
//! The client sends an offer. The server answers with what it can do, under [`Flags::ERROR`](super::Flags::ERROR) if
//! that differs, and the client then sends those values as its next offer.

use crate::constants::{MAX_MSG_LENGTH, NAME_LENGTH, ccsid};
use crate::fields::Fields;

/// The protocol level spoken here. From 13 on, IBM's clients insist on TLS or on an unpublished password protection.
pub const FAP_LEVEL: u8 = 12;
/// The longest segment that either end offers, its header included.
pub const MAX_SEGMENT_LENGTH: usize = 32_748;
/// The shortest limit on segments that is accepted: room for the structures of any call.
pub(super) const MIN_SEGMENT_LENGTH: usize = 2048;

const CONVERSION_CAPABLE: u8 = 0x02;
const SPLIT_MESSAGES: u8 = 0x04;
const CLIENT_CHANNEL: u8 = 0x20;
const SPI_REQUESTS: u8 = 0x40;
/// The capability bits that a server refuses, for each of the three bytes. The second byte's is distribution lists. The
/// third's are properties outside an MQRFH2, multicast, and plain gets from clients that would otherwise ask for
/// messages to be pushed.
const REFUSED: [u8; 3] = [0, 0x01, 0x0F];

/// The product identifier of this project's MQI library.
const LIBRARY_PRODUCT: &str = "QSGL09040500";
/// In the third byte of an answer to that library: a put or get that names no syncpoint option is under syncpoint.
const SYNCPOINT_BY_DEFAULT: u8 = 0x80;

const DISPUTES_SEGMENT_LENGTH: u8 = 0x04;
const DISPUTES_FAP_LEVEL: u8 = 0x08;
const DISPUTES_MESSAGE_LENGTH: u8 = 0x10;
const DISPUTES_HEARTBEAT: u8 = 0x80;
const DISPUTES_HEADER_COMPRESSION: u8 = 0x01;
const DISPUTES_MESSAGE_COMPRESSION: u8 = 0x02;

/// The ID structure: the channel parameters that one end proposes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Id {
    pub fap_level: u8,
    /// The three bytes of capability flags.
    pub capabilities: [u8; 3],
    /// The capabilities that the server refuses.
    pub refused: [u8; 3],
    /// Flags for the other values that the server has changed.
    pub disputed: [u8; 2],
    pub max_segment_length: usize,
    pub max_message_length: usize,
    /// For a message channel: the most messages in a batch, and the highest sequence number.
    pub batch_size: u16,
    pub sequence_wrap: u32,
    pub channel: String,
    pub ccsid: u16,
    /// The name that the client asks for, and in an answer the server's own.
    pub queue_manager: String,
    /// Seconds; 0 turns heartbeats off.
    pub heartbeat_interval: usize,
    /// Compression techniques in order of preference: 0 is none, and 0xFF is an unused slot.
    pub header_compression: [u8; 2],
    pub message_compression: [u8; 16],
    /// SHARECNV: the most conversations on this socket. 0 means one conversation, with plain `TSH` headers.
    pub conversations: usize,
    /// Four letters for the kind of program, then its version as `VVRRMMFF`.
    pub product: String,
    pub qmid: String,
}

/// What a server allows on one channel.
#[derive(Clone, Debug)]
pub struct Terms {
    pub queue_manager: String,
    pub qmid: String,
    pub max_message_length: usize,
    pub heartbeat_interval: usize,
    pub conversations: usize,
    pub is_syncpoint_default: bool,
}

fn uncompressed<const N: usize>() -> [u8; N] {
    std::array::from_fn(|at| if at == 0 { 0 } else { 0xFF })
}

/// The lower of two limits, where 0 stands for the most that MQ allows.
pub(super) fn agreed_message_length(ours: usize, theirs: usize) -> usize {
    [ours, theirs].into_iter().filter(|&length| length > 0).fold(MAX_MSG_LENGTH, usize::min)
}

pub(super) fn flag(is_set: bool, bit: u8) -> u8 {
    if is_set { bit } else { 0 }
}

impl Id {
    /// A client's first offer, for one conversation.
    pub fn offer(channel: &str, queue_manager: &str) -> Self {
        Self {
            fap_level: FAP_LEVEL,
            capabilities: [CONVERSION_CAPABLE | SPLIT_MESSAGES | CLIENT_CHANNEL, SPI_REQUESTS, 0],
            max_segment_length: MAX_SEGMENT_LENGTH,
            max_message_length: MAX_MSG_LENGTH,
            channel: channel.into(),
            ccsid: ccsid::LATIN_1 as u16,
            queue_manager: queue_manager.into(),
            heartbeat_interval: 300,
            conversations: 1,
            product: "MQCC09040300".into(),
            ..Self::default()
        }
    }

    /// The same offer, from the MQI library.
    pub fn of_library(self) -> Self {
        Self { product: LIBRARY_PRODUCT.into(), ..self }
    }

    /// Whether the client is this project's MQI library. A member treats that differently from IBM's clients:
    ///
    /// - It reads only during a call or while it consumes, so it is sent no heartbeat to answer.
    /// - Each of its listeners needs a permit, and is told when a get fails.
    /// - The properties that it moves to a message handle take no room in its buffer.
    pub fn is_library(&self) -> bool {
        self.product.get(..4) == LIBRARY_PRODUCT.get(..4)
    }

    /// In an answer to the MQI library: whether a put or get that names no syncpoint option is under syncpoint.
    pub fn is_syncpoint_default(&self) -> bool {
        self.capabilities[2] & SYNCPOINT_BY_DEFAULT != 0
    }

    /// Whether this comes from an application, and not from another queue manager's message channel.
    pub fn is_client(&self) -> bool {
        self.capabilities[0] & CLIENT_CHANNEL != 0
    }

    /// The product and its version as people write it, such as `MQJM 9.4.5.0`.
    pub fn client(&self) -> String {
        let part = |at: usize| self.product.get(at..at + 2)?.parse::<u8>().ok().map(|number| number.to_string());
        match (self.product.get(..4), [4, 6, 8, 10].map(part).into_iter().collect::<Option<Vec<_>>>()) {
            (Some(product), Some(version)) => format!("{product} {}", version.join(".")),
            _ => format!("protocol level {}", self.fap_level),
        }
    }

    /// A server's answer to this offer. `None` if the offer's maximum segment length is too small.
    pub fn answer(&self, terms: &Terms) -> Option<Self> {
        let mut answer = Self {
            fap_level: self.fap_level.min(FAP_LEVEL),
            capabilities: std::array::from_fn(|at| self.capabilities[at] & !REFUSED[at]),
            refused: std::array::from_fn(|at| self.capabilities[at] & REFUSED[at]),
            max_segment_length: self.max_segment_length.min(MAX_SEGMENT_LENGTH),
            max_message_length: agreed_message_length(self.max_message_length, terms.max_message_length),
            channel: self.channel.clone(),
            ccsid: self.ccsid,
            queue_manager: terms.queue_manager.clone(),
            heartbeat_interval: terms.heartbeat_interval,
            conversations: self.conversations.min(terms.conversations),
            product: "MQMM09040300".into(),
            qmid: terms.qmid.clone(),
            ..Self::default()
        };
        answer.capabilities[2] |= flag(self.is_library() && terms.is_syncpoint_default, SYNCPOINT_BY_DEFAULT);
        answer.disputed = [
            flag(answer.fap_level != self.fap_level, DISPUTES_FAP_LEVEL)
                | flag(answer.max_segment_length != self.max_segment_length, DISPUTES_SEGMENT_LENGTH)
                | flag(answer.max_message_length != self.max_message_length, DISPUTES_MESSAGE_LENGTH)
                | flag(answer.heartbeat_interval != self.heartbeat_interval, DISPUTES_HEARTBEAT),
            flag(!self.header_compression.contains(&0), DISPUTES_HEADER_COMPRESSION)
                | flag(!self.message_compression.contains(&0), DISPUTES_MESSAGE_COMPRESSION),
        ];
        (answer.max_segment_length >= MIN_SEGMENT_LENGTH).then_some(answer)
    }

    /// Whether this answer asks the client for another offer.
    pub fn is_counter_offer(&self) -> bool {
        self.refused != [0; 3] || self.disputed != [0; 2]
    }

    /// The offer by which a client accepts this counter-offer.
    pub fn accepted(self) -> Self {
        Self { refused: [0; 3], disputed: [0; 2], ..self }
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.id(b"ID  ")?;
        io.byte(&mut self.fap_level)?;
        io.byte(&mut self.capabilities[0])?;
        io.byte(&mut self.refused[0])?;
        io.byte(&mut self.disputed[0])?;
        io.skip(2)?;
        io.short(&mut self.batch_size)?;
        self.max_segment_length = io.count(self.max_segment_length)?;
        self.max_message_length = io.count(self.max_message_length)?;
        self.sequence_wrap = io.value(self.sequence_wrap.cast_signed())?.cast_unsigned();
        io.text(&mut self.channel, 20)?;
        if !io.has_more(self.fap_level >= 4) {
            return Ok(());
        }
        io.byte(&mut self.capabilities[1])?;
        io.byte(&mut self.refused[1])?;
        io.short(&mut self.ccsid)?;
        io.text(&mut self.queue_manager, NAME_LENGTH)?;
        self.heartbeat_interval = io.count(self.heartbeat_interval)?;
        io.skip(2)?;
        // Some peers of levels 4 to 8 send a few bytes more, which mean nothing here.
        if self.fap_level < 9 || !io.has_more(true) {
            return Ok(());
        }
        io.byte(&mut self.disputed[1])?;
        io.skip(1)?;
        io.raw(&mut self.header_compression)?;
        io.raw(&mut self.message_compression)?;
        io.skip(6)?; // when TLS keys are reset
        self.conversations = io.count(self.conversations)?;
        io.byte(&mut self.capabilities[2])?;
        io.byte(&mut self.refused[2])?;
        io.skip(14)?; // process, thread and trace numbers
        io.text(&mut self.product, 12)?;
        io.text(&mut self.qmid, NAME_LENGTH)
    }
}

/// The values assumed for fields that a peer's protocol level does not have.
impl Default for Id {
    fn default() -> Self {
        Self {
            fap_level: 0,
            capabilities: [0; 3],
            refused: [0; 3],
            disputed: [0; 2],
            max_segment_length: 0,
            max_message_length: 0,
            batch_size: 0,
            sequence_wrap: 0,
            channel: String::new(),
            ccsid: 0,
            queue_manager: String::new(),
            heartbeat_interval: 0,
            header_compression: uncompressed(),
            message_compression: uncompressed(),
            conversations: 0,
            product: String::new(),
            qmid: String::new(),
        }
    }
}
