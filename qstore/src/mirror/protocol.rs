//! The requests and replies between the sites, after the handshake. Each request has one reply, in order, and the
//! sender may pipeline requests. `docs/internals/formats.md` describes the protocol.

use std::collections::BTreeMap;

use qlog::{Lrsn, Rba};
use serde::{Deserialize, Serialize};

use super::Error;
use super::state::{BackupName, Moment, Update};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MirrorRequest {
    /// Asks for nothing but a receipt.
    Ping,
    /// Asks where the mirror's copy of each log ends.
    Ends,
    Update(Update),
    /// The frame's data is committed log records. Only records that start at the log's floor may follow a gap.
    Log {
        epoch: u32,
        position: Rba,
        is_floor: bool,
    },
    BeginBackup(BackupName),
    /// The frame's data is items of the backup that was begun, each prefixed with its length.
    Items,
    EndBackup,
    /// Offers a moment, with the definitions that it needs.
    Moment {
        moment: Moment,
        update: Update,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply {
    /// Everything in the request is durable, except for a backup that has not ended yet.
    Done(Receipt),
    /// The mirror closes the connection after `Refused` or `Promoted`.
    Refused(String),
    Promoted,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Receipt {
    /// Whether a promotion would include everything that was sent on this connection.
    pub in_step: bool,
    /// The latest version of the definitions that the mirror has.
    pub version: u64,
    /// The LRSN and the version of its moment.
    pub moment: Option<(Lrsn, u64)>,
    pub answer: Answer,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Answer {
    #[default]
    None,
    Ends(BTreeMap<u32, Rba>),
    /// The moment that was offered is now the mirror's.
    Adopted,
    /// The mirror can adopt the moment once it has these logs, from these positions on, and these backups.
    Lacks {
        logs: BTreeMap<u32, Rba>,
        backups: Vec<BackupName>,
    },
    /// The mirror can't adopt this moment, but may adopt a later one.
    Declined,
}

impl Reply {
    pub fn receipt(self) -> Result<Receipt, Error> {
        match self {
            Self::Done(receipt) => Ok(receipt),
            Self::Refused(why) => Err(Error::Refused(format!("it refuses: {why}"))),
            Self::Promoted => Err(Error::Promoted),
        }
    }
}

impl From<&Error> for Reply {
    fn from(error: &Error) -> Self {
        match error {
            Error::Promoted => Self::Promoted,
            error => Self::Refused(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use super::*;

    fn assert_round_trip<T: Serialize + DeserializeOwned>(heads: Value) {
        let read: Vec<T> = serde_json::from_str(&heads.to_string()).unwrap();
        assert_eq!(serde_json::to_value(read).unwrap(), heads);
    }

    /// Sites of different releases talk to each other, so these never change.
    #[test]
    fn the_heads_of_version_2_stay_as_they_are() {
        let backup = json!({"structure": 100, "number": 2, "writer": 1});
        let base = json!({"number": 2, "writer": 1, "watermarks": {"1": 10}});
        let outline = json!({"version": 5, "term": 1, "structures": {"100": {"generation": 3, "base": base}}});
        let definitions = json!({"last_id": 9, "members": [["QM1", 1]], "users": [], "objects": [], "data_sets": [],
            "running_state": null});
        let update = json!({"outline": outline, "change": {"since": 4, "definitions": definitions, "ids": [9]}});
        let logs = json!({"1": {"floor": 10, "end": 20, "is_whole": false}});
        let moment = json!({"lrsn": 7, "last_epoch": 1, "logs": logs, "outline": outline, "in_step": true});
        assert_round_trip::<MirrorRequest>(json!([
            "ping", "ends", {"update": update}, {"log": {"epoch": 1, "position": 10, "is_floor": true}},
            {"begin_backup": backup}, "items", "end_backup", {"moment": {"moment": moment, "update": update}}
        ]));

        let receipt = json!({"in_step": true, "version": 5, "moment": [7, 5], "answer": "none"});
        assert_round_trip::<Reply>(json!([{"done": receipt}, {"refused": "why"}, "promoted"]));
        let lacks = json!({"logs": {"1": 10}, "backups": [backup]});
        assert_round_trip::<Answer>(json!([{"ends": {"1": 20}}, "adopted", {"lacks": lacks}, "declined"]));
    }
}
