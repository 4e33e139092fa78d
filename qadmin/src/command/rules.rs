//! Checks a definition's attributes against each other and other objects, and fills in those that are derived.

use std::sync::Arc;

use mqsc::{Attr, Attrs, Disposition, Message, OFFLOADING_LEVEL, ObjectType, RECOVERABLE_LEVEL, Selection, Strictness};
use mqwire::Reason;
use qcatalog::{BASE_TOPIC, Catalog, DEFAULT_STRUCTURE_STEM, Object, is_default_structure, topic_string};
use qstore::status;

use super::edit::Edit;
use super::failure::{Failure, label, label_of};
use crate::holds_messages;

/// As on z/OS.
const MAX_QUEUES_PER_STRUCTURE: usize = 512;
/// As on z/OS, where a 64th is CSQ_ADMIN.
const MAX_STRUCTURES: usize = 63;

/// `MQRCCF_TOPICSTR_ALREADY_EXISTS`.
const TOPIC_STRING_EXISTS: Reason = Reason(3300);

/// A definition that is about to be written.
pub(super) struct Draft<'a> {
    pub kind: ObjectType,
    pub name: &'a str,
    pub disposition: Disposition,
    /// The object that it replaces.
    pub old: Option<&'a Object>,
    /// The attributes that the command names.
    pub changes: &'a Attrs,
    /// The attributes before `changes` are applied.
    pub attrs: Attrs,
}

impl Draft<'_> {
    fn invalid(&self, why: impl AsRef<str>) -> Failure {
        let text = format!("{} VALUE INVALID: {}", label_of(self.kind, self.name, self.disposition), why.as_ref());
        Failure::new(Message::BadValue, text)
    }
}

/// The shared queues of a structure.
pub(super) fn queues_on(catalog: &Catalog, structure: &str) -> Vec<Arc<Object>> {
    let is_on_it = |object: &&Arc<Object>| is_shared_queue(object) && object.attrs.text(Attr::Cfstruct) == structure;
    catalog.objects().filter(is_on_it).cloned().collect()
}

fn is_shared_queue(object: &Object) -> bool {
    object.kind == ObjectType::QLocal && object.disposition == Disposition::Shared
}

impl Edit<'_> {
    /// Applies a draft's changes, checks that the attributes are valid together, and returns them.
    pub async fn settle(&mut self, mut draft: Draft<'_>) -> Result<Attrs, Failure> {
        draft.attrs.apply(draft.changes);
        if draft.kind == ObjectType::QLocal && draft.changes.text(Attr::Streamq) == draft.name {
            return Err(draft.invalid("a queue can't be its own STREAMQ"));
        }
        match (draft.kind, draft.disposition) {
            (ObjectType::Topic, _) => self.check_topic_string(&draft)?,
            (ObjectType::CfStruct, _) => {
                self.settle_structure(&mut draft)?;
                self.warn_if_overfull(&draft).await;
            }
            (ObjectType::QLocal, Disposition::Shared) => self.settle_shared_queue(&mut draft).await?,
            (ObjectType::QLocal, _) if !draft.changes.text(Attr::Cfstruct).is_empty() => {
                self.outcome.note(Message::Recorded, "CFSTRUCT: recorded, with no effect: the queue is not shared");
            }
            _ => {}
        }
        Ok(draft.attrs)
    }

    /// Authorities are granted on a topic's object, so its string is fixed, and is no other object's.
    fn check_topic_string(&self, draft: &Draft<'_>) -> Result<(), Failure> {
        let string = draft.attrs.text(Attr::Topicstr);
        match draft.old {
            Some(old) if old.attrs.text(Attr::Topicstr) == string => return Ok(()),
            Some(_) => return Err(draft.invalid("TOPICSTR can't change").hint("Delete the object first")),
            None if string.is_empty() && draft.name.starts_with("SYSTEM.") => return Ok(()),
            None if draft.name == BASE_TOPIC => return Err(draft.invalid("the root's TOPICSTR is blank")),
            None => topic_string::check(string).map_err(|why| draft.invalid(why))?,
        }
        let is_rival = |other: &&Arc<Object>| {
            other.name != draft.name && (!draft.disposition.is_private() || other.is_live_on(self.on))
        };
        match self.change.catalog().topics_at(string).find(is_rival) {
            Some(rival) => {
                Err(draft.invalid(format!("TOPIC ({}) has that TOPICSTR", rival.name)).because(TOPIC_STRING_EXISTS))
            }
            None => Ok(()),
        }
    }

    fn settle_structure(&mut self, draft: &mut Draft<'_>) -> Result<(), Failure> {
        if draft.old.is_none() {
            self.check_room_for_structure()?;
        }
        let level = draft.attrs.int(Attr::Cflevel);
        mqsc::check_level(level, draft.changes).map_err(|why| draft.invalid(why))?;
        if level < RECOVERABLE_LEVEL && draft.attrs.flag(Attr::Recover) {
            if draft.old.is_some_and(|old| old.attrs.flag(Attr::Recover)) {
                return Err(draft.invalid(format!("RECOVER(YES) needs CFLEVEL({RECOVERABLE_LEVEL}) or above")));
            }
            draft.attrs.set(Attr::Recover, "NO");
        }
        if level < OFFLOADING_LEVEL {
            return Ok(());
        }

        let was_offloading = draft.old.map(|old| old.attrs.int(Attr::Cflevel) >= OFFLOADING_LEVEL);
        if was_offloading == Some(false) {
            draft.attrs.apply(&self.defaults.on_reaching_level_5());
            draft.attrs.apply(draft.changes);
        }
        let uses_data_sets = draft.attrs.text(Attr::Offload) == "SMDS";
        if !uses_data_sets && was_offloading != Some(true) {
            for size in [Attr::Offld1sz, Attr::Offld2sz, Attr::Offld3sz] {
                draft.attrs.set(size, "64K");
            }
            draft.attrs.apply(draft.changes);
        }
        match draft.attrs.text(Attr::Dsgroup) {
            "" if !uses_data_sets => {}
            "" if self.defaults.makes_up_dsgroup() => draft.attrs.set(Attr::Dsgroup, self.made_up_dsgroup(draft.name)),
            "" => return Err(draft.invalid("OFFLOAD(SMDS) needs DSGROUP")),
            group => mqsc::check_dsgroup(group).map_err(|why| draft.invalid(why))?,
        }
        Ok(())
    }

    /// Warns if a structure's new SIZE is less than it holds. Nothing is lost, but puts fail.
    async fn warn_if_overfull(&mut self, draft: &Draft<'_>) {
        let size = draft.changes.int(Attr::Size).unsigned_abs();
        let Some(old) = draft.old.filter(|_| size > 0) else { return };
        let used = status::of_cfstruct(&self.member.store, old).await.used_bytes.div_ceil(1024);
        if used > size {
            let text = format!("{} holds {used} KB, so puts fail with 2192 until that is under {size}", label(old));
            self.outcome.note(Message::Warning, text);
        }
    }

    fn made_up_dsgroup(&self, structure: &str) -> String {
        format!("{}.{structure}.*.SMDS", self.member.config().group)
    }

    fn check_room_for_structure(&self) -> Result<(), Failure> {
        if self.change.catalog().of_kind(ObjectType::CfStruct).count() < MAX_STRUCTURES {
            return Ok(());
        }
        Err(Failure::new(Message::Limit, format!("The group has {MAX_STRUCTURES} structures, which is the limit")))
    }

    async fn settle_shared_queue(&mut self, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let current = draft.old.map(|old| old.attrs.text(Attr::Cfstruct));
        let mut name = draft.attrs.text(Attr::Cfstruct).to_owned();
        // A default structure inherited through LIKE was not chosen by the user, and may be full.
        let is_inherited_default =
            is_default_structure(&name) && draft.changes.get(Attr::Cfstruct).is_none() && current.is_none();
        if self.defaults.chooses_structures() && (name.is_empty() || is_inherited_default) {
            name = match current {
                Some(current) => current.to_owned(),
                None => self.default_structure().await?,
            };
            draft.attrs.set(Attr::Cfstruct, name.as_str());
        }
        if name.is_empty() {
            return Err(draft.invalid("a shared queue needs CFSTRUCT"));
        }
        let structure = self.find_referenced(ObjectType::CfStruct, &name, Selection::All).map_err(|mut failure| {
            failure.hint.get_or_insert(format!("Make it first, with DEFINE CFSTRUCT({name})"));
            failure
        })?;
        if current != Some(&name) && queues_on(self.change.catalog(), &name).len() >= MAX_QUEUES_PER_STRUCTURE {
            let text = format!("{} has {MAX_QUEUES_PER_STRUCTURE} queues, which is the limit", label(&structure));
            return Err(Failure::new(Message::Limit, text));
        }
        mqsc::check_shared_index(&draft.attrs, structure.attrs.int(Attr::Cflevel)).map_err(|why| draft.invalid(why))?;
        if draft.attrs.flag(Attr::Defpsist) && !structure.attrs.flag(Attr::Recover) {
            let text = format!("{} is RECOVER(NO), so persistent puts to this queue fail with 2048", label(&structure));
            self.outcome.note(Message::Warning, text);
        }
        Ok(())
    }

    /// The first default structure with room for a queue, which is made if it does not exist.
    pub async fn default_structure(&mut self) -> Result<String, Failure> {
        let mut names = (1..).map(|number| format!("{DEFAULT_STRUCTURE_STEM}{number}"));
        let has_room = |name: &String| queues_on(self.change.catalog(), name).len() < MAX_QUEUES_PER_STRUCTURE;
        let name = names.find(has_room).unwrap_or_default();
        if self.change.catalog().structure(&name).is_none() {
            self.check_room_for_structure()?;
            // It has the non-strict defaults, so that it takes any message.
            let mut attrs = Attrs::defaults(ObjectType::CfStruct, Strictness::Default);
            attrs.set(Attr::Dsgroup, self.made_up_dsgroup(&name));
            self.create(ObjectType::CfStruct, &name, Disposition::Shared, attrs).await?;
        }
        Ok(name)
    }

    /// Checks that an object's messages and open handles allow it to take new attributes.
    pub async fn check_transition(&mut self, object: &Object, attrs: &Attrs, force: bool) -> Result<(), Failure> {
        let old = &object.attrs;
        let differs = |attr| old.text(attr) != attrs.text(attr);
        let turns_off = |attr| old.flag(attr) && !attrs.flag(attr);
        let is_downgraded = || attrs.int(Attr::Cflevel) < old.int(Attr::Cflevel) || turns_off(Attr::Recover);
        let must_be_idle = if object.kind == ObjectType::CfStruct && is_downgraded() {
            queues_on(self.change.catalog(), &object.name)
        } else if is_shared_queue(object) && differs(Attr::Indxtype) && self.defaults.index_change_needs_idle_queue() {
            self.change.catalog().by_id(object.id).into_iter().cloned().collect()
        } else {
            Vec::new()
        };
        for queue in must_be_idle {
            let hint = format!("This change to {} needs the queue empty and closed", label(object));
            self.change.require_idle(&queue).await.map_err(|error| Failure::on(&queue, error).hint(hint))?;
        }

        let stops_sharing = turns_off(Attr::Share);
        if force || !holds_messages(object) || !(stops_sharing || differs(Attr::Usage)) {
            return Ok(());
        }
        let status = status::of_queue(&self.member.store, object).await?;
        if stops_sharing && status.inputs > 0
            || differs(Attr::Usage) && status.inputs + status.outputs + status.depth > 0
        {
            let text = format!("{} IS CURRENTLY IN USE, ALTER WITH FORCE NEEDED", label(object));
            return Err(Failure::new(Message::NeedsForce, text));
        }
        Ok(())
    }
}
