//! Instruments shaders as pipelines and shader objects are made.

mod announce;
mod binary;
mod code;
mod draft;
mod info;
mod program;
mod robustness;
pub mod shader_objects;
mod unchecked;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use ash::vk::{self, Handle, ObjectType};
pub use binary::disguise;
pub use code::Code;
use draft::{Create, Draft};
use info::Flags;
pub use info::PipelineInfo;
pub use program::{Kind, Program, VertexSource};
use spv_instrument_layer_api::Counts;
use spv_instrument_report::Slot;
pub use unchecked::Unchecked;

use crate::{device::Device, names::Name, registry::Registry};

#[derive(Default)]
pub struct Pipelines {
    pub codes: Registry<vk::ShaderModule, Arc<Code>>,
    pub shader_objects: Registry<vk::ShaderEXT, Arc<Program>>,
    pipelines: Registry<vk::Pipeline, Arc<Program>>,
    shared_slots: AtomicUsize,
}

impl Pipelines {
    pub fn get(&self, handle: vk::Pipeline) -> Option<Arc<Program>> {
        self.pipelines.get(handle)
    }

    pub fn name_of(&self, ty: ObjectType, handle: u64) -> Option<Arc<Name>> {
        let name = |program: &Arc<Program>| Arc::clone(&program.name);
        match ty {
            ObjectType::PIPELINE => self.pipelines.read(Handle::from_raw(handle), name),
            ObjectType::SHADER_EXT => self.shader_objects.read(Handle::from_raw(handle), name),
            ObjectType::SHADER_MODULE => self
                .codes
                .read(Handle::from_raw(handle), |code| Arc::clone(&code.name)),
            _ => None,
        }
    }

    pub fn destroy(&self, device: &Device, handle: vk::Pipeline) {
        self.pipelines
            .remove(handle)
            .inspect(|program| retire(device, program));
    }

    pub fn destroy_shader_object(&self, device: &Device, handle: vk::ShaderEXT) {
        self.shader_objects
            .remove(handle)
            .inspect(|program| retire(device, program));
    }

    pub fn destroy_all(&self, device: &Device) {
        let programs = self
            .pipelines
            .drain()
            .into_iter()
            .chain(self.shader_objects.drain());
        programs.for_each(|program| retire(device, &program));
    }

    /// A slot that the latest ray tracing libraries do not have.
    fn next_shared_slot(&self) -> Slot {
        let slots = usize::from(Slot::MAX.0) + 1;
        Slot((self.shared_slots.fetch_add(1, Relaxed) % slots) as u16)
    }
}

fn retire(device: &Device, program: &Program) {
    program.warn_if_unchecked(device.reporter());
    program.destroy_plain_library(device);
}

/// Makes the pipelines of one `vkCreate*Pipelines` call.
///
/// # Safety
/// `infos` and `allocator` are valid for `create`, and `created` is null.
pub unsafe fn create<I: PipelineInfo>(
    device: &Device,
    infos: &[I],
    allocator: Option<&vk::AllocationCallbacks<'_>>,
    created: &mut [vk::Pipeline],
    create: Create<'_, I>,
) -> vk::Result {
    // SAFETY: the caller's promise.
    let drafts = infos
        .iter()
        .map(|info| unsafe { Draft::new(device, info, create) });
    let mut drafts: Vec<_> = drafts.collect();
    let result = if drafts.iter().all(Option::is_some) {
        let mut drafts: Vec<_> = drafts.iter_mut().flatten().collect();
        create_or_fall_back(device, &mut drafts, allocator, created, create)
    } else {
        let mut result = vk::Result::PIPELINE_COMPILE_REQUIRED;
        for ((draft, info), created) in drafts.iter_mut().zip(infos).zip(created.chunks_mut(1)) {
            // SAFETY: the caller's promise.
            let flags = unsafe { info.view() }.flags;
            // A derivative may name its base by its place in the call, so it waits for the next.
            if let Some(draft) = draft
                .as_mut()
                .filter(|_| !flags.contains(Flags::DERIVATIVE))
            {
                let own = create_or_fall_back(device, &mut [draft], allocator, created, create);
                result = if own.as_raw() < 0 { own } else { result };
            }
            if created[0].is_null() && flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
                break;
            }
        }
        result
    };

    let mut counts = Counts::default();
    for (draft, &handle) in drafts.into_iter().zip(&*created) {
        if let Some(draft) = draft.filter(|_| !handle.is_null()) {
            let program = draft.finish(handle);
            program.count(&mut counts);
            device.pipelines.pipelines.insert(handle, Arc::new(program));
        }
    }
    device.reporter().count(counts);
    result
}

/// Where the driver refuses an instrumented pipeline, makes the call again with the original.
fn create_or_fall_back<I: PipelineInfo>(
    device: &Device,
    drafts: &mut [&mut Draft<'_, I>],
    allocator: Option<&vk::AllocationCallbacks<'_>>,
    created: &mut [vk::Pipeline],
    create: Create<'_, I>,
) -> vk::Result {
    loop {
        let infos: Vec<_> = drafts.iter_mut().map(|draft| draft.edited()).collect();
        let result = create(&infos, allocator, created);
        let outcomes = drafts.iter_mut().zip(&*created);
        let refused = outcomes.filter(|(draft, handle)| {
            result.as_raw() < 0 && handle.is_null() && draft.is_extended()
        });
        if refused
            .map(|(draft, _)| draft.give_up(Unchecked::Driver(result)))
            .count()
            == 0
        {
            return result;
        }
        for handle in &mut *created {
            // SAFETY: the pipeline was just made with this allocator, and nothing has used it.
            unsafe {
                device
                    .ash
                    .destroy_pipeline(std::mem::take(handle), allocator)
            };
        }
    }
}
