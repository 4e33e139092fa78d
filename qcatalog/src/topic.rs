//! The attributes of a topic string, which it inherits from the TOPIC objects at and above it.

use std::sync::Arc;

use mqsc::{Attr, Attrs, Disposition, ObjectType, Spec, Strictness};

use crate::{Catalog, Object, topic_string};

/// The object at the root of the topic tree.
pub const BASE_TOPIC: &str = "SYSTEM.BASE.TOPIC";
pub const DURABLE_MODEL: &str = "SYSTEM.DURABLE.MODEL.QUEUE";
pub const NON_DURABLE_MODEL: &str = "SYSTEM.NDURABLE.MODEL.QUEUE";

/// A topic string, as one catalog defines it on one member.
#[derive(Debug)]
pub struct Topic {
    pub string: String,
    /// The names of the objects at and above it, nearest first. The last is always [`BASE_TOPIC`].
    pub objects: Vec<String>,
    /// The nearest object, with a value in place of each ASPARENT.
    pub resolved: Arc<Object>,
    pub catalog_version: u64,
}

/// PMSGDLV and NPMSGDLV: the subscribers without whom a publication fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MustReach {
    All,
    Durable,
    None,
}

impl Topic {
    /// The attributes that can be inherited, with the values that hold where no object gives one.
    pub fn base_attrs() -> Attrs {
        let words = [
            (Attr::Defpsist, "NO"),
            (Attr::Defpresp, "SYNC"),
            (Attr::Dursub, "YES"),
            (Attr::Mcast, "DISABLED"),
            (Attr::Mdurmdl, DURABLE_MODEL),
            (Attr::Mndurmdl, NON_DURABLE_MODEL),
            (Attr::Npmsgdlv, "ALLAVAIL"),
            (Attr::Pmsgdlv, "ALLDUR"),
            (Attr::Pub, "ENABLED"),
            (Attr::Sub, "ENABLED"),
            (Attr::Pubscope, "ALL"),
            (Attr::Subscope, "ALL"),
            (Attr::Usedlq, "YES"),
        ];
        let numbers = Attrs::default().with(Attr::Defprty, 0).with(Attr::Capexpry, -1);
        words.into_iter().fold(numbers, |attrs, (attr, word)| attrs.with(attr, word))
    }

    /// An object whose string ends in `/`, as `dev/` does, also stands for the topic without it if that has none.
    pub fn resolve(catalog: &Catalog, member: &str, string: &str) -> Self {
        let exactly_at = |string: &str| catalog.topics_at(string).find(|object| object.is_live_on(member));
        let at = |string| exactly_at(string).or_else(|| exactly_at(&format!("{string}/")));
        let above: Vec<_> = topic_string::ancestors(string).filter_map(at).collect();
        let mut attrs = Self::base_attrs();
        let inherited = attrs.iter().filter_map(|(attr, _)| Spec::find(ObjectType::Topic, attr)).collect::<Vec<_>>();
        for object in catalog.live(member, ObjectType::Topic, BASE_TOPIC).chain(above.iter().rev().copied()) {
            for spec in &inherited {
                // The default of each is ASPARENT, or a blank that means the same.
                let own = object.attrs.get(spec.attr).filter(|own| **own != spec.default_value(Strictness::Default));
                if let Some(own) = own {
                    attrs.set(spec.attr, own.clone());
                }
            }
        }
        let objects: Vec<_> = above.iter().map(|object| object.name.clone()).chain([BASE_TOPIC.into()]).collect();
        let disposition = above.first().map_or(Disposition::Shared, |nearest| nearest.disposition);
        let resolved = Arc::new(Object::new(ObjectType::Topic, objects[0].clone(), disposition, attrs));
        Self { string: string.to_owned(), objects, resolved, catalog_version: catalog.version }
    }

    /// Whether PUB, SUB, DURSUB or USEDLQ is on.
    pub fn allows(&self, attr: Attr) -> bool {
        self.resolved.attrs.flag(attr)
    }

    pub fn must_reach(&self, is_persistent: bool) -> MustReach {
        match self.resolved.attrs.text(if is_persistent { Attr::Pmsgdlv } else { Attr::Npmsgdlv }) {
            "ALL" => MustReach::All,
            "ALLDUR" => MustReach::Durable,
            _ => MustReach::None,
        }
    }
}
