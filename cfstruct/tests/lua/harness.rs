//! A private Redis server on a Unix socket, and members that use a structure in it.

use std::cell::Cell;
use std::io::ErrorKind;
use std::ops::Deref;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use cfstruct::{
    Access, Apply, Entry, EntryId, Error, Facility, Generation, Got, Header, Limits, Link, ListId, ListRef, MAX_BATCH,
    Origin, Place, Put, Refusal, Search, Stop, Token, Wake,
};
use tempfile::TempDir;
use tokio::sync::{Mutex, mpsc};

/// Only a test that hangs takes this long.
pub const TIME_LIMIT: Duration = Duration::from_secs(60);
pub const QUEUE: ListRef = list(1);
pub const OTHER_QUEUE: ListRef = list(2);
/// The bytes of the structure that each message uses, unless a test says otherwise.
pub const COST: u32 = 100;
pub const NO_LIMITS: Limits =
    Limits { max_depth: u32::MAX, size: 1 << 40, share: 0, capacity: None, triggering_ranks: 0, index: None };
/// A time that no test will reach, in milliseconds since 1970.
pub const FAR_FUTURE_MS: u64 = 1 << 46;

pub const fn list(id: u64) -> ListRef {
    ListRef { id: ListId(id), seen: 1, changed: 1 }
}

/// Runs a scenario on an empty structure in a new server.
pub fn scenario(test: impl AsyncFnOnce(&Structure)) {
    let server = Server::start();
    block_on(async { test(&server.new_structure().await).await });
}

/// The runtime has one thread, so operations that are queued without an `await` between them reach a link together.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(TIME_LIMIT, future).await.expect("the test hangs") })
}

/// A Redis process, which ends when this is dropped.
pub struct Server {
    process: Child,
    directory: TempDir,
    structures: Cell<u32>,
}

impl Server {
    pub fn start() -> Self {
        let directory = TempDir::new().unwrap();
        let spawn = |program| {
            Command::new(program)
                .args(["--port", "0", "--unixsocket", "redis.sock", "--save", "", "--logfile", "redis.log"])
                .current_dir(&directory)
                .stdin(Stdio::null())
                .spawn()
        };
        let process = match spawn("redis-server") {
            Err(error) if error.kind() == ErrorKind::NotFound => spawn("valkey-server"),
            other => other,
        };
        let process = process.expect("these tests need redis-server or valkey-server on the PATH");
        let mut server = Self { process, directory, structures: Cell::new(0) };
        let deadline = Instant::now() + TIME_LIMIT;
        while UnixStream::connect(server.socket()).is_err() {
            if server.process.try_wait().unwrap().is_some() || Instant::now() > deadline {
                panic!("Redis did not start: {:?}", std::fs::read_to_string(server.directory.path().join("redis.log")));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        server
    }

    fn socket(&self) -> PathBuf {
        self.directory.path().join("redis.sock")
    }

    pub async fn new_structure(&self) -> Structure {
        self.structures.set(self.structures.get() + 1);
        let generation = Generation { structure: self.structures.get(), number: 1 };
        let mut session = facility(&self.socket()).connect().await.unwrap();
        session.create(generation, &Origin::default()).await.unwrap();
        Structure { socket: self.socket(), generation, identity: session.identity() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn url(socket: &Path) -> String {
    format!("unix://{}", socket.display())
}

fn facility(socket: &Path) -> Facility {
    Facility::new(&Access { url: &url(socket), ..Access::default() }, "TEST").unwrap()
}

pub struct Structure {
    pub socket: PathBuf,
    generation: Generation,
    identity: String,
}

impl Structure {
    pub fn member(&self, epoch: u32) -> Member {
        self.member_through(&self.socket, epoch)
    }

    /// A member that connects to `socket`, which must lead to this structure's server.
    pub fn member_through(&self, socket: &Path, epoch: u32) -> Member {
        let (sender, wakes) = mpsc::unbounded_channel();
        let on_wake = move |wake: Wake<'_>| {
            if let Wake::Arrivals { list, count: 1.., .. } = wake {
                let _ = sender.send(list);
            }
        };
        let link = Link::open(&facility(socket), self.generation, &self.identity, &Token::new(epoch), on_wake);
        Member { link, epoch, entries: Cell::new(0), wakes: Mutex::new(wakes) }
    }

    /// A connection of the test's own, to look behind the API.
    pub fn redis(&self) -> redis::Connection {
        redis::Client::open(url(&self.socket)).unwrap().get_connection().unwrap()
    }

    pub fn key_prefix(&self) -> String {
        format!("qsg1:TEST:{{{}.{}}}:", self.generation.structure, self.generation.number)
    }

    /// How often the server has run a command, for clients or for the Lua code.
    pub fn calls_of(&self, command: &str) -> u64 {
        let info: redis::InfoDict = redis::cmd("INFO").arg("commandstats").query(&mut self.redis()).unwrap();
        let Some(figures) = info.get::<String>(&format!("cmdstat_{command}")) else { return 0 };
        figures.split(',').find_map(|figure| figure.strip_prefix("calls=")).unwrap().parse().unwrap()
    }
}

/// One epoch's link, with shorthands for messages whose payloads are text.
pub struct Member {
    link: Link,
    pub epoch: u32,
    entries: Cell<u64>,
    wakes: Mutex<mpsc::UnboundedReceiver<ListId>>,
}

impl Deref for Member {
    type Target = Link;

    fn deref(&self) -> &Link {
        &self.link
    }
}

impl Member {
    /// The header of a new persistent message, with no optional part.
    pub fn header(&self, list: ListRef) -> Header {
        self.entries.set(self.entries.get() + 1);
        let id = EntryId::new(self.epoch, self.entries.get());
        let mut msg_id = [0; 24];
        msg_id[..12].copy_from_slice(&id.0);
        Header {
            list: list.id,
            rank: 5,
            id,
            msg_id,
            persistent: true,
            cost: COST,
            sequence: 1,
            last_in_group: true,
            ..Header::default()
        }
    }

    pub async fn try_put(&self, header: Header, limits: Limits, text: &str) -> Result<EntryId, Error> {
        let header = Header { length: text.len() as u32, ..header };
        self.put_one(limits, Put { entry: Entry { header, payload: text.to_owned().into() }, offload_from: None })
            .await?;
        Ok(header.id)
    }

    pub async fn put_one(&self, limits: Limits, put: Put) -> Result<Place, Error> {
        let added = self.put(list(put.entry.header.list.0), limits, vec![put]).await?;
        added.refusal.map_or_else(|| Ok(added.places[0]), |refusal| Err(Error::Refused(refusal)))
    }

    /// Puts a message, and leaves it uncommitted.
    pub async fn put_text(&self, list: ListRef, text: &str) -> EntryId {
        self.try_put(self.header(list), NO_LIMITS, text).await.unwrap()
    }

    /// Puts the messages "0", "1" and so on, and leaves them uncommitted.
    pub async fn put_numbers(&self, list: ListRef, count: usize) -> Vec<EntryId> {
        let entry = |text: String| Entry { header: self.header(list), payload: text.into() };
        let entries: Vec<_> = numbers(count).into_iter().map(entry).collect();
        for batch in entries.chunks(MAX_BATCH) {
            let puts = batch.iter().map(|entry| Put { entry: entry.clone(), offload_from: None });
            assert_eq!(self.put(list, NO_LIMITS, puts.collect()).await.unwrap().places.len(), batch.len());
        }
        entries.iter().map(|entry| entry.header.id).collect()
    }

    /// Puts a message and commits it.
    pub async fn send(&self, header: Header, text: &str) -> EntryId {
        let id = self.try_put(header, NO_LIMITS, text).await.unwrap();
        self.commit(&[id]).await.unwrap();
        id
    }

    pub async fn send_all(&self, list: ListRef, texts: &[&str]) {
        for text in texts {
            self.send(self.header(list), text).await;
        }
    }

    pub async fn find(&self, list: ListRef, search: &Search) -> Option<Entry> {
        let Got { mut locked, stop } = self.get(list, search, &[], 1).await.unwrap();
        let (entry, is_locked) = match stop {
            Stop::Unknown => (locked.remove(0), true),
            Stop::Unlocked(entry) => (*entry, false),
            Stop::Drained => return None,
            Stop::Expired(headers) => panic!("expired: {headers:?}"),
        };
        assert_eq!((is_locked, locked.len()), (u64::from(entry.header.length) < search.lock_below, 0));
        Some(entry)
    }

    /// Locks the first message, and leaves the get uncommitted.
    pub async fn lock_first(&self, list: ListRef) -> Entry {
        self.find(list, &any_message()).await.expect("the list has a message")
    }

    /// Locks every message that a search finds, and returns their texts.
    pub async fn lock_matches(&self, list: ListRef, search: &Search) -> Vec<String> {
        let mut texts = Vec::new();
        while let Some(entry) = self.find(list, search).await {
            texts.push(text(&entry));
        }
        texts
    }

    /// Locks every message, many at a time.
    pub async fn lock_all(&self, list: ListRef) -> Vec<Entry> {
        let mut all = Vec::new();
        loop {
            let Got { locked, stop } = self.get(list, &any_message(), &[], MAX_BATCH).await.unwrap();
            all.extend(locked);
            if stop == Stop::Drained {
                return all;
            }
        }
    }

    /// The messages that can be got, in order. It locks none.
    pub async fn browse(&self, list: ListRef) -> Vec<Entry> {
        let (mut all, mut search) = (Vec::new(), Search::default());
        while let Some(entry) = self.find(list, &search).await {
            search.after = Some(entry.header.order());
            all.push(entry);
        }
        all
    }

    pub async fn texts(&self, list: ListRef) -> Vec<String> {
        self.browse(list).await.iter().map(text).collect()
    }

    /// A list's depth, uncommitted puts and uncommitted gets.
    pub async fn counts(&self, list: ListRef) -> (u64, u64, u64) {
        let status = self.list_status(list.id).await.unwrap();
        (status.depth, status.uncommitted_puts, status.uncommitted_gets)
    }

    /// Waits until the structure announces new messages, and returns their list.
    pub async fn woken(&self) -> ListId {
        self.wakes.lock().await.recv().await.unwrap()
    }
}

/// A search that locks whichever message is first.
pub fn any_message() -> Search {
    Search { lock_below: 1 << 32, ..Search::default() }
}

/// A log record that moves an epoch's watermark from `predecessor` to `position`.
pub fn record(epoch: u32, predecessor: u64, position: u64, ids: &[EntryId]) -> Apply<'_> {
    Apply { epoch, predecessor, position, lrsn: 1000 + position, ids }
}

pub fn text(entry: &Entry) -> String {
    String::from_utf8(entry.payload.to_vec()).unwrap()
}

pub fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

pub fn ids(entries: &[Entry]) -> Vec<EntryId> {
    entries.iter().map(|entry| entry.header.id).collect()
}

/// Why an operation was refused, or `None` if it succeeded.
#[track_caller]
pub fn refusal<T>(outcome: Result<T, Error>) -> Option<Refusal> {
    match outcome {
        Ok(_) => None,
        Err(Error::Refused(refusal)) => Some(refusal),
        Err(error) => panic!("{error}"),
    }
}
