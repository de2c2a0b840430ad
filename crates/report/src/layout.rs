//! Word offsets of the buffer format. docs/buffer-format.md explains them, and
//! shaders/helpers.wgsl holds the GPU's side.
#![allow(missing_docs)]

pub const VERSION: u32 = 1;

pub mod header {
    pub const MAGIC_VALUE: u32 = u32::from_le_bytes(*b"SPVI");

    pub const MAGIC: usize = 0;
    pub const VERSION: usize = 1;
    pub const LENGTH: usize = 2;
    pub const DIRTY: usize = 3;
    pub const RECORDS: usize = 4;
    pub const PRINTF: usize = 8;
    pub const BLOCKS_START: usize = 12;
    pub const BLOCKS_END: usize = 13;
    pub const COUNTERS_START: usize = 14;
    pub const COUNTERS_END: usize = 15;
    pub const WORDS: usize = 16;

    /// The address route's further words.
    pub const ADDRESS_TABLE: usize = 16;
    pub const ACCESS_LOG: usize = 18;
    pub const PRINTF_LOG: usize = 20;
    pub const ACCESS_TAG: usize = 23;

    pub const ADDRESS_ROUTE_WORDS: usize = 24;
}

/// The four header words at `header::RECORDS` or `header::PRINTF`.
pub mod area {
    pub const START: usize = 0;
    pub const CAPACITY: usize = 1;
    pub const USED: usize = 2;
    pub const LOST: usize = 3;
}

pub mod block {
    pub const VERSION: usize = 0;
    pub const LENGTH: usize = 1;
    pub const OWN_OFFSET: usize = 2;
    pub const COMMAND_INDEX: usize = 3;
    pub const COMMAND_KIND: usize = 4;
    pub const FIRST_INSTANCE: usize = 5;
    pub const NOT_VERTEX_LIMIT: usize = 6;
    pub const NOT_INSTANCE_LIMIT: usize = 7;
    pub const SLOTS: usize = 8;
    pub const SLOT_COUNT: usize = 9;
    pub const FETCHES: usize = 10;
    pub const FETCH_COUNT: usize = 11;
    pub const WORDS: usize = 12;

    /// The address route's further words.
    pub const DISPLACED: usize = 12;
    /// How many rows of bound sets follow these words.
    pub const SET_COUNT: usize = 14;
    pub const SET_WORDS: usize = 4;
    pub const ADDRESS_ROUTE_WORDS: usize = 16;

    /// What shaders declare: the least `maxUniformBufferRange` that Vulkan allows.
    pub const MAX_WORDS: usize = 4096;
}

pub mod slot {
    pub const BITS: usize = 0;
    pub const HITS: usize = 1;
    pub const INPUTS: usize = 2;
    pub const MODULE: usize = 3;
    pub const WORDS: usize = 4;
}

pub mod fetch {
    pub const PER_INSTANCE: usize = 0;
    pub const LIMIT: usize = 1;
    pub const DIVISOR: usize = 2;
    pub const ROBUST: usize = 3;
    pub const BINDING: usize = 4;
    pub const LOCATION: usize = 5;
    pub const FORMAT: usize = 6;
    pub const OFFSET: usize = 7;
    pub const STRIDE: usize = 8;
    pub const SIZE: usize = 9;
    pub const WORDS: usize = 12;
}

pub mod record {
    pub const LENGTH: usize = 0;
    pub const BLOCK: usize = 1;
    /// The slot in the low half, the stage in the high half.
    pub const SLOT_AND_STAGE: usize = 2;
    pub const SITE: usize = 3;
    pub const INVOCATION: usize = 4;
    pub const WORDS: usize = 7;
}

/// Where shaders stop counting a site's hits. Those that race to it can count a few more.
pub const MOST_HITS: u32 = 1 << 20;
