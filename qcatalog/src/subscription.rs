//! One subscription: the record that is stored for it, and what is derived from that for publishing.

use std::sync::Arc;

use chrono::DateTime;
use mqsc::{Attr, Attrs, Disposition, ObjectType, Spec, Strictness};
use mqselect::Selector;
use mqwire::CorrelId;
use serde::{Deserialize, Serialize};

use crate::Object;
use crate::topic_string::{self, Pattern};

/// How the name of every managed queue begins.
pub const MANAGED_PREFIX: &str = "SYSTEM.MANAGED.";

/// The attributes that a managed queue takes from its model.
const FROM_MODEL: [Attr; 13] = [
    Attr::Put,
    Attr::Get,
    Attr::Maxdepth,
    Attr::Maxmsgl,
    Attr::Msgdlvsq,
    Attr::Defprty,
    Attr::Defreada,
    Attr::Propctl,
    Attr::Bothresh,
    Attr::Boqname,
    Attr::Capexpry,
    Attr::Streamq,
    Attr::Strmqos,
];

/// Identifies a subscription for ever.
pub type SubId = [u8; 24];

/// Whether several handles may have a subscription open at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sharing {
    #[default]
    Exclusive,
    /// A JMS durable subscription with CLONESUPP(ENABLED).
    Cloned,
    /// A JMS shared subscription.
    Shared,
}

/// PSPROP: how a subscriber is told of a publication's topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PubSubProperties {
    None,
    /// As message properties, in the folder `mqps`.
    Properties,
    /// As those, and in the folder `psc`.
    Rfh2,
}

/// A subscription as it is stored, in JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SubscriptionRecord {
    pub id: SubId,
    /// Empty for a non-durable subscription that has none.
    pub name: String,
    /// The id of its list.
    pub list: u64,
    /// The topic object's string, followed by its own.
    pub topic: String,
    /// The topics that WILDCARD(BLOCK) hid from it when it was made.
    pub blocked: Vec<String>,
    /// The user who owns it.
    pub user: String,
    /// The member on which the name of its provided queue is resolved.
    pub member: String,
    pub sharing: Sharing,
    /// MQSO_GROUP_SUB.
    pub is_grouped: bool,
    /// Whether its copies keep the publisher's MsgId and CorrelId, as JMS needs.
    pub keeps_ids: bool,
    /// Whether it is non-durable, but waits a while for a client that reconnects.
    pub awaits_reconnection: bool,
    /// Whether it has yet to be sent the retained publications. Only one that can be resumed records that.
    pub awaits_retained: bool,
    /// Milliseconds since 1970.
    pub created_ms: u64,
    pub altered_ms: u64,
    pub expires_ms: Option<u64>,
    /// Only the SUB attributes that differ from their defaults.
    attributes: Attrs,
    /// The same for its managed queue, if it has one.
    queue: Option<Attrs>,
}

impl SubscriptionRecord {
    /// Its attributes as a SUB.
    pub fn attrs(&self) -> Attrs {
        let mut attrs = Attrs::defaults(ObjectType::Sub, Strictness::Default);
        attrs.apply(&self.attributes);
        attrs
    }

    pub fn set_attrs(&mut self, attrs: &Attrs) {
        self.attributes = changed(ObjectType::Sub, attrs, |_| true);
    }

    /// Gives it a managed queue, made from a model with these attributes.
    pub fn set_model(&mut self, model: &Attrs) {
        self.queue = Some(changed(ObjectType::QLocal, model, |attr| FROM_MODEL.contains(&attr)));
    }

    pub fn is_durable(&self) -> bool {
        self.attributes.flag(Attr::Durable)
    }

    fn managed_queue(&self) -> Option<Arc<Object>> {
        let name = format!("{MANAGED_PREFIX}{}DURABLE.{:016X}", if self.is_durable() { "" } else { "N" }, self.list);
        let attrs = self.queue.clone()?.with(Attr::Deftype, "SHAREDYN").with(Attr::Creator, &*self.user);
        Some(Arc::new(self.dated(Object::new(ObjectType::QLocal, name, Disposition::Shared, attrs))))
    }

    fn dated(&self, mut object: Object) -> Object {
        let time = |ms: u64| DateTime::from_timestamp_millis(ms.cast_signed()).unwrap_or_default();
        (object.id, object.created, object.altered) = (self.list, time(self.created_ms), time(self.altered_ms));
        object
    }
}

/// The attributes that `is_kept` and that differ from their defaults.
fn changed(kind: ObjectType, attrs: &Attrs, is_kept: impl Fn(Attr) -> bool) -> Attrs {
    let differs = |&(attr, value): &(Attr, &mqsc::Value)| {
        is_kept(attr) && Spec::find(kind, attr).is_some_and(|spec| *value != spec.default_value(Strictness::Default))
    };
    attrs.iter().filter(differs).fold(Attrs::default(), |kept, (attr, value)| kept.with(attr, value.clone()))
}

/// A subscription, with its attributes as publishing needs them.
#[derive(Debug)]
pub struct Subscription {
    pub record: SubscriptionRecord,
    pub pattern: Pattern,
    pub selector: Option<Selector>,
    pub managed_queue: Option<Arc<Object>>,
    /// DEST and DESTQMGR, unless its queue is managed.
    pub destination: (String, String),
    /// SUBLEVEL.
    pub level: i32,
    /// REQONLY(YES).
    pub is_on_request: bool,
    pub properties: PubSubProperties,
    pub user_data: String,
    /// The CorrelId of its copies. With none, they have the publisher's.
    pub correl_id: CorrelId,
    /// PUBPRTY: a priority, or -1 for the queue's, or -3 for the publisher's.
    pub priority: i32,
    pub accounting_token: [u8; 32],
    pub appl_identity_data: String,
}

impl Subscription {
    /// Fails with the attribute whose value is not valid, and why.
    pub fn new(record: SubscriptionRecord) -> Result<Self, (Attr, String)> {
        let attrs = record.attrs();
        let text = |attr| attrs.text(attr).to_owned();
        let pattern = topic_string::check(&record.topic).and_then(|()| match attrs.text(Attr::Wschema) {
            "CHAR" => Pattern::of_characters(&record.topic),
            _ => Ok(Pattern::of_levels(&record.topic)),
        });
        Ok(Self {
            pattern: pattern.map_err(|why| (Attr::Topicstr, why))?,
            selector: Selector::parse(attrs.text(Attr::Selector)).map_err(|why| (Attr::Selector, why.to_string()))?,
            managed_queue: record.managed_queue(),
            destination: (text(Attr::Dest), text(Attr::Destqmgr)),
            level: attrs.int(Attr::Sublevel) as i32,
            is_on_request: attrs.flag(Attr::Reqonly),
            properties: match attrs.text(Attr::Psprop) {
                "NONE" => PubSubProperties::None,
                "MSGPROP" => PubSubProperties::Properties,
                _ => PubSubProperties::Rfh2,
            },
            user_data: text(Attr::Userdata),
            correl_id: CorrelId(match attrs.text(Attr::Destcorl) {
                "" => record.id,
                _ => bytes_of(&attrs, Attr::Destcorl)?,
            }),
            priority: attrs.int(Attr::Pubprty) as i32,
            accounting_token: bytes_of(&attrs, Attr::Pubacct)?,
            appl_identity_data: text(Attr::Pubappid),
            record,
        })
    }

    /// Whether WILDCARD(BLOCK) hides a topic that its pattern matches.
    pub fn is_blocked_from(&self, topic: &str) -> bool {
        let is_blocked = |above| self.record.blocked.iter().any(|blocked| blocked == above);
        !self.record.blocked.is_empty() && topic_string::ancestors(topic).any(is_blocked)
    }

    /// The subscription as commands show it: a SUB object with its id, its whole topic string and its queue.
    pub fn to_object(&self) -> Object {
        let mut attrs = self.record.attrs().with(Attr::Topicstr, &*self.record.topic);
        attrs.set(Attr::Subid, hex::encode_upper(self.record.id));
        attrs.set(Attr::Subuser, &*self.record.user);
        attrs.set(Attr::Destcorl, hex::encode_upper(self.correl_id.0));
        attrs.set(Attr::Pubacct, hex::encode_upper(self.accounting_token));
        if let Some(queue) = &self.managed_queue {
            attrs.set(Attr::Dest, &*queue.name);
        }
        self.record.dated(Object::new(ObjectType::Sub, self.record.name.clone(), Disposition::Shared, attrs))
    }
}

/// An attribute in hexadecimal, padded with zeros.
fn bytes_of<const N: usize>(attrs: &Attrs, attr: Attr) -> Result<[u8; N], (Attr, String)> {
    let mut bytes = [0; N];
    hex::decode_to_slice(format!("{:0<1$}", attrs.text(attr), 2 * N), &mut bytes)
        .map_err(|_| (attr, format!("{attr} takes up to {} hexadecimal digits", 2 * N)))?;
    Ok(bytes)
}
