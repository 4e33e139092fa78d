//! Open handles, which a structure counts for the whole group. This epoch remembers its own, to put them back after
//! a rebuild.

use std::collections::HashMap;

use cfstruct::{DefineMode, ListId, ListRef, OpenMode, Owner, Temporary};
use tokio::sync::watch;

use super::{ConnectedStructure, Fault, Queue, Store, StructureRef};

/// The handles and temporary queues that this epoch must register again in a new generation.
#[derive(Default)]
pub(super) struct Opens {
    handles: HashMap<u64, (u32, ListId, OpenMode)>,
    /// Keyed by the owner's id, which is also the list's id unless the queue was adopted.
    pub(super) temporaries: HashMap<ListId, (Temporary, Owner)>,
    temporaries_made: u32,
    subscriptions_made: u32,
    /// The input handle counts, only for the lists that [`inputs`](Self::inputs) has been called for.
    inputs: HashMap<ListId, watch::Sender<Inputs>>,
}

/// This epoch's handles for input on one list.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub count: usize,
    /// How many times the count has risen from zero.
    pub first_opens: u64,
}

/// A handle that is registered in its structure. Close it with [`Structures::close`](super::Structures::close).
#[must_use]
pub struct Open(pub(super) u64);

impl Open {
    /// The handle's number in its structure.
    pub fn number(&self) -> u64 {
        self.0
    }
}

impl Opens {
    /// An id that none of this epoch's temporary queues has, nor their owners.
    pub(super) fn next_temporary(&mut self, epoch: u32) -> ListId {
        loop {
            self.temporaries_made = self.temporaries_made.wrapping_add(1);
            let id = ListId::temporary(epoch, self.temporaries_made);
            if !self.temporaries.contains_key(&id) {
                return id;
            }
        }
    }

    pub(super) fn next_managed(&mut self, epoch: u32) -> ListId {
        self.subscriptions_made = self.subscriptions_made.wrapping_add(1);
        ListId::managed(epoch, self.subscriptions_made)
    }

    fn add(&mut self, handle: u64, structure: u32, list: ListId, mode: OpenMode) {
        self.handles.insert(handle, (structure, list, mode));
        if let Some(inputs) = self.inputs.get(&list).filter(|_| mode.input) {
            inputs.send_modify(|inputs| {
                inputs.first_opens += u64::from(inputs.count == 0);
                inputs.count += 1;
            });
        }
    }

    /// Returns the handle's structure.
    pub(super) fn remove(&mut self, handle: u64) -> Option<u32> {
        let (structure, list, mode) = self.handles.remove(&handle)?;
        if let Some(inputs) = self.inputs.get(&list).filter(|_| mode.input) {
            inputs.send_modify(|inputs| inputs.count -= 1);
        }
        Some(structure)
    }

    pub(super) fn inputs(&mut self, list: ListId) -> watch::Receiver<Inputs> {
        let Self { handles, inputs, .. } = self;
        inputs.retain(|_, sender| !sender.is_closed());
        let count = || handles.values().filter(|(_, open, mode)| *open == list && mode.input).count();
        inputs.entry(list).or_insert_with(|| watch::Sender::new(Inputs { count: count(), first_opens: 0 })).subscribe()
    }

    pub(super) fn restore(&self, ConnectedStructure { link, generation, .. }: &ConnectedStructure) {
        if generation.structure == StructureRef::Temporary.id() {
            for (temporary, owner) in self.temporaries.values() {
                drop(link.define_temporary(temporary, DefineMode::Make(*owner)));
            }
        }
        for (&handle, &(structure, list, mode)) in &self.handles {
            if structure == generation.structure {
                link.restore_handle(list, handle, mode);
            }
        }
        link.report_restored();
    }
}

impl Store {
    /// Registers a handle in the structure. Fails with OBJECT_IN_USE if it clashes with exclusive input on any member.
    pub async fn open_handle(&self, queue: &Queue, mode: OpenMode) -> Result<Open, Fault> {
        self.open_list(&queue.structure_ref, queue.list, mode, |error| queue.fault(error)).await
    }

    pub(super) async fn open_list(
        &self,
        structure_ref: &StructureRef,
        list: ListRef,
        mode: OpenMode,
        to_fault: impl FnOnce(cfstruct::Error) -> Fault,
    ) -> Result<Open, Fault> {
        let (connected, handle) = (self.structure(structure_ref).await?, self.next_serial());
        connected.link.open_handle(list, handle, mode).await.map_err(to_fault)?;
        self.structures.remember(&connected, |opens| opens.add(handle, structure_ref.id(), list.id, mode))?;
        Ok(Open(handle))
    }
}
