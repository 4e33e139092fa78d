//! The writer's side of the copies: it forces each batch into all that are in use, and drops one that fails (storage
//! rule 8).
//!
//! A peer condemns the epoch at the witness before it raises a fence, and the witness then refuses the owner. So what
//! the witness holds at that moment is final, and it names a copy only if the owner may commit without reading that
//! copy's fence. A fence that has been made anew counts only once the witness has found the epoch live afterwards: no
//! peer can have raised the old one.

use std::io::ErrorKind;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use disk::Mode;

use crate::log::OpenFile;
use crate::{Error, Log, Rba};

/// A batch that finds its file this long starts the next one.
const FILE_BYTES: u64 = 16 << 20;
/// Syncing a file that has not grown takes less than half as long, so a busy log's file is kept this far ahead with zeros.
const AHEAD_BYTES: u64 = 512 << 10;
/// A log is busy after so many forces.
const BUSY_FORCES: u64 = 256;
/// Writing the zeros for a longer batch than this would cost more than it saves.
const SMALL_BATCH_BYTES: usize = 32 << 10;
/// The pause before a batch is tried again.
const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// How long a batch waits for room in one copy before it goes on with the other alone.
const ROOM_WAIT: Duration = Duration::from_secs(1);
/// How often one batch makes its fences anew, as they may go again while a directory is being deleted.
const MAX_RENEWALS: u32 = 10;

/// Which copies an owner commits to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Rises from 1 with each change, so that a write which arrives late can't undo a newer one.
    pub version: u32,
    /// The copy, from 0, that it does without.
    pub dropped: Option<usize>,
    /// All below this position is committed, and all that is committed above it is in each copy but that one.
    pub forced: Rba,
}

/// A witness's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// The epoch is live, and the standing is recorded.
    Live,
    /// The epoch has been condemned, or a newer standing has been recorded.
    Refused,
    /// It may or may not have been recorded.
    Unknown,
}

/// The group's records, as a log's owner sees them.
pub trait Witness: Send + Sync {
    /// Records a standing, if the epoch is still live. This blocks, for a limited time.
    fn attest(&self, standing: Standing) -> Verdict;
    /// Whether the owner has given up, so that the log should wait for nothing any more.
    fn has_ended(&self) -> bool;
}

/// A copy that is out of use. Whoever holds this alone may touch its fence.
pub(crate) struct Dropped {
    pub copy: usize,
    /// The batch that failed, with the start of its file and its position. It may read well and not be on the disk.
    unsynced: Option<(Rba, Rba, Vec<u8>)>,
}

impl Dropped {
    /// Gets the copy ready for [`Copies::readmit`].
    pub(crate) fn prepare(&self, log: &Log) -> Result<(), Error> {
        if let Some((start, position, bytes)) = &self.unsynced
            && log.disk.stamp(&log.path(self.copy, *start)).is_ok()
        {
            let file = log.create_file(self.copy, *start, Mode::WriteThrough)?;
            file.write(*position, bytes).and_then(|()| file.sync())?;
        }
        log.renew_fence(self.copy)
    }
}

/// The copies of the running epoch's log, with the current file of each.
pub(crate) struct Copies {
    log: Log,
    /// Without one no copy can be dropped.
    witness: Option<Arc<dyn Witness>>,
    files: Vec<Option<OpenFile>>,
    dropped: Option<usize>,
    version: u32,
    /// Where the current file starts: all files before it are closed.
    pub start: Rba,
    pub end: Rba,
    /// How far the current file has been filled with zeros. No record has ever been past `end` and the batch in hand.
    cleared: Rba,
    forces: u64,
    /// A copy that has just been dropped, and why.
    pub newly_dropped: Option<(Dropped, Error)>,
}

impl Copies {
    pub(crate) fn create(log: &Log, witness: Option<Arc<dyn Witness>>) -> Result<Self, Error> {
        let files = log.copies().map(|_| None).collect();
        let mut copies = Self {
            log: log.clone(),
            witness,
            files,
            dropped: None,
            version: 0,
            start: 0,
            end: 0,
            cleared: 0,
            forces: 0,
            newly_dropped: None,
        };
        let faults: Vec<_> = log.copies().filter_map(|copy| Some((copy, log.create_fence(copy).err()?))).collect();
        match faults.first().cloned() {
            Some((_, error)) if faults.len() == copies.files.len() || copies.witness.is_none() => return Err(error),
            Some((copy, error)) => copies.drop_copy(copy, error, &[])?,
            None => copies.attest()?,
        }
        Ok(copies)
    }

    /// Makes a batch durable and then reads the fences.
    pub(crate) fn force(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if !bytes.is_empty() && self.end - self.start >= FILE_BYTES {
            self.close();
        }
        let (mut full_since, mut renewals) = (None, 0);
        loop {
            let faults = self.attempt(bytes)?;
            let Some((copy, error)) = faults.first().cloned() else { break };
            let Some(witness) = self.witness.clone() else { return Err(error) };
            let has_survivor = faults.len() < self.in_use().count();
            let full = faults.iter().map(|(_, error)| error).find(|error| error.is_full());
            if let Some(full) = full.filter(|_| full_since.is_none()) {
                tracing::warn!("commits are waiting for room: {full}");
                full_since = Some(Instant::now());
            }
            let waits =
                full.is_some() && (!has_survivor || full_since.is_some_and(|since| since.elapsed() < ROOM_WAIT));
            if waits && !witness.has_ended() {
                thread::sleep(RETRY_PAUSE);
            } else if has_survivor {
                self.drop_copy(copy, error, bytes)?;
            } else if renewals < MAX_RENEWALS && faults.iter().any(|(_, error)| is_tampering(error)) {
                thread::sleep(RETRY_PAUSE * renewals);
                renewals += 1;
                self.renew(&faults)?;
            } else {
                return Err(error);
            }
        }
        crashpoint::at_if(!bytes.is_empty(), "commit.fence-read");
        self.end += bytes.len() as u64;
        self.forces += u64::from(!bytes.is_empty());
        Ok(())
    }

    /// Returns the copies that failed. Each attempt writes the whole batch, so none relies on pages that a failed sync
    /// may have discarded, and all write the same bytes to the same places, which a peer may have sealed.
    fn attempt(&mut self, bytes: &[u8]) -> Result<Vec<(usize, Error)>, Error> {
        let mut outcomes: Vec<_> = self.in_use().map(|copy| (copy, Ok(()))).collect();
        if !bytes.is_empty() {
            crashpoint::at("commit.appended");
            for (copy, outcome) in &mut outcomes {
                *outcome = self.write(*copy, bytes);
                crashpoint::at("commit.written-once");
            }
            self.clear_ahead(bytes.len());
            if outcomes.len() > 1 {
                self.files.iter().flatten().for_each(OpenFile::begin_sync);
            }
            for (copy, outcome) in outcomes.iter_mut().filter(|(_, outcome)| outcome.is_ok()) {
                *outcome = self.files[*copy].iter().try_for_each(OpenFile::sync);
            }
            crashpoint::at("commit.forced");
        }
        let mut faults = Vec::new();
        for (copy, outcome) in outcomes {
            match (outcome, self.log.check_fence(copy)) {
                (Ok(()), Ok(())) => {}
                (_, Err(Error::Fenced)) => return Err(Error::Fenced),
                (Err(error), _) | (_, Err(error)) => {
                    self.files[copy] = None;
                    faults.push((copy, error));
                }
            }
        }
        Ok(faults)
    }

    fn write(&mut self, copy: usize, bytes: &[u8]) -> Result<(), Error> {
        match &mut self.files[copy] {
            Some(file) => file.write(self.end, bytes),
            none => none.insert(self.log.create_file(copy, self.start, Mode::Cached)?).write(self.end, bytes),
        }
    }

    /// Writes more zeros once a batch of this length has used them up.
    fn clear_ahead(&mut self, length: usize) {
        let from = self.end + length as u64;
        if from > self.cleared && length <= SMALL_BATCH_BYTES && self.forces >= BUSY_FORCES {
            self.cleared = (from + AHEAD_BYTES).min(self.start + FILE_BYTES);
            // On a full disk the log does without them.
            self.files.iter().flatten().for_each(|file| drop(file.clear(from..self.cleared)));
        }
    }

    fn in_use(&self) -> impl Iterator<Item = usize> + use<> {
        let dropped = self.dropped;
        self.log.copies().filter(move |&copy| Some(copy) != dropped)
    }

    fn drop_copy(&mut self, copy: usize, why: Error, batch: &[u8]) -> Result<(), Error> {
        tracing::warn!("log copy {} is out of use, and the log carries on in the other: {why}", copy + 1);
        self.dropped = Some(copy);
        self.attest()?;
        let unsynced = (!batch.is_empty()).then(|| (self.start, self.end, batch.to_vec()));
        self.newly_dropped = Some((Dropped { copy, unsynced }, why));
        Ok(())
    }

    /// Makes the fences anew when there is no copy left to carry on in.
    fn renew(&mut self, faults: &[(usize, Error)]) -> Result<(), Error> {
        self.attest()?;
        for (copy, why) in faults {
            tracing::warn!("log copy {} is being made anew: {why}", copy + 1);
            // If this fails, so does the next attempt.
            let _ = self.log.renew_fence(*copy);
        }
        self.attest()
    }

    /// Waits until the witness has recorded how things stand.
    fn attest(&mut self) -> Result<(), Error> {
        let standing = self.next_standing();
        let Some(witness) = &self.witness else { return Ok(()) };
        loop {
            match witness.attest(standing) {
                Verdict::Live => return Ok(()),
                Verdict::Refused => return Err(Error::Fenced),
                Verdict::Unknown if witness.has_ended() => return Err(Error::Closed),
                Verdict::Unknown => thread::sleep(RETRY_PAUSE),
            }
        }
    }

    fn next_standing(&mut self) -> Standing {
        self.version += 1;
        Standing { version: self.version, dropped: self.dropped, forced: self.end }
    }

    /// Closes the current file. The next batch starts another.
    pub(crate) fn close(&mut self) {
        if std::mem::take(&mut self.cleared) > self.end {
            // Zeros that stay are cut off by the warden.
            self.files.iter().flatten().for_each(|file| drop(file.cut(self.end).and_then(|()| file.sync())));
        }
        self.files.fill_with(|| None);
        self.start = self.end;
    }

    /// Takes a prepared copy back into use, from a new file on. Commits need not wait for the witness to hear of it:
    /// until it has, a peer raises the other copy's fence.
    pub(crate) fn readmit(&mut self, _prepared: Dropped) -> Standing {
        self.close();
        self.dropped = None;
        self.next_standing()
    }
}

/// Whether someone has deleted or overwritten a file, as against the disk having failed.
fn is_tampering(error: &Error) -> bool {
    matches!(error, Error::GarbledFence(_))
        || matches!(error.kind(), Some(ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle))
}
