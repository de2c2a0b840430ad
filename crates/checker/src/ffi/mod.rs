//! Reading what C passes, and calling what it gives.

pub mod chain;
pub(crate) mod newer;
mod sizes_generated;

use std::{
    borrow::Cow,
    ffi::{CStr, c_char},
    mem::{transmute, transmute_copy},
    panic::{AssertUnwindSafe, catch_unwind},
};

use ash::vk::Handle;

/// A Vulkan command of any type.
pub type Function = unsafe extern "system" fn();
/// Gives the command that has a name.
pub type Lookup<'a> = &'a dyn Fn(&CStr) -> Option<Function>;

/// Keeps a panic, which is a bug of ours and has printed itself, from reaching C.
#[inline]
pub fn guard<T>(body: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(body)).ok()
}

/// # Safety
/// `function` is a function's address. Whoever calls it restores its type first.
pub unsafe fn erase(function: *const ()) -> Function {
    // SAFETY: a function's address is a valid function pointer.
    unsafe { transmute::<*const (), Function>(function) }
}

/// # Safety
/// `F` is the pointer type of the function that `lookup` gives for these names.
pub unsafe fn resolve<F>(lookup: Lookup<'_>, aliases: &[&CStr]) -> Option<F> {
    let function = aliases.iter().find_map(|alias| lookup(alias))?;
    // SAFETY: `F` is the function's own pointer type.
    Some(unsafe { transmute_copy(&function) })
}

/// What an instance shares with its physical devices, and a device with its queues and command
/// buffers: the address of the dispatch table for them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DispatchKey(usize);

impl DispatchKey {
    /// # Safety
    /// `handle` is null or a live dispatchable handle.
    pub unsafe fn of(handle: impl Handle) -> Option<Self> {
        // SAFETY: every dispatchable object starts with that address.
        unsafe { (handle.as_raw() as *const usize).as_ref() }.map(|&table| Self(table))
    }
}

/// An array that Vulkan gives as a pointer and a count. A null pointer is an empty array.
///
/// # Safety
/// Unless it is null or `count` is 0, `first` points at `count` values that outlive `'a`.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: it is not null, so it points at `count` values.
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
    // SAFETY: it is not null, so it is terminated.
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
    // SAFETY: there is room for `count` values, which nothing else uses. The room may be uninitialized, so it is written first.
    unsafe {
        (0..count as usize).for_each(|index| first.add(index).write(T::default()));
        std::slice::from_raw_parts_mut(first, count as usize)
    }
}
