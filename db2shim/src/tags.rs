//! Connection tags, by which applications keep other instances of themselves from connecting.

use crate::error::with_timeout;
use crate::{Db2, Error};

/// One connection's hold on a tag.
#[derive(Debug, Clone)]
pub struct TagRow {
    pub epoch: u32,
    /// Names the connection within its epoch.
    pub connection: u64,
    pub tag: Vec<u8>,
    /// Whether the tag applies across the group, and not only on its own member.
    pub group_wide: bool,
    /// Whether other such connections to the same member may hold it too.
    pub shared: bool,
}

impl Db2 {
    /// Takes a tag. Returns the epochs whose connections hold it in conflict, which is empty on success.
    pub async fn take_tag(&self, row: &TagRow) -> Result<Vec<u32>, Error> {
        let take = sqlx::query_scalar::<_, i64>("SELECT * FROM take_tag($1, $2, $3, $4, $5)");
        let take = take.bind(i64::from(row.epoch)).bind(row.connection as i64).bind(&row.tag);
        let epochs = with_timeout(take.bind(row.group_wide).bind(row.shared).fetch_all(&self.pool)).await?;
        Ok(epochs.into_iter().map(|epoch| epoch as u32).collect())
    }

    /// Releases one connection's tag, if its epoch is live. With `None`, releases all the epoch's tags, live or not.
    ///
    /// A condemned epoch must keep the tag: its backout of that connection's work may have failed without its knowing.
    pub async fn release_tags(&self, epoch: u32, connection: Option<u64>) -> Result<(), Error> {
        let delete = sqlx::query(
            "DELETE FROM tags WHERE epoch = $1
             AND ($2::bigint IS NULL OR connection = $2 AND EXISTS (SELECT FROM epochs WHERE id = $1 AND state = 'live'))",
        );
        let delete = delete.bind(i64::from(epoch)).bind(connection.map(|number| number as i64));
        with_timeout(delete.execute(&self.pool)).await.map(drop)
    }
}
