//! What is due when the application exits without destroying its device or its instance.

use std::{
    ffi::c_int,
    process,
    sync::{
        Once, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{device, hooks, instance};

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// A forked child inherits the handlers, but not the work or the threads.
static OWNER: OnceLock<u32> = OnceLock::new();

pub fn summarize_at_exit() {
    extern "C" fn summarize() {
        in_owner(|| {
            instance::all()
                .iter()
                .for_each(|instance| instance.reporter.finish())
        });
    }
    static REGISTER: Once = Once::new();
    OWNER.get_or_init(process::id);
    REGISTER.call_once(|| _ = atexit(summarize));
}

/// Call it at each submission. Handlers run latest first, and drivers add theirs as they go, so
/// this one is added again now and then, to run while the driver still works.
pub fn finish_work_at_exit() {
    extern "C" fn finish_work() {
        in_owner(|| {
            device::all()
                .iter()
                .for_each(|device| device.watcher.finish())
        });
    }
    static SUBMISSIONS: AtomicU64 = AtomicU64::new(1);
    // Windows ends every other thread before it runs a library's handlers.
    if cfg!(unix) && SUBMISSIONS.fetch_add(1, Relaxed).is_power_of_two() {
        atexit(finish_work);
    }
}

fn in_owner(handler: impl FnOnce()) {
    if OWNER.get() == Some(&process::id()) {
        hooks::guard(handler);
    }
}
