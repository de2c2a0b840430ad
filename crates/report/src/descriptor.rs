//! What a host tells shaders about each descriptor, and what an access needs of one.

use std::ops::{BitOr, BitOrAssign};

/// Facts that hold for a descriptor. An unwritten one has none, and a null one has all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Traits(pub u32);

#[allow(missing_docs)]
impl Traits {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u32::MAX);

    // It holds a live resource of this kind.
    pub const STORAGE_BUFFER: Self = Self(1 << 0);
    pub const UNIFORM_BUFFER: Self = Self(1 << 1);
    pub const SAMPLER: Self = Self(1 << 2);
    pub const SAMPLED_IMAGE: Self = Self(1 << 3);
    pub const STORAGE_IMAGE: Self = Self(1 << 4);
    pub const UNIFORM_TEXELS: Self = Self(1 << 5);
    pub const STORAGE_TEXELS: Self = Self(1 << 6);
    pub const INPUT_ATTACHMENT: Self = Self(1 << 7);
    pub const STRUCTURE: Self = Self(1 << 8);
    pub const KINDS: Self = Self((1 << 9) - 1);

    // Its view can be taken as an image of this type.
    pub const DIM_1D: Self = Self(1 << 9);
    pub const DIM_2D: Self = Self(1 << 10);
    pub const DIM_3D: Self = Self(1 << 11);
    pub const CUBE: Self = Self(1 << 12);
    pub const ARRAYED: Self = Self(1 << 13);
    pub const NOT_ARRAYED: Self = Self(1 << 14);
    pub const ONE_SAMPLE: Self = Self(1 << 15);
    pub const MULTISAMPLED: Self = Self(1 << 16);
    pub const FLOAT: Self = Self(1 << 17);
    pub const SIGNED: Self = Self(1 << 18);
    pub const UNSIGNED: Self = Self(1 << 19);
    pub const BITS_32: Self = Self(1 << 20);
    pub const BITS_64: Self = Self(1 << 21);

    // Its view allows this operation.
    pub const DEPTH_COMPARISON: Self = Self(1 << 22);
    pub const ATOMICS: Self = Self(1 << 23);
    pub const LINEAR_FILTER: Self = Self(1 << 24);
    pub const MIN_MAX_FILTER: Self = Self(1 << 25);

    // Its sampler has `compareEnable`, or has not.
    pub const COMPARES: Self = Self(1 << 26);
    pub const DOES_NOT_COMPARE: Self = Self(1 << 27);

    // It lies where a descriptor may, in a heap or a descriptor buffer.
    pub const IN_RANGE: Self = Self(1 << 28);
    pub const NOT_RESERVED: Self = Self(1 << 29);
    pub const ALIGNED: Self = Self(1 << 30);
    pub const PLACED: Self = Self(7 << 28);

    /// Whether any of `other` is among these.
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// These, less `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// These if `condition` holds, or else none.
    #[must_use]
    pub const fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Traits {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The words of one descriptor in its set's table: its [`Traits`], and then a uniform buffer's
/// range, or the complement of what a sampler's filters need of a view.
pub const ENTRY_WORDS: usize = 2;

/// How a `descriptor` finding's headline ends until the host has given the reason.
pub const UNUSABLE: &str = "its descriptor cannot be used";

/// The `set` in a finding about a descriptor that is read from a heap directly.
pub const NO_SET: u32 = u32::MAX;

/// What a draw block says of one bound set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetRow(pub(crate) [u32; 4]);

impl SetRow {
    /// A set of which nothing is known, so that every access passes.
    pub const UNKNOWN: Self = Self([0; 4]);
    /// No set, so that every access fails.
    pub const UNBOUND: Self = Self::of_bytes(0, 0);

    /// A table of descriptors. Any index past `last` reads that entry.
    pub const fn of_table(address: u64, last: u32, tag: u32) -> Self {
        Self([address as u32, (address >> 32) as u32, last, tag])
    }

    /// A set in a descriptor buffer, which has so many bytes from the set's start on.
    pub const fn of_bytes(bytes: u32, tag: u32) -> Self {
        Self([0, 0, !bytes, tag])
    }

    /// The host's own number for the set, which findings give back as `set_tag`.
    pub const fn tag(self) -> u32 {
        self.0[3]
    }
}
