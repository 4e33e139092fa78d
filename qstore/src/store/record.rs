//! Encodes units of work and backout counts for the log, and messages for backups. `docs/internals/formats.md` has the
//! layouts.

use bytes::{Buf, BufMut, Bytes};
use cfstruct::{EntryId, Header};
use qlog::Rba;

use super::version::{UnknownFormat, take_version};
use super::{MAX_INLINE_BYTES, Message};

const RECORD_VERSION: u8 = 1;
/// In place of a structure's id, says that the rest of a record is a note.
const NOTE_MARK: [u8; 4] = [0; 4];

/// What one unit of work did in one structure.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Section {
    pub structure: u32,
    pub persistent_puts: Vec<LoggedPut>,
    /// Non-persistent puts. They are logged only so that a peer can finish the commit: a rebuild leaves them out.
    pub other_puts: Vec<EntryId>,
    pub gets: Vec<EntryId>,
}

/// A persistent message that a unit put.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoggedPut {
    /// Its body is empty if there are chunks.
    pub message: Message,
    /// The records, earlier in the same log, that hold its body.
    pub chunks: Vec<Rba>,
}

impl Section {
    /// The ids of all entries that the section's apply makes visible or deletes.
    pub fn ids(&self) -> Vec<EntryId> {
        let persistent = self.persistent_puts.iter().map(|put| &put.message.header.id);
        persistent.chain(&self.other_puts).chain(&self.gets).copied().collect()
    }
}

/// Adds a unit's record to `out`. It ends with the note, unless that is empty.
pub fn encode_unit<'a>(out: &mut Vec<u8>, sections: impl Iterator<Item = &'a Section>, note: &[u8]) {
    out.put_u8(RECORD_VERSION);
    for section in sections {
        out.put_u32(section.structure);
        for ids in [&section.gets, &section.other_puts] {
            put_all(out, ids, |out, id| out.put_slice(&id.0));
        }
        put_all(out, &section.persistent_puts, |out, put| {
            put_all(out, &put.chunks, |out, chunk| out.put_u64(*chunk));
            encode_all_but_body(out, &put.message);
            out.put_slice(&put.message.body);
        });
    }
    if !note.is_empty() {
        out.extend(NOTE_MARK.iter().chain(note));
    }
}

pub fn decode_unit(bytes: Bytes) -> Result<Vec<Section>, UnknownFormat> {
    decode_with_note(bytes).map(|(sections, _)| sections)
}

/// The note is empty if there is none.
pub fn decode_with_note(mut bytes: Bytes) -> Result<(Vec<Section>, Bytes), UnknownFormat> {
    take_version(&mut bytes, RECORD_VERSION)?;
    let put = |bytes: &mut Bytes| {
        Ok(LoggedPut { chunks: take_all(bytes, |bytes| Ok(bytes.try_get_u64()?))?, message: decode_message(bytes)? })
    };
    let mut sections = Vec::new();
    while !bytes.is_empty() && !bytes.starts_with(&NOTE_MARK) {
        sections.push(Section {
            structure: bytes.try_get_u32()?,
            gets: take_all(&mut bytes, take_id)?,
            other_puts: take_all(&mut bytes, take_id)?,
            persistent_puts: take_all(&mut bytes, put)?,
        });
    }
    Ok((sections, bytes.slice(NOTE_MARK.len().min(bytes.len())..)))
}

pub fn encode_backouts(structure: u32, counts: &[(EntryId, u32)]) -> Vec<u8> {
    let mut out = vec![RECORD_VERSION];
    out.put_u32(structure);
    put_all(&mut out, counts, |out, (id, count)| {
        out.put_slice(&id.0);
        out.put_u32(*count);
    });
    out
}

/// Decodes a record of backout counts. The result is empty if the record is for another structure.
pub fn decode_backouts(mut bytes: Bytes, structure: u32) -> Result<Vec<(EntryId, u32)>, UnknownFormat> {
    take_version(&mut bytes, RECORD_VERSION)?;
    if bytes.try_get_u32()? != structure {
        return Ok(Vec::new());
    }
    take_all(&mut bytes, |bytes| Ok((take_id(bytes)?, bytes.try_get_u32()?)))
}

/// Adds a message to a backup. A large body that is the same memory as the `previous` one is left out, and the length
/// in the message's header shows that.
pub fn add_to_backup(
    backup: &mut qlog::BackupWriter,
    mut message: Message,
    previous: &mut Bytes,
) -> Result<(), qlog::Error> {
    let is_copy = message.body.len() > MAX_INLINE_BYTES && std::ptr::eq(&*message.body, &**previous);
    *previous = if is_copy { std::mem::take(&mut message.body) } else { message.body.clone() };
    let mut prefix = vec![RECORD_VERSION];
    encode_all_but_body(&mut prefix, &message);
    backup.add(&[&prefix, &message.body])
}

/// Decodes a message of a backup. `previous` is the body of the one before, which it may share.
pub fn decode_backup_item(mut bytes: Bytes, previous: &mut Bytes) -> Result<Message, UnknownFormat> {
    take_version(&mut bytes, RECORD_VERSION)?;
    let message = decode_message(&mut bytes)?;
    match (message.body.len(), message.header.length as usize) {
        (0, length @ 1..) if length != previous.len() => return Err(UnknownFormat::Malformed),
        (0, 1..) => {}
        _ => previous.clone_from(&message.body),
    }
    Ok(Message { body: previous.clone(), ..message })
}

fn encode_all_but_body(out: &mut Vec<u8>, message: &Message) {
    message.header.encode(out);
    out.put_u16(message.data_set.unwrap_or(0));
    out.put_u16(message.descriptor.len() as u16);
    out.put_u32(message.body.len() as u32);
    out.put_slice(&message.descriptor);
}

fn decode_message(bytes: &mut Bytes) -> Result<Message, UnknownFormat> {
    let header = Header::decode(bytes).ok_or(UnknownFormat::Malformed)?;
    let data_set = Some(bytes.try_get_u16()?).filter(|&owner| owner != 0);
    let (descriptor, body) = (usize::from(bytes.try_get_u16()?), bytes.try_get_u32()? as usize);
    if bytes.len() < descriptor + body {
        return Err(UnknownFormat::Malformed);
    }
    Ok(Message { header, data_set, descriptor: bytes.split_to(descriptor), body: bytes.split_to(body) })
}

fn take_id(bytes: &mut Bytes) -> Result<EntryId, UnknownFormat> {
    let mut id = EntryId([0; 12]);
    Ok(bytes.try_copy_to_slice(&mut id.0).map(|()| id)?)
}

fn put_all<T>(out: &mut Vec<u8>, items: &[T], put: impl Fn(&mut Vec<u8>, &T)) {
    out.put_u32(items.len() as u32);
    for item in items.iter() {
        put(out, item);
    }
}

fn take_all<T>(
    bytes: &mut Bytes,
    take: impl Fn(&mut Bytes) -> Result<T, UnknownFormat>,
) -> Result<Vec<T>, UnknownFormat> {
    (0..bytes.try_get_u32()?).map(|_| take(bytes)).collect()
}

#[cfg(test)]
mod tests {
    use cfstruct::{ListId, Place};

    use super::*;

    fn unit() -> Vec<Section> {
        let header = Header {
            list: ListId(101),
            rank: 5,
            place: Place { generation: 2, counter: 3 },
            id: EntryId::new(7, 8),
            msg_id: [b'M'; 24],
            correl_id: [b'C'; 24],
            doubt: None,
            persistent: true,
            expires_ms: 9,
            put_at_ms: 10,
            cost: 768,
            length: 4,
            segment: 0,
            backouts: 1,
            due_ms: 11,
            group_id: [b'G'; 24],
            sequence: 12,
            offset: 13,
            last_in_group: true,
            reports_expiry: false,
        };
        let message = Message { header, data_set: Some(2), descriptor: "md".into(), body: "body".into() };
        let puts = vec![LoggedPut { message, chunks: vec![17] }];
        vec![
            Section { structure: 100, persistent_puts: puts, ..Section::default() },
            Section {
                structure: 1,
                gets: vec![EntryId::new(1, 2)],
                other_puts: vec![EntryId::new(7, 9)],
                ..Section::default()
            },
        ]
    }

    fn encoded_unit() -> Vec<u8> {
        let mut bytes = Vec::new();
        encode_unit(&mut bytes, unit().iter(), &[]);
        bytes
    }

    #[test]
    fn a_unit_keeps_its_bytes() {
        let hex: String = encoded_unit().iter().map(|byte| format!("{byte:02x}")).collect();
        let expected = [
            "01 00000064 00000000 00000000 00000001 00000001 0000000000000011",
            "0000000000000065 05 00000002 0000000000000003 00000007 0000000000000008",
            &"4d".repeat(24),
            &"43".repeat(24),
            "01 0000000000000009 000000000000000a 00000300 00000004 0000000000000000 00000001 000000000000000b",
            &"47".repeat(24),
            "0000000c 0000000d 01 00",
            "0002 0002 00000004 6d64 626f6479",
            "00000001 00000001 000000010000000000000002 00000001 000000070000000000000009 00000000",
        ];
        assert_eq!(hex, expected.concat().replace(' ', ""));
    }

    #[test]
    fn a_unit_reads_back_and_a_cut_one_never_gains_content() {
        let bytes = Bytes::from(encoded_unit());
        assert_eq!(decode_unit(bytes.clone()).unwrap(), unit());
        for cut in 0..bytes.len() {
            assert!(decode_unit(bytes.slice(..cut)).map_or(true, |sections| unit().starts_with(&sections)));
        }
    }

    #[test]
    fn a_newer_record_is_refused() {
        let newer = || Bytes::from_static(&[2]);
        assert_eq!(decode_unit(newer()), Err(UnknownFormat::Newer(2)));
        assert_eq!(decode_backup_item(newer(), &mut Bytes::new()), Err(UnknownFormat::Newer(2)));
        let refusal = Message::outline(cfstruct::Entry { header: Header::default(), payload: newer() }).unwrap_err();
        assert_eq!(refusal.to_string(), "a message's entry has format version 2, which needs a newer release");
    }
}
