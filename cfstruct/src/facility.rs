//! A Redis server as a coupling facility: checked connections, members' beats, and the keys of whole generations.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, ConnectionAddr};
use tokio::sync::watch;

use crate::Error;
use crate::identity::Identity;
use crate::library;
use crate::sentinel::Sentinels;
use crate::server::{Access, Server};

/// The version of the keys' layout, which every key carries.
const KEY_FORMAT: u32 = 1;
/// How often a facility's Sentinels and its primary are asked how they stand.
const INSPECTION_INTERVAL: Duration = Duration::from_millis(250);
/// How long an inspection waits for a primary, which the Sentinels may replace meanwhile.
const INSPECTION_TIMEOUT: Duration = Duration::from_secs(1);

/// One Redis server or Sentinel set, as used by one group.
#[derive(Clone)]
pub struct Facility {
    /// With Sentinels, only its settings count.
    server: Server,
    sentinels: Option<Arc<Sentinels>>,
    allows_clear_text: bool,
    sightings: watch::Sender<Option<Sighting>>,
    namespace: String,
}

/// What an inspection has found.
enum Sighting {
    /// The Sentinels say that the primary is here.
    Address(ConnectionAddr),
    Fit(Identity),
    Unfit,
}

/// One allocation of a structure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Generation {
    pub structure: u32,
    pub number: u32,
}

/// What a new generation starts from.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The newest epoch when the logs were read. An epoch up to this one that has no watermark below is refused.
    pub horizon: u32,
    pub lrsn: u64,
    /// The epochs still running, with their watermarks.
    pub watermarks: Vec<(u32, u64)>,
    /// Whether those epochs may have handles to put back. Opens for input wait until each has arrived or is fenced.
    pub awaits_arrival: bool,
}

/// A checked connection. It never reconnects and never resends.
pub struct Session {
    pub(crate) connection: MultiplexedConnection,
    facility: Facility,
    address: ConnectionAddr,
    identity: Identity,
    sightings: watch::Receiver<Option<Sighting>>,
}

impl Facility {
    /// `group` keeps the keys of groups that share a server apart. Nothing is connected yet.
    pub fn new(access: &Access<'_>, group: &str) -> Result<Self, Error> {
        let server = Server::new(access.url, access.password, &access.tls)?;
        let sentinels = access.sentinels.iter().map(|url| Server::new(url, access.sentinel_password, &access.tls));
        let sentinels = sentinels.collect::<Result<Vec<_>, _>>()?;
        let has_tls_files = access.tls.ca.is_some() || access.tls.client.is_some();
        if has_tls_files && !server.uses_tls() && !sentinels.iter().any(Server::uses_tls) {
            return Err(Error::Unsuitable("it names files for TLS, so its url must start with rediss://".into()));
        }
        if !access.allows_clear_text {
            let named = if sentinels.is_empty() { std::slice::from_ref(&server) } else { &sentinels };
            named.iter().try_for_each(Server::refuse_clear_text)?;
        }
        let sentinels = match server.host() {
            _ if sentinels.is_empty() => None,
            Some(name) => Some(Arc::new(Sentinels::new(name, sentinels))),
            None => return Err(Error::Unsuitable("with Sentinels, its url must be redis://NAME-OF-PRIMARY".into())),
        };
        Ok(Self {
            server,
            sentinels,
            allows_clear_text: access.allows_clear_text,
            sightings: watch::Sender::new(None),
            namespace: format!("qsg{KEY_FORMAT}:{group}:"),
        })
    }

    pub async fn connect(&self) -> Result<Session, Error> {
        self.connect_with(AsyncConnectionConfig::new()).await
    }

    pub(crate) async fn connect_with(&self, config: AsyncConnectionConfig) -> Result<Session, Error> {
        let server = self.primary().await?;
        let mut connection = server.connect(config).await?;
        let identity = identify(&server, &mut connection).await?;
        library::load(&mut connection).await.map_err(|error| server.unreachable(&error))?;
        let unusable = library::unusable_commands(&mut connection, &self.namespace).await;
        let unusable = unusable.map_err(|error| server.unreachable(&error))?.join(", ");
        if !unusable.is_empty() {
            return Err(Error::Unsuitable(format!(
                "Redis refuses {unusable}: no ACL or rename-command may keep them from keys and channels named qsg*"
            )));
        }
        let (address, sightings) = (server.address().clone(), self.sightings.subscribe());
        Ok(Session { connection, facility: self.clone(), address, identity, sightings })
    }

    /// Goes on checking what a connection checks when it is made, and has every session leave a server that has been
    /// deposed or made unfit. A server or Sentinels that don't answer change nothing.
    pub async fn inspect(&self) -> Infallible {
        let (mut server, mut kept) = (self.sentinels.is_none().then(|| self.server.clone()), None);
        loop {
            if self.sentinels.is_some()
                && let Ok(primary) = self.primary().await
            {
                kept = kept.filter(|_| server.as_ref().is_some_and(|server| server.address() == primary.address()));
                self.sightings.send_replace(Some(Sighting::Address(primary.address().clone())));
                server = Some(primary);
            }
            if let Some(server) = &server {
                match tokio::time::timeout(INSPECTION_TIMEOUT, look_at(server, &mut kept)).await {
                    Ok(Ok(identity)) => drop(self.sightings.send_replace(Some(Sighting::Fit(identity)))),
                    Ok(Err(Error::Unsuitable(_))) if kept.is_some() => {
                        self.sightings.send_replace(Some(Sighting::Unfit));
                    }
                    _ => kept = None,
                }
            }
            tokio::time::sleep(INSPECTION_INTERVAL).await;
        }
    }

    /// The server to connect to, as the Sentinels have it now.
    async fn primary(&self) -> Result<Server, Error> {
        let Some(sentinels) = &self.sentinels else { return Ok(self.server.clone()) };
        let primary = sentinels.primary().await.map(|(host, port)| self.server.at(host, port))?;
        if self.allows_clear_text { Ok(primary) } else { primary.refuse_clear_text().map(|()| primary) }
    }

    /// What every key of a generation starts with. The braces keep them in one Redis Cluster slot.
    pub(crate) fn prefix(&self, generation: Generation) -> String {
        format!("{}{{{}.{}}}:", self.namespace, generation.structure, generation.number)
    }

    fn generation_of(&self, key: &[u8]) -> Option<Generation> {
        let tagged = key.strip_prefix(self.namespace.as_bytes())?.strip_prefix(b"{")?;
        let tag = str::from_utf8(tagged.split(|&byte| byte == b'}').next()?).ok()?;
        let (structure, number) = tag.split_once('.')?;
        Some(Generation { structure: structure.parse().ok()?, number: number.parse().ok()? })
    }
}

async fn look_at(server: &Server, kept: &mut Option<MultiplexedConnection>) -> Result<Identity, Error> {
    let connection = match kept {
        Some(connection) => connection,
        None => kept.insert(server.connect(AsyncConnectionConfig::new()).await?),
    };
    identify(server, connection).await
}

async fn identify(server: &Server, connection: &mut MultiplexedConnection) -> Result<Identity, Error> {
    Identity::of(&redis::cmd("INFO").query_async(connection).await.map_err(|error| server.unreachable(&error))?)
}

impl Session {
    /// Names this Redis process and its line of data.
    pub fn identity(&self) -> String {
        self.identity.to_string()
    }

    /// Why this server may lack something that was written to the one with that [`identity`](Self::identity), if it may.
    pub fn break_since(&self, identity: &str) -> Option<&'static str> {
        self.identity.break_since(&Identity::parse(identity))
    }

    /// Returns once [`Facility::inspect`] has found that this connection should be dropped. A new one tells why.
    pub fn deposed(&self) -> impl Future<Output = ()> + Send + use<> {
        let (mut sightings, address, identity) = (self.sightings.clone(), self.address.clone(), self.identity.clone());
        async move {
            while sightings.changed().await.is_ok() {
                let is_deposed = match &*sightings.borrow_and_update() {
                    Some(Sighting::Address(primary)) => *primary != address,
                    Some(Sighting::Fit(now)) => now.break_since(&identity).is_some(),
                    Some(Sighting::Unfit) => true,
                    None => false,
                };
                if is_deposed {
                    return;
                }
            }
            std::future::pending().await
        }
    }

    /// Records a beat of `epoch`, if one is given, and returns how long ago each epoch last beat.
    pub async fn beat(&mut self, epoch: Option<u32>) -> Result<HashMap<u32, Duration>, Error> {
        let mut command = library::call("beat", &format!("{}beats", self.facility.namespace));
        let ages: Vec<(u32, u64)> = command.arg(epoch.unwrap_or(0)).query_async(&mut self.connection).await?;
        Ok(ages.into_iter().map(|(epoch, age)| (epoch, Duration::from_millis(age))).collect())
    }

    /// The processor time that the server has used since it started.
    pub async fn cpu_time(&mut self) -> Result<Duration, Error> {
        let info: redis::InfoDict = redis::cmd("INFO").arg("cpu").query_async(&mut self.connection).await?;
        let seconds = ["used_cpu_user", "used_cpu_sys"].iter().map(|field| info.get::<f64>(field)).sum::<Option<f64>>();
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or(Error::BadReply)
    }

    /// Makes an empty generation.
    pub async fn create(&mut self, generation: Generation, origin: &Origin) -> Result<(), Error> {
        let mut command = library::call("create", &self.facility.prefix(generation));
        command.arg(generation.number).arg(origin.horizon).arg(origin.lrsn).arg(origin.awaits_arrival);
        Ok(command.arg(&origin.watermarks).exec_async(&mut self.connection).await?)
    }

    /// Deletes the keys of every generation of this group that `is_obsolete` picks.
    pub async fn discard(&mut self, is_obsolete: impl Fn(Generation) -> bool) -> Result<(), Error> {
        let mut cursor = 0u64;
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg("MATCH").arg(format!("{}*", self.facility.namespace)).arg("COUNT").arg(1000);
            let (next, mut keys): (u64, Vec<Vec<u8>>) = scan.query_async(&mut self.connection).await?;
            keys.retain(|key| self.facility.generation_of(key).is_some_and(&is_obsolete));
            if !keys.is_empty() {
                redis::cmd("UNLINK").arg(keys).exec_async(&mut self.connection).await?;
            }
            cursor = next;
            if cursor == 0 {
                return Ok(());
            }
        }
    }
}
