//! What a get asks for, and what gets and puts give back.

use std::time::Duration;

use bytes::Bytes;
use mqwire::constants::WAIT_UNLIMITED;
use mqwire::{CorrelId, GetOptions, Gmo, MatchOptions, Md, MsgId, MsgToken, Pmo, Reason};

/// The parameters of MQGET. The methods cover the usual ones, and the fields the rest.
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct Get {
    /// The identifiers to match, and the character set and encoding to convert to.
    pub md: Md,
    /// The options, and which identifiers must match.
    pub gmo: Gmo,
    /// The most bytes to take; by default, the most that the channel carries.
    pub buffer_length: Option<usize>,
}

impl Get {
    /// Takes the next message, without waiting.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds options.
    pub fn options(mut self, options: GetOptions) -> Self {
        self.gmo.options |= options;
        self
    }

    /// Gets within the unit of work.
    pub fn syncpoint(self) -> Self {
        self.options(GetOptions::SYNCPOINT)
    }

    /// Browses the next message, leaving it on the queue. A new handle's browse cursor is before the first message.
    pub fn browse(self) -> Self {
        self.options(GetOptions::BROWSE_NEXT)
    }

    /// Waits this long for a message. Anything over 24 days, such as [`Duration::MAX`], is for ever.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.gmo.wait_interval = wait.as_millis().try_into().unwrap_or(WAIT_UNLIMITED);
        self.options(GetOptions::WAIT)
    }

    /// Matches on the message identifier.
    pub fn msg_id(mut self, id: MsgId) -> Self {
        self.md.msg_id = id;
        self.gmo.match_options |= MatchOptions::MSG_ID;
        self
    }

    /// Matches on the correlation identifier.
    pub fn correl_id(mut self, id: CorrelId) -> Self {
        self.md.correl_id = id;
        self.gmo.match_options |= MatchOptions::CORREL_ID;
        self
    }

    /// Matches on the token that an earlier get or browse gave.
    pub fn token(mut self, token: MsgToken) -> Self {
        self.gmo.msg_token = token;
        self.gmo.match_options |= MatchOptions::MSG_TOKEN;
        self
    }

    /// Takes at most this many bytes.
    pub fn buffer_length(self, length: usize) -> Self {
        Self { buffer_length: Some(length), ..self }
    }

    /// How long the member may keep the call waiting; `None` is for ever.
    pub(crate) fn longest_wait(&self) -> Option<Duration> {
        match self.gmo.options.contains(GetOptions::WAIT) {
            true => self.gmo.wait_interval.try_into().ok().map(Duration::from_millis),
            false => Some(Duration::ZERO),
        }
    }
}

/// A message that was got or browsed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    /// Its descriptor.
    pub md: Md,
    /// As much of the body as the buffer had room for.
    pub body: Bytes,
    /// The length of the whole body.
    pub length: usize,
    /// The message token, which identifies the message and says where its body is kept.
    pub token: MsgToken,
    /// The local queue that it came from.
    pub queue: String,
    /// The reason, if the get ended with a warning. With [`Reason::TRUNCATED_MSG_FAILED`] the message is still on the
    /// queue.
    pub warning: Option<Reason>,
}

/// What the member filled in during a put.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sent {
    /// The message descriptor, with the message's identifiers and context.
    pub md: Md,
    /// The put options, with the resolved names.
    pub pmo: Pmo,
    /// The reason, if the call worked with a warning.
    pub warning: Option<Reason>,
}
