//! The channel protocol: what is written is read back, the bytes are where IBM's clients have them, and no input
//! panics.

use bytes::{Buf, Bytes, BytesMut};
use mqwire::protocol::*;
use mqwire::*;
use proptest::prelude::*;

fn write(header: Header, flow: Flow, max_segment: usize) -> BytesMut {
    let mut output = Output::default();
    output.push(header, flow, max_segment);
    let length = output.remaining();
    assert_eq!(output.length_of_segments(usize::MAX), length);
    BytesMut::from(output.copy_to_bytes(length))
}

fn read(mut input: BytesMut, max_segment: usize) -> Result<Vec<(Header, Flow)>, WireError> {
    let (mut assembler, mut flows) = (Assembler::default(), Vec::new());
    while let Some(segment) = Segment::take(&mut input, max_segment)? {
        flows.extend(assembler.push(segment, 1 << 20)?);
    }
    Ok(flows)
}

fn int_at(bytes: &[u8], offset: usize) -> i32 {
    i32::from_le_bytes(bytes[offset..offset + 4].try_into().unwrap())
}

fn name() -> impl Strategy<Value = String> {
    "[A-Za-z0-9._/%]{0,48}"
}

fn data() -> impl Strategy<Value = Bytes> {
    (prop_oneof![0..64usize, 0..20_000usize], any::<u8>())
        .prop_map(|(length, seed)| (0..length).map(|at| (at % 251) as u8 ^ seed).collect())
}

fn header() -> impl Strategy<Value = Header> {
    let route = prop_oneof![
        Just(Route::Plain),
        Just(Route::Socket),
        any::<(u32, u32)>().prop_map(|(id, request)| Route::Conversation { id, request })
    ];
    let ccsid = prop::sample::select(vec![37, 273, 500, 819, 1047, 1141, 1208, 1252]);
    (route, prop::sample::select(vec![ByteOrder::Big, ByteOrder::Little]), ccsid)
        .prop_map(|(route, order, ccsid)| Header { dialect: Dialect::new(order, ccsid).unwrap(), ..Header::new(route) })
}

prop_compose! {
    fn md()(n in any::<[i32; 6]>(), ids in any::<[[u8; 24]; 3]>(), reply_to_q in name(), user in "[a-zäé]{0,6}") -> Md {
        Md {
            report: n[0], expiry: n[1], ccsid: n[2], priority: n[3], backout_count: n[4], original_length: n[5],
            msg_id: MsgId(ids[0]), correl_id: CorrelId(ids[1]), group_id: GroupId(ids[2]),
            reply_to_q, user_identifier: user, format: "MQSTR".into(), appl_origin_data: " a b".into(), ..Md::default()
        }
    }
}

prop_compose! {
    fn od()(object_name in name(), resolved_q_name in name(), strings in [".{0,9}", ".{0,900}", ".{0,9}"]) -> Od {
        let [object_string, selection_string, resolved_object_string] = strings;
        Od { object_name, resolved_q_name, object_string, selection_string, resolved_object_string, ..Od::default() }
    }
}

prop_compose! {
    fn subscribe()(
        n in any::<[i32; 5]>(),
        object_name in name(),
        strings in [".{0,90}"; 5],
        correl_id in any::<[u8; 24]>(),
        pub_accounting_token in any::<[u8; 32]>(),
    ) -> Subscribe {
        let [object_string, name, user_data, selection_string, resolved_object_string] = strings;
        let sd = Sd {
            options: SubOptions::from_bits_retain(n[0] as u32), expiry: n[1], pub_priority: n[2], level: n[3],
            object_name, object_string, name, user_data, selection_string, resolved_object_string,
            correl_id: CorrelId(correl_id), pub_accounting_token,
            alternate_user_id: "other".into(), pub_appl_identity_data: "identity".into(),
        };
        Subscribe { hsub: n[4], sd }
    }
}

prop_compose! {
    fn jms_subscription()(flags in any::<i32>(), id in any::<[u8; 24]>(), queue in name(), manager in name()) -> JmsSubscription {
        let mut jms = JmsSubscription::default();
        (jms.flags, jms.id, jms.open_options, jms.queue, jms.queue_manager) = (flags, id, OpenOptions::BROWSE, queue, manager);
        jms
    }
}

prop_compose! {
    fn put()(md in md(), options in any::<u32>(), version in 1..=3, data in data()) -> Put {
        let pub_level = if version == 3 { 4 } else { 9 };
        Put::new(md, Pmo { version, pub_level, options: PutOptions::from_bits_retain(options), ..Pmo::default() }, data)
    }
}

/// The verbs whose request and reply hold the same things.
fn symmetric_verb() -> impl Strategy<Value = Verb> {
    let defaults = any::<(i32, bool)>().prop_map(|(persistence, with_policy)| QueueDefaults {
        persistence,
        with_policy,
        ..QueueDefaults::default()
    });
    prop_oneof![
        Just(Verb::Commit),
        (name(), any::<[u8; 128]>(), 1..=2, 0..300usize).prop_map(|(queue_manager, tag, version, tail_length)| {
            Verb::Connect(Box::new(Connect { queue_manager, tag, version, tail_length, ..Connect::default() }))
        }),
        (od(), prop::option::of(defaults.clone())).prop_map(|(od, defaults)| Verb::Open(Box::new(Open {
            od,
            options: OpenOptions::OUTPUT,
            defaults
        }))),
        (od(), defaults).prop_map(|(od, defaults)| {
            spi(SpiVerb::Open { od: od.into(), options: OpenOptions::BROWSE, private_options: 0x20, defaults })
        }),
        data().prop_map(|both_ways| spi(SpiVerb::Other { number: 8, letter: 'U', version: 1, both_ways })),
        subscribe().prop_map(|subscribe| Verb::Subscribe(subscribe.into())),
        (subscribe(), jms_subscription())
            .prop_map(|(subscribe, jms)| spi(SpiVerb::Subscribe(subscribe.into(), jms.into()))),
        any::<(i32, u32, i32)>().prop_map(|(action, options, count)| {
            Verb::SubscriptionRequest(SubscriptionRequest {
                action,
                options: SubOptions::from_bits_retain(options),
                count,
            })
        }),
        Just(spi(SpiVerb::Query)),
        (1..=2, name(), any::<i32>()).prop_map(|(version, object_name, failures)| Verb::Stat(Box::new(Stat {
            version,
            object_name,
            failures,
            ..Stat::default()
        }))),
    ]
}

fn spi(verb: SpiVerb) -> Verb {
    Verb::Spi(Box::new(Spi { version: 2, max_reply_length: 296, verb }))
}

fn attributes() -> impl Strategy<Value = Attributes> {
    (any::<Vec<i32>>(), any::<Vec<i32>>(), "[A-Zé ]{0,96}").prop_map(|(selectors, ints, chars)| Attributes {
        selectors,
        ints,
        chars: chars.into(),
        ..Attributes::default()
    })
}

fn request() -> impl Strategy<Value = Verb> {
    prop_oneof![
        3 => symmetric_verb(),
        1 => put().prop_map(|put| Verb::Put(put.into())),
        1 => (od(), put()).prop_map(|(od, put)| Verb::Put1(od.into(), put.into())),
        1 => (put(), any::<i32>()).prop_map(|(put, delivery_delay_ms)| {
            spi(SpiVerb::Put(Put { pmo: Pmo { delivery_delay_ms, ..put.pmo }, ..put }.into()))
        }),
        1 => attributes().prop_map(Verb::Set),
        1 => any::<[u8; 24]>().prop_map(|connection_id| spi(SpiVerb::Notify { reason: Reason(2107), connection_id })),
    ]
}

fn reply() -> impl Strategy<Value = Verb> {
    prop_oneof![
        3 => symmetric_verb(),
        1 => attributes().prop_map(Verb::Inquire),
        1 => any::<[u8; 24]>().prop_map(|id| spi(SpiVerb::Reserve { count: 9, first: MsgId(id) })),
        1 => (md(), any::<[u8; 16]>(), data(), 0..9usize).prop_map(|(md, token, data, cut)| {
            let gmo = Gmo { msg_token: MsgToken(token), group_status: 'L', ..Gmo::default() };
            Verb::Get(Box::new(Get { md, gmo, length: data.len() + cut, data }))
        }),
    ]
}

fn flow() -> impl Strategy<Value = Flow> {
    let selection = any::<(u16, [u8; 24], [u8; 16])>().prop_map(|(index, id, token)| Selection {
        index,
        match_options: MatchOptions::CORREL_ID | MatchOptions::MSG_TOKEN,
        correl_id: CorrelId(id),
        token: MsgToken(token),
        ..Selection::default()
    });
    prop_oneof![
        4 => (any::<i32>(), request()).prop_map(|(hobj, verb)| Flow::Request(Call::new(hobj, verb))),
        4 => (any::<i32>(), reply()).prop_map(|(reason, verb)| {
            Flow::Reply(Call { completion: Completion::Warning, reason: Reason(reason), ..Call::new(2, verb) })
        }),
        2 => (md(), name(), data(), any::<i32>()).prop_map(|(md, queue, data, conversation_index)| {
            Flow::Delivery(Box::new(Delivery { length: data.len(), md, queue, data, conversation_index, ..Delivery::default() }))
        }),
        1 => (prop::option::of(selection), any::<i32>()).prop_map(|(selection, seen_index)| {
            let flags = RequestFlags::SYNCHRONOUS;
            Flow::MessageRequest(Box::new(MessageRequest { selection, seen_index, flags, ..MessageRequest::default() }))
        }),
        1 => ("[A-Z.]{1,20}", name()).prop_map(|(channel, name)| Flow::Id(Id::offer(&channel, &name).into())),
        1 => ("[a-z]{0,9}", "[ -~é]{0,40}").prop_map(|(user, password)| Flow::Credentials(Credentials { user, password })),
        1 => "[a-z]{0,12}".prop_map(|user| Flow::UserId(UserId::new(&user))),
        1 => any::<i32>().prop_map(|code| Flow::Status(Status(code))),
        1 => any::<(u32, i32)>().prop_map(|(conversation, action)| Flow::SocketAction(SocketAction { conversation, action })),
        1 => any::<[i32; 3]>().prop_map(|[hobj, code, value]| Flow::Notification(Notification { hobj, code, value })),
        1 => (xid(), any::<u32>()).prop_map(|(xid, flags)| Flow::XaRequest(Xa { xid, ..Xa::new(XaVerb::End, XaFlags::from_bits_retain(flags)) })),
        1 => prop::collection::vec(xid(), 0..40).prop_map(|recovered| Flow::XaReply(Xa { recovered, ..Xa::new(XaVerb::Recover, XaFlags::empty()) })),
    ]
}

fn xid() -> impl Strategy<Value = Xid> {
    let part = || prop::collection::vec(any::<u8>(), 0..=Xid::MAX_PART_BYTES);
    (any::<i32>(), part(), part()).prop_map(|(format_id, gtrid, bqual)| Xid { format_id, gtrid, bqual })
}

proptest! {
    #[test]
    fn a_flow_is_read_back_whatever_the_dialect_and_segment_size(header in header(), flow in flow(), max in 2048..9000usize) {
        let flows = read(write(header, flow.clone(), max), max).unwrap();
        prop_assert_eq!(flows.len(), 1);
        prop_assert_eq!((flows[0].0.route, flows[0].0.dialect), (header.route, header.dialect));
        prop_assert_eq!(&flows[0].1, &flow);
    }

    #[test]
    fn a_damaged_flow_is_refused_or_can_be_answered(
        header in header(),
        flow in flow(),
        damage in prop::collection::vec((0..700usize, prop_oneof![any::<u8>(), Just(0xFF), Just(0x7F)]), 1..8),
    ) {
        let mut bytes = write(header, flow, 4096);
        let length = bytes.len();
        for (at, byte) in damage {
            bytes[at % length] = byte;
        }
        for (header, flow) in read(bytes, 4096).unwrap_or_default() {
            if let Flow::Request(call) = flow {
                prop_assert!(write(header, Flow::Reply(call), 4096).len() < 2 * length + 1024);
            }
        }
    }

    #[test]
    fn arbitrary_bodies_never_panic(kind in any::<u8>(), body in prop::collection::vec(any::<u8>(), 0..600)) {
        let mut bytes = write(Header::new(Route::FIRST), Flow::Heartbeat, 4096);
        bytes[17] = kind;
        bytes.extend_from_slice(&body);
        let length = bytes.len() as u32;
        bytes[4..8].copy_from_slice(&length.to_be_bytes());
        prop_assert!(read(bytes, 4096).map_or(true, |flows| flows.len() == 1));
    }

    #[test]
    fn output_can_be_consumed_in_steps_of_any_size(put in put(), step in 1..5000usize) {
        let flow = Flow::Request(Call::new(2, Verb::Put(put.into())));
        let (mut output, mut bytes) = (Output::default(), Vec::new());
        output.push(Header::new(Route::FIRST), flow.clone(), 4096);
        while output.has_remaining() {
            bytes.extend(output.copy_to_bytes(step.min(output.remaining())));
            prop_assert_eq!(output.length_of_segments(usize::MAX), output.remaining());
        }
        prop_assert_eq!(bytes, write(Header::new(Route::FIRST), flow, 4096));
    }
}

#[test]
fn structures_have_the_lengths_that_ibm_clients_send() {
    let body_length = |verb| write(Header::new(Route::FIRST), Flow::Request(Call::new(0, verb)), 4096).len() - 52;
    let md = |version| Md { version, ..Md::default() };
    for (version, length) in [(1, 168), (2, 200), (3, 336), (4, 400)] {
        let open = Open { od: Od { version, ..Od::default() }, ..Open::default() };
        assert_eq!(body_length(Verb::Open(open.into())), length + 4);
    }
    for (version, length) in [(1, 128), (2, 152), (3, 176)] {
        let put = Put { md: md(1), pmo: Pmo { version, ..Pmo::default() }, ..Put::default() };
        assert_eq!(body_length(Verb::Put(put.into())), 324 + length + 4);
    }
    for (version, length) in [(1, 72), (2, 80), (3, 100), (4, 112)] {
        let get = Get { md: md(2), gmo: Gmo { version, ..Gmo::default() }, ..Get::default() };
        assert_eq!(body_length(Verb::Get(get.into())), 364 + length + 4);
    }
    assert_eq!(body_length(Verb::Connect(Box::default())), 332);
    assert_eq!(body_length(Verb::Connect(Connect { tail_length: 0, ..Connect::default() }.into())), 260);
    for (version, length) in [(1, 224), (2, 272)] {
        assert_eq!(body_length(Verb::Stat(Stat { version, ..Stat::default() }.into())), 4 + length);
    }
    assert_eq!(write(Header::new(Route::Plain), Flow::Id(Id::offer("C", "Q").into()), 4096).len(), 28 + 208);
}

/// A segment that has lost the bytes in `range`.
fn without(segment: &[u8], range: std::ops::Range<usize>) -> BytesMut {
    let mut bytes = BytesMut::from(&[&segment[..range.start], &segment[range.end..]].concat()[..]);
    let length = bytes.len() as u32;
    bytes[4..8].copy_from_slice(&length.to_be_bytes());
    bytes
}

#[test]
fn an_spi_put_of_an_earlier_version_has_no_delay() {
    let flow =
        Flow::Request(Call::new(2, spi(SpiVerb::Put(Put::new(Md::default(), Pmo::default(), "data".into()).into()))));
    let latest = write(Header::new(Route::FIRST), flow.clone(), 4096);
    let block = latest.len() - 32 - 4;
    for (version, length) in [(1, 20), (2, 28)] {
        let mut bytes = without(&latest, block + length..block + 32);
        bytes[block + 4..block + 12].copy_from_slice(&[version, length as i32 + 4].map(i32::to_le_bytes).concat());
        assert_eq!(read(bytes, 4096).unwrap()[0].1, flow);
    }
}

#[test]
fn initial_data_may_end_where_that_of_an_earlier_level_does() {
    let whole = write(Header::new(Route::Plain), Flow::Id(Id::offer("C", "Q").into()), 4096);
    for (length, queue_manager) in [(44, ""), (102, "Q")] {
        let Flow::Id(id) = read(without(&whole, 28 + length..whole.len()), 4096).unwrap().remove(0).1 else { panic!() };
        assert_eq!((&*id.channel, &*id.queue_manager, &*id.client()), ("C", queue_manager, "protocol level 12"));
    }
    assert_eq!(Id::offer("C", "Q").client(), "MQCC 9.4.3.0");
}

#[test]
fn the_reply_to_an_open_says_that_the_queue_has_no_policy() {
    let verb = spi(SpiVerb::Open {
        od: Od { version: 2, ..Od::queue("ORDERS") }.into(),
        options: OpenOptions::OUTPUT,
        private_options: 0,
        defaults: QueueDefaults { with_policy: true, ..QueueDefaults::default() },
    });
    let bytes = write(Header::new(Route::FIRST), Flow::Reply(Call::new(2, verb)), 4096);
    assert_eq!(bytes.len(), 592);
    let block = &bytes[52 + 24..];
    assert_eq!((&block[..4], int_at(block, 8)), (&b"SPOO"[..], 516));
    assert_eq!((int_at(block, 12 + 80), int_at(block, 12 + 84)), (300, 216));
    assert_eq!(&block[300 + 72..][..7], b"ORDERS ");
}

#[test]
fn an_ebcdic_peer_has_ebcdic_identifiers() {
    let header = Header { dialect: Dialect::new(ByteOrder::Big, 500).unwrap(), ..Header::new(Route::Plain) };
    let bytes = write(header, Flow::Id(Id::offer("A", "").into()), 4096);
    assert_eq!(bytes[..4], [0xE3, 0xE2, 0xC8, 0x40]);
    assert_eq!(bytes[28 + 24..][..2], [0xC1, 0x40]);
}

#[test]
fn a_peer_may_name_an_ebcdic_page_and_keep_its_identifiers_in_ascii() {
    let header = Header { dialect: Dialect::new(ByteOrder::Big, 37).unwrap(), ..Header::new(Route::Plain) };
    let flow = Flow::Id(Id::offer("A", "").into());
    let mut bytes = write(header, flow.clone(), 4096);
    bytes[..4].copy_from_slice(b"TSH ");
    bytes[28..32].copy_from_slice(b"ID  ");
    assert_eq!(read(bytes, 4096).unwrap()[0].1, flow);
}

#[test]
fn a_delivery_gives_the_length_of_its_data_before_that_of_the_whole_message() {
    let delivery = Delivery { length: 200, data: "cut".into(), ..Delivery::default() };
    let bytes = write(Header::new(Route::FIRST), Flow::Delivery(delivery.into()), 4096);
    assert_eq!([16, 28, 32].map(|offset| int_at(&bytes, 36 + offset)), [3, 3, 200]);
}

#[test]
fn a_server_counters_an_offer_once() {
    let terms = Terms {
        queue_manager: "QM1".into(),
        qmid: "QM1_ID".into(),
        max_message_length: 4096,
        heartbeat_interval: 7,
        conversations: 10,
        is_syncpoint_default: false,
    };
    let offer =
        Id { fap_level: 17, max_segment_length: 65_000, capabilities: [0x26, 0x51, 0x28], ..Id::offer("C", "*") };
    let counter = offer.answer(&terms).unwrap();
    assert_eq!((counter.disputed, counter.refused), ([0x9C, 0], [0, 0x01, 0x08]));
    let agreed = counter.accepted().answer(&terms).unwrap();
    assert!(!agreed.is_counter_offer());
    assert_eq!((agreed.fap_level, agreed.max_message_length, agreed.conversations), (12, 4096, 1));
    assert_eq!(Id { max_segment_length: 100, ..offer }.answer(&terms), None);
}

#[test]
fn what_is_not_the_protocol_is_named() {
    let error = |bytes: &[u8]| read(bytes.into(), 4096).unwrap_err();
    assert_eq!(error(b"GET / HTTP/1.1\r\n"), WireError::NotMq);
    assert_eq!(error(b"\x16\x03\x01\x02\x00\x01\x00\x01"), WireError::Tls);
    assert_eq!(error(b"TSH \x7f\xff\xff\xff"), WireError::SegmentLength { length: 0x7FFF_FFFF, limit: 4096 });
    assert_eq!(error(b"TSHM\0\0\0\x1c"), WireError::SegmentLength { length: 28, limit: 4096 });
}

#[test]
fn a_flow_past_the_limit_or_without_its_start_is_refused() {
    let put = Put::new(Md::default(), Pmo::default(), vec![0; 2 << 20].into());
    let mut bytes = write(Header::new(Route::FIRST), Flow::Request(Call::new(2, Verb::Put(put.into()))), 4096);
    assert_eq!(read(bytes.clone(), 4096), Err(WireError::FlowLength { limit: 1 << 20 }));
    assert_eq!(read(bytes.split_off(4096), 4096), Err(WireError::SegmentOrder));
}

#[test]
fn debug_output_has_no_password() {
    let credentials = Flow::Credentials(Credentials { user: "app".into(), password: "secret".into() });
    let user = Flow::UserId(UserId { password: "secret".into(), ..UserId::new("app") });
    assert!(!format!("{credentials:?} {user:?}").contains("secret"));
}

#[test]
fn a_reason_shows_its_name_and_a_token_its_location() {
    assert_eq!(Reason::Q_FULL.to_string(), "MQRC_Q_FULL (2053)");
    for location in [BodyLocation::Structure, BodyLocation::DataSet { member: 258 }] {
        let token = MsgToken::new([7; 12], location);
        assert_eq!((token.message(), token.location()), ([7; 12], location));
    }
}
