//! DISPLAY USAGE TYPE(CPU): the processor time that this member and each facility have used since they started.

use std::time::Duration;

use mqsc::{Message, Reply};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use qmgr::member::Member;

/// How long a facility has to answer.
const ANSWER_WAIT: Duration = Duration::from_secs(2);

pub(super) async fn usage(member: &Member, reply: &mut Reply) {
    if let Ok(own) = getrusage(UsageWho::RUSAGE_SELF) {
        let micros = (own.user_time() + own.system_time()).num_microseconds();
        reply.show_record(Message::CpuUsage, [("QMNAME", member.name().to_owned()), ("CPUTIME", micros.to_string())]);
    }
    for (name, cf) in member.store.structures.facilities.iter() {
        match tokio::time::timeout(ANSWER_WAIT, cf.cpu_time()).await {
            Ok(Ok(time)) => {
                let micros = time.as_micros().to_string();
                reply.show_record(Message::CpuUsage, [("CFNAME", name.clone()), ("CPUTIME", micros)]);
            }
            _ => reply.say(Message::Warning, format_args!("{name} does not answer")),
        }
    }
}
