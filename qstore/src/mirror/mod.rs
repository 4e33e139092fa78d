//! A mirror of the group at another site, from which it can be started there (storage rules 24 to 30).
//!
//! `send` runs in the members, and `site` at the other site. `protocol` has their requests and replies, `wire` the
//! framing, and `state` the data. `control` and `status` serve operator commands at the group's own site.

mod control;
mod handshake;
mod protocol;
mod send;
mod site;
mod state;
mod status;
mod wire;

pub(crate) use control::{add_instance, admit, check_admitted};
pub use control::{resume, suspend, until_in_step};
pub use send::send_final_moment;
pub(crate) use send::{confirm, run, send_peer_logs};
pub use site::{Listening, MirrorContents, Receiver, contents, export, promote};
pub use status::{Condition, Status, status};

/// Why an exchange between the sites failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Link(#[from] std::io::Error),
    #[error(transparent)]
    Db2(#[from] db2shim::Error),
    #[error(transparent)]
    Log(#[from] qlog::Error),
    #[error(transparent)]
    Group(#[from] crate::Error),
    #[error("{0}")]
    Refused(String),
    #[error("it has been promoted")]
    Promoted,
}
