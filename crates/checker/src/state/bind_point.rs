//! What is bound for graphics, for compute or for ray tracing.

use std::sync::Arc;

use ash::vk::{PipelineBindPoint, ShaderStageFlags as Stages};
use spv_instrument_report::Module;

use super::shaders::{CheckedStage, Shaders, Variant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    Graphics,
    Compute,
    RayTracing,
    /// Every other, whose pipelines are never instrumented but have push constants.
    Other,
}

impl Point {
    pub const ALL: [Self; 4] = [Self::Graphics, Self::Compute, Self::RayTracing, Self::Other];

    pub fn of(point: PipelineBindPoint) -> Self {
        Self::ALL
            .into_iter()
            .find(|known| known.raw() == point)
            .unwrap_or(Self::Other)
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
            Self::Other => PipelineBindPoint::SUBPASS_SHADING_HUAWEI,
        }
    }

    pub fn stages(self) -> Stages {
        match self {
            Self::Graphics => {
                Stages::ALL_GRAPHICS
                    | Stages::TASK_EXT
                    | Stages::MESH_EXT
                    | Stages::CLUSTER_CULLING_HUAWEI
            }
            Self::Compute => Stages::COMPUTE,
            Self::RayTracing => {
                let hits = Stages::ANY_HIT_KHR | Stages::CLOSEST_HIT_KHR | Stages::INTERSECTION_KHR;
                hits | Stages::RAYGEN_KHR | Stages::MISS_KHR | Stages::CALLABLE_KHR
            }
            // Execution graphs have compute shaders.
            Self::Other => Stages::COMPUTE | Stages::SUBPASS_SHADING_HUAWEI,
        }
    }
}

/// A pipeline, which holds every stage, or shader objects, which hold one each.
#[derive(Default)]
pub struct BoundShaders {
    pub all: Vec<(Stages, Arc<Shaders>)>,
    /// The modules of all of them, where there are several.
    merged: Vec<Arc<Module>>,
    /// These hold where they do for any of them.
    pub robust_fetch: bool,
    pub has_unchecked: bool,
    pub needs_address: bool,
    pub keeps_slot: bool,
    /// The most sets that any of them checks.
    pub set_count: usize,
    /// The variant that is bound for each, where that is not the application's own.
    pub substitute: Option<Variant>,
    /// Whether the application has since replaced some of those.
    pub is_mixed: bool,
    /// Whether the log knows them.
    pub logged: bool,
}

impl BoundShaders {
    /// Puts `shaders` in the place of whatever has any of `stages`.
    pub fn bind(&mut self, stages: Stages, shaders: Option<Arc<Shaders>>) {
        self.all.retain(|(held, _)| !held.intersects(stages));
        self.is_mixed = (self.substitute.take().is_some() || self.is_mixed) && !self.all.is_empty();
        self.all.extend(shaders.map(|shaders| (stages, shaders)));
        self.merged.clear();
        if self.all.len() > 1 {
            self.merged.extend(
                self.all
                    .iter()
                    .flat_map(|(_, shaders)| &shaders.modules)
                    .cloned(),
            );
        }
        let any = |test: fn(&Shaders) -> bool| self.all.iter().any(|(_, shaders)| test(shaders));
        self.robust_fetch = any(|shaders| shaders.robust_fetch);
        self.has_unchecked = any(|shaders| shaders.unchecked.is_some());
        self.needs_address = any(|shaders| shaders.needs_address);
        self.keeps_slot = any(|shaders| shaders.keeps_slot);
        self.set_count = self
            .iter()
            .map(|shaders| shaders.set_count())
            .max()
            .unwrap_or(0);
        self.logged = false;
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Shaders>> {
        self.all.iter().map(|(_, shaders)| shaders)
    }

    pub fn has_task_shader(&self) -> bool {
        self.iter().any(|shaders| shaders.has_task_shader)
    }

    /// One of them, for what they must all agree in.
    #[inline]
    pub fn first(&self) -> Option<&Shaders> {
        Some(&self.all.first()?.1)
    }

    /// The instrumented stages of all.
    #[inline]
    pub fn modules(&self) -> &[Arc<Module>] {
        match &self.all[..] {
            [(_, only)] => &only.modules,
            _ => &self.merged,
        }
    }

    /// The stage that runs one of those.
    pub fn stage_of(&self, module: &Module) -> Option<&CheckedStage> {
        let mut stages = self
            .iter()
            .flat_map(|shaders| shaders.modules.iter().zip(&shaders.stages));
        Some(stages.find(|(known, _)| std::ptr::eq(&***known, module))?.1)
    }
}
