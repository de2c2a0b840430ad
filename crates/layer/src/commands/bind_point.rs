//! What is bound for graphics, for compute or for ray tracing.

use std::sync::Arc;

use ash::vk::{self, PipelineBindPoint, ShaderStageFlags as Stages};
use spv_instrument_runtime::Module;

use super::sets::Sets;
use crate::{layouts::Layouts, pipelines::Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    Graphics,
    Compute,
    RayTracing,
}

impl Point {
    pub const ALL: [Self; 3] = [Self::Graphics, Self::Compute, Self::RayTracing];

    /// Gives `None` for the bind points whose pipelines are never instrumented.
    pub fn of(point: PipelineBindPoint) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.raw() == point)
    }

    pub fn of_stages(stages: Stages) -> impl Iterator<Item = Self> {
        Self::ALL
            .into_iter()
            .filter(move |point| point.stages().intersects(stages))
    }

    pub const fn raw(self) -> PipelineBindPoint {
        match self {
            Self::Graphics => PipelineBindPoint::GRAPHICS,
            Self::Compute => PipelineBindPoint::COMPUTE,
            Self::RayTracing => PipelineBindPoint::RAY_TRACING_KHR,
        }
    }

    fn stages(self) -> Stages {
        match self {
            Self::Graphics => Stages::ALL_GRAPHICS | Stages::TASK_EXT | Stages::MESH_EXT,
            Self::Compute => Stages::COMPUTE,
            Self::RayTracing => {
                let hits = Stages::ANY_HIT_KHR | Stages::CLOSEST_HIT_KHR | Stages::INTERSECTION_KHR;
                hits | Stages::RAYGEN_KHR | Stages::MISS_KHR | Stages::CALLABLE_KHR
            }
        }
    }
}

/// A pipeline, which holds every stage, or shader objects, which hold one each.
#[derive(Default)]
pub struct Shaders {
    programs: Vec<(Stages, Arc<Program>)>,
    /// The modules of all of them, where there are several.
    merged: Vec<Arc<Module>>,
    /// The place in `programs` of the one with the most modules.
    leader: usize,
    pub robust_fetch: bool,
    pub has_unchecked: bool,
    /// Whether the log knows them.
    pub logged: bool,
}

impl Shaders {
    pub fn clear(&mut self) {
        self.bind(Stages::ALL, None);
    }

    /// Puts `program` in the place of whatever has any of `stages`.
    pub fn bind(&mut self, stages: vk::ShaderStageFlags, program: Option<Arc<Program>>) {
        self.programs.retain(|(held, _)| !held.intersects(stages));
        self.programs
            .extend(program.map(|program| (stages, program)));
        self.merged.clear();
        if self.programs.len() > 1 {
            self.merged.extend(
                self.programs
                    .iter()
                    .flat_map(|(_, program)| &program.modules)
                    .cloned(),
            );
        }
        let sizes = self.programs().map(|program| program.modules.len());
        let largest = sizes.enumerate().max_by_key(|&(_, size)| size);
        self.leader = largest.map_or(0, |(index, _)| index);
        let robust_fetch = self.programs().any(|program| program.robust_fetch);
        let has_unchecked = self.programs().any(|program| program.unchecked.is_some());
        (self.robust_fetch, self.has_unchecked, self.logged) = (robust_fetch, has_unchecked, false);
    }

    pub fn programs(&self) -> impl Iterator<Item = &Arc<Program>> {
        self.programs.iter().map(|(_, program)| program)
    }

    /// The one whose layout serves for all, with the instrumented stages of all.
    #[inline]
    pub fn leader(&self) -> Option<(&Program, &[Arc<Module>])> {
        match &self.programs[..] {
            [(_, only)] => Some((only, &only.modules)),
            several => Some((&several.get(self.leader)?.1, &self.merged)),
        }
    }
}

#[derive(Default)]
pub struct BindPoint {
    pub shaders: Shaders,
    pub sets: Sets,
}

impl BindPoint {
    pub fn clear(&mut self) {
        self.shaders.clear();
        self.sets.clear();
    }

    /// The length of a descriptor array, as the layout or the bound set gives it.
    pub fn descriptor_count(&self, layouts: &Layouts, set: u32, binding: u32) -> Option<u32> {
        let layout = self.shaders.leader()?.0.layout.as_ref()?;
        match layout.sets.get(set as usize)?.layout.binding(binding)? {
            binding if binding.has_variable_count() => {
                layouts.variable_counts.get(self.sets.set_at(set)?)
            }
            binding => Some(binding.count),
        }
    }
}
