//! C's printf conversions, for the fields of a message that start with `%`.

use crate::ValueType;

/// The greatest width or precision of a printf field.
pub const MAX_FIELD_WIDTH: usize = 255;

/// Flags, a width, a precision, `h` or `hh` for 16 or 8 bits, and a letter.
pub(crate) struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// The bits of a word that count.
    mask: u32,
    letter: char,
}

/// A number before it is padded.
struct Digits {
    is_negative: bool,
    prefix: &'static str,
    body: String,
    takes_zeros: bool,
}

impl<'a> Conversion<'a> {
    /// Reads what follows the `%`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut chars = text.chars();
        let (letter, rest) = (chars.next_back()?, chars.as_str());
        let layout = rest.trim_end_matches('h');
        let sizes = layout.trim_start_matches(['-', '+', ' ', '#', '0']);
        let mut numbers = sizes
            .split('.')
            .map(|size| size.parse().unwrap_or(0).min(MAX_FIELD_WIDTH));
        Some(Self {
            flags: &layout[..layout.len() - sizes.len()],
            width: numbers.next()?,
            precision: numbers.next(),
            mask: match rest.len() - layout.len() {
                0 => u32::MAX,
                1 => u16::MAX.into(),
                _ => u8::MAX.into(),
            },
            letter,
        })
    }

    /// One component, whose type says how many of `bits` count.
    pub fn apply(&self, ty: ValueType, bits: u64) -> String {
        let digits = match ty {
            ValueType::F32 => self.float(f32::from_bits(bits as u32).into()),
            ValueType::F64 => self.float(f64::from_bits(bits)),
            _ if ty.words() == 1 => {
                self.integer((bits as u32 & self.mask).into(), (bits as i32).into())
            }
            _ => self.integer(bits, bits as i64),
        };
        let text = self.pad(&digits);
        if self.letter.is_ascii_uppercase() {
            text.to_ascii_uppercase()
        } else {
            text
        }
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn pad(&self, digits: &Digits) -> String {
        let Digits { prefix, body, .. } = digits;
        let sign = match digits.is_negative {
            true => "-",
            false if "uoxXp".contains(self.letter) => "",
            false if self.has('+') => "+",
            false if self.has(' ') => " ",
            false => "",
        };
        let spare = self
            .width
            .saturating_sub(sign.len() + prefix.len() + body.len());
        if self.has('-') {
            [sign, prefix, body, &" ".repeat(spare)].concat()
        } else if self.has('0') && digits.takes_zeros {
            [sign, prefix, &"0".repeat(spare), body].concat()
        } else {
            [&" ".repeat(spare), sign, prefix, body].concat()
        }
    }

    fn integer(&self, unsigned: u64, signed: i64) -> Digits {
        let least = self.precision.unwrap_or(1);
        let is_signed = matches!(self.letter, 'd' | 'i');
        let body = match self.letter {
            _ if unsigned == 0 && least == 0 => String::new(),
            _ if is_signed => format!("{:0least$}", signed.unsigned_abs()),
            'o' => format!("{unsigned:0least$o}"),
            'x' | 'X' | 'p' => format!("{unsigned:0least$x}"),
            _ => format!("{unsigned:0least$}"),
        };
        Digits {
            is_negative: is_signed && signed < 0,
            prefix: match self.letter {
                'p' => "0x",
                'x' | 'X' if self.has('#') && unsigned != 0 => "0x",
                'o' if self.has('#') && !body.starts_with('0') => "0",
                _ => "",
            },
            body,
            takes_zeros: self.precision.is_none(),
        }
    }

    fn float(&self, value: f64) -> Digits {
        let (size, precision) = (value.abs(), self.precision.unwrap_or(6));
        let is_hex = self.letter.eq_ignore_ascii_case(&'a') && value.is_finite();
        let (mut fraction, exponent) = match self.letter.to_ascii_lowercase() {
            _ if value.is_nan() => ("nan".to_owned(), String::new()),
            _ if value.is_infinite() => ("inf".to_owned(), String::new()),
            'a' => hexadecimal(size, self.precision),
            'e' => with_exponent(scientific(size, precision)),
            'g' => self.shortest(size, precision.max(1) - 1),
            _ => (format!("{size:.precision$}"), String::new()),
        };
        if self.has('#') && value.is_finite() && !fraction.contains('.') {
            fraction.push('.');
        }
        Digits {
            is_negative: value.is_sign_negative(),
            prefix: if is_hex { "0x" } else { "" },
            body: fraction + &exponent,
            takes_zeros: value.is_finite(),
        }
    }

    /// `%g`, with `decimals` digits after the first.
    fn shortest(&self, size: f64, decimals: usize) -> (String, String) {
        let (fraction, exponent) = scientific(size, decimals);
        let (mut fraction, exponent) = match decimals.checked_add_signed(-exponent) {
            Some(decimals) if exponent >= -4 => (format!("{size:.decimals$}"), String::new()),
            _ => with_exponent((fraction, exponent)),
        };
        if !self.has('#') && fraction.contains('.') {
            fraction.truncate(without_trailing_zeros(&fraction).len());
        }
        (fraction, exponent)
    }
}

fn scientific(size: f64, decimals: usize) -> (String, isize) {
    let text = format!("{size:.decimals$e}");
    let (fraction, exponent) = text.split_once('e').unwrap_or_default();
    (fraction.to_owned(), exponent.parse().unwrap_or(0))
}

fn with_exponent((fraction, exponent): (String, isize)) -> (String, String) {
    (fraction, format!("e{exponent:+03}"))
}

fn without_trailing_zeros(fraction: &str) -> &str {
    fraction.trim_end_matches('0').trim_end_matches('.')
}

fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, stored) = (size.to_bits() >> 52, size.to_bits() & ((1 << 52) - 1));
    let exponent = if size == 0.0 {
        0
    } else {
        biased.max(1) as i64 - 1023
    };
    let significand = u64::from(biased != 0) << 52 | stored;
    // Rounds to the nearest, and a tie to the even.
    let wanted = precision.unwrap_or(DIGITS);
    let unit = 1u64 << (4 * DIGITS.saturating_sub(wanted));
    let rounded = (2 * significand + unit - 1 + (significand / unit) % 2) / (2 * unit) * unit;
    let digits = format!("{:013x}", rounded & ((1 << 52) - 1));
    let fraction = format!("{}.{digits:0<wanted$.wanted$}", rounded >> 52);
    let fraction = match precision {
        None => without_trailing_zeros(&fraction),
        Some(_) => fraction.trim_end_matches('.'),
    };
    (fraction.to_owned(), format!("p{exponent:+}"))
}
