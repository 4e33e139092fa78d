//! MQCMIT, MQBACK and MQBEGIN, and MQSTAT, which tells what has become of work that was sent.

use mqwire::Reason;
use mqwire::protocol::{Completion, Stat, Verb};

use crate::Outcome;
use crate::connection::Connection;
use crate::entry::Address;
use crate::mq::{self, sts};
use crate::structure::Structure;

pub fn commit(hconn: i32) -> Outcome {
    Ok(Connection::find(hconn)?.lease()?.call(0, Verb::Commit)?.1)
}

pub fn back_out(hconn: i32) -> Outcome {
    Ok(Connection::find(hconn)?.lease()?.call(0, Verb::BackOut)?.1)
}

/// As in IBM MQ, a client can't have its queue manager coordinate a global transaction.
pub fn begin(hconn: i32, bo: Address) -> Outcome {
    Connection::find(hconn)?;
    Structure::optional(bo, mq::bo::LAYOUT, mq::MQRC_BO_ERROR)?;
    Err(Reason::ENVIRONMENT_ERROR)
}

pub fn status(hconn: i32, kind: i32, given: Address) -> Outcome {
    let connection = Connection::find(hconn)?;
    let mut given = Structure::of(given, sts::LAYOUT, mq::MQRC_STS_ERROR)?;
    let own = |reason| {
        let completion = match reason {
            Reason::NONE => Completion::Ok,
            Reason::RECONNECTING => Completion::Warning,
            _ => Completion::Failed,
        };
        Stat { completion, reason, ..Stat::default() }
    };
    let stat = match kind {
        mq::MQSTAT_TYPE_ASYNC_ERROR => match connection.lease()?.call(0, Verb::Stat(Box::default()))?.0.verb {
            Verb::Stat(stat) => *stat,
            _ => return Err(Reason::UNEXPECTED_ERROR),
        },
        mq::MQSTAT_TYPE_RECONNECTION => own(connection.state().trouble),
        mq::MQSTAT_TYPE_RECONNECTION_ERROR => own(connection.state().reconnection_error),
        _ => return Err(Reason::STAT_TYPE_ERROR),
    };
    given.set_long(sts::CompCode, stat.completion as i32);
    given.set_long(sts::Reason, stat.reason.0);
    given.set_long(sts::PutSuccessCount, stat.successes);
    given.set_long(sts::PutWarningCount, stat.warnings);
    given.set_long(sts::PutFailureCount, stat.failures);
    given.set_long(sts::ObjectType, if kind == mq::MQSTAT_TYPE_ASYNC_ERROR { mq::MQOT_Q } else { mq::MQOT_Q_MGR });
    given.set_text(sts::ObjectName, &stat.object_name);
    given.set_text(sts::ObjectQMgrName, &stat.object_q_mgr_name);
    given.set_text(sts::ResolvedObjectName, &stat.resolved_q_name);
    given.set_text(sts::ResolvedQMgrName, &stat.resolved_q_mgr_name);
    Ok(None)
}
