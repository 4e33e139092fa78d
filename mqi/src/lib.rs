//! The MQI for C and COBOL programs, and for the bindings of other languages. `libmqm` and `libmqicb` export it.
//!
//! - A call blocks on its connection's own socket. Only MQCTL starts a thread.
//! - A call touches only the fields that the version of the caller's structure has.
//! - A null pointer, a wrong StrucId or a stale handle gets a reason code, and no panic reaches the caller.
//! - `unsafe` is in `memory.rs`, which reaches the caller's memory; `entry.rs`, which exports the calls; and
//!   `registry.rs`, which prepares for `fork`.

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")))]
compile_error!("the MQI library is for 64-bit little-endian Linux");

mod callbacks;
pub mod calls;
mod config;
mod connection;
mod descriptors;
mod dispatcher;
pub mod entry;
mod layout;
mod link;
mod memory;
mod message;
mod registry;
mod socket;
mod structure;

use mqwire::Reason;

/// The table's constants and structures, under their names in C.
#[allow(dead_code, non_upper_case_globals, unused_imports, clippy::all, reason = "it is generated")]
mod mq {
    use mqwire::Reason;

    include!(concat!(env!("OUT_DIR"), "/table.rs"));
}

/// How a call has ended: well, with a warning, or in failure.
pub type Outcome = Result<Option<Reason>, Reason>;

fn require(holds: bool, reason: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(reason) }
}

/// Locks a mutex. A panic that has poisoned it was reported by its own call, and must not fail every later one.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
