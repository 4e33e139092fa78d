//! All the group's definitions and users at one version. A catalog is replaced, never changed in place.

use std::sync::{Arc, LazyLock};

use db2shim::Definitions;
use mqsc::{Attr, Attrs, Disposition, ObjectType, Strictness};
use rpds::{HashTrieMapSync, RedBlackTreeMapSync};

use crate::{Access, Object};

/// The command queue: messages that are put to it are run as commands.
pub const COMMAND_QUEUE: &str = "SYSTEM.COMMAND.INPUT";
/// The model queue for replies to commands.
pub const REPLY_MODEL: &str = "SYSTEM.COMMAND.REPLY.MODEL";

/// Default structures are called this, followed by a number from 1.
pub const DEFAULT_STRUCTURE_STEM: &str = "DEFAULT";

type Objects<Key> = RedBlackTreeMapSync<Key, Arc<Object>>;
type Namesakes = HashTrieMapSync<String, Vec<Arc<Object>>>;

/// The definitions at one version. Its maps are persistent: a changed copy shares nearly everything with its original.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// The version of the latest change of definitions.
    pub version: u64,
    /// No object has had a higher id.
    pub last_id: u64,
    by_id: Objects<u64>,
    by_kind: Objects<(ObjectType, u64)>,
    by_version: Objects<(u64, u64)>,
    by_name: Namesakes,
    /// The TOPIC objects, by a TOPICSTR that is not blank.
    by_topic_string: Namesakes,
    /// The local queues that have TRIGGER.
    triggered: Objects<u64>,
    /// The users, channel authentication records and authority records.
    pub access: Arc<Access>,
}

impl Catalog {
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.by_id.values()
    }

    pub fn of_kind(&self, kind: ObjectType) -> impl Iterator<Item = &Arc<Object>> {
        self.by_kind.range((kind, 0)..=(kind, u64::MAX)).map(|(_, object)| object)
    }

    /// The objects that have been defined or altered after a version.
    pub fn changed_since(&self, version: u64) -> impl Iterator<Item = &Arc<Object>> {
        self.by_version.range((version + 1, 0)..).map(|(_, object)| object)
    }

    /// The local queues that have TRIGGER.
    pub fn triggered_queues(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.triggered.values()
    }

    pub fn by_id(&self, id: u64) -> Option<&Arc<Object>> {
        self.by_id.get(&id)
    }

    /// Every object of this name in the namespace of `kind`, whatever its disposition or owner.
    pub fn named(&self, kind: ObjectType, name: &str) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        self.by_name.get(name).into_iter().flatten().filter(move |object| object.kind.namespace() == kind.namespace())
    }

    /// The objects of this name that applications on `member` can use: the member's own, and a shared one.
    pub fn live<'a>(
        &'a self,
        member: &'a str,
        kind: ObjectType,
        name: &str,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        self.named(kind, name).filter(move |object| object.is_live_on(member))
    }

    /// Every TOPIC object with this topic string, whatever its disposition or owner.
    pub fn topics_at(&self, string: &str) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        self.by_topic_string.get(string).into_iter().flatten()
    }

    /// A member's own settings, or the defaults while it is still defining them.
    pub fn qmgr(&self, member: &str) -> &Object {
        static UNDEFINED: LazyLock<Object> = LazyLock::new(|| {
            let attrs = Attrs::defaults(ObjectType::QMgr, Strictness::Default);
            Object::new(ObjectType::QMgr, String::new(), Disposition::Qmgr, attrs)
        });
        self.named(ObjectType::QMgr, member).find(|object| object.owner.is_some()).map_or(&UNDEFINED, |object| object)
    }

    /// The QMGR object that a new member's own starts from.
    pub fn group_qmgr(&self, group: &str) -> Option<&Arc<Object>> {
        self.named(ObjectType::QMgr, group).find(|object| object.owner.is_none())
    }

    pub fn structure(&self, name: &str) -> Option<&Arc<Object>> {
        self.named(ObjectType::CfStruct, name).next()
    }

    /// This catalog with the changes in `definitions` applied. If there are none, it is not copied.
    pub fn updated(self: &Arc<Self>, definitions: &Definitions) -> Arc<Self> {
        if definitions.version <= self.version {
            return self.clone();
        }
        let mut next = Self { access: Arc::new(self.access.updated(definitions)), ..Self::clone(self) };
        for id in definitions.deleted(self.by_id.keys()) {
            next.remove(id);
        }
        // A member of a later release may define types that this one has never heard of.
        for object in definitions.changed.iter().cloned().filter_map(Object::from_row) {
            next.insert(Arc::new(object));
        }
        (next.version, next.last_id) = (definitions.version, definitions.last_id);
        Arc::new(next)
    }

    pub fn insert(&mut self, object: Arc<Object>) {
        self.remove(object.id);
        add_namesake(&mut self.by_name, &object.name, &object);
        if object.kind == ObjectType::Topic && !object.attrs.text(Attr::Topicstr).is_empty() {
            add_namesake(&mut self.by_topic_string, object.attrs.text(Attr::Topicstr), &object);
        }
        self.by_kind.insert_mut((object.kind, object.id), object.clone());
        self.by_version.insert_mut((object.version, object.id), object.clone());
        if object.kind == ObjectType::QLocal && object.queue().trigger_enabled {
            self.triggered.insert_mut(object.id, object.clone());
        }
        self.by_id.insert_mut(object.id, object);
    }

    pub fn remove(&mut self, id: u64) {
        let Some(object) = self.by_id.get(&id).cloned() else { return };
        self.by_id.remove_mut(&id);
        self.by_kind.remove_mut(&(object.kind, id));
        self.by_version.remove_mut(&(object.version, id));
        self.triggered.remove_mut(&id);
        remove_namesake(&mut self.by_name, &object.name, id);
        remove_namesake(&mut self.by_topic_string, object.attrs.text(Attr::Topicstr), id);
    }
}

fn add_namesake(index: &mut Namesakes, name: &str, object: &Arc<Object>) {
    let namesakes = index.get(name).into_iter().flatten().chain([object]).cloned().collect();
    index.insert_mut(name.to_owned(), namesakes);
}

fn remove_namesake(index: &mut Namesakes, name: &str, id: u64) {
    if let Some(namesakes) = index.get_mut(name) {
        namesakes.retain(|namesake| namesake.id != id);
        if namesakes.is_empty() {
            index.remove_mut(name);
        }
    }
}

/// Whether the group makes this structure by itself, so that it needs no entry in the CFRM policy.
pub fn is_default_structure(name: &str) -> bool {
    name.strip_prefix(DEFAULT_STRUCTURE_STEM).is_some_and(|number| number.parse::<u8>().is_ok())
}
