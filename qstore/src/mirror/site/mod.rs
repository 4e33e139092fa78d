//! The receiving side of a mirror. `server` accepts connections, a `session` stores what one of them sends, and
//! `store` holds their shared state, which `files` keeps on disk. `promote` turns that state into a group.

mod files;
mod promote;
mod server;
mod session;
mod store;

pub use promote::{MirrorContents, contents, export, promote};
pub use server::{Listening, Receiver};
