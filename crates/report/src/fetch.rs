//! How many elements a vertex binding holds.

use crate::{Format, layout::fetch};

/// What selects a binding's element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputRate {
    /// The vertex index.
    Vertex,
    /// The instance index.
    Instance {
        /// How many instances share an element; 0 for all of them.
        divisor: u32,
    },
}

/// A vertex buffer binding as it stands at a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexBinding {
    /// The binding number.
    pub binding: u32,
    /// What selects its element.
    pub rate: InputRate,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// The bytes of the bound range.
    pub size: u64,
}

/// A vertex attribute description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexAttribute {
    /// The shader input's first location.
    pub location: u32,
    /// The format, which sets how many bytes are fetched.
    pub format: Format,
    /// The offset within an element.
    pub offset: u32,
}

impl VertexAttribute {
    /// The offset just past this attribute, or `None` for an unknown format. Of the attributes
    /// that a shader reads from one binding, the one that ends last sets the limit.
    #[inline]
    pub fn end(&self) -> Option<u64> {
        Some(u64::from(self.offset) + u64::from(self.format.size()?))
    }
}

/// The number of elements that can be fetched from one binding, and what set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FetchLimit {
    binding: VertexBinding,
    attribute: VertexAttribute,
    elements: u32,
    robust: bool,
}

impl FetchLimit {
    /// The limit that the attributes which the shader reads put on their binding, or `None`
    /// where no 32-bit index can fail.
    #[inline]
    pub fn new(
        binding: VertexBinding,
        attributes: impl IntoIterator<Item = VertexAttribute>,
    ) -> Option<Self> {
        let ends = attributes
            .into_iter()
            .filter_map(|attribute| Some((attribute.end()?, attribute)));
        let (end, attribute) = ends.max_by_key(|(end, _)| *end)?;
        let elements = match binding.size.checked_sub(end) {
            None => 0,
            Some(rest) => u32::try_from(rest.checked_div(binding.stride.into())? + 1).ok()?,
        };
        Some(Self {
            binding,
            attribute,
            elements,
            robust: false,
        })
    }

    /// Marks an overrun as made legal by robustness, so that it is reported as a warning.
    #[must_use]
    pub const fn robust(self) -> Self {
        Self {
            robust: true,
            ..self
        }
    }

    /// The first element that is out of bounds.
    pub const fn elements(&self) -> u32 {
        self.elements
    }

    pub(crate) const fn rate(&self) -> InputRate {
        self.binding.rate
    }

    #[inline]
    pub(crate) fn words(&self) -> [u32; fetch::WORDS] {
        let mut words = [0; fetch::WORDS];
        if let InputRate::Instance { divisor } = self.binding.rate {
            words[fetch::PER_INSTANCE] = 1;
            words[fetch::DIVISOR] = divisor;
        }
        words[fetch::LIMIT] = self.elements;
        words[fetch::BINDING] = self.binding.binding;
        words[fetch::LOCATION] = self.attribute.location;
        words[fetch::FORMAT] = self.attribute.format.0;
        words[fetch::OFFSET] = self.attribute.offset;
        words[fetch::STRIDE] = self.binding.stride;
        words[fetch::SIZE] = self.binding.size as u32;
        words[fetch::SIZE + 1] = (self.binding.size >> 32) as u32;
        words[fetch::ROBUST] = self.robust.into();
        words
    }
}
