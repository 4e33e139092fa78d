//! What the hooks do in a debug build.

use std::cell::RefCell;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use nix::sys::signal::{Signal, raise};

static POINTS: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("QSG_CRASH_POINTS").map(PathBuf::from));
static WITHOUT: LazyLock<String> = LazyLock::new(|| std::env::var("QSG_WITHOUT").unwrap_or_default());

/// A guard that kills the process when it is dropped.
pub struct Crash(&'static str);

impl Drop for Crash {
    fn drop(&mut self) {
        // Use a single write, because other members share this stderr.
        let _ =
            std::io::stderr().write_all(format!("process {} crashes at {}\n", std::process::id(), self.0).as_bytes());
        let _ = raise(Signal::SIGKILL);
    }
}

fn claim(step: &'static str) -> Option<Crash> {
    std::fs::remove_file(POINTS.as_ref()?.join(step)).ok().map(|()| Crash(step))
}

/// Crashes here, if a test has asked for that.
pub fn at(step: &'static str) {
    drop(claim(step));
}

/// Like [`at`], but only if `is_taken` is true.
pub fn at_if(is_taken: bool, step: &'static str) {
    if is_taken {
        at(step);
    }
}

/// Crashes partway through a step whose parts run concurrently. If a test has asked for that and there are several
/// parts, this removes the second half of `parts`, and returns a guard that crashes when it is dropped.
#[must_use]
pub fn midway<T>(step: &'static str, parts: &mut Vec<T>) -> Option<Crash> {
    let crash = (parts.len() > 1).then(|| claim(step))??;
    parts.truncate(parts.len() / 2);
    Some(crash)
}

/// Whether a test has disabled this safeguard.
pub fn is_without(safeguard: &str) -> bool {
    *WITHOUT == safeguard
}

/// Whether a test has disabled any safeguard. Background tasks that could hide its absence are then skipped too.
pub fn is_without_any() -> bool {
    !WITHOUT.is_empty()
}

/// If the safeguard is disabled, swaps `bytes` with those of this thread's previous call, like a write-behind cache.
pub fn hold_back_without(safeguard: &str, bytes: &mut Vec<u8>) {
    thread_local!(static HELD: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    if is_without(safeguard) {
        HELD.with_borrow_mut(|held| std::mem::swap(held, bytes));
    }
}
