//! Tests of the Lua library, through the crate's public API. Each test starts a Redis server of its own.

mod applies;
mod batches;
mod browsing;
mod doubts;
mod fencing;
mod groups;
mod harness;
mod limits;
mod order;
mod resends;
mod temporary;
mod timing;
mod triggers;
mod units;
