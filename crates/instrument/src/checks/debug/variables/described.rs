//! The local variables that NonSemantic.Shader.DebugInfo describes.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Block, Id, Inst, Instruction, Module,
    spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op},
};

use super::{Holder, MAX_CONSIDERED, Uses, Visible, debug_name, starts_set};
use crate::checks::debug::{flow::Flow, scopes::Scope};

/// The variables of one function, by where they first appear.
pub(super) struct Described(Vec<Variable>);

struct Variable {
    name: String,
    scope: Scope,
    first: Inst,
    /// Its `DebugDeclare`, with the memory that holds it from there on.
    declared: Option<(Inst, Id)>,
    /// Each `DebugValue`, with the value unless that is only a part or needs working out.
    values: Vec<(Inst, Option<Id>)>,
}

impl Described {
    pub fn new(flow: &Flow<'_>) -> Self {
        let (input, sources) = (flow.program.input, &flow.program.sources);
        let (mut variables, mut indices) = (Vec::new(), FxHashMap::default());
        for binding in input.body(flow.function) {
            let op = sources.debug_op(binding);
            let is_binding = matches!(op, Some(Debug::DebugDeclare | Debug::DebugValue));
            let Some(local) = input.def(binding.id(2)).filter(|_| is_binding) else {
                continue;
            };
            let inst = binding.inst();
            let inlined_at = flow.scopes.at(inst).inlined_at;
            let index = *indices
                .entry((local.inst(), inlined_at))
                .or_insert_with(|| {
                    variables.push(Variable {
                        name: debug_name(input, local).unwrap_or_default(),
                        scope: Scope {
                            lexical: local.id(7),
                            inlined_at,
                        },
                        first: inst,
                        declared: None,
                        values: Vec::new(),
                    });
                    variables.len() - 1
                });
            let (variable, whole) = (&mut variables[index], whole(input, binding));
            if op == Some(Debug::DebugValue) {
                variable.values.push((inst, whole));
            } else if variable.declared.is_none() {
                variable.declared = whole.map(|memory| (inst, memory));
            }
        }
        variables.retain(|variable| !variable.name.is_empty());
        Self(variables)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at(&self, flow: &Flow<'_>, uses: &Uses, place: Inst) -> Vec<Visible<'_>> {
        let here = flow.scopes.at(place);
        let around = flow.scopes.outward(here.lexical);
        let around: Vec<_> = around.filter_map(Instruction::result).collect();
        let is_in_scope = |variable: &&Variable| {
            variable.scope.inlined_at == here.inlined_at
                && (around.is_empty() || around.contains(&variable.scope.lexical))
        };
        let earlier = &self.0[..self.0.partition_point(|variable| variable.first < place)];
        let nearest = earlier
            .iter()
            .rev()
            .take(MAX_CONSIDERED)
            .filter(is_in_scope);
        let visible = nearest.filter_map(|variable| {
            let memory = variable.memory(flow, uses, place).map(Holder::Memory);
            Some(Visible {
                name: &variable.name,
                holder: memory.or_else(|| variable.value(flow, place).map(Holder::Value))?,
            })
        });
        visible.collect()
    }
}

impl Variable {
    fn memory(&self, flow: &Flow<'_>, uses: &Uses, place: Inst) -> Option<Id> {
        let (declaration, memory) = self.declared?;
        let def = flow.program.input.def(memory)?;
        // At `int x = f()` the variable is declared already, but showing it would show rubbish.
        let is_unset = flow.block_of(declaration) == flow.block_of(place)
            && uses.before(memory, place).is_empty()
            && !starts_set(def);
        let is_there = flow.dominators.precedes(declaration, place) && is_defined(flow, def, place);
        (is_there && !is_unset).then_some(memory)
    }

    /// The value that was bound last on every way to `place`.
    fn value(&self, flow: &Flow<'_>, place: Inst) -> Option<Id> {
        let dominators = &flow.dominators;
        let order = |inst| Some((flow.rank(flow.block_of(inst)?)?, inst));
        let bindings = Some(&self.values).filter(|values| values.len() <= MAX_CONSIDERED)?;
        let earlier = bindings
            .iter()
            .filter(|binding| dominators.precedes(binding.0, place));
        let &(last, value) = earlier.max_by_key(|binding| order(binding.0))?;

        let bound_in = flow.block_of(last)?;
        let loops = flow.loops(flow.block_of(place)?);
        let repeat = loops
            .take_while(|&header| !is_inside(flow, header, bound_in))
            .last();
        let may_intervene = |inst| {
            let comes_round = repeat.zip(flow.block_of(inst));
            (order(last)..order(place)).contains(&order(inst))
                || comes_round.is_some_and(|(header, block)| is_inside(flow, header, block))
        };
        let is_stale = bindings
            .iter()
            .any(|&(inst, other)| other != value && may_intervene(inst));
        value.filter(|&value| {
            let def = flow.program.input.def(value);
            !is_stale && def.is_some_and(|def| is_defined(flow, def, place) && !is_undefined(def))
        })
    }
}

/// What a `DebugDeclare` or `DebugValue` binds, if that is the whole variable as it stands.
fn whole(input: &Module, binding: Instruction<'_>) -> Option<Id> {
    let is_plain = input.def(binding.id(4))?.operands().len() == 2;
    (is_plain && binding.operands().len() == 5).then_some(binding.id(3))
}

fn is_inside(flow: &Flow<'_>, header: Block, block: Block) -> bool {
    flow.loops(block).any(|around| around == header)
}

/// Debug instructions are not held to the rule that a definition dominates its uses.
fn is_defined(flow: &Flow<'_>, def: Instruction<'_>, place: Inst) -> bool {
    match flow.program.input.function_of(def.inst()) {
        Some(home) if def.op() == Op::FunctionParameter => home == flow.function,
        Some(home) => home == flow.function && flow.dominators.precedes(def.inst(), place),
        None => true,
    }
}

fn is_undefined(def: Instruction<'_>) -> bool {
    def.op() == Op::Undef
}
