//! Message channel agents: they move messages from a transmission queue to another queue manager, and take them in.
//!
//! - A batch and the sync record that tells of it are committed as one, at each end (storage rule 31).
//! - A connection tag keeps a channel to one instance, and the next starts only when the last one's work is settled.
//! - Only waits on the socket are ever cut short. A call to the store runs to its end.
//! - A member that has no channel to run has no task here but the supervisor's.
//!
//! `starter` runs the channels that call, and `responder` those that are called. Either end may then be the `sender`.

mod dial;
mod end;
pub(crate) mod orders;
mod placement;
mod receiver;
mod responder;
mod sender;
mod starter;
mod supervisor;
mod terms;
mod wire;
mod xmitq;

pub(crate) use dial::ping;
pub(crate) use placement::host;
pub(crate) use responder::{Call, respond};
pub(crate) use supervisor::run;
pub(crate) use xmitq::{require_no_doubt, resolve};
