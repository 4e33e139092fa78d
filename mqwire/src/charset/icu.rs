//! ICU's converters, which hold IBM's own table and substitution character for each code page.

#![expect(unsafe_code, reason = "ICU is a C library")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

use super::OnError;

/// `UErrorCode`. Above zero it is a failure.
type Status = c_int;
const BUFFER_OVERFLOW: Status = 15;
/// `UCNV_UTF8`.
const UTF_8: c_int = 4;
/// The highest `UConverterCallbackReason` that reports a bad character. Higher ones are converter lifecycle events.
const IRREGULAR: c_int = 2;
/// `UCNV_SUB_STOP_ON_ILLEGAL`: substitute only for a well-formed code that has no character.
const STOP_ON_ILLEGAL: &CStr = c"i";

type ToUnicode = unsafe extern "C" fn(*const c_void, *mut c_void, *const c_char, i32, c_int, *mut Status);
type FromUnicode = unsafe extern "C" fn(*const c_void, *mut c_void, *const u16, i32, i32, c_int, *mut Status);

macro_rules! icu_functions {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        unsafe extern "C" {$(
            #[link_name = concat!(stringify!($name), "_", env!("ICU_MAJOR"))]
            fn $name($(_: $parameter),*) $(-> $result)?;
        )*}
    };
}

icu_functions! {
    fn ucnv_open(*const c_char, *mut Status) -> *mut c_void;
    fn ucnv_close(*mut c_void);
    fn ucnv_setFallback(*mut c_void, i8);
    fn ucnv_setToUCallBack(*mut c_void, ToUnicode, *const c_void, *mut c_void, *mut c_void, *mut Status);
    fn ucnv_setFromUCallBack(*mut c_void, FromUnicode, *const c_void, *mut c_void, *mut c_void, *mut Status);
    fn ucnv_toAlgorithmic(c_int, *mut c_void, *mut u8, i32, *const u8, i32, *mut Status) -> i32;
    fn ucnv_fromAlgorithmic(*mut c_void, c_int, *mut u8, i32, *const u8, i32, *mut Status) -> i32;
    fn ucnv_cbFromUWriteSub(*mut c_void, i32, *mut Status);
    fn UCNV_TO_U_CALLBACK_SUBSTITUTE(*const c_void, *mut c_void, *const c_char, i32, c_int, *mut Status);
    fn UCNV_FROM_U_CALLBACK_STOP(*const c_void, *mut c_void, *const u16, i32, i32, c_int, *mut Status);
}

/// The text that `bytes` hold in the code page `name`. A code with no character always becomes a substitute.
pub(super) fn decode(name: &CStr, bytes: &[u8], on_error: OnError) -> Option<String> {
    let converter = Converter::open(name)?;
    let context = if on_error == OnError::Fail { STOP_ON_ILLEGAL.as_ptr().cast() } else { ptr::null() };
    let (raw, unwanted) = (converter.0.as_ptr(), ptr::null_mut());
    // SAFETY: the converter is open, the context is static, and ICU takes null for the results that are not wanted.
    unsafe { ucnv_setToUCallBack(raw, UCNV_TO_U_CALLBACK_SUBSTITUTE, context, unwanted, unwanted, &mut 0) };
    let length = i32::try_from(bytes.len()).ok()?;
    // SAFETY: each buffer is as long as the length that goes with it.
    let utf8 = fill(bytes.len(), |out, room, status| unsafe {
        ucnv_toAlgorithmic(UTF_8, raw, out, room, bytes.as_ptr(), length, status)
    });
    String::from_utf8(utf8?).ok()
}

/// The bytes of `text` in the code page `name`.
pub(super) fn encode(name: &CStr, text: &str, on_error: OnError) -> Option<Vec<u8>> {
    let converter = Converter::open(name)?;
    let callback: FromUnicode = if on_error == OnError::Fail { UCNV_FROM_U_CALLBACK_STOP } else { substitute };
    let (raw, unwanted) = (converter.0.as_ptr(), ptr::null_mut());
    // SAFETY: the converter is open, and neither callback reads its context.
    unsafe {
        // IBM's tables say which code stands in for some characters, such as a backslash where a page has a yen sign.
        ucnv_setFallback(raw, 1);
        ucnv_setFromUCallBack(raw, callback, ptr::null(), unwanted, unwanted, &mut 0);
    }
    let length = i32::try_from(text.len()).ok()?;
    // SAFETY: each buffer is as long as the length that goes with it.
    fill(text.len(), |out, room, status| unsafe {
        ucnv_fromAlgorithmic(raw, UTF_8, out, room, text.as_ptr(), length, status)
    })
}

/// Writes the page's substitution character. ICU's own callback would drop an invisible character, such as a soft
/// hyphen, and so move the fields of a record.
unsafe extern "C" fn substitute(
    _context: *const c_void,
    conversion: *mut c_void,
    _units: *const u16,
    _unit_count: i32,
    _character: i32,
    reason: c_int,
    status: *mut Status,
) {
    if reason <= IRREGULAR {
        // SAFETY: both pointers are ICU's own, for the conversion in progress.
        unsafe {
            *status = 0;
            ucnv_cbFromUWriteSub(conversion, 0, status);
        }
    }
}

/// Calls `convert` with a buffer of `guess` bytes and its length, and returns the output. `convert` returns the length
/// that it needs, and is called again with a larger buffer after an overflow.
fn fill(guess: usize, convert: impl Fn(*mut u8, i32, &mut Status) -> i32) -> Option<Vec<u8>> {
    let mut out = vec![0; guess];
    loop {
        let mut status = 0;
        let length = convert(out.as_mut_ptr(), i32::try_from(out.len()).ok()?, &mut status);
        let is_short = status == BUFFER_OVERFLOW && usize::try_from(length).ok()? > out.len();
        out.resize(usize::try_from(length).ok()?, 0);
        if !is_short {
            return (status <= 0).then_some(out);
        }
    }
}

/// `UConverter`. Opening one is cheap, as ICU keeps the tables.
struct Converter(NonNull<c_void>);

impl Converter {
    fn open(name: &CStr) -> Option<Self> {
        // SAFETY: the name ends in a NUL. A failure gives null.
        NonNull::new(unsafe { ucnv_open(name.as_ptr(), &mut 0) }).map(Self)
    }
}

impl Drop for Converter {
    fn drop(&mut self) {
        // SAFETY: it was opened, and is closed only here.
        unsafe { ucnv_close(self.0.as_ptr()) }
    }
}
