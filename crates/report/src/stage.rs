//! Shader stages, and the slots through which modules find their regions.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! stages {
    ($($variant:ident $name:literal)*) => {
        /// A shader stage. Its number is its default [`Slot`], and is written in records.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Stage {
            $(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $variant,)*
        }

        impl Stage {
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in findings.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

stages! {
    Vertex "vertex"
    Fragment "fragment"
    Compute "compute"
    TessellationControl "tessellation-control"
    TessellationEvaluation "tessellation-evaluation"
    Geometry "geometry"
    Task "task"
    Mesh "mesh"
    RayGeneration "ray-generation"
    AnyHit "any-hit"
    ClosestHit "closest-hit"
    Miss "miss"
    Intersection "intersection"
    Callable "callable"
}

impl Stage {
    pub(crate) fn from_number(number: u32) -> Option<Self> {
        Self::ALL.get(number as usize).copied()
    }

    /// The slot of this stage's module, unless it was instrumented with another.
    pub const fn slot(self) -> Slot {
        Slot(self as u16)
    }

    /// How many numbers name one invocation of this stage.
    #[doc(hidden)]
    pub const fn coordinates(self) -> usize {
        match self {
            Self::Vertex
            | Self::Fragment
            | Self::TessellationControl
            | Self::TessellationEvaluation
            | Self::Geometry => 2,
            _ => 3,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A module's row in the draw block. Modules that run in one command need different slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Slot(pub u16);

impl Slot {
    /// The highest slot that a draw block has room for.
    pub const MAX: Self = Self(767);
}
