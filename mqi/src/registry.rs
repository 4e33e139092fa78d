//! The process's connections and message handles, by their numbers. A number is not used twice.
//!
//! The child of a `fork` starts with none. It closes its copies of the sockets, or a member would not notice the
//! parent's death, and would keep its unit of work open.

use std::any::Any;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once};

use crate::lock;

/// A connection or a message handle. This module does not know their types.
type Object = Arc<dyn Any + Send + Sync>;

/// The most connections and message handles of one process together.
const MAX_OBJECTS: usize = 1_000_000;

struct Registry {
    /// Each with the connection that it goes with, or 0. Connections have the numbers that fit an MQLONG.
    objects: BTreeMap<i64, (i32, Object)>,
    last_connection: i32,
    last_message: i64,
    sockets: BTreeSet<RawFd>,
    /// The parent's objects. They are never dropped, as their sockets are closed and their locks may be held.
    inherited: Vec<BTreeMap<i64, (i32, Object)>>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    objects: BTreeMap::new(),
    last_connection: 0,
    last_message: 1 << 32,
    sockets: BTreeSet::new(),
    inherited: Vec::new(),
});
static FORKS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// The lock, which the thread that forks holds meanwhile, so that the child has a whole registry.
    static FORKING: Cell<Option<MutexGuard<'static, Registry>>> = const { Cell::new(None) };
}

#[expect(unsafe_code, reason = "only the C library can tell of a fork")]
fn registry() -> MutexGuard<'static, Registry> {
    extern "C" fn before_fork() {
        let _ = FORKING.try_with(|held| held.set(Some(lock(&REGISTRY))));
    }
    extern "C" fn in_parent() {
        let _ = FORKING.try_with(Cell::take);
    }
    extern "C" fn in_child() {
        let Ok(Some(mut registry)) = FORKING.try_with(Cell::take) else { return };
        for socket in std::mem::take(&mut registry.sockets) {
            // SAFETY: Its owner is in `inherited`, or belongs to a thread that the child lacks or that `forks` stops.
            unsafe { nix::libc::close(socket) };
        }
        let objects = std::mem::take(&mut registry.objects);
        registry.inherited.push(objects);
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    static HANDLERS: Once = Once::new();
    // SAFETY: The handlers take no arguments and don't unwind, and the C library drops them if this one is unloaded.
    HANDLERS.call_once(|| _ = unsafe { nix::libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) });
    lock(&REGISTRY)
}

/// How many forks lie between the first process that used the library and this one.
pub(crate) fn forks() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

pub(crate) fn add_socket(socket: RawFd) {
    registry().sockets.insert(socket);
}

pub(crate) fn remove_socket(socket: RawFd) {
    registry().sockets.remove(&socket);
}

/// A number for a new connection. `None` if the process has too many.
pub(crate) fn next_connection() -> Option<i32> {
    let mut registry = registry();
    registry.last_connection =
        registry.last_connection.checked_add(1).filter(|_| registry.objects.len() < MAX_OBJECTS)?;
    Some(registry.last_connection)
}

pub(crate) fn add_connection(hconn: i32, connection: Object) {
    registry().objects.insert(hconn.into(), (hconn, connection));
}

/// Adds a message handle, which goes with a connection unless that is 0. `None` if the process has too many.
pub(crate) fn add_message(hconn: i32, message: Object) -> Option<i64> {
    let mut registry = Some(registry()).filter(|registry| registry.objects.len() < MAX_OBJECTS)?;
    registry.last_message += 1;
    let hmsg = registry.last_message;
    registry.objects.insert(hmsg, (hconn, message));
    Some(hmsg)
}

/// The object with a number, and the connection that it goes with.
pub(crate) fn find<T: Any + Send + Sync>(number: i64) -> Option<(i32, Arc<T>)> {
    let (hconn, object) = registry().objects.get(&number).cloned()?;
    Some((hconn, object.downcast().ok()?))
}

pub(crate) fn connections<T: Any + Send + Sync>() -> Vec<Arc<T>> {
    let all: Vec<_> = registry().objects.range(..=i64::from(i32::MAX)).map(|(_, it)| it.1.clone()).collect();
    all.into_iter().filter_map(|object| object.downcast().ok()).collect()
}

pub(crate) fn remove_message(hmsg: i64) {
    registry().objects.remove(&hmsg);
}

/// Removes a connection, and its message handles.
pub(crate) fn remove_connection(hconn: i32) {
    // They are dropped after the lock, which a socket's drop takes.
    let _removed: Vec<_> = registry().objects.extract_if(.., |_, (owner, _)| *owner == hconn).collect();
}
