//! The file that describes a backup of the whole group.

use std::path::Path;

use chrono::DateTime;
use db2shim::{DataSetSettings, ObjectRow, UserRow};
use qlog::BackupFile;
use serde::{Deserialize, Serialize};

use super::Summary;
use crate::{Error, envelope};

const FILE_NAME: &str = "manifest.json";
const FORMAT_VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub group: String,
    /// The LRSN at which every log was cut.
    pub lrsn: u64,
    pub last_epoch: u32,
    pub version: u64,
    pub last_id: u64,
    /// Each member's name and number.
    pub members: Vec<(String, u16)>,
    pub users: Vec<UserRow>,
    pub structures: Vec<Structure>,
    pub objects: Vec<ObjectRow>,
    /// Format 1 has this among the objects.
    #[serde(default)]
    pub running_state: serde_json::Value,
    pub data_sets: Vec<DataSetSettings>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Structure {
    pub id: u32,
    pub generation: u32,
    pub messages: u64,
    pub bytes: u64,
}

/// The file in a backup's directory that holds a structure's messages.
pub(super) fn file_of(directory: &Path, structure: u32) -> BackupFile {
    BackupFile::new(directory, structure, 1, 0)
}

impl Manifest {
    pub fn write(&self, directory: &Path) -> Result<(), Error> {
        envelope::write(&directory.join(FILE_NAME), FORMAT_VERSION, self)
    }

    pub fn read(directory: &Path) -> Result<Self, Error> {
        let path = directory.join(FILE_NAME);
        let unread =
            |error| Error::Refused(format!("{} can't be read, so this is no whole backup: {error}", path.display()));
        envelope::open(&path, FORMAT_VERSION, &std::fs::read(&path).map_err(unread)?)
    }

    pub fn summary(&self) -> Summary {
        Summary {
            group: self.group.clone(),
            moment: DateTime::from_timestamp_micros(self.lrsn as i64).unwrap_or_default(),
            members: self.members.iter().map(|(name, _)| name.clone()).collect(),
            objects: self.objects.len(),
            messages: self.structures.iter().map(|structure| structure.messages).sum(),
            bytes: self.structures.iter().map(|structure| structure.bytes).sum(),
        }
    }
}
