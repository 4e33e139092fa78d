//! What a mirror knows of the group besides its logs and backups. As JSON, all of it is part of the protocol and of the
//! mirror's stored format.

use std::collections::BTreeMap;

use db2shim::{BackupRow, DataSetSettings, Db2, ObjectRow, UserRow};
use qlog::{Lrsn, Rba};
use serde::{Deserialize, Serialize};

use crate::store::View;

/// The group's definitions and running state at one version.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Definitions {
    pub last_id: u64,
    /// Each member's name and number.
    pub members: Vec<(String, u16)>,
    pub users: Vec<UserRow>,
    pub objects: Vec<ObjectRow>,
    /// Format 1 has this among the objects.
    #[serde(default)]
    pub running_state: serde_json::Value,
    pub data_sets: Vec<DataSetSettings>,
}

/// A delta that brings the definitions from any version at or after `since` to a later version.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Change {
    pub since: u64,
    /// Of the objects, only those that have changed.
    pub definitions: Definitions,
    /// The id of every object, in rising order, if any object has been deleted meanwhile.
    pub ids: Option<Vec<i64>>,
}

/// Which definitions are in force, and which structures there are.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Outline {
    pub version: u64,
    /// Changes whenever commits start or cease to wait for the mirror.
    pub term: u64,
    pub structures: BTreeMap<u32, Structure>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Structure {
    /// The highest generation number issued. No message's place is in a later generation.
    pub generation: u32,
    /// The backup from which its content is replayed. In an [`Update`] this is set only for a purge.
    pub base: Option<Base>,
}

/// A backup of a structure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Base {
    pub number: u32,
    /// The epoch that wrote its file. A purge has none.
    pub writer: Option<u32>,
    pub watermarks: BTreeMap<u32, Rba>,
}

/// New definitions, generations and purges. They are sent ahead of any log record that depends on them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Update {
    pub outline: Outline,
    /// `None` if the mirror is known to have that version.
    pub change: Option<Change>,
}

/// A consistent state of the group (storage rule 22).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Moment {
    pub lrsn: Lrsn,
    /// An epoch up to this number that is missing from `logs` has been retired.
    pub last_epoch: u32,
    pub logs: BTreeMap<u32, Part>,
    pub outline: Outline,
    /// Whether, for the rest of the term, no later unit of work is applied before the mirror has it.
    pub in_step: bool,
}

/// The range of one epoch's log that belongs to a moment.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Part {
    pub floor: Rba,
    pub end: Rba,
    /// Whether every record in the range counts, even one whose LRSN is past the moment's.
    pub is_whole: bool,
}

impl Definitions {
    pub fn changed(self, Change { definitions: mut next, ids, .. }: Change) -> Self {
        let all = self.objects.into_iter().chain(next.objects).map(|object| (object.id, object));
        let kept = all.filter(|(id, _)| ids.as_ref().is_none_or(|ids| ids.binary_search(&(*id as i64)).is_ok()));
        next.objects = kept.collect::<BTreeMap<_, _>>().into_values().collect();
        next
    }
}

impl From<&BackupRow> for Base {
    fn from(row: &BackupRow) -> Self {
        Self { number: row.number, writer: (row.bytes > 0).then_some(row.epoch), watermarks: row.watermarks.clone() }
    }
}

impl Outline {
    pub fn of(view: &View) -> Self {
        let records = &view.records;
        let rows = records.structures.iter().filter(|row| row.generation > 0 && !view.is_deleted(row.id));
        let purge = |id| records.backups_of(id).find(|backup| backup.bytes == 0).map(Base::from);
        let structures = rows.map(|row| (row.id, Structure { generation: row.attempt, base: purge(row.id) }));
        Self { version: view.version(), term: records.mirror.term, structures: structures.collect() }
    }

    /// Merges two outlines. Generation and backup numbers only rise, and only a new version drops a structure.
    pub fn merged(&self, other: &Self) -> Self {
        let (older, newer) = if other.version < self.version { (other, self) } else { (self, other) };
        let mut merged = newer.clone();
        for (id, old) in &older.structures {
            if let Some(new) = merged.structures.get_mut(id) {
                new.generation = new.generation.max(old.generation);
                new.base = new.base.take().into_iter().chain(old.base.clone()).max_by_key(|base| base.number);
            } else if older.version == newer.version {
                merged.structures.insert(*id, old.clone());
            }
        }
        merged
    }
}

impl Update {
    /// Reads the records afresh, for a mirror that has the definitions of version `known`.
    pub async fn read(db2: &Db2, view: &View, known: u64) -> Result<(Self, View), db2shim::Error> {
        let since = known.min(view.version());
        let (records, delta) = db2.snapshot(since).await?;
        let view = view.updated(records, delta.as_ref())?;
        let change = delta.filter(|delta| delta.version > known).map(|delta| {
            let db2shim::Definitions { last_id, changed, ids, users, .. } = delta.definitions;
            let definitions = Definitions {
                last_id,
                members: view.records.current_members().map(|member| (member.name.clone(), member.number)).collect(),
                users,
                objects: changed,
                running_state: delta.running_state,
                data_sets: view.records.data_sets.iter().map(Into::into).collect(),
            };
            Change { since, definitions, ids }
        });
        Ok((Self { outline: Outline::of(&view), change }, view))
    }
}

impl Moment {
    /// The later moment that takes in the `latest` outline, and each log up to its end in `ends`. It is consistent only
    /// if this one is in step (storage rule 27).
    pub fn extended(&self, latest: &Outline, ends: &BTreeMap<u32, Rba>) -> Self {
        let mut logs = self.logs.clone();
        for (&epoch, &end) in ends.iter().filter(|(epoch, _)| !self.has_retired(**epoch)) {
            let part = logs.entry(epoch).or_insert(Part { floor: 0, end, is_whole: true });
            part.end = part.end.max(end);
        }
        logs.values_mut().for_each(|part| part.is_whole = true);
        // `last_epoch` stays, as a new epoch that has sent nothing yet must not pass for retired.
        Self { logs, outline: self.outline.merged(latest), in_step: false, ..*self }
    }

    pub fn has_retired(&self, epoch: u32) -> bool {
        epoch <= self.last_epoch && !self.logs.contains_key(&epoch)
    }

    /// The position below which neither this moment nor a later one needs an epoch's log.
    pub fn floor(&self, epoch: u32) -> Rba {
        self.logs.get(&epoch).map_or(if self.has_retired(epoch) { Rba::MAX } else { 0 }, |part| part.floor)
    }

    /// The backups with files that it needs: each one's structure, number and writer.
    pub fn backups(&self) -> impl Iterator<Item = BackupName> {
        self.outline.structures.iter().filter_map(|(&structure, it)| {
            let base = it.base.as_ref()?;
            Some(BackupName { structure, number: base.number, writer: base.writer? })
        })
    }
}

/// Names the file of a structure's backup, at either site.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct BackupName {
    pub structure: u32,
    pub number: u32,
    pub writer: u32,
}

impl BackupName {
    pub fn file_in(self, directory: &std::path::Path) -> qlog::BackupFile {
        qlog::BackupFile::new(directory, self.structure, self.number, self.writer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each structure is its id, its generation and the number of its purge, or 0.
    fn outline(version: u64, structures: &[(u32, u32, u32)]) -> Outline {
        let structure = |&(id, generation, number): &(u32, u32, u32)| {
            let base = (number > 0).then(|| Base { number, writer: None, watermarks: BTreeMap::new() });
            (id, Structure { generation, base })
        };
        Outline { version, term: 1, structures: structures.iter().map(structure).collect() }
    }

    #[test]
    fn outlines_merge_alike_in_any_order() {
        let (early, late) = (outline(5, &[(100, 2, 2), (101, 1, 0)]), outline(5, &[(100, 3, 0), (102, 1, 0)]));
        let (both, after_a_deletion) = (early.merged(&late), outline(6, &[(100, 3, 0)]));
        assert_eq!(both, outline(5, &[(100, 3, 2), (101, 1, 0), (102, 1, 0)]));
        assert_eq!(both, late.merged(&early));
        assert_eq!(both.merged(&after_a_deletion), outline(6, &[(100, 3, 2)]));
        assert_eq!(after_a_deletion.merged(&both), outline(6, &[(100, 3, 2)]));
    }

    #[test]
    fn a_moment_takes_in_new_epochs_and_no_retired_one() {
        let logs = [(2, Part { floor: 10, end: 50, is_whole: false })].into();
        let moment = Moment { lrsn: 9, last_epoch: 2, logs, outline: outline(5, &[]), in_step: true };
        let later = moment.extended(&outline(6, &[]), &[(1, 99), (2, 70), (4, 20)].into());
        let parts: Vec<_> = later.logs.iter().map(|(epoch, it)| (*epoch, it.floor, it.end, it.is_whole)).collect();
        assert_eq!(parts, [(2, 10, 70, true), (4, 0, 20, true)]);
        assert_eq!((later.has_retired(3), later.outline.version, later.in_step), (false, 6, false));
    }
}
