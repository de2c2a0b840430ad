//! The sizes and device addresses of the application's buffers.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_runtime::Runtime;

use crate::registry::Registry;

/// How a command names a place in a buffer.
#[derive(Clone, Copy)]
pub enum Place {
    Buffer(vk::Buffer, u64),
    Address(vk::DeviceAddress),
}

struct Buffer {
    size: u64,
    /// Whether transfers can read it.
    is_copyable: bool,
    /// Whether its usage lets commands write it that the checker does not follow.
    is_written_unseen: bool,
    memory: vk::DeviceMemory,
    /// It joins the address table when its address is first asked for.
    address: Option<u64>,
    is_storage: bool,
}

pub struct Buffers {
    records: Registry<vk::Buffer, Buffer>,
    /// The addressed buffers in each allocation, whose addresses die with it.
    by_memory: Mutex<FxHashMap<vk::DeviceMemory, FxHashSet<vk::Buffer>>>,
    /// Present where the device is checked.
    runtime: Option<Arc<Runtime>>,
}

impl Buffers {
    pub fn new(runtime: Option<Arc<Runtime>>) -> Self {
        Self {
            records: Registry::new(),
            by_memory: Mutex::default(),
            runtime,
        }
    }

    pub fn add(&self, handle: vk::Buffer, size: u64, usage: vk::BufferUsageFlags2KHR) {
        use vk::BufferUsageFlags2KHR as Usage;
        // The core usages, and those of extensions that only read: conditions, tables, build inputs and descriptors.
        let followed = Usage::from_raw(0x7ff | 1 << 17 | 1 << 19 | 3 << 21 | 1 << 26 | 1 << 28);
        let (is_copyable, is_written_unseen) = (
            usage.contains(Usage::TRANSFER_SRC),
            !followed.contains(usage),
        );
        let buffer = Buffer {
            is_written_unseen,
            size,
            is_copyable,
            memory: vk::DeviceMemory::null(),
            address: None,
            is_storage: usage.intersects(Usage::STORAGE_BUFFER | Usage::STORAGE_TEXEL_BUFFER),
        };
        self.records.insert(handle, buffer);
    }

    /// The buffers that shaders can write or reach by address, each with its size and any address.
    pub fn reachable(&self) -> Vec<(vk::Buffer, u64, Option<u64>)> {
        self.records.collect(|handle, buffer| {
            (buffer.is_storage || buffer.address.is_some()).then_some((
                handle,
                buffer.size,
                buffer.address,
            ))
        })
    }

    pub fn size_if_written_unseen(&self, handle: vk::Buffer) -> Option<u64> {
        self.records.read(handle, |buffer| {
            buffer.is_written_unseen.then_some(buffer.size)
        })?
    }

    pub fn size(&self, handle: vk::Buffer) -> Option<u64> {
        self.records.read(handle, |buffer| buffer.size)
    }

    /// The buffer that a transfer can read at `place`, the offset there and the bytes that follow.
    /// Of several that share an address, any but the right one might be destroyed too soon.
    pub fn copyable(&self, place: Place) -> Option<(vk::Buffer, u64, u64)> {
        let find = |handle, offset: u64| {
            self.records.read(handle, |buffer| {
                buffer
                    .is_copyable
                    .then(|| (handle, offset, buffer.size.saturating_sub(offset)))
            })?
        };
        match place {
            Place::Buffer(handle, offset) => find(handle, offset),
            Place::Address(address) => {
                let holders = self
                    .runtime
                    .as_ref()?
                    .addresses()
                    .holders(address)
                    .into_iter();
                let mut found =
                    holders.filter_map(|(range, handle)| find(handle, address - range.start));
                found.next().filter(|_| found.next().is_none())
            }
        }
    }

    /// Of the buffers that hold `address`, the one that reaches furthest, with its addresses.
    pub fn holder(&self, address: u64) -> Option<(std::ops::Range<u64>, vk::Buffer)> {
        self.runtime
            .as_ref()?
            .addresses()
            .holders(address)
            .into_iter()
            .max_by_key(|(range, _)| range.end)
    }

    /// The most bytes that a buffer has from `address` on.
    pub fn bytes_after(&self, address: u64) -> Option<u64> {
        Some(self.holder(address)?.0.end - address)
    }

    pub fn name_at(&self, address: u64) -> Option<String> {
        self.runtime.as_ref()?.addresses().name_at(address)
    }

    /// Names it in the address table.
    pub fn rename(&self, handle: vk::Buffer, name: &str) {
        let name = Some(name).filter(|name| !name.is_empty());

        if let Some(runtime) = &self.runtime {
            runtime.addresses().rename(handle, name);
        }
    }

    pub fn bind(&self, handle: vk::Buffer, memory: vk::DeviceMemory) {
        self.records.update(handle, |buffer| buffer.memory = memory);
    }

    /// Says whether the address is new.
    pub fn set_address(
        &self,
        handle: vk::Buffer,
        address: u64,
        name: impl FnOnce() -> Option<String>,
    ) -> bool {
        let Some(runtime) = &self.runtime else {
            return false;
        };
        // The record stays locked, so no thread has the address before the table does.
        let is_new = self.records.update(handle, |buffer| {
            let is_new = buffer.address.replace(address).is_none();
            if is_new {
                let range = address..address.saturating_add(buffer.size);
                runtime.addresses().insert(handle, range, name().as_deref());
                self.by_memory
                    .lock()
                    .entry(buffer.memory)
                    .or_default()
                    .insert(handle);
            }
            is_new
        });
        is_new == Some(true)
    }

    pub fn remove(&self, handle: vk::Buffer) {
        if let Some(buffer) = self
            .records
            .remove(handle)
            .filter(|buffer| buffer.address.is_some())
            && let Some(runtime) = &self.runtime
        {
            runtime.addresses().remove(handle);
            if let Some(buffers) = self.by_memory.lock().get_mut(&buffer.memory) {
                buffers.remove(&handle);
            }
        }
    }

    pub fn free_memory(&self, memory: vk::DeviceMemory) {
        // Sparse buffers are filed under the null handle, which it is legal to free.
        if let Some(runtime) = self
            .runtime
            .as_ref()
            .filter(|_| memory != vk::DeviceMemory::null())
        {
            let mut by_memory = self.by_memory.lock();
            for buffer in by_memory.remove(&memory).unwrap_or_default() {
                runtime.addresses().remove(buffer);
            }
        }
    }
}
