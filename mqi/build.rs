//! Writes the table of the MQI as Rust.

fn main() -> std::io::Result<()> {
    let directory = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write(directory.join("table.rs"), mqtable::rust::source(&mqtable::Table::load()))
}
