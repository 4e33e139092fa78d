//! A member of a queue-sharing group: everything between the sockets and the storage engine, `qstore`.
//!
//! From the socket down: `front` speaks the protocols, `mqi` gives each call its meaning, and `route` finds a message's
//! queue and puts it there. `admin` runs commands, and `lifecycle` starts and stops them all.

mod admin;
mod agents;
pub mod audit;
mod branches;
mod front;
mod lifecycle;
mod member;
mod mqi;
mod route;
mod security;
mod sync_record;

pub use lifecycle::{PrivateMessages, Removed, Role, remove_member, run};
pub use security::{operator, users};
