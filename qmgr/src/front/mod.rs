//! The ways into a member: clients' channels, channels between queue managers, and HTTP.

pub mod channel;
pub mod http;
pub mod mca;
