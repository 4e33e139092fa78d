//! The channel protocol, spoken flow by flow: the races and faults that no real client produces on demand.

mod consuming;
pub mod peer;
mod sockets;
mod syncpoint;
