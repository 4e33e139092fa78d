//! The grammar of the commands that operate a channel.

use super::error::{ErrorKind, SyntaxError};
use super::keywords::Given;
use super::lexer::Param;
use super::parameter::{Parameter, one_of, valued};
use crate::ValueType::{Choice, Int, Name, Text};
use crate::{ChannelDisposition, ChannelStop, ChannelVerb, Operation};

const DEFAULT_DATALEN: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ChannelForm {
    Start,
    Stop,
    Ping,
    Reset,
    Resolve,
    DeleteStatus,
}

impl ChannelForm {
    pub fn of(verb: &str) -> Option<Self> {
        Some(match verb {
            "START" => Self::Start,
            "STOP" => Self::Stop,
            "PING" => Self::Ping,
            "RESET" => Self::Reset,
            "RESOLVE" => Self::Resolve,
            _ => return None,
        })
    }

    pub fn parameters(self) -> Vec<Parameter> {
        let ignore_state = one_of!("IGNSTATE": YES NO);
        let channel_type = one_of!("CHLTYPE": AMQP MQTT);
        let or_fixshared = one_of!("CHLDISP": DEFAULT PRIVATE SHARED FIXSHARED);
        let disposition = one_of!("CHLDISP": DEFAULT PRIVATE SHARED);
        match self {
            Self::Start => vec![or_fixshared, channel_type, ignore_state],
            Self::Stop => vec![
                disposition,
                one_of!("MODE": QUIESCE FORCE TERMINATE),
                one_of!("STATUS": STOPPED INACTIVE),
                valued("CONNAME", Text(264)),
                valued("QMNAME", Name(48)),
                valued("CLIENTID", Text(256)),
                channel_type,
                ignore_state,
            ],
            Self::Ping => vec![or_fixshared, valued("DATALEN", Int { min: DEFAULT_DATALEN, max: 32_768, words: &[] })],
            Self::Reset => vec![disposition, valued("SEQNUM", Int { min: 1, max: 999_999_999, words: &[] })],
            Self::Resolve => vec![disposition, one_of!("ACTION": COMMIT BACKOUT)],
            Self::DeleteStatus => vec![valued("RQMNAME", Name(48)), valued("RQMID", Text(48))],
        }
    }

    pub fn operation(self, name: String, object: &Param, given: &Given) -> Result<Operation, SyntaxError> {
        let verb = match self {
            Self::Start => ChannelVerb::Start,
            Self::Stop => ChannelVerb::Stop(stop(object, given)?),
            Self::Ping => ChannelVerb::Ping { length: given.int("DATALEN").unwrap_or(DEFAULT_DATALEN) as usize },
            Self::Reset => ChannelVerb::Reset { sequence: given.int("SEQNUM").unwrap_or(1) as u32 },
            Self::Resolve => {
                let missing = || object.keyword.missing("ACTION", "add ACTION(COMMIT) or ACTION(BACKOUT)");
                ChannelVerb::Resolve { commits: given.text("ACTION").ok_or_else(missing)? == "COMMIT" }
            }
            Self::DeleteStatus => {
                let text = |keyword| given.text(keyword).map(str::to_owned);
                ChannelVerb::DeleteStatus { partner: text("RQMNAME"), qmid: text("RQMID") }
            }
        };
        let disposition = ChannelDisposition::named(given.text("CHLDISP").unwrap_or_default());
        Ok(Operation::Channel { name, disposition, verb })
    }
}

fn stop(object: &Param, given: &Given) -> Result<ChannelStop, SyntaxError> {
    let client = given.non_blank("CONNAME").map(str::to_owned);
    let partner = given.non_blank("QMNAME").map(str::to_owned);
    let is_partial = client.is_some() || partner.is_some();
    let stays_stopped = given.text("STATUS").map_or(!is_partial, |status| status == "STOPPED");
    if stays_stopped && is_partial {
        let detail = "CONNAME and QMNAME stop some instances, and so go with STATUS(INACTIVE)";
        return Err(object.keyword.renamed("STATUS(STOPPED)").error(ErrorKind::Invalid, detail));
    }
    Ok(ChannelStop { force: matches!(given.text("MODE"), Some("FORCE" | "TERMINATE")), stays_stopped, client, partner })
}
