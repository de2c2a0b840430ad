//! Reading what C passes.

pub mod chain;
pub mod loader;
pub mod newer;
mod sizes_generated;

use std::{
    borrow::Cow,
    ffi::{CStr, c_char},
};

/// An array that Vulkan gives as a pointer and a count. A null pointer is an empty array.
///
/// # Safety
/// Unless it is null or `count` is 0, `first` points at `count` values that outlive `'a`.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(first, count as usize) }
}

/// A C string. A null pointer is an empty one.
///
/// # Safety
/// Unless it is null, `text` points at a terminated string that outlives `'a`.
pub unsafe fn text<'a>(text: *const c_char) -> Cow<'a, str> {
    if text.is_null() {
        return "".into();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

/// An array that Vulkan gives to be filled.
///
/// # Safety
/// `first` points at room for `count` values, which nothing else uses during `'a`.
pub unsafe fn output_array<'a, T: Default>(first: *mut T, count: u32) -> &'a mut [T] {
    if first.is_null() {
        return &mut [];
    }
    // SAFETY: the caller's promise. The room may be uninitialized, so it is written first.
    unsafe {
        (0..count as usize).for_each(|index| first.add(index).write(T::default()));
        std::slice::from_raw_parts_mut(first, count as usize)
    }
}
