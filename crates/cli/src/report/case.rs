//! One scenario, or one program, as every format sees it.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::time::Duration;

use spv_instrument_harness::Pictures;
use spv_instrument_report::{Failure, Gap, Line, Severity, Source};

/// The most printf lines and breakpoints, and the most notices, that a document has for one case.
const MAX_REMARKS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Passed,
    Failed,
    Incomplete,
    /// Says how the program ended.
    Crashed(String),
    /// Holds the reason.
    Skipped(String),
    /// Bad input.
    Refused(Failure),
}

impl Status {
    pub const fn is_failure(&self) -> bool {
        matches!(self, Self::Failed | Self::Refused(_) | Self::Crashed(_))
    }

    pub(super) fn add(&mut self, item: &Item) {
        if item.fails() && !self.is_failure() {
            *self = Self::Failed;
        } else if item.gap().is_some() && *self == Self::Passed {
            *self = Self::Incomplete;
        }
    }

    pub const fn name(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed | Self::Refused(_) | Self::Crashed(_) => "failed",
            Self::Incomplete => "incomplete",
            Self::Skipped(_) => "skipped",
        }
    }
}

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub status: Status,
    pub time: Duration,
    pub pictures: Vec<Pictures>,
    /// Where source files are, by the names that compilers gave them.
    pub paths: BTreeMap<String, String>,
    /// Their embedded text, by those paths.
    pub texts: BTreeMap<String, String>,
    pub(super) items: Vec<Item>,
    /// How many printf lines and breakpoints have come, and how many notices.
    remarks: [usize; 2],
}

impl Case {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// Counts `item`, and says whether a document has room for it.
    pub(super) fn make_room(&mut self, item: &Item) -> bool {
        let count = match &item.line {
            Line::Finding(finding) if finding.severity == Severity::Info => &mut self.remarks[0],
            Line::Notice(_) => &mut self.remarks[1],
            _ => return true,
        };
        *count += 1;
        *count <= MAX_REMARKS
    }

    /// Says how many lines had no room, if any.
    pub(super) fn omitted(&self) -> Option<String> {
        let omitted: usize = self
            .remarks
            .iter()
            .map(|count| count.saturating_sub(MAX_REMARKS))
            .sum();
        (omitted > 0).then(|| {
            format!(
                "{omitted} more lines of {} are only in the text and JSON reports",
                self.name
            )
        })
    }

    pub(super) fn path_of<'a>(&'a self, source: &'a Source) -> &'a str {
        self.paths
            .get(&*source.file)
            .map_or(&source.file, String::as_str)
    }

    /// The file to pin `item` to, as CI services want it, with the place in it where that is known.
    pub(super) fn location<'a>(&self, item: &'a Item) -> (String, Option<&'a Source>) {
        let (scenario, shader) = match &item.line {
            Line::Finding(finding) => (&finding.scenario, finding.shader.name.as_ref()),
            Line::Failure(failure) => (&failure.scenario, None),
            Line::Notice(notice) => (&notice.scenario, None),
            _ => (&None, None),
        };
        let source = item
            .source()
            .filter(|source| source.line > 0 && !source.file.is_empty());
        let path = source
            .map(|source| self.path_of(source))
            .or(scenario.as_ref().or(shader).map(String::as_str));
        (relative(path.unwrap_or(&self.name)), source)
    }
}

/// `path` from the current folder if it is within that, with forward slashes.
pub(super) fn relative(path: &str) -> String {
    let path = Path::new(path);
    let within = env::current_dir()
        .ok()
        .and_then(|current| path.strip_prefix(current).ok());
    within
        .or(path.strip_prefix(".").ok())
        .unwrap_or(path)
        .to_string_lossy()
        .replace('\\', "/")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Plain,
    /// It is a warning that `--deny` names.
    Denied,
    /// The scenario expects this finding.
    Expected,
    /// Holds the reason.
    Suppressed(String),
}

impl Standing {
    /// What every format says of it.
    pub fn remark(&self) -> Option<&str> {
        match self {
            Self::Plain => None,
            Self::Denied => Some("--deny makes this warning fail the run"),
            Self::Expected => Some("the scenario expects this finding"),
            Self::Suppressed(reason) => Some(reason),
        }
    }
}

pub(super) struct Item {
    pub line: Line,
    pub standing: Standing,
}

impl Item {
    pub fn plain(line: impl Into<Line>) -> Self {
        Self {
            line: line.into(),
            standing: Standing::Plain,
        }
    }

    pub const fn is_accepted(&self) -> bool {
        matches!(self.standing, Standing::Expected | Standing::Suppressed(_))
    }

    pub const fn gap(&self) -> Option<Gap> {
        match &self.line {
            Line::Notice(notice) => notice.gap,
            _ => None,
        }
    }

    pub fn is_shown(&self) -> bool {
        !matches!(self.standing, Standing::Suppressed(_))
    }

    pub fn fails(&self) -> bool {
        !self.is_accepted() && self.severity() == Severity::Error
    }

    pub fn severity(&self) -> Severity {
        match &self.line {
            _ if self.standing == Standing::Denied => Severity::Error,
            Line::Finding(finding) => finding.severity,
            Line::Failure(_) => Severity::Error,
            _ => Severity::Warning,
        }
    }

    /// The check's name, or else the kind of line.
    pub fn rule(&self) -> &'static str {
        match &self.line {
            Line::Finding(finding) => finding.check.name(),
            Line::Failure(_) => "failure",
            _ => "notice",
        }
    }

    pub fn message(&self) -> &str {
        match &self.line {
            Line::Finding(finding) => &finding.message,
            Line::Failure(failure) => &failure.message,
            Line::Notice(notice) => &notice.message,
            _ => "",
        }
    }

    pub fn source(&self) -> Option<&Source> {
        match &self.line {
            Line::Finding(finding) => finding.source.as_ref(),
            Line::Failure(failure) => failure.source.as_ref(),
            _ => None,
        }
    }

    /// What the text format says below the source line, for formats that show the source themselves.
    pub fn notes(&self) -> Vec<String> {
        let mut line = self.line.clone();
        match &mut line {
            Line::Finding(finding) => (finding.source, finding.message) = (None, String::new()),
            Line::Failure(failure) => (failure.source, failure.message) = (None, String::new()),
            _ => return Vec::new(),
        }
        let text = line.to_text(false);
        let notes = text.lines().skip(1).map(|note| {
            note.trim()
                .trim_start_matches("= ")
                .trim_start_matches("note: ")
        });
        notes
            .filter(|note| !matches!(*note, "" | "|"))
            .map(str::to_owned)
            .collect()
    }

    /// The message, and a line for each note.
    pub fn full_message(&self) -> String {
        self.notes()
            .into_iter()
            .fold(self.message().to_owned(), |text, note| text + "\n" + &note)
    }
}
