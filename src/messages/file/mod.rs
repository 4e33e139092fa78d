//! The text file in which IBM's `dmpmqmsg` keeps messages. `docs/reference/unload-files.md` describes it.

mod read;
mod write;

use qclient::Md;

pub use read::{Entry, Reader};
pub use write::{write_heading, write_message};

/// The prefix of the comment that `qsg unload` writes before each message, with the length of its body.
const LENGTH_COMMENT: &str = "* Bytes = ";
/// The codes of the descriptor's fields, in its order.
const CODES: [&str; 28] = [
    "VER", "RPT", "MST", "EXP", "FDB", "ENC", "CCS", "FMT", "PRI", "PER", "MSI", "COI", "BOC", "RTQ", "RTM", "USR",
    "ACC", "AIX", "PAT", "PAN", "PTD", "PTT", "AOX", "GRP", "MSQ", "OFF", "MSF", "ORL",
];

/// A field of a descriptor, by how the file spells it.
enum Field<'a> {
    Number(&'a mut i32),
    Bytes(&'a mut [u8]),
    /// Text of this width.
    Text(&'a mut String, usize),
    /// Text of this width, in hexadecimal.
    HexText(&'a mut String, usize),
}

impl<'a> Field<'a> {
    fn of(md: &'a mut Md, code: &str) -> Option<Self> {
        Some(match code {
            "VER" => Self::Number(&mut md.version),
            "RPT" => Self::Number(&mut md.report),
            "MST" => Self::Number(&mut md.msg_type),
            "EXP" => Self::Number(&mut md.expiry),
            "FDB" => Self::Number(&mut md.feedback),
            "ENC" => Self::Number(&mut md.encoding),
            "CCS" => Self::Number(&mut md.ccsid),
            "FMT" => Self::Text(&mut md.format, 8),
            "PRI" => Self::Number(&mut md.priority),
            "PER" => Self::Number(&mut md.persistence),
            "MSI" => Self::Bytes(&mut md.msg_id.0),
            "COI" => Self::Bytes(&mut md.correl_id.0),
            "BOC" => Self::Number(&mut md.backout_count),
            "RTQ" => Self::Text(&mut md.reply_to_q, 48),
            "RTM" => Self::Text(&mut md.reply_to_q_mgr, 48),
            "USR" => Self::Text(&mut md.user_identifier, 12),
            "ACC" => Self::Bytes(&mut md.accounting_token),
            "AIX" => Self::HexText(&mut md.appl_identity_data, 32),
            "AID" => Self::Text(&mut md.appl_identity_data, 32),
            "PAT" => Self::Number(&mut md.put_appl_type),
            "PAN" => Self::Text(&mut md.put_appl_name, 28),
            "PTD" => Self::Text(&mut md.put_date, 8),
            "PTT" => Self::Text(&mut md.put_time, 8),
            "AOX" => Self::HexText(&mut md.appl_origin_data, 4),
            "AOD" => Self::Text(&mut md.appl_origin_data, 4),
            "GRP" => Self::Bytes(&mut md.group_id.0),
            "MSQ" => Self::Number(&mut md.msg_seq_number),
            "OFF" => Self::Number(&mut md.offset),
            "MSF" => Self::Number(&mut md.msg_flags),
            "ORL" => Self::Number(&mut md.original_length),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use qclient::{CorrelId, MsgId};

    use super::*;

    fn read<F: AsRef<[u8]>>(file: F) -> Result<Vec<(Md, Vec<u8>)>, String> {
        let mut reader = Reader::new(file.as_ref());
        let entries = std::iter::from_fn(|| reader.next_message().transpose());
        entries.map(|entry| entry.map(|it| (it.md, it.body)).map_err(|error| format!("{error:#}"))).collect()
    }

    #[test]
    fn every_kind_of_data_line_is_read_however_the_file_was_saved() {
        let file = "* QLOAD\n\nA VER 1\nA FMT MQSTR   \nA RTQ\nA COI 0aFF\nA AIX C1C24040\nX 4869  <Hi>\n\
                    S \"a ~\"b~\" ~~\"\nN\nT one\nT\nA PRI 3\nA PRI 4\nS bare  ";
        let mut first = Md { version: 1, format: "MQSTR".into(), appl_identity_data: "AB".into(), ..Md::default() };
        first.correl_id.0[..2].copy_from_slice(&[0x0A, 0xFF]);
        let with = |priority| Md { priority, ..Md::default() };
        let expected = [(first, &b"Hia \"b\" ~"[..]), (with(-1), b"one\n\n"), (with(3), b""), (with(4), b"bare")];
        let expected = Ok(expected.map(|(md, body)| (md, body.to_vec())).to_vec());
        let utf16: Vec<u8> = format!("\u{feff}{file}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [file.into(), file.replace('\n', "\r\n").into(), format!("\u{feff}{file}").into(), utf16] {
            assert_eq!(read::<Vec<u8>>(saved), expected);
        }
    }

    #[test]
    fn a_mistake_is_named_by_its_line() {
        for (file, expected) in [
            ("X 00", "line 1: data must follow"),
            ("\nA XYZ 1", "line 2: XYZ is not the code of a field"),
            ("A PRI high", "line 1: PRI must be a whole number"),
            ("A FMT TOOLONGAFORMAT", "line 1: FMT has at most 8"),
            ("N\nX 123", "line 2: the hexadecimal"),
            ("N\nX 12 zz", "line 2: the hexadecimal"),
            ("N\nS \"open", "line 2: the string has no closing"),
            ("N\nS \"a\" b", "line 2: text follows"),
            ("* QLOAD\rN\rX 00\r", "line 1: its lines end with CR alone"),
            ("N\nhello", "line 2: a line must start with"),
            ("* Bytes = 2\nA VER 2\nX 00", "line 2: the file ends after 1 of this message's 2 bytes"),
        ] {
            let error = read(file).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    proptest! {
        #[test]
        fn what_is_written_is_read_back(
            bodies: Vec<Vec<u8>>, ids: [[u8; 24]; 2], report: i32, name in "[ -~]{0,8}[!-~é]", as_text: bool,
        ) {
            let (msg_id, correl_id) = (MsgId(ids[0]), CorrelId(ids[1]));
            let md = Md { report, msg_id, correl_id, appl_identity_data: name.clone(), put_appl_name: name, ..Md::default() };
            let mut file = Vec::new();
            write_heading(&mut file, "QM1", "Q").unwrap();
            for body in bodies.iter() { write_message(&mut file, md.clone(), body, as_text).unwrap(); }
            prop_assert_eq!(read(file), Ok(bodies.into_iter().map(|body| (md.clone(), body)).collect()));
        }
    }
}
