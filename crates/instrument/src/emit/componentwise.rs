//! Conditions on each component of a scalar or vector, at any width.
//!
//! A condition is a boolean, a vector of them, or a constant boolean that stands for every component.

use std::cmp::Ordering;

use half::f16;
use smallvec::{SmallVec, smallvec};
use spv_instrument_ir::{Id, Module, Scalar, Type, spirv::Op};

use super::{At, values::Words};

impl At<'_, '_> {
    /// A comparison of two values of one shape, which is folded if constants decide it.
    pub fn compare(&mut self, op: Op, a: Id, b: Id) -> Id {
        if let Some(holds) = fold(&self.module, op, a, b) {
            return self.module.boolean(holds);
        }
        let ty = self.conditions_type(a);
        self.value(op, ty, &[a, b])
    }

    /// Compares each component of an integer with `bits`.
    pub fn compare_bits(&mut self, op: Op, value: Id, bits: u64) -> Id {
        let ty = self.module.type_of(value);
        let other = self.module.splat(ty, bits);
        self.compare(op, value, other)
    }

    /// Compares each component of an IEEE float with `number`, rounded to its width.
    pub fn compare_number(&mut self, op: Op, value: Id, number: f64) -> Id {
        let bits = match self.module.scalar_of(value).map(Scalar::width) {
            Some(16) => f16::from_f64(number).to_bits().into(),
            Some(64) => number.to_bits(),
            _ => (number as f32).to_bits().into(),
        };
        self.compare_bits(op, value, bits)
    }

    pub fn both(&mut self, a: Id, b: Id) -> Id {
        match self.component_count(a).min(self.component_count(b)) {
            1 => self.and(a, b),
            _ => self.value(Op::LogicalAnd, self.module.type_of(a), &[a, b]),
        }
    }

    pub fn either(&mut self, a: Id, b: Id) -> Id {
        match self.component_count(a).min(self.component_count(b)) {
            1 => self.or(a, b),
            _ => self.value(Op::LogicalOr, self.module.type_of(a), &[a, b]),
        }
    }

    pub fn negate(&mut self, condition: Id) -> Id {
        match self.component_count(condition) {
            1 => self.not(condition),
            _ => self.value(Op::LogicalNot, self.module.type_of(condition), &[condition]),
        }
    }

    pub fn all(&mut self, condition: Id) -> Id {
        self.reduce(Op::All, condition)
    }

    pub fn any(&mut self, condition: Id) -> Id {
        self.reduce(Op::Any, condition)
    }

    /// Whether each component of a float is neither NaN nor infinite.
    pub fn is_finite(&mut self, value: Id) -> Id {
        if let Some([_, false]) = classify_constant(&self.module, value) {
            return self.module.boolean(true);
        }
        let (magnitude, [_, least_infinite]) = self.magnitude(value);
        self.compare_bits(Op::ULessThan, magnitude, least_infinite)
    }

    /// Whether each component of a float is other than NaN.
    pub fn is_number(&mut self, value: Id) -> Id {
        if let Some([false, _]) = classify_constant(&self.module, value) {
            return self.module.boolean(true);
        }
        let (magnitude, [least_nan, _]) = self.magnitude(value);
        self.compare_bits(Op::ULessThan, magnitude, least_nan)
    }

    /// Whether some component of a float is NaN, and whether some is NaN or infinite.
    pub fn classify(&mut self, value: Id) -> [Id; 2] {
        if let Some(classes) = classify_constant(&self.module, value) {
            return classes.map(|holds| self.module.boolean(holds));
        }
        let (magnitude, thresholds) = self.magnitude(value);
        thresholds.map(|least| {
            let components = self.compare_bits(Op::UGreaterThanEqual, magnitude, least);
            self.any(components)
        })
    }

    /// A word for each component of a float, with the least that is NaN and the least that is
    /// infinite. These come from its bits, since drivers may fold `OpIsNan` away.
    fn magnitude(&mut self, value: Id) -> (Id, [u64; 2]) {
        let (count, uint) = (self.component_count(value), self.module.uint_type());
        let ty = self.module.vector_type(uint, count);
        let scalar = self.module.scalar_of(value);
        let words = if scalar.map(Scalar::width) == Some(64) {
            // A NaN's payload may lie in the low word alone.
            let (halves, one) = (self.words(value), self.uint(1));
            let mut high = Words::new();
            for pair in halves.chunks_exact(2) {
                let is_clear = self.is_zero(pair[0]);
                let marked = self.number(Op::BitwiseOr, &[pair[1], one]);
                high.push(self.select(is_clear, pair[1], marked));
            }
            match high[..] {
                [word] => word,
                _ => self.value(Op::CompositeConstruct, ty, &high),
            }
        } else {
            let wide = self.widen(value);
            self.value(Op::Bitcast, ty, &[wide])
        };
        let infinity = match scalar {
            Some(Scalar::Float { width: 64 }) => f64::INFINITY.to_bits() >> 32,
            _ => f32::INFINITY.to_bits().into(),
        };
        let least_infinite = match scalar {
            // Drivers cancel a widening against the narrowing before it, so this is the least float
            // that rounds to an infinite half.
            Some(Scalar::Float { width: 16 }) => 65_520f32.to_bits().into(),
            _ => infinity,
        };
        let unsigned = self.module.splat(ty, i32::MAX as u64);
        let magnitude = self.value(Op::BitwiseAnd, ty, &[words, unsigned]);
        (magnitude, [infinity + 1, least_infinite])
    }

    pub fn component_count(&self, value: Id) -> u32 {
        let shape = self.module.components(self.module.type_of(value));
        shape.map_or(1, |(_, count)| count)
    }

    fn reduce(&mut self, op: Op, condition: Id) -> Id {
        match self.component_count(condition) {
            1 => condition,
            _ => self.test(op, &[condition]),
        }
    }

    fn conditions_type(&mut self, value: Id) -> Id {
        let (count, boolean) = (self.component_count(value), self.module.bool_type());
        self.module.vector_type(boolean, count)
    }
}

/// What [`At::classify`] gives for a float constant.
pub(crate) fn classify_constant(module: &Module, value: Id) -> Option<[bool; 2]> {
    let scalar = module.scalar_of(value)?;
    let mut components = constant_components(module, value)?.into_iter();
    components.try_fold([false; 2], |[nan, not_finite], bits| {
        let number = number(scalar, bits)?;
        Some([nan || number.is_nan(), not_finite || !number.is_finite()])
    })
}

fn fold(module: &Module, op: Op, a: Id, b: Id) -> Option<bool> {
    let (left, right) = (
        constant_components(module, a)?,
        constant_components(module, b)?,
    );
    let scalar = module.scalar_of(a)?;
    let signed = |bits: u64| (bits << (64 - scalar.width().clamp(1, 64))) as i64;
    unanimous(left.into_iter().zip(right).map(|(a, b)| {
        let order = match (op, scalar) {
            (Op::SLessThanEqual, _) => signed(a).cmp(&signed(b)),
            (_, Scalar::Int { .. }) => a.cmp(&b),
            _ => number(scalar, a)?.partial_cmp(&number(scalar, b)?)?,
        };
        holds(op, order)
    }))
}

fn holds(op: Op, order: Ordering) -> Option<bool> {
    Some(match op {
        Op::INotEqual | Op::FUnordNotEqual => order.is_ne(),
        Op::ULessThan | Op::FUnordLessThan => order.is_lt(),
        Op::ULessThanEqual | Op::SLessThanEqual | Op::FUnordLessThanEqual => order.is_le(),
        Op::FUnordGreaterThan => order.is_gt(),
        Op::FUnordGreaterThanEqual => order.is_ge(),
        _ => return None,
    })
}

fn unanimous(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = answers.next()?;
    first.filter(|_| answers.all(|answer| answer == first))
}

fn constant_components(module: &Module, value: Id) -> Option<SmallVec<[u64; 4]>> {
    let def = module.def(value)?;
    match (def.op(), module.ty(def.result_type()?)) {
        (Op::ConstantComposite | Op::CompositeConstruct, _) => {
            def.ids_from(0).map(|id| module.constant(id)).collect()
        }
        (Op::ConstantNull, Type::Vector { count, .. }) => Some(smallvec![0; count as usize]),
        _ => Some(smallvec![module.constant(value)?]),
    }
}

fn number(scalar: Scalar, bits: u64) -> Option<f64> {
    match scalar {
        Scalar::Float { width: 16 } => Some(f16::from_bits(bits as u16).into()),
        Scalar::Float { width: 32 } => Some(f32::from_bits(bits as u32).into()),
        Scalar::Float { width: 64 } => Some(f64::from_bits(bits)),
        _ => None,
    }
}
