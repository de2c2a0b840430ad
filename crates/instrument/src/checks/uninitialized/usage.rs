//! Which scalars of a load from a buffer are used. Only the host knows whether they were ever written.
//!
//! Each scalar gets a bit, which travels as an origin does. Where an unset value would be reported,
//! the bits are gathered instead.

use spv_instrument_ir::{Id, Instruction, spirv::Op};

use super::{CHECK, Declarations, Outputs, Shadows, Suspects, Tracker, values};
use crate::{
    analysis::{Access, Leaves, chain_shape},
    emit::{At, Companions, Context, Words},
    record::Report,
};

/// Each word of bits costs a pass over the module.
const MAX_WORDS: usize = 16;

/// The bits of one load, in a private variable.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    variable: Id,
    first: u32,
    count: u32,
}

impl Usage {
    /// The scalars that the invocation has used so far.
    pub fn mask(self, at: &mut At<'_, '_>) -> Id {
        let operands = [
            at.load(self.variable),
            at.uint(self.first),
            at.uint(self.count),
        ];
        at.number(Op::BitFieldUExtract, &operands)
    }
}

/// Takes each load's result with its number of bits: one for each scalar, or one for all. Gives the
/// usage of as many of the first as there is room for.
pub(crate) fn follow_loads(context: &mut Context<'_>, mut loads: &[(Id, u32)]) -> Vec<Usage> {
    let mut usages = Vec::new();
    for _ in 0..MAX_WORDS {
        let ends = loads.iter().scan(0, |end, &(_, count)| {
            *end += count;
            Some(*end)
        });
        let (some, rest) = loads.split_at(ends.take_while(|&end| end <= u32::BITS).count());
        if some.is_empty() {
            break;
        }
        follow_word(context, some, &mut usages);
        loads = rest;
    }
    usages
}

fn follow_word(context: &mut Context<'_>, loads: &[(Id, u32)], usages: &mut Vec<Usage>) {
    let (program, leaves, outputs) = (
        context.program,
        Leaves::new(context.input),
        Outputs::default(),
    );
    let results = Vec::from_iter(loads.iter().map(|&(result, _)| result));
    let suspects = Suspects::find(program, &outputs, Some(&results));
    let shadows = Shadows::new(context, &leaves, &suspects, &Declarations::new(program));
    let zero = context.module.uint(0);
    let (mut origins, variable, mut first) = (
        Companions::new(CHECK, "loaded", zero),
        context.private_variable("used", zero),
        0,
    );
    for &(result, count) in loads {
        let scalars = leaves.count(context.input.type_of(result)).unwrap_or(0);
        let bits =
            (0..scalars).map(|scalar| context.module.uint(1 << (first + scalar.min(count - 1))));
        origins.set(result, bits.collect());
        usages.push(Usage {
            variable,
            first,
            count,
        });
        first += count;
    }
    Tracker {
        leaves,
        suspects,
        shadows,
        origins,
        outputs,
        used: Some(variable),
    }
    .follow_all(context);
}

pub(super) fn union(at: &mut At<'_, '_>, masks: &[Id]) -> Id {
    let (mut fixed, mut varying) = (0, Words::new());
    for &mask in masks {
        match at.module.constant(mask) {
            Some(bits) => fixed |= bits as u32,
            None if varying.contains(&mask) => {}
            None => varying.push(mask),
        }
    }
    if fixed != 0 || varying.is_empty() {
        varying.push(at.uint(fixed));
    }
    varying[1..].iter().fold(varying[0], |all, &mask| {
        at.number(Op::BitwiseOr, &[all, mask])
    })
}

impl Tracker<'_> {
    /// What goes into a subgroup operation, a ray or the like cannot be followed, and counts as used.
    pub(super) fn note_opaque_uses(&self, context: &mut Context<'_>, instruction: Instruction<'_>) {
        let (inst, op) = (instruction.inst(), instruction.op());
        if self.used.is_none()
            || context.module.is_removed(inst)
            || matches!(
                op,
                Op::Phi | Op::FunctionCall | Op::ReturnValue | Op::ImageWrite | Op::Variable
            )
            || chain_shape(op).is_some()
            || values::is_followed(context.program, instruction)
            || !Access::of(context.input, instruction).is_empty()
        {
            return;
        }
        for operand in instruction.id_operands().map(|index| instruction.id(index)) {
            if self.suspects.contains(operand) {
                self.require_set(context, inst, operand, usize::MAX, || {
                    Report::new(CHECK, inst, "")
                });
            }
        }
    }
}
