//! MQ's own structures in message data: converting them, measuring them, and MQMDE.

use bytes::Bytes;
use mqwire::constants::encoding::{BIG_ENDIAN, LITTLE_ENDIAN};
use mqwire::constants::msg_type;
use mqwire::convert::convert_message;
use mqwire::{ByteOrder, Charset, GroupId, Md, Reason, check_headers, extension, headers_length};
use proptest::prelude::*;

/// Writes structures by hand, in one character set and encoding.
#[derive(Clone)]
struct Data {
    ccsid: i32,
    encoding: i32,
    bytes: Vec<u8>,
}

type Write = fn(Data) -> Data;

const ASCII: Data = Data { ccsid: 1208, encoding: LITTLE_ENDIAN, bytes: Vec::new() };
const EBCDIC: Data = Data { ccsid: 500, encoding: BIG_ENDIAN, bytes: Vec::new() };

impl Data {
    fn raw(mut self, bytes: &[u8]) -> Self {
        self.bytes.extend(bytes);
        self
    }

    fn ints(self, values: &[i32]) -> Self {
        let write = if self.encoding == BIG_ENDIAN { i32::to_be_bytes } else { i32::to_le_bytes };
        self.raw(&values.iter().copied().flat_map(write).collect::<Vec<_>>())
    }

    fn text(self, text: &str, width: usize) -> Self {
        let charset = Charset::new(self.ccsid, ByteOrder::Big).unwrap();
        let padding = " ".repeat(width.saturating_sub(charset.encode(text).unwrap().len()));
        self.raw(&charset.encode(&format!("{text}{padding}")).unwrap())
    }

    fn next(self, format: &str) -> Self {
        let description = [self.encoding, self.ccsid];
        self.ints(&description).text(format, 8)
    }

    fn md(&self, format: &str) -> Md {
        Md { format: format.into(), ccsid: self.ccsid, encoding: self.encoding, ..Md::default() }
    }

    fn converted(&self, format: &str, to: &Self) -> (Md, Bytes, Option<Reason>) {
        let mut md = self.md(format);
        let (body, warning) = convert_message(&mut md, self.bytes.clone().into(), to.ccsid, to.encoding);
        (md, body, warning)
    }
}

fn extension(data: Data, next: &str) -> Data {
    data.text("MDE", 4).ints(&[2, 72]).next(next).ints(&[0]).raw(&[0xC1; 24]).ints(&[3, 0, 8, -1])
}

fn transmitted(data: Data) -> Data {
    let data = data.text("XQH", 4).ints(&[1]).text("ORDERS", 48).text("QM2", 48);
    let data = data.text("MD", 4).ints(&[1, 0, 8, -1, 0]).next("MQHMDE").ints(&[4, 1]).raw(&[0x81; 48]).ints(&[0]);
    let data = data.text("REPLIES", 48).text("QM1", 48).text("zoë", 12).raw(&[0xFF; 32]).text("", 32).ints(&[28]);
    extension(data.text("billing", 28).text("2026010112000000", 20), "MQSTR").text("café", 0)
}

fn trigger(data: Data) -> Data {
    let data = data.text("TM", 4).ints(&[1]).text("ORDERS", 48).text("BILL", 48).text("now", 64).ints(&[6]);
    data.text("/bin/bill", 256).text("a", 128).text("b", 128)
}

fn rules(data: Data) -> Data {
    let length = if data.ccsid == 1208 { 12 } else { 8 };
    data.text("RFH", 4).ints(&[1, 32 + length]).next("MQSTR").ints(&[0]).text("Name été", length as usize).text("x", 0)
}

fn cics(data: Data, next: &str) -> Data {
    let data = data.text("CIH", 4).ints(&[2, 180, 0, 0]).text(next, 8).ints(&[7; 12]).raw(&[0xC1; 8]);
    data.text("", 32).text("SYS1CSMICKBP", 48).ints(&[1, 2, 3, 0]).text("PROGRAM1", 0)
}

fn ims(data: Data) -> Data {
    let length = if data.ccsid == 1208 { [10, 0] } else { [0, 9] };
    let data = data.text("IIH", 4).ints(&[1, 84, 0, 0]).text("MQIMSVS", 8).ints(&[1]).text("LTERM", 32);
    data.raw(&[0xC1; 16]).text("C0C", 4).raw(&length).raw(&[0, 0]).text("TRANé", 0)
}

/// One string, whose own character set is the message's.
fn event(data: Data) -> Data {
    let ccsid = data.ccsid;
    data.ints(&[7, 36, 1, 44, 1, 1, 1, 2053, 1]).ints(&[4, 28, 2016, ccsid, 8]).text("ORDERS.1", 8)
}

#[test]
fn pcf_is_converted() {
    let (md, body, warning) = event(EBCDIC).converted("MQEVENT", &ASCII);
    assert_eq!((md, warning), (ASCII.md("MQEVENT"), None));
    assert!(body.starts_with(&event(ASCII).bytes[..48]) && body.ends_with(b"ORDERS.1"), "{body:?}");
    assert_eq!(EBCDIC.ints(&[7]).converted("MQADMIN", &ASCII).2, Some(Reason::FORMAT_ERROR));
}

#[test]
fn every_structure_is_converted_field_by_field() {
    let cases: [(&str, Write); 4] =
        [("MQXMIT", transmitted), ("MQTRIG", trigger), ("MQCICS", |data| cics(data, "MQSTR")), ("MQIMS", ims)];
    for ((format, write), (from, to)) in cases.into_iter().flat_map(|it| [(it, (ASCII, EBCDIC)), (it, (EBCDIC, ASCII))])
    {
        assert_eq!(write(from).converted(format, &to), (to.md(format), write(to).bytes.into(), None), "{format}");
    }
    assert_eq!(rules(EBCDIC).converted("MQHRF", &ASCII), (ASCII.md("MQHRF"), rules(ASCII).bytes.into(), None));
}

#[test]
fn a_structure_that_cannot_be_converted_stays_whole() {
    let crowded = EBCDIC.text("TM", 4).ints(&[1]).text(&"é".repeat(48), 676);
    for (format, data, warning) in [
        ("MQCICS", cics(EBCDIC, "OWN"), Reason::FORMAT_ERROR),
        ("MQTRIG", crowded, Reason::CONVERTED_STRING_TOO_BIG),
        ("MQIMSVS", EBCDIC.raw(&[0, 3, 0, 0]), Reason::FORMAT_ERROR),
        ("MQXMIT", trigger(EBCDIC), Reason::FORMAT_ERROR),
    ] {
        assert_eq!(data.converted(format, &ASCII), (data.md(format), data.bytes.into(), Some(warning)), "{format}");
    }
}

#[test]
fn text_after_a_header_becomes_utf_16_alone() {
    let wide = Data { ccsid: 1200, ..EBCDIC };
    let (mut md, body, warning) = extension(EBCDIC, "MQSTR").text("é", 0).converted("MQHMDE", &wide);
    assert_eq!((md.ccsid, warning), (500, None));
    assert_eq!((&extension::absorb(&mut md, body).unwrap()[..], md.ccsid), (&[0, 0xE9][..], 1200));
}

#[test]
fn headers_are_told_from_data() {
    let length = |format, data: Data| headers_length(&data.md(format), &data.bytes.into());
    assert_eq!(length("MQXMIT", transmitted(EBCDIC)), 500);
    assert_eq!((length("MQCICS", cics(ASCII, "")), length("MQSTR", trigger(ASCII))), (180, 0));
}

fn refusal(md: &Md, bytes: &[u8]) -> Option<Reason> {
    check_headers(md, &Bytes::copy_from_slice(bytes)).err().map(|error| error.reason)
}

fn properties(data: Data, next: &str) -> Data {
    data.text("RFH", 4).ints(&[2, 52]).next(next).ints(&[0, 1208, 12]).raw(b"<usr></usr> ")
}

#[test]
fn a_header_is_refused_if_it_is_cut_short_or_its_opening_is_false() {
    let cases: [(&str, Write, _); 4] = [
        ("MQHRF2", |data| properties(data, ""), Reason::RFH_ERROR),
        ("MQHMDE", |data| extension(data, ""), Reason::MDE_ERROR),
        ("MQCICS", |data| cics(data, ""), Reason::HEADER_ERROR),
        ("MQTRIG", trigger, Reason::TM_ERROR),
    ];
    for ((format, write, reason), data) in cases.into_iter().flat_map(|case| [(case, ASCII), (case, EBCDIC)]) {
        let (md, bytes) = (data.md(format), write(data).bytes);
        let length = headers_length(&md, &bytes.clone().into());
        assert_eq!(refusal(&md, &bytes), None, "{format}");
        for cut in 0..length {
            assert_eq!(refusal(&md, &bytes[..cut]), Some(reason), "{format} cut to {cut}");
            assert_eq!(refusal(&Md { msg_type: msg_type::REPORT, ..md.clone() }, &bytes[..cut]), None);
        }
        // The identifier, the version and, but in a trigger message, the length.
        for at in 0..if format == "MQTRIG" { 8 } else { 12 } {
            let mut damaged = bytes.clone();
            damaged[at] ^= 0x81;
            assert_eq!(refusal(&md, &damaged), Some(reason), "{format} damaged at {at}");
        }
        let unconvertible = Md { ccsid: if md.ccsid == ASCII.ccsid { 1041 } else { 1027 }, ..md.clone() };
        assert_eq!(refusal(&unconvertible, &bytes), None, "{format}");
        assert_eq!(refusal(&unconvertible, &bytes[4..]), Some(reason), "{format}");
        let other = if md.ccsid == ASCII.ccsid { EBCDIC } else { ASCII };
        assert_eq!(refusal(&Md { ccsid: other.ccsid, ..md.clone() }, &bytes), Some(reason));
        assert_eq!(refusal(&Md { encoding: other.encoding, ..md }, &bytes), Some(reason));
    }
}

#[test]
fn each_header_of_a_chain_is_checked_up_to_a_dead_letter_header() {
    let (mut md, text) = (ASCII.md("MQHRF2"), [b'x'; 200]);
    let broken = properties(properties(ASCII, "MQHRF2"), "MQIMS").raw(&text).bytes;
    assert_eq!(refusal(&md, &broken), Some(Reason::IIH_ERROR));
    assert_eq!(refusal(&Md { offset: 100, ..md.clone() }, &broken), None, "a later segment has no headers");

    let endless = (0..65).fold(ASCII, |data, at| properties(data, if at < 64 { "MQHRF2" } else { "" })).bytes;
    assert_eq!((refusal(&md, &endless), refusal(&md, &endless[52..])), (Some(Reason::RFH_ERROR), None));

    let dead = mqwire::DeadLetter::default().wrap(&mut md, &broken);
    assert_eq!(refusal(&md, &dead), None);
}

#[test]
fn an_extension_stands_for_the_version_2_fields() {
    let whole = Md { group_id: GroupId([0xC1; 24]), msg_seq_number: 3, msg_flags: 8, ..ASCII.md("MQSTR") };
    let body = Bytes::from(extension(ASCII, "MQSTR").raw(b"x").bytes);
    let mut md = ASCII.md("MQHMDE");
    assert_eq!((extension::absorb(&mut md, body.clone()), &md), (Ok("x".into()), &whole));
    assert_eq!((extension::prepend(&mut md, "x".into()), &*md.format), (body.clone(), "MQHMDE"));
    assert_eq!(extension::absorb(&mut md, body.clone()), Ok(body.clone()), "the descriptor's own fields win");
    assert_eq!(extension::absorb(&mut ASCII.md("MQHMDE"), body.slice(..71)), Err(Reason::MDE_ERROR));
    assert_eq!(extension::prepend(&mut Md::default(), "x".into()), "x");
}

proptest! {
    #[test]
    fn damage_never_panics_and_an_unchanged_descriptor_means_unchanged_data(
        which in 0..5usize,
        damage in prop::collection::vec(any::<(usize, u8)>(), 1..6),
        cut in 0..200usize,
    ) {
        let (format, mut data) = [
            ("MQXMIT", transmitted(ASCII)), ("MQTRIG", trigger(ASCII)), ("MQHRF", rules(ASCII)),
            ("MQCICS", cics(ASCII, "MQSTR")), ("MQIMS", ims(ASCII)),
        ][which].clone();
        let length = data.bytes.len();
        damage.into_iter().for_each(|(at, byte)| data.bytes[at % length] = byte);
        data.bytes.truncate(length - cut.saturating_sub(160));
        prop_assert!(headers_length(&data.md(format), &data.bytes.clone().into()) <= length);
        let (md, body, warning) = data.converted(format, &EBCDIC);
        prop_assert!(md != data.md(format) || (body == data.bytes && warning.is_some()));
    }
}
