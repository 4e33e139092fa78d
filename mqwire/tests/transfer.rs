//! The codecs of message channels.

use bytes::{Bytes, BytesMut};
use mqwire::protocol::transfer::{Compression, Decoder, Encoder, Frame, Luwid, Offer, Signal, Transmission};
use mqwire::protocol::{Flags, Status};
use mqwire::{GroupId, Md, MsgId, WireError};
use proptest::prelude::*;

fn terms(technique: Compression, compresses_headers: bool) -> Offer {
    Offer { compression: vec![technique], compresses_headers, max_segment_length: 2048, ..Offer::new("A.TO.B", "A") }
}

fn encoded(terms: &Offer, signal: Signal) -> BytesMut {
    let mut out = BytesMut::new();
    Encoder::new(terms).push(Frame::new(signal, Flags::empty(), Luwid(0x0102_0304_0506_0708)), &mut out);
    out
}

#[test]
fn a_message_keeps_its_bytes() {
    let out = encoded(&terms(Compression::None, false), Signal::Message(7, Bytes::from_static(b"data")));
    let header = b"TSH \0\0\0\x34\x02\x04\x30\0\x01\x02\x03\x04\x05\x06\x07\x08\x22\x02\0\0\xB8\x04\0\0";
    assert_eq!(out, [&header[..], b"MSH \x07\0\0\0\x04\0\0\0\0\0\0\0\x04\0\0\0data"].concat());
}

#[test]
fn a_transmission_header_holds_the_whole_descriptor() {
    let md = Md { report: 0x0020_0100, expiry: 50, msg_id: MsgId([1; 24]), ccsid: 819, ..Md::default() };
    let grouped = Md { group_id: GroupId([2; 24]), msg_flags: 8, ..md.clone() };
    for (md, headers) in [(md, Transmission::HEADER_BYTES), (grouped, Transmission::HEADER_BYTES + 72)] {
        let message = Transmission { queue: "Q".into(), queue_manager: "B".into(), md, body: "body".into() };
        let (outer, body) = message.clone().wrap(MsgId([3; 24]));
        assert_eq!((&*outer.format, outer.report, outer.correl_id.0), ("MQXMIT", 0x0020_0000, [1; 24]));
        assert_eq!((&body[..9], body.len()), (&b"XQH \x01\0\0\0Q"[..], headers + 4));
        assert_eq!(Transmission::unwrap(&outer, &body), Some(message));
        assert_eq!(Transmission::unwrap(&outer, &body.slice(..400)), None);
    }
}

#[test]
fn two_ends_agree_on_what_both_can_do() {
    use Compression::{Rle, ZlibFast, ZlibHigh};
    let base = || Offer::new("A.TO.B", "A");
    let caller = Offer { batch_size: 9, heartbeat_interval: 5, compression: vec![ZlibHigh, ZlibFast, Rle], ..base() };
    let called = Offer { max_message_length: 999, is_fast: false, compression: vec![Rle, ZlibFast], ..base() };
    let answer = called.meet(&Offer::from_id(caller.to_id())).unwrap();
    for agreed in [caller.meet(&Offer::from_id(answer.to_id())).unwrap(), answer] {
        assert_eq!((agreed.batch_size, agreed.max_message_length, agreed.heartbeat_interval), (9, 999, 300));
        assert_eq!((agreed.is_fast, agreed.technique()), (false, ZlibFast));
    }
    assert_eq!(caller.meet(&Offer { sequence_wrap: 100, ..base() }), Err(Status::WRAP_VALUE_ERROR));
}

#[test]
fn a_message_over_the_agreed_length_is_refused_at_its_first_segment() {
    let terms = Offer { max_message_length: 4999, ..terms(Compression::ZlibFast, false) };
    let mut input = encoded(&terms, Signal::Message(1, vec![0; 5000].into()));
    assert_eq!(Decoder::new(&terms).take(&mut input, usize::MAX), Err(WireError::FlowLength { limit: 4999 }));
}

fn runs() -> impl Strategy<Value = Vec<u8>> {
    let run = (any::<u8>(), prop_oneof![4 => 1..4usize, 1 => 100..400usize]);
    prop::collection::vec(run, 1..200).prop_map(|runs| runs.into_iter().flat_map(|(byte, n)| vec![byte; n]).collect())
}

proptest! {
    #[test]
    fn any_message_arrives_however_the_stream_is_cut(data in runs(), way in 0..4usize, headers: bool, step in 1..900usize) {
        let (terms, signal) = (terms(Compression::ALL[way], headers), Signal::Message(3, data.into()));
        let (mut decoder, mut input, mut frames) = (Decoder::new(&terms), BytesMut::new(), Vec::new());
        for part in encoded(&terms, signal.clone()).chunks(step) {
            input.extend_from_slice(part);
            frames.extend(decoder.take(&mut input, usize::MAX).unwrap().map(|frame| frame.signal));
        }
        prop_assert_eq!(frames, [signal]);
    }

    #[test]
    fn damage_never_makes_a_longer_message(data in runs(), way in 0..4usize, at: usize, byte: u8) {
        let terms = Offer { max_message_length: data.len(), ..terms(Compression::ALL[way], true) };
        let mut input = encoded(&terms, Signal::Message(3, data.clone().into()));
        let at = at % input.len();
        input[at] = byte;
        if let Ok(Some(Frame { signal: Signal::Message(_, arrived), .. })) = Decoder::new(&terms).take(&mut input, usize::MAX) {
            prop_assert!(arrived.len() <= data.len());
        }
    }
}
