//! The calls to Postgres and Redis that the layers above the engine need beside puts, gets and changes.

use std::time::Duration;

use cfstruct::{Claim, EntryId, Header, ListId, ListRef, Marked, Marking, Retrigger, TriggerState};
use db2shim::Error as Db2Error;

use super::{Cf, ConnectedStructure, Store};

impl Store {
    /// Tells this member's standbys to end.
    pub async fn dismiss_standbys(&self) -> Result<(), Db2Error> {
        self.db2.dismiss_standbys(self.epoch).await
    }

    pub async fn fail_data_set(&self, structure: u32, generation: u32, owner: u16, why: &str) -> Result<(), Db2Error> {
        self.db2.fail_data_set(structure, generation, owner, why).await.map(drop)
    }

    pub async fn restore_data_set(&self, structure: u32, owner: u16) -> Result<(), Db2Error> {
        self.db2.restore_data_set(structure, owner).await
    }
}

impl Cf {
    /// The processor time that the facility's Redis has used.
    pub async fn cpu_time(&self) -> Result<Duration, cfstruct::Error> {
        self.facility.connect().await?.cpu_time().await
    }
}

impl ConnectedStructure {
    pub async fn depth(&self, list: ListId) -> Result<u64, cfstruct::Error> {
        self.link.depth(list).await
    }

    /// Whether an entry is in the structure, locked or not.
    pub async fn exists(&self, id: EntryId) -> Result<bool, cfstruct::Error> {
        self.link.exists(id).await
    }

    /// Sets or clears the browse marks on a message.
    pub async fn mark(
        &self,
        header: &Header,
        handle: u64,
        marking: Marking,
        serial: u64,
    ) -> Result<Marked, cfstruct::Error> {
        self.link.mark(header, handle, marking, serial).await
    }

    pub async fn trigger_state(&self, list: ListRef, ranks: u8) -> Result<TriggerState, cfstruct::Error> {
        self.link.trigger_state(list, ranks).await
    }

    pub async fn claim_triggers(
        &self,
        list: ListRef,
        ranks: u8,
        retrigger: Retrigger,
        written: Claim,
    ) -> Result<Claim, cfstruct::Error> {
        self.link.claim_triggers(list, ranks, retrigger, written).await
    }
}
