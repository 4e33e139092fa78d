//! The calls to Postgres and Redis that the layers above the engine need beside puts, gets and changes.

use std::time::Duration;

use cfstruct::{Claim, EntryId, Header, ListId, ListRef, Marked, Marking, Occasion, TriggerState};
use db2shim::{Error as Db2Error, EventRow, GroupRecord, Withdrawn};
use serde_json::Value;

use super::{Cf, ConnectedStructure, Store};

impl Store {
    /// The group's name and unique id.
    pub fn group(&self) -> &GroupRecord {
        self.db2.group()
    }

    /// Stores a command for another member's epoch to run, and returns the id with which to collect the answer.
    pub async fn relay(&self, epoch: u32, command: &Value) -> Result<i64, Db2Error> {
        self.db2.relay(epoch, command).await
    }

    pub async fn collect_relayed(&self, id: i64) -> Result<Option<Value>, Db2Error> {
        self.db2.collect_relayed(id).await
    }

    pub async fn withdraw_relayed(&self, id: i64) -> Result<Withdrawn, Db2Error> {
        self.db2.withdraw_relayed(id).await
    }

    /// Takes the commands that other members have left for this epoch.
    pub async fn take_relayed(&self) -> Result<Vec<(i64, Value)>, Db2Error> {
        self.db2.take_relayed(self.epoch).await
    }

    pub async fn answer_relayed(&self, id: i64, answer: &Value) -> Result<(), Db2Error> {
        self.db2.answer_relayed(id, answer).await
    }

    /// Tells this member's standbys to end.
    pub async fn dismiss_standbys(&self) -> Result<(), Db2Error> {
        self.db2.dismiss_standbys(self.epoch).await
    }

    pub async fn fail_data_set(&self, structure: u32, generation: u32, owner: u16, why: &str) -> Result<(), Db2Error> {
        self.db2.fail_data_set(structure, generation, owner, why).await.map(drop)
    }

    pub async fn mend_data_set(&self, structure: u32, owner: u16) -> Result<(), Db2Error> {
        self.db2.mend_data_set(structure, owner).await
    }

    /// The epochs whose processes hold their locks in Postgres.
    pub async fn locked_epochs(&self) -> Result<Vec<u32>, Db2Error> {
        self.db2.locked_epochs().await
    }

    /// The latest `most` entries of the timeline, newest first.
    pub async fn timeline(&self, most: u32) -> Result<Vec<EventRow>, Db2Error> {
        self.db2.timeline(most).await
    }

    /// The timeline entries that are buffered in memory until Postgres is back.
    pub fn unrecorded_events(&self) -> Vec<EventRow> {
        self.db2.unrecorded_sightings()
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
        occasion: Occasion,
        written: Claim,
    ) -> Result<Claim, cfstruct::Error> {
        self.link.claim_triggers(list, ranks, occasion, written).await
    }
}
