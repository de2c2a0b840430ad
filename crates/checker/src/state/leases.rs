//! Puts off the destruction of what a capture copies from. The application may destroy a buffer that it
//! never told a command buffer of, and that must not make the command buffer invalid.

use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Object;

type Destroy = Box<dyn FnOnce() + Send>;

/// While it is held, its object exists for the driver.
#[derive(Default)]
pub struct Lease(Mutex<Option<Destroy>>);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0
            .get_mut()
            .take()
            .into_iter()
            .for_each(|destroy| destroy());
    }
}

/// By the object's serial.
#[derive(Default)]
pub struct Leases(Mutex<FxHashMap<u64, Weak<Lease>>>);

/// The application's allocator, kept for a later call.
struct Allocator(Option<vk::AllocationCallbacks<'static>>);

// SAFETY: Vulkan lets any thread that makes a call use the callbacks of that call's object.
unsafe impl Send for Allocator {}

impl Leases {
    /// Leases on `object` and on its memory, unless either is destroyed.
    pub fn take(&self, object: &Arc<Object>) -> Option<Vec<Arc<Lease>>> {
        let (mut leases, all) = (self.0.lock(), [Arc::clone(object), object.parent()?]);
        let lease = |object: &Arc<Object>| {
            let known = leases.entry(object.serial).or_default();
            known.upgrade().unwrap_or_else(|| {
                let new = Arc::default();
                *known = Arc::downgrade(&new);
                new
            })
        };
        (!object.is_lost()).then(|| all.iter().map(lease).collect())
    }

    /// If `object`, which is marked as destroyed, is leased: says so, and calls `destroy` when that ends.
    ///
    /// # Safety
    /// `allocator` is null or valid.
    pub unsafe fn end(
        &self,
        object: Option<Arc<Object>>,
        allocator: *const vk::AllocationCallbacks<'_>,
        destroy: impl FnOnce(*const vk::AllocationCallbacks<'_>) + Send + 'static,
    ) -> bool {
        let Some(lease) = object.and_then(|object| self.0.lock().remove(&object.serial)?.upgrade())
        else {
            return false;
        };
        // SAFETY: the callbacks are valid, and stay so while their object exists.
        let allocator = Allocator(
            unsafe {
                allocator
                    .cast::<vk::AllocationCallbacks<'static>>()
                    .as_ref()
            }
            .copied(),
        );
        *lease.0.lock() = Some(Box::new(move || {
            let kept = allocator;
            destroy(kept.0.as_ref().map_or(std::ptr::null(), std::ptr::from_ref));
        }));
        true
    }
}
