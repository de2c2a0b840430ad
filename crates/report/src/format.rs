//! Names and sizes of Vulkan formats.

use std::fmt;

use crate::formats_generated::FORMATS;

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
        match self.row() {
            Some(row) => f.write_str(row.1),
            None => write!(f, "format {}", self.0),
        }
    }
}
