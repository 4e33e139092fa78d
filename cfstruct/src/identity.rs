//! Whether a Redis server is fit to use, and whether it still holds all that was written to it (storage rule 12).

use std::fmt;

use redis::InfoDict;

use crate::Error;

/// What `INFO` shows of the history of a primary's data. Postgres stores it as text with each generation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    run_id: String,
    replication_id: String,
    /// The counters of what the process has loaded from a primary or an RDB file. Empty if `INFO` lacks them.
    loaded: String,
    evicted_keys: String,
    /// Whether its replication id comes from a promotion. This is not stored.
    promoted: bool,
}

impl Identity {
    /// Fails if the server can't serve as a facility.
    pub fn of(info: &InfoDict) -> Result<Self, Error> {
        let field = |name: &str| info.get::<String>(name).unwrap_or_default();
        let unsuitable = |why: String| Err(Error::Unsuitable(why));
        let (version, policy) = (field("redis_version"), field("maxmemory_policy"));
        if version.split('.').next().and_then(|major| major.parse::<u32>().ok()).is_none_or(|major| major < 7) {
            return unsuitable(format!("Redis {version} is too old: 7.0 or later is needed"));
        }
        if [field("redis_mode"), field("server_mode")].iter().any(|mode| mode == "sentinel") {
            return unsuitable("the server is a Sentinel: list it in `sentinels`".into());
        }
        if field("cluster_enabled") == "1" {
            return unsuitable("Redis is in cluster mode, which is not supported: set cluster-enabled no".into());
        }
        if field("arch_bits") == "32" {
            return unsuitable("Redis is a 32-bit build, whose Lua can't hold a log position: use a 64-bit one".into());
        }
        if let Some(missing) = ["run_id", "master_replid"].into_iter().find(|name| field(name).is_empty()) {
            return unsuitable(format!(
                "INFO shows no {missing}, so a restart or a fail-over would go unseen: use Redis itself, not a proxy"
            ));
        }
        if field("role") != "master" {
            return unsuitable("Redis is a replica, not a primary".into());
        }
        if policy != "noeviction" {
            return unsuitable(format!(
                "Redis has maxmemory-policy {policy}, which would drop messages silently: set it to noeviction"
            ));
        }
        let loaded = ["total_net_repl_input_bytes", "rdb_last_load_keys_loaded"].map(field);
        Ok(Self {
            run_id: field("run_id"),
            replication_id: field("master_replid"),
            loaded: if loaded.iter().any(String::is_empty) { String::new() } else { loaded.join("+") },
            evicted_keys: field("evicted_keys"),
            promoted: field("master_replid2").bytes().any(|digit| digit != b'0'),
        })
    }

    /// Malformed text gives an identity that matches no server.
    pub fn parse(text: &str) -> Self {
        let mut fields = text.split('/').map(str::to_owned);
        let mut next = || fields.next().unwrap_or_default();
        Self { run_id: next(), replication_id: next(), loaded: next(), evicted_keys: next(), promoted: false }
    }

    /// Why this server may lack something that was written to `earlier`, if it may.
    pub fn break_since(&self, earlier: &Self) -> Option<&'static str> {
        // A new replication id alone proves nothing: a primary takes one when its first replica attaches and when it
        // frees its backlog, and keeps its data. A server that was demoted and promoted again shows the promotion until
        // it frees its backlog, and after that its counters of loaded data still give it away.
        let was_always_primary = self.replication_id == earlier.replication_id
            || !self.promoted && !self.loaded.is_empty() && self.loaded == earlier.loaded;
        if self.run_id != earlier.run_id {
            Some("Redis has restarted or failed over")
        } else if !was_always_primary {
            Some("Redis has been a replica meanwhile")
        } else if self.evicted_keys != earlier.evicted_keys {
            Some("Redis has evicted keys")
        } else {
            None
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}/{}", self.run_id, self.replication_id, self.loaded, self.evicted_keys)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRIMARY: &str = "redis_version:7.0.15\nrole:master\nmaxmemory_policy:noeviction\nrun_id:r\nmaster_replid:a\n\
        master_replid2:0000\ntotal_net_repl_input_bytes:0\nrdb_last_load_keys_loaded:0\nevicted_keys:0\n";

    /// `changes` overrides the lines of `PRIMARY` with the same names.
    fn identity(changes: &str) -> Identity {
        Identity::of(&InfoDict::new(&format!("{PRIMARY}{changes}"))).unwrap()
    }

    #[test]
    fn a_server_that_hides_its_history_or_has_small_integers_is_refused() {
        for (change, why) in
            [("run_id:", "no run_id"), ("master_replid:", "no master_replid"), ("arch_bits:32", "32-bit")]
        {
            let refusal = Identity::of(&InfoDict::new(&format!("{PRIMARY}{change}"))).unwrap_err().to_string();
            assert!(refusal.contains(why), "{refusal}");
        }
    }

    #[test]
    fn a_new_replication_id_is_trusted_only_if_nothing_else_has_changed() {
        let continues = |before: &str, after: &str| {
            identity(after).break_since(&Identity::parse(&identity(before).to_string())).is_none()
        };
        assert!(continues("", "master_replid:b"));
        assert!(continues("master_replid2:99", "master_replid2:99"));
        assert!(continues("master_replid2:99", "master_replid:b"));

        assert!(!continues("", "run_id:s"));
        assert!(!continues("", "evicted_keys:1"));
        assert!(!continues("", "master_replid:b\nmaster_replid2:a"));
        assert!(!continues("", "master_replid:b\ntotal_net_repl_input_bytes:200"));
        assert!(!continues("", "master_replid:b\nrdb_last_load_keys_loaded:9"));
        assert!(!continues("total_net_repl_input_bytes:", "master_replid:b\ntotal_net_repl_input_bytes:"));
    }
}
