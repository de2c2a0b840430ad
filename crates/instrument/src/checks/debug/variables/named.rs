//! The local variables and values that have only an `OpName`, whose scopes follow from their uses.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use spv_instrument_ir::{Block, Id, Inst, Instruction, Type, spirv::Op, spirv::StorageClass};

use super::{Holder, MAX_CONSIDERED, Uses, Visible, starts_set};
use crate::checks::debug::flow::Flow;

/// What glslang calls its temporaries. It copies each argument into a `param`.
const TEMPORARIES: [&str; 7] = [
    "param",
    "arg",
    "tempArg",
    "tempReturn",
    "swizzleTemp",
    "indexable",
    "flattenTemp",
];

/// The variables of one function, by where they first have a value.
pub(super) struct Named(Vec<Variable>);

struct Variable {
    name: String,
    holder: Holder,
    first: Inst,
    /// The nearest block that dominates all its uses.
    home: Block,
    /// The block after the `for` loop that declares it.
    end: Option<Block>,
}

impl Named {
    pub fn new(flow: &Flow<'_>, uses: &Uses) -> Self {
        let body = flow.program.input.body(flow.function);
        let mut variables: Vec<_> = body
            .filter_map(|def| Variable::new(flow, uses, def))
            .collect();
        variables.sort_by_key(|variable| variable.first);
        Self(variables)
    }

    pub fn at(&self, flow: &Flow<'_>, uses: &Uses, place: Inst) -> Vec<Visible<'_>> {
        let Some(block) = flow.block_of(place) else {
            return Vec::new();
        };
        let earlier = &self.0[..self.0.partition_point(|variable| variable.first < place)];
        let nearest = earlier.iter().rev().take(MAX_CONSIDERED);
        let is_below = |above| flow.dominators.dominates(above, block);
        let mut found: Vec<_> = nearest
            .filter(|variable| is_below(variable.home) && !variable.end.is_some_and(is_below))
            .collect();
        // Of two variables of one name, one that is never used again has left its scope.
        let is_finished = |variable: &Variable| match variable.holder {
            Holder::Memory(id) => Some(uses.of(id).last().is_none_or(|&last| last < place)),
            Holder::Value(_) => None,
        };
        let live = found
            .iter()
            .filter(|variable| is_finished(variable) == Some(false));
        let live: FxHashSet<_> = live.map(|variable| &variable.name).collect();
        found.retain(|variable| {
            is_finished(variable) != Some(true) || !live.contains(&variable.name)
        });
        // Slang names each value that a variable has had, so the one touched last is the present.
        let touched = |variable: &Variable| match variable.holder {
            Holder::Memory(id) => uses
                .before(id, place)
                .last()
                .copied()
                .unwrap_or(variable.first),
            Holder::Value(_) => variable.first,
        };
        found.sort_by_key(|variable| Reverse(touched(variable)));
        let mut names = FxHashSet::default();
        found.retain(|variable| names.insert(&variable.name));
        found.sort_by_key(|variable| Reverse(variable.first));
        let visible = found.into_iter().map(|variable| Visible {
            name: &variable.name,
            holder: variable.holder,
        });
        visible.collect()
    }
}

impl Variable {
    fn new(flow: &Flow<'_>, uses: &Uses, def: Instruction<'_>) -> Option<Self> {
        let (input, id) = (flow.program.input, def.result()?);
        let is_memory = matches!(input.ty(def.result_type()?), Type::Pointer { class, .. }
            if class != StorageClass::PhysicalStorageBuffer);
        let name = input
            .name(id)
            .filter(|name| !is_temporary(flow, uses, id, name))?;
        let entry = flow.dominators.blocks().next()?;
        let (first, home) = match def.op() {
            Op::Variable if !starts_set(def) => (*uses.of(id).first()?, home(flow, uses.of(id))?),
            Op::Variable | Op::FunctionParameter => (def.inst(), entry),
            _ => (def.inst(), flow.block_of(def.inst())?),
        };
        let holder = if is_memory {
            Holder::Memory(id)
        } else {
            Holder::Value(id)
        };
        let end = loop_end(flow, uses.of(id));
        Some(Self {
            name,
            holder,
            first,
            home,
            end,
        })
    }
}

fn is_temporary(flow: &Flow<'_>, uses: &Uses, id: Id, name: &str) -> bool {
    let input = flow.program.input;
    let is_loaded_only = |&user: &Inst| matches!(input.get(user).op(), Op::Load | Op::Store);
    let is_variable = input.def(id).is_some_and(|def| def.op() == Op::Variable);
    // A user's own variable of such a name is never passed on as a pointer.
    let from_glslang =
        is_variable && TEMPORARIES.contains(&name) && !uses.of(id).iter().all(is_loaded_only);
    from_glslang || name.starts_with("param.var.") || name.starts_with("temp.var.")
}

/// A variable that is set on a loop's first line, and not used past that loop, is taken to be its own.
fn loop_end(flow: &Flow<'_>, uses: &[Inst]) -> Option<Block> {
    let (input, sources) = (flow.program.input, &flow.program.sources);
    let line = |inst| sources.location(inst).map(|place| (place.file, place.line));
    let (&first, rest) = uses.split_first()?;
    let mut successors = input.successors(flow.block_of(first)?);
    let header = successors.next().filter(|&header| flow.is_loop(header))?;
    let merge = flow.merge_block(header)?;
    let mut later = rest.iter().filter_map(|&user| flow.block_of(user));
    let is_own = line(first)? == line(input.merge(header)?.inst())?
        && !later.any(|block| flow.dominators.dominates(merge, block));
    is_own.then_some(merge)
}

fn home(flow: &Flow<'_>, uses: &[Inst]) -> Option<Block> {
    let dominators = &flow.dominators;
    let mut blocks = uses.iter().filter_map(|&user| flow.block_of(user));
    let first = blocks.next()?;
    blocks.try_fold(first, |home, block| {
        let mut upward = std::iter::successors(Some(home), |&above| dominators.parent(above));
        upward.find(|&above| dominators.dominates(above, block))
    })
}
