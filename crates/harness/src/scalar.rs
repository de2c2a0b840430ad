//! The number types of buffer data and specialization constants.

use std::fmt;

use half::f16;
use spv_instrument_ir as ir;

/// A number as written, so that 64-bit integers stay exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub class: Class,
    pub bits: u32,
}

impl Scalar {
    /// The type of a key such as `f32`.
    pub fn from_key(key: &str) -> Option<Self> {
        let class = match key.get(..1)? {
            "u" => Class::Unsigned,
            "i" => Class::Signed,
            "f" => Class::Float,
            _ => return None,
        };
        Some(Self {
            class,
            bits: key.get(1..)?.parse().ok()?,
        })
    }

    pub const fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    /// The little-endian bytes of `number`, if it is a value of this type.
    pub fn encode(self, number: Number) -> Option<impl Iterator<Item = u8> + use<>> {
        let bits = match (self.class, number) {
            (Class::Float, _) => {
                let value = number.to_f64();
                let bits = match self.bits {
                    16 => f16::from_f64(value).to_bits().into(),
                    32 => (value as f32).to_bits().into(),
                    _ => value.to_bits(),
                };
                let overflowed = value.is_finite() && self.value(bits).to_f64().is_infinite();
                (!overflowed).then_some(bits)?
            }
            (_, Number::Integer(value)) => {
                (self.value(value as u64) == number).then_some(value as u64)?
            }
            (_, Number::Float(_)) => return None,
        };
        Some(bits.to_le_bytes().into_iter().take(self.bytes()))
    }

    /// The value of little-endian `bytes`.
    pub fn decode(self, bytes: &[u8]) -> Number {
        self.value(little_endian(bytes))
    }

    /// The value in the low bits of `bits`.
    pub fn value(self, bits: u64) -> Number {
        let unused = 64 - self.bits;
        match (self.class, self.bits) {
            (Class::Unsigned, _) => Number::Integer((bits << unused >> unused).into()),
            (Class::Signed, _) => Number::Integer((((bits << unused) as i64) >> unused).into()),
            (Class::Float, 16) => Number::Float(f16::from_bits(bits as u16).to_f64()),
            (Class::Float, 32) => Number::Float(f32::from_bits(bits as u32).into()),
            (Class::Float, _) => Number::Float(f64::from_bits(bits)),
        }
    }

    /// `number` in the fewest digits that give it back in this type.
    pub fn show(self, number: Number) -> String {
        match number {
            Number::Integer(value) => value.to_string(),
            Number::Float(value) if self.bits < 64 => format!("{:?}", value as f32),
            Number::Float(value) => format!("{value:?}"),
        }
    }
}

/// Booleans, and floats of other encodings, go by their bits.
pub(crate) const fn class_of(scalar: ir::Scalar) -> Class {
    match scalar {
        ir::Scalar::Float { .. } => Class::Float,
        ir::Scalar::Int { signed: true, .. } => Class::Signed,
        _ => Class::Unsigned,
    }
}

/// The number in up to eight bytes.
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |high, &low| high << 8 | u64::from(low))
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.class {
            Class::Unsigned => 'u',
            Class::Signed => 'i',
            Class::Float => 'f',
        };
        write!(f, "{letter}{}", self.bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(key: &str, number: Number) -> Option<Vec<u8>> {
        Some(Scalar::from_key(key)?.encode(number)?.collect())
    }

    #[test]
    fn keeps_each_type_to_its_range() {
        assert_eq!(encode("i8", Number::Integer(-128)), Some(vec![0x80]));
        assert_eq!(encode("i8", Number::Integer(128)), None);
        assert_eq!(encode("u16", Number::Integer(-1)), None);
        assert_eq!(
            encode("u64", Number::Integer(u64::MAX.into())),
            Some(vec![0xff; 8])
        );
        assert_eq!(encode("u64", Number::Integer(1 << 64)), None);
        assert_eq!(encode("u32", Number::Float(1.5)), None);
        assert_eq!(encode("f16", Number::Integer(1)), Some(vec![0, 0x3c]));
        assert_eq!(encode("f16", Number::Float(1e5)), None);
        assert_eq!(
            encode("f16", Number::Float(f64::INFINITY)),
            Some(vec![0, 0x7c])
        );
    }
}
