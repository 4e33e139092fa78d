//! The processes that run under each member's name: the active one, and its standbys (storage rule 23).

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use crate::epochs::locked_epochs;
use crate::error::{CALL_TIMEOUT, with_timeout, within};
use crate::{Db2, Error, MirrorState, server};

/// The first key of each standby's advisory lock: "QSGS".
const STANDBY_LOCKS: i32 = 0x5153_4753;
/// How many rows of a member's killed or paused processes are kept. A process that resumes and finds no row exits.
const KEPT_SILENT: i64 = 100;

/// Where a process runs.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct InstanceAddress {
    pub host: String,
    #[sqlx(try_from = "i64")]
    pub process: u32,
    pub listen: String,
    pub http: Option<String>,
}

/// A process that is a member's active instance, or a standby that has polled recently.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct InstanceRow {
    pub id: i64,
    pub member: String,
    #[sqlx(flatten)]
    pub at: InstanceAddress,
    pub is_active: bool,
    /// When it last polled as a standby, if it has.
    pub seen: Option<DateTime<Utc>>,
}

/// The connection whose advisory lock shows that a standby's process is running.
pub struct StandbyLock {
    instance: i64,
    connection: Option<PgConnection>,
}

/// The state of a member, as [`Db2::poll_as_standby`] reads it for a standby.
#[derive(Debug, Clone)]
pub struct MemberState {
    /// The member's live epoch.
    pub epoch: Option<LiveEpoch>,
    /// Whether that epoch's lock is held.
    pub is_locked: bool,
    /// The member's other instances, oldest first.
    pub others: Vec<InstanceRow>,
    /// The mirror's state, which decides whether a member may join.
    pub mirror: MirrorState,
}

/// The fields of an epoch that a standby needs.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct LiveEpoch {
    #[sqlx(try_from = "i64")]
    pub id: u32,
    /// The coupling facilities that it can reach.
    pub reaches: Vec<String>,
}

impl StandbyLock {
    /// A lock that is not held yet. [`Db2::poll_as_standby`] takes it.
    pub fn new(instance: i64) -> Self {
        Self { instance, connection: None }
    }
}

impl Db2 {
    /// Records a process that has started under a member's name, and returns its number.
    pub async fn add_instance(&self, member: &str, at: &InstanceAddress) -> Result<i64, Error> {
        let insert = sqlx::query_scalar(
            "WITH forgotten AS (
                 DELETE FROM instances WHERE id IN (
                     SELECT id FROM instances WHERE member = $1 AND coalesce(seen < now() - interval '1 minute', true)
                     AND NOT EXISTS (SELECT FROM epochs WHERE epochs.id = instances.epoch AND state = 'live')
                     ORDER BY id DESC OFFSET $6))
             INSERT INTO instances (member, host, process, listen, http) VALUES ($1, $2, $3, $4, $5) RETURNING id",
        );
        let insert = insert.bind(member).bind(&at.host).bind(i64::from(at.process)).bind(&at.listen).bind(&at.http);
        with_timeout(insert.bind(KEPT_SILENT).fetch_one(&self.pool)).await
    }

    /// Deletes the row of a process that is ending.
    pub async fn remove_instance(&self, instance: i64) -> Result<(), Error> {
        with_timeout(sqlx::query("DELETE FROM instances WHERE id = $1").bind(instance).execute(&self.pool))
            .await
            .map(drop)
    }

    /// Tells every other process of a live epoch's member to end, paused ones too.
    pub async fn dismiss_standbys(&self, epoch: u32) -> Result<(), Error> {
        let delete = sqlx::query(
            "DELETE FROM instances WHERE epoch IS DISTINCT FROM $1
             AND member = (SELECT member FROM epochs WHERE id = $1 AND state = 'live')",
        );
        self.write(delete.bind(i64::from(epoch))).await.map(drop)
    }

    /// Reads a member's state for a process that is not its active instance, and with `stands_by` lists that process as
    /// a standby. Gives `None` if the process has been dismissed.
    pub async fn poll_as_standby(
        &self,
        member: &str,
        lock: &mut StandbyLock,
        stands_by: bool,
    ) -> Result<Option<MemberState>, Error> {
        within(CALL_TIMEOUT, async {
            let mut connection = match lock.connection.take() {
                Some(connection) => connection,
                None => self.take_standby_lock(lock.instance).await?,
            };
            let update =
                sqlx::query("UPDATE instances SET epoch = NULL, seen = CASE WHEN $2 THEN now() END WHERE id = $1");
            if update.bind(lock.instance).bind(stands_by).execute(&mut connection).await?.rows_affected() == 0 {
                return Ok::<_, Error>(None);
            }
            let live =
                sqlx::query_as("SELECT id, reaches FROM epochs WHERE member = $1 AND state = 'live'").bind(member);
            let epoch: Option<LiveEpoch> = live.fetch_optional(&mut connection).await?;
            let locked = locked_epochs(&mut connection).await?;
            let mut others = running(&mut connection).await?;
            others.retain(|other| other.member == member && other.id != lock.instance);
            let state = sqlx::query_scalar::<_, MirrorState>("SELECT state FROM mirror");
            let mirror = state.fetch_one(&mut connection).await?;
            lock.connection = Some(connection);
            let is_locked = epoch.as_ref().is_some_and(|epoch| locked.contains(&epoch.id));
            Ok(Some(MemberState { epoch, is_locked, others, mirror }))
        })
        .await
    }

    async fn take_standby_lock(&self, instance: i64) -> Result<PgConnection, Error> {
        let mut connection = server::open(&self.options).await?;
        // This connection writes only the standby's heartbeat, which need not be durable.
        sqlx::query("SET synchronous_commit = off").execute(&mut connection).await?;
        let lock = sqlx::query("SELECT pg_advisory_lock_shared($1, $2)").bind(STANDBY_LOCKS).bind(instance as i32);
        lock.execute(&mut connection).await?;
        Ok(connection)
    }
}

/// The active instances and the standbys, oldest first. A killed standby drops out with its lock, and a paused one
/// after some seconds.
pub(crate) async fn running(connection: &mut PgConnection) -> Result<Vec<InstanceRow>, sqlx::Error> {
    let select = sqlx::query_as(
        "SELECT id, member, host, process, listen, http, seen, epoch IS NOT NULL AS is_active FROM instances WHERE CASE
             WHEN epoch IS NOT NULL THEN epoch IN (SELECT id FROM epochs WHERE state = 'live')
             WHEN seen > now() - interval '5 seconds' THEN id IN (
                 SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid::bigint = $1
                 AND objsubid = 2 AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
         END ORDER BY id",
    );
    select.bind(i64::from(STANDBY_LOCKS)).fetch_all(connection).await
}
