//! Numbers the messages of a run, and checks each one off as it arrives.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytes::{Buf, BufMut, Bytes};
use parking_lot::Mutex;

/// A body begins with its number and the time at which it was made.
pub const MIN_BODY_BYTES: usize = 16;

pub struct Ledger {
    began: Instant,
    /// The random bytes that fill the rest of every body.
    filling: Vec<u8>,
    made: AtomicU64,
    arrivals: Mutex<Arrivals>,
}

#[derive(Default)]
struct Arrivals {
    /// A bitmap of the message numbers that have arrived.
    seen: Vec<u64>,
    first: u64,
    repeated: u64,
}

impl Ledger {
    pub fn new(size: usize) -> Self {
        let filling = rand::random_iter().take(size - MIN_BODY_BYTES).collect();
        Self { began: Instant::now(), filling, made: AtomicU64::new(0), arrivals: Mutex::default() }
    }

    /// The body of a new message, which is then due to arrive.
    pub fn make(&self) -> Bytes {
        let mut body = Vec::with_capacity(MIN_BODY_BYTES + self.filling.len());
        body.put_u64(self.made.fetch_add(1, Ordering::Relaxed));
        body.put_u64(self.began.elapsed().as_nanos() as u64);
        body.put_slice(&self.filling);
        body.into()
    }

    /// Checks off a message whose get has been committed, and returns its age.
    pub fn arrived(&self, mut body: &[u8]) -> Result<Duration> {
        ensure!(body.get(MIN_BODY_BYTES..) == Some(&self.filling), "a message arrived damaged");
        let (number, made_at) = (body.get_u64(), Duration::from_nanos(body.get_u64()));
        ensure!(number < self.made.load(Ordering::Relaxed), "a message arrived that was never sent");
        let (word, bit) = ((number / 64) as usize, 1 << (number % 64));
        let mut arrivals = self.arrivals.lock();
        if arrivals.seen.len() <= word {
            arrivals.seen.resize(word + 1, 0);
        }
        if arrivals.seen[word] & bit == 0 {
            arrivals.first += 1;
        } else {
            arrivals.repeated += 1;
        }
        arrivals.seen[word] |= bit;
        Ok(self.began.elapsed().saturating_sub(made_at))
    }

    /// How many messages have not arrived, and how many arrivals were repeats.
    pub fn balance(&self) -> (u64, u64) {
        let arrivals = self.arrivals.lock();
        (self.made.load(Ordering::Relaxed) - arrivals.first, arrivals.repeated)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_a_repeat_and_damage_all_show() {
        let ledger = Ledger::new(100);
        let bodies: Vec<_> = (0..70).map(|_| ledger.make()).collect();
        assert!(bodies[2..].iter().chain(&bodies[69..]).all(|body| ledger.arrived(body).is_ok()));
        assert_eq!(ledger.balance(), (2, 1));
        assert!(ledger.arrived(&bodies[0][..99]).is_err());
        assert!(ledger.arrived(&[&[0xFF], &bodies[0][1..]].concat()).is_err());
    }
}
