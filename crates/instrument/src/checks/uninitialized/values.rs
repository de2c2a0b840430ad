//! How each operation passes on the origins of its operands' scalars.

use spv_instrument_ir::{
    Id, Instruction, Type,
    spirv::{GlslStd450Op as Glsl, Op},
};

use super::{Tracker, UNWRITTEN, suspects};
use crate::{
    analysis::{Program, is_pure},
    emit::{At, Context, Words},
};

/// Whether the result can be unset because an operand is. Those of subgroup operations come from other
/// invocations, and count as set.
pub(super) fn is_followed(program: &Program<'_>, instruction: Instruction<'_>) -> bool {
    let op = instruction.op();
    is_pure(instruction, &program.glsl)
        || op == Op::CopyLogical
        || reads_image(op)
        || (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(op as u32))
}

fn reads_image(op: Op) -> bool {
    (Op::ImageSampleImplicitLod as u32..=Op::ImageRead as u32).contains(&(op as u32))
}

/// Whether a scalar of the result can come from those at other places in the operands.
fn mixes(instruction: Instruction<'_>) -> bool {
    match instruction
        .extended()
        .map(|(_, number)| Glsl::from_u32(number))
    {
        Some(function) => matches!(
            function,
            Some(
                Glsl::Normalize
                    | Glsl::Cross
                    | Glsl::Reflect
                    | Glsl::Refract
                    | Glsl::FaceForward
                    | Glsl::MatrixInverse
            )
        ),
        None => {
            (Op::VectorTimesMatrix as u32..=Op::Dot as u32).contains(&(instruction.op() as u32))
        }
    }
}

impl Tracker<'_> {
    pub(super) fn follow_value(&mut self, context: &mut Context<'_>, instruction: Instruction<'_>) {
        let result = instruction
            .result()
            .filter(|&result| self.suspects.contains(result) && self.origins.get(result).is_none());
        let Some((result, count)) =
            result.zip(instruction.result_type().and_then(|ty| self.count(ty)))
        else {
            return;
        };
        let (inst, first) = (instruction.inst(), instruction.id(0));
        let origins = match instruction.op() {
            Op::Function | Op::Undef => return,
            Op::Phi => self.origins.start_phi(context, instruction, count),
            Op::FunctionParameter => {
                self.origins
                    .take_over(&mut context.after(inst), result, count)
            }
            Op::FunctionCall => self
                .origins
                .take_over(&mut context.after(inst), first, count),
            _ if suspects::reads(context.input, instruction) => {
                self.behind(&mut context.before(inst), first, inst)
            }
            _ => {
                let at = &mut context.before(inst);
                self.moved(at, instruction)
                    .unwrap_or_else(|| self.computed(at, instruction, count))
            }
        };
        if origins.len() == count {
            self.origins.set(result, origins);
        }
    }

    /// The origins of a result that is made of its operands' scalars.
    fn moved(&self, at: &mut At<'_, '_>, instruction: Instruction<'_>) -> Option<Words> {
        let (input, blank) = (at.input, self.origins.blank);
        let of =
            |at: &mut At<'_, '_>, operand| self.of(at, instruction.id(operand), instruction.inst());
        let part = |operand: usize| {
            let (first, ty) = self.leaves.nested_part(
                input.type_of(instruction.id(operand)),
                instruction.operands_from(operand + 1),
            )?;
            Some(first as usize..first as usize + self.count(ty)?)
        };
        Some(match instruction.op() {
            Op::CopyObject | Op::CopyLogical => of(at, 0),
            Op::CompositeConstruct => (0..instruction.operands().len())
                .flat_map(|operand| of(at, operand))
                .collect(),
            Op::CompositeExtract => part(0)
                .and_then(|part| Some(of(at, 0).get(part)?.into()))
                .unwrap_or_default(),
            Op::CompositeInsert => {
                let (mut whole, start) = (of(at, 1), part(1)?.start);
                whole
                    .iter_mut()
                    .skip(start)
                    .zip(of(at, 0))
                    .for_each(|(old, new)| *old = new);
                whole
            }
            Op::VectorShuffle => {
                let both = [of(at, 0), of(at, 1)].concat();
                instruction
                    .operands_from(2)
                    .iter()
                    .map(|&index| both.get(index as usize).copied().unwrap_or(blank))
                    .collect()
            }
            Op::Transpose => {
                let (all, (_, columns)) = (
                    of(at, 0),
                    self.leaves.elements(input.type_of(instruction.id(0)))?,
                );
                let rows = all.len().checked_div(columns as usize)?;
                (0..rows)
                    .flat_map(|row| all.iter().copied().skip(row).step_by(rows))
                    .collect()
            }
            Op::VectorExtractDynamic => {
                let (all, index) = (of(at, 0), at.index_word(instruction.id(1)));
                let chosen = all
                    .into_iter()
                    .zip(0..)
                    .fold(blank, |other, (origin, number)| {
                        let is_chosen = at.compare_bits(Op::IEqual, index, number);
                        at.select(is_chosen, origin, other)
                    });
                let both = [&of(at, 1)[..], &[chosen]].concat();
                Words::from_elem(self.any(at, &both), 1)
            }
            Op::VectorInsertDynamic => {
                let (all, new, index) = (
                    of(at, 0),
                    *of(at, 1).first()?,
                    at.index_word(instruction.id(2)),
                );
                let replace = |(old, number)| {
                    let is_chosen = at.compare_bits(Op::IEqual, index, number);
                    at.select(is_chosen, new, old)
                };
                all.into_iter().zip(0..).map(replace).collect()
            }
            Op::Select => {
                let (conditions, choices) = (of(at, 0), of(at, 1).into_iter().zip(of(at, 2)));
                let choose = |((then, otherwise), leaf): ((Id, Id), u32)| {
                    let condition = component(at, instruction.id(0), leaf);
                    let chosen = if then == otherwise {
                        then
                    } else {
                        at.select(condition, then, otherwise)
                    };
                    self.any(
                        at,
                        &[
                            conditions
                                .get(leaf as usize)
                                .or(conditions.first())
                                .copied()
                                .unwrap_or(blank),
                            chosen,
                        ],
                    )
                };
                choices.zip(0..).map(choose).collect()
            }
            _ => return None,
        })
    }

    fn computed(&self, at: &mut At<'_, '_>, instruction: Instruction<'_>, count: usize) -> Words {
        let (op, blank) = (instruction.op(), self.origins.blank);
        let mut operands = Vec::from_iter(
            instruction
                .id_operands()
                .map(|index| self.of(at, instruction.id(index), instruction.inst())),
        );
        match op {
            // A coordinate may have more components than are used.
            _ if reads_image(op) => operands.iter_mut().for_each(|operand| operand.truncate(1)),
            // Fields are set one by one, and bits are not followed.
            Op::BitFieldInsert => operands.iter_mut().take(1).for_each(Words::clear),
            _ => {}
        }
        operands.retain(|operand| !operand.is_empty());
        let is_struct = matches!(
            instruction.result_type().map(|ty| at.input.ty(ty)),
            Some(Type::Struct { .. })
        );
        let is_componentwise = !mixes(instruction)
            && !reads_image(op)
            && !is_struct
            && operands
                .iter()
                .all(|operand| operand.len() == count || operand.len() == 1);
        let whole = (!is_componentwise).then(|| self.any(at, &operands.concat()));
        let origin_of = |leaf: usize| {
            let mut own = Vec::from_iter(
                operands
                    .iter()
                    .map(|operand| *operand.get(leaf).unwrap_or(&operand[0])),
            );
            if let ([a, b], Some(decides)) = (&mut own[..], deciding_bits(op)) {
                // `false && x` does not depend on `x`.
                // A loaded `a` is most likely set, and is itself followed.
                let own = if self.used.is_some() { blank } else { *a };
                let [by_a, by_b] = [(0, own), (1, *b)].map(|(operand, origin)| {
                    decides_alone(at, instruction.id(operand), leaf as u32, origin, decides)
                });
                (*a, *b) = (at.select(by_b, blank, *a), at.select(by_a, blank, *b));
            }
            let origin = whole.unwrap_or_else(|| self.any(at, &own));
            if origin == blank || !self.outputs.are_read {
                return origin;
            }
            let mask = at.uint(!UNWRITTEN);
            at.number(Op::BitwiseAnd, &[origin, mask])
        };
        (0..count).map(origin_of).collect()
    }
}

/// Whether an operand of this operation that is all ones, or else all zeros, decides its result.
const fn deciding_bits(op: Op) -> Option<bool> {
    match op {
        Op::LogicalOr => Some(true),
        Op::LogicalAnd | Op::BitwiseAnd | Op::IMul => Some(false),
        _ => None,
    }
}

fn decides_alone(at: &mut At<'_, '_>, value: Id, leaf: u32, origin: Id, bits: bool) -> Id {
    let (value, is_set) = (
        component(at, value, leaf),
        at.compare_bits(Op::IEqual, origin, 0),
    );
    let has_bits = match (at.module.type_of(value) == at.module.bool_type(), bits) {
        (true, true) => value,
        (true, false) => at.not(value),
        (false, _) => at.compare_bits(Op::IEqual, value, 0),
    };
    at.and(is_set, has_bits)
}

/// A vector's component, or a scalar itself.
fn component(at: &mut At<'_, '_>, value: Id, index: u32) -> Id {
    match at.module.ty(at.module.type_of(value)) {
        Type::Vector { component, .. } => at.extract(component, value, index),
        _ => value,
    }
}
