//! The caller's memory, and the caller's functions.
//!
//! The argument for all that is unsafe here is the MQI's contract, which C can't check either: a pointer that is not
//! null leads to as many bytes as its structure's version or its length parameter says, which stay put during the call,
//! and which may be written if they are output. A [`Pointer`] comes only from a call's parameters, or from a field that
//! one leads to. Bytes are always copied, so no reference to them is made and their alignment does not matter.

#![expect(unsafe_code, reason = "the callers are C and COBOL programs")]

use std::ptr::{self, NonNull};

use mqwire::ByteOrder;

/// How a program passes its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    C,
    /// Everything is passed by reference, and integers are big-endian.
    Cobol,
}

impl Convention {
    pub(crate) fn order(self) -> ByteOrder {
        if self == Self::C { ByteOrder::Little } else { ByteOrder::Big }
    }

    /// Turns the bytes of a little-endian integer into the program's order, or back.
    pub(crate) fn arrange<const N: usize>(self, mut bytes: [u8; N]) -> [u8; N] {
        if self == Self::Cobol {
            bytes.reverse();
        }
        bytes
    }
}

/// A pointer that the caller has given, and that is not null.
#[derive(Clone, Copy)]
pub struct Pointer {
    address: NonNull<u8>,
    pub(crate) convention: Convention,
}

impl Pointer {
    /// # Safety
    ///
    /// `address` must be null or keep the contract above, for as long as the result is used.
    pub(crate) unsafe fn new(address: *mut u8, convention: Convention) -> Option<Self> {
        Some(Self { address: NonNull::new(address)?, convention })
    }

    /// The place that an offset field names.
    pub(crate) fn offset(self, bytes: isize) -> Option<Self> {
        Some(Self { address: NonNull::new(self.address.as_ptr().wrapping_offset(bytes))?, ..self })
    }

    /// What the pointer field at this offset leads to.
    pub(crate) fn follow(self, at: usize) -> Option<Self> {
        let address = ptr::with_exposed_provenance_mut(usize::from_ne_bytes(self.array(at)));
        // SAFETY: The contract covers the pointers inside a structure.
        unsafe { Self::new(address, self.convention) }
    }

    pub(crate) fn array<const N: usize>(self, at: usize) -> [u8; N] {
        // SAFETY: By the contract these bytes are the caller's, and an array of bytes needs no alignment.
        unsafe { self.address.add(at).cast().read() }
    }

    pub(crate) fn bytes(self, at: usize, length: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(length);
        // SAFETY: By the contract these bytes are the caller's, and the new vector has room for them.
        unsafe {
            ptr::copy_nonoverlapping(self.address.add(at).as_ptr(), bytes.as_mut_ptr(), length);
            bytes.set_len(length);
        }
        bytes
    }

    /// The bytes before the first NUL, and at most `most`. It reads none after that NUL, where a C string may end.
    pub(crate) fn string(self, at: usize, most: usize) -> Vec<u8> {
        // SAFETY: By the contract the bytes are the caller's up to a NUL or to `most`, where `strnlen` stops.
        self.bytes(at, unsafe { nix::libc::strnlen(self.address.add(at).as_ptr().cast(), most) })
    }

    pub(crate) fn write(self, at: usize, bytes: &[u8]) {
        // SAFETY: By the contract these bytes are the caller's output, and so are no part of `bytes`.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.address.add(at).as_ptr(), bytes.len()) }
    }

    pub(crate) fn long(self, at: usize) -> i32 {
        i32::from_le_bytes(self.convention.arrange(self.array(at)))
    }

    pub(crate) fn set_long(self, at: usize, value: i32) {
        self.write(at, &self.convention.arrange(value.to_le_bytes()));
    }

    pub(crate) fn int64(self, at: usize) -> i64 {
        i64::from_le_bytes(self.convention.arrange(self.array(at)))
    }

    pub(crate) fn set_int64(self, at: usize, value: i64) {
        self.write(at, &self.convention.arrange(value.to_le_bytes()));
    }

    /// Takes this as the `CallbackFunction` of an MQCBD.
    pub(crate) fn function(self) -> Function {
        Function { address: self.address.as_ptr().expose_provenance(), convention: self.convention }
    }
}

/// A callback of the application's.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    address: usize,
    pub convention: Convention,
}

/// A copy of a structure, aligned for a callback to use.
#[repr(align(8))]
struct Aligned([u8; 368]);

impl Aligned {
    fn of(structure: &[u8]) -> Self {
        Self(std::array::from_fn(|at| structure.get(at).copied().unwrap_or(0)))
    }
}

impl Function {
    /// Calls it with an MQCBC, which it may change, and perhaps with an MQMD, an MQGMO and a message's data.
    pub fn call(self, hconn: i32, message: Option<(&[u8], &[u8], &mut [u8])>, context: &mut [u8]) {
        type Callback<Hconn> = unsafe extern "C" fn(Hconn, *mut u8, *mut u8, *mut u8, *mut u8);
        let mut cbc = Aligned::of(context);
        let mut copies = message.map(|(md, gmo, data)| (Aligned::of(md), Aligned::of(gmo), data));
        let (md, gmo, data) = match &mut copies {
            Some((md, gmo, [])) => (md.0.as_mut_ptr(), gmo.0.as_mut_ptr(), ptr::null_mut()),
            Some((md, gmo, data)) => (md.0.as_mut_ptr(), gmo.0.as_mut_ptr(), data.as_mut_ptr()),
            None => (ptr::null_mut(), ptr::null_mut(), ptr::null_mut()),
        };
        let (code, place) = (ptr::with_exposed_provenance::<()>(self.address), cbc.0.as_mut_ptr());
        // SAFETY: The address is a `CallbackFunction` that is not null, which the MQI says has this signature in its
        // program's convention until it is deregistered. Each argument lives until the call returns.
        unsafe {
            match self.convention {
                Convention::C => std::mem::transmute::<*const (), Callback<i32>>(code)(hconn, md, gmo, data, place),
                Convention::Cobol => {
                    let callback = std::mem::transmute::<*const (), Callback<*mut i32>>(code);
                    callback(&mut hconn.to_be(), md, gmo, data, place);
                }
            }
        }
        context.copy_from_slice(&cbc.0[..context.len()]);
    }
}
