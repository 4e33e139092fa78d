//! The small flows that run a channel: who the user is, status, and the start and end of conversations.

use std::fmt;

use crate::WireError;
use crate::fields::Fields;

/// UID: the client's operating-system user, sent once on a socket. It has no answer.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct UserId {
    /// At most 12 characters, in upper case.
    pub short_name: String,
    /// At most 12 characters. Only Java clients in their compatibility mode send a password here.
    pub password: String,
    pub long_name: String,
}

impl UserId {
    /// Names `user`, with no password.
    pub fn new(user: &str) -> Self {
        Self { short_name: user.to_uppercase(), password: String::new(), long_name: user.into() }
    }

    /// The user's name in the fullest form that was sent.
    pub fn name(&self) -> &str {
        if self.long_name.is_empty() { &self.short_name } else { &self.long_name }
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.id(b"UID ")?;
        io.text(&mut self.short_name, 12)?;
        io.text(&mut self.password, 12)?;
        if io.has_more(true) {
            io.text(&mut self.long_name, 64)?;
            io.skip(40)?; // a Windows security identifier
        }
        Ok(())
    }
}

/// Leaves the password out.
impl fmt::Debug for UserId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UserId").field("name", &self.name()).finish_non_exhaustive()
    }
}

/// CAUT: a user and a password, sent before a conversation's MQCONN. The answer is an empty [`Status`], whether or not
/// they are valid.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Credentials {
    pub user: String,
    pub password: String,
}

impl Credentials {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        const USER_AND_PASSWORD: i32 = 1;
        let (user, password) = (io.measure(&self.user), io.measure(&self.password));
        io.id(b"CAUT")?;
        io.value(USER_AND_PASSWORD)?;
        io.count(user)?; // the longest that each may be
        io.count(password)?;
        let (user, password) = (io.count(user)?, io.count(password)?);
        io.exact_text(&mut self.user, user)?;
        io.exact_text(&mut self.password, password)?;
        io.align()
    }
}

/// Leaves the password out.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("user", &self.user).finish_non_exhaustive()
    }
}

/// The state of a channel, usually why it ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status(pub i32);

impl Status {
    pub const OK: Self = Self(0);
    pub const NO_CHANNEL: Self = Self(0x01);
    pub const CHANNEL_WRONG_TYPE: Self = Self(0x02);
    pub const QM_UNAVAILABLE: Self = Self(0x03);
    pub const SEQUENCE_ERROR: Self = Self(0x04);
    /// The queue manager is ending. A client with automatic reconnection reconnects.
    pub const QM_TERMINATING: Self = Self(0x05);
    pub const CANNOT_STORE: Self = Self(0x06);
    pub const USER_CLOSED: Self = Self(0x07);
    pub const TIMEOUT_EXPIRED: Self = Self(0x08);
    pub const PROTOCOL_ERROR: Self = Self(0x0A);
    pub const BATCH_FAILURE: Self = Self(0x11);
    pub const SECURITY_FAILURE: Self = Self(0x14);
    pub const WRAP_VALUE_ERROR: Self = Self(0x15);
    pub const CHANNEL_UNAVAILABLE: Self = Self(0x16);
    pub const CIPHER_SPEC: Self = Self(0x18);
    pub const PEER_NAME: Self = Self(0x19);
    pub const CLIENT_CERTIFICATE: Self = Self(0x1A);
    pub const IN_RECOVERY: Self = Self(0x1B);
    pub const NEGOTIATION_FAILED: Self = Self(0xF3);

    /// The reason code for an application whose channel negotiation was refused with this status.
    pub fn reason(self) -> crate::Reason {
        use crate::Reason;
        match self {
            Self::NO_CHANNEL => Reason::UNKNOWN_CHANNEL_NAME,
            Self::CHANNEL_WRONG_TYPE => Reason::CHANNEL_CONFIG_ERROR,
            Self::CHANNEL_UNAVAILABLE => Reason::CHANNEL_NOT_AVAILABLE,
            Self::CIPHER_SPEC => Reason::SSL_INITIALIZATION_ERROR,
            Self::PEER_NAME => Reason::SSL_PEER_NAME_MISMATCH,
            _ => Reason::Q_MGR_NOT_AVAILABLE,
        }
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        if io.has_more(*self != Self::OK) {
            let length = io.value(8)?;
            io.require(length >= 8, || WireError::Invalid("status length"))?;
            io.int(&mut self.0)?;
        }
        Ok(())
    }
}

/// Starts or ends a conversation on a shared socket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SocketAction {
    pub conversation: u32,
    /// One of this type's constants.
    pub action: i32,
}

impl SocketAction {
    /// From the client. Conversation 1 exists without it.
    pub const START: i32 = 1;
    /// From the client, with no answer.
    pub const END: i32 = 2;
    /// From the server: the queue manager is quiescing, and calls may go on.
    pub const QUIESCE: i32 = 3;
    /// The answer to [`Self::START`], on the new conversation.
    pub const STARTED: i32 = 8;

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        self.conversation = io.value(self.conversation.cast_signed())?.cast_unsigned();
        io.skip(4)?;
        io.int(&mut self.action)?;
        io.skip(8) // thread and trace numbers
    }
}
