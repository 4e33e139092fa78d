//! Refuses a change after which a member could be sent no command to undo it.

use mqsc::{Attr, ObjectType};
use mqwire::Reason;
use qcatalog::{COMMAND_QUEUE, Catalog, Object, REPLY_MODEL, RunningState};

use crate::MqError;

/// The reason code of the refusal. The only MQI call that can get it is an MQSET that inhibits a queue.
pub const REFUSED: Reason = Reason::INHIBIT_VALUE_ERROR;
/// The length of the longest reply line, which is also enough for any command that undoes a change.
const COMMAND_BYTES: i64 = 15_000;

type State<'a> = (&'a Catalog, &'a RunningState);
type IsMet = fn(State<'_>, &str) -> bool;

/// What a member needs to take commands.
const NEEDS: [(&str, IsMet); 4] = [
    ("one channel that lets clients in", has_open_channel),
    ("MAXHANDS of at least 2", |(catalog, _), member| catalog.qmgr(member).attrs.int(Attr::Maxhands) >= 2),
    ("this one local queue, with PUT(ENABLED) and room for a command", |(catalog, _), member| {
        has_usable_queue(catalog, member, ObjectType::QLocal, COMMAND_QUEUE, Attr::Put)
    }),
    ("this one model queue, with GET(ENABLED) and room for a reply", |(catalog, _), member| {
        has_usable_queue(catalog, member, ObjectType::QModel, REPLY_MODEL, Attr::Get)
    }),
];

pub fn check(before: State<'_>, after @ (catalog, _): State<'_>, members: &[String]) -> Result<(), MqError> {
    // A member that is being removed has no QMGR object any more.
    for member in members.iter().filter(|member| catalog.qmgr(member).owner.is_some()) {
        if let Some((need, _)) = NEEDS.iter().find(|(_, is_met)| !is_met(after, member) && is_met(before, member)) {
            return Err(MqError::new(REFUSED, format!("{member} could take no more commands: it needs {need}")));
        }
    }
    Ok(())
}

fn has_open_channel((catalog, running): State<'_>, member: &str) -> bool {
    catalog.of_kind(ObjectType::Channel).any(|channel| {
        channel.owner.as_deref() == Some(member)
            && !running.is_stopped(channel)
            && channel.attrs.closed_by(channel.kind).is_none()
            && channel.attrs.int(Attr::Maxinst).min(channel.attrs.int(Attr::Maxinstc)) > 0
            && (channel.attrs.int(Attr::Maxmsgl) == 0 || takes_commands(channel))
    })
}

fn has_usable_queue(catalog: &Catalog, member: &str, kind: ObjectType, name: &str, access: Attr) -> bool {
    let found: Vec<_> = catalog.live(member, kind, name).collect();
    matches!(found.as_slice(), [queue] if queue.kind == kind && queue.attrs.flag(access) && takes_commands(queue))
}

fn takes_commands(object: &Object) -> bool {
    object.attrs.int(Attr::Maxmsgl) >= COMMAND_BYTES
}
