//! Breakpoints and invocations as users write them.

mod placement;
mod temporaries;

use std::{fmt, str::FromStr};

pub use placement::{Miss, Pending, Placement};
use serde::{Deserialize, Serialize};
pub use temporaries::Temporaries;

const ONCE: &str = ":once";

/// A place to report from: `FILE:LINE`, `FUNCTION`, `@INSTRUCTION` or `exit`. With `:once` after
/// it, it is [temporary](Temporaries).
///
/// ```
/// # use spv_instrument_report::Breakpoint;
/// let breakpoint: Breakpoint = "sky.frag:12".parse().unwrap();
/// assert_eq!(breakpoint.once().to_string(), "sky.frag:12:once");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub struct Breakpoint {
    /// Where it is.
    #[doc(hidden)]
    pub place: Place,
    /// Whether only the first command that reaches it reports.
    #[doc(hidden)]
    pub temporary: bool,
}

/// Where a [`Breakpoint`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
