//! Derives a queue's trigger conditions and trigger message from the definitions.

use std::sync::Arc;

use mqsc::{Attr, Disposition, MqiValue, ObjectType};
use mqwire::TriggerMessage;
use mqwire::constants::appl_type;
use qcatalog::{Catalog, Object, TriggerType};
use qstore::View;

/// MQIA_APPL_TYPE.
const APPL_TYPE: i32 = 1;

/// A queue's trigger conditions. A change to any of them starts a new watcher, much as ALTER re-triggers in MQ.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Rule {
    pub queue: u64,
    pub initiation_queue: u64,
    pub is_shared_initiation: bool,
    pub kind: TriggerType,
    /// How many priorities, from the highest down, count towards a trigger (TRIGMPRI).
    pub ranks: u8,
}

impl Rule {
    /// The rule of `queue`, if it triggers on `member`. The error says which definition prevents triggering.
    pub fn of(View { catalog, running, .. }: &View, member: &str, queue: &Object) -> Result<Option<Self>, String> {
        let (attrs, definition) = (&queue.attrs, queue.queue());
        let is_here = queue.disposition == Disposition::Shared || queue.owner.as_deref() == Some(member);
        let is_owed = running.triggers_owed.contains(&queue.id);
        if queue.kind != ObjectType::QLocal || !is_here || !(definition.trigger_enabled || is_owed) {
            return Ok(None);
        }
        let Some(kind) = definition.trigger_type else { return Ok(None) };
        let name = attrs.text(Attr::Initq);
        if name.is_empty()
            || !definition.get_enabled
            || !(definition.trigger_enabled || matches!(kind, TriggerType::Depth(_)))
        {
            return Ok(None);
        }
        let initiation = catalog.live(member, ObjectType::QLocal, name).next();
        let initiation = initiation.filter(|it| it.kind == ObjectType::QLocal && !it.queue().is_transmission);
        let initiation = initiation.ok_or_else(|| format!("its INITQ({name}) is no ordinary local queue"))?;
        if !initiation.queue().put_enabled || !initiation.queue().get_enabled {
            return Err(format!("its INITQ({name}) has PUT or GET disabled"));
        }
        // Two such queues could trigger each other for ever.
        if initiation.queue().trigger_enabled && !initiation.attrs.text(Attr::Initq).is_empty() {
            return Err(format!("its INITQ({name}) has TRIGGER too"));
        }
        if process(catalog, member, queue).is_none() && !definition.is_transmission {
            return Err(format!("its PROCESS({}) is not defined", attrs.text(Attr::Process)));
        }
        Ok(Some(Self {
            queue: queue.id,
            initiation_queue: initiation.id,
            is_shared_initiation: initiation.disposition == Disposition::Shared,
            kind,
            ranks: definition.triggering_ranks(),
        }))
    }
}

/// The trigger message of a queue.
pub(super) fn message(catalog: &Catalog, member: &str, queue: &Object) -> TriggerMessage {
    let process = process(catalog, member, queue);
    let text = |attr| process.map(|process| process.attrs.text(attr).to_owned()).unwrap_or_default();
    let number = process.and_then(|process| Some(mqsc::selector(process.kind, APPL_TYPE)?.read(&process.attrs)));
    TriggerMessage {
        queue: queue.name.clone(),
        process: queue.attrs.text(Attr::Process).to_owned(),
        trigger_data: queue.attrs.text(Attr::Trigdata).to_owned(),
        appl_type: if let Some(MqiValue::Int(number)) = number { number } else { appl_type::NO_CONTEXT },
        appl_id: text(Attr::Applicid),
        env_data: text(Attr::Envrdata),
        user_data: text(Attr::Userdata),
    }
}

fn process<'a>(catalog: &'a Catalog, member: &'a str, queue: &Object) -> Option<&'a Arc<Object>> {
    catalog.live(member, ObjectType::Process, queue.attrs.text(Attr::Process)).next()
}
