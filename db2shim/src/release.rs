//! Which releases may share a group. `docs/internals/formats.md` has the rules that each release keeps.
//!
//! - All running members are at the group's format level. The first member with a higher level raises the group's, once
//!   the others have stopped.
//! - At one level a later release only adds to the schema, so a statement names its columns: a prepared `SELECT *`
//!   fails once its table has gained one.

use std::cmp::Ordering;

use sqlx::{Connection, PgConnection};

use crate::Error;
use crate::epochs::locked_epochs;
use crate::error::{CALL_TIMEOUT, with_timeout, within};

/// This release.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The highest level of stored formats that this release knows.
pub const FORMAT_LEVEL: u32 = 2;
/// The first release that knows that level.
pub(crate) const OLDEST_RELEASE: &str = "0.2.0";

/// Fails unless the group is at this release's level.
pub(crate) async fn check_level(connection: &mut PgConnection) -> Result<(), Error> {
    let read = sqlx::query_as::<_, (i64, String)>("SELECT format_level, oldest_release FROM group_record");
    let Some((level, oldest)) = with_timeout(read.fetch_optional(connection)).await? else { return Ok(()) };
    let remedy = match level.cmp(&FORMAT_LEVEL.into()) {
        Ordering::Equal => return Ok(()),
        Ordering::Greater => format!("which needs release {oldest} or later"),
        Ordering::Less => "until every member has stopped and one of this release has started".to_owned(),
    };
    Err(Error::Unsuitable(format!(
        "the group's schema, Redis keys and files are at format level {level}, {remedy}: this is {RELEASE}, which \
         needs level {FORMAT_LEVEL}"
    )))
}

/// Raises the group to this release's level, unless a member of an older one is running.
pub(crate) async fn raise_level(connection: &mut PgConnection, group: &str) -> Result<(), Error> {
    within(CALL_TIMEOUT, async {
        // The row lock keeps an older member from registering now, and the new level refuses it afterwards.
        let mut transaction = connection.begin().await?;
        let raise = sqlx::query(
            "UPDATE group_record SET format_level = $1, oldest_release = $2 WHERE format_level < $1 AND name = $3",
        );
        let raise = raise.bind(i64::from(FORMAT_LEVEL)).bind(OLDEST_RELEASE).bind(group);
        if raise.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(transaction.rollback().await?);
        }
        let locked: Vec<_> = locked_epochs(&mut transaction).await?.into_iter().map(i64::from).collect();
        let running = sqlx::query_scalar("SELECT member FROM epochs WHERE state = 'live' AND id = ANY ($1) ORDER BY 1");
        let running: Vec<String> = running.bind(locked).fetch_all(&mut *transaction).await?;
        if !running.is_empty() {
            transaction.rollback().await?;
            return Err(Error::Unsuitable(format!(
                "an older release is running as {}, and {RELEASE} can't run beside it: stop every member and \
                 standby, and then start this release",
                running.join(", ")
            )));
        }
        // An epoch that is still running, and has only lost its lock, is fenced like any other that is condemned.
        let condemn = sqlx::query(
            "UPDATE epochs SET state = 'condemned', failed_at = now(), problem = 'it ended without being stopped'
             WHERE state = 'live'",
        );
        condemn.execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    })
    .await
}
