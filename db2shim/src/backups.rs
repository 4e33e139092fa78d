//! The catalogue of structure backups (storage rules 15 and 16).

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::types::Json;

use crate::{Db2, Error};

/// One durable backup of a structure. As JSON it is part of the format of a checkpoint.
#[derive(Debug, Clone, sqlx::FromRow, serde::Serialize, serde::Deserialize)]
pub struct BackupRow {
    #[sqlx(try_from = "i64")]
    pub structure: u32,
    #[sqlx(try_from = "i64")]
    pub number: u32,
    /// The epoch that took it.
    #[sqlx(try_from = "i64")]
    pub epoch: u32,
    pub member: String,
    pub taken: DateTime<Utc>,
    /// 0 for the empty backup that a purge leaves, which has no file.
    #[sqlx(try_from = "i64")]
    pub bytes: u64,
    #[sqlx(try_from = "i64")]
    pub lrsn: u64,
    /// Where a replay of each epoch's log starts. For an epoch that is missing, that is its floor.
    #[sqlx(json)]
    pub watermarks: BTreeMap<u32, u64>,
}

impl Db2 {
    /// Catalogues a backup of `generation`, and keeps it and the one before. Returns false if the generation has failed
    /// or another backup came first: log floors follow the catalogue, so a floor may be past this backup's watermarks.
    /// Also returns false if the backup's epoch has ended, since any member may then delete the file.
    pub async fn catalogue(&self, backup: &BackupRow, generation: u32) -> Result<bool, Error> {
        let insert = sqlx::query(
            "WITH next AS (
                 UPDATE structures SET backup = $2 WHERE id = $1 AND backup = $2 - 1 AND generation = $3 AND active
                 AND EXISTS (SELECT FROM epochs WHERE id = $4 AND state = 'live' FOR SHARE)
                 RETURNING id),
             dropped AS (DELETE FROM backups WHERE structure IN (SELECT id FROM next) AND number < $2 - 1)
             INSERT INTO backups SELECT id, $2, $4, $5, $6, $7, $8, $9 FROM next",
        )
        .bind(i64::from(backup.structure))
        .bind(i64::from(backup.number))
        .bind(i64::from(generation))
        .bind(i64::from(backup.epoch))
        .bind(&backup.member)
        .bind(backup.taken)
        .bind(backup.bytes as i64)
        .bind(backup.lrsn as i64)
        .bind(Json(&backup.watermarks));
        self.write(insert).await
    }
}
