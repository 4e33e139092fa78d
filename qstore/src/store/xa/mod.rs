//! Two-phase commit (storage rule 21). Prepare and resolution are ordinary units of work, so recovery and backups know
//! nothing of them.
//!
//! - An XID has at most one header in the group, and only whoever has locked that resolves the branch.
//! - If some epoch holds a header, callers wait for it and never report it as absent: a transaction manager that is
//!   told that a branch is unknown forgets its decision.

mod branch;
mod headers;
mod note;
mod prepare;
mod resolve;
mod successors;

pub use branch::{Branch, State};
pub(super) use headers::headers_after;
pub use headers::{
    BRANCHES, Claim, ask_to_prepare, asked_to_prepare, branch_state, branch_user, branches, branches_after, claim,
};
pub use note::Note;
pub use note::Step;
pub use prepare::prepare;
pub use resolve::{Decision, resolve, resolve_orphans};

/// How many ids go in one call to a structure.
const IDS_STEP: usize = 1000;
