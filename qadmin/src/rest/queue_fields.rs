//! The names that version 1's queue resource gives to attributes and their values.

use mqsc::{Attr, Item, Spec, ValueType};
use serde_json::{Value, json};

use crate::command::builder::MqscBuilder;
use qmgr::front::http::ApiError;

/// Words of MQSC, each with the JSON for it: `true`, `false` or a string.
type Words = &'static [(&'static str, &'static str)];

pub(super) struct Field {
    /// Its place in a queue's JSON, such as `storage.maximumDepth`.
    pub path: &'static str,
    pub attr: Attr,
    /// The values whose JSON is not just the word in lower case.
    words: Words,
}

const fn field(path: &'static str, attr: Attr) -> Field {
    worded(path, attr, &[])
}

const fn worded(path: &'static str, attr: Attr, words: Words) -> Field {
    Field { path, attr, words }
}

const YES_NO: Words = &[("YES", "true"), ("NO", "false")];
const INHIBITED: Words = &[("DISABLED", "true"), ("ENABLED", "false")];
const ENABLED: Words = &[("ENABLED", "true"), ("DISABLED", "false")];
const INDEXES: Words =
    &[("MSGID", "messageId"), ("CORRELID", "correlationId"), ("MSGTOKEN", "messageToken"), ("GROUPID", "groupId")];
const DYNAMIC: Words =
    &[("PERMDYN", "permanentDynamic"), ("TEMPDYN", "temporaryDynamic"), ("SHAREDYN", "sharedDynamic")];

pub(super) const TYPE: Field =
    worded("type", Attr::Type, &[("QLOCAL", "local"), ("QALIAS", "alias"), ("QMODEL", "model"), ("QREMOTE", "remote")]);

pub(super) const ATTRIBUTES: &[Field] = &[
    field("general.description", Attr::Descr),
    worded("general.inhibitGet", Attr::Get, INHIBITED),
    worded("general.inhibitPut", Attr::Put, INHIBITED),
    worded("general.isTransmissionQueue", Attr::Usage, &[("XMITQ", "true"), ("NORMAL", "false")]),
    field("alias.targetName", Attr::Target),
    field("alias.targetType", Attr::Targtype),
    field("remote.queueName", Attr::Rname),
    field("remote.qmgrName", Attr::Rqmname),
    field("remote.transmissionQueueName", Attr::Xmitq),
    worded("model.type", Attr::Deftype, DYNAMIC),
    field("cluster.name", Attr::Cluster),
    field("cluster.namelist", Attr::Clusnl),
    worded("trigger.enabled", Attr::Trigger, YES_NO),
    field("trigger.type", Attr::Trigtype),
    field("trigger.data", Attr::Trigdata),
    field("trigger.depth", Attr::Trigdpth),
    field("trigger.messagePriority", Attr::Trigmpri),
    field("trigger.initiationQueueName", Attr::Initq),
    field("trigger.processName", Attr::Process),
    worded("events.depth.highEnabled", Attr::Qdphiev, ENABLED),
    field("events.depth.highPercentage", Attr::Qdepthhi),
    worded("events.depth.lowEnabled", Attr::Qdploev, ENABLED),
    field("events.depth.lowPercentage", Attr::Qdepthlo),
    worded("events.depth.fullEnabled", Attr::Qdpmaxev, ENABLED),
    worded("applicationDefaults.messagePersistence", Attr::Defpsist, &[("YES", "persistent"), ("NO", "nonPersistent")]),
    field("applicationDefaults.messagePriority", Attr::Defprty),
    worded(
        "applicationDefaults.messagePropertyControl",
        Attr::Propctl,
        &[("COMPAT", "compatible"), ("V6COMPAT", "version6Compatible")],
    ),
    worded("applicationDefaults.putResponse", Attr::Defpresp, &[("SYNC", "synchronous"), ("ASYNC", "asynchronous")]),
    field("applicationDefaults.readAhead", Attr::Defreada),
    worded("applicationDefaults.sharedInput", Attr::Defsopt, &[("SHARED", "true"), ("EXCL", "false")]),
    field("queueSharingGroup.disposition", Attr::Qsgdisp),
    field("queueSharingGroup.structureName", Attr::Cfstruct),
    field("storage.maximumDepth", Attr::Maxdepth),
    field("storage.maximumMessageLength", Attr::Maxmsgl),
    field("storage.messageDeliverySequence", Attr::Msgdlvsq),
    field("storage.storageClass", Attr::Stgclass),
    worded("storage.indexType", Attr::Indxtype, INDEXES),
    worded("extended.allowSharedInput", Attr::Share, YES_NO),
    field("extended.backoutRequeueQueueName", Attr::Boqname),
    field("extended.backoutThreshold", Attr::Bothresh),
    worded("extended.hardenGetBackout", Attr::Hardenbo, YES_NO),
    field("extended.custom", Attr::Custom),
    field("timestamps.created", Attr::Crdate),
    field("timestamps.altered", Attr::Altdate),
];

pub(super) const STATUS: &[Field] = &[
    field("status.currentDepth", Attr::Curdepth),
    field("status.openInputCount", Attr::Ipprocs),
    field("status.openOutputCount", Attr::Opprocs),
    field("status.oldestMessageAge", Attr::Msgage),
    field("status.lastPut", Attr::Lputdate),
    field("status.lastGet", Attr::Lgetdate),
];

/// Each date attribute with its time attribute. JSON joins the two into one timestamp.
const MOMENTS: [(Attr, Attr); 4] = [
    (Attr::Crdate, Attr::Crtime),
    (Attr::Altdate, Attr::Alttime),
    (Attr::Lputdate, Attr::Lputtime),
    (Attr::Lgetdate, Attr::Lgettime),
];

impl Field {
    /// Whether `name`, from a list such as `general,storage.maximumDepth`, selects this field.
    pub fn is_within(&self, name: &str) -> bool {
        name == "*" || self.path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Its value for a queue, if that type of queue has it.
    pub fn read(&self, queue: &Item) -> Option<Value> {
        let (value_type, value) = (Spec::find(queue.subject, self.attr)?.value_type, queue.attrs.get(self.attr)?);
        let text = value_type.spell(value);
        if let Some((_, time)) = MOMENTS.iter().find(|(date, _)| *date == self.attr) {
            let time = queue.attrs.text(*time).replace('.', ":");
            return Some(if text.is_empty() { text } else { format!("{text}T{time}.000Z") }.into());
        }
        Some(match (self.words.iter().find(|(word, _)| *word == text), value, value_type) {
            (Some((_, json)), ..) => json.parse::<bool>().map_or(json!(json), Value::Bool),
            (_, mqsc::Value::Int(number), _) => json!(number),
            (.., ValueType::Int { .. }) => return None,
            (.., ValueType::Choice(_)) => json!(text.to_lowercase()),
            _ => json!(text),
        })
    }

    /// MQSC's word for a value.
    pub fn word_for(&self, json: &str) -> Option<&'static str> {
        self.words.iter().find(|(_, candidate)| *candidate == json).map(|(word, _)| *word)
    }

    /// Adds this field with `value` to an MQSC command. The MQSC parser checks the value.
    pub fn write(&self, value: &Value, builder: &mut MqscBuilder) -> Result<(), ApiError> {
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(ApiError::bad_request(format!("{} takes a string, a number or a boolean.", self.path))),
        };
        match (self.attr.specs()[0].value_type, value) {
            (ValueType::Flag, Value::Bool(flag)) => builder.flag(self.attr.keyword(), *flag),
            (ValueType::Flag, _) => return Err(ApiError::bad_request(format!("{} takes true or false.", self.path))),
            _ => builder.value(self.attr.keyword(), self.word_for(&text).unwrap_or(&text)),
        };
        Ok(())
    }
}
