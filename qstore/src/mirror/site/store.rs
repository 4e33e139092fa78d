//! The mirror's state: one complete moment, and whatever has arrived since (storage rules 25, 27 and 28).
//!
//! - The moment's files are deleted only after a later moment is durable, so a mirror that could once be promoted
//!   always can be.
//! - Before a mirror that is in step stores a new term or a gap in a log, it makes the ends of its logs its moment.
//!
//! All of this blocks on the disk. Its locks are taken in the order of [`MirrorStore`]'s fields, and a replica's last.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use parking_lot::Mutex;
use qlog::{BackupFile, Rba, Replica};

use super::files::{self, Files};
use crate::mirror::Error;
use crate::mirror::handshake::Identity;
use crate::mirror::protocol::{Answer, Receipt};
use crate::mirror::state::{Change, Moment, Update};

/// How often the time of the last request is written down.
const HEARD_INTERVAL: Duration = Duration::from_millis(500);
/// How long a receiver that has just been killed, or a command that is only looking, may still hold the lock.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct MirrorStore {
    pub files: Files,
    state: Mutex<State>,
    logs: Mutex<BTreeMap<u32, Arc<Mutex<Replica>>>>,
    lock: File,
}

struct State {
    identity: Option<Identity>,
    moment: Option<Moment>,
    /// All the updates so far, merged, with the change that made the last version.
    latest: Update,
    heard: Option<Instant>,
}

impl MirrorStore {
    pub fn open(directory: &Path) -> Result<Self, crate::Error> {
        let (files, started) = (Files::create(directory)?, Instant::now());
        let lock = loop {
            match files.lock_for_receiver()? {
                Some(lock) => break lock,
                None if started.elapsed() < LOCK_TIMEOUT => std::thread::sleep(LOCK_TIMEOUT / 20),
                None => {
                    let directory = files.root().display();
                    return Err(crate::Error::Refused(format!("another `qsg dr receive` is running in {directory}")));
                }
            }
        };
        for unfinished in files::at(&files.incoming(), fs::read_dir(files.incoming()))?.flatten() {
            files::remove_tree(&unfinished.path())?;
        }
        // A receiver that was killed may have renamed a file, and not made that durable.
        [files.root(), &files.backups()].into_iter().try_for_each(files::sync_directory)?;
        let state =
            State { identity: files.identity()?, moment: files.moment()?, latest: files.latest_update()?, heard: None };
        let mut logs = BTreeMap::new();
        for epoch in files.epochs()? {
            logs.insert(epoch, Arc::new(Mutex::new(files.log(epoch).replica()?)));
        }
        Ok(Self { files, state: Mutex::new(state), logs: Mutex::new(logs), lock })
    }

    /// Binds the mirror to the first group that connects, and refuses any other.
    pub fn admit(&self, identity: Identity) -> Result<(), Error> {
        let mut state = self.state.lock();
        match &state.identity {
            Some(own) if *own == identity => {}
            Some(own) => {
                let problem = format!("it is the mirror of another group, {} with id {}", own.group, own.uid);
                return Err(Error::Refused(format!("{problem}: give this one a new directory")));
            }
            None => {
                self.files.write_identity(&identity)?;
                tracing::info!("this is now the mirror of group {}", identity.group);
                state.identity = Some(identity);
            }
        }
        Ok(())
    }

    pub fn check_fence(&self) -> Result<(), Error> {
        if self.files.is_fenced()? { Err(Error::Promoted) } else { Ok(()) }
    }

    /// The receipt for a sender that is in `term`. Call this once what it sent is durable. A promotion writes the fence
    /// and then reads the files, so it includes everything that has had a receipt (storage rule 29).
    pub fn receipt(&self, term: Option<u64>) -> Result<Receipt, Error> {
        self.check_fence()?;
        let mut state = self.state.lock();
        if state.heard.is_none_or(|heard| heard.elapsed() > HEARD_INTERVAL) {
            state.heard = Some(Instant::now());
            // It is only for display.
            let _ = self.lock.set_modified(SystemTime::now());
        }
        let moment = state.moment.as_ref();
        Ok(Receipt {
            in_step: moment.is_some_and(|moment| moment.in_step && Some(moment.outline.term) == term),
            version: state.latest.outline.version,
            moment: moment.map(|moment| (moment.lrsn, moment.outline.version)),
            answer: Answer::None,
        })
    }

    /// Where the durable records of each log end.
    pub fn ends(&self) -> BTreeMap<u32, Rba> {
        self.held().into_iter().map(|(epoch, held)| (epoch, held.end)).collect()
    }

    /// Writes log records, and returns the replica that the caller must sync. A retired epoch's records are dropped.
    pub fn append(
        &self,
        epoch: u32,
        position: Rba,
        is_floor: bool,
        records: &Bytes,
    ) -> Result<Option<Arc<Mutex<Replica>>>, Error> {
        let mut state = self.state.lock();
        if state.moment.as_ref().is_some_and(|moment| moment.has_retired(epoch)) {
            return Ok(None);
        }
        let replica = match self.logs.lock().entry(epoch) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(Arc::new(Mutex::new(self.files.log(epoch).replica()?))).clone(),
        };
        if is_floor && position > replica.lock().held().end {
            if state.moment.as_ref().is_some_and(|moment| position > moment.floor(epoch)) {
                self.fall_out_of_step(&mut state)?;
            }
            replica.lock().skip_to(position)?;
        }
        drop(state);
        replica.lock().append(position, records)?;
        Ok(Some(replica))
    }

    pub fn update(&self, update: Update) -> Result<(), Error> {
        self.merge(&mut self.state.lock(), update)
    }

    /// Adopts a moment if the mirror has all that the moment needs, and deletes the files that are no longer needed.
    pub fn offer(&self, mut offered: Moment, update: Update) -> Result<Answer, Error> {
        let change = update.change.clone();
        self.update(update)?;
        let Some(_alone) = self.files.lock_out_readers()? else { return Ok(Answer::Declined) };
        self.check_fence()?;
        let mut state = self.state.lock();
        let (held, version) = (self.held(), offered.outline.version);
        let is_stale = offered.outline.term < state.latest.outline.term
            || state.moment.as_ref().is_some_and(|own| own.lrsn >= offered.lrsn || own.outline.version > version);
        if is_stale || held.iter().any(|(&epoch, held)| held.start > offered.floor(epoch)) {
            return Ok(Answer::Declined);
        }
        let end = |epoch| held.get(&epoch).map_or(0, |held| held.end);
        let short = offered.logs.iter().filter(|(epoch, part)| end(**epoch).max(part.floor) < part.end);
        let logs: BTreeMap<_, _> = short.map(|(&epoch, _)| (epoch, end(epoch))).collect();
        let backups: Vec<_> =
            offered.backups().filter(|it| !it.file_in(&self.files.backups()).path().exists()).collect();
        let answer = if logs.is_empty() && backups.is_empty() {
            // A mirror leaves the in-step state before it stores a new term, so if in step, the term is the same.
            offered.in_step |= state.moment.as_ref().is_some_and(|own| own.in_step);
            self.adopt(&mut state, offered.clone(), change)?;
            Answer::Adopted
        } else {
            Answer::Lacks { logs, backups }
        };
        let own = state.moment.clone();
        drop(state);
        self.prune(own.as_ref(), &offered)?;
        Ok(answer)
    }

    fn held(&self) -> BTreeMap<u32, Range<Rba>> {
        self.replicas().into_iter().map(|(epoch, replica)| (epoch, replica.lock().held())).collect()
    }

    fn replicas(&self) -> BTreeMap<u32, Arc<Mutex<Replica>>> {
        self.logs.lock().clone()
    }

    fn merge(&self, state: &mut State, Update { outline, change }: Update) -> Result<(), Error> {
        let (latest, outline) = (&state.latest, state.latest.outline.merged(&outline));
        if outline == latest.outline {
            return Ok(());
        }
        let change = match outline.version > latest.outline.version {
            true => Some(following(change, latest.outline.version)?),
            false => latest.change.clone(),
        };
        if outline.term != latest.outline.term {
            self.fall_out_of_step(state)?;
        }
        let update = Update { outline, change };
        self.files.write_update(&update)?;
        state.latest = update;
        Ok(())
    }

    /// Makes the ends of the logs the moment (storage rule 28). No receipt is given meanwhile, so they are consistent.
    fn fall_out_of_step(&self, state: &mut State) -> Result<(), Error> {
        let Some(own) = state.moment.as_ref().filter(|own| own.in_step) else { return Ok(()) };
        let all = own.extended(&state.latest.outline, &self.ends());
        let (from, to) = (own.outline.version, all.outline.version);
        self.files.write_definitions(to, &self.files.updated_definitions(from, to)?)?;
        self.files.write_moment(&all)?;
        tracing::warn!("the mirror is no longer in step: it may lack what the group acknowledges from now on");
        state.moment = Some(all);
        Ok(())
    }

    fn adopt(&self, state: &mut State, moment: Moment, change: Option<Change>) -> Result<(), Error> {
        let known = state.moment.as_ref().map_or(0, |own| own.outline.version);
        if moment.outline.version > known {
            let definitions = self.files.definitions(known)?.changed(following(change, known)?);
            self.files.write_definitions(moment.outline.version, &definitions)?;
        }
        self.files.write_moment(&moment)?;
        match (state.moment.as_ref().map(|own| own.in_step), moment.in_step) {
            (None | Some(false), true) => tracing::info!("the mirror is in step"),
            (None, false) => tracing::info!("the mirror has a whole state of the group, and can be promoted"),
            _ => {}
        }
        state.moment = Some(moment);
        Ok(())
    }

    /// Deletes the files that no moment needs: not the mirror's `own`, nor the offered `next`, nor a later one.
    fn prune(&self, own: Option<&Moment>, next: &Moment) -> Result<(), Error> {
        for (epoch, replica) in self.replicas() {
            let part = own.and_then(|own| own.logs.get(&epoch));
            let kept = match own {
                Some(own) if own.in_step => own.floor(epoch)..Rba::MAX,
                _ => part.map_or(0..0, |part| part.floor..part.end),
            };
            if kept.is_empty() && next.has_retired(epoch) {
                replica.lock().remove()?;
                self.logs.lock().remove(&epoch);
            } else {
                replica
                    .lock()
                    .retain(|file| file.end > next.floor(epoch) || file.start < kept.end && file.end > kept.start)?;
            }
        }
        let root = self.files.backups();
        let needed: HashSet<_> =
            own.into_iter().chain([next]).flat_map(Moment::backups).map(|it| it.file_in(&root).path()).collect();
        BackupFile::all(&root)?
            .iter()
            .filter(|file| !needed.contains(&file.path()))
            .try_for_each(BackupFile::remove)?;
        Ok(self.files.forget_before(own.map_or(0, |own| own.outline.version))?)
    }
}

/// Fails unless `change` can be applied to the definitions of version `known`.
fn following(change: Option<Change>, known: u64) -> Result<Change, Error> {
    let lacking = || Error::Refused(format!("it has the definitions of version {known} only"));
    change.filter(|change| change.since <= known).ok_or_else(lacking)
}
