//! What becomes of each result.
//!
//! Compilers turn `b != 0 ? a / b : 0` into a division that always runs and a selection that drops
//! its result, and so does `mix` with a boolean. Such an operation fails only if it is chosen.

use std::cell::OnceCell;

use spv_instrument_ir::{
    Id, Inst, Instruction, Module,
    spirv::{GlslStd450Op, Op},
};

use super::Program;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Unused,
    Used,
    Gated(Gate),
}

/// A selection or short-circuit operator through which every use of a result passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Gate {
    pub inst: Inst,
    /// The value of its first operand that lets the result through.
    pub opens_on: bool,
    /// Whether each component stays in its place on the way.
    pub componentwise: bool,
}

/// The fate of each of the input's instructions, worked out when it is first asked for.
pub(crate) struct Uses<'m> {
    program: &'m Program<'m>,
    fates: OnceCell<Vec<Fate>>,
}

impl<'m> Uses<'m> {
    pub fn new(program: &'m Program<'m>) -> Self {
        let fates = OnceCell::new();
        Self { program, fates }
    }

    pub fn is_used(&self, inst: Inst) -> bool {
        self.fate(inst) != Fate::Unused
    }

    fn fate(&self, inst: Inst) -> Fate {
        self.fates.get_or_init(|| fates(self.program))[inst.number() as usize]
    }

    pub fn gate(&self, inst: Inst) -> Option<Gate> {
        match self.fate(inst) {
            Fate::Gated(gate) => Some(gate),
            _ => None,
        }
    }
}

/// A definition comes before its users, phis apart, so one pass backwards settles everything.
fn fates(program: &Program<'_>) -> Vec<Fate> {
    let input = program.input;
    let mut table = Table {
        input,
        fates: vec![Fate::Unused; input.input_instructions().len()],
    };

    let mut users = Vec::with_capacity(table.fates.len());
    for user in program.instructions() {
        match user.op() {
            Op::Phi => user.ids_from(0).for_each(|id| table.mark_used(id)),
            _ => users.push(user.inst()),
        }
    }
    for &user in users.iter().rev().filter(|&&user| !input.is_debug(user)) {
        table.add_operands(input.get(user), &program.glsl);
    }
    table.fates
}

struct Table<'m> {
    input: &'m Module,
    fates: Vec<Fate>,
}

impl Table<'_> {
    fn add_operands(&mut self, user: Instruction<'_>, glsl: &[Id]) {
        let inherited = match self.fates[user.inst().number() as usize] {
            Fate::Gated(gate) if is_pure(user, glsl) => Fate::Gated(Gate {
                componentwise: gate.componentwise && !moves_components(user.op()),
                ..gate
            }),
            _ => Fate::Used,
        };
        let gated = |opens_on| {
            Fate::Gated(Gate {
                inst: user.inst(),
                opens_on,
                componentwise: true,
            })
        };
        // Literals are left out where they are common, as one could be mistaken for an id.
        let (first, count) = match user.op() {
            Op::CompositeExtract | Op::Load => (0, 1),
            Op::CompositeInsert | Op::VectorShuffle | Op::Store => (0, 2),
            Op::ExtInst => (2, usize::MAX),
            _ => (0, usize::MAX),
        };
        let operands = user.ids_from(first).take(count);
        let is_gate = matches!(user.op(), Op::Select | Op::LogicalAnd | Op::LogicalOr);
        if !is_gate && inherited == Fate::Used {
            return operands.for_each(|operand| self.mark_used(operand));
        }
        for (index, operand) in operands.enumerate() {
            let fate = match (user.op(), index) {
                (Op::Select | Op::LogicalAnd, 1) => gated(true),
                (Op::Select, 2) | (Op::LogicalOr, 1) => gated(false),
                _ => inherited,
            };
            self.add(operand, fate);
        }
    }

    #[inline]
    fn mark_used(&mut self, value: Id) {
        if let Some(def) = self.input.def(value) {
            self.fates[def.inst().number() as usize] = Fate::Used;
        }
    }

    fn add(&mut self, value: Id, fate: Fate) {
        let Some(def) = self.input.def(value) else {
            return;
        };
        let condition = |gate: Gate| (self.input.get(gate.inst).id(0), gate.opens_on);
        let known = &mut self.fates[def.inst().number() as usize];
        *known = match (*known, fate) {
            (Fate::Unused, _) => fate,
            (Fate::Gated(a), Fate::Gated(b)) if condition(a) == condition(b) => Fate::Gated(Gate {
                componentwise: a.componentwise && b.componentwise,
                ..b
            }),
            _ => Fate::Used,
        };
    }
}

/// Whether the operands reach nothing but the result.
pub(crate) fn is_pure(instruction: Instruction<'_>, glsl: &[Id]) -> bool {
    let stores = [GlslStd450Op::Modf as u32, GlslStd450Op::Frexp as u32];
    match instruction.extended() {
        Some((set, number)) => glsl.contains(&set) && !stores.contains(&number),
        None => {
            let op = instruction.op();
            is_between(op, Op::ConvertFToU, Op::BitCount)
                || is_between(op, Op::VectorExtractDynamic, Op::Transpose)
        }
    }
}

fn moves_components(op: Op) -> bool {
    is_between(op, Op::VectorExtractDynamic, Op::Transpose)
        || is_between(op, Op::MatrixTimesScalar, Op::Dot)
}

fn is_between(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}
