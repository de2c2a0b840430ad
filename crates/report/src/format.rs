//! Names and sizes of Vulkan formats.

use std::fmt;

use crate::formats_generated::{COMPRESSED, FORMATS, PLANAR};

/// The format of one plane, and what the image's width and height are divided by for it.
pub(crate) type Plane = (u32, [u32; 2]);

/// A `VkFormat` value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format(pub u32);

impl Format {
    /// The uncompressed format of this name, in any case, with or without `VK_FORMAT_`.
    #[doc(hidden)]
    pub fn from_name(name: &str) -> Option<Self> {
        let upper = name.trim().to_ascii_uppercase();
        let name = upper.strip_prefix("VK_FORMAT_").unwrap_or(&upper);
        FORMATS
            .iter()
            .find(|row| row.1 == name)
            .map(|row| Self(row.0))
    }

    /// Its name without `VK_FORMAT_`, if it is known and uncompressed.
    #[doc(hidden)]
    pub fn name(self) -> Option<&'static str> {
        self.row().map(|row| row.1)
    }

    /// The bytes of one texel or attribute, if the format is known and uncompressed.
    #[inline]
    #[doc(hidden)]
    pub fn size(self) -> Option<u32> {
        self.row().map(|row| row.2)
    }

    /// The compressed format of this name, spelled as for [`Self::from_name`].
    #[doc(hidden)]
    pub fn compressed_from_name(name: &str) -> Option<Self> {
        let upper = name.trim().to_ascii_uppercase();
        let name = upper.strip_prefix("VK_FORMAT_").unwrap_or(&upper);
        Some(Self(COMPRESSED.iter().find(|row| row.1 == name)?.0))
    }

    /// The bytes of a compressed block or a plain texel, with its width and height.
    #[doc(hidden)]
    pub fn block(self) -> Option<(u32, [u32; 2])> {
        let compressed = || {
            COMPRESSED
                .iter()
                .find(|row| row.0 == self.0)
                .map(|row| (row.2, row.3))
        };
        self.size().map(|bytes| (bytes, [1, 1])).or_else(compressed)
    }

    /// The format of one plane of a format that has several, and what divides its width and height.
    #[doc(hidden)]
    pub fn plane(self, index: usize) -> Option<(Self, [u32; 2])> {
        let &(format, divisors) = PLANAR.iter().find(|row| row.0 == self.0)?.1.get(index)?;
        Some((Self(format), divisors))
    }

    #[inline]
    fn row(self) -> Option<&'static (u32, &'static str, u32)> {
        // This runs at each draw, and the core formats are numbered from 1 without a gap.
        let core = FORMATS
            .get((self.0 as usize).wrapping_sub(1))
            .filter(|row| row.0 == self.0);
        core.or_else(|| FORMATS.get(FORMATS.binary_search_by_key(&self.0, |row| row.0).ok()?))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let compressed = || Some(COMPRESSED.iter().find(|row| row.0 == self.0)?.1);
        match self.name().or_else(compressed) {
            Some(name) => f.write_str(name),
            None => write!(f, "format {}", self.0),
        }
    }
}
