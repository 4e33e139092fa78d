//! MQXQH, the header that says where a message on a transmission queue is going.

use bytes::Bytes;

use crate::constants::{NAME_LENGTH, format};
use crate::convert::Description;
use crate::fields::{Fields, Reader, Writer};
use crate::{CorrelId, Dialect, Md, MsgId, WireError, extension};

/// The report options that only the destination's queue manager acts on: `MQRO_ACCEPT_UNSUP_IF_XMIT_MASK`.
const REPORTS_OF_DESTINATION: i32 = 0x0003_FF00;

/// A message for another queue manager.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transmission {
    pub queue: String,
    pub queue_manager: String,
    /// The descriptor that it is to arrive with.
    pub md: Md,
    pub body: Bytes,
}

impl Transmission {
    /// The length of the header.
    pub const HEADER_BYTES: usize = 428;

    /// The message as a transmission queue holds it, under the new `id`.
    pub fn wrap(self, id: MsgId) -> (Md, Bytes) {
        let Md { group_id, msg_seq_number, offset, msg_flags, original_length, .. } = Md::default();
        let mut outer = Md {
            msg_id: id,
            correl_id: CorrelId::replying_to(&self.md.msg_id),
            report: self.md.report & !REPORTS_OF_DESTINATION,
            group_id,
            msg_seq_number,
            offset,
            msg_flags,
            original_length,
            ..self.md.clone()
        };
        Description::native(format::XMIT_Q_HEADER).describe_in(&mut outer);
        (outer, self.encode())
    }

    /// Extracts the original message from one on a transmission queue, with the expiry that remains. `None` if there is
    /// no readable MQXQH.
    pub fn unwrap(outer: &Md, body: &Bytes) -> Option<Self> {
        let dialect = Description::of(outer).dialect().ok().filter(|_| outer.format == format::XMIT_Q_HEADER)?;
        let mut inner = Self::decode(body, dialect).ok()?;
        inner.md.expiry = outer.expiry;
        Some(inner)
    }

    /// The header in [`Dialect::NATIVE`], an MQMDE if the descriptor needs one, and the body.
    pub fn encode(mut self) -> Bytes {
        let body = extension::prepend(&mut self.md, std::mem::take(&mut self.body));
        self.md.version = 1;
        [&Writer::write(Dialect::NATIVE, |io| self.layout(io)).head[..], &body].concat().into()
    }

    /// The reverse of [`encode`](Self::encode).
    pub fn decode(data: &Bytes, dialect: Dialect) -> Result<Self, WireError> {
        let (mut message, mut reader) = (Self::default(), Reader::new(data, dialect));
        message.layout(&mut reader)?;
        reader.require(message.md.version == 1, || WireError::Invalid("descriptor version"))?;
        message.md.version = 2;
        let rest = data.slice(reader.position()..);
        message.body = extension::absorb(&mut message.md, rest).map_err(|_| WireError::Structure("MDE ".into()))?;
        Ok(message)
    }

    fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.opening(b"XQH ", &mut 1, 1)?;
        io.text(&mut self.queue, NAME_LENGTH)?;
        io.text(&mut self.queue_manager, NAME_LENGTH)?;
        self.md.layout(io)
    }
}
