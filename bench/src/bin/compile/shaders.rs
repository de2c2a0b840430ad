//! What a module needs of a pipeline.

use std::{ffi::CString, fs, path::Path};

use anyhow::{Context, Result, bail};
use ash::vk::{self, DescriptorType as Descriptor, Format, ShaderStageFlags as Stage};
use spv_instrument_ir::{
    Interface, Module, ResourceKind, Scalar, StageVariable, spirv::ExecutionModel,
};

/// The descriptors given to a runtime-sized array.
const RUNTIME_COUNT: u32 = 16;

/// A module's first entry point.
pub struct Shader {
    pub words: Vec<u32>,
    pub name: CString,
    pub stage: Stage,
    pub interface: Interface,
    entries: Vec<vk::SpecializationMapEntry>,
    values: Vec<u32>,
}

impl Shader {
    pub fn read(file: &Path, constants: &[(u32, u32)]) -> Result<Self> {
        let words = spv_instrument_ir::words(&fs::read(file)?)?;
        let module = Module::parse(&words)?;
        let entry = module
            .entry_points()
            .into_iter()
            .next()
            .context("no entry point")?;
        let wide = Vec::from_iter(constants.iter().map(|&(id, value)| (id, value.into())));
        let place = |(&(constant_id, _), nth): (&(u32, u32), u32)| vk::SpecializationMapEntry {
            constant_id,
            offset: 4 * nth,
            size: 4,
        };
        Ok(Self {
            interface: Interface::specialized(&module, &entry, &wide),
            stage: match entry.model {
                Some(ExecutionModel::Vertex) => Stage::VERTEX,
                Some(ExecutionModel::TessellationControl) => Stage::TESSELLATION_CONTROL,
                Some(ExecutionModel::TessellationEvaluation) => Stage::TESSELLATION_EVALUATION,
                Some(ExecutionModel::Geometry) => Stage::GEOMETRY,
                Some(ExecutionModel::Fragment) => Stage::FRAGMENT,
                Some(ExecutionModel::GLCompute) => Stage::COMPUTE,
                Some(ExecutionModel::TaskEXT) => Stage::TASK_EXT,
                Some(ExecutionModel::MeshEXT) => Stage::MESH_EXT,
                other => bail!("the stage {other:?} cannot be compiled alone"),
            },
            name: CString::new(entry.name)?,
            entries: constants.iter().zip(0..).map(place).collect(),
            values: constants.iter().map(|&(_, value)| value).collect(),
            words,
        })
    }

    pub fn specialization(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default()
            .map_entries(&self.entries)
            .data(bytemuck::cast_slice(&self.values))
    }

    /// One attribute for each location that it reads, all from binding 0.
    pub fn attributes(&self) -> Vec<vk::VertexInputAttributeDescription> {
        let of_input = |input: &StageVariable| {
            let format = format_of(input);
            input
                .locations
                .clone()
                .map(move |location| vk::VertexInputAttributeDescription {
                    location,
                    binding: 0,
                    format,
                    offset: 16 * location,
                })
        };
        self.interface.inputs.iter().flat_map(of_input).collect()
    }

    /// The format of an attachment for each location, up to the last that it writes.
    pub fn attachments(&self) -> Vec<Format> {
        let mut formats = Vec::new();
        for output in &self.interface.outputs {
            formats.resize(output.locations.start as usize, Format::UNDEFINED);
            formats.resize(output.locations.end as usize, format_of(output));
        }
        formats
    }
}

/// The bindings of each set that `shaders` use.
pub fn sets(shaders: &[Shader]) -> Vec<Vec<vk::DescriptorSetLayoutBinding<'static>>> {
    let mut sets = Vec::<Vec<vk::DescriptorSetLayoutBinding<'_>>>::new();
    for resource in shaders
        .iter()
        .flat_map(|shader| &shader.interface.resources)
    {
        sets.resize(sets.len().max(resource.set as usize + 1), Vec::new());
        let set = &mut sets[resource.set as usize];
        if set.iter().all(|known| known.binding != resource.binding) {
            set.push(
                vk::DescriptorSetLayoutBinding::default()
                    .binding(resource.binding)
                    .descriptor_type(descriptor_of(resource.kind))
                    .descriptor_count(resource.count.unwrap_or(RUNTIME_COUNT))
                    .stage_flags(Stage::ALL),
            );
        }
    }
    sets
}

const fn format_of(variable: &StageVariable) -> Format {
    match variable.components {
        Some((Scalar::Int { signed: true, .. }, _)) => Format::R32G32B32A32_SINT,
        Some((Scalar::Int { .. }, _)) => Format::R32G32B32A32_UINT,
        _ => Format::R32G32B32A32_SFLOAT,
    }
}

const fn descriptor_of(kind: ResourceKind) -> Descriptor {
    match kind {
        ResourceKind::Sampler => Descriptor::SAMPLER,
        ResourceKind::CombinedImageSampler => Descriptor::COMBINED_IMAGE_SAMPLER,
        ResourceKind::SampledImage => Descriptor::SAMPLED_IMAGE,
        ResourceKind::StorageImage => Descriptor::STORAGE_IMAGE,
        ResourceKind::UniformTexelBuffer => Descriptor::UNIFORM_TEXEL_BUFFER,
        ResourceKind::StorageTexelBuffer => Descriptor::STORAGE_TEXEL_BUFFER,
        ResourceKind::UniformBuffer => Descriptor::UNIFORM_BUFFER,
        ResourceKind::InputAttachment => Descriptor::INPUT_ATTACHMENT,
        ResourceKind::AccelerationStructure => Descriptor::ACCELERATION_STRUCTURE_KHR,
        _ => Descriptor::STORAGE_BUFFER,
    }
}
