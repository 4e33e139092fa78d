//! Lets tests crash a member at a named step, or disable one of its safeguards. This works only in debug builds: in a
//! release build every function here is empty, and no environment variable is read.
//!
//! - `QSG_CRASH_POINTS` names a directory. A file there with a step's name arms that step: the first member to reach
//!   the step removes the file, and dies as by `kill -9`.
//! - `QSG_WITHOUT` names the safeguard to disable: `fence`, `seal` or `force`.

#[cfg(debug_assertions)]
mod debug;
#[cfg(not(debug_assertions))]
mod release;

#[cfg(debug_assertions)]
pub use debug::*;
#[cfg(not(debug_assertions))]
pub use release::*;
