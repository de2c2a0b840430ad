//! Which commands are ordered before which: a vector clock with a lane for each stage of each queue.
//! A stage that is in doubt counts as named, so that no mask draws a false alarm.

use ash::vk::{self, PipelineStageFlags2 as Flags};
use spv_instrument_report::{Stage as ShaderStage, trace::Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Indirect,
    VertexInput,
    /// Every graphics shader before the fragment shader.
    Geometry,
    /// The fragment shader, with its tests and output.
    Fragment,
    Compute,
    Rays,
    Transfer,
    /// Stages that touch no memory of interest, and can still link two barriers.
    Other,
}

const STAGES: usize = Stage::Other as usize + 1;

impl Stage {
    pub const fn of(stage: ShaderStage) -> Self {
        match stage {
            ShaderStage::Compute => Self::Compute,
            ShaderStage::Fragment => Self::Fragment,
            ShaderStage::Vertex
            | ShaderStage::TessellationControl
            | ShaderStage::TessellationEvaluation
            | ShaderStage::Geometry
            | ShaderStage::Task
            | ShaderStage::Mesh => Self::Geometry,
            _ => Self::Rays,
        }
    }

    /// The stage and access that a barrier would name.
    pub const fn masks(self, operation: Operation) -> (&'static str, &'static str) {
        let of_shader = if operation.writes() {
            "SHADER_WRITE"
        } else {
            "SHADER_READ"
        };
        match self {
            Self::Indirect => ("DRAW_INDIRECT", "INDIRECT_COMMAND_READ"),
            Self::VertexInput => ("VERTEX_INPUT", "VERTEX_ATTRIBUTE_READ | INDEX_READ"),
            Self::Geometry => ("PRE_RASTERIZATION_SHADERS", of_shader),
            Self::Fragment => ("FRAGMENT_SHADER", of_shader),
            Self::Compute => ("COMPUTE_SHADER", of_shader),
            Self::Rays => ("RAY_TRACING_SHADER", of_shader),
            Self::Transfer | Self::Other => (
                "TRANSFER",
                if operation.writes() {
                    "TRANSFER_WRITE"
                } else {
                    "TRANSFER_READ"
                },
            ),
        }
    }
}

/// A bit for each [`Stage`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stages(u8);

impl Stages {
    pub const ALL: Self = Self(u8::MAX);

    /// The stages of a first scope, with those that are logically earlier.
    pub fn source(flags: Flags) -> Self {
        Self::named(flags, Flags::BOTTOM_OF_PIPE).closed(|earlier, later| (later, earlier))
    }

    /// The stages of a second scope, with those that are logically later.
    pub fn destination(flags: Flags) -> Self {
        Self::named(flags, Flags::TOP_OF_PIPE).closed(|earlier, later| (earlier, later))
    }

    /// The flags of the first form of barriers are the low bits of the second's.
    pub fn widen(flags: vk::PipelineStageFlags) -> Flags {
        Flags::from_raw(flags.as_raw().into())
    }

    fn named(flags: Flags, all: Flags) -> Self {
        let tessellation =
            Flags::TESSELLATION_CONTROL_SHADER | Flags::TESSELLATION_EVALUATION_SHADER;
        let shaders = Flags::VERTEX_SHADER
            | tessellation
            | Flags::GEOMETRY_SHADER
            | Flags::TASK_SHADER_EXT
            | Flags::MESH_SHADER_EXT;
        let tests = Flags::EARLY_FRAGMENT_TESTS | Flags::LATE_FRAGMENT_TESTS;
        let members = [
            Flags::DRAW_INDIRECT | Flags::ALL_GRAPHICS,
            Flags::VERTEX_INPUT
                | Flags::INDEX_INPUT
                | Flags::VERTEX_ATTRIBUTE_INPUT
                | Flags::ALL_GRAPHICS,
            shaders | Flags::PRE_RASTERIZATION_SHADERS | Flags::ALL_GRAPHICS,
            Flags::FRAGMENT_SHADER | tests | Flags::COLOR_ATTACHMENT_OUTPUT | Flags::ALL_GRAPHICS,
            Flags::COMPUTE_SHADER,
            Flags::RAY_TRACING_SHADER_KHR,
            Flags::TRANSFER | Flags::COPY | Flags::BLIT | Flags::RESOLVE | Flags::CLEAR,
            Flags::TOP_OF_PIPE
                | Flags::BOTTOM_OF_PIPE
                | Flags::HOST
                | Flags::ACCELERATION_STRUCTURE_BUILD_KHR,
        ];
        let known = members
            .into_iter()
            .fold(Flags::NONE, |known, more| known | more);
        match flags.intersects(all | !known) {
            true => Self::ALL,
            false => Self(
                (0..)
                    .zip(members)
                    .map(|(bit, members)| u8::from(flags.intersects(members)) << bit)
                    .sum(),
            ),
        }
    }

    /// `implies` takes a stage and the next, and gives the one that brings the other with it first.
    fn closed(mut self, implies: impl Fn(Stage, Stage) -> (Stage, Stage)) -> Self {
        use Stage::*;
        let steps = [
            (Indirect, VertexInput),
            (VertexInput, Geometry),
            (Geometry, Fragment),
            (Indirect, Compute),
            (Indirect, Rays),
        ];
        for (from, to) in steps
            .into_iter()
            .chain(steps.into_iter().rev())
            .map(|(earlier, later)| implies(earlier, later))
        {
            self.0 |= (self.0 >> from as u8 & 1) << to as u8;
        }
        self
    }

    fn iter(self) -> impl Iterator<Item = usize> {
        (0..STAGES).filter(move |stage| self.0 >> stage & 1 != 0)
    }
}

impl FromIterator<Self> for Stages {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        Self(all.into_iter().fold(0, |union, more| union | more.0))
    }
}

/// A command's place among all of the device's, in one lane.
#[derive(Clone, Copy)]
pub struct Moment {
    pub queue: usize,
    pub stage: Stage,
    pub position: u64,
}

/// The latest position in each lane that is known to be over.
#[derive(Clone, Default)]
pub struct Clock(Vec<u64>);

impl Clock {
    pub fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(own, &other)| *own = other.max(*own));
    }

    pub fn has_passed(&self, moment: Moment) -> bool {
        self.0
            .get(moment.queue * STAGES + moment.stage as usize)
            .is_some_and(|&latest| latest >= moment.position)
    }
}

/// What each stage of one queue's further commands waits for.
#[derive(Default)]
pub struct Lanes([Clock; STAGES]);

impl Lanes {
    pub fn before(&self, stage: Stage) -> &Clock {
        &self.0[stage as usize]
    }

    /// What is over once `stages` of the queue's commands up to `position` are.
    pub fn first_scope(&self, queue: usize, stages: Stages, position: u64) -> Clock {
        let mut scope = Clock(vec![0; (queue + 1) * STAGES]);
        for stage in stages.iter() {
            scope.join(&self.0[stage]);
            scope.0[queue * STAGES + stage] = position;
        }
        scope
    }

    pub fn wait(&mut self, stages: Stages, scope: &Clock) {
        stages.iter().for_each(|stage| self.0[stage].join(scope));
    }
}
