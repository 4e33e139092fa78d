//! The option flags of MQI calls. Each type preserves unknown bits, so that a call can reject them.

use bitflags::bitflags;

bitflags! {
    /// Options of MQOPEN (`MQOO_*`).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct OpenOptions: u32 {
        const INPUT_AS_Q_DEF = 0x1;
        const INPUT_SHARED = 0x2;
        const INPUT_EXCLUSIVE = 0x4;
        const BROWSE = 0x8;
        const OUTPUT = 0x10;
        const INQUIRE = 0x20;
        const SET = 0x40;
        const SAVE_ALL_CONTEXT = 0x80;
        const PASS_IDENTITY_CONTEXT = 0x100;
        const PASS_ALL_CONTEXT = 0x200;
        const SET_IDENTITY_CONTEXT = 0x400;
        const SET_ALL_CONTEXT = 0x800;
        const ALTERNATE_USER_AUTHORITY = 0x1000;
        const FAIL_IF_QUIESCING = 0x2000;
        const BIND_ON_OPEN = 0x4000;
        const BIND_NOT_FIXED = 0x8000;
        const RESOLVE_NAMES = 0x1_0000;
        const CO_OP = 0x2_0000;
        const RESOLVE_LOCAL_Q = 0x4_0000;
        const NO_READ_AHEAD = 0x8_0000;
        const READ_AHEAD = 0x10_0000;
        const NO_MULTICAST = 0x20_0000;
        const BIND_ON_GROUP = 0x40_0000;
    }

    /// Options of MQCLOSE (`MQCO_*`).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CloseOptions: u32 {
        const DELETE = 0x1;
        const DELETE_PURGE = 0x2;
        const KEEP_SUB = 0x4;
        const REMOVE_SUB = 0x8;
        const QUIESCE = 0x20;
    }

    /// Options of MQPUT and MQPUT1 (`MQPMO_*`).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct PutOptions: u32 {
        const SYNCPOINT = 0x2;
        const NO_SYNCPOINT = 0x4;
        const DEFAULT_CONTEXT = 0x20;
        const NEW_MSG_ID = 0x40;
        const NEW_CORREL_ID = 0x80;
        const PASS_IDENTITY_CONTEXT = 0x100;
        const PASS_ALL_CONTEXT = 0x200;
        const SET_IDENTITY_CONTEXT = 0x400;
        const SET_ALL_CONTEXT = 0x800;
        const ALTERNATE_USER_AUTHORITY = 0x1000;
        const FAIL_IF_QUIESCING = 0x2000;
        const NO_CONTEXT = 0x4000;
        const LOGICAL_ORDER = 0x8000;
        const ASYNC_RESPONSE = 0x1_0000;
        const SYNC_RESPONSE = 0x2_0000;
        const RESOLVE_LOCAL_Q = 0x4_0000;
        const WARN_IF_NO_SUBS_MATCHED = 0x8_0000;
        const RETAIN = 0x20_0000;
        const MD_FOR_OUTPUT_ONLY = 0x80_0000;
        const SCOPE_QMGR = 0x400_0000;
        const SUPPRESS_REPLYTO = 0x800_0000;
        const NOT_OWN_SUBS = 0x1000_0000;
    }

    /// Options of MQSUB (`MQSO_*`).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SubOptions: u32 {
        const ALTER = 0x1;
        const CREATE = 0x2;
        const RESUME = 0x4;
        const DURABLE = 0x8;
        const GROUP_SUB = 0x10;
        const MANAGED = 0x20;
        const SET_IDENTITY_CONTEXT = 0x40;
        const NO_MULTICAST = 0x80;
        const FIXED_USERID = 0x100;
        const ANY_USERID = 0x200;
        const PUBLICATIONS_ON_REQUEST = 0x800;
        const NEW_PUBLICATIONS_ONLY = 0x1000;
        const FAIL_IF_QUIESCING = 0x2000;
        const ALTERNATE_USER_AUTHORITY = 0x4_0000;
        const WILDCARD_CHAR = 0x10_0000;
        const WILDCARD_TOPIC = 0x20_0000;
        const SET_CORREL_ID = 0x40_0000;
        const SCOPE_QMGR = 0x400_0000;
        const NO_READ_AHEAD = 0x800_0000;
        const READ_AHEAD = 0x1000_0000;
    }

    /// Options of MQGET (`MQGMO_*`).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct GetOptions: u32 {
        const WAIT = 0x1;
        const SYNCPOINT = 0x2;
        const NO_SYNCPOINT = 0x4;
        const SET_SIGNAL = 0x8;
        const BROWSE_FIRST = 0x10;
        const BROWSE_NEXT = 0x20;
        const ACCEPT_TRUNCATED_MSG = 0x40;
        const MARK_SKIP_BACKOUT = 0x80;
        const MSG_UNDER_CURSOR = 0x100;
        const LOCK = 0x200;
        const UNLOCK = 0x400;
        const BROWSE_MSG_UNDER_CURSOR = 0x800;
        const SYNCPOINT_IF_PERSISTENT = 0x1000;
        const FAIL_IF_QUIESCING = 0x2000;
        const CONVERT = 0x4000;
        const LOGICAL_ORDER = 0x8000;
        const COMPLETE_MSG = 0x1_0000;
        const ALL_MSGS_AVAILABLE = 0x2_0000;
        const ALL_SEGMENTS_AVAILABLE = 0x4_0000;
        const MARK_BROWSE_HANDLE = 0x10_0000;
        const MARK_BROWSE_CO_OP = 0x20_0000;
        const UNMARK_BROWSE_CO_OP = 0x40_0000;
        const UNMARK_BROWSE_HANDLE = 0x80_0000;
        const UNMARKED_BROWSE_MSG = 0x100_0000;
        const PROPERTIES_FORCE_MQRFH2 = 0x200_0000;
        const NO_PROPERTIES = 0x400_0000;
        const PROPERTIES_IN_HANDLE = 0x800_0000;
        const PROPERTIES_COMPATIBILITY = 0x1000_0000;
    }

    /// Which fields a get matches on (`MQMO_*`).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MatchOptions: u32 {
        const MSG_ID = 0x1;
        const CORREL_ID = 0x2;
        const GROUP_ID = 0x4;
        const MSG_SEQ_NUMBER = 0x8;
        const OFFSET = 0x10;
        const MSG_TOKEN = 0x20;
    }

    /// Options of MQCONNX (`MQCNO_*`).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ConnectOptions: u32 {
        const FASTPATH_BINDING = 0x1;
        const SERIALIZE_CONN_TAG_Q_MGR = 0x2;
        const SERIALIZE_CONN_TAG_QSG = 0x4;
        const RESTRICT_CONN_TAG_Q_MGR = 0x8;
        const RESTRICT_CONN_TAG_QSG = 0x10;
        const HANDLE_SHARE_NONE = 0x20;
        const HANDLE_SHARE_BLOCK = 0x40;
        const HANDLE_SHARE_NO_BLOCK = 0x80;
        const SHARED_BINDING = 0x100;
        const ISOLATED_BINDING = 0x200;
        const LOCAL_BINDING = 0x400;
        const CLIENT_BINDING = 0x800;
        const ACCOUNTING_MQI_ENABLED = 0x1000;
        const ACCOUNTING_MQI_DISABLED = 0x2000;
        const ACCOUNTING_Q_ENABLED = 0x4000;
        const ACCOUNTING_Q_DISABLED = 0x8000;
        const NO_CONV_SHARING = 0x1_0000;
        const ALL_CONVS_SHARE = 0x4_0000;
        const CD_FOR_OUTPUT_ONLY = 0x8_0000;
        const USE_CD_SELECTION = 0x10_0000;
        const GENERATE_CONN_TAG = 0x20_0000;
        const RECONNECT = 0x100_0000;
        const RECONNECT_DISABLED = 0x200_0000;
        const RECONNECT_Q_MGR = 0x400_0000;
        const ACTIVITY_TRACE_ENABLED = 0x800_0000;
        const ACTIVITY_TRACE_DISABLED = 0x1000_0000;
    }
}

impl PutOptions {
    /// These options, with `default` added if they say nothing of syncpoint.
    pub fn or_syncpoint_option(self, default: Self) -> Self {
        if self.intersects(Self::SYNCPOINT | Self::NO_SYNCPOINT) { self } else { self | default }
    }
}

impl GetOptions {
    /// These options, with `default` added if they remove a message and say nothing of syncpoint.
    pub fn or_syncpoint_option(self, default: Self) -> Self {
        let syncpoint = Self::SYNCPOINT | Self::NO_SYNCPOINT | Self::SYNCPOINT_IF_PERSISTENT;
        let removes_nothing = Self::BROWSE_FIRST | Self::BROWSE_NEXT | Self::BROWSE_MSG_UNDER_CURSOR | Self::UNLOCK;
        if self.intersects(syncpoint | removes_nothing) { self } else { self | default }
    }
}
