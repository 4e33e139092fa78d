//! The byte strings that identify messages, each with a type of its own.

use std::fmt;
use std::str::FromStr;

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident, $len:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; $len]);

        impl $name {
            /// All zeros: no identifier, which in a get matches any message.
            pub const NONE: Self = Self([0; $len]);

            /// Whether this is [`Self::NONE`].
            pub fn is_none(&self) -> bool {
                *self == Self::NONE
            }
        }

        /// Upper-case hexadecimal, as MQ's tools show it.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.iter().try_for_each(|byte| write!(f, "{byte:02X}"))
            }
        }

        /// Reads hexadecimal digits of either case, with or without the `ID:` that JMS puts before them.
        impl FromStr for $name {
            type Err = ParseIdError;

            fn from_str(text: &str) -> Result<Self, ParseIdError> {
                from_hex(text.strip_prefix("ID:").unwrap_or(text)).map(Self).ok_or(ParseIdError { digits: 2 * $len })
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}

identifier!(
    /// A message identifier.
    MsgId,
    24
);
identifier!(
    /// A correlation identifier, which usually ties a reply to its request.
    CorrelId,
    24
);
identifier!(
    /// The identifier of a message group.
    GroupId,
    24
);
identifier!(
    /// Names one message on a queue, whatever identifiers its sender gave it.
    ///
    /// Only [`MsgToken::location`] has a meaning outside the member.
    MsgToken,
    16
);

/// Text that does not spell an identifier.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it must be {digits} hexadecimal digits")]
pub struct ParseIdError {
    digits: usize,
}

fn from_hex<const N: usize>(digits: &str) -> Option<[u8; N]> {
    let (pairs, []) = digits.as_bytes().as_chunks() else { return None };
    let value = |digit: u8| char::from(digit).to_digit(16);
    let bytes = pairs.iter().map(|&[high, low]| Some((value(high)? << 4 | value(low)?) as u8));
    bytes.collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl CorrelId {
    /// These bytes, or this text, padded with zeros as JMS pads them. `None` if there are more than 24.
    pub fn padded(start: impl AsRef<[u8]>) -> Option<Self> {
        let (mut id, start) = (Self::NONE, start.as_ref());
        id.0.get_mut(..start.len())?.copy_from_slice(start);
        Some(id)
    }

    /// The correlation identifier of a reply to `request`.
    pub fn replying_to(request: &MsgId) -> Self {
        Self(request.0)
    }
}

/// Where a message's body is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BodyLocation {
    /// In the structure, with the rest of the message.
    Structure,
    /// In a shared message data set.
    DataSet {
        /// The number of the member that owns the data set.
        member: u16,
    },
}

impl MsgToken {
    /// Builds a token. Bytes 0 to 11 are `message`, which identifies the message. Byte 12 says where the body is kept,
    /// and bytes 14 and 15 give the member that owns the data set.
    #[doc(hidden)]
    pub fn new(message: [u8; 12], location: BodyLocation) -> Self {
        let mut token = [0; 16];
        token[..12].copy_from_slice(&message);
        if let BodyLocation::DataSet { member } = location {
            token[12] = 1;
            token[14..].copy_from_slice(&member.to_be_bytes());
        }
        Self(token)
    }

    /// The bytes that name the message.
    #[doc(hidden)]
    pub fn message(&self) -> [u8; 12] {
        std::array::from_fn(|i| self.0[i])
    }

    /// Where the message's body is kept.
    pub fn location(&self) -> BodyLocation {
        match self.0[12] {
            1 => BodyLocation::DataSet { member: u16::from_be_bytes([self.0[14], self.0[15]]) },
            _ => BodyLocation::Structure,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_is_read_as_it_is_shown() {
        let id = CorrelId::padded("café").unwrap();
        assert_eq!(id.to_string().parse(), Ok(id));
        assert_eq!(format!("ID:{}", id.to_string().to_lowercase()).parse(), Ok(id));
        for bad in [String::new(), "0".repeat(47), "0".repeat(50), "+1".repeat(24), "é".repeat(24)] {
            assert!(bad.parse::<CorrelId>().is_err(), "{bad}");
        }
        assert_eq!(CorrelId::padded([1; 25]), None);
    }
}
