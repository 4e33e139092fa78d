//! The client's side of the channel protocol, without sockets, threads or a clock. `qclient` drives it on tokio, and the
//! MQI library on a blocking socket.
//!
//! A driver moves bytes between its socket and a [`Channel`], and passes in the time. It does so first for a
//! [`Handshake`], and then for the [`Session`] that it makes from the result:
//!
//! 1. It hands calls to [`Session::submit`].
//! 2. It takes each [`Event`] from [`Session::poll`], until there is none.
//! 3. It waits until it can read or write, or until [`Session::timeout`]. It reports that to the channel, or to
//!    [`Session::handle_timeout`] or [`Session::lose`], and goes back to step 2.
//!
//! On [`Event::Reconnecting`] it waits, makes another handshake, and gives the result to [`Session::redialled`].

pub mod address;
mod calls;
mod channel;
mod handles;
mod handshake;
mod listeners;
mod reconnection;
mod session;

pub use calls::Lost;
pub use channel::Channel;
pub use handshake::{Connected, Failure, Handshake, Settings};
pub use listeners::Listener;
pub use reconnection::Reconnect;
pub use session::{Event, Session};
