//! A disk in memory that forgets whatever was not synced, and that can fail from its Nth change on, or under one
//! directory.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use disk::{Disk, DiskFile, Mode, Stamp};
use parking_lot::Mutex;

#[derive(Default)]
struct Content {
    cached: Vec<u8>,
    durable: Vec<u8>,
    /// What a failed sync has marked clean: no later sync makes it durable, unless it is written again.
    discarded: BTreeSet<usize>,
    changes: i64,
}

#[derive(Default)]
struct State {
    /// `None` is a directory.
    names: BTreeMap<PathBuf, Option<Arc<Mutex<Content>>>>,
    durable_names: BTreeMap<PathBuf, Option<Arc<Mutex<Content>>>>,
    changes_left: Option<usize>,
    /// Every change under this directory fails so, once this many more have been made there.
    fault: Option<(PathBuf, io::ErrorKind, usize)>,
    refusals: usize,
    /// These can't be read or listed.
    unreadable: Vec<PathBuf>,
}

impl State {
    fn change(&mut self, path: &Path) -> io::Result<()> {
        match self.fault.as_mut().filter(|(under, ..)| path.starts_with(under)) {
            Some((_, kind, 0)) => {
                self.refusals += 1;
                return Err((*kind).into());
            }
            Some((.., left)) => *left -= 1,
            None => {}
        }
        match &mut self.changes_left {
            Some(0) => return Err(io::Error::other("the power is off")),
            Some(left) => *left -= 1,
            None => {}
        }
        Ok(())
    }

    fn read(&self, path: &Path) -> io::Result<()> {
        if self.unreadable.iter().any(|name| name == path) { Err(io::Error::other("it can't be read")) } else { Ok(()) }
    }

    fn add(&mut self, path: &Path, content: Option<Arc<Mutex<Content>>>) -> io::Result<Option<Arc<Mutex<Content>>>> {
        self.change(path)?;
        let parent = path.parent().unwrap();
        if !is_mount_point(parent) && !self.names.contains_key(parent) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(self.names.entry(path.to_owned()).or_insert(content).clone())
    }
}

/// `/`, `/a`, `/b` and so on, which are always there.
fn is_mount_point(path: &Path) -> bool {
    path.iter().count() <= 2
}

#[derive(Clone, Default)]
pub struct ForgetfulDisk(Arc<Mutex<State>>);

impl ForgetfulDisk {
    pub fn fail_after(&self, changes: Option<usize>) {
        self.0.lock().changes_left = changes;
    }

    /// Fails each change under a directory, after `changes` more there.
    pub fn fail_under(&self, directory: &str, kind: io::ErrorKind, changes: usize) {
        self.0.lock().fault = Some((directory.into(), kind, changes));
    }

    /// Fails each read or listing of these paths, and of no others.
    pub fn fail_reads(&self, paths: &[PathBuf]) {
        self.0.lock().unreadable = paths.to_vec();
    }

    pub fn heal(&self) {
        self.0.lock().fault = None;
    }

    /// How many changes `fail_under` has refused.
    pub fn refusals(&self) -> usize {
        self.0.lock().refusals
    }

    /// Flips a bit, and leaves no other sign of it.
    pub fn rot(&self, path: &Path, offset: usize) {
        self.0.lock().names[path].as_ref().unwrap().lock().cached[offset] ^= 1;
    }

    /// `rm -r`.
    pub fn delete(&self, path: impl AsRef<Path>) {
        let mut state = self.0.lock();
        state.names.retain(|name, _| !name.starts_with(&path));
        state.durable_names.retain(|name, _| !name.starts_with(&path));
    }

    /// Keeps only synced bytes under synced names, and works again.
    pub fn lose_power(&self) {
        let mut state = self.0.lock();
        let durable = state.durable_names.clone();
        state.names = durable.clone();
        state.names.retain(|path, _| path.ancestors().all(|name| is_mount_point(name) || durable.contains_key(name)));
        for content in state.names.values().flatten() {
            let mut content = content.lock();
            content.cached = content.durable.clone();
            content.discarded.clear();
        }
        state.changes_left = None;
    }
}

impl Disk for ForgetfulDisk {
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let content = self.0.lock().names.get(path).cloned().flatten().ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(File(self.clone(), content, path.into())))
    }

    fn create(&self, path: &Path, mode: Mode) -> io::Result<Box<dyn DiskFile>> {
        if mode == Mode::Exclusive && self.0.lock().names.contains_key(path) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let content = self.0.lock().add(path, Some(Arc::default()))?;
        Ok(Box::new(File(self.clone(), content.unwrap(), path.into())))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.0.lock().add(path, None).map(drop)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        let mut state = self.0.lock();
        state.change(path)?;
        let children: Vec<_> =
            state.names.clone().into_iter().filter(|(name, _)| name.parent() == Some(path)).collect();
        state.durable_names.retain(|name, _| name.parent() != Some(path));
        state.durable_names.extend(children);
        Ok(())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let state = self.0.lock();
        state.read(path)?;
        let children = state.names.keys().filter(|name| name.parent() == Some(path));
        Ok(children.map(|name| name.file_name().unwrap().to_str().unwrap().to_owned()).collect())
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.0.lock().change(path)?;
        // The worst case: it is gone at once, ahead of anything that has not been synced.
        self.delete(path);
        Ok(())
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        if self.list(path)?.is_empty() { self.remove_file(path) } else { Err(io::ErrorKind::DirectoryNotEmpty.into()) }
    }

    /// Each of `/a`, `/b` and so on is a file system of its own.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if from.iter().nth(1) != to.iter().nth(1) {
            return Err(io::ErrorKind::CrossesDevices.into());
        }
        let mut state = self.0.lock();
        state.change(to)?;
        let content = state.names.remove(from).ok_or(io::ErrorKind::NotFound)?;
        state.names.insert(to.to_owned(), content);
        Ok(())
    }

    fn stamp(&self, path: &Path) -> io::Result<Stamp> {
        let content = self.0.lock().names.get(path).cloned().flatten().ok_or(io::ErrorKind::NotFound)?;
        let (inode, content) = (Arc::as_ptr(&content) as u64, content.lock());
        Ok(Stamp {
            inode,
            bytes: content.cached.len() as u64,
            modified: SystemTime::UNIX_EPOCH,
            changed: content.changes,
        })
    }
}

struct File(ForgetfulDisk, Arc<Mutex<Content>>, PathBuf);

impl DiskFile for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.0.lock().read(&self.2)?;
        let content = self.1.lock();
        let rest = content.cached.get(offset as usize..).unwrap_or_default();
        let read = rest.len().min(buffer.len());
        buffer[..read].copy_from_slice(&rest[..read]);
        Ok(read)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.0.0.lock().change(&self.2)?;
        let (mut content, written) = (self.1.lock(), offset as usize..offset as usize + bytes.len());
        let size = content.cached.len().max(written.end);
        content.cached.resize(size, 0);
        content.cached[written.clone()].copy_from_slice(bytes);
        content.discarded.retain(|at| !written.contains(at));
        content.changes += 1;
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.1.lock().cached.len() as u64)
    }

    fn set_size(&self, bytes: u64) -> io::Result<()> {
        self.0.0.lock().change(&self.2)?;
        let mut content = self.1.lock();
        content.cached.resize(bytes as usize, 0);
        content.changes += 1;
        Ok(())
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let outcome = self.0.0.lock().change(&self.2);
        let Content { cached, durable, discarded, .. } = &mut *self.1.lock();
        if outcome.is_err() {
            discarded.extend((0..cached.len()).filter(|&at| durable.get(at) != Some(&cached[at])));
            return outcome;
        }
        durable.resize(cached.len(), 0);
        (0..cached.len()).filter(|at| !discarded.contains(at)).for_each(|at| durable[at] = cached[at]);
        Ok(())
    }
}
