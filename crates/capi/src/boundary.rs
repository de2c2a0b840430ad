//! What every function needs at the edge: checked pointers, statuses, and a stop for panics.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

/// How a call ended. Later releases may add failures.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpviStatus {
    /// It did what was asked.
    Ok = 0,
    /// The host passed a null pointer, an unknown name or a size that cannot be right.
    BadArgument = 1,
    /// The module, manifest or results buffer was refused.
    BadInput = 2,
    /// The results buffer has no room for the command. Use another buffer.
    Full = 3,
    /// The library has a bug. Handles can still be destroyed.
    Internal = 4,
}

#[derive(Debug)]
pub(crate) struct Failure(SpviStatus, String);

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl SpviStatus {
    pub(crate) fn because(self, reason: impl Display) -> Failure {
        Failure(self, reason.to_string())
    }
}

pub(crate) fn bad_argument(reason: impl Display) -> Failure {
    SpviStatus::BadArgument.because(reason)
}

pub(crate) fn bad_input(reason: impl Display) -> Failure {
    SpviStatus::BadInput.because(reason)
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why the calling thread's last failed call failed. It is valid until that thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn spvi_last_error() -> *const c_char {
    let kept = LAST_ERROR.try_with(|error| error.borrow().as_ptr());
    kept.unwrap_or(c"".as_ptr())
}

/// Runs the body of a function that returns a status.
pub(crate) fn status(body: impl FnOnce() -> Result) -> SpviStatus {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("");
        Err(SpviStatus::Internal.because(format!("a bug in spv-instrument: {text}")))
    });
    let Err(Failure(status, reason)) = outcome else {
        return SpviStatus::Ok;
    };
    // A thread that is ending may have no place left for the reason.
    _ = LAST_ERROR.try_with(|error| error.replace(c_string(reason)));
    status
}

/// Runs the body of a function that returns a value, which is `fallback` after a failure.
pub(crate) fn value<T>(mut fallback: T, body: impl FnOnce() -> Result<T>) -> T {
    status(|| body().map(|value| fallback = value));
    fallback
}

/// A shader's own text can hold a NUL, which would cut the string short.
pub(crate) fn c_string(text: impl AsRef<str>) -> CString {
    CString::new(text.as_ref().replace('\0', "\\0")).unwrap_or_default()
}

pub(crate) fn check<T>(pointer: *const T, name: &str) -> Result {
    if pointer.is_null() {
        Err(bad_argument(format!("`{name}` is null")))
    } else if !pointer.is_aligned() {
        Err(bad_argument(format!("`{name}` is misaligned")))
    } else {
        Ok(())
    }
}

/// # Safety
/// `pointer` is null, misaligned or valid for `'a`.
pub(crate) unsafe fn one<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    check(pointer, name)?;
    // SAFETY: the other two cases were just refused.
    Ok(unsafe { &*pointer })
}

/// # Safety
/// As [`one`], for `count` items.
pub(crate) unsafe fn many<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check(pointer, name)?;
    if std::alloc::Layout::array::<T>(count).is_err() {
        return Err(bad_argument(format!("`{name}` cannot have {count} items")));
    }
    // SAFETY: it is not null or misaligned, so it is valid, and its size is within `isize`.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// # Safety
/// As [`one`], up to and including a NUL.
pub(crate) unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    check(pointer, name)?;
    // SAFETY: it is not null, so it is a terminated string.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|_| bad_argument(format!("`{name}` is not UTF-8")))
}

/// The host's variable for a result, which holds `initial` from here on.
///
/// # Safety
/// As [`one`], for writing. It need not be initialised.
pub(crate) unsafe fn output<'a, T>(pointer: *mut T, initial: T, name: &str) -> Result<&'a mut T> {
    check(pointer, name)?;
    // SAFETY: it is valid for writing, and initialised before the reference is made.
    unsafe {
        pointer.write(initial);
        Ok(&mut *pointer)
    }
}

/// [`output`] for a handle.
///
/// # Safety
/// As [`output`].
pub(crate) unsafe fn handle_output<'a, T>(
    pointer: *mut *mut T,
    name: &str,
) -> Result<&'a mut *mut T> {
    // SAFETY: the contract is the same.
    unsafe { output(pointer, ptr::null_mut(), name) }
}

pub(crate) fn handle<T: Send + Sync>(object: T) -> *mut T {
    Box::into_raw(Box::new(object))
}

/// # Safety
/// `object` is null, or came from [`handle`] and is not used again.
pub(crate) unsafe fn destroy<T>(object: *mut T) {
    if !object.is_null() {
        // SAFETY: it is a box's pointer, and nothing else has it.
        let object = unsafe { Box::from_raw(object) };
        value((), || {
            drop(object);
            Ok(())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_reason() {
        assert_eq!(
            status(|| panic!("index {}", String::from("0"))),
            SpviStatus::Internal
        );
        // SAFETY: the reason is a string until this thread's next failure.
        let reason = unsafe { CStr::from_ptr(spvi_last_error()) };
        assert_eq!(reason, c"a bug in spv-instrument: index 0");
        assert_eq!(value(7, || panic!("again")), 7);
    }
}
