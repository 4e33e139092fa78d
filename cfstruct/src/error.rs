//! Why a structure did not do what was asked.

use std::io;

/// A failed operation.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The structure is healthy, and changed nothing.
    #[error("the structure refused: {0:?}")]
    Refused(Refusal),
    /// This generation is of no more use to the caller. The operation may or may not have run.
    #[error("the structure has failed")]
    Failed,
    #[error(transparent)]
    Redis(#[from] redis::RedisError),
    /// No connection could be made, for this reason.
    #[error("{0}")]
    Unreachable(String),
    /// No connection could be made because the server did not answer. It may only have stalled, and still hold its
    /// data.
    #[error("{0}")]
    Silent(String),
    /// The server's version or configuration rules it out as a coupling facility.
    #[error("{0}")]
    Unsuitable(String),
    #[error("Redis gave a reply that makes no sense")]
    BadReply,
}

impl Error {
    /// Whether the server did not answer in time, as opposed to refusing the connection or proving unsuitable.
    pub fn is_silence(&self) -> bool {
        matches!(self, Self::Silent(_)) || matches!(self, Self::Redis(error) if is_silence(error))
    }
}

pub(crate) fn is_silence(error: &redis::RedisError) -> bool {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<io::Error>());
    let is_cut_off = |kind| matches!(kind, io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable);
    error.is_timeout() || error.code() == Some("BUSY") || cause.is_some_and(|cause| is_cut_off(cause.kind()))
}

/// A reason for which a structure refuses an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The caller's definition of the queue is out of date.
    Stale,
    /// The list is shut, for a change of its definition.
    Closed,
    /// The temporary list is gone.
    Deleted,
    /// Members are still restoring their handles after a rebuild, or a large unit is half applied. Try again.
    Busy,
    InUse,
    NotEmpty,
    ListFull,
    StructureFull,
    /// The list has reached its share of the structure, and the rest is kept for other lists.
    OverShare,
    /// The structure is full enough that this body belongs in a data set.
    Offload,
    /// One bounded step is done. Call again.
    Again,
}

impl Refusal {
    pub(crate) fn parse(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"stale" => Self::Stale,
            b"closed" => Self::Closed,
            b"deleted" => Self::Deleted,
            b"busy" => Self::Busy,
            b"in_use" => Self::InUse,
            b"not_empty" => Self::NotEmpty,
            b"list_full" => Self::ListFull,
            b"structure_full" => Self::StructureFull,
            b"over_share" => Self::OverShare,
            b"offload" => Self::Offload,
            b"again" => Self::Again,
            _ => return None,
        })
    }
}
