//! The hooks of a release build, which do nothing.

/// Uninhabited: a release build never crashes on purpose.
pub enum Crash {}

#[inline]
pub fn at(_step: &'static str) {}

#[inline]
pub fn at_if(_is_taken: bool, _step: &'static str) {}

#[inline]
pub fn midway<T>(_step: &'static str, _parts: &mut Vec<T>) -> Option<Crash> {
    None
}

#[inline]
pub fn is_without(_safeguard: &str) -> bool {
    false
}

#[inline]
pub fn is_without_any() -> bool {
    false
}

#[inline]
pub fn hold_back_without(_safeguard: &str, _bytes: &mut Vec<u8>) {}
