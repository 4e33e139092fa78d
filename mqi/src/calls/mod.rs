//! The 25 calls. Each takes its parameters in the MQI's order, less CompCode and Reason.

#![expect(clippy::too_many_arguments, reason = "the MQI gives the parameters")]

mod attributes;
mod connect;
mod consume;
mod get;
mod open;
mod properties;
mod put;
mod units;

pub use attributes::{inquire, set};
pub use connect::{connect, connect_with, disconnect};
pub use consume::{control, manage_callback};
pub use get::get;
use mqwire::Reason;
pub use open::{close, open, request_publications, subscribe};
pub use properties::{
    buffer_to_handle, create_handle, delete_handle, delete_property, handle_to_buffer, inquire_property, set_property,
};
pub use put::{put, put_one};
pub use units::{back_out, begin, commit, status};

use crate::entry::Address;

/// A length parameter with the buffer that it is of, which may be null if it is empty.
struct Buffer {
    place: Address,
    length: usize,
}

impl Buffer {
    fn new(length: i32, place: Address) -> Result<Self, Reason> {
        Self::with_errors(length, place, (Reason::BUFFER_LENGTH_ERROR, Reason::BUFFER_ERROR))
    }

    fn with_errors(length: i32, place: Address, (length_error, place_error): (Reason, Reason)) -> Result<Self, Reason> {
        let length = usize::try_from(length).map_err(|_| length_error)?;
        crate::require(length == 0 || place.is_some(), place_error)?;
        Ok(Self { place, length })
    }

    fn read(&self) -> Vec<u8> {
        self.place.map(|place| place.bytes(0, self.length)).unwrap_or_default()
    }

    /// Writes as much as fits, and returns how much that is.
    fn write(&self, bytes: &[u8]) -> usize {
        let fitting = &bytes[..bytes.len().min(self.length)];
        self.place.inspect(|place| place.write(0, fitting));
        fitting.len()
    }
}
