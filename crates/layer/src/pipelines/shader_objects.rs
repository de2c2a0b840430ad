//! Makes shader objects.
//!
//! All graphics stages of a draw must have the same set layouts, so each gets the reserved set
//! whenever its layouts allow it, even with nothing to check.

use std::{ffi::CStr, sync::Arc};

use ash::vk::{self, Handle};
use spv_instrument_layer_api::Counts;

use super::{
    Kind, Program, Unchecked, VertexSource,
    binary::ShaderSource,
    code::{Code, Prepared, Specialization, Usage},
    robustness,
};
use crate::{
    device::Device,
    ffi::{array, newer},
};

type Info<'a> = vk::ShaderCreateInfoEXT<'a>;

/// Calls the next layer with some descriptions, and as many places for their shaders.
type Create<'a> = &'a dyn Fn(&[Info<'_>], &mut [vk::ShaderEXT]) -> vk::Result;

struct Draft<'a> {
    info: Info<'a>,
    source: ShaderSource,
    set_layouts: Vec<vk::DescriptorSetLayout>,
    prepared: Option<Prepared>,
    program: Program,
}

/// Makes the shaders of one `vkCreateShadersEXT` call. `destroy` undoes one of them.
///
/// # Safety
/// `infos` are valid for `create`, and `created` is null.
pub unsafe fn create(
    device: &Device,
    infos: &[Info<'_>],
    created: &mut [vk::ShaderEXT],
    create: Create<'_>,
    destroy: &dyn Fn(vk::ShaderEXT),
) -> vk::Result {
    // SAFETY: the caller's promise.
    let drafts = infos
        .iter()
        .map_while(|info| unsafe { Draft::new(device, info) });
    let mut drafts: Vec<_> = drafts.collect();
    let created = &mut created[..drafts.len()];

    let mut result = compile(&drafts, created, create);
    if result.as_raw() < 0 && drafts.iter().any(|draft| !draft.program.modules.is_empty()) {
        created.iter_mut().map(std::mem::take).for_each(destroy);
        for draft in drafts
            .iter_mut()
            .filter(|draft| !draft.program.modules.is_empty())
        {
            draft.prepared = None;
            draft.program.give_up(Unchecked::Driver(result));
        }
        result = compile(&drafts, created, create);
    }
    if result == vk::Result::SUCCESS && drafts.len() < infos.len() {
        result = vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT;
    }

    let mut counts = Counts::default();
    for (mut draft, &handle) in drafts
        .into_iter()
        .zip(&*created)
        .filter(|(_, handle)| !handle.is_null())
    {
        draft.program.handle = handle.as_raw();
        draft.program.count(&mut counts);
        device
            .pipelines
            .shader_objects
            .insert(handle, Arc::new(draft.program));
    }
    device.reporter().count(counts);
    result
}

fn compile(drafts: &[Draft<'_>], created: &mut [vk::ShaderEXT], create: Create<'_>) -> vk::Result {
    if drafts.is_empty() {
        return vk::Result::SUCCESS;
    }
    let constants = drafts.iter().map(|draft| {
        let Specialization { entries, data } = &draft.source.specialization;
        vk::SpecializationInfo::default()
            .map_entries(entries)
            .data(data)
    });
    let constants: Vec<_> = constants.collect();
    let infos = drafts.iter().zip(&constants).map(|(draft, constants)| {
        let instrumented = draft.prepared.as_ref().and_then(Prepared::words);
        let words = instrumented.unwrap_or(&draft.source.code.words);
        draft
            .info
            .code_type(vk::ShaderCodeTypeEXT::SPIRV)
            .code(bytemuck::cast_slice(words))
            .name(&draft.source.entry)
            .specialization_info(constants)
            .set_layouts(&draft.set_layouts)
    });
    create(&infos.collect::<Vec<_>>(), created)
}

impl<'a> Draft<'a> {
    /// Gives `None` for a binary that the layer did not make.
    ///
    /// # Safety
    /// `info` is valid.
    unsafe fn new(device: &Device, info: &Info<'a>) -> Option<Self> {
        // SAFETY: the caller's promise.
        let (source, set_layouts, layout) = unsafe {
            let bytes = array::<u8>(info.p_code.cast(), info.code_size as u32);
            let source = match info.code_type {
                vk::ShaderCodeTypeEXT::BINARY => ShaderSource::from_binary(bytes)?,
                _ => ShaderSource {
                    code: Code::of_bytes(bytes),
                    entry: CStr::from_ptr(info.p_name).into(),
                    specialization: Specialization::new(info.p_specialization_info),
                },
            };
            let set_layouts = array(info.p_set_layouts, info.set_layout_count);
            let layout = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(set_layouts)
                .push_constant_ranges(array(
                    info.p_push_constant_ranges,
                    info.push_constant_range_count,
                ));
            (
                source,
                set_layouts.to_vec(),
                device.layouts.describe(&layout),
            )
        };
        let has_twin = layout.extended.clone();
        let mut draft = Self {
            info: *info,
            set_layouts,
            prepared: None,
            program: Program {
                kind: Kind::ShaderObject,
                name: Arc::clone(&source.code.name),
                layout: Some(Arc::new(layout)),
                vertex_source: Some(VertexSource::Commands),
                binary: source.to_binary(),
                ..Program::default()
            },
            source,
        };
        draft.program.identify(device, &draft.source.code);
        let instrumented = draft
            .extend(device)
            .and(has_twin)
            .and_then(|()| draft.instrument(device));
        draft.program.unchecked = instrumented.err();
        Some(draft)
    }

    fn extend(&mut self, device: &Device) -> Result<(), Unchecked> {
        let flags = self.info.flags;
        // A graphics stage may be drawn together with one that generated commands bind.
        let generated = flags.contains(newer::SHADER_INDIRECT_BINDABLE)
            || self.info.stage != vk::ShaderStageFlags::COMPUTE;
        if flags.contains(newer::SHADER_DESCRIPTOR_HEAP) {
            Err(Unchecked::DescriptorHeaps)
        } else if device.enabled.generated_commands && generated {
            Err(Unchecked::GeneratedCommands)
        } else if device.enabled.protected_queues {
            Err(Unchecked::Protected)
        } else {
            self.set_layouts = device.layouts.extend(&self.set_layouts)?;
            Ok(())
        }
    }

    fn instrument(&mut self, device: &Device) -> Result<(), Unchecked> {
        let layout = self.program.layout.clone();
        let usage = Usage {
            stage: self.info.stage,
            entry: &self.source.entry.to_string_lossy(),
            specialization: &self.source.specialization,
            slot: None,
            legal: robustness::of_device(&device.enabled),
            layout: layout.as_deref(),
        };
        let prepared = self
            .prepared
            .insert(self.source.code.prepare(device, &usage)?);
        self.program
            .add_stage(prepared, &self.source.code.name, &usage);
        Ok(())
    }
}
