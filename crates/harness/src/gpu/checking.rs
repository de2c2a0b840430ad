//! Runs a device under the checker, in this process.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use spv_instrument_checker::{self as checker, Next, Observer, Results, Settings};
use spv_instrument_report::{Gaps, Notice};

use super::Adapter;
use crate::error::{Result, Stop};

/// The checker of one device, and what it has found.
pub(super) struct Checking {
    pub checker: Arc<checker::Device>,
    found: Arc<Found>,
}

#[derive(Default)]
struct Found {
    results: Mutex<Results>,
    /// Whether anything ran unchecked, and the checker's reasons.
    unchecked: Mutex<(bool, Vec<String>)>,
}

impl Checking {
    /// Makes the device, and gives an instance through which its commands reach the checker.
    ///
    /// # Safety
    /// `info` is valid for the adapter.
    pub unsafe fn create_device(
        adapter: &Adapter,
        info: &vk::DeviceCreateInfo<'_>,
        settings: Settings,
    ) -> Result<(Self, ash::Instance, vk::Device)> {
        let (instance, found) = (&adapter.instance, Arc::<Found>::default());
        let next = Next {
            instance: &instance.raw,
            create_device: instance.raw.fp_v1_0().create_device,
            get_device_proc_addr: instance.raw.fp_v1_0().get_device_proc_addr,
        };
        let handle = instance.raw.handle();
        // SAFETY: `info` is valid, the instance is of Vulkan 1.3, and each function has its name's type.
        unsafe {
            let mut device = vk::Device::null();
            checker::create_device(
                &next,
                adapter.handle,
                (info, std::ptr::null()),
                settings,
                found.clone(),
                &mut device,
            )?;
            let load = |name: &CStr| match name == c"vkGetDeviceProcAddr" {
                true => checker::get_device_proc_addr as _,
                false => (instance.entry.get_instance_proc_addr(handle, name.as_ptr()))
                    .map_or(std::ptr::null(), |function| function as _),
            };
            let checker =
                checker::Device::of(device).ok_or(vk::Result::ERROR_INITIALIZATION_FAILED)?;
            Ok((
                Self { checker, found },
                ash::Instance::load_with(load, handle),
                device,
            ))
        }
    }

    /// What was found since the last call.
    pub fn take_results(&self) -> Results {
        std::mem::take(&mut self.found.results.lock())
    }

    /// Fails if anything ran unchecked since the last call, as no expectation can then be judged.
    pub fn ensure_checked(&self) -> Result<()> {
        match std::mem::take(&mut *self.found.unchecked.lock()) {
            (true, reasons) => Err(Stop::Failed(reasons.join("; "))),
            _ => Ok(()),
        }
    }
}

impl Observer for Found {
    fn notice(&self, notice: Notice) {
        let mut unchecked = self.unchecked.lock();
        unchecked.0 |= notice.gap.is_some();
        unchecked.1.push(notice.message);
    }

    fn start(&self, _: usize, gaps: Gaps) {
        self.unchecked.lock().0 |= !gaps.is_empty();
    }

    fn results(&self, more: Results) {
        let mut results = self.results.lock();
        results.findings.extend(more.findings);
        results.notices.extend(more.notices);
        results.coverage.merge(more.coverage);
        results.dumps.extend(more.dumps);
    }
}
