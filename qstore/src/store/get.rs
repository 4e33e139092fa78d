//! Getting a message: finding and perhaps locking its entry, then reading its body (storage rules 1 and 18).

use std::sync::Arc;

use cfstruct::{Entry, EntryId, Get, Search};
use mqwire::Reason;
use smds::Pointer;

use super::unit::Hold;
use super::{ConnectedStructure, Fault, Message, Queue, Store, Unreadable, blocking};
use crate::error::MqError;

/// A message on a queue.
pub struct Found {
    pub message: Message,
    /// The entry's lock, if the search took one. The get takes effect only once a unit adopts the lock.
    pub hold: Option<Hold>,
}

impl Found {
    /// Unlocks the message if it is locked, and waits until other members can see that.
    pub async fn release(self) {
        if let Some(hold) = self.hold {
            hold.release().await;
        }
    }
}

impl Store {
    /// The first message that matches. Expired ones that lie before it are discarded.
    pub async fn get(self: &Arc<Self>, queue: &Queue, search: &Search) -> Result<Option<Found>, Fault> {
        self.get_among(&self.structure(&queue.structure_ref).await?, queue, search, &[]).await
    }

    /// Locks the message at the head of a queue, whether or not it is due.
    pub async fn take(&self, queue: &Queue) -> Result<Option<(Message, Hold)>, Fault> {
        let connected = self.structure(&queue.structure_ref).await?;
        let taken = connected.link.take(queue.list, 1).await.map_err(|error| queue.fault(error))?;
        let Some(header) = taken.first() else { return Ok(None) };
        let hold = Hold::new(&connected, header);
        let entry = connected.link.entry(header.id).await?.ok_or(Fault::Unsettled)?;
        Ok(Some((read(&connected, entry).await?.ok_or(Fault::Unsettled)?, hold)))
    }

    /// The first message that matches. If `choices` is not empty, only those entries are considered.
    pub(super) async fn get_among(
        self: &Arc<Self>,
        connected: &Arc<ConnectedStructure>,
        queue: &Queue,
        search: &Search,
        choices: &[EntryId],
    ) -> Result<Option<Found>, Fault> {
        loop {
            match connected.link.get(queue.list, search, choices).await.map_err(|error| queue.fault(error))? {
                Get::None => return Ok(None),
                Get::Expired(headers) => self.expire(connected, &headers).await?,
                Get::Found { entry, locked } => {
                    let hold = locked.then(|| Hold::new(connected, &entry.header));
                    if let Some(message) = read(connected, entry).await? {
                        return Ok(Some(Found { message, hold }));
                    }
                }
            }
        }
    }
}

/// Reads an entry's message. `None` if the message was got meanwhile and its offloaded body has been deleted.
pub async fn read(connected: &Arc<ConnectedStructure>, entry: Entry) -> Result<Option<Message>, Fault> {
    read_start(connected, entry, usize::MAX).await
}

/// Like [`read`], but takes no more than `most` bytes from a data set.
pub(super) async fn read_start(
    connected: &Arc<ConnectedStructure>,
    entry: Entry,
    most: usize,
) -> Result<Option<Message>, Fault> {
    let id = entry.header.id;
    let owner = Pointer::ending(&entry.payload).filter(|_| entry.header.segment != 0).map(|pointer| pointer.owner);
    let read = match owner {
        None => Message::from_entry(entry, &connected.data_sets),
        Some(owner) => {
            connected.access.admit(owner)?;
            // Reserve no memory for XA branch headers and channel sync records: they must not wait behind messages.
            let length = if entry.header.doubt.is_some() { 0 } else { most.min(entry.header.length as usize) };
            let (reservation, connected) = (connected.memory.reserve(length).await?, connected.clone());
            let read = move || {
                let message = Message::start_of(entry, &connected.data_sets, most)?;
                Ok(Message { body: reservation.hold(message.body), ..message })
            };
            blocking(read).await
        }
    };
    match read {
        Ok(message) => Ok(Some(message)),
        Err(Unreadable::DataSet(error)) if error.is_loss() => {
            if !connected.link.exists(id).await? {
                return Ok(None);
            }
            Err(connected.access.report_loss(owner.unwrap_or_default(), &error))
        }
        Err(error @ Unreadable::Format(_)) => {
            Err(MqError::new(Reason::OBJECT_LEVEL_INCOMPATIBLE, error.to_string()).into())
        }
        Err(error) => Err(MqError::new(Reason::DATA_SET_NOT_AVAILABLE, error.to_string()).into()),
    }
}
