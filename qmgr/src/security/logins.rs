//! Checks passwords, with a rate limit that slows a guesser without delaying other clients.
//!
//! Each pair of an address and a user has a `Lane` with a few permits. A wrong password holds its permit for a second,
//! even if the client disconnects, and a lane hashes one password at a time. So a login waits for at most one hash from
//! each other lane, and for none if the member has already verified that password.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;
use qstore::blocking;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

/// How long a wrong password holds its lane's permit.
const PENALTY: Duration = Duration::from_secs(1);

type Fingerprint = [u8; 32];

pub(super) struct Logins {
    /// A SHA-256 of each user's last good password and stored hash. It saves Argon2 for each session of a JMS client.
    remembered: Mutex<HashMap<String, Fingerprint>>,
    salt: [u8; 32],
    lanes: Mutex<HashMap<(IpAddr, String), Weak<Lane>>>,
    places_per_lane: usize,
    /// Hashing takes a core and 19 MB, so only one password is hashed at a time.
    hashing: Semaphore,
}

struct Lane {
    places: Arc<Semaphore>,
    turn: Semaphore,
}

impl Logins {
    /// `places_per_lane` is how many logins may fail each second, for one address and user.
    pub fn new(places_per_lane: usize) -> Self {
        Self {
            remembered: Mutex::default(),
            salt: rand::random(),
            lanes: Mutex::default(),
            places_per_lane,
            hashing: Semaphore::new(1),
        }
    }

    /// Whether `password` is the one that `hash` was made from. Cancel-safe.
    pub async fn verify(self: &Arc<Self>, address: IpAddr, user: &str, password: &str, hash: &str) -> bool {
        let (logins, lane) = (self.clone(), self.lane(address, user));
        let place = lane.places.clone().acquire_owned().await;
        let (user, password, hash) = (user.to_owned(), password.to_owned(), hash.to_owned());
        let (verdict, is_right) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            let is_right = logins.check(&lane, user, password, hash).await;
            let _ = verdict.send(is_right);
            if !is_right {
                tokio::time::sleep(PENALTY).await;
            }
            drop((place, lane));
        });
        is_right.await.unwrap_or(false)
    }

    fn lane(&self, address: IpAddr, user: &str) -> Arc<Lane> {
        let mut lanes = self.lanes.lock();
        lanes.retain(|_, lane| lane.strong_count() > 0);
        let entry = lanes.entry((address, user.to_owned())).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let lane =
                Arc::new(Lane { places: Arc::new(Semaphore::new(self.places_per_lane)), turn: Semaphore::new(1) });
            *entry = Arc::downgrade(&lane);
            lane
        })
    }

    async fn check(&self, lane: &Lane, user: String, password: String, hash: String) -> bool {
        let digest =
            Sha256::new().chain_update(self.salt).chain_update(&hash).chain_update(&password).finalize().into();
        let is_remembered = || self.remembered.lock().get(&user) == Some(&digest);
        if is_remembered() {
            return true;
        }
        let _turn = lane.turn.acquire().await;
        // Check again: a pool's connections arrive together, and only the first needs to hash.
        if is_remembered() {
            return true;
        }
        let _core = self.hashing.acquire().await;
        let is_right = blocking(move || matches(&password, &hash)).await;
        if is_right {
            self.remembered.lock().insert(user, digest);
        }
        is_right
    }
}

/// Verifies a password against an Argon2 hash. It blocks for tens of milliseconds.
pub(super) fn matches(password: &str, hash: &str) -> bool {
    PasswordHash::new(hash).is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
}

/// Hashes a password with Argon2. It blocks for tens of milliseconds.
pub(super) fn hash(password: &str) -> Result<String, String> {
    Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string()).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_full_lane_holds_back_its_own_logins_alone() {
        let (logins, stored) = (Arc::new(Logins::new(1)), hash("right").unwrap());
        let (guesser, other) = (IpAddr::from(Ipv4Addr::LOCALHOST), IpAddr::from([127, 0, 0, 2]));
        let lane = logins.lane(guesser, "app");

        let started = std::time::Instant::now();
        assert!(!logins.verify(guesser, "app", "wrong", &stored).await);
        let place = lane.places.acquire().await;
        assert!(started.elapsed() >= PENALTY);

        assert!(logins.verify(other, "app", "right", &stored).await);
        assert!(logins.verify(guesser, "admin", "right", &stored).await);
        assert_eq!(logins.verify(guesser, "app", "right", &stored).now_or_never(), None);
        drop(place);
        assert!(logins.verify(guesser, "app", "right", &stored).await);
    }
}
