//! Cuts flows into segments, ready to be written to a socket. Large message data is shared, never copied.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{Buf, Bytes, BytesMut};

use super::consume::{DELIVERY_DATA_LENGTH_AT, DELIVERY_PREFIX_LENGTH};
use super::flow::{self, Flow};
use super::segment::{Flags, Header};
use crate::fields::Writer;

/// Data shorter than this is copied after its header, which is cheaper than another slice in a vectored write.
const SHARED_FROM: usize = 2048;
/// The minimum space for a segment's body, however small a segment length is requested.
const MIN_ROOM: usize = 1024;
/// A call's length field is the length of the call plus this many bytes.
const CALL_LENGTH_EXTRA: usize = 28;

/// Bytes on their way to a socket. Write them through [`Buf`], vectored if possible.
#[derive(Debug, Default)]
pub struct Output {
    chunks: VecDeque<Bytes>,
    /// What comes after `chunks`.
    tail: BytesMut,
    length: usize,
    /// The remaining length of each segment that has not been fully written.
    segments: VecDeque<usize>,
}

impl Output {
    /// Adds `flow`, in segments of at most `max_segment_length` bytes. [`Flags::FIRST`] and [`Flags::LAST`] are set
    /// here.
    pub fn push(&mut self, header: Header, mut flow: Flow, max_segment_length: usize) {
        let kind = flow.kind();
        let Writer { mut head, data, .. } = Writer::write(header.dialect, |io| flow.layout(io));
        let room = max_segment_length.saturating_sub(header.route.header_length()).max(MIN_ROOM) & !3;
        if kind == flow::DELIVERY {
            return self.push_delivery(header, head, data, room);
        }
        if kind >= flow::REQUEST {
            let length = (CALL_LENGTH_EXTRA + head.len() + data.len()) as u32;
            head[..4].copy_from_slice(&length.to_be_bytes());
        }
        // Nothing is padded: IBM's client would count the padding of a get's reply as data.
        let room = if flow::may_be_split(kind) { room } else { usize::MAX };
        let (mut head, mut data, mut flags) = (&head[..], data, header.flags | Flags::FIRST);
        loop {
            let (own, rest) = head.split_at(head.len().min(room));
            let shared = data.split_to(data.len().min(room - own.len()));
            flags.set(Flags::LAST, rest.is_empty() && data.is_empty());
            self.push_segment(header.with_flags(flags), kind, own, shared, 0);
            if flags.contains(Flags::LAST) {
                return;
            }
            (head, flags) = (rest, header.flags - Flags::FIRST);
        }
    }

    fn push_delivery(&mut self, header: Header, mut head: Vec<u8>, mut data: Bytes, room: usize) {
        let order = header.dialect.order;
        for number in 0usize.. {
            let part = data.split_to(data.len().min(room - head.len()));
            let (length, rest) = head[DELIVERY_DATA_LENGTH_AT..].split_at_mut(4);
            length.copy_from_slice(&order.arrange((part.len() as u32).to_be_bytes()));
            rest[..2].copy_from_slice(&order.arrange((number as u16).to_be_bytes()));
            let mut flags = header.flags;
            flags.set(Flags::FIRST, number == 0);
            flags.set(Flags::LAST, data.is_empty());
            let padding = part.len().next_multiple_of(4) - part.len();
            self.push_segment(header.with_flags(flags), flow::DELIVERY, &head, part, padding);
            if data.is_empty() {
                return;
            }
            head.truncate(DELIVERY_PREFIX_LENGTH);
        }
    }

    fn push_segment(&mut self, header: Header, kind: u8, head: &[u8], data: Bytes, padding: usize) {
        let body_length = head.len() + data.len() + padding;
        let length = header.route.header_length() + body_length;
        let shared = data.len() >= SHARED_FROM;
        self.tail.reserve(if shared { length - data.len() } else { length });
        header.write(kind, body_length, &mut self.tail);
        self.tail.extend_from_slice(head);
        if shared {
            self.chunks.extend([self.tail.split().freeze(), data]);
        } else {
            self.tail.extend_from_slice(&data);
        }
        self.tail.extend_from_slice(&[0; 3][..padding]);
        self.length += length;
        self.segments.push_back(length);
    }

    /// The total length of the next `count` segments. Another conversation's segments may be written at that boundary.
    pub fn length_of_segments(&self, count: usize) -> usize {
        self.segments.iter().take(count).sum()
    }
}

impl Buf for Output {
    fn remaining(&self) -> usize {
        self.length
    }

    fn chunk(&self) -> &[u8] {
        self.chunks.front().map_or(&self.tail, |chunk| chunk)
    }

    fn chunks_vectored<'a>(&'a self, slices: &mut [IoSlice<'a>]) -> usize {
        let chunks = self.chunks.iter().map(|chunk| &chunk[..]).chain([&self.tail[..]]);
        let chunks = chunks.filter(|chunk| !chunk.is_empty());
        slices.iter_mut().zip(chunks).map(|(slice, chunk)| *slice = IoSlice::new(chunk)).count()
    }

    fn advance(&mut self, count: usize) {
        assert!(count <= self.length, "advanced past the end of the output");
        self.length -= count;

        let mut left = count;
        while let Some(segment) = self.segments.pop_front_if(|segment| *segment <= left) {
            left -= segment;
        }
        if let Some(segment) = self.segments.front_mut() {
            *segment -= left;
        }

        let mut left = count;
        while let Some(chunk) = self.chunks.pop_front_if(|chunk| chunk.len() <= left) {
            left -= chunk.len();
        }
        match self.chunks.front_mut() {
            Some(chunk) => chunk.advance(left),
            None => self.tail.advance(left),
        }
    }
}
