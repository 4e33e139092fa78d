//! MQTM, the message that asks a trigger monitor to start an application, and MQTMC2, which the monitor passes on.

use bytes::Bytes;

use crate::constants::{NAME_LENGTH, format};
use crate::convert::Description;
use crate::fields::{Fields, Reader, Writer};
use crate::{Dialect, Md};

/// MQTM.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TriggerMessage {
    pub queue: String,
    pub process: String,
    pub trigger_data: String,
    pub appl_type: i32,
    pub appl_id: String,
    pub env_data: String,
    pub user_data: String,
}

impl TriggerMessage {
    /// The trigger that a message holds, if it is one.
    pub fn of(md: &Md, body: &Bytes) -> Option<Self> {
        let dialect = Description::of(md).dialect().ok().filter(|_| md.format == format::TRIGGER)?;
        let mut message = Self::default();
        message.layout(&mut Reader::new(body, dialect)).ok()?;
        Some(message)
    }

    /// Returns the trigger as a message body, and updates `md` to describe it.
    pub fn into_body(mut self, md: &mut Md) -> Bytes {
        Description::native(format::TRIGGER).describe_in(md);
        Writer::write(Dialect::NATIVE, |io| self.layout(io)).head.into()
    }

    /// MQTMC2: the same fields as 732 bytes of text, with the queue manager's name and a blank ApplType.
    pub fn into_text(mut self, queue_manager: &str) -> String {
        let written = Writer::write(Dialect::NATIVE, |io| {
            io.text(&mut "TMC    2".into(), 8)?;
            self.source(io)?;
            io.text(&mut String::new(), 4)?;
            self.application(io)?;
            io.text(&mut queue_manager.into(), NAME_LENGTH)
        });
        String::from_utf8_lossy(&written.head).into_owned()
    }

    fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.opening(b"TM  ", &mut 1, 1)?;
        self.source(io)?;
        io.int(&mut self.appl_type)?;
        self.application(io)
    }

    fn source<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.text(&mut self.queue, NAME_LENGTH)?;
        io.text(&mut self.process, NAME_LENGTH)?;
        io.text(&mut self.trigger_data, 64)
    }

    fn application<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.text(&mut self.appl_id, 256)?;
        io.text(&mut self.env_data, 128)?;
        io.text(&mut self.user_data, 128)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::constants::encoding;
    use crate::convert::convert_message;

    #[test]
    fn both_forms_have_their_fields_where_programs_look() {
        let (queue, appl_id, user_data) = ("ORDERS".into(), "/bin/serve".into(), "é".into());
        let trigger = TriggerMessage { queue, appl_type: 6, appl_id, user_data, ..TriggerMessage::default() };
        let text = trigger.clone().into_text("QM1");
        assert_eq!((text.len(), &text[..14], &text[168..182]), (732, "TMC    2ORDERS", "    /bin/serve"));
        assert_eq!((&text[556..558], text[684..].trim_end()), ("é", "QM1"));

        let mut md = Md::default();
        let body = trigger.clone().into_body(&mut md);
        let (body, warning) = convert_message(&mut md, body, 500, encoding::BIG_ENDIAN);
        assert_eq!((body.len(), &body[168..172], warning), (684, &[0, 0, 0, 6][..], None));
        assert_eq!(TriggerMessage::of(&md, &body), Some(trigger));
    }
}
