//! Reads lines from standard input.

use std::io::{BufRead, BufReader, Error, Read, Result};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Standard input, as UTF-8 if it starts with a byte order mark, and otherwise byte for byte.
pub fn lines(buffer_bytes: usize) -> Result<BufReader<Box<dyn Read>>> {
    let mut stdin = std::io::stdin().lock();
    if matches!(stdin.fill_buf()?, [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..]) {
        return Err(Error::other("it is in UTF-32: save it as UTF-8"));
    }
    // The decoder waits for three bytes, which would hold back a short first line.
    let may_have_mark = matches!(stdin.fill_buf()?, [0xEF | 0xFE | 0xFF, ..]);
    let input: Box<dyn Read> = if may_have_mark {
        Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stdin))
    } else {
        Box::new(stdin)
    };
    Ok(BufReader::with_capacity(buffer_bytes, input))
}
