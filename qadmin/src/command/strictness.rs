//! Every way in which commands differ between a default group and a strict one, beyond the attribute table's defaults
//! and platforms.

use mqsc::{Attr, Attrs, Disposition, ObjectType, Scope, Selection, Strictness};
use qcatalog::Object;

use qmgr::member::Member;

pub(super) const COMMAND_ALIAS: &str = "SYSTEM.ADMIN.COMMAND.QUEUE";
pub(super) const ADMIN_CHANNEL: &str = "SYSTEM.ADMIN.SVRCONN";

/// The defaults for what a command leaves out, which depend on `strict` and on CMDSCOPE.
#[derive(Clone, Copy, Debug)]
pub(super) struct CommandDefaults {
    strict: bool,
    /// Whether the command gives CMDSCOPE, and so acts on members one by one, as on z/OS.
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

    /// Where CLEAR and MOVE without QSGDISP look. A GROUP object holds no messages: its name means this member's copy.
    pub fn message_search(self) -> Selection {
        if self.is_group_wide() { Selection::Live } else { Selection::Private }
    }

    /// Where ALTER and DELETE without QSGDISP look.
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
    pub fn replaces_implicitly(self, object: &Object) -> bool {
        !self.strict && object.name == ADMIN_CHANNEL && object.altered == object.created
    }

    /// Whether DEFINE QLOCAL REPLACE of this alias succeeds with no effect. On other platforms it is a local queue.
    pub fn keeps_alias(self, name: &str) -> bool {
        !self.strict && name == COMMAND_ALIAS
    }

    /// The disposition of a permanent dynamic queue. A shared one is usable through the group's port.
    pub fn dynamic_disposition(self, model: &Attrs) -> Disposition {
        if self.strict && model.text(Attr::Deftype) != "SHAREDYN" { Disposition::Qmgr } else { Disposition::Shared }
    }

    /// Whether a shared queue that names no structure is given one.
    pub fn chooses_structures(self) -> bool {
        !self.strict
    }

    /// Whether a DSGROUP is generated for a structure that has OFFLOAD(SMDS) and names none.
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

    /// The attributes set when a structure is raised to CFLEVEL(5). On z/OS they preserve its earlier behaviour.
    pub fn on_reaching_level_5(self) -> Attrs {
        if !self.strict {
            return Attrs::default();
        }
        Attrs::default().with(Attr::Offload, "DB2").with(Attr::Recauto, "NO").with(Attr::Cfconlos, "TERMINATE")
    }
}
