//! Allocation callbacks that count what is live.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use ash::vk::{AllocationCallbacks, SystemAllocationScope as Scope};

/// By address.
static LIVE: Mutex<BTreeMap<usize, Layout>> = Mutex::new(BTreeMap::new());

pub fn counting() -> AllocationCallbacks<'static> {
    AllocationCallbacks::default()
        .pfn_allocation(Some(allocate))
        .pfn_reallocation(Some(reallocate))
        .pfn_free(Some(free))
}

pub fn live_blocks() -> usize {
    LIVE.lock().unwrap().len()
}

unsafe extern "system" fn allocate(
    _: *mut c_void,
    size: usize,
    align: usize,
    _: Scope,
) -> *mut c_void {
    let layout = Layout::from_size_align(size.max(1), align).unwrap();
    let block = alloc::alloc(layout);
    LIVE.lock().unwrap().insert(block.addr(), layout);
    block.cast()
}

unsafe extern "system" fn reallocate(
    data: *mut c_void,
    old: *mut c_void,
    size: usize,
    align: usize,
    scope: Scope,
) -> *mut c_void {
    let new = allocate(data, size, align, scope);
    if let Some(layout) = LIVE.lock().unwrap().get(&old.addr()) {
        new.cast::<u8>()
            .copy_from(old.cast(), size.min(layout.size()));
    }
    free(data, old);
    new
}

unsafe extern "system" fn free(_: *mut c_void, block: *mut c_void) {
    if !block.is_null() {
        alloc::dealloc(
            block.cast(),
            LIVE.lock().unwrap().remove(&block.addr()).unwrap(),
        );
    }
}
