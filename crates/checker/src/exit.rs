//! Reads the work of an application that exits without destroying its device.

use std::{
    ffi::c_int,
    process,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::{device, ffi::guard};

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// Call it at each submission. Handlers run latest first, and drivers add theirs as they go, so
/// this one is added again now and then, to run while the driver still works.
pub fn finish_work_at_exit() {
    /// A forked child inherits the handlers, but not the work or the threads.
    static OWNER: OnceLock<u32> = OnceLock::new();
    static SUBMISSIONS: AtomicU64 = AtomicU64::new(1);
    extern "C" fn finish_work() {
        if OWNER.get() == Some(&process::id()) {
            guard(|| {
                device::all()
                    .iter()
                    .for_each(|device| device.watcher.finish())
            });
        }
    }
    // Windows ends every other thread before it runs a library's handlers.
    if cfg!(unix) && SUBMISSIONS.fetch_add(1, Relaxed).is_power_of_two() {
        OWNER.get_or_init(process::id);
        atexit(finish_work);
    }
}
