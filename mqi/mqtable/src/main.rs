//! Writes the C headers into a directory, and the copybooks into `cobcpy64` under it.

use std::path::PathBuf;
use std::{fs, io};

fn main() -> io::Result<()> {
    let directory = std::env::args_os().nth(1).map(PathBuf::from);
    let directory = directory.ok_or_else(|| io::Error::other("usage: mqtable DIRECTORY"))?;
    let (table, copybooks) = (mqtable::Table::load(), directory.join("cobcpy64"));
    fs::create_dir_all(&copybooks)?;
    mqtable::c::headers(&table).into_iter().try_for_each(|(name, text)| fs::write(directory.join(name), text))?;
    mqtable::cobol::copybooks(&table).into_iter().try_for_each(|(name, text)| fs::write(copybooks.join(name), text))
}
