//! The structures of MQI calls as plain values. Character fields are held without their padding.
//!
//! Each `Default` has MQ's initial values, at a version that holds every field that a queue manager fills in.

use crate::constants::{EXPIRY_UNLIMITED, ccsid, encoding, msg_flags, msg_type, object_type, persistence, priority};
use crate::{CorrelId, GetOptions, GroupId, MatchOptions, MsgId, MsgToken, PutOptions, SubOptions};

/// MQMD, the message descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Md {
    /// 1 or 2. Version 1 ends before `group_id`.
    pub version: i32,
    /// The reports to send back, as bits of [`report`](crate::constants::report).
    pub report: i32,
    /// One of [`msg_type`].
    pub msg_type: i32,
    /// Tenths of a second to live, or [`EXPIRY_UNLIMITED`].
    pub expiry: i32,
    /// In a report, one of [`feedback`](crate::constants::feedback) or a reason code.
    pub feedback: i32,
    /// How the body's numbers are written.
    pub encoding: i32,
    /// The body's character set (`CodedCharSetId`).
    pub ccsid: i32,
    /// What the body is, such as [`STRING`](crate::constants::format::STRING); empty for plain bytes.
    pub format: String,
    /// 0 to 9, the highest. The default is the queue's DEFPRTY.
    pub priority: i32,
    /// One of [`persistence`]. The default is the queue's DEFPSIST.
    pub persistence: i32,
    /// A put fills it in, unless it is given.
    pub msg_id: MsgId,
    /// Ties a reply to its request.
    pub correl_id: CorrelId,
    /// How often a get of the message has been backed out.
    pub backout_count: i32,
    /// Where replies and reports go.
    pub reply_to_q: String,
    pub reply_to_q_mgr: String,
    /// The first context field; the last is `appl_origin_data`. A put fills in the context unless its options set it.
    pub user_identifier: String,
    pub accounting_token: [u8; 32],
    pub appl_identity_data: String,
    pub put_appl_type: i32,
    pub put_appl_name: String,
    /// `YYYYMMDD` in UTC.
    pub put_date: String,
    /// `HHMMSSTH` in UTC.
    pub put_time: String,
    pub appl_origin_data: String,
    /// The first of the fields that place a message in a group, or a segment in a message.
    pub group_id: GroupId,
    pub msg_seq_number: i32,
    pub offset: i32,
    /// Bits of [`msg_flags`].
    pub msg_flags: i32,
    pub original_length: i32,
}

impl Default for Md {
    fn default() -> Self {
        Self {
            version: 2,
            report: 0,
            msg_type: msg_type::DATAGRAM,
            expiry: EXPIRY_UNLIMITED,
            feedback: 0,
            encoding: encoding::NATIVE,
            ccsid: ccsid::Q_MGR,
            format: String::new(),
            priority: priority::AS_Q_DEF,
            persistence: persistence::AS_Q_DEF,
            msg_id: MsgId::NONE,
            correl_id: CorrelId::NONE,
            backout_count: 0,
            reply_to_q: String::new(),
            reply_to_q_mgr: String::new(),
            user_identifier: String::new(),
            accounting_token: [0; 32],
            appl_identity_data: String::new(),
            put_appl_type: 0,
            put_appl_name: String::new(),
            put_date: String::new(),
            put_time: String::new(),
            appl_origin_data: String::new(),
            group_id: GroupId::NONE,
            msg_seq_number: 1,
            offset: 0,
            msg_flags: 0,
            original_length: -1,
        }
    }
}

/// MQOD, the object descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Od {
    /// 1 to 4.
    pub version: i32,
    /// One of [`object_type`].
    pub object_type: i32,
    /// After a model is opened, the new queue's name.
    pub object_name: String,
    /// Empty for the queue manager that is connected.
    pub object_q_mgr_name: String,
    /// The name of the dynamic queue to create when a model is opened. A trailing `*` is replaced by a unique suffix.
    pub dynamic_q_name: String,
    pub alternate_user_id: String,
    /// Above 0 for a distribution list. The list's records are skipped when the structure is read.
    pub recs_present: i32,
    pub known_dest_count: i32,
    pub unknown_dest_count: i32,
    pub invalid_dest_count: i32,
    /// The queue that the name resolved to. MQOPEN fills it in.
    pub resolved_q_name: String,
    pub resolved_q_mgr_name: String,
    /// A topic string.
    pub object_string: String,
    /// A message selector.
    pub selection_string: String,
    /// A topic's whole string: its object's, followed by `object_string`. MQOPEN fills it in.
    pub resolved_object_string: String,
    pub resolved_type: i32,
}

impl Od {
    /// Describes the queue called `name`.
    pub fn queue(name: impl Into<String>) -> Self {
        Self { object_name: name.into(), ..Self::default() }
    }

    /// Describes the topic with this string, to publish to.
    pub fn topic(string: impl Into<String>) -> Self {
        Self { object_type: object_type::TOPIC, object_string: string.into(), ..Self::default() }
    }

    /// Describes the queue manager itself.
    pub fn queue_manager() -> Self {
        Self { object_type: object_type::Q_MGR, ..Self::default() }
    }
}

impl Default for Od {
    fn default() -> Self {
        Self {
            version: 4,
            object_type: object_type::Q,
            object_name: String::new(),
            object_q_mgr_name: String::new(),
            dynamic_q_name: "CSQ.*".into(),
            alternate_user_id: String::new(),
            recs_present: 0,
            known_dest_count: 0,
            unknown_dest_count: 0,
            invalid_dest_count: 0,
            resolved_q_name: String::new(),
            resolved_q_mgr_name: String::new(),
            object_string: String::new(),
            selection_string: String::new(),
            resolved_object_string: String::new(),
            resolved_type: object_type::NONE,
        }
    }
}

/// MQSD, the subscription descriptor. Resuming a subscription fills it in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sd {
    pub options: SubOptions,
    /// A TOPIC object, whose string comes before `object_string`.
    pub object_name: String,
    pub alternate_user_id: String,
    /// Tenths of a second until the subscription ends, or [`EXPIRY_UNLIMITED`].
    pub expiry: i32,
    /// A topic string, which may have wildcards.
    pub object_string: String,
    /// A durable subscription needs one, which no other in the group has.
    pub name: String,
    /// Each publication carries it, as the property `mqps.Sud`.
    pub user_data: String,
    /// The CorrelId of its publications. MQSUB fills it in, unless the options have SET_CORREL_ID.
    pub correl_id: CorrelId,
    /// The priority of its publications: 0 to 9, or one of [`priority`].
    pub pub_priority: i32,
    pub pub_accounting_token: [u8; 32],
    pub pub_appl_identity_data: String,
    /// A message selector.
    pub selection_string: String,
    /// 0 to 9. A publication goes only to the highest level that is not above its own.
    pub level: i32,
    /// The whole topic string. MQSUB fills it in.
    pub resolved_object_string: String,
}

impl Sd {
    /// Describes a new non-durable subscription to a topic string, with a managed queue.
    pub fn topic(string: impl Into<String>) -> Self {
        Self { options: SubOptions::CREATE | SubOptions::MANAGED, object_string: string.into(), ..Self::default() }
    }

    /// Describes a durable subscription with a managed queue, which is resumed if it exists and made if not.
    pub fn durable(name: impl Into<String>, topic: impl Into<String>) -> Self {
        let options = SubOptions::CREATE | SubOptions::RESUME | SubOptions::DURABLE | SubOptions::MANAGED;
        Self { options, name: name.into(), ..Self::topic(topic) }
    }
}

impl Default for Sd {
    fn default() -> Self {
        Self {
            options: SubOptions::empty(),
            object_name: String::new(),
            alternate_user_id: String::new(),
            expiry: EXPIRY_UNLIMITED,
            object_string: String::new(),
            name: String::new(),
            user_data: String::new(),
            correl_id: CorrelId::NONE,
            pub_priority: priority::AS_PUBLISHED,
            pub_accounting_token: [0; 32],
            pub_appl_identity_data: String::new(),
            selection_string: String::new(),
            level: 1,
            resolved_object_string: String::new(),
        }
    }
}

/// MQPMO, the options of a put.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pmo {
    /// 1 to 3.
    pub version: i32,
    pub options: PutOptions,
    /// The handle of the input queue whose context is passed on.
    pub context: i32,
    pub known_dest_count: i32,
    pub unknown_dest_count: i32,
    pub invalid_dest_count: i32,
    pub resolved_q_name: String,
    pub resolved_q_mgr_name: String,
    /// Above 0 in a put to a distribution list. The list's records are skipped when the structure is read.
    pub recs_present: i32,
    /// The raw version 3 fields, which only the client library uses: two message handles and Action.
    #[doc(hidden)]
    pub handles: [u8; 20],
    /// In version 3, the highest level of subscription that a publication goes to: 0 to 9.
    pub pub_level: i32,
    /// The delivery delay. It is not a field of MQPMO, and only an SPI put carries it.
    #[doc(hidden)]
    pub delivery_delay_ms: i32,
}

impl Default for Pmo {
    fn default() -> Self {
        Self {
            version: 2,
            options: PutOptions::empty(),
            context: 0,
            known_dest_count: 0,
            unknown_dest_count: 0,
            invalid_dest_count: 0,
            resolved_q_name: String::new(),
            resolved_q_mgr_name: String::new(),
            recs_present: 0,
            handles: [0; 20],
            pub_level: 9,
            delivery_delay_ms: 0,
        }
    }
}

/// MQGMO, the options of a get.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gmo {
    /// 1 to 4.
    pub version: i32,
    pub options: GetOptions,
    /// Milliseconds, or [`WAIT_UNLIMITED`](crate::constants::WAIT_UNLIMITED).
    pub wait_interval: i32,
    pub resolved_q_name: String,
    pub match_options: MatchOptions,
    /// `' '`, `'G'` in a group or `'L'` last in it.
    pub group_status: char,
    /// `' '`, `'S'` a segment or `'L'` the last one.
    pub segment_status: char,
    /// `' '`, or `'A'` if the message may be segmented.
    pub segmentation: char,
    pub msg_token: MsgToken,
    pub returned_length: i32,
    /// The client library's message handle, as raw bytes.
    #[doc(hidden)]
    pub msg_handle: [u8; 8],
}

impl Gmo {
    /// Sets the fields that say where a message stands in its group, from its descriptor's flags.
    #[doc(hidden)]
    pub fn describe_position(&mut self, flags: i32) {
        let status = |cases: &[(i32, char)]| cases.iter().find(|(flag, _)| flags & flag != 0).map_or(' ', |it| it.1);
        self.group_status = status(&[(msg_flags::LAST_MSG_IN_GROUP, 'L'), (msg_flags::MSG_IN_GROUP, 'G')]);
        self.segment_status = status(&[(msg_flags::LAST_SEGMENT, 'L'), (msg_flags::SEGMENT, 'S')]);
        self.segmentation = status(&[(msg_flags::SEGMENTATION_ALLOWED, 'A')]);
    }
}

impl Default for Gmo {
    fn default() -> Self {
        Self {
            version: 4,
            options: GetOptions::empty(),
            wait_interval: 0,
            resolved_q_name: String::new(),
            match_options: MatchOptions::MSG_ID | MatchOptions::CORREL_ID,
            group_status: ' ',
            segment_status: ' ',
            segmentation: ' ',
            msg_token: MsgToken::NONE,
            returned_length: -1,
            msg_handle: [0; 8],
        }
    }
}
