//! Instruments shaders as pipelines and shader objects are made.

mod binary;
mod draft;
mod info;
mod mappings;
mod robustness;
pub mod shader_objects;
mod stage;

use std::sync::Arc;

use ash::vk::{self, Handle};
pub use binary::mark_incompatible;
use draft::{CreateOwn, Draft};
use info::Flags;
pub use info::PipelineInfo;
use spv_instrument_report::Counts;

use crate::{state::State, unchecked::Unchecked};

/// Calls the next layer with some descriptions, and as many places for their pipelines.
type Create<'a, I> = &'a dyn Fn(&[I], &mut [vk::Pipeline]) -> vk::Result;

/// Makes the pipelines of one `vkCreate*Pipelines` call.
///
/// # Safety
/// `infos` and `allocator` are valid for `create`, and `created` is null.
pub unsafe fn create<I: PipelineInfo>(
    state: &State,
    infos: &[I],
    allocator: Option<&vk::AllocationCallbacks<'_>>,
    created: &mut [vk::Pipeline],
    (create, create_own): (Create<'_, I>, CreateOwn<'_, I>),
) -> vk::Result {
    // SAFETY: `infos` are valid.
    let drafts = infos
        .iter()
        .map(|info| unsafe { Draft::new(state, info, create_own) });
    let mut drafts: Vec<_> = drafts.collect();
    let result = if drafts.iter().all(Option::is_some) {
        let mut drafts: Vec<_> = drafts.iter_mut().flatten().collect();
        create_or_fall_back(state, &mut drafts, allocator, created, create)
    } else {
        let mut result = vk::Result::PIPELINE_COMPILE_REQUIRED;
        for ((draft, info), created) in drafts.iter_mut().zip(infos).zip(created.chunks_mut(1)) {
            // SAFETY: `infos` are valid.
            let flags = unsafe { info.view() }.flags;
            // A derivative may name its base by its place in the call, so it waits for the next.
            if let Some(draft) = draft
                .as_mut()
                .filter(|_| !flags.contains(Flags::DERIVATIVE))
            {
                let own = create_or_fall_back(state, &mut [draft], allocator, created, create);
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
            let shaders = draft.finish(handle);
            shaders.count(&mut counts);
            state.note_originals(&shaders);
            state.pipelines.insert(handle, Arc::new(shaders));
        }
    }
    state.context.observer.count(counts);
    result
}

/// Where the driver refuses an instrumented pipeline, makes the call again with the original.
fn create_or_fall_back<I: PipelineInfo>(
    state: &State,
    drafts: &mut [&mut Draft<'_, I>],
    allocator: Option<&vk::AllocationCallbacks<'_>>,
    created: &mut [vk::Pipeline],
    create: Create<'_, I>,
) -> vk::Result {
    loop {
        let infos: Vec<_> = drafts.iter_mut().map(|draft| draft.edited()).collect();
        let result = create(&infos, created);
        let outcomes = drafts.iter_mut().zip(&*created);
        let refused = outcomes.filter(|(draft, handle)| {
            result.as_raw() < 0 && handle.is_null() && draft.is_changed()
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
                state
                    .context
                    .ash
                    .destroy_pipeline(std::mem::take(handle), allocator)
            };
        }
    }
}
