//! Command buffers: what the application records, and what the layer adds to it.

mod bind_point;
mod descriptor_buffers;
mod executable;
mod labels;
mod log;
mod push;
mod recorder;
mod sets;
mod vertex;

use std::{
    cell::{Cell, UnsafeCell},
    ptr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use ash::vk;
pub use bind_point::Point;
pub use executable::{Executable, Run};
pub use labels::LabelStack;
pub use push::Push;
pub use recorder::{Action, Recorder};
use rustc_hash::FxHashSet;
pub use sets::Content;

use crate::{device::Device, names::Name, registry::Registry};

static COMMAND_BUFFERS: Registry<vk::CommandBuffer, Arc<CommandBuffer>> = Registry::new();
/// While this stays the same, so does what each handle means.
static FREED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The command buffer that this thread used last, which is found again without a lock.
    static LAST: Cell<(vk::CommandBuffer, u64, *const CommandBuffer)> =
        const { Cell::new((vk::CommandBuffer::null(), u64::MAX, ptr::null())) };
}

struct CommandBuffer {
    name: Arc<Name>,
    recorder: UnsafeCell<Recorder>,
}

// SAFETY: Vulkan has the application keep a command buffer to one thread while it changes.
unsafe impl Sync for CommandBuffer {}

/// # Safety
/// No other thread uses the command buffer meanwhile, as Vulkan requires of whatever changes one.
#[inline]
pub unsafe fn with_recorder<T>(
    handle: vk::CommandBuffer,
    then: impl FnOnce(&mut Recorder) -> Option<T>,
) -> Option<T> {
    let (last, last_freed, mut record) = LAST.get();
    let freed = FREED.load(Relaxed);
    if (last, last_freed) != (handle, freed) {
        record = COMMAND_BUFFERS.read(handle, Arc::as_ptr)?;
        LAST.set((handle, freed, record));
    }
    // SAFETY: the registry holds the record until the buffer is freed, which the caller's promise
    // rules out for now and `FREED` for the time since the look-up.
    then(unsafe { &mut *(*record).recorder.get() })
}

/// What a command buffer holds, unless that is nothing of the layer's concern.
///
/// # Safety
/// The command buffer is in the executable or pending state.
pub unsafe fn executable(handle: vk::CommandBuffer) -> Option<Arc<Executable>> {
    COMMAND_BUFFERS.read(handle, |record| {
        // SAFETY: in those states nothing writes to the recorder.
        unsafe { &*record.recorder.get() }.executable()
    })?
}

/// The command buffers of each pool of a device.
#[derive(Default)]
pub struct Pools(Registry<vk::CommandPool, FxHashSet<vk::CommandBuffer>>);

impl Pools {
    pub fn name_of(handle: vk::CommandBuffer) -> Option<Arc<Name>> {
        COMMAND_BUFFERS.read(handle, |record| Arc::clone(&record.name))
    }

    pub fn allocate(
        &self,
        device: &Arc<Device>,
        info: &vk::CommandBufferAllocateInfo<'_>,
        handles: &[vk::CommandBuffer],
    ) {
        if self
            .0
            .update(info.command_pool, |members| members.extend(handles))
            .is_none()
        {
            self.0
                .insert(info.command_pool, handles.iter().copied().collect());
        }
        for &handle in handles {
            let name = Arc::<Name>::default();
            let recorder = Recorder::new(device, handle, info.level, &name).into();
            COMMAND_BUFFERS.insert(handle, Arc::new(CommandBuffer { name, recorder }));
        }
    }

    /// # Safety
    /// No other thread uses the pool meanwhile.
    pub unsafe fn reset(&self, pool: vk::CommandPool) {
        let members = self
            .0
            .read(pool, |members| Vec::from_iter(members.iter().copied()));
        for handle in members.unwrap_or_default() {
            // SAFETY: the caller's promise.
            unsafe {
                with_recorder(handle, |recorder| {
                    recorder.reset();
                    Some(())
                })
            };
        }
    }

    pub fn free(&self, pool: vk::CommandPool, handles: &[vk::CommandBuffer]) {
        self.0.update(pool, |members| {
            handles.iter().for_each(|handle| _ = members.remove(handle))
        });
        forget(handles.iter().copied());
    }

    pub fn destroy(&self, pool: vk::CommandPool) {
        forget(self.0.remove(pool).unwrap_or_default());
    }

    pub fn destroy_all(&self) {
        forget(self.0.drain().into_iter().flatten());
    }
}

fn forget(handles: impl IntoIterator<Item = vk::CommandBuffer>) {
    FREED.fetch_add(1, Relaxed);
    for record in handles
        .into_iter()
        .filter_map(|handle| COMMAND_BUFFERS.remove(handle))
    {
        if let Some(record) = Arc::into_inner(record) {
            record.recorder.into_inner().reset();
        }
    }
}
