//! The mirror's own site. The `server` takes connections, each `session` stores what one brings, and the `keeper` holds
//! the state that they share, in `files`. `promote` turns that into a group.

mod files;
mod keeper;
mod promote;
mod server;
mod session;

pub use promote::{Holdings, export, holdings, promote};
pub use server::{Listening, Receiver};
