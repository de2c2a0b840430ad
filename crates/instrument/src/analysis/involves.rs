//! Which invocations an instruction concerns.

use spv_instrument_ir::{Id, Instruction, Module, spirv::Op};

use super::{chain_shape, is_pure};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Involves {
    Itself,
    /// It takes derivatives.
    Quad,
    /// It may wait, call or end, or need other invocations.
    More,
}

impl Involves {
    pub fn of(module: &Module, instruction: Instruction<'_>, glsl: &[Id]) -> Self {
        use Op::*;
        match instruction.op() {
            _ if is_pure(instruction, glsl) || module.is_debug(instruction.inst()) => Self::Itself,
            op if chain_shape(op).is_some() => Self::Itself,
            Label | Phi | Branch | BranchConditional | Switch | SelectionMerge | LoopMerge => {
                Self::Itself
            }
            Return | ReturnValue | Unreachable | Undef | CopyLogical | Load | Store
            | CopyMemory | ArrayLength => Self::Itself,
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => Self::Itself,
            SampledImage | Image | ImageFetch | ImageRead | ImageWrite | ImageGather
            | ImageDrefGather => Self::Itself,
            ImageSampleExplicitLod
            | ImageSampleDrefExplicitLod
            | ImageQuerySize
            | ImageQuerySizeLod => Self::Itself,
            ImageSampleImplicitLod | ImageSampleDrefImplicitLod | ImageSampleProjImplicitLod => {
                Self::Quad
            }
            _ => Self::More,
        }
    }
}
