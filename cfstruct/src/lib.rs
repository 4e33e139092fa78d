//! Coupling facility list structures on Redis. Knows nothing of logs, data sets, definitions or what a payload holds.
//!
//! - A [`Link`] is one epoch's connection to one generation of one structure. Its operations run exactly once, in
//!   batches of whatever arrived during the last call, and in the order of calling but that a put, a get or the
//!   end of a large unit may be overtaken. Applies never overtake each other.
//! - A link uses only the Redis process that its generation was made in (storage rule 12).
//! - An entry turns visible only by [`Link::apply`] or [`Link::commit`].

mod batch;
mod error;
mod facility;
mod header;
mod identity;
mod library;
mod link;
mod operation;
mod ops;
mod reply;
mod sentinel;
mod server;
mod steps;
mod wake;

pub use error::{Error, Refusal};
pub use facility::{Facility, Generation, Origin, Session};
pub use header::{Doubt, EntryId, Header, ListId, Order, Place};
pub use link::{Link, LinkState, Token};
pub use ops::*;
pub use server::{Access, TlsFiles};
pub use steps::STEP_ENTRIES;
pub use wake::Wake;
