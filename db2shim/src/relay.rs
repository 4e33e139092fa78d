//! Commands that one member relays to another. Each is taken at most once, and deleted when its answer is collected.

use serde_json::Value;

use crate::error::with_timeout;
use crate::{Db2, Error};

/// What had become of a command when its sender gave up on it.
#[derive(Debug, Clone)]
pub enum Withdrawn {
    /// It was not taken, and now never will be.
    Untaken,
    /// It was taken, and may yet run or have run.
    Unanswered,
    Answered(Value),
}

impl Db2 {
    /// Stores a command for an epoch, and returns its id. Also deletes old commands, whose senders must have died.
    pub async fn relay(&self, epoch: u32, request: &Value) -> Result<i64, Error> {
        let insert = sqlx::query_scalar(
            "WITH stale AS (DELETE FROM relayed WHERE sent < now() - interval '10 minutes')
             INSERT INTO relayed (epoch, request) VALUES ($1, $2) RETURNING id",
        );
        let id = with_timeout(insert.bind(i64::from(epoch)).bind(request).fetch_one(&self.pool)).await?;
        self.notify().await;
        Ok(id)
    }

    /// Takes the commands that wait for an epoch, except those so old that their senders must have died.
    pub async fn take_relayed(&self, epoch: u32) -> Result<Vec<(i64, Value)>, Error> {
        let update = sqlx::query_as(
            "UPDATE relayed SET taken = true WHERE epoch = $1 AND NOT taken AND sent > now() - interval '30 seconds'
             RETURNING id, request",
        );
        with_timeout(update.bind(i64::from(epoch)).fetch_all(&self.pool)).await
    }

    pub async fn answer_relayed(&self, id: i64, answer: &Value) -> Result<(), Error> {
        let update = sqlx::query("UPDATE relayed SET answer = $2 WHERE id = $1").bind(id).bind(answer);
        with_timeout(update.execute(&self.pool)).await.map(drop)
    }

    /// Collects a command's answer, if it has come.
    pub async fn collect_relayed(&self, id: i64) -> Result<Option<Value>, Error> {
        let delete = sqlx::query_scalar("DELETE FROM relayed WHERE id = $1 AND answer IS NOT NULL RETURNING answer");
        with_timeout(delete.bind(id).fetch_optional(&self.pool)).await
    }

    pub async fn withdraw_relayed(&self, id: i64) -> Result<Withdrawn, Error> {
        let delete = sqlx::query_as("DELETE FROM relayed WHERE id = $1 RETURNING taken, answer");
        Ok(match with_timeout(delete.bind(id).fetch_optional(&self.pool)).await? {
            Some((_, Some(answer))) => Withdrawn::Answered(answer),
            Some((false, None)) => Withdrawn::Untaken,
            Some((true, None)) | None => Withdrawn::Unanswered,
        })
    }
}
