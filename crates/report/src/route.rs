//! The two ways in which a shader can find its command's draw block.

use serde::{Deserialize, Serialize};

/// How an instrumented shader finds its command's draw block, and through it the results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Route {
    /// Through a reserved descriptor set.
    #[default]
    Set,
    /// Through a device address in the push constants or push data.
    Address {
        /// The byte offset of the address's 8 bytes, a multiple of 8.
        push_offset: u32,
    },
}

impl Route {
    /// The last 8 of the 128 bytes of push constants that every device has.
    pub const DEFAULT_PUSH_OFFSET: u32 = 120;
    /// The highest push offset. No device has nearly so many bytes.
    pub const MAX_PUSH_OFFSET: u32 = 65_528;

    /// Where the address is pushed, on the address route.
    pub const fn push_offset(self) -> Option<u32> {
        match self {
            Self::Set => None,
            Self::Address { push_offset } => Some(push_offset),
        }
    }
}
