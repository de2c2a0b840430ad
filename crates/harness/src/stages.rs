//! What SPIR-V, Vulkan and the compilers call each stage that a scenario can run.

use ash::vk::ShaderStageFlags as Flags;
use spv_instrument_ir::spirv::ExecutionModel as Model;
use spv_instrument_report::Stage;

#[derive(Clone, Copy)]
pub(crate) struct StageNames {
    pub stage: Stage,
    model: Model,
    pub flag: Flags,
    /// glslang's name, which is also the file extension.
    pub glslang: &'static str,
    pub slang: &'static str,
    /// The device feature that running it needs.
    pub feature: Option<&'static str>,
}

const fn row(
    stage: Stage,
    model: Model,
    flag: Flags,
    glslang: &'static str,
    slang: &'static str,
    feature: Option<&'static str>,
) -> StageNames {
    StageNames {
        stage,
        model,
        flag,
        glslang,
        slang,
        feature,
    }
}

const RAYS: Option<&str> = Some("rayTracingPipeline");

#[rustfmt::skip]
pub(crate) const STAGES: [StageNames; 14] = [
    row(Stage::Vertex, Model::Vertex, Flags::VERTEX, "vert", "vertex", None),
    row(Stage::Fragment, Model::Fragment, Flags::FRAGMENT, "frag", "fragment", None),
    row(Stage::Compute, Model::GLCompute, Flags::COMPUTE, "comp", "compute", None),
    row(Stage::TessellationControl, Model::TessellationControl, Flags::TESSELLATION_CONTROL, "tesc", "hull", Some("tessellationShader")),
    row(Stage::TessellationEvaluation, Model::TessellationEvaluation, Flags::TESSELLATION_EVALUATION, "tese", "domain", Some("tessellationShader")),
    row(Stage::Geometry, Model::Geometry, Flags::GEOMETRY, "geom", "geometry", Some("geometryShader")),
    row(Stage::Task, Model::TaskEXT, Flags::TASK_EXT, "task", "amplification", Some("taskShader")),
    row(Stage::Mesh, Model::MeshEXT, Flags::MESH_EXT, "mesh", "mesh", Some("meshShader")),
    row(Stage::RayGeneration, Model::RayGenerationKHR, Flags::RAYGEN_KHR, "rgen", "raygeneration", RAYS),
    row(Stage::AnyHit, Model::AnyHitKHR, Flags::ANY_HIT_KHR, "rahit", "anyhit", RAYS),
    row(Stage::ClosestHit, Model::ClosestHitKHR, Flags::CLOSEST_HIT_KHR, "rchit", "closesthit", RAYS),
    row(Stage::Miss, Model::MissKHR, Flags::MISS_KHR, "rmiss", "miss", RAYS),
    row(Stage::Intersection, Model::IntersectionKHR, Flags::INTERSECTION_KHR, "rint", "intersection", RAYS),
    row(Stage::Callable, Model::CallableKHR, Flags::CALLABLE_KHR, "rcall", "callable", RAYS),
];

pub(crate) const fn names(stage: Stage) -> StageNames {
    STAGES[stage as usize]
}

/// `None` also for NV's task and mesh shaders, whose commands scenarios lack.
pub(crate) fn of(model: Model) -> Option<Stage> {
    Some(STAGES.iter().find(|row| row.model == model)?.stage)
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_are_in_the_order_of_the_stages() {
        assert!(
            super::STAGES
                .iter()
                .all(|row| super::names(row.stage).stage == row.stage)
        );
    }
}
