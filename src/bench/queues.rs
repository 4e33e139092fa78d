//! The queues of one run.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use qclient::Connection;
use qclient::constants::MAX_MSG_LENGTH;

use super::{Plan, Work};

/// How long a queue may stay in use after its clients have gone.
const RELEASE_WAIT: Duration = Duration::from_secs(10);
const RELEASE_POLL: Duration = Duration::from_millis(50);

pub struct Queues {
    pub requests: Vec<String>,
    /// A reply queue for each request queue, or none unless the work is request and reply.
    pub replies: Vec<String>,
}

impl Queues {
    pub fn named_for(plan: &Plan) -> Self {
        let run: u32 = rand::random();
        let names = |kind| (1..=plan.queues).map(|number| format!("QSG.BENCH.{run:08X}.{kind}{number}")).collect();
        Self {
            requests: names("Q"),
            replies: if plan.work == Work::RequestReply { names("REPLY") } else { Vec::new() },
        }
    }

    pub async fn define(&self, admin: &mut Connection, structures: &[String]) -> Result<()> {
        for names in [&self.requests, &self.replies] {
            let mut structures = structures.iter().map(|name| name.to_uppercase().replace('\'', "''")).cycle();
            for name in names {
                let home = structures.next().map(|name| format!("CFSTRUCT('{name}')")).unwrap_or_default();
                let command = format!(
                    "DEFINE QLOCAL({name}) QSGDISP(SHARED) {home} SHARE DEFSOPT(SHARED) INDXTYPE(CORRELID) \
                     MAXDEPTH(999999999) MAXMSGL({MAX_MSG_LENGTH}) DESCR('Made by qsg bench')"
                );
                let response = admin.command(&command).await?;
                ensure!(
                    response.succeeded(),
                    "cannot define a queue for the run:\n{}",
                    response.to_string().trim_end()
                );
            }
        }
        Ok(())
    }

    /// Deletes the run's queues, ignoring any that do not exist.
    pub async fn delete(&self, admin: &mut Connection) -> Result<()> {
        let deadline = Instant::now() + RELEASE_WAIT;
        for name in self.requests.iter().chain(&self.replies) {
            let command = format!("DELETE QLOCAL({name}) QSGDISP(SHARED) PURGE IGNSTATE(YES)");
            loop {
                let response = admin.command(&command).await?;
                if response.succeeded() {
                    break;
                }
                ensure!(Instant::now() < deadline, "cannot delete {name}:\n{}", response.to_string().trim_end());
                tokio::time::sleep(RELEASE_POLL).await;
            }
        }
        Ok(())
    }
}
