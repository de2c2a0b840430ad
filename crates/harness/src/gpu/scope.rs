//! The lifetimes of a device's objects.

use std::cell::RefCell;

use ash::vk;

use super::Device;

type Destroy<H> = unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks<'_>>);
type Deferred = Box<dyn FnOnce(&ash::Device)>;

/// Destroys objects when it ends, the newest first.
pub(crate) struct Scope<'a> {
    pub device: &'a Device<'a>,
    deferred: RefCell<Vec<Deferred>>,
}

impl<'a> Scope<'a> {
    pub fn new(device: &'a Device<'a>) -> Self {
        Self {
            device,
            deferred: RefCell::default(),
        }
    }

    pub fn defer(&self, action: impl FnOnce(&ash::Device) + 'static) {
        self.deferred.borrow_mut().push(Box::new(action));
    }

    /// # Safety
    /// `handle` is this device's, and nothing else destroys it or uses it after this scope.
    pub unsafe fn own<H: Copy + 'static>(&self, handle: H, destroy: Destroy<H>) -> H {
        // SAFETY: nothing else destroys or later uses it. Unless it is stuck, the device is idle between executions.
        self.defer(move |device| unsafe { destroy(device, handle, None) });
        handle
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        let deferred = self.deferred.take();
        if self.device.is_stuck() {
            std::mem::forget(deferred);
        } else {
            deferred
                .into_iter()
                .rev()
                .for_each(|action| action(self.device));
        }
    }
}
