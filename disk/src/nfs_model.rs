//! A model of one NFS client for tests, with a local directory as the server. It has Linux's worst-case caching:
//!
//! - A name that was missing stays so until its directory is opened, or this client makes it.
//! - A file's content is as it was when it was opened.
//! - A cached write reaches the server at a sync or a close, as whole pages of this client's copy.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::{Disk, DiskFile, LocalDisk, Mode, Stamp};

const PAGE_BYTES: usize = 4096;

type Hook = Box<dyn FnOnce() + Send>;

/// One host's view of the files.
#[derive(Default)]
pub struct NfsClient {
    missing: Mutex<HashSet<PathBuf>>,
    hook: Mutex<Option<(&'static str, Hook)>>,
}

impl NfsClient {
    /// Runs `other_host` just after this client next opens a file with that extension to write.
    pub fn after_opening(&self, extension: &'static str, other_host: impl FnOnce() + Send + 'static) {
        *self.hook.lock() = Some((extension, Box::new(other_host)));
    }

    fn look_up(&self, path: &Path) -> io::Result<()> {
        let mut missing = self.missing.lock();
        let absent = path.ancestors().filter(|name| missing.contains(*name) || !name.exists()).last();
        let Some(absent) = absent else { return Ok(()) };
        missing.insert(absent.to_owned());
        Err(io::ErrorKind::NotFound.into())
    }

    /// Creating a name always goes to the server, even if the name was cached as missing.
    fn make(&self, path: &Path) -> io::Result<()> {
        self.missing.lock().remove(path);
        path.parent().map_or(Ok(()), |parent| self.look_up(parent))
    }
}

impl Disk for NfsClient {
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        self.look_up(path)?;
        self.missing.lock().retain(|name| name.parent() != Some(path));
        let server = LocalDisk.open(path)?;
        if path.is_dir() { Ok(server) } else { CachedFile::open(server, Mode::Cached) }
    }

    fn create(&self, path: &Path, mode: Mode) -> io::Result<Box<dyn DiskFile>> {
        self.make(path)?;
        let file = CachedFile::open(LocalDisk.create(path, mode)?, mode)?;
        let hook =
            self.hook.lock().take_if(|(wanted, _)| path.extension().is_some_and(|extension| extension == *wanted));
        if let Some((_, other_host)) = hook {
            other_host();
        }
        Ok(file)
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.make(path).and_then(|()| LocalDisk.create_dir(path))
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.open(path).map(drop)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        self.open(path).and_then(|_| LocalDisk.list(path))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.look_up(path).and_then(|()| LocalDisk.remove_file(path))
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.look_up(path).and_then(|()| LocalDisk.remove_dir(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.look_up(from).and_then(|()| self.make(to)).and_then(|()| LocalDisk.rename(from, to))
    }

    fn stamp(&self, path: &Path) -> io::Result<Stamp> {
        self.look_up(path).and_then(|()| LocalDisk.stamp(path))
    }
}

struct CachedFile {
    server: Box<dyn DiskFile>,
    mode: Mode,
    content: Mutex<Vec<u8>>,
    dirty_pages: Mutex<BTreeSet<usize>>,
}

impl CachedFile {
    fn open(server: Box<dyn DiskFile>, mode: Mode) -> io::Result<Box<dyn DiskFile>> {
        let mut content = vec![0; server.size()? as usize];
        server.read_at(&mut content, 0)?;
        Ok(Box::new(Self { server, mode, content: content.into(), dirty_pages: Mutex::default() }))
    }
}

impl DiskFile for CachedFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut self.content.lock().get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let (mut content, written) = (self.content.lock(), offset as usize..offset as usize + bytes.len());
        let size = content.len().max(written.end);
        content.resize(size, 0);
        content[written.clone()].copy_from_slice(bytes);
        if self.mode == Mode::WriteThrough {
            return self.server.write_at(bytes, offset);
        }
        self.dirty_pages.lock().extend(written.start / PAGE_BYTES..written.end.div_ceil(PAGE_BYTES));
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.content.lock().len() as u64)
    }

    fn set_size(&self, bytes: u64) -> io::Result<()> {
        self.sync()?;
        self.content.lock().resize(bytes as usize, 0);
        self.server.set_size(bytes)
    }

    fn sync(&self) -> io::Result<()> {
        let (content, dirty) = (self.content.lock(), std::mem::take(&mut *self.dirty_pages.lock()));
        let mut pages = content.chunks(PAGE_BYTES).enumerate().filter(|(number, _)| dirty.contains(number));
        pages.try_for_each(|(number, page)| self.server.write_at(page, (number * PAGE_BYTES) as u64))
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        self.sync()
    }
}
