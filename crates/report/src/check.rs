//! The checks by name, and sets of them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Output that the user asked for.
    Info,
    /// Legal or harmless on some devices, but likely a bug.
    Warning,
    /// Undefined behaviour, or a break.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

macro_rules! checks {
    ($($variant:ident $name:literal $default:literal $severity:ident $summary:literal)*) => {
        /// One kind of instrumentation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Check {
            $(#[doc = $summary] #[serde(rename = $name)] $variant,)*
        }

        impl Check {
            /// Every check, the default ones first.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used on command lines and in JSON.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What the check reports, as one sentence.
            pub const fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            /// The severity of its findings, unless robustness makes them legal.
            pub const fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            const fn is_default(self) -> bool {
                match self { $(Self::$variant => $default,)* }
            }
        }
    };
}

checks! {
    VertexFetch "vertex-fetch" true Error "An attribute fetched past its bound vertex buffer."
    DebugBreak "debug-break" true Error "A DebugBreak or abort that was reached."
    BufferBounds "buffer-bounds" true Error "An access past a buffer's bound range."
    ArrayBounds "array-bounds" true Error "An index past a sized array, vector or matrix."
    DescriptorIndex "descriptor-index" true Error "An index past a descriptor array."
    Descriptor "descriptor" true Error "A descriptor that is unwritten, destroyed, outside its heap or unfit for the access."
    IndirectArgs "indirect-args" true Error "Indirect arguments or an index range that Vulkan forbids."
    RayArgs "ray-args" true Error "Forbidden arguments of a trace, a ray query or a hit report."
    MeshOutput "mesh-output" true Error "Mesh and task counts and indices past their limits."
    DeviceAddress "device-address" true Error "An access outside its live buffer, or misaligned."
    DivideByZero "divide-by-zero" true Error "Integer division by zero, or INT_MIN / -1."
    DivergentBarrier "divergent-barrier" true Error "A workgroup barrier that only some invocations reach."
    NonUniform "non-uniform" true Error "A descriptor index that varies without NonUniform."
    Printf "printf" true Info "DebugPrintf output."
    Breakpoint "breakpoint" false Info "A place that the user asked for."
    ImageBounds "image-bounds" false Warning "A fetch, read, write or atomic outside an image."
    SharedRace "shared-race" false Error "A data race on workgroup memory."
    UndefinedMath "undefined-math" false Warning "An operation outside its domain."
    NanOutput "nan-output" false Warning "NaN or infinity written to an output or to storage."
    DivergentDerivative "divergent-derivative" false Warning "A derivative or implicit level in only some pixels of a quad."
    Uninitialized "uninitialized" false Error "Use of a value that was never set, or of buffer bytes that nothing wrote."
    EndlessLoop "endless-loop" false Error "A loop that passes the loop budget."
    BufferRace "buffer-race" false Error "A data race on a buffer or storage image, within a command or between two."
    Coverage "coverage" false Info "How often each block ran."
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not a check's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown check {0:?}; the checks are {names}", names = Checks::ALL)]
pub struct UnknownCheck(String);

impl FromStr for Check {
    type Err = UnknownCheck;

    fn from_str(name: &str) -> Result<Self, UnknownCheck> {
        let known = Self::ALL
            .iter()
            .find(|check| check.name().eq_ignore_ascii_case(name.trim()));
        known.copied().ok_or_else(|| UnknownCheck(name.to_owned()))
    }
}

/// A set of checks, written as a list of names, `default`, `all` or `none`.
///
/// ```
/// # use spv_instrument_report::{Check, Checks};
/// let checks: Checks = "default, shared-race".parse().unwrap();
/// assert!(checks.contains(Check::SharedRace) && checks.contains(Check::VertexFetch));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Checks(u32);

impl Checks {
    /// No check.
    pub const NONE: Self = Self(0);
    /// Every check.
    pub const ALL: Self = Self((1 << Check::ALL.len()) - 1);

    /// Whether `check` is in the set.
    pub const fn contains(self, check: Check) -> bool {
        self.0 & 1 << check as u32 != 0
    }

    /// Whether any of them follows the accesses to buffers.
    #[doc(hidden)]
    pub const fn needs_shadow(self) -> bool {
        self.contains(Check::BufferRace) || self.contains(Check::Uninitialized)
    }

    /// This set and `other`, which may be a single check.
    #[must_use]
    pub fn with(self, other: impl Into<Self>) -> Self {
        Self(self.0 | other.into().0)
    }

    /// This set less `other`, which may be a single check.
    #[must_use]
    pub fn without(self, other: impl Into<Self>) -> Self {
        Self(self.0 & !other.into().0)
    }

    /// The members, in the order of [`Check::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Check> {
        Check::ALL
            .iter()
            .copied()
            .filter(move |&check| self.contains(check))
    }
}

impl Default for Checks {
    fn default() -> Self {
        Self::ALL
            .iter()
            .filter(|check| check.is_default())
            .collect()
    }
}

impl From<Check> for Checks {
    fn from(check: Check) -> Self {
        Self(1 << check as u32)
    }
}

impl FromIterator<Check> for Checks {
    fn from_iter<I: IntoIterator<Item = Check>>(checks: I) -> Self {
        checks.into_iter().fold(Self::NONE, Self::with)
    }
}

impl FromStr for Checks {
    type Err = UnknownCheck;

    fn from_str(list: &str) -> Result<Self, UnknownCheck> {
        let mut names = list.split([',', ' ', '\t']).filter(|name| !name.is_empty());
        names.try_fold(Self::NONE, |checks, name| {
            Ok(checks.with(match name.to_ascii_lowercase().as_str() {
                "none" => Self::NONE,
                "all" => Self::ALL,
                "default" => Self::default(),
                _ => name.parse::<Check>()?.into(),
            }))
        })
    }
}

impl fmt::Display for Checks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::NONE {
            return f.write_str("none");
        }
        f.write_str(&self.iter().map(Check::name).collect::<Vec<_>>().join(", "))
    }
}
