//! A member of a queue-sharing group: everything between the sockets and the storage engine, `qstore`.
//!
//! From the socket down: `front` speaks the protocols, `mqi` gives each call its meaning, and `route` finds a message's
//! queue and puts it there. `lifecycle` starts and stops them all. Commands are run by `qadmin`, a crate above this
//! one.

pub mod agents;
pub mod audit;
mod branches;
pub mod front;
mod lifecycle;
pub mod member;
pub mod mqi;
pub mod route;
pub mod security;
pub mod subscribing;
pub mod sync_record;

pub use lifecycle::{Administration, PrivateMessages, Removed, Role, remove_member, run};
pub use security::{operator, users};
