//! Message data: code pages, conversion and MQRFH2 properties.

use bytes::Bytes;
use mqwire::constants::encoding::{BIG_ENDIAN, LITTLE_ENDIAN};
use mqwire::convert::{convert_message, text};
use mqwire::{ByteOrder, Charset, Dialect, Md, Reason, rfh2};
use proptest::prelude::*;

/// Pages in which every byte is a character.
const PAGES: [i32; 36] = [
    37, 273, 277, 278, 280, 284, 285, 297, 437, 500, 819, 850, 858, 866, 870, 871, 912, 915, 923, 1025, 1026, 1047,
    1140, 1141, 1142, 1143, 1144, 1145, 1146, 1147, 1148, 1149, 1250, 1251, 1252, 5348,
];
const JMS_FOLDERS: [&str; 2] =
    ["<mcd><Msd>jms_text</Msd></mcd>", "<usr><size dt='i4'>7</size><note>a &lt; é</note><none xsi:nil='true'/></usr>"];

fn md(format: &str, ccsid: i32) -> Md {
    Md { format: format.into(), ccsid, encoding: BIG_ENDIAN, ..Md::default() }
}

fn ints(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

/// A big-endian MQRFH2 in UTF-8, followed by `data` in `format`.
fn with_rfh2(folders: &[&str], format: &str, data: &[u8]) -> Bytes {
    let folder = |text: &&str| {
        let padding = vec![b' '; text.len().next_multiple_of(4) - text.len()];
        [&ints(&[(text.len() + padding.len()) as i32]), text.as_bytes(), &padding].concat()
    };
    let folders: Vec<u8> = folders.iter().flat_map(folder).collect();
    let start = ints(&[2, 36 + folders.len() as i32, BIG_ENDIAN, 1208]);
    [b"RFH ", &start[..], format!("{format:8}").as_bytes(), &ints(&[0, 1208]), &folders, data].concat().into()
}

/// A big-endian MQDLH in ASCII, followed by an MQRFH2.
fn dead_letter(data: &[u8]) -> Bytes {
    let (names, put) = (format!("{:48}{:48}", "ORDERS", "QM1"), format!("{:28}2026010112000000", "billing"));
    let next = [&ints(&[BIG_ENDIAN, 1208])[..], b"MQHRF2  ", &ints(&[28])].concat();
    [b"DLH ", &ints(&[1, 2053])[..], names.as_bytes(), &next, put.as_bytes(), data].concat().into()
}

#[test]
fn code_pages_differ_where_they_should() {
    let encode = |ccsid, text| Charset::new(ccsid, ByteOrder::Big).unwrap().encode(text);
    assert_eq!(encode(37, "A[!"), Some(vec![0xC1, 0xBA, 0x5A]));
    assert_eq!(encode(500, "A[!"), Some(vec![0xC1, 0x4A, 0x4F]));
    assert_eq!(encode(1047, "A[!"), Some(vec![0xC1, 0xAD, 0x5A]));
    assert_eq!(encode(273, "Ä"), Some(vec![0x4A]));
    assert_eq!((encode(1140, "€"), encode(37, "€")), (Some(vec![0x9F]), None));
}

#[test]
fn every_byte_of_every_page_survives_unicode() {
    let all: Bytes = (0..=255).collect();
    for (page, unicode) in PAGES.into_iter().flat_map(|page| [(page, 1208), (page, 1200)]) {
        let mut md = md("MQSTR", page);
        let (there, _) = convert_message(&mut md, all.clone(), unicode, LITTLE_ENDIAN);
        assert_eq!((md.ccsid, md.encoding), (unicode, LITTLE_ENDIAN));
        assert_eq!(convert_message(&mut md, there, page, BIG_ENDIAN), (all.clone(), None), "CCSID {page}");
    }
}

#[test]
fn utf_16_follows_the_encoding() {
    let mut md = md("MQSTR", 1200);
    let (body, warning) = convert_message(&mut md, Bytes::from_static(b"\0a\x20\xAC"), 1200, LITTLE_ENDIAN);
    assert_eq!((&body[..], warning), (&b"a\0\xAC\x20"[..], None));
    assert_eq!(text(&md, &body).as_deref(), Some("a€"));
}

#[test]
fn a_byte_order_mark_gives_the_order_and_is_not_text() {
    let converted =
        |from, body: &'static [u8], to| convert_message(&mut md("MQSTR", from), body.into(), to, BIG_ENDIAN);
    for from in [1200, 13488, 17584] {
        assert_eq!(converted(from, b"\xFF\xFEa\0", 1208), ("a".into(), None));
        assert_eq!(text(&md("MQSTR", from), b"\xFE\xFF\0a").as_deref(), Some("a"));
    }
    assert_eq!(converted(1200, b"\xFF\xFEa\0", 13488), ("\0a".into(), None));
    assert_eq!(converted(1208, b"\xEF\xBB\xBFa", 819), ("a".into(), None));
    assert_eq!(converted(1208, b"\xEF\xBB\xBFa", 500), (vec![0x81].into(), None));
}

#[test]
fn a_character_that_the_target_lacks_is_substituted_one_for_one() {
    let cases: [(&str, i32, &[u8]); 4] = [
        ("a€b", 819, b"a\x1Ab"),
        ("a€b", 37, b"\x81\x3F\x82"),
        // A soft hyphen, which ICU would drop.
        ("a\u{AD}b", 367, b"a\x1Ab"),
        ("a한b", 939, b"\x81\x0E\xFE\xFE\x0F\x82"),
    ];
    for (text, to, expected) in cases {
        assert_eq!(convert_message(&mut md("MQSTR", 1208), text.into(), to, BIG_ENDIAN), (expected.into(), None));
    }
}

#[test]
fn a_field_is_cut_between_characters() {
    let field = |ccsid, width| Dialect::new(ByteOrder::Big, ccsid).unwrap().field("a注文", width);
    assert_eq!(field(939, 6), b"\x81\x0E\x49\x44\x0F\x40");
    assert_eq!(field(943, 4), b"a\x92\x8D ");
    assert_eq!(field(1208, 5), "a注 ".as_bytes());
}

#[test]
fn what_cannot_be_converted_is_unchanged_with_a_warning() {
    let cases: [(&str, i32, &[u8], i32, _); 7] = [
        ("", 819, b"a", 819, None),
        ("", 819, b"a", 1208, Some(Reason::FORMAT_ERROR)),
        ("MQSTR", 9999, b"a", 1208, Some(Reason::SOURCE_CCSID_ERROR)),
        ("MQSTR", 819, b"a", 9999, Some(Reason::TARGET_CCSID_ERROR)),
        ("MQSTR", 1208, b"\xFF", 819, Some(Reason::NOT_CONVERTED)),
        ("MQSTR", 943, b"a\x88", 1208, Some(Reason::NOT_CONVERTED)),
        ("MQHRF2", 819, b"RFH ", 1208, Some(Reason::FORMAT_ERROR)),
    ];
    for (format, from, body, to, warning) in cases {
        let mut descriptor = md(format, from);
        assert_eq!(convert_message(&mut descriptor, body.into(), to, BIG_ENDIAN), (body.into(), warning));
        assert_eq!(descriptor, md(format, from));
    }
}

#[test]
fn a_chain_of_headers_is_converted_there_and_back() {
    let original = dead_letter(&with_rfh2(&JMS_FOLDERS, "MQSTR", "café".as_bytes()));
    let mut md = md("MQDEAD", 1208);
    let (ebcdic, warning) = convert_message(&mut md, original.clone(), 500, LITTLE_ENDIAN);
    assert_eq!((warning, md.ccsid, &ebcdic[..8]), (None, 500, &[0xC4, 0xD3, 0xC8, 0x40, 1, 0, 0, 0][..]));
    assert!(ebcdic.ends_with(&[0x83, 0x81, 0x86, 0x51]));
    assert!(ebcdic.windows(8).any(|window| window == b"jms_text"), "folders keep their own character set");
    assert_eq!(convert_message(&mut md, ebcdic, 1208, BIG_ENDIAN), (original, None));
}

#[test]
fn a_header_goes_on_describing_data_that_was_not_converted() {
    let mut md = md("MQHRF2", 1208);
    let (body, warning) = convert_message(&mut md, with_rfh2(&[], "", b"\x01\xFF"), 37, LITTLE_ENDIAN);
    assert_eq!((warning, md.ccsid), (Some(Reason::FORMAT_ERROR), 37));
    assert_eq!(rfh2::split(&mut md, body).1, &b"\x01\xFF"[..]);
    assert_eq!((md.ccsid, md.encoding), (1208, BIG_ENDIAN));
}

#[test]
fn a_replaced_folder_leaves_the_others_and_has_a_4_byte_character_as_a_reference() {
    let (mut md, old) = (md("MQHRF2", 819), with_rfh2(&[JMS_FOLDERS[0], "<mqps><Ret>1</Ret></mqps>"], "MQSTR", b"x"));
    let topic = rfh2::Property { name: "mqps.Top".into(), value: "<🍵".into(), ..Default::default() };
    let new = rfh2::replace_folders(&mut md, &[topic], &old);
    assert!(String::from_utf8_lossy(&new).contains("<mqps><Top>&lt;&#x1f375;</Top></mqps>"));
    let (properties, body) = rfh2::split(&mut md, new);
    let properties: Vec<_> = properties.iter().map(|it| format!("{}={}", it.name, it.value)).collect();
    assert_eq!(properties, ["mcd.Msd=jms_text", "mqps.Top=<🍵"]);
    assert_eq!(body, "x");
}

#[test]
fn a_jms_message_splits_into_properties_and_text() {
    let mut md = md("MQHRF2", 819);
    let (properties, body) = rfh2::split(&mut md, with_rfh2(&JMS_FOLDERS, "MQSTR", "é".as_bytes()));
    let properties: Vec<_> = properties.iter().map(|it| format!("{}={}", it.name, it.value)).collect();
    assert_eq!(properties, ["mcd.Msd=jms_text", "usr.size=7", "usr.note=a < é", "usr.none="]);
    assert_eq!(text(&md, &body).as_deref(), Some("é"));
}

#[test]
fn stripping_removes_properties_and_keeps_other_folders() {
    let strip = |folders: &[&str]| {
        let mut md = md("MQHRF2", 819);
        (rfh2::strip_properties(&mut md, with_rfh2(folders, "MQSTR", b"x")), md.format)
    };
    let (marked, other) = ("<own content='properties'><a>1</a></own>", "<psc><Command>Publish</Command></psc>");
    assert_eq!(strip(&[JMS_FOLDERS[0], marked]), ("x".into(), "MQSTR".into()));
    assert_eq!(strip(&[JMS_FOLDERS[0], other]), (with_rfh2(&[other], "MQSTR", b"x"), "MQHRF2".into()));
}

#[test]
fn endless_nesting_is_cut_short() {
    let headers = (0..2000).fold(Bytes::new(), |inner, _| with_rfh2(&[], "MQHRF2", &inner));
    assert_eq!(convert_message(&mut md("MQHRF2", 1208), headers, 819, BIG_ENDIAN).1, Some(Reason::FORMAT_ERROR));
    let deep = with_rfh2(&[&"<a>".repeat(100_000)], "", b"x");
    assert_eq!(rfh2::split(&mut md("MQHRF2", 1208), deep), (vec![], "x".into()));
}

proptest! {
    #[test]
    fn any_bytes_in_any_page_convert_or_stay_as_they_were(
        from in prop::sample::select(&[930, 933, 943, 949, 954, 1200, 1208, 1253, 1388, 1392, 1399, 5054][..]),
        to in 0..6000,
        body: Vec<u8>,
    ) {
        let (mut md, body) = (md("MQSTR", from), Bytes::from(body));
        let (converted, warning) = convert_message(&mut md, body.clone(), to, BIG_ENDIAN);
        prop_assert!(warning.is_none() || (md.ccsid, converted) == (from, body));
    }

    #[test]
    fn damaged_headers_never_panic_or_lose_the_data(damage in prop::collection::vec(any::<(usize, u8)>(), 1..6)) {
        let mut body = with_rfh2(&JMS_FOLDERS, "", b"end").to_vec();
        let header_length = body.len() - 3;
        for (at, byte) in damage {
            body[at % header_length] = byte;
        }
        let (body, md) = (Bytes::from(body), md("MQHRF2", 1208));
        prop_assert!(rfh2::split(&mut md.clone(), body.clone()).1.ends_with(b"end"));
        prop_assert!(rfh2::strip_properties(&mut md.clone(), body.clone()).ends_with(b"end"));
        prop_assert!(convert_message(&mut md.clone(), body, 819, LITTLE_ENDIAN).0.ends_with(b"end"));
    }
}
