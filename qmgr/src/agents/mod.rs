//! Work that a member does by itself for its definitions: trigger messages, and the programs of services.

pub mod services;
pub mod triggering;
