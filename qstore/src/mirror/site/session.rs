//! Stores the requests of one connection. All that arrive during one disk sync share the next sync.
//!
//! All of this blocks on the disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use db2shim::EpochRow;
use parking_lot::Mutex;
use qlog::{BackupWriter, Rba, Replica};

use super::files;
use super::store::MirrorStore;
use crate::mirror::Error;
use crate::mirror::protocol::{Answer, MirrorRequest, Receipt, Reply};
use crate::mirror::state::BackupName;

pub(super) struct Session {
    store: Arc<MirrorStore>,
    /// The term in the sender's last update.
    term: Option<u64>,
    /// The log replicas that were written since the last sync, each with the position up to which to sync it.
    unsynced: BTreeMap<u32, (Arc<Mutex<Replica>>, Rba)>,
    /// This session's own directory for the backup that is arriving.
    incoming: PathBuf,
    backup: Option<(BackupName, BackupWriter)>,
}

impl Session {
    pub fn new(store: Arc<MirrorStore>, number: u64) -> Self {
        let incoming = store.files.incoming().join(number.to_string());
        Self { store, term: None, unsynced: BTreeMap::new(), incoming, backup: None }
    }

    /// A reply to each request, once all are durable.
    pub fn serve(&mut self, requests: impl IntoIterator<Item = (MirrorRequest, Bytes)>) -> Result<Vec<Reply>, Error> {
        self.store.check_fence()?;
        let answers = requests.into_iter().map(|(request, data)| self.take(request, data));
        let answers = answers.collect::<Result<Vec<_>, _>>()?;
        self.sync()?;
        let receipt = self.store.receipt(self.term)?;
        Ok(answers.into_iter().map(|answer| Reply::Done(Receipt { answer, ..receipt.clone() })).collect())
    }

    fn take(&mut self, request: MirrorRequest, data: Bytes) -> Result<Answer, Error> {
        match request {
            MirrorRequest::Ping => {}
            MirrorRequest::Ends => return Ok(Answer::Ends(self.store.ends())),
            MirrorRequest::Update(update) => {
                self.term = Some(update.outline.term);
                self.store.update(update)?;
            }
            MirrorRequest::Log { position: EpochRow::ABANDONED.., .. } => {
                return Err(Error::Refused("no log is that long".into()));
            }
            MirrorRequest::Log { epoch, position, is_floor } => {
                if let Some(replica) = self.store.append(epoch, position, is_floor, &data)? {
                    self.unsynced.insert(epoch, (replica, position + data.len() as u64));
                }
            }
            MirrorRequest::BeginBackup(name) => {
                self.backup = None;
                files::remove_tree(&self.incoming)?;
                files::at(&self.incoming, fs::create_dir(&self.incoming))?;
                self.backup = Some((name, name.file_in(&self.incoming).create()?));
            }
            MirrorRequest::Items => self.add_items(data)?,
            MirrorRequest::EndBackup => {
                let (name, writer) = self.backup.take().ok_or_else(no_backup)?;
                writer.finish()?;
                let (from, root) = (name.file_in(&self.incoming).path(), self.store.files.backups());
                files::at(&from, fs::rename(&from, name.file_in(&root).path()))?;
                files::sync_directory(&root)?;
            }
            MirrorRequest::Moment { moment, update } => {
                self.sync()?;
                self.term = Some(update.outline.term);
                return self.store.offer(moment, update);
            }
        }
        Ok(Answer::None)
    }

    fn add_items(&mut self, mut data: Bytes) -> Result<(), Error> {
        let (_, writer) = self.backup.as_mut().ok_or_else(no_backup)?;
        while !data.is_empty() {
            let length = data.try_get_u32().ok().map(|length| length as usize);
            let length = length.filter(|length| (1..=data.len()).contains(length));
            let length = length.ok_or_else(|| Error::Refused("an item of a backup has a wrong length".into()))?;
            writer.add(&[&data.split_to(length)])?;
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<(), Error> {
        Ok(std::mem::take(&mut self.unsynced).into_values().try_for_each(|(replica, end)| replica.lock().sync(end))?)
    }
}

fn no_backup() -> Error {
    Error::Refused("no backup has been begun".into())
}

impl Drop for Session {
    fn drop(&mut self) {
        // Anything left over is deleted when the receiver next starts.
        let _ = files::remove_tree(&self.incoming);
    }
}
