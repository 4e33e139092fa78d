//! The flows that replace MQGET on a socket with shared conversations: the client asks, and the server pushes messages.

use bitflags::bitflags;
use bytes::Bytes;

use crate::constants::msg_flags;
use crate::fields::Fields;
use crate::{CorrelId, GetOptions, Gmo, GroupId, MatchOptions, Md, MsgId, MsgToken, Reason, WireError};

/// The length of the prefix that every segment of a [`Delivery`] repeats.
pub(super) const DELIVERY_PREFIX_LENGTH: usize = 24;
/// The offset in that prefix of the segment's data length. The segment's number comes next.
pub(super) const DELIVERY_DATA_LENGTH_AT: usize = 16;

bitflags! {
    /// What kind of [`MessageRequest`] this is.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct RequestFlags: u32 {
        /// Permits one delivery under syncpoint, to any listener of the conversation.
        const PERMIT = 0x01;
        /// The request is for a synchronous get, not for a listener.
        const SYNCHRONOUS = 0x08;
    }
}

const HAS_SELECTION: RequestFlags = RequestFlags::from_bits_retain(0x10);
/// The bit of a request's status that is set while its handle reads ahead.
const READS_AHEAD: i32 = 1;

/// REQUEST_MSGS: asks for a message from an open queue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MessageRequest {
    pub hobj: i32,
    /// The size of the client's buffer, or -1 for any length.
    pub max_length: i32,
    pub options: GetOptions,
    /// Milliseconds, or -1 for ever. A listener sends 0 and waits for ever.
    pub wait_interval: i32,
    pub flags: RequestFlags,
    /// With read-ahead, how many bytes the client has room for. Zero asks for nothing.
    pub window: Option<usize>,
    /// The [`Delivery::conversation_index`] that the client saw last.
    pub seen_index: i32,
    /// `None` keeps the handle's last selection.
    pub selection: Option<Selection>,
}

/// Which messages a [`MessageRequest`] wants, and in what form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The client's number for this selection, which deliveries repeat.
    pub index: u16,
    pub md_version: u16,
    /// The character set and encoding to convert to.
    pub ccsid: i32,
    pub encoding: i32,
    pub msg_seq_number: i32,
    pub offset: i32,
    /// Which of the other fields are to match.
    pub match_options: MatchOptions,
    pub msg_id: MsgId,
    pub correl_id: CorrelId,
    pub group_id: GroupId,
    pub token: MsgToken,
}

impl MessageRequest {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        let mut room = self.window.map_or(1, |window| i32::try_from(window).unwrap_or(i32::MAX));
        let mut status = if self.window.is_some() { READS_AHEAD } else { 0 };
        // The version, and after the handle the bytes received since the last request.
        io.each_int([&mut 1, &mut self.hobj, &mut 0, &mut room, &mut self.max_length])?;
        io.options(&mut self.options)?;
        io.each_int([&mut self.wait_interval, &mut status])?;
        self.window = (status & READS_AHEAD != 0).then(|| usize::try_from(room).unwrap_or(0));
        let mut flags = self.flags;
        flags.set(HAS_SELECTION, self.selection.is_some());
        io.options(&mut flags)?;
        self.flags = flags.difference(HAS_SELECTION);
        io.int(&mut self.seen_index)?;
        if flags.contains(HAS_SELECTION) { self.selection.get_or_insert_default().layout(io) } else { Ok(()) }
    }
}

impl Selection {
    /// What a get with these structures selects.
    pub fn of(md: &Md, gmo: &Gmo) -> Self {
        Self {
            ccsid: md.ccsid,
            encoding: md.encoding,
            match_options: gmo.match_options,
            msg_id: md.msg_id,
            correl_id: md.correl_id,
            group_id: md.group_id,
            msg_seq_number: md.msg_seq_number,
            offset: md.offset,
            md_version: md.version as u16,
            token: gmo.msg_token,
            ..Self::default()
        }
    }

    fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.short(&mut self.index)?;
        io.short(&mut self.md_version)?;
        io.each_int([&mut self.ccsid, &mut self.encoding, &mut self.msg_seq_number, &mut self.offset])?;
        io.options(&mut self.match_options)?;
        let fields: [(_, &mut [u8]); 4] = [
            (MatchOptions::MSG_ID, &mut self.msg_id.0),
            (MatchOptions::CORREL_ID, &mut self.correl_id.0),
            (MatchOptions::GROUP_ID, &mut self.group_id.0),
            (MatchOptions::MSG_TOKEN, &mut self.token.0),
        ];
        let mut present = fields.into_iter().filter(|(option, _)| self.match_options.contains(*option));
        present.try_for_each(|(_, field)| io.raw(field))
    }
}

/// ASYNC_MESSAGE: a message pushed in answer to a [`MessageRequest`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delivery {
    pub hobj: i32,
    /// Counts the deliveries on this handle, from 1.
    pub handle_index: i32,
    /// Counts the deliveries on this conversation, from 1.
    pub conversation_index: i32,
    pub selection_index: u16,
    /// A warning, such as that the message did not fit.
    pub reason: Reason,
    /// The length of the whole message, even if `data` is less.
    pub length: usize,
    pub token: MsgToken,
    pub queue: String,
    pub md: Md,
    pub data: Bytes,
}

impl Delivery {
    /// The status bits from which the client sets GroupStatus, SegmentStatus and Segmentation. Bit 0 is always set, and
    /// bits 1 to 5 are the message flags. A "last" flag replaces the plain group or segment flag.
    fn status(&self) -> u16 {
        let first_of = |flags: &[i32]| flags.iter().find(|&flag| self.md.msg_flags & flag != 0).copied().unwrap_or(0);
        let flags = first_of(&[msg_flags::LAST_MSG_IN_GROUP, msg_flags::MSG_IN_GROUP])
            | first_of(&[msg_flags::LAST_SEGMENT, msg_flags::SEGMENT])
            | first_of(&[msg_flags::SEGMENTATION_ALLOWED]);
        (flags as u16) << 1 | 1
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.each_int([&mut 1, &mut self.hobj, &mut self.handle_index, &mut self.conversation_index])?;
        io.skip(6)?; // the segment's length and number, which are set as it is cut
        io.short(&mut self.selection_index)?;
        io.int(&mut self.reason.0)?;
        // If these two lengths are swapped, IBM's client never returns from a get whose buffer is too small.
        let delivered = io.count(self.data.len())?;
        self.length = io.count(self.length)?;
        io.raw(&mut self.token.0)?;
        io.short(&mut self.status())?;
        let mut name_length = u8::try_from(io.measure(&self.queue)).unwrap_or(u8::MAX);
        io.byte(&mut name_length)?;
        io.text(&mut self.queue, name_length.into())?;
        io.align()?;
        self.md.layout(io)?;
        io.data(&mut self.data, delivered);
        io.require(self.data.len() == delivered, || WireError::Truncated)
    }
}

/// NOTIFICATION: a change in the state of a consumer, or of all those of a conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notification {
    /// -1 for the whole conversation.
    pub hobj: i32,
    /// One of this type's constants. The answer to a notification, if one is asked for, has the next code.
    pub code: i32,
    pub value: i32,
}

impl Notification {
    /// Starts the conversation's listeners if the value is [`Self::STARTED`], and otherwise stops them.
    pub const CONNECTION_STATE: i32 = 3;
    /// Registers a handle's listener if the value is [`Self::REGISTERED`], and otherwise removes it.
    pub const CONSUMER_STATE: i32 = 5;
    /// Permits one delivery under syncpoint to a listener. The value is the index that the client saw last.
    pub const PERMIT: i32 = 8;
    /// Withdraws the permission that [`Self::PERMIT`] gave.
    pub const REVOKE: i32 = 9;
    /// Ends a get that does not wait, whether a message came or not.
    pub const GET_ENDED: i32 = 11;
    /// A get failed. The value is the reason.
    pub const GET_FAILED: i32 = 14;
    /// Ends a read-ahead request. The client sends another when its application next wants a message.
    pub const READ_AHEAD_PAUSED: i32 = 16;
    /// The client has reconnected, and opened its handles again.
    pub const RECONNECTED: i32 = 17;

    /// The value of [`Self::CONNECTION_STATE`] that starts listeners.
    pub const STARTED: i32 = 2;
    /// The value of [`Self::CONSUMER_STATE`] that registers a listener.
    pub const REGISTERED: i32 = 16;

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.each_int([&mut 1, &mut self.hobj, &mut self.code, &mut self.value])
    }
}
