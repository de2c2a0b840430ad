//! Instruments one stage of a pipeline or shader object.

use std::{ffi::c_void, sync::Arc};

use ash::vk::{self, ShaderStageFlags as Flags};
use spv_instrument_core::{Components, Descriptors, Options, Overruns};
use spv_instrument_ir::{
    Interface,
    spirv::{ExecutionModel, RayFlags, StorageClass},
};
use spv_instrument_report::{Check, Checks, Module, Route, Slot, Stage};

use super::{info, mappings::Mappings, robustness::Robustness};
use crate::{
    context::Context,
    ffi::array,
    state::{CheckedStage, Code, Form, Layout, Mode, Shaders, VertexSource},
    unchecked::Unchecked,
};

use crate::state::Original;
use spv_instrument_core::Mapping;

/// How a pipeline or shader object uses some code.
pub struct Usage<'a> {
    pub code: &'a Code,
    pub stage: Flags,
    pub entry: &'a str,
    pub specialization: &'a Specialization,
    /// The stage's `pNext`.
    pub chain: *const c_void,
    /// `None` for the stage's own.
    pub slot: Option<Slot>,
    pub robustness: Robustness,
    /// The pipeline's.
    pub flags: info::Flags,
    pub layout: Option<Arc<Layout>>,
    pub allows_early_tests: bool,
    /// What the next stage reads, where that is known.
    pub consumed: Option<Components>,
}

/// What to give the driver for a stage in place of the application's own.
#[derive(Default)]
pub struct Changes {
    form: Option<Arc<Form>>,
    mappings: Option<Mappings>,
}

impl Changes {
    pub fn words(&self) -> Option<&[u32]> {
        Some(&self.form.as_ref()?.words)
    }

    pub fn chain(&self) -> Option<*const c_void> {
        self.mappings.as_ref()?.edited_chain()
    }
}

/// The values of specialization constants.
#[derive(Clone, Default)]
pub struct Specialization {
    pub entries: Vec<vk::SpecializationMapEntry>,
    pub data: Vec<u8>,
}

impl Specialization {
    /// # Safety
    /// `info` is null or valid.
    pub unsafe fn new(info: *const vk::SpecializationInfo<'_>) -> Self {
        // SAFETY: a valid structure has as many entries and bytes as it says.
        unsafe {
            info.as_ref().map_or_else(Self::default, |info| Self {
                entries: array(info.p_map_entries, info.map_entry_count).to_vec(),
                data: array(info.p_data.cast(), info.data_size as u32).to_vec(),
            })
        }
    }

    fn constants(&self) -> Vec<(u32, u64)> {
        let constant = |entry: &vk::SpecializationMapEntry| {
            let bytes = self.data.get(entry.offset as usize..)?.get(..entry.size)?;
            let bits = bytes
                .iter()
                .rfold(0, |high, &low| high << 8 | u64::from(low));
            Some((entry.constant_id, bits))
        };
        self.entries.iter().filter_map(constant).collect()
    }
}

impl Usage<'_> {
    /// Adds the stage to `shaders`, checked if it can be.
    ///
    /// # Safety
    /// `chain` is valid, and outlives the changes.
    pub unsafe fn add_to(&self, shaders: &mut Shaders, context: &Context) -> Changes {
        let mut changes = Changes::default();
        shaders.robust_fetch |=
            self.stage == Flags::VERTEX && self.robustness.legal.contains(Check::VertexFetch);
        // SAFETY: the conditions are the same.
        if let Err(why) = unsafe { self.try_add(shaders, context, &mut changes) } {
            shaders.keeps_slot |= shaders.shares_slot;
            shaders.unchecked = Some(why);
            return Changes::default();
        }
        changes
    }

    /// # Safety
    /// As for [`Self::add_to`].
    unsafe fn try_add(
        &self,
        shaders: &mut Shaders,
        context: &Context,
        changes: &mut Changes,
    ) -> Result<(), Unchecked> {
        let interface = context.enabled.descriptor_heaps.then(|| self.interface());
        shaders.uses_resources |= interface
            .as_ref()
            .is_none_or(|found| found.as_ref().is_none_or(|(_, uses_any)| *uses_any));
        let stage = stage_of(self.stage).ok_or(Unchecked::UnknownStage(self.stage))?;
        if let Some((interface, _)) = interface.flatten().filter(|_| shaders.mode == Mode::Heaps) {
            // SAFETY: the chain is valid, and outlives the changes.
            changes.mappings =
                Some(unsafe { Mappings::new(self.chain, &interface, shaders.push_offset) }?);
        }
        if context.captures() {
            shaders
                .originals
                .extend(self.original(stage, changes).map(Arc::new));
        }
        let manifest = match self.code.manifest.get() {
            Some(stored) => {
                shaders.has_unseen_writes = true;
                Arc::clone(stored)
            }
            None => {
                let options = self.options(context, stage, shaders, changes);
                shaders.has_unseen_writes |= !options.checks.needs_shadow();
                let form = self.form(context, stage, shaders, options)?;
                shaders.has_unseen_writes |= form.manifest.trace.has_unseen_writes;
                Arc::clone(&changes.form.insert(form).manifest)
            }
        };
        let module = Module::new(&manifest, self.entry, stage);
        changes.form.take_if(|_| module.is_none());
        shaders.needs_address |=
            changes.chain().is_some() || module.is_some() && manifest.route != Route::Set;
        if let Some(module) = module {
            shaders.modules.push(module);
            shaders.stages.push(CheckedStage {
                name: Arc::clone(&self.code.name),
                layout: self.layout.clone().filter(|_| shaders.mode == Mode::Sets),
                mappings: changes
                    .mappings
                    .as_ref()
                    .map(|mappings| Arc::clone(&mappings.used))
                    .unwrap_or_default(),
            });
        }
        Ok(())
    }

    /// A stage that cannot be checked must still get the bytes that another's address displaces.
    fn form(
        &self,
        context: &Context,
        stage: Stage,
        shaders: &mut Shaders,
        mut options: Options,
    ) -> Result<Arc<Form>, Unchecked> {
        let make = |options| {
            let form = self
                .code
                .form(context, options)
                .map_err(|why| Unchecked::Refused(stage, why))?;
            match context.enabled.features.missing(&form.manifest) {
                Some(feature) => Err(Unchecked::MissingFeature(stage, feature.to_owned())),
                None => Ok(form),
            }
        };
        let why = match make(options.clone()) {
            Err(why) if shaders.shares_slot => why,
            outcome => return outcome,
        };
        (options.checks, options.breakpoints) = (Checks::NONE, Vec::new());
        let form = make(options).map_err(|_| why.clone())?;
        shaders.unchecked = Some(why);
        Ok(form)
    }

    fn options(
        &self,
        context: &Context,
        stage: Stage,
        shaders: &mut Shaders,
        changes: &Changes,
    ) -> Options {
        let users = context.options.read().clone();
        let mut options =
            context
                .target
                .complete(users, (self.entry, stage), &self.specialization.constants());
        options.route = Route::Address {
            push_offset: shaders.push_offset,
        };
        options.slot = self.slot;
        options.subgroup_ballots = Some(context.limits.ballot_stages.contains(self.stage));
        options.consumed.clone_from(&self.consumed);
        options.early_tests = stage == Stage::Fragment && self.allows_early_tests;
        if let (Stage::Vertex, Some(VertexSource::Pipeline { input, .. })) =
            (stage, &shaders.vertex_source)
        {
            options.per_instance_inputs = input.steps_per_instance();
        }
        if shaders.is_left_out {
            (options.checks, options.breakpoints) = (Checks::NONE, Vec::new());
        }
        options.valid_buffers = self
            .layout
            .iter()
            .flat_map(|layout| layout.valid_buffers())
            .collect();
        options.mappings = changes
            .mappings
            .iter()
            .flat_map(Mappings::located)
            .collect();
        options.descriptors = Some(self.descriptors(context, shaders.mode));
        for (flag, implied) in [
            (
                info::Flags::RAY_TRACING_SKIP_TRIANGLES,
                RayFlags::SKIP_TRIANGLES_KHR,
            ),
            (
                info::Flags::RAY_TRACING_SKIP_AABBS,
                RayFlags::SKIP_AAB_BS_KHR,
            ),
        ] {
            options.implied_ray_flags |= if self.flags.contains(flag) {
                implied.bits()
            } else {
                0
            };
        }
        if context.settings.strict {
            options.legal = self.robustness.legal;
        } else {
            let is_lost = |&check: &Check| {
                options.checks.contains(check) && self.robustness.legal.contains(check)
            };
            shaders.lost_checks |= [Check::VertexFetch, Check::BufferBounds]
                .iter()
                .any(is_lost);
            options.checks = options.checks.without(self.robustness.legal);
        }
        options
    }

    fn descriptors(&self, context: &Context, mode: Mode) -> Descriptors {
        Descriptors {
            bindings: self
                .layout
                .as_ref()
                .filter(|_| mode == Mode::Sets)
                .map(|layout| layout.placements())
                .unwrap_or_default(),
            heaps: (mode == Mode::Heaps).then_some(context.limits.heaps),
            uniform_overruns: match (self.robustness.uniform_buffers, context.settings.strict) {
                (false, _) => Overruns::Guarded,
                (true, true) => Overruns::Legal,
                (true, false) => Overruns::Unchecked,
            },
        }
    }

    fn original(&self, stage: Stage, changes: &Changes) -> Option<Original> {
        use spv_instrument_ir::spirv::{Capability, Decoration};
        let (module, constants) = (
            spv_instrument_ir::Module::parse(&self.code.words).ok()?,
            self.specialization.constants(),
        );
        let entry = module.entry_points().into_iter().find(|entry| {
            entry.name == self.entry
                && entry.model.and_then(spv_instrument_core::stage_of) == Some(stage)
        })?;
        let (interface, all) = (
            Interface::specialized(&module, &entry, &constants),
            Vec::from_iter(changes.mappings.iter().flat_map(Mappings::located)),
        );
        let mapping = |resource: &spv_instrument_ir::Resource| {
            Mapping::of(&all, &module, resource.variable)
                .map(|mapping| (mapping.source, resource.binding - mapping.bindings.start()))
        };

        let is_heap = |variable| {
            module
                .variable_type(variable)
                .is_some_and(|(class, _)| class == StorageClass::UniformConstant)
                && module.decoration(variable, Decoration::BuiltIn).is_some()
        };
        Some(Original {
            words: Arc::clone(&self.code.words),
            name: Arc::clone(&self.code.name),
            stage,
            entry: self.entry.to_owned(),
            constants,
            mappings: interface.resources.iter().map(mapping).collect(),
            writes: interface
                .resources
                .iter()
                .map(|resource| resource.is_writable(&module))
                .collect(),
            interface,
            layout: self.layout.clone(),
            follows_addresses: module.has_capability(Capability::PhysicalStorageBufferAddresses),
            indexes_heaps: module.used_variables(&entry).into_iter().any(is_heap),
            robust_buffers: self.robustness.uniform_buffers
                || [Check::BufferBounds, Check::VertexFetch]
                    .into_iter()
                    .any(|check| self.robustness.legal.contains(check)),
            robust_images: self.robustness.legal.contains(Check::ImageBounds),
        })
    }

    /// What the entry point declares, and whether it uses any descriptor, heap or push constant.
    fn interface(&self) -> Option<(Interface, bool)> {
        let module = spv_instrument_ir::Module::parse(&self.code.words).ok()?;
        let is_this_stage =
            |model: ExecutionModel| spv_instrument_core::stage_of(model) == stage_of(self.stage);
        let mut entries = module.entry_points().into_iter();
        let entry = entries
            .find(|entry| entry.name == self.entry && entry.model.is_some_and(is_this_stage))?;
        let uses_any = module.used_variables(&entry).into_iter().any(|variable| {
            use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
            matches!(
                module.variable_type(variable),
                Some((PushConstant | StorageBuffer | Uniform | UniformConstant, _))
            )
        });
        Some((Interface::of(&module, &entry), uses_any))
    }
}

pub(super) fn stage_of(flag: Flags) -> Option<Stage> {
    Some(match flag {
        Flags::VERTEX => Stage::Vertex,
        Flags::TESSELLATION_CONTROL => Stage::TessellationControl,
        Flags::TESSELLATION_EVALUATION => Stage::TessellationEvaluation,
        Flags::GEOMETRY => Stage::Geometry,
        Flags::FRAGMENT => Stage::Fragment,
        Flags::COMPUTE => Stage::Compute,
        Flags::TASK_EXT => Stage::Task,
        Flags::MESH_EXT => Stage::Mesh,
        Flags::RAYGEN_KHR => Stage::RayGeneration,
        Flags::ANY_HIT_KHR => Stage::AnyHit,
        Flags::CLOSEST_HIT_KHR => Stage::ClosestHit,
        Flags::MISS_KHR => Stage::Miss,
        Flags::INTERSECTION_KHR => Stage::Intersection,
        Flags::CALLABLE_KHR => Stage::Callable,
        _ => return None,
    })
}
