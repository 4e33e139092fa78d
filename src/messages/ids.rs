//! Reads the options that give a message's identifiers.

use anyhow::{Context, Result, ensure};
use qclient::{CorrelId, MsgId};

const EMPTY: &str = "an empty identifier would match every message";

/// 48 hexadecimal digits, as `qsg browse` and JMS show an id.
pub fn msg_id(text: &str) -> Result<MsgId> {
    let id: MsgId = text.parse()?;
    ensure!(!id.is_none(), EMPTY);
    Ok(id)
}

/// A CorrelId as 48 hexadecimal digits, or else as text of up to 24 bytes.
pub fn correl_id(text: &str) -> Result<CorrelId> {
    let id = text.parse().ok().or_else(|| CorrelId::padded(text));
    let id = id.context("it must be text of at most 24 bytes, or 48 hexadecimal digits")?;
    ensure!(!id.is_none(), EMPTY);
    Ok(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correlation_id_is_text_or_all_of_its_digits() {
        let id = correl_id("cafe").unwrap();
        assert_eq!(id.0[..5], *b"cafe\0");
        assert_eq!(correl_id(&id.to_string()).unwrap(), id);
        assert_eq!(correl_id(&format!("ID:{}", id.to_string().to_lowercase())).unwrap(), id);
        for bad in ["", &"x".repeat(25), &"0".repeat(48), &format!("{}x", "1".repeat(47))] {
            assert!(correl_id(bad).is_err(), "{bad}");
        }
    }
}
