//! A member's network protocols: client channels, message channels between queue managers, and HTTP.

pub mod channel;
pub mod http;
pub mod mca;
mod transport;
