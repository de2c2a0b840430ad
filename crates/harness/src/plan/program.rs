//! What one step runs.

use ash::vk;
use spv_instrument_ir::StageVariable;
use spv_instrument_report::{Check, Checks, FetchLimit, Manifest, Stage, VertexAttribute};
use spv_instrument_runtime::{BoundRange, VertexInput};

use super::{LayoutBinding, Shader};
use crate::scenario::{Draw, Step, VertexBuffer};

/// A step's shaders and their layout.
pub(crate) struct Program {
    pub name: String,
    pub shaders: Vec<Shader>,
    pub bindings: Vec<LayoutBinding>,
    /// More than one only where shaders came instrumented with different sets.
    pub reserved_sets: Vec<u32>,
    pub push_bytes: u32,
    /// The checks asked of shaders that did not come instrumented.
    pub checks: Checks,
    /// Every shader runs as its compiler wrote it.
    pub is_bare: bool,
}

impl Program {
    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.shaders
            .iter()
            .filter_map(|shader| shader.manifest.as_deref())
    }

    /// The checks that were asked for, and those that shaders came with.
    pub fn active_checks(&self) -> Checks {
        let sites = self.manifests().flat_map(|manifest| &manifest.sites);
        self.checks
            .with(Checks::from_iter(sites.map(|site| site.check)))
    }

    /// With every check off, nothing is expected of findings but what shaders can still give.
    pub fn is_judged_on(&self, check: Check) -> bool {
        self.checks != Checks::NONE
            || self.shaders.iter().any(|shader| shader.came_instrumented)
            || self.manifests().any(|manifest| manifest.uses(check))
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.shaders.iter().any(|shader| shader.stage == stage)
    }

    pub fn topology(&self, draw: &Draw) -> vk::PrimitiveTopology {
        draw.topology
            .unwrap_or(match self.has(Stage::TessellationControl) {
                true => vk::PrimitiveTopology::PATCH_LIST,
                false => vk::PrimitiveTopology::TRIANGLE_LIST,
            })
    }

    pub(super) fn vertex_inputs(&self) -> impl Iterator<Item = &StageVariable> {
        self.shaders
            .iter()
            .filter(|shader| shader.stage == Stage::Vertex)
            .flat_map(|shader| &shader.interface.inputs)
    }

    /// The attributes of `buffer` that the vertex shader reads.
    pub fn fetched<'a>(
        &'a self,
        buffer: &'a VertexBuffer,
    ) -> impl Iterator<Item = &'a VertexAttribute> {
        buffer.attributes.iter().filter(|attribute| {
            self.vertex_inputs()
                .any(|input| input.locations.contains(&attribute.location))
        })
    }

    pub fn fetch_limits(&self, step: &Step) -> Vec<FetchLimit> {
        let mut input = VertexInput::default();
        for buffer in &step.vertex_buffers {
            input.add_binding(buffer.description(), buffer.divisor());
            buffer
                .attributes
                .iter()
                .for_each(|attribute| input.add_attribute(buffer.describe(attribute)));
        }
        let modules = self
            .shaders
            .iter()
            .filter_map(|shader| shader.module.as_ref());
        let locations: Vec<_> = modules
            .flat_map(|module| module.entry().vertex_inputs.iter().copied())
            .collect();
        let bound = |number| {
            let buffer = step
                .vertex_buffers
                .iter()
                .find(|buffer| buffer.binding.binding == number)?;
            Some(BoundRange {
                size: buffer.range.size,
                stride: None,
            })
        };
        input.plan(&locations).limits(bound).collect()
    }

    pub fn descriptor_count(&self, set: u32, binding: u32) -> Option<u32> {
        self.bindings
            .iter()
            .find(|each| (each.set, each.binding) == (set, binding))
            .map(LayoutBinding::length)
    }
}
