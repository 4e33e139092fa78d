//! The wire layouts of the MQI's structures, which are the 32-bit layouts on every platform.

use crate::constants::{NAME_LENGTH, ccsid};
use crate::fields::Fields;
use crate::{Charset, Gmo, Md, Od, Pmo, Sd};

const SD_LENGTH: usize = 312;
const OD_V4_LENGTH: usize = 400;
const OBJECT_RECORD_LENGTH: usize = 96;
const RESPONSE_RECORD_LENGTH: usize = 8;
/// The length of each field that a put message record may have, by its bit in `PutMsgRecFields`.
const PUT_RECORD_FIELDS: [(i32, usize); 5] = [(1, 24), (2, 24), (4, 24), (8, 4), (16, 32)];

impl Md {
    pub(crate) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.opening(b"MD  ", &mut self.version, 2)?;
        io.each_int([&mut self.report, &mut self.msg_type, &mut self.expiry, &mut self.feedback])?;
        io.each_int([&mut self.encoding, &mut self.ccsid])?;
        io.text(&mut self.format, 8)?;
        io.each_int([&mut self.priority, &mut self.persistence])?;
        io.raw(&mut self.msg_id.0)?;
        io.raw(&mut self.correl_id.0)?;
        io.int(&mut self.backout_count)?;
        io.text(&mut self.reply_to_q, NAME_LENGTH)?;
        io.text(&mut self.reply_to_q_mgr, NAME_LENGTH)?;
        io.text(&mut self.user_identifier, 12)?;
        io.raw(&mut self.accounting_token)?;
        io.text(&mut self.appl_identity_data, 32)?;
        io.int(&mut self.put_appl_type)?;
        io.text(&mut self.put_appl_name, 28)?;
        io.text(&mut self.put_date, 8)?;
        io.text(&mut self.put_time, 8)?;
        io.text(&mut self.appl_origin_data, 4)?;
        if self.version >= 2 {
            io.raw(&mut self.group_id.0)?;
            io.each_int([&mut self.msg_seq_number, &mut self.offset, &mut self.msg_flags, &mut self.original_length])?;
        }
        Ok(())
    }
}

impl Od {
    pub(crate) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        let start = io.position();
        io.opening(b"OD  ", &mut self.version, 4)?;
        io.int(&mut self.object_type)?;
        io.text(&mut self.object_name, NAME_LENGTH)?;
        io.text(&mut self.object_q_mgr_name, NAME_LENGTH)?;
        io.text(&mut self.dynamic_q_name, NAME_LENGTH)?;
        io.text(&mut self.alternate_user_id, 12)?;
        if self.version < 2 {
            return Ok(());
        }
        io.int(&mut self.recs_present)?;
        io.each_int([&mut self.known_dest_count, &mut self.unknown_dest_count, &mut self.invalid_dest_count])?;
        let record_length = records(io, OBJECT_RECORD_LENGTH)?;
        if self.version >= 3 {
            io.skip(40)?; // AlternateSecurityId, which only Windows uses
            io.text(&mut self.resolved_q_name, NAME_LENGTH)?;
            io.text(&mut self.resolved_q_mgr_name, NAME_LENGTH)?;
        }
        if self.version < 4 {
            return skip_records(io, self.recs_present, record_length);
        }
        let mut end = OD_V4_LENGTH;
        let object = VariableString::layout(io, &mut end, &self.object_string)?;
        let selection = VariableString::layout(io, &mut end, &self.selection_string)?;
        let resolved = VariableString::layout(io, &mut end, &self.resolved_object_string)?;
        io.int(&mut self.resolved_type)?;
        skip_records(io, self.recs_present, record_length)?;
        object.content(io, start, &mut self.object_string)?;
        selection.content(io, start, &mut self.selection_string)?;
        resolved.content(io, start, &mut self.resolved_object_string)
    }
}

impl Sd {
    pub(crate) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        let (start, mut end) = (io.position(), SD_LENGTH);
        io.opening(b"SD  ", &mut 1, 1)?;
        io.options(&mut self.options)?;
        io.text(&mut self.object_name, NAME_LENGTH)?;
        io.text(&mut self.alternate_user_id, 12)?;
        io.skip(40)?; // AlternateSecurityId
        io.int(&mut self.expiry)?;
        let object = VariableString::layout(io, &mut end, &self.object_string)?;
        let name = VariableString::layout(io, &mut end, &self.name)?;
        let user_data = VariableString::layout(io, &mut end, &self.user_data)?;
        io.raw(&mut self.correl_id.0)?;
        io.int(&mut self.pub_priority)?;
        io.raw(&mut self.pub_accounting_token)?;
        io.text(&mut self.pub_appl_identity_data, 32)?;
        let selection = VariableString::layout(io, &mut end, &self.selection_string)?;
        io.int(&mut self.level)?;
        let resolved = VariableString::layout(io, &mut end, &self.resolved_object_string)?;
        object.content(io, start, &mut self.object_string)?;
        name.content(io, start, &mut self.name)?;
        user_data.content(io, start, &mut self.user_data)?;
        selection.content(io, start, &mut self.selection_string)?;
        resolved.content(io, start, &mut self.resolved_object_string)
    }
}

/// MQCHARV: the location of a string, as an offset from the start of the enclosing structure.
struct VariableString {
    offset: usize,
    length: usize,
    charset: Charset,
}

impl VariableString {
    /// A writer places the string at `end`, and moves that past it.
    fn layout<F: Fields>(io: &mut F, end: &mut usize, text: &str) -> Result<Self, F::Error> {
        io.skip(4)?;
        let offset = io.count(*end)?;
        *end += text.len().next_multiple_of(4);
        io.value(text.len() as i32)?; // the size of the buffer
        let length = io.count(text.len())?;
        let dialect = io.dialect();
        let charset = Charset::new(io.value(ccsid::UTF_8)?, dialect.order).unwrap_or(dialect.charset);
        Ok(Self { offset, length, charset })
    }

    fn content<F: Fields>(&self, io: &mut F, start: usize, text: &mut String) -> Result<(), F::Error> {
        if self.length == 0 { Ok(()) } else { io.text_at(text, start + self.offset, self.length, self.charset) }
    }
}

/// The offsets and pointers of a distribution list's two arrays. Returns the length of each destination's records.
fn records<F: Fields>(io: &mut F, first_length: usize) -> Result<usize, F::Error> {
    let first = if io.value(0)? == 0 { 0 } else { first_length };
    let responses = if io.value(0)? == 0 { 0 } else { RESPONSE_RECORD_LENGTH };
    io.skip(8)?;
    Ok(first + responses)
}

fn skip_records<F: Fields>(io: &mut F, count: i32, length: usize) -> Result<(), F::Error> {
    io.skip(usize::try_from(count).unwrap_or(0).saturating_mul(length))
}

impl Pmo {
    pub(crate) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.opening(b"PMO ", &mut self.version, 3)?;
        io.options(&mut self.options)?;
        io.value(-1)?; // Timeout, which is reserved
        io.int(&mut self.context)?;
        io.each_int([&mut self.known_dest_count, &mut self.unknown_dest_count, &mut self.invalid_dest_count])?;
        io.text(&mut self.resolved_q_name, NAME_LENGTH)?;
        io.text(&mut self.resolved_q_mgr_name, NAME_LENGTH)?;
        if self.version < 2 {
            return Ok(());
        }
        io.int(&mut self.recs_present)?;
        let fields = io.value(0)?;
        let length = PUT_RECORD_FIELDS.iter().filter(|(bit, _)| fields & bit != 0).map(|(_, length)| length).sum();
        let record_length = records(io, length)?;
        if self.version >= 3 {
            io.raw(&mut self.handles)?;
            io.int(&mut self.pub_level)?;
        }
        skip_records(io, self.recs_present, record_length)
    }
}

impl Gmo {
    pub(crate) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.opening(b"GMO ", &mut self.version, 4)?;
        io.options(&mut self.options)?;
        io.int(&mut self.wait_interval)?;
        io.skip(8)?; // the signal fields, which no client uses
        io.text(&mut self.resolved_q_name, NAME_LENGTH)?;
        if self.version >= 2 {
            io.options(&mut self.match_options)?;
            io.character(&mut self.group_status)?;
            io.character(&mut self.segment_status)?;
            io.character(&mut self.segmentation)?;
            io.character(&mut ' ')?;
        }
        if self.version >= 3 {
            io.raw(&mut self.msg_token.0)?;
            io.int(&mut self.returned_length)?;
        }
        if self.version >= 4 {
            io.skip(4)?;
            io.raw(&mut self.msg_handle)?;
        }
        Ok(())
    }
}
