//! Rebuilds a shader's loads of push constants from words, two of which now lie in the draw block.

use spv_instrument_ir::{
    Id, Placed, Scalar, Type,
    spirv::{GlslStd450Op, Op, StorageClass},
};

use super::{
    At,
    values::{is_address, is_storage_only},
};
use crate::analysis::{Path, StepKind};

/// More parts than the push constants of any device have room for.
const MAX_PARTS: u32 = 16_384;

/// A push block that is one array of words.
#[derive(Clone, Copy)]
pub(super) struct PushedWords {
    pub variable: Id,
    /// The index of the address's first word.
    pub address: u32,
}

impl PushedWords {
    /// The word that was pushed at `index`.
    pub fn raw(self, at: &mut At<'_, '_>, index: Id) -> Id {
        let (uint, first) = (at.module.uint_type(), at.uint(0));
        let ty = at.module.pointer_type(StorageClass::PushConstant, uint);
        let pointer = at.value(Op::AccessChain, ty, &[self.variable, first, index]);
        at.load(pointer)
    }

    /// The value of type `ty` at the end of `path`, whose root is `start` bytes into the push data.
    pub fn load(self, at: &mut At<'_, '_>, start: u32, path: &Path, ty: Id) -> Option<Id> {
        let mut offset = at.uint(start);
        for step in &path.steps {
            let count = match step.kind {
                StepKind::Member(_) => at.uint(1),
                _ => at.index_word(step.index),
            };
            let stride = at.uint(step.bytes);
            let bytes = at.mul(count, stride);
            offset = at.add(offset, bytes);
        }
        let placed = if ty == path.target.ty {
            path.target
        } else {
            ty.into()
        };
        self.value(at, offset, placed, &mut { MAX_PARTS })
    }

    fn value(self, at: &mut At<'_, '_>, offset: Id, of: Placed, budget: &mut u32) -> Option<Id> {
        *budget = budget.checked_sub(1)?;
        let module = &at.module;
        let elements = |count: u32| {
            let step = module.element(of).filter(|_| count <= *budget)?;
            Some(Vec::from_iter(
                (0..count).map(|index| (index.wrapping_mul(step.stride), step.part)),
            ))
        };
        let parts = match module.ty(of.ty) {
            Type::Scalar(_) | Type::Pointer { .. } => vec![(0, of)],
            Type::Vector { count, .. } | Type::Matrix { count, .. } => elements(count)?,
            Type::Array { length, .. } => elements(module.constant(length)?.try_into().ok()?)?,
            Type::Struct { members } => (0..members.len() as u32)
                .filter_map(|member| module.member(of.ty, member))
                .map(|step| (step.offset, step.part))
                .collect(),
            _ => return None,
        };
        // Without the capability for its arithmetic, a narrow vector can be built only while wide.
        let wide = is_storage_only(module, of.ty)
            .then(|| at.widened_type(of.ty))
            .flatten();
        let is_whole = matches!(at.module.ty(of.ty), Type::Scalar(_) | Type::Pointer { .. });
        let mut values = Vec::new();
        for (distance, part) in parts {
            let distance = at.uint(distance);
            let offset = at.add(offset, distance);
            values.push(match is_whole || wide.is_some() {
                true => self.scalar(at, offset, part.ty)?,
                false => self.value(at, offset, part, budget)?,
            });
        }
        let value = match values[..] {
            [only] if is_whole => only,
            _ => at.value(
                Op::CompositeConstruct,
                wide.map_or(of.ty, |(_, wide)| wide),
                &values,
            ),
        };
        Some(wide.map_or(value, |(convert, _)| at.value(convert, of.ty, &[value])))
    }

    /// A scalar or an address. One that the module may only store comes widened to 32 bits.
    fn scalar(self, at: &mut At<'_, '_>, offset: Id, ty: Id) -> Option<Id> {
        let (uint, first) = (at.module.uint_type(), self.word(at, offset));
        let scalar = at.module.components(ty).map(|(scalar, _)| scalar);
        let width = scalar
            .map(Scalar::width)
            .or(is_address(&at.module, ty).then_some(64))?;
        if width == 32 {
            return Some(if ty == uint {
                first
            } else {
                at.value(Op::Bitcast, ty, &[first])
            });
        } else if width == 64 {
            let (four, pair) = (at.uint(4), at.module.vector_type(uint, 2));
            let next = at.add(offset, four);
            let halves = [first, self.word(at, next)];
            let bits = at.value(Op::CompositeConstruct, pair, &halves);
            return Some(at.value(Op::Bitcast, ty, &[bits]));
        }

        let [three, eight, width_id] = [3, 8, width].map(|number| at.uint(number));
        let byte = at.number(Op::BitwiseAnd, &[offset, three]);
        let shift = at.mul(byte, eight);
        let bits = at.number(Op::BitFieldUExtract, &[first, shift, width_id]);
        if !is_storage_only(&at.module, ty) {
            let all = at.module.vector_type(ty, 32u32.checked_div(width)?);
            let all = at.value(Op::Bitcast, all, &[bits]);
            return Some(at.extract(ty, all, 0));
        }
        let (_, wide) = at.widened_type(ty)?;
        Some(match scalar? {
            Scalar::Int { signed: false, .. } => bits,
            Scalar::Int { .. } => at.value(Op::Bitcast, wide, &[bits]),
            _ => {
                let (glsl, pair) = (
                    at.module.require_import("GLSL.std.450"),
                    at.module.vector_type(wide, 2),
                );
                let unpack = [glsl.0, GlslStd450Op::UnpackHalf2x16 as u32, bits.0];
                let pair = at.cursor().value_of_words(Op::ExtInst, pair, &unpack);
                at.extract(wide, pair, 0)
            }
        })
    }

    /// The word that the host meant to push at the byte `offset`.
    fn word(self, at: &mut At<'_, '_>, offset: Id) -> Id {
        let known = at.module.constant(offset).map(|offset| offset as u32 / 4);
        let index = match known {
            Some(index) => at.uint(index),
            None => {
                let two = at.uint(2);
                at.number(Op::ShiftRightLogical, &[offset, two])
            }
        };
        let pushed = self.raw(at, index);
        if known.is_some_and(|index| index.wrapping_sub(self.address) > 1) {
            return pushed;
        }
        let back = at.uint(self.address.wrapping_neg());
        let distance = at.add(index, back);
        at.call_helper("intended_word", &[pushed, distance])
    }
}
