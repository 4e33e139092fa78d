//! Addresses as MQ writes them, `host(port)`, and as everyone else does, `host:port`.

const DEFAULT_PORT: u16 = 1414;

/// The host and the port, or `None` if `address` is malformed.
pub fn split(address: &str) -> Option<(&str, u16)> {
    let in_parentheses = address.strip_suffix(')').and_then(|rest| rest.split_once('('));
    // The colons in an IPv6 address without brackets do not introduce a port.
    let after_colon = address.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let (host, port) = match in_parentheses.or(after_colon) {
        Some((host, port)) => (host, port.trim().parse().ok()?),
        None => (address, DEFAULT_PORT),
    };
    let host = host.trim().trim_start_matches('[').trim_end_matches(']');
    (!host.is_empty() && !host.contains(['(', ')', ' '])).then_some((host, port))
}

/// The addresses of a list with commas.
pub fn list(addresses: &str) -> Vec<String> {
    addresses.split(',').map(|address| address.trim().to_owned()).collect()
}

/// The channel and the addresses in `CHANNEL/TCP/host(port),...`, as `MQSERVER` has them. `None` if it has another form.
pub fn of_mqserver(value: &str) -> Option<(&str, Vec<String>)> {
    let [channel, transport, addresses] = value.split('/').map(str::trim).collect::<Vec<_>>()[..] else { return None };
    let addresses = list(addresses);
    let are_well_formed = addresses.iter().all(|address| split(address).is_some());
    (are_well_formed && !channel.is_empty() && transport.eq_ignore_ascii_case("TCP")).then_some((channel, addresses))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_are_read() {
        for address in ["localhost(1415)", "localhost:1415", "localhost ( 1415 )"] {
            assert_eq!(split(address), Some(("localhost", 1415)), "{address}");
        }
        for address in ["::1(1414)", "[::1]:1414", "::1", "[::1]"] {
            assert_eq!(split(address), Some(("::1", 1414)), "{address}");
        }
        for address in ["", "(1414)", "localhost(x)", "localhost(1414", "localhost:70000"] {
            assert_eq!(split(address), None, "{address}");
        }
    }
}
