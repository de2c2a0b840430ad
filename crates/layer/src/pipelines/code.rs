//! The application's SPIR-V, and its instrumented forms.

use std::sync::Arc;

use ash::vk::{self, ShaderStageFlags as Flags};
use parking_lot::Mutex;
use spv_instrument_core::{Options, instrument};
use spv_instrument_report::{Check, Checks, Manifest, ModuleHash, Slot, Stage};
use spv_instrument_runtime::Module;

use super::{Unchecked, announce::announce};
use crate::{device::Device, ffi::array, hooks, layouts::Layout, names::Name};

/// Specialization can give one module any number of forms.
const FORMS_KEPT: usize = 8;

pub struct Code {
    pub words: Box<[u32]>,
    pub name: Arc<Name>,
    /// Oldest first. Many pipelines share a module.
    forms: Mutex<Vec<(Options, Outcome)>>,
}

/// The instrumented form, or why there is none.
type Outcome = Result<Arc<Form>, String>;

pub struct Form {
    pub words: Vec<u32>,
    pub manifest: Arc<Manifest>,
}

/// How a pipeline or shader object uses some code.
pub struct Usage<'a> {
    pub stage: Flags,
    pub entry: &'a str,
    pub specialization: &'a Specialization,
    /// `None` for the stage's own.
    pub slot: Option<Slot>,
    /// The checks whose faults robustness makes legal.
    pub legal: Checks,
    pub layout: Option<&'a Layout>,
}

/// A stage that was examined.
pub struct Prepared {
    /// `None` where there was nothing to check.
    pub module: Option<Arc<Module>>,
    pub lost_checks: bool,

    form: Arc<Form>,
}

impl Prepared {
    /// The code to give the driver, unless it is the application's own.
    pub fn words(&self) -> Option<&[u32]> {
        self.module.as_ref().map(|_| &self.form.words[..])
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
        // SAFETY: the caller's promise.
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

impl Code {
    pub fn new(words: impl Into<Box<[u32]>>) -> Self {
        Self {
            words: words.into(),
            name: Arc::default(),
            forms: Mutex::default(),
        }
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn of_module(info: &vk::ShaderModuleCreateInfo<'_>) -> Self {
        // SAFETY: the caller's promise. Copying bytes forgives code that is not aligned.
        let bytes = unsafe { array::<u8>(info.p_code.cast(), info.code_size as u32) };
        Self::of_bytes(bytes)
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self::new(
            bytes
                .chunks_exact(4)
                .map(bytemuck::pod_read_unaligned)
                .collect::<Vec<_>>(),
        )
    }

    /// Whether its hash matches the `only` setting.
    pub fn is_selected_by_hash(&self, device: &Device) -> bool {
        let only = device.settings().only.as_ref();
        only.is_some_and(|only| only.is_match(&ModuleHash::of(&self.words).to_string()))
    }

    /// Instruments one entry point.
    pub fn prepare(&self, device: &Device, usage: &Usage<'_>) -> Result<Prepared, Unchecked> {
        let stage = stage_of(usage.stage).ok_or(Unchecked::UnknownStage(usage.stage))?;
        let options = options(device, usage, stage);
        let buffer_checks = [Check::VertexFetch, Check::BufferBounds];
        let was_lost = |&check: &Check| {
            device.settings().options.checks.contains(check) && !options.checks.contains(check)
        };
        let lost_checks = buffer_checks.iter().any(was_lost);
        let form = self
            .form(device, options)
            .map_err(|why| Unchecked::Refused(stage, why))?;
        if let Some(feature) = device.enabled.features.missing(&form.manifest) {
            return Err(Unchecked::MissingFeature(stage, feature.to_owned()));
        }
        Ok(Prepared {
            module: Module::new(&form.manifest, usage.entry, stage),
            lost_checks,

            form,
        })
    }

    fn form(&self, device: &Device, options: Options) -> Outcome {
        if let Some((_, form)) = self
            .forms
            .lock()
            .iter()
            .find(|(known, _)| *known == options)
        {
            return form.clone();
        }
        let form = match hooks::guard(|| instrument(&self.words, &options)) {
            Some(Ok(instrumented)) => Ok(Arc::new(Form {
                words: (device.quirks.bearable(&instrumented.words)).unwrap_or(instrumented.words),
                manifest: Arc::new(instrumented.manifest),
            })),
            Some(Err(error)) => Err(error.to_string()),
            None => Err("the instrumenter failed, which is a bug in spv-instrument".to_owned()),
        };
        announce(device, &self.words, form.as_deref().ok());
        let mut forms = self.forms.lock();
        if forms.len() == FORMS_KEPT {
            drop(forms.remove(0));
        }
        forms.push((options, form.clone()));
        form
    }
}

/// The user's options, completed for one stage on one device.
fn options(device: &Device, usage: &Usage<'_>, stage: Stage) -> Options {
    let mut options = device.settings().options.clone();
    let set = device.layouts.limits.reserved_set();
    options.set = Some(set);
    if let Some(layout) = usage.layout {
        options.index_set = set.checked_sub(1).filter(|_| layout.has_index_set);
        options.valid_buffers = layout.valid_buffers().collect();
    }
    options.slot = usage.slot;
    options.entry = Some(usage.entry.to_owned());
    options.stage = Some(stage);
    options.null_descriptors = device.enabled.null_descriptors;
    options.non_uniform_lengths = !device.quirks.no_non_uniform_lengths;
    options.draw_parameters = device.enabled.features.draw_parameters;
    options.shared_memory_limit = device.layouts.limits.core.max_compute_shared_memory_size;
    if device.settings().strict {
        options.legal = usage.legal;
    } else {
        options.checks = options.checks.without(usage.legal);
    }
    if options.checks.contains(Check::SharedRace) {
        options.specialization = Some(usage.specialization.constants());
    }
    options
}

fn stage_of(flag: Flags) -> Option<Stage> {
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
