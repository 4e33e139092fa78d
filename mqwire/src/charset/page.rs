//! The code pages that ICU has, by CCSID.

use std::collections::BTreeMap;
use std::ffi::CString;

use parking_lot::RwLock;

use super::{OnError, icu};

/// A cache of the lookup for each CCSID. A page is never freed.
static PAGES: RwLock<BTreeMap<u16, Option<&'static Page>>> = RwLock::new(BTreeMap::new());

pub(super) struct Page {
    name: CString,
    /// The encoding of each ASCII character, if that is a single byte.
    ascii: [Option<u8>; 128],
}

impl Page {
    pub(super) fn of(ccsid: i32) -> Option<&'static Self> {
        let ccsid = u16::try_from(ccsid).ok()?;
        if let Some(&known) = PAGES.read().get(&ccsid) {
            return known;
        }
        *PAGES.write().entry(ccsid).or_insert_with(|| Some(Box::leak(Self::load(ccsid)?.into())))
    }

    fn load(ccsid: u16) -> Option<Self> {
        let name = CString::new(converter_name(ccsid)).ok()?;
        icu::encode(&name, " ", OnError::Substitute)?;
        let byte = |character: usize| {
            let bytes = icu::encode(&name, &char::from(character as u8).to_string(), OnError::Fail)?;
            <[u8; 1]>::try_from(bytes).ok().map(|[byte]| byte)
        };
        Some(Self { ascii: std::array::from_fn(byte), name })
    }

    pub(super) fn ascii(&self, character: u8) -> Option<u8> {
        *self.ascii.get(usize::from(character))?
    }

    pub(super) fn decode(&self, bytes: &[u8], on_error: OnError) -> Option<String> {
        icu::decode(&self.name, bytes, on_error)
    }

    pub(super) fn encode(&self, text: &str, on_error: OnError) -> Option<Vec<u8>> {
        icu::encode(&self.name, text, on_error)
    }
}

fn converter_name(ccsid: u16) -> String {
    match ccsid {
        // Windows and Java use these CCSIDs for the current Windows pages. IBM's original tables lack the euro sign.
        1250..=1258 => format!("ibm-{}", ccsid + 4096),
        // These also follow Windows, where 0x5C is a backslash and not a currency sign.
        932 | 943 => "windows-932".into(),
        936 => "windows-936".into(),
        1363 => "ibm-1363_P11B-1998".into(),
        // ICU lacks these two CCSIDs, so its other converters for GB 2312 and GB 18030 are used.
        1381 => "ibm-1383".into(),
        5488 => "gb18030".into(),
        _ => format!("ibm-{ccsid}"),
    }
}
