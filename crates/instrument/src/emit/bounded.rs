//! Offsets that stop at 2^32 - 1 instead of wrapping.

use spv_instrument_ir::{Id, Inst, Scalar, spirv::Op};

use super::{At, Reach};

/// A number with the most that it can be, so that only arithmetic that could wrap pays for a test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounded {
    pub id: Id,
    pub most: u32,
}

impl At<'_, '_> {
    /// An index of any width as a number. Indices are signed, so a negative one becomes too large,
    /// and so does one that needs more than 32 bits.
    pub fn index_word(&mut self, index: Id) -> Id {
        let width = self.module.scalar_of(index).map_or(32, Scalar::width);
        if let Some(bits) = self.module.constant(index) {
            let is_negative = (1..32).contains(&width) && bits >> (width - 1) != 0;
            return self.uint(if is_negative {
                u32::MAX
            } else {
                bits.try_into().unwrap_or(u32::MAX)
            });
        }
        match width {
            32 => self.bits(index),
            64 => {
                let [low, high] = self.halves(index);
                let (fits, most) = (self.is_zero(high), self.uint(u32::MAX));
                self.select(fits, low, most)
            }
            _ => self.number(Op::SConvert, &[index]),
        }
    }

    /// Whether `index` is below `limit`, tested before the input's `place`.
    pub fn below(&mut self, place: Inst, index: Id, limit: Id) -> Id {
        let word = self.index_word(index);
        let valid = self.less(word, limit);
        self.reaches.insert(
            valid,
            Reach {
                place,
                index,
                stride: 1,
                extent: 1,
                size: limit,
            },
        );
        valid
    }

    /// An integer of any width that is known to be at most `most`.
    pub fn bounded(&mut self, value: Id, most: u32) -> Bounded {
        let id = self.index_word(value);
        Bounded {
            id,
            most: self.module.constant(id).map_or(most, |bits| bits as u32),
        }
    }

    pub(super) fn one_less(&mut self, count: Id) -> Bounded {
        let (count, minus_one) = (self.index_word(count), self.uint(u32::MAX));
        let less = self.add(count, minus_one);
        self.bounded(less, u32::MAX)
    }

    pub fn exactly(&mut self, value: u32) -> Bounded {
        Bounded {
            id: self.uint(value),
            most: value,
        }
    }

    pub fn sum(&mut self, a: Bounded, b: Bounded) -> Bounded {
        let id = self.add(a.id, b.id);
        match a.most.checked_add(b.most) {
            Some(most) => Bounded { id, most },
            None => {
                let wrapped = self.less(id, a.id);
                self.saturated_if(wrapped, id)
            }
        }
    }

    /// `a - b`, or else 0.
    pub fn difference(&mut self, a: Bounded, b: Bounded) -> Bounded {
        let id = match self.known(a.id, b.id) {
            (Some(a), Some(b)) => self.uint(a.saturating_sub(b)),
            (_, Some(0)) => a.id,
            _ => {
                let least = self.least(a, b);
                self.number(Op::ISub, &[a.id, least.id])
            }
        };
        self.bounded(id, a.most)
    }

    pub fn least(&mut self, a: Bounded, b: Bounded) -> Bounded {
        let is_less = self.less(a.id, b.id);
        let id = self.select(is_less, a.id, b.id);
        self.bounded(id, a.most.min(b.most))
    }

    /// `divisor` is not 0.
    pub fn quotient(&mut self, value: Bounded, divisor: u32) -> Bounded {
        let (by, most) = (self.uint(divisor), value.most / divisor);
        match self.module.constant(value.id) {
            Some(_) => self.exactly(most),
            None => Bounded {
                id: self.number(Op::UDiv, &[value.id, by]),
                most,
            },
        }
    }

    pub fn scaled(&mut self, value: Bounded, factor: u32) -> Bounded {
        let zero = self.exactly(0);
        self.scaled_sum(value, factor, zero)
    }

    /// `value * factor + rest`, with one test for both operations where `rest` is small.
    pub fn scaled_sum(&mut self, value: Bounded, factor: u32, rest: Bounded) -> Bounded {
        let is_small = rest.most <= 1 << 20 || self.module.constant(rest.id).is_some();
        if !is_small {
            let scaled = self.scaled(value, factor);
            return self.sum(scaled, rest);
        }
        let scale = self.uint(factor);
        let scaled = self.mul(value.id, scale);
        let id = self.add(scaled, rest.id);
        match value
            .most
            .checked_mul(factor)
            .and_then(|most| most.checked_add(rest.most))
        {
            Some(most) => Bounded { id, most },
            None => {
                let largest = self.uint((u32::MAX - rest.most) / factor.max(1));
                let wrapped = self.less(largest, value.id);
                self.saturated_if(wrapped, id)
            }
        }
    }

    pub fn product(&mut self, a: Bounded, b: Bounded) -> Bounded {
        match self.known(a.id, b.id) {
            (_, Some(factor)) => return self.scaled(a, factor),
            (Some(factor), _) => return self.scaled(b, factor),
            _ => {}
        }
        let id = self.mul(a.id, b.id);
        if let Some(most) = a.most.checked_mul(b.most) {
            return Bounded { id, most };
        }
        let uint = self.module.uint_type();
        let pair = self.module.add_global(Op::TypeStruct, None, &[uint.0; 2]);
        let wide = self.value(Op::UMulExtended, pair, &[a.id, b.id]);
        let (zero, high) = (self.uint(0), self.extract(uint, wide, 1));
        let wrapped = self.less(zero, high);
        self.saturated_if(wrapped, id)
    }

    fn saturated_if(&mut self, wrapped: Id, value: Id) -> Bounded {
        let most = self.uint(u32::MAX);
        let id = self.select(wrapped, most, value);
        self.bounded(id, u32::MAX)
    }
}
