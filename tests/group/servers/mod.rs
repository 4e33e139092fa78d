//! What `docs/reference/servers.md` asks of Postgres and Redis, and what a member does when they fall short.

mod postgres;
mod redis;
