//! Limits the sockets on one port whose clients have not yet authenticated.
//!
//! A new socket is never refused. At the limit, the oldest socket of the address that has the most is closed, so silent
//! clients can't keep others out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub(crate) struct PendingSockets {
    capacity: usize,
    waiting: Arc<Mutex<Waiting>>,
}

#[derive(Default)]
struct Waiting {
    count: usize,
    last_ticket: u64,
    by_address: HashMap<IpAddr, BTreeMap<u64, CancellationToken>>,
}

/// One socket's slot, which it holds until this is dropped.
pub(crate) struct PendingSocket {
    waiting: Arc<Mutex<Waiting>>,
    address: IpAddr,
    ticket: u64,
    lost: CancellationToken,
}

impl PendingSockets {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, waiting: Arc::default() }
    }

    pub fn enter(&self, address: IpAddr) -> PendingSocket {
        let mut waiting = self.waiting.lock();
        if waiting.count >= self.capacity {
            let oldest = |(address, places): (&IpAddr, &BTreeMap<u64, _>)| {
                Some((places.len(), Reverse(*places.keys().next()?), *address))
            };
            let victim = waiting.by_address.iter().filter_map(oldest).max();
            if let Some((_, Reverse(ticket), address)) = victim
                && let Some(lost) = waiting.remove(address, ticket)
            {
                lost.cancel();
            }
        }
        waiting.count += 1;
        waiting.last_ticket += 1;
        let (ticket, lost) = (waiting.last_ticket, CancellationToken::new());
        waiting.by_address.entry(address).or_default().insert(ticket, lost.clone());
        PendingSocket { waiting: self.waiting.clone(), address, ticket, lost }
    }
}

impl Waiting {
    fn remove(&mut self, address: IpAddr, ticket: u64) -> Option<CancellationToken> {
        let places = self.by_address.get_mut(&address)?;
        let lost = places.remove(&ticket)?;
        if places.is_empty() {
            self.by_address.remove(&address);
        }
        self.count -= 1;
        Some(lost)
    }
}

impl PendingSocket {
    /// Waits until the socket is evicted to make room for a new one. It must then be closed.
    pub async fn lost(&self) {
        self.lost.cancelled().await;
    }
}

impl Drop for PendingSocket {
    fn drop(&mut self) {
        self.waiting.lock().remove(self.address, self.ticket);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_takes_the_oldest_place_of_the_address_with_most() {
        let (pending_sockets, quiet, busy) =
            (PendingSockets::new(3), IpAddr::from([127, 0, 0, 1]), IpAddr::from([127, 0, 0, 2]));
        let mut places = Vec::from([quiet, busy, busy, quiet].map(|address| pending_sockets.enter(address)));
        let lost = |places: &[PendingSocket]| places.iter().map(|place| place.lost.is_cancelled()).collect::<Vec<_>>();
        assert_eq!(lost(&places), [false, true, false, false]);

        places.pop();
        places.push(pending_sockets.enter(busy));
        assert_eq!(lost(&places), [false, true, false, false]);
    }
}
