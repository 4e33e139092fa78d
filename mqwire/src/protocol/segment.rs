//! Segments: the units that a channel's byte stream is cut into, and how those of one flow are joined again.

use bitflags::bitflags;
use bytes::{Buf, Bytes, BytesMut};

use super::consume::{DELIVERY_DATA_LENGTH_AT, DELIVERY_PREFIX_LENGTH};
use super::flow::{self, Flow};
use crate::fields::{Fields, Reader};
use crate::{ByteOrder, Dialect, WireError};

pub(super) const PLAIN_HEADER_LENGTH: usize = 28;
const CONVERSATION_HEADER_LENGTH: usize = 36;
const TLS_HANDSHAKE: [u8; 2] = [0x16, 0x03];
/// `TSH` in EBCDIC.
const EBCDIC_ID: [u8; 3] = [0xE3, 0xE2, 0xC8];

/// The type of a segment's header, which says whether it is for the socket or for one conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// `TSH`: the first offer and its answer, and everything on a channel without shared conversations.
    Plain,
    /// `TSHC`: a shared socket as a whole.
    Socket,
    /// `TSHM`: one conversation. A reply has its request's number.
    Conversation { id: u32, request: u32 },
}

impl Route {
    /// The conversation that every shared socket starts with.
    pub const FIRST: Self = Self::Conversation { id: 1, request: 0 };

    pub(super) fn header_length(self) -> usize {
        match self {
            Self::Conversation { .. } => CONVERSATION_HEADER_LENGTH,
            Self::Plain | Self::Socket => PLAIN_HEADER_LENGTH,
        }
    }
}

bitflags! {
    /// A segment's control flags.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// An answer is wanted.
        const CONFIRM_REQUEST = 0x01;
        /// A failure, or on initial data a counter-offer.
        const ERROR = 0x02;
        /// The socket is about to close.
        const CLOSE_CHANNEL = 0x08;
        const FIRST = 0x10;
        const LAST = 0x20;
        const REQUEST_ACCEPTED = 0x40;
    }
}

/// A segment's header fields, apart from its type and length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub route: Route,
    pub flags: Flags,
    pub dialect: Dialect,
}

impl Header {
    /// A header with no flags, in the default dialect.
    pub fn new(route: Route) -> Self {
        Self { route, flags: Flags::empty(), dialect: Dialect::default() }
    }

    /// The same header with these flags alone.
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    pub(super) fn write(&self, kind: u8, body_length: usize, out: &mut BytesMut) {
        let Dialect { order, charset, .. } = self.dialect;
        let id = match self.route {
            Route::Plain => b"TSH ",
            Route::Socket => b"TSHC",
            Route::Conversation { .. } => b"TSHM",
        };
        out.extend_from_slice(&self.dialect.id(id));
        out.extend_from_slice(&((self.route.header_length() + body_length) as u32).to_be_bytes());
        if let Route::Conversation { id, request } = self.route {
            out.extend_from_slice(&id.to_be_bytes());
            out.extend_from_slice(&request.to_be_bytes());
        }
        out.extend_from_slice(&[if order == ByteOrder::Big { 1 } else { 2 }, kind, self.flags.bits(), 0]);
        out.extend_from_slice(&[0; 8]); // a message channel's unit of work
        out.extend_from_slice(&order.arrange(order.encoding().to_be_bytes()));
        out.extend_from_slice(&order.arrange((charset.ccsid() as u16).to_be_bytes()));
        out.extend_from_slice(&[0; 2]);
    }
}

/// One segment, with its body still unread.
#[derive(Clone, Debug)]
pub struct Segment {
    pub header: Header,
    pub(super) kind: u8,
    pub(super) body: Bytes,
}

impl Segment {
    /// Takes the first segment off `input`. If it is incomplete, reserves space for the rest and returns `None`.
    pub fn take(input: &mut BytesMut, max_length: usize) -> Result<Option<Self>, WireError> {
        let Some(&[a, b, c, family, l0, l1, l2, l3]) = input.first_chunk() else { return Ok(None) };
        let ebcdic = [a, b, c] == EBCDIC_ID;
        let mut route = match (ebcdic || [a, b, c] == *b"TSH", family) {
            (true, b' ' | 0x40) => Route::Plain,
            (true, b'C' | 0xC3) => Route::Socket,
            (true, b'M' | 0xD4) => Route::FIRST,
            _ if [a, b] == TLS_HANDSHAKE => return Err(WireError::Tls),
            _ => return Err(WireError::NotMq),
        };
        let length = u32::from_be_bytes([l0, l1, l2, l3]) as usize;
        if !(route.header_length()..=max_length).contains(&length) {
            return Err(WireError::SegmentLength { length, limit: max_length });
        }
        if input.len() < length {
            input.reserve(length - input.len());
            return Ok(None);
        }

        let mut body = input.split_to(length).freeze();
        body.advance(8);
        if let Route::Conversation { id, request } = &mut route {
            (*id, *request) = (body.get_u32(), body.get_u32());
        }
        let [order, kind, flags, compression] = body.get_u32().to_be_bytes();
        let order = match order {
            1 => ByteOrder::Big,
            2 => ByteOrder::Little,
            _ => return Err(WireError::Invalid("byte order")),
        };
        if compression & 0x03 != 0 {
            return Err(WireError::Invalid("segment: compression was not agreed"));
        }
        body.advance(12);
        let ccsid = u16::from_be_bytes(order.arrange(body.get_u16().to_be_bytes()));
        body.advance(2);
        let dialect = Dialect::of_segment(order, ccsid.into(), ebcdic);
        Ok(Some(Self { header: Header { route, flags: Flags::from_bits_retain(flags), dialect }, kind, body }))
    }

    /// Whether this is part of an MQI or XA call, or of the flows that replace MQGET, rather than channel control.
    pub fn is_work(&self) -> bool {
        self.kind >= flow::DELIVERY
    }

    /// Whether this is the first and the last segment of its flow.
    pub fn is_whole(&self) -> bool {
        self.header.flags.contains(Flags::FIRST | Flags::LAST)
    }

    /// Whether both segments are complete flows with the same content.
    pub fn repeats(&self, other: &Self) -> bool {
        let [one, other] = [self, other].map(|it| (it.kind, it.header.flags, it.header.dialect, &it.body));
        self.is_whole() && one == other
    }

    pub fn body_length(&self) -> usize {
        self.body.len()
    }

    /// Reads a segment that is a whole flow.
    pub fn decode(&self) -> Result<Flow, WireError> {
        Flow::read(self.kind, &self.body, self.header.dialect)
    }

    /// What a segment after the first adds to its flow.
    fn continuation(&self) -> Result<Bytes, WireError> {
        if self.kind != flow::DELIVERY {
            return Ok(self.body.clone());
        }
        let (mut reader, mut data) = (Reader::new(&self.body, self.header.dialect), Bytes::new());
        reader.skip(DELIVERY_DATA_LENGTH_AT)?;
        let length = reader.count(0)?;
        reader.skip_to(DELIVERY_PREFIX_LENGTH)?;
        reader.bytes(&mut data, length)?;
        Ok(data)
    }
}

/// Joins the segments of one conversation into flows.
#[derive(Debug, Default)]
pub struct Assembler {
    /// The header, type and body so far of a partly received flow.
    begun: Option<(Header, u8, Vec<u8>)>,
}

impl Assembler {
    /// Whether no flow is partly received.
    pub fn is_idle(&self) -> bool {
        self.begun.is_none()
    }

    /// How many bytes of a partly received flow are buffered.
    pub fn held(&self) -> usize {
        self.begun.as_ref().map_or(0, |(.., body)| body.len())
    }

    /// The length that a partly received call declares, or the bytes buffered if that is more.
    pub fn expected(&self) -> usize {
        let Some((.., body)) = &self.begun else { return 0 };
        body.first_chunk().map_or(0, |length| u32::from_be_bytes(*length) as usize).max(body.len())
    }

    /// Makes room for a partly received flow to reach `length` bytes, so that it is not copied as it grows.
    pub fn reserve(&mut self, length: usize) {
        if let Some((.., body)) = &mut self.begun {
            body.reserve_exact(length.saturating_sub(body.len()));
        }
    }

    /// Adds a segment, and returns the flow that it completes, under the header of that flow's first segment.
    ///
    /// A flow of more than `max_length` bytes is an error.
    pub fn push(&mut self, segment: Segment, max_length: usize) -> Result<Option<(Header, Flow)>, WireError> {
        let flags = segment.header.flags;
        // A flow of a type that is never split may arrive between another's segments, and may lack FIRST and LAST.
        if !flow::may_be_split(segment.kind) || segment.is_whole() {
            return Ok(Some((segment.header, segment.decode()?)));
        }
        let (header, kind, mut body, more) = match (self.begun.take(), flags.contains(Flags::FIRST)) {
            (None, true) => (segment.header, segment.kind, Vec::new(), segment.body),
            (Some((header, kind, body)), false) if kind == segment.kind => {
                (header, kind, body, segment.continuation()?)
            }
            _ => return Err(WireError::SegmentOrder),
        };
        if body.len() + more.len() > max_length {
            return Err(WireError::FlowLength { limit: max_length });
        }
        body.extend_from_slice(&more);
        if !flags.contains(Flags::LAST) {
            self.begun = Some((header, kind, body));
            return Ok(None);
        }
        body.shrink_to_fit();
        Ok(Some((header, Flow::read(kind, &body.into(), header.dialect)?)))
    }
}
