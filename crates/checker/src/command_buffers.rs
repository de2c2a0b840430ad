//! Finds the record of a command buffer from its handle, without a lock where it can.

use std::{
    cell::{Cell, UnsafeCell},
    ptr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use ash::vk;

use crate::{
    commands::{Executable, Recorder},
    device::Device,
    names::Name,
    registry::Registry,
};

static RECORDS: Registry<vk::CommandBuffer, Arc<Record>> = Registry::new();
/// While this stays the same, so does what each handle means.
static FREED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The command buffer that this thread used last.
    static LAST: Cell<(vk::CommandBuffer, u64, *const Record)> = const { Cell::new((vk::CommandBuffer::null(), u64::MAX, ptr::null())) };
}

struct Record {
    name: Arc<Name>,
    recorder: UnsafeCell<Recorder>,
    device: Arc<Device>,
}

// SAFETY: Vulkan has the application keep a command buffer to one thread while it changes.
unsafe impl Sync for Record {}

/// # Safety
/// No other thread uses the command buffer meanwhile, as Vulkan requires of whatever changes one.
#[inline]
pub unsafe fn with_recorder<T>(
    handle: vk::CommandBuffer,
    then: impl FnOnce(&Arc<Device>, &mut Recorder) -> Option<T>,
) -> Option<T> {
    let (last, last_freed, mut record) = LAST.get();
    let freed = FREED.load(Relaxed);
    if (last, last_freed) != (handle, freed) {
        record = RECORDS.read(handle, Arc::as_ptr)?;
        LAST.set((handle, freed, record));
    }
    // SAFETY: the registry holds the record until the buffer is freed. No other thread can do that
    // now, and `FREED` rules it out for the time since the look-up.
    unsafe { then(&(*record).device, &mut *(*record).recorder.get()) }
}

/// What a command buffer holds, unless that is nothing of the checker's concern.
///
/// # Safety
/// The command buffer is in the executable or pending state.
pub unsafe fn executable(handle: vk::CommandBuffer) -> Option<Arc<Executable>> {
    RECORDS.read(handle, |record| {
        // SAFETY: in those states nothing writes to the recorder.
        unsafe { &*record.recorder.get() }.executable()
    })?
}

pub fn name_of(handle: vk::CommandBuffer) -> Option<Arc<Name>> {
    RECORDS.read(handle, |record| Arc::clone(&record.name))
}

pub fn allocate(
    device: &Arc<Device>,
    info: &vk::CommandBufferAllocateInfo<'_>,
    handles: &[vk::CommandBuffer],
) {
    if device
        .pools
        .update(info.command_pool, |members| members.extend(handles))
        .is_none()
    {
        device
            .pools
            .insert(info.command_pool, handles.iter().copied().collect());
    }
    for &handle in handles {
        let name = Arc::<Name>::default();
        let recorder = Recorder::new(&device.state, handle, info, &name).into();
        RECORDS.insert(
            handle,
            Arc::new(Record {
                name,
                recorder,
                device: Arc::clone(device),
            }),
        );
    }
}

/// # Safety
/// No other thread uses the pool meanwhile.
pub unsafe fn reset_pool(device: &Device, pool: vk::CommandPool) {
    let members = device
        .pools
        .read(pool, |members| Vec::from_iter(members.iter().copied()));
    for handle in members.unwrap_or_default() {
        // SAFETY: whoever has the pool to itself has its command buffers too.
        unsafe {
            with_recorder(handle, |_, recorder| {
                recorder.reset(|old| device.queues.retire(old));
                Some(())
            })
        };
    }
}

pub fn free(device: &Device, pool: vk::CommandPool, handles: &[vk::CommandBuffer]) {
    device.pools.update(pool, |members| {
        handles.iter().for_each(|handle| _ = members.remove(handle))
    });
    forget(handles.iter().copied());
}

pub fn forget(handles: impl IntoIterator<Item = vk::CommandBuffer>) {
    FREED.fetch_add(1, Relaxed);
    for record in handles
        .into_iter()
        .filter_map(|handle| Arc::into_inner(RECORDS.remove(handle)?))
    {
        record
            .recorder
            .into_inner()
            .reset(|old| record.device.queues.retire(old));
    }
}

impl Device {
    /// Gives the next draw or dispatch of `commands` this index in findings.
    ///
    /// # Safety
    /// `commands` is recording, on this thread.
    pub unsafe fn number_commands_from(&self, commands: vk::CommandBuffer, index: u32) {
        let number = |_: &_, recorder: &mut Recorder| {
            recorder.number_commands_from(index);
            Some(())
        };
        // SAFETY: this thread has the command buffer to itself, as it is recording it.
        unsafe { with_recorder(commands, number) };
    }

    /// Checks the further draws of `commands` as if this vertex binding had `stride`.
    ///
    /// # Safety
    /// `commands` is recording, on this thread.
    pub unsafe fn assume_stride(&self, commands: vk::CommandBuffer, binding: u32, stride: u32) {
        let assume = |_: &_, recorder: &mut Recorder| {
            recorder.bound.vertex.assume_stride(binding, stride);
            Some(())
        };
        // SAFETY: as the caller promises.
        unsafe { with_recorder(commands, assume) };
    }
}
