//! Where breakpoints landed in each module, and which have matched nothing so far.

use std::{collections::HashSet, fmt, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{Breakpoint, Manifest};

/// What became of a breakpoint in one module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placement {
    /// The breakpoint.
    pub spec: Breakpoint,
    /// Its sites, which together give one finding. There are none if it matched nothing.
    pub sites: Range<u32>,
    /// What the module has instead, if it matched nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub miss: Option<Miss>,
}

impl Placement {
    /// A breakpoint with these sites, or the reason why it has none.
    pub fn new(spec: Breakpoint, outcome: Result<Range<u32>, Miss>) -> Self {
        Self {
            spec,
            sites: outcome.clone().unwrap_or_default(),
            miss: outcome.err(),
        }
    }
}

/// Why a breakpoint matched nothing in a module. The nearer misses come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Miss {
    /// The file has no code on that line. These are the nearest that have, as `FILE:LINE`.
    Lines(Vec<String>),
    /// The module has these files instead.
    Files(Vec<String>),
    /// The module has these functions instead.
    Functions(Vec<String>),
    /// The instruction is no code that runs. These are the nearest that are, as `@NUMBER`.
    Instructions(Vec<String>),
    /// The module has no line information.
    NoLines,
    /// No invocation of the module ends.
    NoExit,
}

impl Miss {
    /// How many alternatives a message names.
    const LISTED: usize = 12;
    /// How many are worth keeping: one more shows that the list goes on.
    pub const KEPT: usize = Self::LISTED + 1;

    fn merge(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Lines(known), Self::Lines(more))
            | (Self::Files(known), Self::Files(more))
            | (Self::Functions(known), Self::Functions(more)) => {
                for item in more {
                    if known.len() < Self::KEPT && !known.contains(item) {
                        known.push(item.clone());
                    }
                }
            }
            (this, _) if other < this => *this = other.clone(),
            _ => {}
        }
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (lead, items) = match self {
            Self::Lines(lines) => ("the nearest lines with code are", lines),
            Self::Files(files) => ("the files with code are", files),
            Self::Functions(names) => ("the functions are", names),
            Self::Instructions(numbers) => ("the nearest instructions that run are", numbers),
            Self::NoLines => return f.write_str("there is no line information; compile with -g"),
            Self::NoExit => return f.write_str("no invocation ends"),
        };
        let listed = items.get(..Self::LISTED).unwrap_or(items);
        let rest = if listed.len() < items.len() {
            ", ..."
        } else {
            ""
        };
        write!(f, "{lead} {}{rest}", listed.join(", "))
    }
}

/// The breakpoints that no module has matched so far.
#[derive(Clone, Debug, Default)]
pub struct Pending(Vec<(Breakpoint, Option<Miss>)>);

impl Pending {
    /// All of `breakpoints`.
    pub fn new(breakpoints: &[Breakpoint]) -> Self {
        let mut seen = HashSet::new();
        let distinct = breakpoints.iter().filter(|&spec| seen.insert(spec));
        Self(distinct.map(|spec| (spec.clone(), None)).collect())
    }

    /// Strikes out those that a module matched. A module that came out unchanged counts too, since
    /// its manifest says what it has instead.
    pub fn resolve(&mut self, manifest: &Manifest) {
        self.0.retain_mut(|(spec, nearest)| {
            let mut placements = manifest.breakpoints.iter();
            match placements.find(|placement| placement.spec == *spec) {
                None => true,
                Some(Placement { miss: None, .. }) => false,
                Some(Placement {
                    miss: Some(miss), ..
                }) => {
                    nearest.get_or_insert_with(|| miss.clone()).merge(miss);
                    true
                }
            }
        });
    }

    /// Whether every breakpoint has matched.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The breakpoints.
    #[doc(hidden)]
    pub fn specs(&self) -> impl Iterator<Item = &Breakpoint> {
        self.0.iter().map(|(spec, _)| spec)
    }
}

/// One line for each breakpoint, with what the modules have instead.
impl fmt::Display for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.0.iter().map(|(spec, miss)| {
            let instead = miss.as_ref().map(|miss| format!(": {miss}"));
            let instead = instead.unwrap_or_default();
            crate::printable(&format!("breakpoint {spec} matches nothing{instead}")).into_owned()
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}
