//! The login tokens that have been logged out through any member.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use db2shim::{KEPT_LOGOUTS, LogoutRow};

/// For each user, the expiry time and nonce of each token that was logged out.
#[derive(Debug, Clone, Default)]
pub struct Logouts(HashMap<String, Arc<BTreeSet<(u64, i64)>>>);

impl Logouts {
    pub fn add(&mut self, logout: LogoutRow) {
        let tokens = Arc::make_mut(self.0.entry(logout.user_name).or_default());
        tokens.insert((logout.expires_ms, logout.nonce));
        if tokens.len() > KEPT_LOGOUTS {
            tokens.pop_first();
        }
    }

    /// Whether a token counts as logged out: it is listed, or the user's list is full and it expires before all in it.
    pub fn covers(&self, logout: &LogoutRow) -> bool {
        let token = (logout.expires_ms, logout.nonce);
        self.0.get(&logout.user_name).is_some_and(|tokens| {
            tokens.contains(&token) || tokens.len() == KEPT_LOGOUTS && Some(&token) < tokens.first()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_logouts_revives_no_token_and_ends_nobody_elses() {
        let token = |user: &str, expires_ms| LogoutRow { user_name: user.into(), expires_ms, nonce: 7 };
        let mut logouts = Logouts::default();
        logouts.add(token("app", 10));
        assert_eq!([9, 10, 11].map(|expires_ms| logouts.covers(&token("app", expires_ms))), [false, true, false]);

        (0..KEPT_LOGOUTS as u64).for_each(|number| logouts.add(token("app", 100 + number)));
        assert_eq!([10, 100, 9999].map(|expires_ms| logouts.covers(&token("app", expires_ms))), [true, true, false]);
        assert!(!logouts.covers(&token("admin", 10)));
    }
}
