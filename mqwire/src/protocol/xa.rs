//! The calls of a transaction manager, as X/Open's XA specification defines them.

use std::fmt;

use bitflags::bitflags;

use super::call::Leg;
use crate::fields::Fields;

/// An XA call or its reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Xa {
    pub verb: XaVerb,
    /// In a reply, what the call returns. `xa_recover` returns a count, unless it fails.
    pub result: XaCode,
    pub flags: XaFlags,
    pub rmid: i32,
    /// The branch that a request is about, if its verb [takes one](XaVerb::takes_xid).
    pub xid: Xid,
    /// The most branches that a request to recover has room for.
    pub room: usize,
    /// The branches in its reply.
    pub recovered: Vec<Xid>,
}

/// The XA calls. Each value is the low four bits of the call's segment type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum XaVerb {
    Start = 1,
    End,
    Open,
    Close,
    Prepare,
    Commit,
    Rollback,
    Forget,
    Recover,
    Complete,
}

bitflags! {
    /// `TM*`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct XaFlags: u32 {
        const MIGRATE = 0x0010_0000;
        const JOIN = 0x0020_0000;
        const END_SCAN = 0x0080_0000;
        const START_SCAN = 0x0100_0000;
        const SUSPEND = 0x0200_0000;
        const SUCCESS = 0x0400_0000;
        const RESUME = 0x0800_0000;
        const NO_WAIT = 0x1000_0000;
        const FAIL = 0x2000_0000;
        const ONE_PHASE = 0x4000_0000;
        const ASYNC = 0x8000_0000;
    }
}

/// What an XA call returns.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct XaCode(pub i32);

/// Names one branch of a global transaction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Xid {
    pub format_id: i32,
    /// The global transaction's id.
    pub gtrid: Vec<u8>,
    /// The branch qualifier.
    pub bqual: Vec<u8>,
}

impl Xa {
    /// A request, in which the caller must still set `xid` or `room`.
    pub fn new(verb: XaVerb, flags: XaFlags) -> Self {
        Self { verb, result: XaCode::OK, flags, rmid: 0, xid: Xid::default(), room: 0, recovered: Vec::new() }
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F, leg: Leg) -> Result<(), F::Error> {
        io.skip(4)?; // the length of the flow
        io.int(&mut self.result.0)?;
        io.options(&mut self.flags)?;
        io.int(&mut self.rmid)?;
        match (self.verb, leg) {
            (verb, Leg::Request) if verb.takes_xid() => self.xid.layout(io)?,
            (XaVerb::Recover, Leg::Request) => self.room = io.count(self.room)?,
            (XaVerb::Recover, Leg::Reply) => {
                // Grow the list one XID at a time, so that a false count can't make a reader allocate memory.
                for at in 0..io.count(self.recovered.len())? {
                    self.recovered.resize_with(self.recovered.len().max(at + 1), Xid::default);
                    self.recovered[at].layout(io)?;
                }
            }
            // An open or a close names the queue manager again, followed by stale bytes of earlier flows.
            _ => {}
        }
        Ok(())
    }
}

impl XaVerb {
    pub const ALL: [Self; 10] = [
        Self::Start,
        Self::End,
        Self::Open,
        Self::Close,
        Self::Prepare,
        Self::Commit,
        Self::Rollback,
        Self::Forget,
        Self::Recover,
        Self::Complete,
    ];

    pub fn takes_xid(self) -> bool {
        !matches!(self, Self::Open | Self::Close | Self::Recover | Self::Complete)
    }

    /// The function's name in the XA specification.
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "xa_start",
            Self::End => "xa_end",
            Self::Open => "xa_open",
            Self::Close => "xa_close",
            Self::Prepare => "xa_prepare",
            Self::Commit => "xa_commit",
            Self::Rollback => "xa_rollback",
            Self::Forget => "xa_forget",
            Self::Recover => "xa_recover",
            Self::Complete => "xa_complete",
        }
    }
}

impl XaCode {
    pub const OK: Self = Self(0);
    /// The branch changed nothing, and is finished.
    pub const READ_ONLY: Self = Self(3);
    /// The branch is still prepared: commit it again later.
    pub const RETRY: Self = Self(4);
    /// An operator has rolled the branch back.
    pub const HEURISTIC_ROLLBACK: Self = Self(6);
    /// An operator has committed the branch.
    pub const HEURISTIC_COMMIT: Self = Self(7);
    pub const ROLLED_BACK: Self = Self(100);
    pub const ASYNC: Self = Self(-2);
    pub const UNKNOWN_XID: Self = Self(-4);
    pub const INVALID: Self = Self(-5);
    /// The call does not fit the state of the branch or of the connection.
    pub const PROTOCOL: Self = Self(-6);
    /// The queue manager can't do it now.
    pub const UNAVAILABLE: Self = Self(-7);
    pub const DUPLICATE_XID: Self = Self(-8);
    /// The connection has a local unit of work.
    pub const OUTSIDE: Self = Self(-9);
}

impl fmt::Display for XaCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match *self {
            Self::OK => "XA_OK",
            Self::READ_ONLY => "XA_RDONLY",
            Self::RETRY => "XA_RETRY",
            Self::HEURISTIC_ROLLBACK => "XA_HEURRB",
            Self::HEURISTIC_COMMIT => "XA_HEURCOM",
            Self::ROLLED_BACK => "XA_RBROLLBACK",
            Self::ASYNC => "XAER_ASYNC",
            Self::UNKNOWN_XID => "XAER_NOTA",
            Self::INVALID => "XAER_INVAL",
            Self::PROTOCOL => "XAER_PROTO",
            Self::UNAVAILABLE => "XAER_RMFAIL",
            Self::DUPLICATE_XID => "XAER_DUPID",
            Self::OUTSIDE => "XAER_OUTSIDE",
            _ => "XA code",
        };
        write!(f, "{name} ({})", self.0)
    }
}

impl fmt::Debug for XaCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Xid {
    /// The longest that either part may be.
    pub const MAX_PART_BYTES: usize = 64;

    pub fn new(format_id: i32, gtrid: impl Into<Vec<u8>>, bqual: impl Into<Vec<u8>>) -> Self {
        Self { format_id, gtrid: gtrid.into(), bqual: bqual.into() }
    }

    /// Whether this is a usable XID. A format of -1 is the null XID. An empty branch qualifier is allowed, although the
    /// specification requires one, because some transaction managers send none.
    pub fn is_valid(&self) -> bool {
        self.format_id != -1
            && (1..=Self::MAX_PART_BYTES).contains(&self.gtrid.len())
            && self.bqual.len() <= Self::MAX_PART_BYTES
    }

    fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.int(&mut self.format_id)?;
        let mut lengths = [&self.gtrid, &self.bqual].map(|part| u8::try_from(part.len()).unwrap_or(u8::MAX));
        io.raw(&mut lengths)?;
        let mut length = 6;
        for (part, part_length) in [&mut self.gtrid, &mut self.bqual].into_iter().zip(lengths) {
            part.resize(part_length.into(), 0);
            io.raw(part)?;
            length += part.len();
        }
        if io.has_more(true) { io.skip(length.next_multiple_of(4) - length) } else { Ok(()) }
    }
}

/// The format in decimal and the two parts in hexadecimal, with colons between.
impl fmt::Display for Xid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.format_id)?;
        for part in [&self.gtrid, &self.bqual] {
            f.write_str(":")?;
            part.iter().try_for_each(|byte| write!(f, "{byte:02X}"))?;
        }
        Ok(())
    }
}
