//! Finds the topic that an object's name and a topic string stand for.

use mqsc::{Attr, ObjectType};
use mqwire::Reason;
use qcatalog::{Catalog, Topic, topic_string};
use qstore::MqError;

pub use qcatalog::topic_string::{MAX_BYTES, MAX_LEVELS};

use super::require;

/// Fails if a member has PSMODE(DISABLED).
pub fn require_enabled(catalog: &Catalog, member: &str) -> Result<(), MqError> {
    let is_enabled = catalog.qmgr(member).attrs.text(Attr::Psmode) != "DISABLED";
    require(is_enabled, Reason::PUBSUB_INHIBITED, "the member has PSMODE(DISABLED)")
}

/// The whole string of a topic: that of the TOPIC object, if one is named, followed by `own`.
pub fn whole_string(catalog: &Catalog, member: &str, object: &str, own: &str) -> Result<String, MqError> {
    require(!object.is_empty() || !own.is_empty(), Reason::UNKNOWN_OBJECT_NAME, "no topic is named")?;
    let of_object = match catalog.live(member, ObjectType::Topic, object).next() {
        Some(object) => object.attrs.text(Attr::Topicstr),
        None if object.is_empty() => "",
        None => return Err(MqError::new(Reason::UNKNOWN_OBJECT_NAME, format!("there is no TOPIC object {object}"))),
    };
    let string = topic_string::join(of_object, own);
    topic_string::check(&string).map_err(|why| MqError::new(Reason::TOPIC_STRING_ERROR, why))?;
    Ok(string)
}

/// The topic to publish to.
pub fn find(catalog: &Catalog, member: &str, object: &str, own: &str) -> Result<Topic, MqError> {
    require_enabled(catalog, member)?;
    Ok(Topic::resolve(catalog, member, &whole_string(catalog, member, object, own)?))
}
