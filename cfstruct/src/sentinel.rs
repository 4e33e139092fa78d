//! Asking a set of Sentinels which server is the primary.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, RedisResult};

use crate::Error;
use crate::server::Server;

/// How long one Sentinel has to answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

/// The Sentinels that watch one primary.
pub(crate) struct Sentinels {
    primary_name: Arc<str>,
    all: Vec<Arc<Sentinel>>,
}

struct Sentinel {
    server: Server,
    cached: Mutex<Option<MultiplexedConnection>>,
}

/// Where one Sentinel says the primary is.
struct Answer {
    /// Rises with each fail-over.
    config_epoch: u64,
    host: String,
    port: u16,
}

impl Sentinels {
    pub fn new(primary_name: &str, servers: Vec<Server>) -> Self {
        let all = servers.into_iter().map(|server| Arc::new(Sentinel { server, cached: Mutex::default() }));
        Self { primary_name: primary_name.into(), all: all.collect() }
    }

    /// The primary's host and port. A Sentinel that was cut off may still name an old one, so this takes the answer
    /// with the highest config epoch among a majority, or else among all that answer in time.
    pub async fn primary(&self) -> Result<(String, u16), Error> {
        // Spawned, so that a slow Sentinel's connection is still made and cached for the next time.
        let ask = |sentinel: &Arc<Sentinel>| tokio::spawn(sentinel.clone().ask(self.primary_name.clone()));
        let mut asked: FuturesUnordered<_> = self.all.iter().map(ask).collect();
        let (mut answers, mut failures, mut is_silence) = (Vec::new(), Vec::new(), false);
        while answers.len() <= self.all.len() / 2
            && let Some(outcome) = asked.next().await
        {
            match outcome {
                Ok(Ok(answer)) => answers.push(answer),
                Ok(Err(error)) => {
                    is_silence |= error.is_silence();
                    failures.push(error.to_string());
                }
                Err(error) => failures.push(error.to_string()),
            }
        }
        failures.sort();
        let latest = answers.into_iter().max_by_key(|answer| answer.config_epoch);
        latest.map(|answer| (answer.host, answer.port)).ok_or_else(|| {
            let why = format!("no Sentinel names the primary: {}", failures.join("; "));
            if is_silence { Error::Silent(why) } else { Error::Unreachable(why) }
        })
    }
}

impl Sentinel {
    async fn ask(self: Arc<Self>, name: Arc<str>) -> Result<Answer, Error> {
        let silent = |_| Err(Error::Silent(format!("{}: it does not answer", self.server.address())));
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, self.ask_without_timeout(&name)).await.unwrap_or_else(silent);
        if answer.is_err() {
            self.cached.lock().take();
        }
        answer
    }

    async fn ask_without_timeout(&self, name: &str) -> Result<Answer, Error> {
        let cached = self.cached.lock().clone();
        if let Some(mut connection) = cached
            && let Ok(answer) = query(&mut connection, name).await
        {
            return Ok(answer);
        }
        let mut connection = self.server.connect(AsyncConnectionConfig::new()).await?;
        let answer = query(&mut connection, name).await.map_err(|error| {
            // A Sentinel has no code for this but ERR.
            if error.to_string().contains("No such master") {
                let why = format!("it knows no primary named {name:?}, which is the host in the CF's url");
                return Error::Unreachable(format!("{}: {why}", self.server.address()));
            }
            self.server.unreachable(&error)
        })?;
        *self.cached.lock() = Some(connection);
        Ok(answer)
    }
}

async fn query(connection: &mut MultiplexedConnection, name: &str) -> RedisResult<Answer> {
    // The first command gives an address too, but during a fail-over it pairs the new epoch with the old address.
    let mut questions = redis::pipe();
    questions.cmd("SENTINEL").arg("MASTER").arg(name).cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(name);
    let (state, (host, port)): (HashMap<String, String>, _) = questions.query_async(connection).await?;
    let config_epoch = state.get("config-epoch").and_then(|epoch| epoch.parse().ok()).unwrap_or(0);
    Ok(Answer { config_epoch, host, port })
}
