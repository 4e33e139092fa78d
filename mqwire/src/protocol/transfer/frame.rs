//! The flows of a message channel, and the segments that carry them.

use bytes::{Buf, Bytes, BytesMut};

use super::{Compression, Offer, Transmission};
use crate::fields::{Fields, Reader, Writer};
use crate::protocol::flow::{HEARTBEAT, ID, STATUS};
use crate::protocol::segment::PLAIN_HEADER_LENGTH;
use crate::protocol::{Flags, Header, Id, MAX_SEGMENT_LENGTH, Route, Segment, Status};
use crate::{Dialect, WireError};

const RESYNC: u8 = 0x02;
const RESET: u8 = 0x03;
const MESSAGE: u8 = 0x04;
const PING: u8 = 0x07;

const MSH_BYTES: usize = 20;
/// The offsets in a segment's header of the fields that only message channels use: the compression flags and the LUWID.
const COMPRESSION_AT: usize = 11;
const LUWID_AT: usize = 12;
const HEADER_COMPRESSED: u8 = 0x01;
const DATA_COMPRESSED: u8 = 0x02;

/// The logical unit of work id of a batch. The default, 0, means no batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Luwid(pub u64);

/// The content of one flow on a message channel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    Id(Box<Id>),
    /// The sender's last sequence number. The answer is a status with the receiver's, and its last batch's LUWID.
    Resync(u32),
    /// Sets the sequence number of the next message. The answer is a status.
    Reset(u32),
    /// A sequence number, and a message as [`Transmission::encode`] writes it.
    Message(u32, Bytes),
    /// A status code, and a value whose meaning depends on the flow that it answers.
    Status(Status, u32),
    /// Data for the other end to echo.
    Ping(Bytes),
    Heartbeat,
}

/// A signal, with the fields of its segment header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub signal: Signal,
    pub flags: Flags,
    pub luwid: Luwid,
    pub dialect: Dialect,
}

impl Frame {
    /// A frame in [`Dialect::NATIVE`].
    pub fn new(signal: Signal, flags: Flags, luwid: Luwid) -> Self {
        Self { signal, flags, luwid, dialect: Dialect::NATIVE }
    }
}

/// Cuts frames into segments.
#[derive(Clone, Debug)]
pub struct Encoder {
    max_segment_length: usize,
    compresses_headers: bool,
    compression: Compression,
}

impl Default for Encoder {
    fn default() -> Self {
        Self { max_segment_length: MAX_SEGMENT_LENGTH, compresses_headers: false, compression: Compression::None }
    }
}

impl Encoder {
    /// An encoder for the negotiated `terms`.
    pub fn new(terms: &Offer) -> Self {
        let Offer { max_segment_length, compresses_headers, .. } = *terms;
        Self { max_segment_length, compresses_headers, compression: terms.technique() }
    }

    /// The most data that a ping carries.
    pub fn ping_room(&self) -> usize {
        self.max_segment_length - PLAIN_HEADER_LENGTH - 4
    }

    /// Appends a frame's segments to `out`.
    pub fn push(&self, mut frame: Frame, out: &mut BytesMut) {
        let (kind, dialect) = (kind_of(&frame.signal), frame.dialect);
        let Signal::Message(sequence, data) = &frame.signal else {
            let body = Writer::write(dialect, |io| layout(&mut frame.signal, io)).head;
            return segment(&frame, kind, Flags::FIRST | Flags::LAST, 0, [&body, &[]], out);
        };
        // If only headers are compressed, the MQXQH goes in a segment of its own.
        let sets_apart = self.compresses_headers && self.compression == Compression::None;
        let (header, rest) = data.split_at(if sets_apart { data.len().min(Transmission::HEADER_BYTES) } else { 0 });
        let header = sets_apart.then_some((header, Compression::Rle, HEADER_COMPRESSED));
        let rest = rest.chunks(self.max_segment_length - PLAIN_HEADER_LENGTH - MSH_BYTES);
        let mut done = 0;
        let parts = header.into_iter().chain(rest.map(|part| (part, self.compression, DATA_COMPRESSED)));
        for (number, (part, technique, mark)) in parts.enumerate() {
            done += part.len();
            let mut ends = Flags::empty();
            ends.set(Flags::FIRST, number == 0);
            ends.set(Flags::LAST, done == data.len());
            let mut msh = Msh { sequence: *sequence, length: part.len(), number, total: data.len() };
            let head = Writer::write(dialect, |io| msh.layout(io)).head;
            match technique.pack(part) {
                Some(packed) => segment(&frame, kind, ends, mark, [&head, &packed], out),
                None => segment(&frame, kind, ends, 0, [&head, part], out),
            }
        }
    }
}

fn segment(frame: &Frame, kind: u8, ends: Flags, compression: u8, [head, data]: [&[u8]; 2], out: &mut BytesMut) {
    let start = out.len();
    let header = Header { route: Route::Plain, flags: frame.flags | ends, dialect: frame.dialect };
    header.write(kind, head.len() + data.len(), out);
    out[start + COMPRESSION_AT] = compression;
    out[start + LUWID_AT..][..8].copy_from_slice(&frame.luwid.0.to_be_bytes());
    out.extend_from_slice(head);
    out.extend_from_slice(data);
}

/// Joins segments into frames. The default decoder, used before negotiation, accepts no messages.
#[derive(Debug, Default)]
pub struct Decoder {
    max_message_length: usize,
    compression: Compression,
    /// The last MSH of a partly received message, and its data so far.
    begun: Option<(Msh, Vec<u8>)>,
}

impl Decoder {
    /// A decoder that enforces the negotiated `terms`.
    pub fn new(terms: &Offer) -> Self {
        Self { max_message_length: terms.max_message_length, compression: terms.technique(), begun: None }
    }

    /// The total length of a partly received message, or 0 if there is none.
    pub fn expected(&self) -> usize {
        self.begun.as_ref().map_or(0, |(msh, _)| msh.total)
    }

    /// Takes segments off `input` until they make a frame. Returns `None` if the frame is incomplete, or if a partly
    /// received message is longer than `room`.
    pub fn take(&mut self, input: &mut BytesMut, room: usize) -> Result<Option<Frame>, WireError> {
        while self.expected() <= room
            && let Some((Segment { header, kind, body }, compression, luwid)) = take_segment(input)?
        {
            let signal = match kind {
                MESSAGE => self.add(header, compression, &body)?,
                _ => Some(read(kind, &body, header.dialect)?),
            };
            if let Some(signal) = signal {
                let flags = header.flags - Flags::FIRST - Flags::LAST;
                return Ok(Some(Frame { signal, flags, luwid, dialect: header.dialect }));
            }
        }
        Ok(None)
    }

    fn add(&mut self, header: Header, compression: u8, body: &Bytes) -> Result<Option<Signal>, WireError> {
        let mut msh = Msh::default();
        msh.layout(&mut Reader::new(body, header.dialect))?;
        if msh.total > self.max_message_length {
            return Err(WireError::FlowLength { limit: self.max_message_length });
        }
        let mut data = match (self.begun.take(), header.flags.contains(Flags::FIRST)) {
            (None, true) => Vec::new(),
            (Some((last, data)), false) if msh.follows(&last) => data,
            _ => return Err(WireError::SegmentOrder),
        };
        if msh.length > MAX_SEGMENT_LENGTH.min(msh.total - data.len()) {
            return Err(WireError::Invalid("length of a segment's data"));
        }
        let part = &body[MSH_BYTES..];
        match compression {
            0 => data.extend_from_slice(part.get(..msh.length).ok_or(WireError::Truncated)?),
            HEADER_COMPRESSED => Compression::Rle.unpack(part, msh.length, &mut data)?,
            _ => self.compression.unpack(part, msh.length, &mut data)?,
        }
        if !header.flags.contains(Flags::LAST) {
            self.begun = Some((msh, data));
            return Ok(None);
        }
        if data.len() < msh.total {
            Err(WireError::Truncated)
        } else {
            Ok(Some(Signal::Message(msh.sequence, data.into())))
        }
    }
}

/// A segment, with its flags for compression and its LUWID.
fn take_segment(input: &mut BytesMut) -> Result<Option<(Segment, u8, Luwid)>, WireError> {
    let Some(mut own) = input.get(COMPRESSION_AT..LUWID_AT + 8) else { return Ok(None) };
    let (compression, luwid) = (own.get_u8(), Luwid(own.get_u64()));
    // `Segment::take` refuses the compression flags, which clients never set, so they are cleared first.
    input[COMPRESSION_AT] = 0;
    match Segment::take(input, MAX_SEGMENT_LENGTH)? {
        Some(segment) if segment.header.route != Route::Plain => Err(WireError::Structure("TSH ".into())),
        Some(segment) => Ok(Some((segment, compression & (HEADER_COMPRESSED | DATA_COMPRESSED), luwid))),
        None => {
            input[COMPRESSION_AT] = compression;
            Ok(None)
        }
    }
}

/// MSH, which comes before the data in each segment of a message.
#[derive(Clone, Copy, Debug, Default)]
struct Msh {
    sequence: u32,
    /// The length of this segment's data, before any compression.
    length: usize,
    number: usize,
    total: usize,
}

impl Msh {
    fn follows(&self, last: &Self) -> bool {
        (self.sequence, self.number, self.total) == (last.sequence, last.number + 1, last.total)
    }

    fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.id(b"MSH ")?;
        number(&mut self.sequence, io)?;
        self.length = io.count(self.length)?;
        self.number = io.count(self.number)?;
        self.total = io.count(self.total)?;
        Ok(())
    }
}

fn kind_of(signal: &Signal) -> u8 {
    match signal {
        Signal::Id(_) => ID,
        Signal::Resync(_) => RESYNC,
        Signal::Reset(_) => RESET,
        Signal::Message(..) => MESSAGE,
        Signal::Status(..) => STATUS,
        Signal::Ping(_) => PING,
        Signal::Heartbeat => HEARTBEAT,
    }
}

fn read(kind: u8, body: &Bytes, dialect: Dialect) -> Result<Signal, WireError> {
    let mut signal = match kind {
        ID => Signal::Id(Box::default()),
        RESYNC => Signal::Resync(0),
        RESET => Signal::Reset(0),
        STATUS => Signal::Status(Status::OK, 0),
        PING => Signal::Ping(Bytes::new()),
        HEARTBEAT => Signal::Heartbeat,
        _ => return Err(WireError::SegmentType(kind)),
    };
    layout(&mut signal, &mut Reader::new(body, dialect))?;
    Ok(signal)
}

fn layout<F: Fields>(signal: &mut Signal, io: &mut F) -> Result<(), F::Error> {
    match signal {
        Signal::Id(id) => id.layout(io),
        Signal::Resync(sequence) | Signal::Reset(sequence) => {
            io.value(8)?; // the length
            number(sequence, io)
        }
        Signal::Status(status, value) if io.has_more((*status, *value) != (Status::OK, 0)) => {
            let length = io.value(12)?;
            io.int(&mut status.0)?;
            if length >= 12 { number(value, io) } else { Ok(()) }
        }
        Signal::Ping(data) => {
            let length = io.count(data.len())?;
            io.bytes(data, length)
        }
        Signal::Status(..) | Signal::Message(..) | Signal::Heartbeat => Ok(()),
    }
}

fn number<F: Fields>(field: &mut u32, io: &mut F) -> Result<(), F::Error> {
    *field = io.count(*field as usize)? as u32;
    Ok(())
}
