//! The shared file system, as logs and data sets use it. Knows nothing of what their files hold.
//!
//! It may be NFS, whose clients cache names and pages. [`Disk`] has the calls that get past those caches, and tests put
//! a disk that fails, forgets or caches behind it.

mod local;
mod mounts;
#[cfg(feature = "nfs-model")]
pub mod nfs_model;

use std::io;
use std::path::Path;
use std::time::SystemTime;

pub use local::LocalDisk;
pub use mounts::unsafe_mount_option;

/// Names and directories. Nothing is durable until the directory that holds it is synced.
pub trait Disk: Send + Sync {
    /// Opens a file or a directory to read, which makes an NFS client revalidate what it has cached of it.
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    /// Opens a file to write, creating it if need be, and keeps what it holds.
    fn create(&self, path: &Path, mode: Mode) -> io::Result<Box<dyn DiskFile>>;
    /// Makes one directory. That it already exists is no error.
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    fn sync_dir(&self, path: &Path) -> io::Result<()>;
    /// The names in a directory.
    fn list(&self, path: &Path) -> io::Result<Vec<String>>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    /// Removes a directory, which must be empty.
    fn remove_dir(&self, path: &Path) -> io::Result<()>;
    /// Moves a file, which works only within one file system.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn stamp(&self, path: &Path) -> io::Result<Stamp>;

    /// Like [`open`](Self::open), and finds a file that another host has only just made.
    fn open_fresh(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        past_cached_absence(self, path, || self.open(path))
    }

    /// Like [`list`](Self::list), and finds a directory that another host has only just made.
    fn list_fresh(&self, path: &Path) -> io::Result<Vec<String>> {
        past_cached_absence(self, path, || self.list(path))
    }

    /// Makes a directory durably, with any that are missing between `top` and it. Nothing above `top` is made, so
    /// a file system that is not mounted is not replaced by an empty one.
    fn create_dirs(&self, top: &Path, path: &Path) -> io::Result<()> {
        let mut directories: Vec<_> = path.ancestors().take_while(|directory| directory.starts_with(top)).collect();
        directories.reverse();
        for directory in directories {
            self.create_dir(directory)?;
            directory.parent().map_or(Ok(()), |parent| self.sync_dir(parent))?;
        }
        Ok(())
    }
}

/// How a file is opened to write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// For a file that only this host writes.
    Cached,
    /// For one that another host may be writing too. Otherwise an NFS client may send a whole page for a write to part
    /// of it, and so put back the old bytes beside the new.
    WriteThrough,
    /// Like [`Cached`](Self::Cached), but fails if the file exists.
    Exclusive,
}

/// What can be learnt of a file without reading it. It differs once the file has been changed or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub inode: u64,
    pub bytes: u64,
    pub modified: SystemTime,
    /// Moves with every change, even one that sets `modified` back.
    pub changed: i64,
}

/// An open file. Nothing written is durable until it is synced.
pub trait DiskFile: Send {
    /// Fills as much of `buffer` as the file holds, and returns how much that was.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn size(&self) -> io::Result<u64>;
    fn set_size(&self, bytes: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// Lets other hosts read what was written. NFS sends it now, and only this reports that it could not.
    fn close(self: Box<Self>) -> io::Result<()>;
    /// Starts on the work of a sync, so that two files can be on their way to the disk at once. It promises nothing.
    fn begin_sync(&self) {}
}

/// An NFS client remembers that a name was missing until it next revalidates the directory, which an open makes it do.
fn past_cached_absence<T>(disk: &(impl Disk + ?Sized), path: &Path, look: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match look() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let directories: Vec<_> = path.ancestors().skip(1).collect();
            // One that can't be opened fails the second look too, if it matters.
            directories.into_iter().rev().for_each(|directory| drop(disk.open(directory)));
            look()
        }
        found => found,
    }
}

/// Treats "it isn't there" as success.
pub fn or_absent<T: Default>(result: io::Result<T>) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        other => other,
    }
}
