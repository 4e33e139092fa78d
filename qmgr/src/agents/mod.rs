//! Background tasks of a member: writing trigger messages, and running the programs of SERVICE objects.

pub mod services;
pub mod triggering;
