//! Entry points, and the ways in which an invocation ends.

use spv_instrument_ir::{
    EntryPoint, Function, Instruction, Module, OP_ABORT,
    spirv::{ExecutionModel, Op},
};
use spv_instrument_report::{Slot, Stage};

use crate::Options;

pub(crate) struct Entry {
    pub point: EntryPoint,
    pub stage: Stage,
    pub slot: Slot,
    /// Its function and all that it can call.
    pub functions: Vec<Function>,
    pub chosen: bool,
}

/// How an instruction other than the entry point's return ends an invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// It ends, or goes on as a helper whose writes have no effect.
    Always,
    /// It ends if an any-hit shader terminates the ray.
    Perhaps,
}

impl Exit {
    pub fn of(instruction: Instruction<'_>) -> Option<Self> {
        match instruction.op() {
            Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation => Some(Self::Always),
            Op::TerminateRayKHR | Op::IgnoreIntersectionKHR => Some(Self::Always),
            Op::TerminateRayNV | Op::IgnoreIntersectionNV | Op::EmitMeshTasksEXT => {
                Some(Self::Always)
            }
            Op::Nop if instruction.opcode() == OP_ABORT => Some(Self::Always),
            Op::ReportIntersectionKHR => Some(Self::Perhaps),
            _ => None,
        }
    }
}

impl Entry {
    pub(super) fn new(input: &Module, point: EntryPoint, options: &Options) -> Option<Self> {
        let stage = stage_of(point.model?)?;
        let chosen = options
            .entry
            .as_ref()
            .is_none_or(|name| *name == point.name)
            && options.stage.is_none_or(|wanted| wanted == stage);
        let functions = input.reachable(point.function);
        Some(Self {
            point,
            stage,
            slot: options.slot.unwrap_or(stage.slot()),
            functions,
            chosen,
        })
    }
}

/// The stage of an execution model, unless Vulkan has none.
pub fn stage_of(model: ExecutionModel) -> Option<Stage> {
    Some(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::TessellationControl,
        ExecutionModel::TessellationEvaluation => Stage::TessellationEvaluation,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        ExecutionModel::TaskNV | ExecutionModel::TaskEXT => Stage::Task,
        ExecutionModel::MeshNV | ExecutionModel::MeshEXT => Stage::Mesh,
        ExecutionModel::RayGenerationKHR => Stage::RayGeneration,
        ExecutionModel::IntersectionKHR => Stage::Intersection,
        ExecutionModel::AnyHitKHR => Stage::AnyHit,
        ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
        ExecutionModel::MissKHR => Stage::Miss,
        ExecutionModel::CallableKHR => Stage::Callable,
        ExecutionModel::Kernel => return None,
    })
}
