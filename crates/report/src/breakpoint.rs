//! Breakpoints as users write them, and what a host keeps about them during a run.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    ops::Range,
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use crate::{Finding, Manifest};

const ONCE: &str = ":once";

/// A place to report from: `FILE:LINE`, `FUNCTION`, `@INSTRUCTION` or `exit`. With `:once` after
/// it, it is temporary.
///
/// ```
/// # use spv_instrument_report::{Breakpoint, Place};
/// let breakpoint: Breakpoint = "exit:once".parse().unwrap();
/// assert!(breakpoint.temporary && breakpoint.place == Place::Exit);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub struct Breakpoint {
    /// Where it is.
    pub place: Place,
    /// Whether only the first command that reaches it reports. [`Temporaries`] sees to that.
    pub temporary: bool,
}

/// Where a [`Breakpoint`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// Wherever execution enters a line.
    Line {
        /// The file's path, or the end of it.
        file: String,
        /// The line, from 1.
        line: u32,
    },
    /// The start of each function of this name.
    Function(String),
    /// Before the input's instruction of this number.
    Instruction(u32),
    /// Wherever an invocation ends.
    Exit,
}

/// Text that is not a [`Breakpoint`] or an [`Invocation`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct SpecError {
    text: String,
    expected: &'static str,
}

impl Breakpoint {
    /// The same place, for the first command that reaches it.
    #[must_use]
    pub fn once(mut self) -> Self {
        self.temporary = true;
        self
    }
}

impl FromStr for Breakpoint {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let once = text.trim().strip_suffix(ONCE);
        let place = Place::parse(once.unwrap_or(text).trim()).ok_or_else(|| SpecError {
            text: text.to_owned(),
            expected: "a breakpoint: write FILE:LINE (lines count from 1), FUNCTION, @INSTRUCTION or exit",
        })?;
        Ok(Self {
            place,
            temporary: once.is_some(),
        })
    }
}

impl Place {
    fn parse(text: &str) -> Option<Self> {
        if text == "exit" {
            return Some(Self::Exit);
        }
        if let Some(located) = split_number(text) {
            // A place copied from a finding ends in its column.
            let (file, line) = split_number(located.0).unwrap_or(located);
            let file = file.to_owned();
            return (line != 0 && !file.is_empty()).then_some(Self::Line { file, line });
        }
        if let Some(number) = text.strip_prefix('@').and_then(|rest| rest.parse().ok()) {
            return Some(Self::Instruction(number));
        }
        let name = text.strip_suffix("()").unwrap_or(text);
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit() && c != '@')
            && !name.replace("::", "").contains(':');
        is_name.then(|| Self::Function(name.to_owned()))
    }
}

fn split_number(text: &str) -> Option<(&str, u32)> {
    let (head, number) = text.rsplit_once(':')?;
    Some((head.trim(), number.trim().parse().ok()?))
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { file, line } => write!(f, "{file}:{line}"),
            Self::Function(name) if name == "exit" => f.write_str("exit()"),
            Self::Function(name) => f.write_str(name),
            Self::Instruction(number) => write!(f, "@{number}"),
            Self::Exit => f.write_str("exit"),
        }
    }
}

impl fmt::Display for Breakpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let once = if self.temporary { ONCE } else { "" };
        write!(f, "{}{once}", self.place)
    }
}

impl From<Breakpoint> for String {
    fn from(breakpoint: Breakpoint) -> Self {
        breakpoint.to_string()
    }
}

impl TryFrom<String> for Breakpoint {
    type Error = SpecError;

    fn try_from(text: String) -> Result<Self, SpecError> {
        text.parse()
    }
}

/// One invocation, vertex or pixel, written `X,Y,Z` as findings give it. Missing numbers are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Invocation(pub [u32; 3]);

impl FromStr for Invocation {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let parts = text.trim().trim_matches(['(', ')', '[', ']']).split(',');
        let numbers: Result<Vec<u32>, _> = parts.map(|part| part.trim().parse()).collect();
        match numbers.as_deref() {
            Ok(&[x]) => Ok(Self([x, 0, 0])),
            Ok(&[x, y]) => Ok(Self([x, y, 0])),
            Ok(&[x, y, z]) => Ok(Self([x, y, z])),
            _ => Err(SpecError {
                text: text.to_owned(),
                expected: "an invocation: write X, X,Y or X,Y,Z in whole numbers",
            }),
        }
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "{x},{y},{z}")
    }
}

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

    fn merge(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Lines(known), Self::Lines(more))
            | (Self::Files(known), Self::Files(more))
            | (Self::Functions(known), Self::Functions(more)) => {
                for item in more {
                    if known.len() <= Self::LISTED && !known.contains(item) {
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

/// Lets each temporary breakpoint report from one command alone.
#[derive(Clone, Debug, Default)]
pub struct Temporaries {
    spent: HashSet<Breakpoint>,
}

impl Temporaries {
    /// Drops the findings of temporary breakpoints that an earlier command reached. Give it what
    /// each execution of a command buffer reported, in order.
    pub fn filter(&mut self, findings: &mut Vec<Finding>) {
        let mut first = HashMap::new();
        findings.retain(|finding| {
            let Some(spec) = finding.breakpoint.as_ref().filter(|spec| spec.temporary) else {
                return true;
            };
            let block = finding.origin.map(|module| module.block);
            let command = (finding.command.index, block);
            !self.spent.contains(spec) && *first.entry(spec.clone()).or_insert(command) == command
        });
        self.spent.extend(first.into_keys());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_specs_as_users_type_them() {
        for (typed, shown) in [
            (r"C:\shaders\a.frag:12", r"C:\shaders\a.frag:12"),
            (" a.frag:12:5 ", "a.frag:12"),
            ("a.frag:12:once", "a.frag:12:once"),
            ("main()", "main"),
            ("Light::shade", "Light::shade"),
            ("exit()", "exit()"),
            ("exit:once", "exit:once"),
            ("@41", "@41"),
        ] {
            let spec: Breakpoint = typed.parse().unwrap();
            assert_eq!(spec.to_string(), shown);
            assert_eq!(shown.parse(), Ok(spec));
        }
        for typed in [
            "",
            "12",
            ":12",
            "a:0",
            "a:x",
            "a:",
            "@",
            "@x",
            "a:4294967296",
        ] {
            assert!(typed.parse::<Breakpoint>().is_err(), "{typed}");
        }
    }

    #[test]
    fn reads_invocations() {
        assert_eq!("(3, 4)".parse(), Ok(Invocation([3, 4, 0])));
        for typed in ["", "1,2,3,4", "-1", "1.5", "1,,2"] {
            assert!(typed.parse::<Invocation>().is_err(), "{typed}");
        }
    }
}
