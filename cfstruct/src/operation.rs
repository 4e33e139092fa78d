//! The operations that the Lua library offers, and how a link may merge, resend and size each of them.

use bytes::Bytes;

pub(crate) const ID_BYTES: usize = size_of::<crate::EntryId>();

/// One operation, as it is sent to Redis.
#[derive(Clone)]
pub(crate) struct Operation {
    pub op: Op,
    /// The fixed fields, which the Lua code reads with `struct.unpack`.
    pub arguments: Vec<u8>,
    /// The part of variable length, such as a message's payload or a run of entry ids.
    pub blob: Bytes,
    /// For [`Blob::ItemPerEntry`], each entry as [`encode`](crate::stored::encode) gives it. Otherwise empty.
    pub entries: Vec<(Bytes, Bytes)>,
}

/// An entry in the `ops` table of one of the Lua files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Op {
    // messages.lua
    Put,
    Get,
    Commit,
    Take,
    TakeExpired,
    Entry,
    Exists,
    Relabel,
    Backout,
    Undo,
    // epochs.lua
    Apply,
    Watermark,
    Arrive,
    UndoCall,
    Fence,
    Settle,
    Status,
    Segments,
    // lists.lua
    Touch,
    Open,
    Restore,
    Close,
    Shut,
    Forget,
    Depth,
    ListStatus,
    ResetStatistics,
    Biggest,
    TriggerState,
    ClaimTriggers,
    // doubts.lua
    DoubtPuts,
    Succeed,
    TakeDoubts,
    Doubts,
    AddBranch,
    FindBranch,
    Asked,
    Branches,
    // temporary.lua
    Define,
    Find,
    Names,
    GiveUp,
    DropOrphans,
    // subscriptions.lua and retained.lua
    ChangeCount,
    Changes,
    Subscriptions,
    Subscribers,
    CountSent,
    Idle,
    Unmark,
    Retained,
    TakeRetained,
    TakeReplaced,
    // marks.lua, surveys.lua, rebuild.lua and segments.lua
    Mark,
    Survey,
    Load,
    Scan,
    Pointers,
}

/// Whether neighbours of one kind in a batch may be sent as a single operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merge {
    Never,
    /// If their arguments are equal. Each caller gets the same reply.
    SameArguments,
    /// If they are consecutive, whole records of the caller's own log. Each caller gets the same reply.
    ConsecutiveRecords,
    /// If their arguments are equal. The reply has an outcome for each entry.
    Puts,
    /// If their arguments are equal. The callers share out the entries of the reply.
    Gets,
}

/// Whether, and how, an operation may be sent again when it may have run already (storage rule 11).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Resend {
    /// Yes: it only reads, or is idempotent.
    Freely,
    /// Yes, but the second reply does not report what the first run did.
    WithOtherReply,
    /// Yes, once [`Op::UndoCall`] has removed the entries that the lost call put and unlocked those that it got.
    AfterUndo,
    /// As `AfterUndo`, but for one entry only, since the size of its reply may be what broke the connection.
    ForOneEntry,
    /// Yes, ahead of all others. It names an entry and not a lock, so after a resent get had locked that entry anew it
    /// would act on that get's lock.
    First,
}

/// What an operation's blob holds, which tells how much work it is for Redis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blob {
    /// Only its length counts.
    Opaque,
    /// The ids of entries to commit or back out. A long run of them is cut into steps.
    IdsToSettle,
    IdsToLookUp,
    /// The old and the new id of each entry to copy.
    IdPairs,
    /// A few bytes for each entry that the operation adds.
    ItemPerEntry,
    BytePerGet,
}

/// One row of [`Op::rules`].
pub(crate) struct Rules {
    /// The operation's name in the Lua code.
    pub name: &'static str,
    pub merge: Merge,
    pub resend: Resend,
    pub blob: Blob,
}

impl Op {
    /// This match has no wildcard arm, so that a new operation must state each of its rules.
    pub fn rules(self) -> Rules {
        let (name, merge, resend, blob) = match self {
            Self::Put => ("put", Merge::Puts, Resend::AfterUndo, Blob::ItemPerEntry),
            Self::Get => ("get", Merge::Gets, Resend::ForOneEntry, Blob::BytePerGet),
            Self::Commit => ("commit", Merge::SameArguments, Resend::First, Blob::IdsToSettle),
            Self::Take => ("take", Merge::Never, Resend::AfterUndo, Blob::Opaque),
            Self::TakeExpired => ("take_expired", Merge::Never, Resend::AfterUndo, Blob::Opaque),
            Self::Entry => ("entry", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Exists => ("exists", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Relabel => ("relabel", Merge::Never, Resend::First, Blob::Opaque),
            Self::Backout => ("backout", Merge::Never, Resend::First, Blob::IdsToSettle),
            Self::Undo => ("undo", Merge::Never, Resend::First, Blob::IdsToSettle),

            Self::Apply => ("apply", Merge::ConsecutiveRecords, Resend::Freely, Blob::IdsToSettle),
            Self::Watermark => ("watermark", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Arrive => ("arrive", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::UndoCall => ("undo_call", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Fence => ("fence", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Settle => ("settle", Merge::Never, Resend::WithOtherReply, Blob::Opaque),
            Self::Status => ("status", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Segments => ("segments", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Pointers => ("pointers", Merge::Never, Resend::Freely, Blob::Opaque),

            Self::Touch => ("touch", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Open => ("open", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Restore => ("restore", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Close => ("close", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Shut => ("shut", Merge::Never, Resend::WithOtherReply, Blob::Opaque),
            Self::Forget => ("forget", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Depth => ("depth", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::ListStatus => ("list_status", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::ResetStatistics => ("reset_statistics", Merge::Never, Resend::WithOtherReply, Blob::Opaque),
            Self::Biggest => ("biggest", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::TriggerState => ("trigger_state", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::ClaimTriggers => ("claim_triggers", Merge::Never, Resend::Freely, Blob::Opaque),

            Self::DoubtPuts => ("doubt_puts", Merge::Never, Resend::Freely, Blob::IdsToLookUp),
            Self::Succeed => ("succeed", Merge::Never, Resend::AfterUndo, Blob::IdPairs),
            Self::TakeDoubts => ("take_doubts", Merge::Never, Resend::AfterUndo, Blob::IdsToLookUp),
            Self::Doubts => ("doubts", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::AddBranch => ("add_branch", Merge::Never, Resend::AfterUndo, Blob::Opaque),
            Self::FindBranch => ("find_branch", Merge::Never, Resend::AfterUndo, Blob::Opaque),
            Self::Asked => ("asked", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Branches => ("branches", Merge::Never, Resend::Freely, Blob::Opaque),

            Self::Define => ("define", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Find => ("find", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Names => ("names", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::GiveUp => ("give_up", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::DropOrphans => ("drop_orphans", Merge::Never, Resend::Freely, Blob::Opaque),

            Self::ChangeCount => ("change_count", Merge::SameArguments, Resend::Freely, Blob::Opaque),
            Self::Changes => ("changes", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Subscriptions => ("subscriptions", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Subscribers => ("subscribers", Merge::Never, Resend::Freely, Blob::Opaque),
            // It is only a statistic, which a resend may raise twice.
            Self::CountSent => ("count_sent", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Idle => ("idle", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Unmark => ("unmark", Merge::Never, Resend::WithOtherReply, Blob::Opaque),
            Self::Retained => ("retained", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::TakeRetained => ("take_retained", Merge::Never, Resend::AfterUndo, Blob::Opaque),
            Self::TakeReplaced => ("take_replaced", Merge::Never, Resend::AfterUndo, Blob::Opaque),

            Self::Mark => ("mark", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Survey => ("survey", Merge::Never, Resend::Freely, Blob::Opaque),
            Self::Load => ("load", Merge::Never, Resend::Freely, Blob::ItemPerEntry),
            Self::Scan => ("scan", Merge::Never, Resend::Freely, Blob::Opaque),
        };
        Rules { name, merge, resend, blob }
    }
}

impl Operation {
    pub fn new(op: Op, arguments: Vec<u8>, blob: Bytes) -> Self {
        Self { op, arguments, blob, entries: Vec::new() }
    }

    /// The bytes that it sends, apart from its name.
    pub fn bytes(&self) -> usize {
        let entries = self.entries.iter().map(|(header, payload)| header.len() + payload.len());
        self.arguments.len() + self.blob.len() + entries.sum::<usize>()
    }

    pub fn rules(&self) -> Rules {
        self.op.rules()
    }

    /// How many entries, puts or gets the blob lists.
    pub fn items(&self) -> usize {
        match self.rules().blob {
            Blob::Opaque => 0,
            Blob::IdsToSettle | Blob::IdsToLookUp => self.blob.len() / ID_BYTES,
            Blob::IdPairs => self.blob.len() / (2 * ID_BYTES),
            Blob::ItemPerEntry => self.entries.len(),
            Blob::BytePerGet => self.blob.len(),
        }
    }

    /// How many entries the operation commits or backs out.
    pub fn settled_entries(&self) -> usize {
        if self.rules().blob == Blob::IdsToSettle { self.items() } else { 0 }
    }
}
