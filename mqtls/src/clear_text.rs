//! Which connections are allowed without TLS.

use std::net::IpAddr;

/// The end of the advice for a connection that is refused for its lack of TLS.
pub const ALLOW_CLEAR_TEXT: &str = "set allow_clear_text = true in [security] of sysplex.toml";

/// Whether a host's name or address, as a URL gives it, is on loopback. No name is looked up.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    address.map_or(host.eq_ignore_ascii_case("localhost"), |address| address.to_canonical().is_loopback())
}
