//! Where a structure's fields are. Each type of field has its offset first.

#[derive(Clone, Copy)]
pub struct Long(pub usize);

#[derive(Clone, Copy)]
pub struct Int64(pub usize);

#[derive(Clone, Copy)]
pub struct Address(pub usize);

/// Text of this many bytes, padded with blanks or ended by a NUL.
#[derive(Clone, Copy)]
pub struct Chars(pub usize, pub usize);

/// This many bytes.
#[derive(Clone, Copy)]
pub struct Octets(pub usize, pub usize);

/// An MQCHARV.
#[derive(Clone, Copy)]
pub struct Varying(pub usize);

#[derive(Clone, Copy)]
pub enum Field {
    Long(Long),
    Chars(Chars),
    Octets(Octets),
}

pub struct Layout {
    /// Its StrucId. Empty if it has none.
    pub id: &'static [u8],
    pub version: Long,
    /// Where the last field of each version ends. A caller's structure may lack the padding after that.
    pub ends: &'static [usize],
    /// The whole structure with its initial values, little-endian.
    pub initial: &'static [u8],
    /// Its numbers, texts and byte strings, by their names in C.
    pub fields: &'static [(&'static str, Field)],
}
