//! Patterns of network addresses.

use std::net::IpAddr;
use std::ops::RangeInclusive;

/// An address in a channel authentication record: `192.0.2.1`, `192.0.*`, `192.0.2.1-8`, `2001:DB8::*`, or a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressPattern {
    text: String,
    shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Shape {
    Any,
    /// The range of values for each of an address's four (IPv4) or eight (IPv6) parts.
    Parts(Vec<RangeInclusive<u16>>),
    Loopback,
    Host,
}

impl AddressPattern {
    pub fn parse(text: &str) -> Option<Self> {
        let shape = if text == "*" {
            Shape::Any
        } else if text.eq_ignore_ascii_case("localhost") {
            Shape::Loopback
        } else if text.contains(':') {
            Shape::Parts(parse_ipv6(text)?)
        } else if !text.contains(|c: char| c.is_ascii_alphabetic()) {
            Shape::Parts(expand(&text.split('.').collect::<Vec<_>>(), 4, 10, 0xFF)?)
        } else if text.chars().all(|c| c.is_ascii_alphanumeric() || "-._*".contains(c)) {
            Shape::Host
        } else {
            return None;
        };
        Some(Self { text: text.to_ascii_lowercase(), shape })
    }

    /// The pattern, in lower case.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the pattern is a host name other than `localhost`, and so can't be matched without trusting DNS.
    pub fn is_host_name(&self) -> bool {
        self.shape == Shape::Host
    }

    /// Whether the pattern matches an address. A host name matches none.
    pub fn matches(&self, address: IpAddr) -> bool {
        let covers = |ranges: &[RangeInclusive<u16>], parts: &[u16]| {
            ranges.len() == parts.len() && ranges.iter().zip(parts).all(|(range, part)| range.contains(part))
        };
        match (&self.shape, address.to_canonical()) {
            (Shape::Any, _) => true,
            (Shape::Loopback, address) => address.is_loopback(),
            (Shape::Host, _) => false,
            (Shape::Parts(ranges), IpAddr::V4(v4)) => {
                covers(ranges, &v4.octets().map(u16::from))
                    || ranges.get(5) == Some(&(0xFFFF..=0xFFFF)) && covers(ranges, &v4.to_ipv6_mapped().segments())
            }
            (Shape::Parts(ranges), IpAddr::V6(v6)) => covers(ranges, &v6.segments()),
        }
    }

    /// The more specific of two patterns has the greater rank. A numeric address beats a host name. Between numeric
    /// patterns, the first part that differs in width decides, and the narrower wins.
    pub(super) fn rank(&self) -> (u8, Vec<u16>) {
        match &self.shape {
            Shape::Any => (0, Vec::new()),
            Shape::Host => (1, Vec::new()),
            Shape::Loopback => (2, Vec::new()),
            Shape::Parts(ranges) => (3, ranges.iter().map(|range| u16::MAX - (range.end() - range.start())).collect()),
        }
    }
}

fn parse_ipv6(text: &str) -> Option<Vec<RangeInclusive<u16>>> {
    fn split(side: &str) -> Vec<&str> {
        if side.is_empty() { Vec::new() } else { side.split(':').collect() }
    }
    if let Ok(address) = text.parse::<std::net::Ipv6Addr>() {
        return Some(address.segments().map(|part| part..=part).into());
    }
    let Some((before, after)) = text.split_once("::") else { return expand(&split(text), 8, 16, 0xFFFF) };
    let (before, after) = (split(before), split(after));
    let zeros = vec!["0"; 7_usize.checked_sub(before.len() + after.len())? + 1];
    expand(&[before, zeros, after].concat(), 8, 16, 0xFFFF)
}

/// Parses `parts` into `count` ranges. A single `*` part also stands for any parts that are missing.
fn expand(parts: &[&str], count: usize, radix: u32, max: u16) -> Option<Vec<RangeInclusive<u16>>> {
    let missing = count.checked_sub(parts.len())?;
    if missing > 0 && parts.iter().filter(|part| **part == "*").count() != 1 {
        return None;
    }
    let number = |digits: &str| u16::from_str_radix(digits, radix).ok().filter(|number| *number <= max);
    let mut ranges = Vec::new();
    for part in parts {
        if *part == "*" {
            ranges.extend(std::iter::repeat_n(0..=max, missing + 1));
        } else {
            let (low, high) = part.split_once('-').unwrap_or((part, part));
            ranges.push(Some(number(low)?..=number(high)?).filter(|range| !range.is_empty())?);
        }
    }
    Some(ranges)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> AddressPattern {
        AddressPattern::parse(text).unwrap()
    }

    #[test]
    fn a_pattern_covers_its_addresses_alone() {
        let cases = [
            ("192.0.*", "192.0.2.1", "192.1.0.0"),
            ("192.*.2", "192.7.7.2", "192.7.2.7"),
            ("192.0.*.1-8", "::ffff:192.0.9.8", "192.0.9.9"),
            ("::ffff:192.0.2.1", "192.0.2.1", "192.0.2.2"),
            ("2001:DB8:*", "2001:db8::1", "2001:db9::1"),
            ("2001::1-f", "2001::a", "2001::10"),
            ("localhost", "::1", "192.0.2.1"),
        ];
        for (text, covered, other) in cases {
            assert!(pattern(text).matches(covered.parse().unwrap()), "{text}");
            assert!(!pattern(text).matches(other.parse().unwrap()), "{text}");
        }
        for bad in ["", "192.0.2", "192.0.2.256", "192.*.*", "1.2.3.9-1", "1.2.3.4/24", "1::2::3", "19*.0.0.1"] {
            assert_eq!(AddressPattern::parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn the_narrower_pattern_ranks_higher() {
        let falling = ["192.0.2.6", "192.0.2.5-15", "192.0.2.0-24", "192.0.2.*", "192.*.6", "*.example", "*"];
        assert!(falling.windows(2).all(|pair| pattern(pair[0]).rank() > pattern(pair[1]).rank()));
    }
}
