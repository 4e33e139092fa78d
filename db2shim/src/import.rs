//! Imports a group's records: for a restore, or to catch up a database that has gone back in time.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::error::within;
use crate::{BackupRow, DataSetSettings, Db2, EpochState, Error, MirrorState, ObjectRow, UserRow, definitions};

const IMPORT_TIMEOUT: Duration = Duration::from_secs(600);

/// All the records that a group needs to start. As JSON it is part of the format of a checkpoint.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Dump {
    /// Counters go on from where they were, so that no new id or place clashes with an old one.
    pub last_epoch: u32,
    pub version: u64,
    pub last_id: u64,
    pub members: Vec<DumpedMember>,
    pub epochs: Vec<DumpedEpoch>,
    pub objects: Vec<ObjectRow>,
    pub users: Vec<UserRow>,
    #[serde(default)]
    pub running_state: serde_json::Value,
    pub structures: Vec<DumpedStructure>,
    pub backups: Vec<BackupRow>,
    pub data_sets: Vec<DataSetSettings>,
    pub mirror: MirrorState,
    pub mirror_term: u64,
}

/// The fields of a [`MemberRow`](crate::MemberRow) that a dump keeps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DumpedMember {
    pub name: String,
    pub number: u16,
    pub removed: bool,
}

/// The fields of an [`EpochRow`](crate::EpochRow) that a dump keeps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DumpedEpoch {
    pub id: u32,
    pub member: String,
    pub state: EpochState,
    pub forced: u64,
    pub floor: u64,
    pub log_version: u32,
    pub log_dropped: Option<i16>,
}

/// The fields of a [`StructureRow`](crate::StructureRow) that a dump keeps. It is imported as failed, to be rebuilt.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DumpedStructure {
    pub id: u32,
    /// The highest generation number that has been given out.
    pub attempt: u32,
    pub backup: u32,
    pub failures: u64,
}

impl Db2 {
    /// Replaces the records with a dump's, and gives `problem` as the reason for which each structure is out of
    /// service. Returns false, and changes nothing, unless the last epoch is still `last_epoch`.
    pub async fn import(&self, dump: &Dump, last_epoch: u32, problem: &str) -> Result<bool, Error> {
        within(IMPORT_TIMEOUT, async {
            let mut transaction = self.pool.begin().await?;
            let db = &mut *transaction;
            let claim = sqlx::query("UPDATE group_record SET last_epoch = $1 WHERE last_epoch = $2");
            let claim = claim.bind(i64::from(dump.last_epoch)).bind(i64::from(last_epoch));
            if claim.execute(&mut *db).await?.rows_affected() == 0 {
                return Ok::<_, sqlx::Error>(false);
            }
            put_definitions(db, dump, last_epoch > 0).await?;
            put_members(db, dump).await?;
            put_structures(db, dump, problem).await?;
            let mirror = sqlx::query("UPDATE mirror SET state = $1, term = $2, in_step = false");
            mirror.bind(dump.mirror).bind(dump.mirror_term as i64).execute(&mut *db).await?;
            transaction.commit().await.map(|()| true)
        })
        .await
    }
}

/// Deletes the existing objects and users only if the group `has_run`, so users added ahead of a restore stay.
async fn put_definitions(db: &mut PgConnection, dump: &Dump, has_run: bool) -> Result<(), sqlx::Error> {
    definitions::set_versions(db, [dump.version; 3], dump.last_id).await?;
    definitions::put_running_state(db, &dump.running_state).await?;
    if has_run {
        for delete in ["DELETE FROM objects", "DELETE FROM users"] {
            sqlx::query(delete).execute(&mut *db).await?;
        }
    }
    for objects in dump.objects.chunks(definitions::OBJECTS_STEP) {
        definitions::put_objects(db, objects).await?;
    }
    for user in &dump.users {
        definitions::put_user(db, user).await?;
    }
    for set in &dump.data_sets {
        let insert = sqlx::query("INSERT INTO data_sets (structure, owner, buffers, expands) VALUES ($1, $2, $3, $4)");
        let insert = insert.bind(i64::from(set.structure)).bind(i64::from(set.owner));
        insert.bind(set.buffers).bind(set.expands).execute(&mut *db).await?;
    }
    Ok(())
}

async fn put_members(db: &mut PgConnection, dump: &Dump) -> Result<(), sqlx::Error> {
    let members = sqlx::query(
        "INSERT INTO members (name, number, removed, stopped_cleanly)
         SELECT name, number, removed, true FROM jsonb_populate_recordset(NULL::members, $1)
         ON CONFLICT (name) DO UPDATE SET number = excluded.number, removed = excluded.removed",
    );
    members.bind(Json(&dump.members)).execute(&mut *db).await?;
    let epochs = sqlx::query(
        "WITH dumped AS (SELECT * FROM jsonb_populate_recordset(NULL::epochs, $1)),
         retired AS (DELETE FROM epochs WHERE id NOT IN (SELECT id FROM dumped))
         INSERT INTO epochs (id, member, state, forced, floor, log_version, log_dropped)
         SELECT id, member, state, forced, floor, log_version, log_dropped FROM dumped
         ON CONFLICT (id) DO UPDATE SET state = excluded.state, forced = excluded.forced, floor = excluded.floor,
             log_version = excluded.log_version, log_dropped = excluded.log_dropped",
    );
    epochs.bind(Json(&dump.epochs)).execute(db).await.map(drop)
}

async fn put_structures(db: &mut PgConnection, dump: &Dump, problem: &str) -> Result<(), sqlx::Error> {
    sqlx::query("DELETE FROM structures").execute(&mut *db).await?;
    let structures = sqlx::query(
        "INSERT INTO structures (id, generation, attempt, backup, failures, failed_at, problem)
         SELECT id, attempt, attempt, backup, failures, now(), $2 FROM jsonb_populate_recordset(NULL::structures, $1)",
    );
    structures.bind(Json(&dump.structures)).bind(problem).execute(&mut *db).await?;
    let backups = sqlx::query(
        "INSERT INTO backups (structure, number, epoch, member, taken, bytes, lrsn, watermarks)
         SELECT structure, number, epoch, member, taken, bytes, lrsn, watermarks
         FROM jsonb_populate_recordset(NULL::backups, $1)",
    );
    backups.bind(Json(&dump.backups)).execute(db).await.map(drop)
}
