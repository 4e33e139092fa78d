//! Why bytes could not be read.

/// Bytes that do not follow the protocol. A stream that gave one can't be read any further.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WireError {
    #[error("the peer does not speak the MQ channel protocol")]
    NotMq,
    #[error("the peer began a TLS handshake on a plain connection")]
    Tls,
    #[error("a segment of {length} bytes is shorter than its header or longer than the agreed {limit}")]
    SegmentLength { length: usize, limit: usize },
    #[error("a flow is longer than the limit of {limit} bytes")]
    FlowLength { limit: usize },
    #[error("a segment arrived out of order")]
    SegmentOrder,
    #[error("segment type {0:#04x} is not supported")]
    SegmentType(u8),
    #[error("the data ends in the middle of a structure")]
    Truncated,
    #[error("expected the structure {0:?}")]
    Structure(String),
    #[error("invalid {0}")]
    Invalid(&'static str),
    #[error("its {flow} flow can't be read: {cause}")]
    Flow { flow: &'static str, cause: Box<Self> },
}
