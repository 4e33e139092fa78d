//! Supports a backup of the whole group: holds on deleting files, and requests for a cut (storage rule 22).

use std::time::Duration;

use crate::error::with_timeout;
use crate::{Db2, Error};

/// How long a hold lasts unless it is renewed.
pub const HOLD_LEASE: Duration = Duration::from_secs(60);

impl Db2 {
    /// Keeps the members from deleting logs and backups for [`HOLD_LEASE`] from now. `id` names this holder.
    pub async fn hold(&self, id: i64) -> Result<(), Error> {
        let upsert = sqlx::query(
            "INSERT INTO holds VALUES ($1, now() + make_interval(secs => $2))
             ON CONFLICT (id) DO UPDATE SET until = excluded.until",
        );
        self.write(upsert.bind(id).bind(HOLD_LEASE.as_secs_f64())).await.map(drop)
    }

    pub async fn release(&self, id: i64) -> Result<(), Error> {
        self.write(sqlx::query("DELETE FROM holds WHERE id = $1 OR until < now()").bind(id)).await.map(drop)
    }

    /// Requests a cut: each member moves its clock past an LRSN of at least `lrsn`, and reports its log position.
    /// Returns that LRSN, which is higher than any asked for before.
    pub async fn call_for_cut(&self, lrsn: u64) -> Result<u64, Error> {
        let update = sqlx::query_scalar::<_, i64>("UPDATE group_record SET cut = greatest(cut + 1, $1) RETURNING cut");
        let cut = with_timeout(update.bind(lrsn as i64).fetch_one(&self.pool)).await?;
        self.notify().await;
        Ok(cut as u64)
    }

    /// Answers the request for `cut`: every record up to that LRSN lies before `forced`, and none is after `clock`.
    pub async fn answer_cut(&self, epoch: u32, cut: u64, forced: u64, clock: u64) -> Result<(), Error> {
        let update = sqlx::query(
            "UPDATE epochs SET cut = $2, forced = greatest(forced, $3), clock = $4 WHERE id = $1 AND state = 'live'",
        );
        let update = update.bind(i64::from(epoch)).bind(cut as i64).bind(forced as i64).bind(clock as i64);
        with_timeout(update.execute(&self.pool)).await.map(drop)
    }
}
