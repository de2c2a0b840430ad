//! Typed views of a record's words.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Format, printf::Conversion};

/// How to read one component of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ValueType {
    /// False if zero.
    Bool,
    /// An unsigned integer of up to 32 bits.
    U32,
    /// A signed integer of up to 32 bits, sign-extended.
    I32,
    /// An unsigned integer, low word first.
    U64,
    /// A signed integer, low word first.
    I64,
    /// A float, or a narrower one converted to it.
    F32,
    /// A double, low word first.
    F64,
    /// A device address, low word first.
    Address,
    /// A number of bytes, low word first.
    Size,
    /// A `VkFormat`.
    Format,
    /// Another site's number, or `u32::MAX` for none. It becomes a [`Related`](crate::Related).
    Site,
}

impl ValueType {
    /// The words of one component.
    pub const fn words(self) -> u32 {
        match self {
            Self::U64 | Self::I64 | Self::F64 | Self::Address | Self::Size => 2,
            _ => 1,
        }
    }

    /// 64-bit integers become strings, as JSON readers would round them.
    fn json(self, bits: u64) -> Json {
        match self {
            Self::Bool => (bits != 0).into(),
            Self::U32 | Self::Size | Self::Site => bits.into(),
            Self::I32 => (bits as i32).into(),
            Self::U64 => bits.to_string().into(),
            Self::I64 => (bits as i64).to_string().into(),
            Self::F32 => float(f32::from_bits(bits as u32).to_string()),
            Self::F64 => float(f64::from_bits(bits).to_string()),
            Self::Address => format!("{bits:#x}").into(),
            Self::Format => Format(bits as u32).to_string().into(),
        }
    }
}

/// Goes through the shortest text, so that 0.1f is not shown as 0.10000000149.
fn float(text: String) -> Json {
    let number = text.parse().ok().and_then(serde_json::Number::from_f64);
    number.map_or(Json::String(text), Json::Number)
}

/// Turns a measured length into the number of array elements that fit in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Elements {
    /// The bytes in one unit of the length.
    pub unit: u32,
    /// The bytes that the first element needs, from the start of the range.
    pub first: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
}

impl Elements {
    fn count(self, length: u64) -> u64 {
        let rest = length
            .saturating_mul(self.unit.into())
            .checked_sub(self.first.into());
        rest.and_then(|rest| rest.checked_div(self.stride.into()))
            .map_or(0, |more| more.saturating_add(1))
    }
}

/// A named value of a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Value {
    /// Its key in [`Finding::values`](crate::Finding::values), and in the message's braces.
    pub(crate) name: Cow<'static, str>,
    /// The type of each component.
    #[serde(rename = "type")]
    pub(crate) ty: ValueType,
    /// The number of components of a vector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub components: Option<u32>,
    /// Where it starts among the record's values, unless it is constant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    word: Option<u32>,
    /// Its bits, if they were known when instrumenting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    constant: Option<u64>,
    /// Set where the word is a length that is to be shown in elements.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elements: Option<Elements>,
}

impl Value {
    /// A scalar that starts at `word` of the record's values.
    pub fn recorded(name: impl Into<Cow<'static, str>>, ty: ValueType, word: u32) -> Self {
        Self {
            name: name.into(),
            ty,
            components: None,
            word: Some(word),
            constant: None,
            elements: None,
        }
    }

    /// A scalar with these bits.
    pub fn constant(name: impl Into<Cow<'static, str>>, ty: ValueType, bits: u64) -> Self {
        Self {
            word: None,
            constant: Some(bits),
            ..Self::recorded(name, ty, 0)
        }
    }

    /// The bits of one component, or `None` where the record lacks them.
    pub(crate) fn bits(&self, component: u32, record: &[u32]) -> Option<u64> {
        let width = self.ty.words() as usize;
        let bits = match self.word {
            None => self.constant?,
            Some(word) => {
                let words = record
                    .get(word as usize..)?
                    .chunks_exact(width)
                    .nth(component as usize)?;
                words
                    .iter()
                    .rfold(0, |high, &low| high << 32 | u64::from(low))
            }
        };
        Some(self.elements.map_or(bits, |elements| elements.count(bits)))
    }

    /// The offset just past its words in a record's values.
    pub(crate) fn end(&self) -> u32 {
        let words = self.components.unwrap_or(1).saturating_mul(self.ty.words());
        self.word.map_or(0, |word| word.saturating_add(words))
    }

    /// Whether it is a printf's argument, which has no name.
    pub(crate) fn is_argument(&self) -> bool {
        self.name.is_empty()
    }

    /// Its components as printf shows them.
    pub(crate) fn print(&self, conversion: &Conversion<'_>, record: &[u32]) -> Option<String> {
        let count = self.components.filter(|_| self.word.is_some()).unwrap_or(1);
        let component = |index| Some(conversion.apply(self.ty, self.bits(index, record)?));
        let components: Vec<_> = (0..count).map(component).collect::<Option<_>>()?;
        Some(components.join(", "))
    }

    pub(crate) fn read(&self, record: &[u32]) -> Option<Json> {
        let component = |index| Some(self.ty.json(self.bits(index, record)?));
        match self.components.filter(|_| self.word.is_some()) {
            None => component(0),
            Some(count) => (0..count).map(component).collect(),
        }
    }
}

/// A value as a sentence shows it.
pub(crate) fn display(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Array(items) => format!(
            "({})",
            items.iter().map(display).collect::<Vec<_>>().join(", ")
        ),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_the_same_after_a_trip_through_json() {
        for value in [0.1, 1e-30, f32::MIN_POSITIVE, f32::MAX] {
            let sent = ValueType::F32.json(value.to_bits().into());
            assert_eq!(sent.to_string().parse::<Json>().unwrap(), sent);
        }
    }
}
