//! Reads a file of messages, one at a time.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use mqwire::{ByteOrder, Charset};
use qclient::Md;
use qclient::constants::MAX_MSG_LENGTH;

use super::{Field, LENGTH_COMMENT};

/// Room for the longest message in hexadecimal.
const MAX_LINE_BYTES: u64 = 2 * MAX_MSG_LENGTH as u64 + 100;
const EBCDIC_BLANK: u8 = 0x40;
const EBCDIC: i32 = 1047;

/// A message, and the line that it starts at.
pub struct Entry {
    pub line: u64,
    pub md: Md,
    pub body: Vec<u8>,
}

pub struct Reader<'a> {
    input: Box<dyn BufRead + 'a>,
    line: Vec<u8>,
    number: u64,
    /// Whether `line` starts the next message, and has been read but not yet processed.
    is_held: bool,
    /// The length in the last `* Bytes` comment. An empty line clears it.
    promised: Option<usize>,
}

/// A message that is being read.
struct Partial {
    entry: Entry,
    codes: Vec<Vec<u8>>,
    has_data: bool,
}

impl<'a> Reader<'a> {
    /// The input is read byte for byte, unless it starts with a byte order mark.
    pub fn new(input: impl Read + 'a) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Self { input: Box::new(BufReader::new(decoded)), line: Vec::new(), number: 0, is_held: false, promised: None }
    }

    /// The next message, or `None` at the end. An error names its line.
    pub fn next_message(&mut self) -> Result<Option<Entry>> {
        let mut message = None;
        while std::mem::take(&mut self.is_held) || self.read_line()? {
            self.is_held = !self.use_line(&mut message).with_context(|| format!("line {}", self.number))?;
            if self.is_held {
                return Ok(message.map(|message| message.entry));
            }
        }
        let Some(Partial { entry, has_data, .. }) = message else { return Ok(None) };
        if let Some(promised) = self.promised.take().filter(|&promised| !has_data || entry.body.len() < promised) {
            bail!(
                "line {}: the file ends after {} of this message's {promised} bytes. If an unload was cut short, the \
                 message is still on its queue: delete these lines. If you shortened it, delete its `* Bytes` line",
                entry.line,
                entry.body.len()
            );
        }
        Ok(Some(entry))
    }

    fn read_line(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        let length = self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)? as u64;
        ensure!(length < MAX_LINE_BYTES, "line {}: it is longer than any message may be", self.number);
        self.line.pop_if(|last| *last == b'\n');
        self.line.pop_if(|last| *last == b'\r');
        Ok(length > 0)
    }

    /// Adds the line to the message. Returns false if it belongs to the next one.
    fn use_line(&mut self, message: &mut Option<Partial>) -> Result<bool> {
        let start = || Partial {
            entry: Entry { line: self.number, md: Md::default(), body: Vec::new() },
            codes: Vec::new(),
            has_data: false,
        };
        match self.line.trim_ascii_start() {
            [] => self.promised = None,
            // Without this check, a file with CR line ends would be read as one long comment.
            line @ [b'*' | b'A' | b'N' | b'X', ..] if line.trim_ascii_end().contains(&b'\r') => {
                bail!("its lines end with CR alone. Save it with LF or CRLF")
            }
            comment @ [b'*', ..] => {
                if let Some(length) = comment.strip_prefix(LENGTH_COMMENT.as_bytes()) {
                    if message.is_some() {
                        return Ok(false);
                    }
                    self.promised = String::from_utf8_lossy(length).trim().parse().ok();
                }
            }
            [b'N', rest @ ..] if rest.trim_ascii().is_empty() => match message {
                Some(_) => return Ok(false),
                None => *message = Some(start()),
            },
            [b'A', b' ' | b'\t', rest @ ..] => {
                let rest = rest.trim_ascii_start();
                let (code, value) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
                let message = message.get_or_insert_with(start);
                if message.has_data || message.codes.iter().any(|seen| seen == code) {
                    return Ok(false);
                }
                set_field(&mut message.entry.md, &text(code), value.get(1..).unwrap_or_default())?;
                message.codes.push(code.to_vec());
            }
            [kind @ (b'X' | b'S' | b'T'), rest @ ..] if rest.first().is_none_or(u8::is_ascii_whitespace) => {
                let message =
                    message.as_mut().context("data must follow a descriptor's A lines, or a line with just N")?;
                let body = &mut message.entry.body;
                match kind {
                    b'X' => append_hex(rest, body)?,
                    b'S' => append_string(rest.trim_ascii(), body)?,
                    _ => body.extend(rest.iter().skip(1).chain(b"\n")),
                }
                ensure!(body.len() <= MAX_MSG_LENGTH, "the message is longer than any may be, {MAX_MSG_LENGTH} bytes");
                message.has_data = true;
            }
            _ => bail!(
                "a line must start with A, X, S, T, N or *, as dmpmqmsg writes them. To put any other file, use `qsg put`"
            ),
        }
        Ok(true)
    }
}

fn set_field(md: &mut Md, code: &str, value: &[u8]) -> Result<()> {
    let field = Field::of(md, code).with_context(|| format!("{code:.20} is not the code of a field"))?;
    let hex = |width: usize| {
        let mut bytes = Vec::new();
        append_hex(value, &mut bytes)?;
        ensure!(bytes.len() <= width, "{code} has at most {} hexadecimal digits", 2 * width);
        Ok(bytes)
    };
    let value = value.trim_ascii_end();
    match field {
        _ if value.is_empty() => {}
        Field::Number(number) => {
            let value = text(value);
            *number =
                value.trim().parse().ok().with_context(|| format!("{code} must be a whole number, not {value:.20}"))?;
        }
        Field::Bytes(field) => {
            let bytes = hex(field.len())?;
            field[..bytes.len()].copy_from_slice(&bytes);
        }
        Field::Text(field, width) => {
            *field = text(value);
            ensure!(field.chars().count() <= width, "{code} has at most {width} characters");
        }
        Field::HexText(field, width) => {
            let bytes = hex(width)?;
            // z/OS writes these fields in EBCDIC, which their trailing blanks reveal.
            let ebcdic = Charset::new(EBCDIC, ByteOrder::Big).filter(|_| bytes.ends_with(&[EBCDIC_BLANK; 2]));
            let decoded = ebcdic.and_then(|charset| charset.decode(&bytes)).map_or_else(|| text(&bytes), Into::into);
            *field = decoded.trim_end_matches([' ', '\0']).to_owned();
        }
    }
    Ok(())
}

/// Decodes as UTF-8 if the bytes are valid UTF-8, and otherwise as Latin-1.
fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), str::to_owned)
}

/// Appends a line's hexadecimal. It ignores the rest from `<`, where `dmpmqmsg -da` repeats the bytes as characters.
fn append_hex(line: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let digits = line.split(|&byte| byte == b'<').next().unwrap_or_default();
    for word in digits.split(u8::is_ascii_whitespace) {
        let from = out.len();
        out.resize(from + word.len() / 2, 0);
        hex::decode_to_slice(word, &mut out[from..]).ok().context("the hexadecimal must be pairs of 0-9 and A-F")?;
    }
    Ok(())
}

fn append_string(line: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let Some(mut rest) = line.strip_prefix(b"\"") else {
        out.extend(line);
        return Ok(());
    };
    loop {
        let (byte, after) = match rest {
            [b'"'] => return Ok(()),
            [b'"', ..] => bail!("text follows the closing quote. A quote inside a string is written ~\""),
            [b'~', byte @ (b'"' | b'~'), after @ ..] => (byte, after),
            [b'~', ..] => bail!("a tilde inside a string is written ~~"),
            [byte, after @ ..] => (byte, after),
            [] => bail!("the string has no closing quote"),
        };
        out.push(*byte);
        rest = after;
    }
}
