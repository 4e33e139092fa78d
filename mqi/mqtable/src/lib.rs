//! Reads `mqi.txt`, the table of the MQI's names, numbers and layouts, and writes it out for C, COBOL and Rust.
//!
//! The table is part of the source, so a mistake in it is a panic, which fails the build.

pub mod c;
pub mod cobol;
pub mod rust;
mod table;

pub use table::Table;

/// The comment at the top of each header and copybook.
const NOTICE: [&str; 4] = [
    "Made from the table of OpenQSG's MQI library, which is not",
    "an IBM product. Apache-2.0. Names and numbers are from works",
    "that are Copyright (c) IBM Corporation 1993, 2026, and from",
    "others: see NOTICE.",
];
