//! Reading constants, and making them without duplicates.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use crate::{Id, Instruction, Module, Scalar, Section};

impl Module {
    /// The bits of a scalar constant, zero-extended. A specialization constant gives `None`, unless
    /// [`assume_specialization`](Self::assume_specialization) has settled it.
    #[inline]
    pub fn constant(&self, id: Id) -> Option<u64> {
        let def = self.def(id)?;
        match def.op() {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull => {
                self.declared_bits(def)
            }
            Op::SpecConstant
            | Op::SpecConstantTrue
            | Op::SpecConstantFalse
            | Op::SpecConstantOp => self.specialized.get(&id).copied(),
            _ => None,
        }
    }

    /// Makes [`constant`](Self::constant) give what [`specialize`](Self::specialize) does. No
    /// instruction changes, so the pipeline must still be given those values.
    pub fn assume_specialization(&mut self, overrides: &[(u32, u64)]) {
        self.specialized = self.constant_values(overrides);
    }

    /// The 32-bit unsigned constant `value`.
    #[inline]
    pub fn uint(&mut self, value: u32) -> Id {
        let uint = self.uint_type();
        self.intern(Op::Constant, Some(uint), &[value])
    }

    /// The boolean constant `value`.
    #[inline]
    pub fn boolean(&mut self, value: bool) -> Id {
        let ty = self.bool_type();
        self.intern(
            if value {
                Op::ConstantTrue
            } else {
                Op::ConstantFalse
            },
            Some(ty),
            &[],
        )
    }

    /// The constant of the number or vector type `ty` in which each component has these bits.
    pub fn splat(&mut self, ty: Id, bits: u64) -> Id {
        match self.ty(ty) {
            crate::Type::Vector { component, count } => {
                let component = self.splat(component, bits);
                self.intern(
                    Op::ConstantComposite,
                    Some(ty),
                    &vec![component.0; count as usize],
                )
            }
            crate::Type::Scalar(scalar) => {
                // The spare bits of a narrow literal are its sign's, or zero.
                let bits = match scalar {
                    Scalar::Int {
                        width,
                        signed: true,
                    } => sign_extend(bits, width) as u64,
                    _ => truncate(bits, scalar.width()),
                };
                let words = [bits as u32, (bits >> 32) as u32];
                self.intern(
                    Op::Constant,
                    Some(ty),
                    &words[..if scalar.width() > 32 { 2 } else { 1 }],
                )
            }
            _ => self.null(ty),
        }
    }

    /// The zero of `ty`.
    pub fn null(&mut self, ty: Id) -> Id {
        self.intern(Op::ConstantNull, Some(ty), &[])
    }

    /// The bits of every scalar constant that can be worked out, where `overrides` holds
    /// specialization ids with their bits and the other specialization constants keep their defaults.
    pub fn specialize(&self, overrides: &[(u32, u64)]) -> impl Fn(Id) -> Option<u64> + use<> {
        let values = self.constant_values(overrides);
        move |id| values.get(&id).copied()
    }

    fn constant_values(&self, overrides: &[(u32, u64)]) -> FxHashMap<Id, u64> {
        let mut values = FxHashMap::default();
        for def in self
            .section(Section::Globals)
            .filter(|def| def.op().is_constant())
        {
            let Some((id, scalar)) = def.result().and_then(|id| Some((id, self.scalar_of(id)?)))
            else {
                continue;
            };
            let spec_id = self.decoration_value(id, Decoration::SpecId);
            let bits = match overrides
                .iter()
                .find(|(number, _)| Some(*number) == spec_id)
            {
                Some(&(_, bits)) if scalar == Scalar::Bool => Some((bits != 0).into()),
                Some(&(_, bits)) => Some(bits),
                None if def.op() == Op::SpecConstantOp => self.fold(def, &values),
                None => self.declared_bits(def),
            };
            values.extend(bits.map(|bits| (id, truncate(bits, scalar.width()))));
        }
        values
    }

    fn declared_bits(&self, def: Instruction<'_>) -> Option<u64> {
        let crate::Type::Scalar(scalar) = self.ty(def.result_type()?) else {
            return None;
        };
        match def.op() {
            Op::ConstantTrue | Op::SpecConstantTrue => Some(1),
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => Some(0),
            Op::Constant | Op::SpecConstant => Some(truncate(
                u64::from(def.literal(1)) << 32 | u64::from(def.literal(0)),
                scalar.width(),
            )),
            _ => None,
        }
    }

    fn fold(&self, def: Instruction<'_>, values: &FxHashMap<Id, u64>) -> Option<u64> {
        let unsigned = |index| values.get(&def.id(index)).copied();
        let signed = |index| {
            Some(sign_extend(
                unsigned(index)?,
                self.scalar_of(def.id(index))?.width(),
            ))
        };
        let (a, b) = (unsigned(1), unsigned(2));
        // Drivers differ on a shift by the width or more.
        let width = def.result().and_then(|id| self.scalar_of(id))?.width();
        let shift = b.filter(|&b| b < width.into()).map(|b| b as u32);
        Some(match Op::from_u32(def.literal(0))? {
            Op::CompositeExtract => {
                *values.get(&self.def(def.id(1))?.id(def.literal(2) as usize))?
            }
            Op::Select => unsigned(if a? != 0 { 2 } else { 3 })?,
            Op::UConvert => a?,
            Op::SConvert => signed(1)? as u64,
            Op::SNegate => a?.wrapping_neg(),
            Op::Not => !a?,
            Op::LogicalNot => (a? == 0).into(),
            Op::IAdd => a?.wrapping_add(b?),
            Op::ISub => a?.wrapping_sub(b?),
            Op::IMul => a?.wrapping_mul(b?),
            Op::UDiv => a?.checked_div(b?)?,
            Op::UMod => a?.checked_rem(b?)?,
            Op::SDiv => signed(1)?.checked_div(signed(2)?)? as u64,
            Op::SRem | Op::SMod if signed(1)? >= 0 && signed(2)? > 0 => a? % b?,
            Op::ShiftLeftLogical => a?.checked_shl(shift?)?,
            Op::ShiftRightLogical => a?.checked_shr(shift?)?,
            Op::ShiftRightArithmetic => signed(1)?.checked_shr(shift?)? as u64,
            Op::BitwiseAnd | Op::LogicalAnd => a? & b?,
            Op::BitwiseOr | Op::LogicalOr => a? | b?,
            Op::BitwiseXor => a? ^ b?,
            Op::IEqual | Op::LogicalEqual => (a? == b?).into(),
            Op::INotEqual | Op::LogicalNotEqual => (a? != b?).into(),
            Op::ULessThan => (a? < b?).into(),
            Op::ULessThanEqual => (a? <= b?).into(),
            Op::UGreaterThan => (a? > b?).into(),
            Op::UGreaterThanEqual => (a? >= b?).into(),
            Op::SLessThan => (signed(1)? < signed(2)?).into(),
            Op::SLessThanEqual => (signed(1)? <= signed(2)?).into(),
            Op::SGreaterThan => (signed(1)? > signed(2)?).into(),
            Op::SGreaterThanEqual => (signed(1)? >= signed(2)?).into(),
            _ => return None,
        })
    }
}

fn truncate(bits: u64, width: u32) -> u64 {
    bits & u64::MAX >> (64 - width.clamp(1, 64))
}

pub(crate) fn sign_extend(bits: u64, width: u32) -> i64 {
    let spare = 64 - width.clamp(1, 64);
    (bits << spare) as i64 >> spare
}
