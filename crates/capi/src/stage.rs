//! Stages as C hosts know them.

use spv_instrument_report::Stage;

use crate::boundary::{Result, bad_argument};

/// The stage of one `VkShaderStageFlagBits`.
pub(crate) fn from_vulkan(bit: u32) -> Result<Stage> {
    Ok(match bit {
        0x1 => Stage::Vertex,
        0x2 => Stage::TessellationControl,
        0x4 => Stage::TessellationEvaluation,
        0x8 => Stage::Geometry,
        0x10 => Stage::Fragment,
        0x20 => Stage::Compute,
        0x40 => Stage::Task,
        0x80 => Stage::Mesh,
        0x100 => Stage::RayGeneration,
        0x200 => Stage::AnyHit,
        0x400 => Stage::ClosestHit,
        0x800 => Stage::Miss,
        0x1000 => Stage::Intersection,
        0x2000 => Stage::Callable,
        _ => return Err(bad_argument(format!("{bit:#x} is not one shader stage"))),
    })
}
