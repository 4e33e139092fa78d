//! Looks after one member's logs, round by round: it finds what has changed, has that verified and restored, and drops
//! what is no longer kept.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use disk::Stamp;

use crate::log::offset;
use crate::mend::{Job, Mended};
use crate::{Condition, Error, Log, Rba, Writer};

/// One file that seems unchanged is verified again this often, to find what a disk has lost by itself.
const SCRUB_INTERVAL: Duration = Duration::from_secs(10);
/// How soon a file that could not be restored is tried again.
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// The open file changes all the time. Verifying it takes no more than one part in this many of the time...
const OPEN_FILE_PACE: u32 = 50;
/// ...unless that would leave it unverified for longer than this.
const OPEN_FILE_INTERVAL: Duration = Duration::from_secs(5);
/// How long a round waits for the writer to close its file.
const SWITCH_WAIT: Duration = Duration::from_secs(1);
/// What a file counts for at least, so that restarts alone can't pile them up.
const MIN_FILE_WEIGHT: u64 = 64 << 10;

/// A log to look after.
pub struct Charge<'a> {
    pub log: Log,
    pub stage: Stage<'a>,
    /// Recovery needs the log from this record boundary on. The group's records must say so already.
    pub floor: Rba,
}

/// How far an epoch has come. One that is another's, and not sealed, is in nobody's charge but its owner's.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    Own(&'a Writer),
    Sealed(Rba),
    /// Recovery needs none of it.
    Retired,
}

/// How much to keep of the archives that recovery does not need. Whichever limit is reached first applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retention {
    pub time: Duration,
    /// In one copy.
    pub bytes: u64,
}

/// What a round found and did.
#[derive(Debug, Clone, Default)]
pub struct Findings {
    /// Records that recovery needs and that no copy has.
    pub losses: Vec<Error>,
    /// Everything else that is wrong and could not be put right.
    pub troubles: Vec<Error>,
    /// How many files were moved to the archives.
    pub archived: u64,
    /// How many copies of log files were restored.
    pub restored: u64,
    /// How many files were dropped.
    pub expired: u64,
    /// How many closed files are kept, and their size in one copy.
    pub kept_files: u64,
    pub kept_bytes: u64,
}

/// What is remembered from round to round.
#[derive(Default)]
pub struct Scrubber {
    files: HashMap<(u32, Rba), Checked>,
    open_file: Option<OpenFile>,
    /// The state of each ended epoch's BSDS and fences when they were found in order, and its seal.
    sealed: HashMap<u32, (Vec<Option<Stamp>>, Rba)>,
    scrubbed: Option<Instant>,
}

struct Checked {
    at: Instant,
    end: Rba,
    floor: Rba,
    mended: Mended,
}

struct OpenFile {
    stamps: Vec<Option<Stamp>>,
    due: Instant,
}

impl Scrubber {
    /// Makes one round of a member's logs, given oldest first.
    pub fn round(&mut self, charges: &[Charge], retention: Retention) -> Findings {
        let (mut findings, mut jobs) = (Findings::default(), Vec::new());
        for charge in charges {
            match self.closed_end(charge, &mut findings) {
                Ok(end) => jobs.extend(list_jobs(charge, end, &mut findings)),
                Err(error) => findings.troubles.push(error),
            }
        }
        expire(&mut jobs, retention, &mut findings);
        for charge in charges.iter().filter(|charge| matches!(charge.stage, Stage::Retired)) {
            findings.troubles.extend(remove_if_empty(&charge.log).err());
        }
        let scrubbed = self.next_to_scrub();
        let mut known = std::mem::take(&mut self.files);
        for job in jobs.iter().rev() {
            let key = (job.log.epoch, job.stretch.start);
            match check(job, known.remove(&key), scrubbed == Some(key), &mut findings) {
                Ok(checked) => drop(self.files.insert(key, checked)),
                Err(error) => findings.troubles.push(error),
            }
            findings.kept_files += 1;
            findings.kept_bytes += offset(job.stretch.start, job.stretch.end);
        }
        self.sealed.retain(|epoch, _| charges.iter().any(|charge| charge.log.epoch == *epoch));
        findings
    }

    /// Sees to all of a log but its closed files, and returns where those end.
    fn closed_end(&mut self, Charge { log, stage, .. }: &Charge, findings: &mut Findings) -> Result<Rba, Error> {
        match *stage {
            Stage::Own(writer) => self.tend_writer(log, writer, findings),
            Stage::Sealed(seal) => self.tend_sealed(log, Some(seal), findings),
            Stage::Retired if log.starts().is_empty() => Ok(0),
            Stage::Retired => self.tend_sealed(log, None, findings),
        }
    }

    fn tend_writer(&mut self, log: &Log, writer: &Writer, findings: &mut Findings) -> Result<Rba, Error> {
        findings.troubles.extend(writer.mend_bsds().err());
        for path in log.bsds_paths() {
            // One that fails here fails to be restored too, and is reported then.
            let _ = log.disk.open(&path).and_then(|file| file.sync());
        }
        let returning = writer.unusable_copy().map(|(copy, _)| copy);
        let is_prepared = writer.prepare_dropped_copy().map_err(|error| findings.troubles.push(error)) == Ok(true);
        // A damaged file is closed, and then restored like any other.
        if is_prepared || !self.is_open_file_sound(log, writer)? {
            let (report, switched) = mpsc::channel();
            let _ = writer.switch(move |outcome| drop(report.send(outcome)));
            let _ = switched.recv_timeout(SWITCH_WAIT);
        }
        if let Some(copy) = returning.filter(|_| is_prepared) {
            tracing::info!("log copy {} is back in use: {}", copy + 1, log.places[copy].display());
        }
        writer.attest_return();
        Ok(writer.statistics().closed)
    }

    fn is_open_file_sound(&mut self, log: &Log, writer: &Writer) -> Result<bool, Error> {
        let (statistics, dropped) = (writer.statistics(), writer.unusable_copy().map(|(copy, _)| copy));
        let (start, end) = (statistics.closed, statistics.forced);
        if start == end {
            return Ok(true);
        }
        let (stamps, in_use) =
            (log.stamps(start), log.copies().filter(|&copy| Some(copy) != dropped).collect::<Vec<_>>());
        if in_use.iter().any(|&copy| stamps[copy].is_none_or(|stamp| stamp.bytes < offset(start, end))) {
            return Ok(false);
        }
        let began = Instant::now();
        if self
            .open_file
            .as_ref()
            .is_some_and(|last| began < last.due || last.stamps == stamps && began < last.due + SCRUB_INTERVAL)
        {
            return Ok(true);
        }
        let is_sound = log.verify(start..end, &in_use)?.copies.iter().all(|copy| copy.condition == Condition::Sound);
        let due = Instant::now() + OPEN_FILE_INTERVAL.min(began.elapsed() * OPEN_FILE_PACE);
        self.open_file = is_sound.then_some(OpenFile { stamps, due });
        Ok(is_sound)
    }

    /// Keeps the seal in each BSDS and each fence raised, and returns the seal.
    fn tend_sealed(&mut self, log: &Log, seal: Option<Rba>, findings: &mut Findings) -> Result<Rba, Error> {
        let paths = log.bsds_paths().chain(log.copies().map(|copy| log.fence_path(copy)));
        let stamps: Vec<_> = paths.map(|path| log.disk.stamp(&path).ok()).collect();
        if let Some((_, seal)) = self.sealed.get(&log.epoch).filter(|(known, _)| *known == stamps) {
            return Ok(*seal);
        }
        let seal = match seal.or(log.bootstrap()?.and_then(|known| known.seal)) {
            Some(seal) => seal,
            None => log.last_whole()?,
        };
        let lowered = log.copies().filter(|&copy| !matches!(log.check_fence(copy), Err(Error::Fenced)));
        match lowered.map(|copy| log.raise_fence(copy)).fold(log.record_seal(seal), Result::and) {
            Ok(()) => drop(self.sealed.insert(log.epoch, (stamps, seal))),
            Err(error) => findings.troubles.push(error),
        }
        Ok(seal)
    }

    /// The file that has gone unverified for longest, if it is time to verify one.
    fn next_to_scrub(&mut self) -> Option<(u32, Rba)> {
        if self.scrubbed.get_or_insert_with(Instant::now).elapsed() < SCRUB_INTERVAL {
            return None;
        }
        self.scrubbed = None;
        self.files.iter().min_by_key(|(_, checked)| checked.at).map(|(key, _)| *key)
    }
}

/// A job for each closed file.
fn list_jobs<'a>(Charge { log, stage, floor }: &'a Charge, end: Rba, findings: &mut Findings) -> Vec<Job<'a>> {
    let (is_ended, stretches) = (!matches!(stage, Stage::Own(_)), log.stretches(end));
    let floor = if matches!(stage, Stage::Retired) { end } else { *floor };
    if stretches.first().map_or(end, |first| first.start) > floor {
        findings.losses.push(log.reader().damaged(floor));
    }
    if is_ended {
        for &start in log.starts().range(end..) {
            findings.troubles.extend(remove_everywhere(log, start).err());
        }
    }
    let job = |stretch: Range<Rba>| Job { log, is_last: is_ended && stretch.end == end, stretch, floor };
    stretches.into_iter().map(job).collect()
}

/// Drops the oldest files that recovery does not need, as far as they are past their retention.
fn expire(jobs: &mut Vec<Job>, retention: Retention, findings: &mut Findings) {
    let is_spare = |job: &Job| job.stretch.end <= job.floor;
    let weight = |job: &Job| offset(job.stretch.start, job.stretch.end).max(MIN_FILE_WEIGHT);
    let mut spare_bytes: u64 = jobs.iter().filter(|job| is_spare(job)).map(weight).sum();
    let is_old = |job: &Job| {
        let written = job.log.stamps(job.stretch.start).into_iter().flatten().map(|stamp| stamp.modified).min();
        written.and_then(|at| SystemTime::now().duration_since(at).ok()).is_some_and(|age| age >= retention.time)
    };
    // A log is kept without gaps, so nothing goes from behind a file that stays.
    let mut staying = None;
    jobs.retain(|job| {
        let may_go = is_spare(job) && staying != Some(job.log.epoch);
        if !may_go || spare_bytes <= retention.bytes && !job.homes().is_empty() && !is_old(job) {
            staying = Some(job.log.epoch);
            return true;
        }
        spare_bytes -= weight(job);
        findings.troubles.extend(remove_everywhere(job.log, job.stretch.start).err());
        findings.expired += 1;
        false
    });
}

/// Runs a job, unless nothing has changed since the last time.
fn check(job: &Job, last: Option<Checked>, scrub: bool, findings: &mut Findings) -> Result<Checked, Error> {
    let checked = match last {
        Some(last) if !scrub && last.still_holds(job) => last,
        last => {
            let distrusted: Vec<_> = last.iter().flat_map(|last| &last.mended.faults).map(|fault| fault.0).collect();
            let mended = job.run(&distrusted)?;
            findings.archived += u64::from(mended.archived);
            findings.restored += mended.restored;
            Checked { at: Instant::now(), end: job.stretch.end, floor: job.floor, mended }
        }
    };
    findings.troubles.extend(checked.mended.faults.iter().map(|(_, error)| error.clone()));
    match &checked.mended.loss {
        Some(loss @ Error::Damaged { position, .. }) if *position >= job.floor => findings.losses.push(loss.clone()),
        loss => findings.troubles.extend(loss.clone()),
    }
    Ok(checked)
}

impl Checked {
    fn still_holds(&self, job: &Job) -> bool {
        let (log, mended) = (job.log, &self.mended);
        let may_work = |(place, _): &(usize, Error)| log.create_dirs(&log.places[*place]).is_ok();
        let is_retry_due = self.at.elapsed() >= RETRY_INTERVAL && mended.faults.iter().any(may_work);
        let is_same_job = self.end == job.stretch.end
            && log.homes(self.end > self.floor) == job.homes()
            && (mended.loss.is_none() || self.floor == job.floor);
        is_same_job && !is_retry_due && mended.stamps.as_ref() == Some(&log.stamps(job.stretch.start))
    }
}

fn remove_everywhere(log: &Log, start: Rba) -> Result<(), Error> {
    (0..log.places.len()).map(|place| log.remove_file(&log.path(place, start))).fold(Ok(()), Result::and)
}

/// Drops what is left of a retired log once its last file has gone. An owner that finds no fence asks its witness.
fn remove_if_empty(log: &Log) -> Result<(), Error> {
    if log.starts().is_empty() {
        log.bsds_paths()
            .chain(log.copies().map(|copy| log.fence_path(copy)))
            .try_for_each(|path| log.remove_file(&path))?;
        for directory in log.places.iter().chain(&log.bsds) {
            // It stays if someone has put a file of their own there.
            let _ = log.disk.remove_dir(directory);
        }
    }
    Ok(())
}
