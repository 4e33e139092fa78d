//! Whether commits wait for the group's mirror, and how much the mirror holds (storage rules 26 and 28).

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;
use sqlx::types::Json;

use crate::error::with_timeout;
use crate::{Db2, Error, Transaction};

/// What the group's records say of its mirror.
#[derive(Debug, Clone, Default, sqlx::FromRow)]
pub struct MirrorRow {
    pub state: MirrorState,
    /// The version of the definitions at which the state was set.
    #[sqlx(try_from = "i64")]
    pub term: u64,
    /// The epochs whose configurations name a mirror.
    senders: Vec<i64>,
    /// The senders whose mirror is synchronous.
    waiters: Vec<i64>,
    /// The mirror has all that was committed before this. `None` while it holds no state of the group.
    pub as_of: Option<DateTime<Utc>>,
    /// Whether the mirror has the current version of the definitions.
    pub has_definitions: bool,
    /// The position in each epoch's log up to which the mirror has it.
    #[sqlx(json)]
    pub positions: BTreeMap<u32, u64>,
    /// Whether the mirror also has each later unit of work before that is applied.
    pub in_step: bool,
    /// Why the mirror is not making progress. Empty if nothing is wrong.
    pub problem: String,
}

/// Whether the group's commits wait for its mirror.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, sqlx::Type, serde::Serialize, serde::Deserialize)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum MirrorState {
    /// There is no mirror, or it is asynchronous.
    #[default]
    Free,
    /// Every commit waits for the mirror.
    Synchronous,
    /// An operator has given `qsg dr suspend`, so no commit waits.
    Suspended,
    /// The mirror has been promoted, so the group must not run at this site.
    Promoted,
}

/// What a mirror is known to hold.
#[derive(Debug, Clone, Default)]
pub struct Mirrored {
    pub as_of: Option<DateTime<Utc>>,
    pub version: u64,
    pub positions: BTreeMap<u32, u64>,
    /// The term in which it is in step, if it is.
    pub in_step: Option<u64>,
}

impl MirrorRow {
    /// Whether an epoch's configuration names a mirror.
    pub fn is_sender(&self, epoch: u32) -> bool {
        self.senders.contains(&epoch.into())
    }

    /// Whether an epoch's configuration names a synchronous mirror.
    pub fn is_waiter(&self, epoch: u32) -> bool {
        self.waiters.contains(&epoch.into())
    }
}

pub(crate) async fn read(connection: &mut PgConnection) -> Result<MirrorRow, sqlx::Error> {
    let select = sqlx::query_as(
        "SELECT state, term, as_of, positions, in_step, problem,
             version = (SELECT catalog.version FROM catalog) AS has_definitions,
             ARRAY(SELECT id FROM epochs WHERE waits_for_mirror IS NOT NULL) AS senders,
             ARRAY(SELECT id FROM epochs WHERE waits_for_mirror) AS waiters
         FROM mirror",
    );
    select.fetch_one(connection).await
}

impl Db2 {
    pub async fn mirror(&self) -> Result<MirrorRow, Error> {
        with_timeout(async { read(&mut *self.pool.acquire().await?).await }).await
    }

    /// Records that an epoch sends to a mirror, and whether it waits for it.
    pub async fn enrol_for_mirror(&self, epoch: u32, waits: bool) -> Result<(), Error> {
        let update = sqlx::query("UPDATE epochs SET waits_for_mirror = $2 WHERE id = $1");
        self.write(update.bind(i64::from(epoch)).bind(waits)).await.map(drop)
    }

    /// Records how far the mirror has come, and that nothing is wrong with it.
    pub async fn record_mirrored(&self, mirrored: &Mirrored) -> Result<(), Error> {
        let update = sqlx::query(
            "UPDATE mirror SET as_of = $1, version = $2, positions = $3, in_step = coalesce(term = $4, false),
             problem = ''",
        );
        let update = update.bind(mirrored.as_of).bind(mirrored.version as i64).bind(Json(&mirrored.positions));
        with_timeout(update.bind(mirrored.in_step.map(|term| term as i64)).execute(&self.pool)).await.map(drop)
    }

    pub async fn record_mirror_problem(&self, problem: &str) -> Result<(), Error> {
        self.write(sqlx::query("UPDATE mirror SET problem = $1 WHERE problem <> $1").bind(problem)).await.map(drop)
    }

    /// Records that the mirror has been promoted.
    pub async fn record_promotion(&self) -> Result<(), Error> {
        self.write(sqlx::query("UPDATE mirror SET state = 'promoted', in_step = false")).await.map(drop)
    }
}

impl Transaction {
    /// Begins a new term in another state, if the state is one of `from`. Returns whether it was.
    pub async fn set_mirror_state(&mut self, from: &[MirrorState], to: MirrorState) -> Result<bool, Error> {
        let now = sqlx::query_scalar::<_, MirrorState>("SELECT state FROM mirror FOR UPDATE");
        if !from.contains(&with_timeout(now.fetch_one(&mut *self.inner)).await?) {
            return Ok(false);
        }
        let update = sqlx::query("UPDATE mirror SET state = $1, term = $2, in_step = false");
        with_timeout(update.bind(to).bind(self.version as i64).execute(&mut *self.inner)).await.map(|_| true)
    }
}
