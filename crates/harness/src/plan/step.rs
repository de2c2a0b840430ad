//! What one step runs.

use ash::vk;
use spv_instrument_core::Options;
use spv_instrument_ir::StageVariable;
use spv_instrument_report::{Check, Checks, Manifest, Stage, VertexAttribute};

use super::{LayoutBinding, Shader};
use crate::scenario::{Draw, VertexBuffer};

/// A step's shaders and their layout.
pub(crate) struct StepPlan {
    pub name: String,
    pub shaders: Vec<Shader>,
    pub bindings: Vec<LayoutBinding>,
    /// Those of the shaders that came instrumented for the set route.
    pub reserved_sets: Vec<u32>,
    pub push_bytes: u32,
    /// The checks asked of shaders that did not come instrumented.
    pub checks: Checks,
    /// The user's options, with the step's own.
    pub options: Options,
}

impl StepPlan {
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
            || self
                .shaders
                .iter()
                .any(|shader| shader.stored_manifest().is_some())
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
}
