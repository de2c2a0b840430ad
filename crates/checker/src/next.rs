//! The next layer's function for each command that is intercepted.

use std::{
    ptr,
    sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed},
};

use parking_lot::RwLock;

use crate::ffi::{Function, erase};

/// The hooks are declared in so many groups, of at most so many each.
pub const GROUPS: usize = 16;
pub const HOOKS_PER_GROUP: usize = 48;

/// By the number of the hook. Each is looked up when its hook is first called.
pub struct NextCommands([AtomicPtr<()>; GROUPS * HOOKS_PER_GROUP]);

impl NextCommands {
    pub const fn new() -> Self {
        Self([const { AtomicPtr::new(ptr::null_mut()) }; GROUPS * HOOKS_PER_GROUP])
    }

    #[inline]
    pub fn get(&self, hook: usize, look_up: impl FnOnce() -> Option<Function>) -> Option<Function> {
        let place = self.0.get(hook)?;
        match place.load(Relaxed) {
            unknown if unknown.is_null() => {
                look_up().inspect(|&found| place.store(found as _, Relaxed))
            }
            // SAFETY: only functions are stored here.
            known => Some(unsafe { erase(known) }),
        }
    }
}

/// The commands that run shaders and are newer than the checker, each with the next layer's function.
#[derive(Default)]
pub struct UnknownCommands {
    pub commands: RwLock<Vec<(String, Function)>>,
    /// Whether the calls of one cannot be seen, so that bound shaders must always have an address.
    pub has_unseen: AtomicBool,
}
