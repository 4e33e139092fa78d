//! The MQRFH2 header, in which a message carries its properties as folders of XML.

use bytes::Bytes;
use quick_xml::events::{BytesStart, Event};

use crate::constants::{ccsid, format};
use crate::convert::Description;
use crate::fields::{Fields, Reader, Writer};
use crate::{Charset, Dialect, Md, WireError};

/// The most headers that are read from the front of one message.
pub(crate) const MAX_HEADERS: usize = 64;
/// The deepest nesting of elements that is read in a folder.
const MAX_DEPTH: usize = 32;
/// The longest name that a property may have.
const MAX_NAME_LENGTH: usize = 4095;
/// The most folders in one header.
const MAX_FOLDERS: usize = 1024;
/// The most properties that a message may have, and the most bytes in all their names. Each name includes the names of
/// its enclosing groups, so the names can total a thousand times the length of the header.
const MAX_PROPERTIES: usize = 65_536;
const MAX_NAME_BYTES: usize = 8 << 20;
/// Headers no longer than this can't exceed those limits.
pub(crate) const SAFE_LENGTH: usize = 8000;
/// The folders that hold properties even without a `content='properties'` attribute.
const PROPERTY_FOLDERS: [&str; 11] =
    ["jms", "mcd", "mq", "mq_usr", "mqext", "mqps", "mqtt", "sib", "sib_context", "sib_usr", "usr"];
/// The folder of queued publish/subscribe, whose elements are not properties.
const PUB_SUB_FOLDER: &str = "psc";
/// The folders that an application from before message properties may expect to find.
const COMPATIBLE_FOLDERS: [&str; 4] = ["jms", "mcd", "mqext", "usr"];

/// The attributes of a property that stand for the fields of an MQPD.
const DESCRIPTOR_ATTRIBUTES: [&str; 3] = ["support", "context", "copy"];

/// One property of a message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Property {
    /// Its folder and name, such as `usr.colour` or `jms.Dst`.
    pub name: String,
    /// As written, whatever its type.
    pub value: String,
    /// Its `dt` attribute, such as `i4`; empty for a string, and `nil` for a property that has no value.
    pub kind: String,
    /// Those of its attributes that stand for a property descriptor, each with its value.
    pub descriptor: Vec<(&'static str, String)>,
}

/// Takes the MQRFH2 headers off `body` and returns their properties with what follows, which `md` then describes.
///
/// A header that can't be read, or that has too many properties, stays in the body.
pub fn split(md: &mut Md, mut body: Bytes) -> (Vec<Property>, Bytes) {
    let mut properties = Properties::default();
    for _ in 0..MAX_HEADERS {
        let Some((header, _, rest)) = Rfh2::first(md, &body) else { break };
        if properties.add(&header).is_err() {
            break;
        }
        header.next.describe_in(md);
        body = rest;
    }
    (properties.all, body)
}

/// Takes a message's properties out of it, as for a message handle. Unlike [`split`], it leaves other folders there.
pub fn take_properties(md: &mut Md, body: Bytes) -> (Vec<Property>, Bytes) {
    let mut properties = Properties::default();
    let body = strip(md, body, |folder| _ = properties.add_folder(folder));
    (properties.all, body)
}

/// Prepends an MQRFH2 with these properties to `body`, and updates `md` to describe the result. The properties of each
/// folder must be adjacent, and each name must be valid in XML.
pub fn prepend(md: &mut Md, properties: &[Property], body: &[u8]) -> Bytes {
    prepend_folders(md, folders_of(properties), body)
}

/// Like [`prepend`], but if `body` starts with an MQRFH2 the properties go there, in place of any of their folders.
pub fn replace_folders(md: &mut Md, properties: &[Property], body: &Bytes) -> Bytes {
    let folders = folders_of(properties);
    let Some((mut header, dialect, rest)) = Rfh2::first(md, body) else { return prepend_folders(md, folders, body) };
    let name_of = |folder: &String| root_of(folder).map(|root| root.name().as_ref().to_owned());
    let replaced: Vec<_> = folders.iter().map(name_of).collect();
    header.folders.retain(|folder| !replaced.contains(&name_of(folder)));
    if header.folders.len() + folders.len() > MAX_FOLDERS {
        return prepend_folders(md, folders, body);
    }
    header.folders.extend(folders);
    [&header.write(dialect)[..], &rest].concat().into()
}

fn folders_of(properties: &[Property]) -> Vec<String> {
    let split = |property: &Property| property.name.find('.').unwrap_or(0);
    let folders = properties.chunk_by(|a, b| a.name[..split(a)] == b.name[..split(b)]).map(|properties| {
        let folder = &properties[0].name[..split(&properties[0])];
        let elements = properties.iter().map(|Property { name, value, kind, descriptor }| {
            let name = name[folder.len()..].trim_start_matches('.');
            let mut attributes = match kind.as_str() {
                "" => String::new(),
                "nil" => " xsi:nil='true'".into(),
                _ => format!(" dt='{kind}'"),
            };
            attributes.extend(descriptor.iter().map(|(name, value)| format!(" {name}='{value}'")));
            format!("<{name}{attributes}>{}</{name}>", escaped(value))
        });
        let is_known = PROPERTY_FOLDERS.contains(&folder) || folder == PUB_SUB_FOLDER;
        let content = if is_known { "" } else { " content='properties'" };
        format!("<{folder}{content}>{}</{folder}>", elements.collect::<String>())
    });
    folders.collect()
}

/// A value as XML. IBM's Java client can't read a folder that has a 4-byte UTF-8 character, and writes a reference.
fn escaped(value: &str) -> String {
    let mut xml = String::with_capacity(value.len());
    for character in quick_xml::escape::partial_escape(value).chars() {
        match character.len_utf8() {
            4 => xml += &format!("&#x{:x};", u32::from(character)),
            _ => xml.push(character),
        }
    }
    xml
}

fn prepend_folders(md: &mut Md, folders: Vec<String>, body: &[u8]) -> Bytes {
    let header = Rfh2 { next: Description::of(md), flags: 0, folder_ccsid: ccsid::UTF_8, folders };
    let dialect = header.next.dialect().unwrap_or_default();
    (md.format, md.encoding, md.ccsid) = (format::RF_HEADER_2.into(), dialect.order.encoding(), dialect.ccsid());
    [&header.write(dialect), body].concat().into()
}

/// Removes a message's properties, for `MQGMO_NO_PROPERTIES`, and updates `md` to describe what is left.
///
/// A header with folders of any other kind stays, with those folders alone.
pub fn strip_properties(md: &mut Md, body: Bytes) -> Bytes {
    strip(md, body, |_| ())
}

fn strip(md: &mut Md, mut body: Bytes, mut removed: impl FnMut(&str)) -> Bytes {
    for _ in 0..MAX_HEADERS {
        let Some((mut header, dialect, rest)) = Rfh2::first(md, &body) else { break };
        let count = header.folders.len();
        header.folders.extract_if(.., |folder| holds_properties(folder)).for_each(|folder| removed(&folder));
        if header.folders.is_empty() {
            header.next.describe_in(md);
            body = rest;
        } else if header.folders.len() < count {
            return [&header.write(dialect)[..], &rest].concat().into();
        } else {
            break;
        }
    }
    body
}

/// Whether `PROPCTL(COMPAT)` discards a message's properties: it has some, and none in a folder that JMS writes.
pub fn has_only_incompatible_properties(md: &Md, body: &Bytes) -> bool {
    let is_compatible =
        |folder: &String| root_of(folder).is_some_and(|root| COMPATIBLE_FOLDERS.contains(&root.name().as_ref()));
    let (mut md, mut body, mut has_properties) = (md.clone(), body.clone(), false);
    for _ in 0..MAX_HEADERS {
        let Some((header, _, rest)) = Rfh2::first(&md, &body) else { break };
        if header.folders.iter().any(is_compatible) {
            return false;
        }
        has_properties |= header.folders.iter().any(|folder| holds_properties(folder));
        header.next.describe_in(&mut md);
        body = rest;
    }
    has_properties
}

fn root_of(folder: &str) -> Option<BytesStart<'_>> {
    match quick_xml::Reader::from_str(folder.trim_start()).read_event() {
        Ok(Event::Start(root) | Event::Empty(root)) => Some(root),
        _ => None,
    }
}

fn holds_properties(folder: &str) -> bool {
    let Some(root) = root_of(folder) else { return false };
    PROPERTY_FOLDERS.contains(&root.name().as_ref())
        || root.try_get_attribute("content").is_ok_and(|found| found.is_some_and(|it| it.value == "properties"))
}

/// The properties of one message.
#[derive(Default)]
pub(crate) struct Properties {
    all: Vec<Property>,
    name_bytes: usize,
}

impl Properties {
    /// Adds a header's properties. If that would exceed the limits, it fails and adds none.
    pub(crate) fn add(&mut self, header: &Rfh2) -> Result<(), WireError> {
        let before = self.all.len();
        header.folders.iter().try_for_each(|folder| self.add_folder(folder)).inspect_err(|_| self.all.truncate(before))
    }

    /// Adds the leaves of `folder`, as far as it is well formed.
    fn add_folder(&mut self, folder: &str) -> Result<(), WireError> {
        let mut reader = quick_xml::Reader::from_str(folder);
        reader.config_mut().expand_empty_elements = true;
        let (mut path, mut leaf_from, mut kind, mut descriptor) = (Vec::new(), None, String::new(), Vec::new());
        while path.len() <= MAX_DEPTH && path.iter().map(String::len).sum::<usize>() <= MAX_NAME_LENGTH {
            let before = reader.buffer_position() as usize;
            match reader.read_event() {
                Ok(Event::Start(element)) => {
                    path.push(element.name().as_ref().to_owned());
                    let attribute =
                        |name| element.try_get_attribute(name).ok().flatten().map(|it| it.value.to_string());
                    let nil = attribute("xsi:nil").filter(|value| value == "true").map(|_| "nil".to_owned());
                    kind = nil.or_else(|| attribute("dt")).filter(|kind| kind != "string").unwrap_or_default();
                    let named = |name| Some((name, attribute(name)?));
                    descriptor = DESCRIPTOR_ATTRIBUTES.into_iter().filter_map(named).collect();
                    leaf_from = Some(reader.buffer_position() as usize);
                }
                Ok(Event::End(_)) => {
                    if let Some(text) =
                        leaf_from.take().filter(|_| path.len() > 1).and_then(|from| folder.get(from..before))
                    {
                        let value = quick_xml::escape::unescape(text).unwrap_or(text.into()).into_owned();
                        let (kind, descriptor) = (std::mem::take(&mut kind), std::mem::take(&mut descriptor));
                        self.push(Property { name: path.join("."), value, kind, descriptor })?;
                    }
                    path.pop();
                }
                Ok(Event::Eof) | Err(_) => break,
                Ok(_) => {}
            }
        }
        Ok(())
    }

    fn push(&mut self, property: Property) -> Result<(), WireError> {
        self.name_bytes += property.name.len();
        if self.all.len() == MAX_PROPERTIES || self.name_bytes > MAX_NAME_BYTES {
            return Err(WireError::Invalid("number of properties: at most 65,536, with 8 MB of names"));
        }
        self.all.push(property);
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Rfh2 {
    pub(crate) next: Description,
    flags: i32,
    folder_ccsid: i32,
    folders: Vec<String>,
}

impl Rfh2 {
    /// If `md` says that `body` starts with an MQRFH2, returns that header, its dialect and the data after it.
    fn first(md: &Md, body: &Bytes) -> Option<(Self, Dialect, Bytes)> {
        if md.format != format::RF_HEADER_2 {
            return None;
        }
        let dialect = Description::of(md).dialect().ok()?;
        let (header, rest) = Self::read(body, dialect).ok()?;
        Some((header, dialect, rest))
    }

    /// Returns the header with what follows it.
    pub(crate) fn read(body: &Bytes, dialect: Dialect) -> Result<(Self, Bytes), WireError> {
        let (mut header, mut reader) = (Self::default(), Reader::new(body, dialect));
        let length = header.fixed_part(&mut reader)?;
        let charset = Charset::new(header.folder_ccsid, dialect.order).ok_or(WireError::Invalid("NameValueCCSID"))?;
        while reader.position() < length {
            let (folder_length, mut folder) = (reader.count(0)?, Bytes::new());
            reader.bytes(&mut folder, folder_length)?;
            if !folder.is_empty() {
                reader.require(header.folders.len() < MAX_FOLDERS, || {
                    WireError::Invalid("number of folders: at most 1024")
                })?;
                header.folders.push(charset.decode(&folder).ok_or(WireError::Invalid("folder"))?.into_owned());
            }
        }
        reader.require(reader.position() == length, || WireError::Invalid("header length"))?;
        header.next.inherit(dialect);
        Ok((header, body.slice(length..)))
    }

    pub(crate) fn write(mut self, dialect: Dialect) -> Vec<u8> {
        let charset = Charset::new(self.folder_ccsid, dialect.order).unwrap_or(Charset::UTF_8);
        let writer = Writer::write(dialect, |io| {
            self.fixed_part(io)?;
            for folder in &self.folders {
                let (mut bytes, blank) = (charset.encode_lossy(folder), charset.encode_lossy(" "));
                bytes.extend(blank.into_iter().cycle().take(bytes.len().next_multiple_of(4) - bytes.len()));
                io.count(bytes.len())?;
                io.raw(&mut bytes)?;
            }
            io.patch(8, io.position());
            Ok(())
        });
        writer.head
    }

    /// Returns the length of the whole header.
    fn fixed_part<F: Fields>(&mut self, io: &mut F) -> Result<usize, F::Error> {
        io.id(b"RFH ")?;
        let version = io.value(2)?;
        io.require(version == 2, || WireError::Invalid("structure version"))?;
        let length = io.count(0)?;
        self.next.layout(io)?;
        io.each_int([&mut self.flags, &mut self.folder_ccsid])?;
        if self.folder_ccsid == ccsid::Q_MGR {
            self.folder_ccsid = ccsid::UTF_8;
        }
        Ok(length)
    }
}
