//! Records the outcomes of asynchronous puts, which get no reply, until MQSTAT or a commit reports them.

use mqwire::constants::persistence;
use mqwire::protocol::{Call, Completion, Put, Stat, Verb};
use mqwire::{PutOptions, Reason};
use qstore::MqError;

use super::link::Link;

/// `MQSTAT_TYPE_ASYNC_ERROR`. The client library answers the other types itself.
const ASYNC_ERROR: i32 = 0;

#[derive(Default)]
pub(super) struct AsyncPuts {
    stat: Stat,
    /// Whether the open unit of work lacks a persistent message that the client believes to be in it.
    unit_is_incomplete: bool,
}

impl AsyncPuts {
    /// Records a finished put to `queue`, in place of replying to it.
    pub fn record(&mut self, call: &Call, queue: &str, link: &Link) {
        let (Verb::Put(put) | Verb::Put1(_, put)) = &call.verb else { return };
        let (Put { md, pmo, .. }, stat) = (&**put, &mut self.stat);
        let count = match call.completion {
            Completion::Ok => &mut stat.successes,
            Completion::Warning => &mut stat.warnings,
            Completion::Failed => &mut stat.failures,
        };
        *count = count.saturating_add(1);
        // The first failure is reported, or else the first warning.
        if call.completion > stat.completion {
            (stat.completion, stat.reason) = (call.completion, call.reason);
            stat.object_name = queue.to_owned();
            stat.resolved_q_name.clone_from(&pmo.resolved_q_name);
            stat.resolved_q_mgr_name.clone_from(&pmo.resolved_q_mgr_name);
        }
        self.unit_is_incomplete |= call.completion == Completion::Failed
            && link.put_options(pmo.options).contains(PutOptions::SYNCPOINT)
            && md.persistence != persistence::NOT_PERSISTENT;
    }

    /// MQSTAT: fills in `stat` and resets the counts.
    pub fn report(&mut self, stat: &mut Stat) -> Result<(), MqError> {
        if stat.kind != ASYNC_ERROR {
            return Err(MqError::new(Reason::STAT_TYPE_ERROR, "unknown type"));
        }
        *stat = Stat { version: stat.version, ..std::mem::take(&mut self.stat) };
        Ok(())
    }

    /// Ends the unit of work, and returns whether it may be committed.
    pub fn end_unit(&mut self) -> bool {
        !std::mem::take(&mut self.unit_is_incomplete)
    }
}
