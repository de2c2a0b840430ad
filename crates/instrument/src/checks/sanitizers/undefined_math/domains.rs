//! The operations that have a domain, as SPIR-V and GLSL.std.450 give it.
//!
//! Floats are compared unordered, so that a NaN is blamed where it is made and not again at each use.
//! `min` and `max` are the exception, since they may or may not pass it on.

use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Scalar,
    spirv::{GlslStd450Op as Glsl, Op},
};

use crate::emit::At;

#[derive(Clone, Copy)]
enum Domain {
    AtLeast(f64),
    Positive,
    /// From -1 to 1.
    Unit,
    /// Between -1 and 1.
    OpenUnit,
    Power,
    NotOrigin,
    NotZeroVector,
    NonZeroDivisor,
    /// The comparison holds between a clamp's bounds.
    Bounds(Op),
    Edges,
    /// Neither operand is NaN.
    Numbers,
    Shift,
    BitField,
    Integer {
        signed: bool,
    },
}

pub(super) struct Operation {
    inst: Inst,
    name: &'static str,
    domain: Domain,
    /// The operands that the domain is about.
    operands: [Id; 3],
    /// The bits in each component of the result.
    width: u32,
}

impl Operation {
    pub fn of(input: &Module, instruction: Instruction<'_>, glsl: &[Id]) -> Option<Self> {
        let ((name, domain), first) = match instruction.extended() {
            Some((set, number)) if glsl.contains(&set) => (function(Glsl::from_u32(number)?)?, 2),
            _ if instruction.op() == Op::BitFieldInsert => {
                (("bitfieldInsert", Domain::BitField), 1)
            }
            _ => (operator(instruction.op())?, 0),
        };
        let result = input.components(instruction.result_type()?);
        Some(Self {
            inst: instruction.inst(),
            name,
            domain,
            operands: [0, 1, 2].map(|index| instruction.id(first + index)),
            width: result.map_or(0, |(scalar, _)| scalar.width().min(64)),
        })
    }

    /// The operands to show, with their names.
    pub fn operands(&self) -> impl Iterator<Item = (&'static str, Id)> {
        let names: &[_] = match self.domain {
            Domain::Power | Domain::NonZeroDivisor | Domain::Numbers => &["x", "y"],
            Domain::NotOrigin => &["y", "x"],
            Domain::Bounds(_) => &["x", "min", "max"],
            Domain::Edges => &["edge0", "edge1", "x"],
            Domain::Shift => &["base", "shift"],
            Domain::BitField => &["", "offset", "count"],
            _ => &["x"],
        };
        let operands = names.iter().copied().zip(self.operands);
        operands.filter(|(name, _)| !name.is_empty())
    }

    pub fn headline(&self) -> String {
        let (name, width) = (self.name, self.width);
        match self.domain {
            Domain::Shift => format!("{{base}} {name} {{shift}} is undefined"),
            Domain::BitField => {
                format!("{name} of {{count}} {{count:bit:bits}} at offset {{offset}} is undefined")
            }
            Domain::Integer { .. } => {
                format!("converting {{x}} to {name} of {width} bits is undefined")
            }
            _ => {
                let arguments: Vec<_> = self
                    .operands()
                    .map(|(name, _)| format!("{{{name}}}"))
                    .collect();
                format!("{name}({}) is undefined", arguments.join(", "))
            }
        }
    }

    pub fn rule(&self) -> String {
        let (name, width) = (self.name, self.width);
        match self.domain {
            Domain::AtLeast(least) => format!("{name} needs x >= {least}"),
            Domain::Positive => format!("{name} needs x > 0"),
            Domain::Unit => format!("{name} needs -1 <= x <= 1"),
            Domain::OpenUnit => format!("{name} needs -1 < x < 1"),
            Domain::Power => "pow needs x > 0, or x = 0 and y > 0".to_owned(),
            Domain::NotOrigin => "atan2 needs y or x to be other than 0".to_owned(),
            Domain::NotZeroVector => "normalize needs a vector other than zero".to_owned(),
            Domain::NonZeroDivisor => format!("{name} needs a divisor other than 0"),
            Domain::Bounds(_) => "clamp needs min <= max".to_owned(),
            Domain::Numbers => format!("{name} may give either operand if one is NaN"),
            Domain::Edges => "smoothstep needs edge0 < edge1".to_owned(),
            Domain::Shift => format!(
                "a {width}-bit value can be shifted by 0 to {}",
                width.saturating_sub(1)
            ),
            Domain::BitField => format!("the field must lie within the value's {width} bits"),
            Domain::Integer { signed } => {
                let (least, end) = integer_range(width, signed);
                format!("the type holds {least} to {}", end - 1)
            }
        }
    }

    /// The condition, for each component, that the result is defined.
    pub fn is_defined(&self, at: &mut At<'_, '_>) -> Id {
        let [first, second, third] = self.operands;
        let non_zero = |at: &mut At<'_, '_>, x| at.compare_number(Op::FUnordNotEqual, x, 0.0);
        let positive = |at: &mut At<'_, '_>, x| at.compare_number(Op::FUnordGreaterThan, x, 0.0);
        match self.domain {
            Domain::AtLeast(least) => at.compare_number(Op::FUnordGreaterThanEqual, first, least),
            Domain::Positive => positive(at, first),
            Domain::Unit => between(
                at,
                first,
                (Op::FUnordGreaterThanEqual, -1.0),
                (Op::FUnordLessThanEqual, 1.0),
            ),
            Domain::OpenUnit => between(
                at,
                first,
                (Op::FUnordGreaterThan, -1.0),
                (Op::FUnordLessThan, 1.0),
            ),
            Domain::Power => {
                let not_negative = at.compare_number(Op::FUnordGreaterThanEqual, first, 0.0);
                let (base, exponent) = (non_zero(at, first), positive(at, second));
                let defined_at_zero = at.either(base, exponent);
                at.both(not_negative, defined_at_zero)
            }
            Domain::NotOrigin => {
                let (y, x) = (non_zero(at, first), non_zero(at, second));
                at.either(y, x)
            }
            Domain::NotZeroVector => {
                let components = non_zero(at, first);
                at.any(components)
            }
            Domain::NonZeroDivisor => non_zero(at, second),
            Domain::Bounds(at_most) => at.compare(at_most, second, third),
            Domain::Numbers => {
                let [x, y] = [first, second].map(|operand| at.is_number(operand));
                at.both(x, y)
            }
            Domain::Edges => at.compare(Op::FUnordLessThan, first, second),
            Domain::Shift if at.program.ranges.most(second, self.inst) < self.width => {
                at.module.boolean(true)
            }
            Domain::Shift => at.compare_bits(Op::ULessThan, second, self.width.into()),
            Domain::BitField => field_fits(at, second, third, self.width),
            Domain::Integer { signed } => integer_fits(at, first, self.width, signed),
        }
    }
}

fn function(function: Glsl) -> Option<(&'static str, Domain)> {
    Some(match function {
        Glsl::Sqrt => ("sqrt", Domain::AtLeast(0.0)),
        Glsl::InverseSqrt => ("inversesqrt", Domain::Positive),
        Glsl::Log => ("log", Domain::Positive),
        Glsl::Log2 => ("log2", Domain::Positive),
        Glsl::Pow => ("pow", Domain::Power),
        Glsl::Asin => ("asin", Domain::Unit),
        Glsl::Acos => ("acos", Domain::Unit),
        Glsl::Acosh => ("acosh", Domain::AtLeast(1.0)),
        Glsl::Atanh => ("atanh", Domain::OpenUnit),
        Glsl::Atan2 => ("atan2", Domain::NotOrigin),
        Glsl::Normalize => ("normalize", Domain::NotZeroVector),
        Glsl::FClamp | Glsl::NClamp => ("clamp", Domain::Bounds(Op::FUnordLessThanEqual)),
        Glsl::UClamp => ("clamp", Domain::Bounds(Op::ULessThanEqual)),
        Glsl::SClamp => ("clamp", Domain::Bounds(Op::SLessThanEqual)),
        Glsl::FMin => ("min", Domain::Numbers),
        Glsl::FMax => ("max", Domain::Numbers),
        Glsl::SmoothStep => ("smoothstep", Domain::Edges),
        _ => return None,
    })
}

fn operator(op: Op) -> Option<(&'static str, Domain)> {
    Some(match op {
        Op::ShiftLeftLogical => ("<<", Domain::Shift),
        Op::ShiftRightLogical | Op::ShiftRightArithmetic => (">>", Domain::Shift),
        Op::BitFieldSExtract | Op::BitFieldUExtract => ("bitfieldExtract", Domain::BitField),
        Op::ConvertFToS => ("a signed integer", Domain::Integer { signed: true }),
        Op::ConvertFToU => ("an unsigned integer", Domain::Integer { signed: false }),
        Op::FMod => ("mod", Domain::NonZeroDivisor),
        Op::FRem => ("fmod", Domain::NonZeroDivisor),
        _ => return None,
    })
}

fn between(at: &mut At<'_, '_>, x: Id, low: (Op, f64), high: (Op, f64)) -> Id {
    let [above, below] = [low, high].map(|(op, bound)| at.compare_number(op, x, bound));
    at.both(above, below)
}

fn field_fits(at: &mut At<'_, '_>, offset: Id, count: Id, width: u32) -> Id {
    // With each part in range, neither its low word nor the sum can wrap.
    let [offset_fits, count_fits] =
        [offset, count].map(|part| at.compare_bits(Op::ULessThanEqual, part, width.into()));
    let [offset, count] = [offset, count].map(|part| match at.module.constant(part) {
        Some(bits) => at.uint(bits as u32),
        None => at.words(part).first().copied().unwrap_or_default(),
    });
    let end = at.add(offset, count);
    let end_fits = at.compare_bits(Op::ULessThanEqual, end, width.into());
    let parts_fit = at.and(offset_fits, count_fits);
    at.and(parts_fit, end_fits)
}

/// The least integer of a type, and one more than its greatest.
fn integer_range(width: u32, signed: bool) -> (i128, i128) {
    let count = 1 << width;
    if signed {
        (-count / 2, count / 2)
    } else {
        (0, count)
    }
}

/// A conversion rounds toward zero, so anything above `least - 1` fits.
fn integer_fits(at: &mut At<'_, '_>, mut x: Id, width: u32, signed: bool) -> Id {
    if matches!(at.module.scalar_of(x), Some(Scalar::OtherFloat { .. })) {
        x = at.widen(x);
    }
    let precision = match at.module.scalar_of(x).map(Scalar::width) {
        Some(16) => half::f16::MANTISSA_DIGITS,
        Some(64) => f64::MANTISSA_DIGITS,
        _ => f32::MANTISSA_DIGITS,
    };
    let (least, end) = integer_range(width, signed);
    let low = if signed && width > precision {
        // No float lies between `least - 1` and `least`.
        (Op::FUnordGreaterThanEqual, least as f64)
    } else {
        (Op::FUnordGreaterThan, (least - 1) as f64)
    };
    let in_range = between(at, x, low, (Op::FUnordLessThan, end as f64));
    let finite = at.is_finite(x);
    at.both(in_range, finite)
}
