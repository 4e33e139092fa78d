//! Runs MQSC through the command queue.

use mqsc::Response;
use mqwire::constants::{ccsid, format, msg_type, persistence};
use mqwire::{CorrelId, GetOptions, Md, OpenOptions, PutOptions};

use crate::{Connection, Error, Get};

const COMMAND_QUEUE: &str = "SYSTEM.COMMAND.INPUT";
const REPLY_MODEL: &str = "SYSTEM.COMMAND.REPLY.MODEL";

impl Connection {
    /// Runs one MQSC command, outside the unit of work. If the command fails, this still returns `Ok`, and the
    /// [`Response`] reports the failure.
    pub async fn command(&mut self, text: &str) -> Result<Response, Error> {
        let replies = match self.reply_queue.clone() {
            Some(replies) => replies,
            None => self.open(REPLY_MODEL, OpenOptions::INPUT_EXCLUSIVE).await?,
        };
        self.reply_queue = Some(replies.clone());
        let request = Md {
            msg_type: msg_type::REQUEST,
            format: format::STRING.into(),
            ccsid: ccsid::UTF_8,
            persistence: persistence::NOT_PERSISTENT,
            reply_to_q: replies.name().into(),
            ..Md::default()
        };
        let sent = self.put1(COMMAND_QUEUE, request, PutOptions::NO_SYNCPOINT, text.to_owned()).await?;

        let next_line = Get::new()
            .correl_id(CorrelId::replying_to(&sent.md.msg_id))
            .options(GetOptions::NO_SYNCPOINT)
            .wait(self.call_timeout);
        let mut response = Response::default();
        while !response.is_complete() {
            let line = self.get(&replies, next_line.clone()).await.map_err(|error| Error::OutcomeUnknown {
                call: "the command",
                object: String::new(),
                detail: format!("its reply was cut short: {}", error.reason()),
            })?;
            response.push(mqwire::convert::text(&line.md, &line.body).unwrap_or(String::from_utf8_lossy(&line.body)));
        }
        Ok(response)
    }
}
