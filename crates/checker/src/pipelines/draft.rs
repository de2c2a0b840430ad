//! One pipeline on its way to the driver.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use ash::vk::{self, Handle};
use rustc_hash::FxHashMap;
use spv_instrument_core::Components;

use spv_instrument_report::{Check, Route, Slot};
use spv_instrument_runtime::Error;

use super::{
    info::{Edit, Flags, PipelineInfo, StageInfo, View},
    robustness,
    stage::{Changes, Specialization, Usage},
};
use crate::{
    ffi::{chain, newer, text},
    state::{Code, Kind, Layout, Mode, Shaders, State, Variant, VertexSource},
    unchecked::Unchecked,
};

/// Calls the next layer for a pipeline of our own, with no allocator.
pub type CreateOwn<'a, I> = &'a dyn Fn(&I, &mut vk::Pipeline) -> vk::Result;

pub struct Draft<'a, I: PipelineInfo> {
    state: &'a State,
    info: &'a I,
    view: View<'a>,
    layout: Option<Arc<Layout>>,
    libraries: Vec<Arc<Shaders>>,
    shaders: Shaders,
    edit: Edit,
    /// These two hold what the edited stages refer to, until the pipeline is made.
    changes: Vec<Changes>,
    shader_modules: Vec<vk::ShaderModule>,
}

impl<'a, I: PipelineInfo> Draft<'a, I> {
    /// Gives `None` where a stage is only an identifier, and so has no code to instrument.
    ///
    /// # Safety
    /// `info` is valid for `create`.
    pub unsafe fn new(state: &'a State, info: &'a I, create: CreateOwn<'_, I>) -> Option<Self> {
        // SAFETY: `info` is valid.
        let view = unsafe { info.view() };
        let libraries = view
            .libraries
            .iter()
            .filter_map(|&library| state.pipelines.get(library));
        let mut draft = Self {
            state,
            info,
            layout: state
                .layouts
                .pipeline_layouts
                .get(view.layout)
                .filter(|_| view.has_shader_state),
            libraries: libraries.collect(),
            shaders: Shaders::default(),
            edit: Edit::default(),
            changes: Vec::new(),
            shader_modules: Vec::new(),
            view,
        };
        // SAFETY: so are its stages.
        let codes = Vec::from_iter(
            draft
                .view
                .stages
                .iter()
                .map(|stage| unsafe { code_of(state, stage) }),
        );
        // SAFETY: `info` is valid, as this function requires.
        draft.shaders.fixed = state
            .context
            .captures()
            .then(|| unsafe { info.fixed(state) })
            .flatten()
            .map(Box::new);
        draft.describe(&codes);
        if draft.view.stages.is_empty() && draft.libraries.is_empty() {
            return Some(draft);
        }
        let outcome = match draft.obstacle() {
            Some(why) => Err(why),
            None if draft.view.stages.iter().any(is_identifier) => return None,
            None => draft
                .instrument(&codes)
                .and_then(|()| draft.make_variants(create)),
        };
        outcome.unwrap_or_else(|why| draft.give_up(why));
        Some(draft)
    }

    /// What to give the driver. It is valid until the draft changes.
    pub fn edited(&mut self) -> I {
        // SAFETY: `new` was promised a valid structure.
        unsafe { self.info.edited(&mut self.edit) }
    }

    pub const fn is_changed(&self) -> bool {
        self.shaders.needs_address
    }

    /// Makes it the pipeline that the application described.
    pub fn give_up(&mut self, why: Unchecked) {
        self.shaders.give_up(why);
        self.edit = self.plain_edit();
        self.shaders.destroy_variants(&self.state.context);
        (self.shaders.plain, self.shaders.other_mode) = (None, None);
    }

    /// The record of the pipeline that the driver made.
    pub fn finish(mut self, handle: vk::Pipeline) -> Shaders {
        let mut shaders = std::mem::take(&mut self.shaders);
        shaders.handle = handle.as_raw();
        if let Some(VertexSource::Pipeline { input, .. }) = &shaders.vertex_source {
            shaders.fetch_plan = input.plan(Shaders::vertex_inputs(&shaders.modules));
        }
        shaders
    }

    /// Fills in what holds whether or not it is instrumented.
    fn describe(&mut self, codes: &[Option<Arc<Code>>]) {
        let (context, has_robust_fetch) = (
            &self.state.context,
            self.robustness().legal.contains(Check::VertexFetch),
        );
        let (shaders, view) = (&mut self.shaders, &mut self.view);
        codes
            .iter()
            .flatten()
            .for_each(|code| shaders.identify(context, code));
        if view.flags.contains(Flags::LIBRARY) {
            shaders.kind = Kind::Library;
        }
        if view.flags.contains(newer::PIPELINE_DESCRIPTOR_HEAP) {
            shaders.mode = Mode::Heaps;
        }
        // A stage that came instrumented cannot move its address, so the others follow it.
        let mut stored = codes
            .iter()
            .flatten()
            .filter_map(|code| code.manifest.get());
        let stored_offset = stored.find_map(|manifest| manifest.route.push_offset());
        shaders.push_offset = stored_offset.unwrap_or(context.target.push_offset);
        shaders.shares_slot = shaders.mode == Mode::Heaps
            || self
                .layout
                .as_ref()
                .is_some_and(|layout| layout.push_end > shaders.push_offset);
        shaders.has_task_shader = view
            .stages
            .iter()
            .any(|stage| stage.stage == vk::ShaderStageFlags::TASK_EXT);
        shaders.vertex_source = view.vertex_source.take();
        shaders.robust_fetch =
            shaders.vertex_source.is_some() && !view.has_shader_state && has_robust_fetch;
        for library in &self.libraries {
            shaders.add_library(library);
            shaders.vertex_source = shaders
                .vertex_source
                .take()
                .or_else(|| library.vertex_source.clone());
        }
    }

    fn obstacle(&self) -> Option<Unchecked> {
        let (context, flags) = (&self.state.context, self.view.flags);
        // SAFETY: `new` was promised a valid chain.
        let binaries = unsafe { chain::find::<newer::PipelineBinaryInfo>(self.view.chain) };
        let saved =
            newer::PIPELINE_CAPTURE_DATA | Flags::RAY_TRACING_SHADER_GROUP_HANDLE_CAPTURE_REPLAY;
        let bindable = newer::PIPELINE_INDIRECT_BINDABLE | Flags::INDIRECT_BINDABLE_NV;
        // A shader binding table fits one pipeline, so no variant can stand in for one that traces rays.
        let may_lose_address = self.view.traces_rays && self.may_lose_address();
        let obstacles = [
            (
                flags.intersects(bindable) || may_lose_address,
                Unchecked::GeneratedCommands,
            ),
            (
                flags.intersects(saved) || binaries.is_some_and(|given| given.binary_count > 0),
                Unchecked::Binaries,
            ),
            (
                context.enabled.protected_queues && !flags.contains(Flags::NO_PROTECTED_ACCESS_EXT),
                Unchecked::Protected,
            ),
        ];
        let obstacle = obstacles
            .into_iter()
            .find_map(|(applies, why)| applies.then_some(why));
        context.route.as_ref().err().cloned().or(obstacle)
    }

    /// Whether generated commands may push bytes where its address goes.
    const fn may_lose_address(&self) -> bool {
        self.state.context.enabled.generated_commands && self.shaders.shares_slot
    }

    /// What the stage after `producer` reads, where `uninitialized` needs that and this pipeline has the stage.
    fn consumed(
        &self,
        producer: vk::ShaderStageFlags,
        codes: &[Option<Arc<Code>>],
    ) -> Option<Components> {
        use vk::ShaderStageFlags as Stages;
        let is_judged = [Stages::VERTEX, Stages::TESSELLATION_EVALUATION].contains(&producer);
        (is_judged
            && self
                .state
                .context
                .options
                .read()
                .checks
                .contains(Check::Uninitialized))
        .then_some(())?;
        // The flags of these stages rise in the order in which they run.
        let later = self
            .view
            .stages
            .iter()
            .zip(codes)
            .filter(|(stage, _)| stage.stage.as_raw() > producer.as_raw());
        let (next, code) = later.min_by_key(|(stage, _)| stage.stage.as_raw())?;
        // SAFETY: `new` was promised valid stages.
        Components::read_by(
            &code.as_ref()?.words,
            &unsafe { text(next.p_name) },
            super::stage::stage_of(next.stage)?,
        )
    }

    fn instrument(&mut self, codes: &[Option<Arc<Code>>]) -> Result<(), Unchecked> {
        let (context, mut stages) = (&self.state.context, self.view.stages.to_vec());
        let mut slots = self.slots(codes);
        for (stage, code) in stages.iter_mut().zip(codes) {
            let code = code.as_ref().ok_or(Unchecked::Binaries)?;
            // SAFETY: `new` was promised valid stages, which outlive the draft.
            let changes = unsafe {
                let usage = Usage {
                    code,
                    stage: stage.stage,
                    entry: &text(stage.p_name),
                    specialization: &Specialization::new(stage.p_specialization_info),
                    chain: stage.p_next,
                    slot: slots.next().ok_or(Unchecked::TooManyShaders)?,
                    robustness: robustness::of_chain(stage.p_next, &context.enabled)
                        .unwrap_or_else(|| self.robustness()),
                    flags: self.view.flags,
                    layout: self.layout.clone(),
                    allows_early_tests: self.view.allows_early_tests,
                    consumed: self.consumed(stage.stage, codes),
                };
                usage.add_to(&mut self.shaders, context)
            };
            if let Some(words) = changes.words() {
                let info = vk::ShaderModuleCreateInfo::default().code(words);
                // SAFETY: the instrumenter keeps valid code valid.
                let module = unsafe { context.ash.create_shader_module(&info, None) };
                // A module takes the place of any code in the stage's chain.
                stage.module =
                    module.map_err(|result| Error::Vulkan("vkCreateShaderModule", result))?;
                self.shader_modules.push(stage.module);
            }
            stage.p_next = changes.chain().unwrap_or(stage.p_next);
            self.changes.push(changes);
        }
        self.edit.stages = Some(stages).filter(|stages| !stages.is_empty());

        let shaders = &mut self.shaders;
        let mut owners = FxHashMap::default();
        for module in &shaders.modules {
            let manifest = module.manifest();
            if *owners.entry(module.entry().slot).or_insert(manifest.hash) != manifest.hash {
                return Err(Unchecked::TooManyShaders);
            } else if manifest.route == Route::Set {
                shaders.reserved_sets.push((manifest.set, self.view.layout));
            }
        }
        match shaders.unchecked.clone() {
            Some(why) if shaders.keeps_slot && shaders.needs_address => Err(why),
            _ => Ok(()),
        }
    }

    fn make_variants(&mut self, create: CreateOwn<'_, I>) -> Result<(), Unchecked> {
        let (shaders, context) = (&self.shaders, &self.state.context);
        let Some(route) = context
            .route
            .as_ref()
            .ok()
            .filter(|_| shaders.needs_address)
        else {
            return Ok(());
        };
        let is_library = shaders.kind == Kind::Library;
        let fits_either_mode =
            context.enabled.descriptor_heaps && !shaders.uses_resources && !self.view.traces_rays;
        let is_whole = !is_library && self.libraries.is_empty();
        let wants_plain = is_library
            || self.may_lose_address()
            || fits_either_mode && !is_whole
            || shaders.may_be_filtered(context) && !self.view.traces_rays;
        // A derivative can name its base by its place in the application's call.
        let flags =
            self.view.flags & !(Flags::DERIVATIVE | Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
        let make = |mut edit: Edit, flags: Flags| {
            let mut made = vk::Pipeline::null();
            edit.flags = Some(flags).filter(|&flags| flags != self.view.flags);
            // SAFETY: `new` was promised a valid structure, and the edit keeps it so.
            let result = create(&unsafe { self.info.edited(&mut edit) }, &mut made);
            result
                .result_with_success(Some(made.as_raw()))
                .map_err(Unchecked::Driver)
        };
        if wants_plain {
            self.shaders.plain = make(self.plain_edit(), flags)?;
        }
        if fits_either_mode && is_whole {
            let mut edit = Edit::default();
            edit.stages.clone_from(&self.edit.stages);
            edit.layout = Some(match self.shaders.mode {
                Mode::Sets => vk::PipelineLayout::null(),
                Mode::Heaps => route.layout,
            });
            self.shaders.other_mode = make(
                edit,
                (flags ^ newer::PIPELINE_DESCRIPTOR_HEAP) & !Flags::DESCRIPTOR_BUFFER_EXT,
            )?;
        }
        Ok(())
    }

    fn robustness(&self) -> robustness::Robustness {
        let enabled = &self.state.context.enabled;
        // SAFETY: `new` was promised a valid chain.
        unsafe { robustness::of_chain(self.view.chain, enabled) }
            .unwrap_or_else(|| robustness::of_device(enabled))
    }

    /// The slot of each stage in turn. Ray tracing stages each need their own, also across libraries.
    fn slots(&self, codes: &[Option<Arc<Code>>]) -> impl Iterator<Item = Option<Slot>> + use<I> {
        static NEXT_SHARED: AtomicUsize = AtomicUsize::new(0);
        let (count, traces_rays) = (usize::from(Slot::MAX.0) + 1, self.view.traces_rays);
        let is_shared =
            traces_rays && (self.shaders.kind == Kind::Library || !self.libraries.is_empty());
        let first = if is_shared {
            NEXT_SHARED.fetch_add(codes.len(), Relaxed) % count
        } else {
            0
        };
        let stored = codes
            .iter()
            .flatten()
            .filter_map(|code| code.manifest.get());
        let taken = Vec::from_iter(
            stored
                .flat_map(|manifest| &manifest.entry_points)
                .map(|entry| entry.slot),
        );
        let slots = (first..first + count).map(move |number| Slot((number % count) as u16));
        slots
            .filter(move |slot| !taken.contains(slot))
            .map(move |slot| traces_rays.then_some(slot))
    }

    /// Links the libraries as the application described them, and changes nothing else.
    fn plain_edit(&self) -> Edit {
        let mut edit = Edit::default();
        if self.libraries.iter().any(|library| library.plain.is_some()) {
            let plain = |&handle| {
                let plain = self
                    .state
                    .pipelines
                    .read(handle, |library| library.variant(Variant::Plain));
                plain.flatten().map_or(handle, Handle::from_raw)
            };
            edit.libraries = Some(self.view.libraries.iter().map(plain).collect());
        }
        edit
    }
}

impl<I: PipelineInfo> Drop for Draft<'_, I> {
    fn drop(&mut self) {
        self.shaders.destroy_variants(&self.state.context);
        for &module in &self.shader_modules {
            // SAFETY: a pipeline does not need its modules once it is made.
            unsafe { self.state.context.ash.destroy_shader_module(module, None) };
        }
    }
}

/// # Safety
/// `stage` is valid.
unsafe fn code_of(state: &State, stage: &StageInfo) -> Option<Arc<Code>> {
    // SAFETY: a valid stage has a valid chain.
    state.modules.get(stage.module).or_else(|| unsafe {
        let code = Code::of_module(chain::find(stage.p_next)?);
        if let Some(named) = chain::find::<vk::DebugUtilsObjectNameInfoEXT<'_>>(stage.p_next) {
            code.name.set(
                &text(named.p_object_name),
                state.context.settings.only.as_ref(),
            );
        }
        Some(Arc::new(code))
    })
}

fn is_identifier(stage: &StageInfo) -> bool {
    // SAFETY: `Draft::new` was promised valid stages.
    let named = unsafe {
        chain::find::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT<'_>>(stage.p_next)
    };
    named.is_some_and(|named| named.identifier_size > 0)
}
