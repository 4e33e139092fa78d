//! Retained publications, of which each topic has at most one that counts (storage rule 36).

use std::sync::{Arc, LazyLock};

use bytes::{Buf, BufMut, Bytes};
use cfstruct::{Entry, Header, ListId};
use mqsc::{Attrs, Disposition, ObjectType};
use mqwire::Reason;
use qcatalog::Object;
use qcatalog::topic_string::Pattern;
use sha2::{Digest, Sha256};

use super::unit::Hold;
use super::{Binding, ConnectedStructure, Fault, Message, SharedBody, Store, StructureRef, Unit};
use crate::error::MqError;
use crate::retrying;

/// The name by which messages and the logs refer to the list of retained publications.
pub const QUEUE_NAME: &str = "SYSTEM.RETAINED.PUB.QUEUE";

/// A key begins with a short hash of each of the topic's first levels, so a wildcard need not read every topic.
const HASHED_LEVELS: usize = 3;
const LEVEL_HASH_BYTES: usize = 3;

fn key_prefix<'a>(levels: impl Iterator<Item = &'a str>) -> Vec<u8> {
    levels.take(HASHED_LEVELS).flat_map(|level| Sha256::digest(level).into_iter().take(LEVEL_HASH_BYTES)).collect()
}

fn key_of(topic: &str) -> [u8; 24] {
    let mut key = key_prefix(topic.split('/'));
    key.resize(HASHED_LEVELS * LEVEL_HASH_BYTES, 0);
    key.extend(Sha256::digest(topic));
    std::array::from_fn(|at| key[at])
}

/// Adds a publication to a unit as a topic's retained one. Follow that with [`discard_older`].
///
/// The entry's MsgId is the topic's key, so its descriptor begins with the topic and the message's own MsgId.
pub async fn put(
    store: &Arc<Store>,
    unit: &mut Unit,
    topic: &str,
    message: Message,
    shared: &SharedBody,
) -> Result<(), Fault> {
    static QUEUE: LazyLock<Binding> = LazyLock::new(|| {
        let mut queue = Object::new(ObjectType::QLocal, QUEUE_NAME.into(), Disposition::Shared, Attrs::default());
        queue.id = ListId::RETAINED.0;
        Binding::Managed(Arc::new(queue))
    });
    let mut descriptor = Vec::new();
    descriptor.put_u16(topic.len() as u16);
    descriptor.extend([topic.as_bytes(), &message.header.msg_id, &message.descriptor].concat());
    let header = Header { msg_id: key_of(topic), rank: 0, group_id: [0; _], reports_expiry: false, ..message.header };
    let (queue, message) =
        (store.queue(&store.catalog(), &QUEUE)?, Message { header, descriptor: descriptor.into(), ..message });
    store.put(unit, &queue, vec![message], shared).await.map_err(|refused| refused.fault)
}

/// The topic and the publication of a message on the list of retained ones. `None` if it is malformed.
pub fn unwrap(mut stored: Message) -> Option<(String, Message)> {
    let descriptor = &mut stored.descriptor;
    let mut topic = vec![0; descriptor.try_get_u16().ok()?.into()];
    descriptor.try_copy_to_slice(&mut topic).ok()?;
    descriptor.try_copy_to_slice(&mut stored.header.msg_id).ok()?;
    Some((String::from_utf8(topic).ok()?, stored))
}

/// Adds to a unit the removal of the publications that its latest [`put`] for a topic replaces. One that another unit
/// holds no longer counts, and is removed in the background.
pub async fn discard_older(store: &Store, unit: &mut Unit, topic: &str) {
    let key = key_of(topic);
    let mut own: Vec<_> = unit.own_puts.on(ListId::RETAINED).filter(|it| it.msg_id == key).copied().collect();
    let (Some(latest), Some(connected)) = (own.pop(), store.structures.connected(StructureRef::PubSub.id())) else {
        return;
    };
    let before = unit.savepoint();
    for header in &own {
        unit.take_back(header).await;
    }
    // If the generation has failed, the unit will be backed out.
    for header in connected.link.take_retained(key, Some(latest.order())).await.unwrap_or_default() {
        unit.adopt(Hold::new(&connected, &header));
    }
    unit.exempt_since(&before);
}

/// Discards a topic's retained publication, and returns whether there was one.
pub async fn clear(store: &Arc<Store>, topic: &str) -> Result<bool, MqError> {
    retrying!(store, try_clear(store, topic).await)
}

async fn try_clear(store: &Store, topic: &str) -> Result<bool, Fault> {
    let (connected, key, mut cleared) = (store.structure(&StructureRef::PubSub).await?, key_of(topic), false);
    while let headers @ [_, ..] = &connected.link.take_retained(key, None).await?[..] {
        store.discard(&connected, headers).await?;
        cleared = true;
    }
    if !cleared && !connected.link.retained(&key, Bytes::new()).await?.entries.is_empty() {
        let detail = "a unit of work that is still open is replacing its retained publication";
        return Err(MqError::new(Reason::OBJECT_IN_USE, detail).into());
    }
    Ok(cleared)
}

/// Some of the retained publications that match a pattern.
pub struct Page {
    connected: Arc<ConnectedStructure>,
    /// Each with its topic.
    pub publications: Vec<(String, Entry)>,
    /// Whether a unit of work is about to replace one, or to add one.
    pub is_changing: bool,
    /// What the next page comes after.
    pub next: Option<Bytes>,
}

/// The page that comes after a position. The first comes after no bytes.
pub async fn page(store: &Store, pattern: &Pattern, after: Bytes) -> Result<Page, Fault> {
    Ok(page_in(store.structure(&StructureRef::PubSub).await?, pattern, after).await?)
}

async fn page_in(connected: Arc<ConnectedStructure>, pattern: &Pattern, after: Bytes) -> Result<Page, cfstruct::Error> {
    let prefix =
        if pattern.has_wildcards() { key_prefix(pattern.literal_levels()) } else { key_of(&pattern.root()).into() };
    let page = connected.link.retained(&prefix, after).await?;
    let with_topic = |entry: Entry| Some((unwrap(Message::outline(entry.clone()).ok()?.0)?.0, entry));
    let publications = page.entries.into_iter().filter_map(with_topic).filter(|it| pattern.matches(&it.0)).collect();
    Ok(Page { connected, publications, is_changing: page.is_changing, next: page.next })
}

impl Page {
    /// Reads one of its publications. `None` if that has been replaced meanwhile, and its body deleted.
    pub async fn read(&self, entry: &Entry) -> Result<Option<Message>, Fault> {
        Ok(super::read(&self.connected, entry.clone()).await?.and_then(unwrap).map(|(_, message)| message))
    }
}

/// Up to `most` of the topics that match a pattern and have a retained publication. This does not wait for a rebuild.
pub async fn topics(store: &Store, pattern: &Pattern, most: usize) -> Result<Vec<String>, MqError> {
    let (mut topics, mut next) = (Vec::new(), Some(Bytes::new()));
    while let Some(after) = next.take().filter(|_| topics.len() < most) {
        let page = store.query_structure(&StructureRef::PubSub, |connected| page_in(connected, pattern, after));
        if let Some(page) = page.await? {
            topics.extend(page.publications.into_iter().map(|(topic, _)| topic));
            next = page.next;
        }
    }
    topics.truncate(most);
    Ok(topics)
}
