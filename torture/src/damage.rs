//! Damages files, but never the last good copy. Each fault returns what it did, or `None` if no file was suitable.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use db2shim::BackupRow;
use parking_lot::Mutex;
use qlog::BackupFile;
use rand::RngExt;
use rand::seq::IteratorRandom;

use super::rig::Rig;
use super::schedule::Random;

/// The most bytes that one fault overwrites.
const MAX_OVERWRITTEN: u64 = 8192;

/// Only this many of the newest log files are candidates for damage, since recovery does not read old ones.
const RECENT_FILES: usize = 12;

/// The files that come in two copies.
#[derive(Clone, Copy, PartialEq)]
pub enum Dual {
    Log,
    Archive,
    Bsds,
    Fence,
}

#[derive(Default)]
pub struct Damage {
    duals: Mutex<Vec<Hit>>,
    /// Nothing repairs a backup. It stays damaged until newer ones have replaced it.
    backups: Mutex<HashSet<PathBuf>>,
}

/// One copy of a file that was damaged.
struct Hit {
    /// Its epoch and name, which stay the same when it is archived.
    file: PathBuf,
    is_first_copy: bool,
    kind: Dual,
}

impl Damage {
    /// Damages one copy of a file, but only if the other holds all of its bytes. So both are never damaged at once.
    pub fn dual(&self, rig: &Rig, kind: Dual, random: &mut Random) -> Option<String> {
        let mut pairs: Vec<_> = pairs(rig).filter(|(path, _)| Dual::of(path) == Some(kind)).collect();
        pairs.sort_by_cached_key(|(path, _)| fs::metadata(path).and_then(|metadata| metadata.modified()).ok());
        let (path, twin) = pairs.into_iter().rev().take(RECENT_FILES).choose(random)?;
        let hit = Hit { file: epoch_and_name(&path), is_first_copy: path.starts_with(&rig.config.log_copies[0]), kind };
        if self.duals.lock().iter().any(|earlier| earlier.rules_out(&hit)) {
            return None;
        }
        let bytes = fs::read(&path).ok()?;
        if !fs::read(twin).ok()?.starts_with(&bytes) {
            return None;
        }
        let done = spoil(&path, random)?;
        self.duals.lock().push(hit);
        Some(done)
    }

    /// Forgets all recorded damage, when the group's files are wiped.
    pub fn forget(&self) {
        self.duals.lock().clear();
        self.backups.lock().clear();
    }

    /// Fails if a damaged log file still differs from its other copy.
    pub fn check_restored(&self, rig: &Rig) -> Result<()> {
        // Skip fences: nothing needs that of a log that has ended, and every commit checks the others.
        let hits = self.duals.lock();
        let hit: HashSet<_> = hits.iter().filter(|hit| hit.kind != Dual::Fence).map(|hit| &hit.file).collect();
        for (path, twin) in pairs(rig).filter(|(path, _)| hit.contains(&epoch_and_name(path))) {
            ensure!(fs::read(&path).ok() == fs::read(&twin).ok(), "{path:?} and {twin:?} still differ");
        }
        Ok(())
    }

    /// Damages a data set segment. Any will do, as the logs and backups hold every persistent body.
    pub fn data_set(rig: &Rig, random: &mut Random) -> Option<String> {
        spoil(&files_under(&rig.config.data.join("smds")).into_iter().choose(random)?, random)
    }

    pub async fn backup(&self, rig: &Rig, random: &mut Random) -> Option<String> {
        let (records, root) = (rig.records().await.ok()?, rig.config.data.join("backups"));
        let path = |row: &BackupRow| BackupFile::new(&root, row.structure, row.number, row.epoch).path();
        let mut damaged = self.backups.lock();
        let all_sound = |structure| records.backups_of(structure).all(|row| !damaged.contains(&path(row)));
        let victim = path(records.backups.iter().filter(|row| all_sound(row.structure)).choose(random)?);
        let done = spoil(&victim, random)?;
        damaged.insert(victim);
        Some(done)
    }
}

impl Hit {
    /// Whether two hits could disable both copies. A damaged fence disables its whole copy, for an unknown time.
    fn rules_out(&self, other: &Self) -> bool {
        let is_other_copy = self.file.parent() == other.file.parent() && self.is_first_copy != other.is_first_copy;
        is_other_copy && [self.kind, other.kind].contains(&Dual::Fence)
    }
}

impl Dual {
    fn of(path: &Path) -> Option<Self> {
        let is_archived = path.ancestors().nth(2)?.ends_with("archive");
        match path.extension().is_some_and(|extension| extension == "log") {
            true => Some(if is_archived { Self::Archive } else { Self::Log }),
            false if path.ends_with("fence") => Some(Self::Fence),
            false => path.ends_with("bsds").then_some(Self::Bsds),
        }
    }
}

/// Each file of each log copy, with the path that its twin should have.
fn pairs(rig: &Rig) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let copies = &rig.config.log_copies;
    copies.iter().zip(copies.iter().rev()).flat_map(|(copy, other)| {
        let with_twin = move |path: PathBuf| Some((path.clone(), other.join(path.strip_prefix(copy).ok()?)));
        files_under(copy).into_iter().filter_map(with_twin)
    })
}

fn epoch_and_name(path: &Path) -> PathBuf {
    path.iter().skip(path.iter().count().saturating_sub(2)).collect()
}

/// Deletes, truncates or overwrites a file.
fn spoil(path: &Path, random: &mut Random) -> Option<String> {
    let file = File::options().write(true).open(path).ok()?;
    let size = file.metadata().ok()?.len();
    let at = random.random_range(0..size.max(1));
    let (done, what) = match random.random_range(0..3) {
        0 => (fs::remove_file(path), "deleted".to_owned()),
        1 if size > 0 => (file.set_len(at), format!("truncated from {size} bytes to {at}")),
        _ => {
            let mut noise = vec![0u8; random.random_range(1..=(size - at).clamp(1, MAX_OVERWRITTEN)) as usize];
            random.fill(&mut noise[..]);
            (file.write_all_at(&noise, at), format!("overwritten for {} bytes from {at}", noise.len()))
        }
    };
    done.ok().map(|()| format!("{} is {what}", path.display()))
}

/// Every file below a directory, in order of name.
pub fn files_under(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}
