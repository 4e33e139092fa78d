//! `qsg log catch-up`: brings a database that has gone back in time forward again, at an operator's request.
//!
//! It imports the latest records from the checkpoints or the database, with every epoch ended and every structure
//! failed. The members then recover from the backups and the logs, as after the loss of every process.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use db2shim::{Db2, Dump, DumpedEpoch, DumpedMember, DumpedStructure, EpochState};
use qconfig::Config;

use super::file;
use super::traces::Traces;
use crate::Error;
use crate::key_file::TOKEN_KEY;
use crate::store::{Cf, View, blocking};

/// How much is added to each counter, to skip any number that was issued and left no trace.
const MARGIN: u32 = 1000;

/// The request is a file because no member can start, and under `qsg up` no Postgres runs either.
fn request_file(config: &Config) -> PathBuf {
    config.data.join("catch-up")
}

/// Asks the next member that starts to bring the database forward, if it finds that it has gone back in time.
pub fn request_catch_up(config: &Config) -> Result<(), Error> {
    let path = request_file(config);
    std::fs::write(&path, "").map_err(|cause| Error::Directory { path, cause })
}

/// If a catch-up is requested and the database is empty, gives it the group id from the directory's checkpoints.
pub(crate) async fn adopt_if_empty(config: &Config, db2: Db2) -> Result<Db2, Error> {
    let config = config.clone();
    let uid = blocking(move || request_file(&config).exists().then(|| file::group_id(&config)).flatten()).await;
    match uid {
        Some(uid) => Ok(db2.take_uid(&uid).await?),
        None => Ok(db2),
    }
}

/// Fails if the directory or Redis knows of something that the database does not, unless a catch-up has been asked for.
pub(crate) async fn check_or_catch_up(
    config: &Arc<Config>,
    db2: &Db2,
    cfs: &BTreeMap<String, Cf>,
) -> Result<(), Error> {
    // Read the request first: a member that starts at the same time removes it only after acting on it.
    let request = request_file(config);
    let is_requested = tokio::fs::try_exists(&request).await.unwrap_or(false);
    loop {
        let traces = Traces::find(config.clone(), db2, cfs).await;
        let view = View::default().next(db2).await?;
        match traces.check(&view) {
            Ok(()) => break,
            Err(why) if !is_requested => return Err(Error::Terminated(why)),
            Err(_) => catch_up(config, db2, traces, &view).await?,
        }
    }
    if is_requested {
        disk::or_absent(tokio::fs::remove_file(&request).await)
            .map_err(|cause| Error::Directory { path: request, cause })?;
    }
    Ok(())
}

async fn catch_up(config: &Arc<Config>, db2: &Db2, traces: Traces, view: &View) -> Result<(), Error> {
    let (config, database) = (config.clone(), file::dump(view));
    let dump = blocking(move || {
        // A checkpoint has no logouts, so delete the signing key, which invalidates all earlier login tokens.
        let key = config.data.join(TOKEN_KEY);
        disk::or_absent(std::fs::remove_file(&key)).map_err(|cause| Error::Directory { path: key, cause })?;
        latest_records(&config, database, &traces)
    });
    if db2.import(&dump.await?, view.records.last_epoch, "the database has been brought forward").await? {
        tracing::warn!(
            "the database has been brought forward, as was asked, and every structure is rebuilt from the logs"
        );
    }
    Ok(())
}

/// Merges the database, the checkpoints and the other traces into the records to import. This blocks.
fn latest_records(config: &Config, database: Dump, traces: &Traces) -> Result<Dump, Error> {
    let all: Vec<_> = traces.checkpoints.iter().map(|(_, dump)| dump).chain([&database]).collect();
    let age = |dump: &&&Dump| {
        let sum =
            |counter: fn(&DumpedStructure) -> u32| dump.structures.iter().map(counter).map(u64::from).sum::<u64>();
        (dump.version, dump.last_epoch, sum(|it| it.backup), sum(|it| it.attempt))
    };
    let mut dump = all.iter().max_by_key(age).map_or(&database, |latest| *latest).clone();
    add_epochs(&mut dump, &traces.logs);
    for epoch in &mut dump.epochs {
        let known = all.iter().flat_map(|dump| &dump.epochs).filter(|other| other.id == epoch.id);
        if let Some(furthest) = known.max_by_key(|other| (other.state, other.log_version, other.floor)) {
            *epoch = DumpedEpoch { floor: furthest.floor.max(epoch.floor), ..furthest.clone() };
        }
        end_epoch(config, epoch)?;
    }
    add_structures(&mut dump, &traces.generations);
    for structure in &mut dump.structures {
        let known = all.iter().flat_map(|dump| &dump.structures).filter(|other| other.id == structure.id);
        structure.failures = known.map(|other| other.failures).max().unwrap_or(0);
        structure.attempt += MARGIN;
    }
    dump.last_epoch = dump.last_epoch.max(traces.last_logged()).max(traces.last_beaten) + MARGIN;
    dump.last_id += u64::from(MARGIN);
    dump.version += u64::from(MARGIN);
    // A mirror is sent only the objects that have changed since the version that it has.
    dump.objects.iter_mut().for_each(|object| object.version = dump.version);
    Ok(dump)
}

/// Adds the epochs that have logs and began after the dump, and their members.
fn add_epochs(dump: &mut Dump, logs: &BTreeMap<u32, String>) {
    for (&id, member) in logs.range(dump.last_epoch + 1..) {
        if dump.members.iter().all(|known| known.name != *member) {
            let number = dump.members.iter().map(|known| known.number).max().unwrap_or(0) + 1;
            dump.members.push(DumpedMember { name: member.clone(), number, removed: false });
        }
        let (member, state) = (member.clone(), EpochState::Live);
        dump.epochs.push(DumpedEpoch { id, member, state, forced: 0, floor: 0, log_version: 0, log_dropped: None });
    }
}

/// Gives an epoch the seal that its log has, or else condemns it.
fn end_epoch(config: &Config, epoch: &mut DumpedEpoch) -> Result<(), Error> {
    if epoch.state != EpochState::Sealed {
        let log = crate::directories::log_directories(config, &epoch.member).log(epoch.id);
        epoch.log_version = epoch.log_version.max(log.exists().into());
        (epoch.state, epoch.forced) = match log.bootstrap()?.and_then(|known| known.seal) {
            Some(seal) => (EpochState::Sealed, seal),
            None => (EpochState::Condemned, epoch.forced),
        };
    }
    Ok(())
}

/// Adds the generations that were built after the dump.
fn add_structures(dump: &mut Dump, generations: &BTreeMap<u32, u32>) {
    for (&id, &attempt) in generations {
        match dump.structures.iter_mut().find(|known| known.id == id) {
            Some(known) => known.attempt = known.attempt.max(attempt),
            None => dump.structures.push(DumpedStructure { id, attempt, ..DumpedStructure::default() }),
        }
    }
}
