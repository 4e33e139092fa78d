//! This epoch's connections to the coupling facilities and to the structures in them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use cfstruct::{Generation, Link, ListId, Token};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::opens::{Inputs, Open, Opens};
use super::waiters::Waiters;
use super::{Cf, ConnectedStructure, Fault};

/// The structures that this epoch uses.
pub struct Structures {
    /// By name.
    pub facilities: Arc<BTreeMap<String, Cf>>,
    token: Token,
    /// The generation in use of each structure that is in service.
    pub(super) connected: watch::Sender<HashMap<u32, Arc<ConnectedStructure>>>,
    pub(super) opens: Mutex<Opens>,
    pub(crate) waiters: Arc<Waiters>,
    maintenance: Mutex<HashMap<u32, Arc<tokio::sync::Mutex<()>>>>,
}

impl Structures {
    pub(super) fn new(facilities: Arc<BTreeMap<String, Cf>>, epoch: u32) -> Self {
        Self {
            facilities,
            token: Token::new(epoch),
            connected: watch::Sender::default(),
            opens: Mutex::default(),
            waiters: Arc::default(),
            maintenance: Mutex::default(),
        }
    }

    /// The generation in use, if there is one now.
    pub fn connected(&self, structure: u32) -> Option<Arc<ConnectedStructure>> {
        self.connected.borrow().get(&structure).cloned()
    }

    /// The lock that this epoch holds while it backs up or rebuilds a structure. Postgres excludes other members from
    /// that work, but not other tasks of this member.
    pub fn maintenance_lock(&self, structure: u32) -> Arc<tokio::sync::Mutex<()>> {
        self.maintenance.lock().entry(structure).or_default().clone()
    }

    /// Starts connecting to a generation.
    pub(crate) fn link_to(&self, cf: &Cf, generation: Generation, identity: &str) -> Link {
        let waiters = self.waiters.clone();
        Link::open(&cf.facility, generation, identity, &self.token, move |wake| waiters.wake(wake))
    }

    /// Puts a generation into use, with this epoch's handles and temporary queues registered in it.
    pub(super) fn add(&self, connected: &Arc<ConnectedStructure>) {
        let opens = self.opens.lock();
        opens.restore(connected);
        self.connected.send_modify(|all| drop(all.insert(connected.generation.structure, connected.clone())));
        drop(opens);
        self.waiters.wake_all();
    }

    pub(super) fn remove(&self, connected: &ConnectedStructure) {
        self.connected.send_modify(|all| drop(all.remove(&connected.generation.structure)));
        connected.link.close();
    }

    pub(super) fn remove_all(&self) {
        for connected in self.connected.send_replace(HashMap::new()).values() {
            connected.link.close();
        }
    }

    pub async fn close(&self, Open(handle): Open) {
        let connected = self.opens.lock().remove(handle).and_then(|structure| self.connected(structure));
        if let Some(connected) = connected {
            // If the generation has failed, its handle counts are gone too.
            let _ = connected.link.close_handle(handle).await;
        }
    }

    /// Subscribes to the count of this epoch's input handles on a list.
    pub fn inputs(&self, list: ListId) -> watch::Receiver<Inputs> {
        self.opens.lock().inputs(list)
    }

    /// Records a new handle or temporary queue. Fails if its generation is retired, since the next may already lack it.
    pub(super) fn remember<T>(
        &self,
        connected: &ConnectedStructure,
        add: impl FnOnce(&mut Opens) -> T,
    ) -> Result<(), Fault> {
        let mut opens = self.opens.lock();
        if connected.is_retired() {
            return Err(Fault::Unsettled);
        }
        add(&mut opens);
        Ok(())
    }
}
