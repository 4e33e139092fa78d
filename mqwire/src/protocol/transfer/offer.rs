//! The negotiation of a message channel's parameters.

use super::Compression;
use crate::constants::{MAX_MSG_LENGTH, ccsid};
use crate::protocol::id::{MIN_SEGMENT_LENGTH, agreed_message_length, flag};
use crate::protocol::{FAP_LEVEL, Id, MAX_SEGMENT_LENGTH, Status};

/// Sequence numbers, conversion, and messages in several segments.
const CAPABILITIES: u8 = 0x07;
const REQUESTS_INITIATION: u8 = 0x08;
const FAST_MESSAGES: u8 = 0x02;
const SYSTEM_HEADERS: u8 = 8;
const UNUSED: u8 = 0xFF;

/// The channel parameters that one end proposes, or that both have agreed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub channel: String,
    pub queue_manager: String,
    pub qmid: String,
    pub product: String,
    /// The CCSID to which messages are converted, if the channel converts them.
    pub ccsid: u16,
    /// Whether the caller asks to be sent messages.
    pub is_request: bool,
    pub batch_size: u16,
    pub max_segment_length: usize,
    pub max_message_length: usize,
    /// The highest sequence number.
    pub sequence_wrap: u32,
    /// Seconds, or 0 for none.
    pub heartbeat_interval: usize,
    /// NPMSPEED(FAST).
    pub is_fast: bool,
    /// COMPHDR(SYSTEM).
    pub compresses_headers: bool,
    /// COMPMSG, in order of preference.
    pub compression: Vec<Compression>,
}

impl Offer {
    /// Terms with MQ's defaults.
    pub fn new(channel: &str, queue_manager: &str) -> Self {
        Self {
            channel: channel.into(),
            queue_manager: queue_manager.into(),
            qmid: String::new(),
            product: "MQMV09040300".into(),
            ccsid: ccsid::UTF_8 as u16,
            is_request: false,
            batch_size: 50,
            max_segment_length: MAX_SEGMENT_LENGTH,
            max_message_length: MAX_MSG_LENGTH,
            sequence_wrap: 999_999_999,
            heartbeat_interval: 300,
            is_fast: true,
            compresses_headers: false,
            compression: Vec::new(),
        }
    }

    /// Reads the offer in an ID flow. Unsupported compression techniques are left out.
    pub fn from_id(id: Id) -> Self {
        let known = |code: &u8| Compression::ALL.into_iter().find(|technique| *technique as u8 == *code);
        Self {
            is_request: id.capabilities[0] & REQUESTS_INITIATION != 0,
            is_fast: id.capabilities[1] & FAST_MESSAGES != 0,
            compresses_headers: id.header_compression.contains(&SYSTEM_HEADERS),
            compression: id.message_compression.iter().filter_map(known).collect(),
            channel: id.channel,
            queue_manager: id.queue_manager,
            qmid: id.qmid,
            product: id.product,
            ccsid: id.ccsid,
            batch_size: id.batch_size,
            max_segment_length: id.max_segment_length,
            max_message_length: id.max_message_length,
            sequence_wrap: id.sequence_wrap,
            heartbeat_interval: id.heartbeat_interval,
        }
    }

    /// The ID that carries these terms.
    pub fn to_id(&self) -> Id {
        let mut techniques = self.compression.iter().chain([&Compression::None]).map(|technique| *technique as u8);
        Id {
            fap_level: FAP_LEVEL,
            capabilities: [
                CAPABILITIES | flag(self.is_request, REQUESTS_INITIATION),
                flag(self.is_fast, FAST_MESSAGES),
                0,
            ],
            header_compression: if self.compresses_headers { [SYSTEM_HEADERS, 0] } else { [0, UNUSED] },
            message_compression: std::array::from_fn(|_| techniques.next().unwrap_or(UNUSED)),
            channel: self.channel.clone(),
            queue_manager: self.queue_manager.clone(),
            qmid: self.qmid.clone(),
            product: self.product.clone(),
            ccsid: self.ccsid,
            batch_size: self.batch_size,
            max_segment_length: self.max_segment_length,
            max_message_length: self.max_message_length,
            sequence_wrap: self.sequence_wrap,
            heartbeat_interval: self.heartbeat_interval,
            ..Id::default()
        }
    }

    /// Negotiates: returns these terms, reduced to what `other` supports too. At most one compression technique is
    /// left: the first of `other`'s that both ends have.
    pub fn meet(&self, other: &Self) -> Result<Self, Status> {
        if self.sequence_wrap != other.sequence_wrap {
            return Err(Status::WRAP_VALUE_ERROR);
        }
        if other.batch_size == 0 || other.max_segment_length < MIN_SEGMENT_LENGTH {
            return Err(Status::NEGOTIATION_FAILED);
        }
        let beats = [self.heartbeat_interval, other.heartbeat_interval];
        let common = other.compression.iter().find(|technique| self.compression.contains(technique));
        Ok(Self {
            batch_size: self.batch_size.min(other.batch_size),
            max_segment_length: self.max_segment_length.min(other.max_segment_length),
            max_message_length: agreed_message_length(self.max_message_length, other.max_message_length),
            heartbeat_interval: if beats.contains(&0) { 0 } else { beats[0].max(beats[1]) },
            is_fast: self.is_fast && other.is_fast,
            compresses_headers: self.compresses_headers && other.compresses_headers,
            compression: common.into_iter().copied().collect(),
            ..self.clone()
        })
    }

    /// The compression technique of negotiated terms.
    pub fn technique(&self) -> Compression {
        self.compression.first().copied().unwrap_or_default()
    }

    /// The sequence number that follows `last`, which is 0 before the first message.
    pub fn sequence_after(&self, last: u32) -> u32 {
        if last >= self.sequence_wrap { 1 } else { last + 1 }
    }
}
