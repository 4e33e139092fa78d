//! The functions that a library exports, in the convention of C or of COBOL.

#![expect(unsafe_code, reason = "the callers are C and COBOL programs")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use mqwire::Reason;

use crate::memory::{Convention, Pointer};
use crate::{Outcome, mq};

/// Integers are passed by value.
pub struct C;
/// Every argument is passed by reference.
pub struct Cobol;

pub trait Language {
    const CONVENTION: Convention;
}

impl Language for C {
    const CONVENTION: Convention = Convention::C;
}

impl Language for Cobol {
    const CONVENTION: Convention = Convention::Cobol;
}

/// A parameter that is a pointer in both languages. `None` is null.
pub type Address = Option<Pointer>;

/// A type of parameter, and how a language passes it.
pub trait Parameter<L> {
    type Passed;

    /// # Safety
    ///
    /// A pointer must keep the MQI's contract, which `memory.rs` gives, for as long as the result is used.
    unsafe fn take(passed: Self::Passed) -> Self;
}

impl<L: Language> Parameter<L> for Address {
    type Passed = *mut u8;

    unsafe fn take(passed: *mut u8) -> Self {
        // SAFETY: The caller promises just what this needs.
        unsafe { Pointer::new(passed, L::CONVENTION) }
    }
}

macro_rules! integer {
    ($type:ty, $read:ident) => {
        impl Parameter<C> for $type {
            type Passed = Self;

            unsafe fn take(passed: Self) -> Self {
                passed
            }
        }

        /// An argument that is omitted has a value that no call accepts.
        impl Parameter<Cobol> for $type {
            type Passed = *mut u8;

            unsafe fn take(passed: *mut u8) -> Self {
                // SAFETY: The caller promises just what this needs.
                unsafe { Pointer::new(passed, Convention::Cobol) }.map_or(Self::MIN, |pointer| pointer.$read(0))
            }
        }
    };
}

integer!(i32, long);
integer!(i64, int64);

/// Makes a call, and stores its CompCode and Reason. Without a place for both, the call is not made.
pub fn run(completion: Address, reason: Address, call: impl FnOnce() -> Outcome) {
    let outcome = match completion.and(reason) {
        Some(_) => catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(mq::MQRC_UNEXPECTED_ERROR)),
        None => Err(mq::MQRC_NULL_POINTER),
    };
    let (code, Reason(number)) = match outcome {
        Ok(None) => (mq::MQCC_OK, Reason::NONE),
        Ok(Some(warning)) => (mq::MQCC_WARNING, warning),
        Err(failure) => (mq::MQCC_FAILED, failure),
    };
    completion.inspect(|place| place.set_long(0, code));
    reason.inspect(|place| place.set_long(0, number));
}

/// Exports the 25 calls for a [`Language`].
#[macro_export]
macro_rules! entry_points {
    ($language:ty) => {
        use $crate::entry::Address;

        $crate::entry_points! { $language;
            MQBACK = back_out(hconn: i32);
            MQBEGIN = begin(hconn: i32, bo: Address);
            MQBUFMH = buffer_to_handle(hconn: i32, hmsg: i64, bmho: Address, md: Address, length: i32, buffer: Address, data_length: Address);
            MQCB = manage_callback(hconn: i32, operation: i32, cbd: Address, hobj: i32, md: Address, gmo: Address);
            MQCLOSE = close(hconn: i32, hobj: Address, options: i32);
            MQCMIT = commit(hconn: i32);
            MQCONN = connect(name: Address, hconn: Address);
            MQCONNX = connect_with(name: Address, cno: Address, hconn: Address);
            MQCRTMH = create_handle(hconn: i32, cmho: Address, hmsg: Address);
            MQCTL = control(hconn: i32, operation: i32, ctlo: Address);
            MQDISC = disconnect(hconn: Address);
            MQDLTMH = delete_handle(hconn: i32, hmsg: Address, dmho: Address);
            MQDLTMP = delete_property(hconn: i32, hmsg: i64, dmpo: Address, name: Address);
            MQGET = get(hconn: i32, hobj: i32, md: Address, gmo: Address, length: i32, buffer: Address, data_length: Address);
            MQINQ = inquire(hconn: i32, hobj: i32, count: i32, selectors: Address, int_count: i32, ints: Address, length: i32, chars: Address);
            MQINQMP = inquire_property(hconn: i32, hmsg: i64, impo: Address, name: Address, pd: Address, kind: Address, length: i32, value: Address, data_length: Address);
            MQMHBUF = handle_to_buffer(hconn: i32, hmsg: i64, mhbo: Address, name: Address, md: Address, length: i32, buffer: Address, data_length: Address);
            MQOPEN = open(hconn: i32, od: Address, options: i32, hobj: Address);
            MQPUT = put(hconn: i32, hobj: i32, md: Address, pmo: Address, length: i32, buffer: Address);
            MQPUT1 = put_one(hconn: i32, od: Address, md: Address, pmo: Address, length: i32, buffer: Address);
            MQSET = set(hconn: i32, hobj: i32, count: i32, selectors: Address, int_count: i32, ints: Address, length: i32, chars: Address);
            MQSETMP = set_property(hconn: i32, hmsg: i64, smpo: Address, name: Address, pd: Address, kind: i32, length: i32, value: Address);
            MQSTAT = status(hconn: i32, kind: i32, sts: Address);
            MQSUB = subscribe(hconn: i32, sd: Address, hobj: Address, hsub: Address);
            MQSUBRQ = request_publications(hconn: i32, hsub: i32, action: i32, sro: Address);
        }
    };
    ($language:ty; $($name:ident = $call:ident($($parameter:ident: $type:ty),*);)*) => {$(
        /// It returns 0, which COBOL takes as its `RETURN-CODE`, and C ignores.
        ///
        /// # Safety
        ///
        /// Each pointer must be null, or lead to what the MQI says of its parameter.
        #[expect(unsafe_code, reason = "the callers are C and COBOL programs")]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            $($parameter: <$type as $crate::entry::Parameter<$language>>::Passed,)*
            completion: *mut u8,
            reason: *mut u8,
        ) -> i32 {
            // SAFETY: The caller keeps the contract, and no pointer to data is kept after the call.
            let (($($parameter,)*), [completion, reason]) = unsafe {(
                ($(<$type as $crate::entry::Parameter<$language>>::take($parameter),)*),
                [completion, reason].map(|place| <Address as $crate::entry::Parameter<$language>>::take(place)),
            )};
            $crate::entry::run(completion, reason, || $crate::calls::$call($($parameter),*));
            0
        }
    )*};
}
