//! The attributes of a CFSTRUCT that decide what a call does, as types. They are read once, when the definition loads.

use mqsc::{Attr, Attrs};

/// A structure's definition.
#[derive(Debug, Clone, PartialEq)]
pub struct StructureDefinition {
    /// CFLEVEL.
    pub level: u8,
    /// RECOVER(YES).
    pub is_recoverable: bool,
    /// SIZE in bytes, if a command has set it.
    pub size: Option<u64>,
    /// There are none below CFLEVEL(5).
    pub offload_rules: Vec<OffloadRule>,
}

/// OFFLDnTH and OFFLDnSZ: once the structure is more than so full, a message larger than this is offloaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OffloadRule {
    pub percent_full: u64,
    pub larger_than: usize,
}

impl StructureDefinition {
    pub fn of(attrs: &Attrs) -> Self {
        let level = attrs.int(Attr::Cflevel) as u8;
        let rule = |(threshold, size)| {
            let kilobytes: usize = attrs.text(size).trim_end_matches('K').parse().ok()?;
            (level >= 5)
                .then(|| OffloadRule { percent_full: attrs.int(threshold) as u64, larger_than: kilobytes << 10 })
        };
        let rules =
            [(Attr::Offld1th, Attr::Offld1sz), (Attr::Offld2th, Attr::Offld2sz), (Attr::Offld3th, Attr::Offld3sz)];
        Self {
            level,
            is_recoverable: attrs.flag(Attr::Recover),
            size: Some(attrs.int(Attr::Size).unsigned_abs() << 10).filter(|&bytes| bytes > 0),
            offload_rules: rules.into_iter().filter_map(rule).collect(),
        }
    }
}
