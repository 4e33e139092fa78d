//! The settings and states of shared message data sets. One with no row is healthy, and has its structure's settings.

use chrono::{DateTime, Utc};

use crate::error::with_timeout;
use crate::{Db2, Error, Transaction};

/// One member's data set for one CFSTRUCT.
#[derive(Debug, Clone, Default, sqlx::FromRow)]
pub struct DataSetRow {
    #[sqlx(try_from = "i64")]
    pub structure: u32,
    /// The number of the member that writes it.
    #[sqlx(try_from = "i64")]
    pub owner: u16,
    /// Its own DSBUFS.
    pub buffers: Option<i64>,
    /// Its own DSEXPAND.
    pub expands: Option<bool>,
    pub disabled: bool,
    /// The members whose connections to it are stopped.
    pub stopped: Vec<String>,
    /// Set while it is failed.
    pub failed_at: Option<DateTime<Utc>>,
    /// Why it failed.
    pub problem: String,
    pub recovered_at: Option<DateTime<Utc>>,
}

/// What ALTER SMDS sets. As JSON it is part of the format of a group's backup.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct DataSetSettings {
    pub structure: u32,
    pub owner: u16,
    pub buffers: Option<i64>,
    pub expands: Option<bool>,
}

impl From<&DataSetRow> for DataSetSettings {
    fn from(&DataSetRow { structure, owner, buffers, expands, .. }: &DataSetRow) -> Self {
        Self { structure, owner, buffers, expands }
    }
}

impl Transaction {
    /// Stores the settings that commands have made for a data set, and leaves its failure state unchanged.
    pub async fn put_data_set(&mut self, row: &DataSetRow) -> Result<(), Error> {
        let upsert = sqlx::query(
            "INSERT INTO data_sets (structure, owner, buffers, expands, disabled, stopped)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (structure, owner) DO UPDATE SET buffers = $3, expands = $4, disabled = $5, stopped = $6",
        );
        let upsert = upsert.bind(i64::from(row.structure)).bind(i64::from(row.owner));
        let upsert = upsert.bind(row.buffers).bind(row.expands).bind(row.disabled).bind(&row.stopped);
        with_timeout(upsert.execute(&mut *self.inner)).await.map(drop)
    }
}

impl Db2 {
    /// Marks a data set failed until its structure is next rebuilt. Returns false if that generation is out of service,
    /// or if there is no such CFSTRUCT or member.
    pub async fn fail_data_set(&self, id: u32, generation: u32, owner: u16, problem: &str) -> Result<bool, Error> {
        let upsert = sqlx::query(
            "INSERT INTO data_sets (structure, owner, failed_at, problem)
             SELECT id, number, now(), $4 FROM structures JOIN objects USING (id), members
             WHERE id = $1 AND generation = $2 AND active AND number = $3
             ON CONFLICT (structure, owner)
             DO UPDATE SET failed_at = coalesce(data_sets.failed_at, now()), problem = $4",
        );
        self.write(upsert.bind(i64::from(id)).bind(i64::from(generation)).bind(i64::from(owner)).bind(problem)).await
    }

    /// Clears a data set's failure state, once an operator has declared it recovered.
    pub async fn restore_data_set(&self, id: u32, owner: u16) -> Result<(), Error> {
        let update = sqlx::query(
            "UPDATE data_sets SET failed_at = NULL, problem = '', recovered_at = now()
             WHERE structure = $1 AND owner = $2 AND failed_at IS NOT NULL",
        );
        self.write(update.bind(i64::from(id)).bind(i64::from(owner))).await.map(drop)
    }
}
