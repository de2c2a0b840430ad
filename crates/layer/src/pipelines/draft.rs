//! One pipeline on its way to the driver.

use std::sync::Arc;

use ash::vk::{self, Handle};
use rustc_hash::FxHashMap;
use spv_instrument_report::{Check, Checks, Slot};
use spv_instrument_runtime::Error;

use super::{
    Unchecked,
    code::{Code, Specialization, Usage},
    info::{Edit, Flags, PipelineInfo, StageInfo, View},
    program::{Kind, Program, VertexSource},
    robustness,
};
use crate::{
    device::Device,
    ffi::{chain, newer, text},
    layouts::Layout,
};

/// Calls the next layer with some descriptions, an allocator, and as many places for their pipelines.
pub type Create<'a, I> =
    &'a dyn Fn(&[I], Option<&vk::AllocationCallbacks<'_>>, &mut [vk::Pipeline]) -> vk::Result;

pub struct Draft<'a, I: PipelineInfo> {
    device: &'a Device,
    info: &'a I,
    view: View<'a>,
    libraries: Vec<Arc<Program>>,
    program: Program,
    edit: Edit,
    /// Whether `edit` gives the pipeline the reserved set.
    extended: bool,
    /// The instrumented code, which is needed only until the pipeline is made.
    shader_modules: Vec<vk::ShaderModule>,
}

impl<'a, I: PipelineInfo> Draft<'a, I> {
    /// Gives `None` where a stage is only an identifier, and so has no code to instrument.
    ///
    /// # Safety
    /// `info` is valid for `create`.
    pub unsafe fn new(device: &'a Device, info: &'a I, create: Create<'_, I>) -> Option<Self> {
        // SAFETY: the caller's promise.
        let view = unsafe { info.view() };
        let libraries = view
            .libraries
            .iter()
            .filter_map(|&library| device.pipelines.get(library));
        let mut draft = Self {
            device,
            info,
            libraries: libraries.collect(),
            program: Program::default(),
            edit: Edit::default(),
            extended: false,
            shader_modules: Vec::new(),
            view,
        };
        draft.describe();
        if !draft.view.has_shader_state
            && !draft
                .libraries
                .iter()
                .any(|library| library.has_shader_state)
        {
            return Some(draft);
        }
        draft.program.has_shader_state = true;
        match draft.extended_layout() {
            Ok(_) if draft.view.stages.iter().any(is_identifier) => return None,
            Ok(layout) => draft.extend(layout, create),
            Err(why) => draft.give_up(why),
        }
        Some(draft)
    }

    /// What to give the driver. It is valid until the draft changes.
    pub fn edited(&mut self) -> I {
        // SAFETY: `new` was promised a valid structure.
        unsafe { self.info.edited(&mut self.edit) }
    }

    pub const fn is_extended(&self) -> bool {
        self.extended
    }

    /// Makes it the pipeline that the application described.
    pub fn give_up(&mut self, why: Unchecked) {
        self.program.give_up(why);
        self.edit = self.plain_edit();
        self.extended = false;
        self.program.destroy_plain_library(self.device);
        self.program.plain_library = None;
    }

    /// The record of the pipeline that the driver made.
    pub fn finish(mut self, handle: vk::Pipeline) -> Program {
        let mut program = std::mem::take(&mut self.program);
        program.handle = handle.as_raw();
        if let Some(VertexSource::Pipeline { input, .. }) = &program.vertex_source {
            program.fetch_plan = input.plan(Program::vertex_inputs(&program.modules));
        }
        program
    }

    /// Fills in what holds whether or not it is instrumented.
    fn describe(&mut self) {
        if self.device.settings().only.is_some() {
            for stage in self.view.stages {
                // SAFETY: `new` was promised valid stages.
                if let Some(code) = unsafe { self.code_of(stage) } {
                    self.program.identify(self.device, &code);
                }
            }
            for library in &self.libraries {
                self.program
                    .stage_names
                    .extend_from_slice(&library.stage_names);
                self.program.selected_by_hash |= library.selected_by_hash;
            }
        }
        if self.view.flags.contains(Flags::LIBRARY) {
            self.program.kind = Kind::Library;
        }
        let mut linked = self.libraries.iter();
        let vertex_source = self.view.vertex_source.take();
        self.program.robust_fetch = vertex_source.is_some()
            && !self.view.has_shader_state
            && self.legal().contains(Check::VertexFetch);
        self.program.vertex_source =
            vertex_source.or_else(|| linked.find_map(|library| library.vertex_source.clone()));
        self.program.layout = self
            .device
            .layouts
            .get(self.view.layout)
            .or_else(|| self.layout_of_libraries());
    }

    /// A link may leave out a layout that all its libraries agree on.
    fn layout_of_libraries(&self) -> Option<Arc<Layout>> {
        let libraries = self
            .libraries
            .iter()
            .filter(|library| library.has_shader_state);
        let mut layouts = libraries.filter_map(|library| library.layout.as_ref());
        let whole = |layout: &Layout| layout.sets.last().map(|set| set.compatibility);
        let first = layouts.next()?;
        layouts
            .all(|layout| whole(layout) == whole(first))
            .then(|| Arc::clone(first))
    }

    /// The layout with the reserved set, unless something stands in the way.
    fn extended_layout(&mut self) -> Result<vk::PipelineLayout, Unchecked> {
        let flags = self.view.flags;
        // SAFETY: `new` was promised a valid chain.
        let binaries = unsafe { chain::find::<newer::PipelineBinaryInfo>(self.view.chain) };
        let saved =
            newer::PIPELINE_CAPTURE_DATA | Flags::RAY_TRACING_SHADER_GROUP_HANDLE_CAPTURE_REPLAY;
        let generated = newer::PIPELINE_INDIRECT_BINDABLE | Flags::INDIRECT_BINDABLE_NV;
        let protected =
            self.device.enabled.protected_queues && !flags.contains(Flags::NO_PROTECTED_ACCESS_EXT);
        let obstacles = [
            (
                flags.contains(Flags::DESCRIPTOR_BUFFER_EXT),
                Unchecked::DescriptorBuffers,
            ),
            (
                flags.contains(newer::PIPELINE_DESCRIPTOR_HEAP),
                Unchecked::DescriptorHeaps,
            ),
            (flags.intersects(generated), Unchecked::GeneratedCommands),
            (flags.intersects(saved), Unchecked::Binaries),
            (
                binaries.is_some_and(|given| given.binary_count > 0),
                Unchecked::Binaries,
            ),
            (
                flags.contains(Flags::LIBRARY | Flags::DERIVATIVE),
                Unchecked::DerivedLibrary,
            ),
            (protected, Unchecked::Protected),
        ];
        let mut plain_libraries = self
            .libraries
            .iter()
            .filter(|library| library.plain_library.is_none());
        let obstacle = obstacles
            .into_iter()
            .find_map(|(applies, why)| applies.then_some(why));
        if let Some(why) =
            obstacle.or_else(|| plain_libraries.find_map(|library| library.unchecked.clone()))
        {
            return Err(why);
        }
        let layouts = self
            .libraries
            .iter()
            .filter_map(|library| library.layout.as_ref());
        let longest = layouts.map(|layout| layout.sets.len()).max();
        if self
            .libraries
            .iter()
            .filter_map(|library| library.padded_from)
            .any(|own| Some(own) < longest)
        {
            return Err(Unchecked::UnevenLibraries);
        }
        let layout = self
            .program
            .layout
            .clone()
            .ok_or(Unchecked::UnknownLayout)?;
        layout.extended.clone()?;
        let mut libraries = self.libraries.iter();
        if libraries.any(|library| {
            library.has_shader_state && library.has_index_set() != layout.has_index_set
        }) {
            return Err(Unchecked::UnevenLibraries);
        }
        if self.program.kind != Kind::Library
            || self.view.traces_rays
            || layout.gapped_twin.is_none()
        {
            return Ok(layout.twin);
        }
        let is_fragment = self
            .view
            .stages
            .iter()
            .all(|stage| stage.stage == vk::ShaderStageFlags::FRAGMENT);
        let gapped = self.device.layouts.gapped_twin_for(&layout, is_fragment);
        self.program.padded_from = gapped.is_none().then_some(layout.sets.len());
        Ok(gapped.unwrap_or(layout.twin))
    }

    fn extend(&mut self, layout: vk::PipelineLayout, create: Create<'_, I>) {
        if self.program.kind == Kind::Library {
            let (mut edit, mut plain) = (self.plain_edit(), [vk::Pipeline::null()]);
            // SAFETY: `new` was promised a valid structure.
            match create(&[unsafe { self.info.edited(&mut edit) }], None, &mut plain) {
                vk::Result::SUCCESS => self.program.plain_library = Some(plain[0]),
                result => return self.give_up(Unchecked::Driver(result)),
            }
        }
        let mut stages = self.view.stages.to_vec();
        for (index, stage) in stages.iter_mut().enumerate() {
            if let Err(why) = self.instrument(index, stage) {
                self.program.unchecked = Some(why);
            }
        }
        for library in &self.libraries {
            self.program.add_library(library);
        }
        // Libraries must agree on their layouts, with or without anything to check.
        self.extended = !self.program.modules.is_empty()
            || self.program.kind == Kind::Library
            || !self.libraries.is_empty();
        if self.extended {
            self.edit.layout = Some(layout).filter(|_| !self.view.layout.is_null());
            self.edit.stages = Some(stages).filter(|stages| !stages.is_empty());
        }
        if self.slots_collide() {
            self.give_up(Unchecked::TooManyShaders);
        }
    }

    fn instrument(&mut self, index: usize, stage: &mut StageInfo) -> Result<(), Unchecked> {
        // SAFETY: `new` was promised valid stages.
        let (code, entry, specialization, legal) = unsafe {
            (
                self.code_of(stage).ok_or(Unchecked::Binaries)?,
                text(stage.p_name),
                Specialization::new(stage.p_specialization_info),
                robustness::of_chain(stage.p_next, &self.device.enabled),
            )
        };
        let layout = self.program.layout.clone();
        let usage = Usage {
            stage: stage.stage,
            entry: &entry,
            specialization: &specialization,
            slot: self.slot(index)?,
            legal: legal.unwrap_or_else(|| self.legal()),
            layout: layout.as_deref(),
        };
        let prepared = code.prepare(self.device, &usage)?;
        if let Some(words) = prepared.words() {
            let info = vk::ShaderModuleCreateInfo::default().code(words);
            // SAFETY: the instrumenter keeps valid code valid.
            let module = unsafe { self.device.ash.create_shader_module(&info, None) };
            // A module takes the place of any code in the stage's chain.
            stage.module =
                module.map_err(|result| Error::Vulkan("vkCreateShaderModule", result))?;
            self.shader_modules.push(stage.module);
        }
        self.program.add_stage(&prepared, &code.name, &usage);
        Ok(())
    }

    /// # Safety
    /// `stage` is valid.
    unsafe fn code_of(&self, stage: &StageInfo) -> Option<Arc<Code>> {
        // SAFETY: the caller's promise.
        self.device
            .pipelines
            .codes
            .get(stage.module)
            .or_else(|| unsafe {
                let code = Code::of_module(chain::find(stage.p_next)?);
                if let Some(named) =
                    chain::find::<vk::DebugUtilsObjectNameInfoEXT<'_>>(stage.p_next)
                {
                    code.name.set(
                        &text(named.p_object_name),
                        self.device.settings().only.as_ref(),
                    );
                }
                Some(Arc::new(code))
            })
    }

    fn legal(&self) -> Checks {
        // SAFETY: `new` was promised a valid chain.
        let own = unsafe { robustness::of_chain(self.view.chain, &self.device.enabled) };
        own.unwrap_or_else(|| robustness::of_device(&self.device.enabled))
    }

    /// Ray tracing stages each need a slot of their own, also across libraries.
    fn slot(&self, index: usize) -> Result<Option<Slot>, Unchecked> {
        if !self.view.traces_rays {
            Ok(None)
        } else if self.program.kind == Kind::Library || !self.libraries.is_empty() {
            Ok(Some(self.device.pipelines.next_shared_slot()))
        } else {
            let slot = u16::try_from(index)
                .ok()
                .map(Slot)
                .filter(|&slot| slot <= Slot::MAX);
            slot.ok_or(Unchecked::TooManyShaders).map(Some)
        }
    }

    fn slots_collide(&self) -> bool {
        let mut owners = FxHashMap::default();
        self.program.modules.iter().any(|module| {
            let hash = module.manifest().hash;
            *owners.entry(module.entry().slot).or_insert(hash) != hash
        })
    }

    /// Links the libraries as the application described them, and changes nothing else.
    fn plain_edit(&self) -> Edit {
        let mut edit = Edit::default();
        if self
            .libraries
            .iter()
            .any(|library| library.plain_library.is_some())
        {
            let plain = |&handle| {
                self.device
                    .pipelines
                    .get(handle)
                    .and_then(|library| library.plain_library)
                    .unwrap_or(handle)
            };
            edit.libraries = Some(self.view.libraries.iter().map(plain).collect());
        }
        edit
    }
}

impl<I: PipelineInfo> Drop for Draft<'_, I> {
    fn drop(&mut self) {
        self.program.destroy_plain_library(self.device);
        for &module in &self.shader_modules {
            // SAFETY: a pipeline does not need its modules once it is made.
            unsafe { self.device.ash.destroy_shader_module(module, None) };
        }
    }
}

fn is_identifier(stage: &StageInfo) -> bool {
    // SAFETY: `Draft::new` was promised valid stages.
    let named = unsafe {
        chain::find::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT<'_>>(stage.p_next)
    };
    named.is_some_and(|named| named.identifier_size > 0)
}
