//! Backup and restore of the whole group, as of one consistent moment.
//!
//! A backup is a directory: one file of messages for each structure, in the format of a structure's own backups, and
//! a manifest with the definitions. The manifest is written last, so a directory without one is no backup.

pub(crate) mod cut;
mod manifest;
mod restore;
mod role;
mod take;

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use db2shim::Db2;
use qconfig::Config;

use crate::Error;

pub(crate) use manifest::Manifest;
pub use restore::{inspect, restore};
pub(crate) use restore::{make_ready_for, restore_as};
pub(crate) use role::Role;
pub use take::back_up;
pub(crate) use take::{make_directory, write_structure};

/// What a backup holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The group's name.
    pub group: String,
    /// The moment whose state it holds.
    pub moment: DateTime<Utc>,
    /// The group's members.
    pub members: Vec<String>,
    /// How many objects are defined.
    pub objects: usize,
    /// How many persistent messages were on the queues.
    pub messages: u64,
    /// The size of the files that hold them.
    pub bytes: u64,
}

/// The names of what a restore has left stopped.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stopped {
    /// The channels that call other queue managers.
    pub channels: BTreeSet<String>,
    /// The services that start with a member.
    pub services: BTreeSet<String>,
    /// The listeners that start with a member.
    pub listeners: BTreeSet<String>,
}

/// Connects to the group's database for a command-line tool. Fails if the database has gone back in time.
pub(crate) async fn connect(config: &Config) -> Result<Db2, Error> {
    let db2 = connect_unchecked(config).await?;
    crate::checkpoint::check(config, &db2).await.map(|()| db2)
}

async fn connect_unchecked(config: &Config) -> Result<Db2, Error> {
    Ok(Db2::connect(&crate::servers::database(config)?).await?)
}
