//! Lexical scopes and inlined calls, from NonSemantic.Shader.DebugInfo.

use spv_instrument_ir::{
    Function, Id, Inst, Instruction, spirv::NonsemanticShaderDebuginfo100Op as Debug,
};

use crate::analysis::Program;

/// Bounds each walk up the debug info, which a corrupt module can make circular.
const MAX_DEPTH: usize = 256;

/// A lexical scope in one copy of a function's code.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Scope {
    pub lexical: Id,
    /// The `DebugInlinedAt` that tells inlined copies apart, or id 0.
    pub inlined_at: Id,
}

pub(super) struct Scopes<'m> {
    program: &'m Program<'m>,
    /// Each instruction from which on another scope holds.
    runs: Vec<(Inst, Scope)>,
}

impl<'m> Scopes<'m> {
    pub fn new(program: &'m Program<'m>, function: Function) -> Self {
        let run = |instruction: Instruction<'_>| {
            let scope = Scope {
                lexical: instruction.id(2),
                inlined_at: instruction.id(3),
            };
            let is_scope = program.sources.debug_op(instruction) == Some(Debug::DebugScope);
            is_scope.then_some((instruction.inst(), scope))
        };
        let runs = program.input.body(function).filter_map(run).collect();
        Self { program, runs }
    }

    pub fn at(&self, inst: Inst) -> Scope {
        let earlier = &self.runs[..self.runs.partition_point(|run| run.0 <= inst)];
        earlier.last().map(|run| run.1).unwrap_or_default()
    }

    /// A lexical scope and those around it, innermost first.
    pub fn outward(&self, lexical: Id) -> impl Iterator<Item = Instruction<'m>> {
        let (input, sources) = (self.program.input, &self.program.sources);
        let parent = move |&scope: &Instruction<'m>| {
            input.def(scope.id(match sources.debug_op(scope)? {
                Debug::DebugLexicalBlock => 5,
                Debug::DebugLexicalBlockDiscriminator => 4,
                Debug::DebugFunction => 7,
                _ => return None,
            }))
        };
        std::iter::successors(input.def(lexical), parent).take(MAX_DEPTH)
    }

    /// The inlined calls that `inst` is part of, innermost first, each with its callee's name.
    pub fn inlined_calls(&self, inst: Inst) -> impl Iterator<Item = (Id, String)> {
        let (input, sources) = (self.program.input, &self.program.sources);
        let caller = |scope: &Scope| {
            let call = input.def(scope.inlined_at)?;
            Some(Scope {
                lexical: call.id(3),
                inlined_at: call.id(4),
            })
        };
        let frames = std::iter::successors(Some(self.at(inst)), caller).take(MAX_DEPTH);
        let inlined = frames.filter(|scope| scope.inlined_at != Id::default());
        inlined.filter_map(move |scope| {
            let function = (self.outward(scope.lexical))
                .find(|&scope| sources.debug_op(scope) == Some(Debug::DebugFunction))?;
            Some((scope.inlined_at, input.def(function.id(2))?.string(0)))
        })
    }
}
