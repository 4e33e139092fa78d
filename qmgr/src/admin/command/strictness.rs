//! Every way in which commands differ between a default group and a strict one, beyond the attribute table's defaults
//! and platforms.

use mqsc::{Attr, Attrs, Disposition, ObjectType, Scope, Selection, Strictness};
use qcatalog::Object;

use super::defaults::{ADMIN_CHANNEL, COMMAND_ALIAS};
use crate::member::Member;

/// How one command treats what it does not say.
#[derive(Clone, Copy, Debug)]
pub(super) struct CommandDefaults {
    strict: bool,
    /// A command that gives CMDSCOPE is addressed to members one by one, as on z/OS.
    addressed: bool,
}

impl CommandDefaults {
    pub fn of(member: &Member) -> Self {
        Self { strict: member.config().strict, addressed: false }
    }

    pub fn within(self, scope: &Scope) -> Self {
        Self { addressed: *scope != Scope::Local, ..self }
    }

    pub fn strictness(self) -> Strictness {
        Strictness::of(self.strict)
    }

    /// Whether a command without QSGDISP, or ALTER QMGR, reaches beyond the member that runs it.
    pub fn is_group_wide(self) -> bool {
        !self.strict && !self.addressed
    }

    /// Where ALTER, DELETE and CLEAR without QSGDISP look.
    pub fn search(self) -> Selection {
        if self.is_group_wide() { Selection::All } else { Selection::Private }
    }

    /// Where DEFINE without QSGDISP puts a new object.
    pub fn new_disposition(self, kind: ObjectType) -> Disposition {
        match kind {
            ObjectType::CfStruct => Disposition::Shared,
            _ if !self.is_group_wide() => Disposition::Qmgr,
            ObjectType::QLocal => Disposition::Shared,
            // Members on one host cannot all listen on one port.
            ObjectType::Listener => Disposition::Qmgr,
            _ => Disposition::Group,
        }
    }

    /// Whether DEFINE needs no REPLACE for this object. Other platforms lack the channel, so their scripts define it.
    pub fn gives_way(self, object: &Object) -> bool {
        !self.strict && object.name == ADMIN_CHANNEL && object.altered == object.created
    }

    /// Whether a script for another platform, where this alias is a local queue, may define it to no effect.
    pub fn keeps_alias(self, name: &str) -> bool {
        !self.strict && name == COMMAND_ALIAS
    }

    /// Where a permanent dynamic queue goes. A shared one works through the group's port.
    pub fn dynamic_disposition(self, model: &Attrs) -> Disposition {
        if self.strict && model.text(Attr::Deftype) != "SHAREDYN" { Disposition::Qmgr } else { Disposition::Shared }
    }

    /// Whether a shared queue that names no structure is given one.
    pub fn chooses_structures(self) -> bool {
        !self.strict
    }

    /// Whether OFFLOAD(SMDS) without DSGROUP is given one.
    pub fn makes_up_dsgroup(self) -> bool {
        !self.strict
    }

    /// Whether a shared queue must be empty and closed for its INDXTYPE to change.
    pub fn index_change_needs_idle_queue(self) -> bool {
        self.strict
    }

    /// The attributes that the two queues of a MOVE must have in common.
    pub fn kept_by_move(self) -> &'static [Attr] {
        if self.strict { &[Attr::Usage, Attr::Deftype, Attr::Hardenbo, Attr::Indxtype] } else { &[Attr::Usage] }
    }

    /// Whether PURGE on a GROUP queue reaches its copies. On z/OS it never does.
    pub fn purges_copies(self) -> bool {
        !self.strict
    }

    /// What a structure gets on being raised to CFLEVEL(5). On z/OS it goes on behaving as it did.
    pub fn on_reaching_level_5(self) -> Attrs {
        if !self.strict {
            return Attrs::default();
        }
        Attrs::default().with(Attr::Offload, "DB2").with(Attr::Recauto, "NO").with(Attr::Cfconlos, "TERMINATE")
    }
}
