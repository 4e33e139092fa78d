//! The receiving side of a mirror. `server` accepts connections, a `session` stores what one of them sends, and
//! `keeper` holds their shared state, which `files` keeps on disk. `promote` turns that state into a group.

mod files;
mod keeper;
mod promote;
mod server;
mod session;

pub use promote::{Holdings, export, holdings, promote};
pub use server::{Listening, Receiver};
