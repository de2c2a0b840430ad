//! What Vulkan and the compilers call each stage.

use ash::vk::ShaderStageFlags as Flags;
use spv_instrument_report::Stage;

#[derive(Clone, Copy)]
pub(crate) struct StageNames {
    pub stage: Stage,
    pub flag: Flags,
    /// glslang's name, which is also the file extension.
    pub glslang: &'static str,
    pub slang: &'static str,
    /// The device feature that running it needs.
    pub feature: Option<&'static str>,
}

const fn row(
    stage: Stage,
    flag: Flags,
    glslang: &'static str,
    slang: &'static str,
    feature: Option<&'static str>,
) -> StageNames {
    StageNames {
        stage,
        flag,
        glslang,
        slang,
        feature,
    }
}

const RAYS: Option<&str> = Some("rayTracingPipeline");

#[rustfmt::skip]
pub(crate) const STAGES: [StageNames; 14] = [
    row(Stage::Vertex, Flags::VERTEX, "vert", "vertex", None),
    row(Stage::Fragment, Flags::FRAGMENT, "frag", "fragment", None),
    row(Stage::Compute, Flags::COMPUTE, "comp", "compute", None),
    row(Stage::TessellationControl, Flags::TESSELLATION_CONTROL, "tesc", "hull", Some("tessellationShader")),
    row(Stage::TessellationEvaluation, Flags::TESSELLATION_EVALUATION, "tese", "domain", Some("tessellationShader")),
    row(Stage::Geometry, Flags::GEOMETRY, "geom", "geometry", Some("geometryShader")),
    row(Stage::Task, Flags::TASK_EXT, "task", "amplification", Some("taskShader")),
    row(Stage::Mesh, Flags::MESH_EXT, "mesh", "mesh", Some("meshShader")),
    row(Stage::RayGeneration, Flags::RAYGEN_KHR, "rgen", "raygeneration", RAYS),
    row(Stage::AnyHit, Flags::ANY_HIT_KHR, "rahit", "anyhit", RAYS),
    row(Stage::ClosestHit, Flags::CLOSEST_HIT_KHR, "rchit", "closesthit", RAYS),
    row(Stage::Miss, Flags::MISS_KHR, "rmiss", "miss", RAYS),
    row(Stage::Intersection, Flags::INTERSECTION_KHR, "rint", "intersection", RAYS),
    row(Stage::Callable, Flags::CALLABLE_KHR, "rcall", "callable", RAYS),
];

pub(crate) const fn names(stage: Stage) -> StageNames {
    STAGES[stage as usize]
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
