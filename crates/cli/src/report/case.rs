//! One scenario, or one program, as every format sees it.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::time::Duration;

use spv_instrument_harness::Pictures;
use spv_instrument_report::{Failure, Line, Severity, Source};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// Holds the reason.
    Skipped(String),
    /// Bad input.
    Refused(Failure),
}

impl Status {
    pub const fn is_failure(&self) -> bool {
        matches!(self, Self::Failed | Self::Refused(_))
    }

    pub const fn name(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed | Self::Refused(_) => "failed",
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
}

impl Case {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn push(&mut self, item: Item) {
        if item.fails() && !matches!(self.status, Status::Refused(_)) {
            self.status = Status::Failed;
        }
        self.items.push(item);
    }

    pub(super) fn path_of<'a>(&'a self, source: &'a Source) -> &'a str {
        self.paths
            .get(&*source.file)
            .map_or(&source.file, String::as_str)
    }

    /// The file to pin `item` to, as CI services want it, with the place in it where that is known.
    pub(super) fn location<'a>(&self, item: &'a Item) -> Option<(String, Option<&'a Source>)> {
        let (scenario, shader) = match &item.line {
            Line::Finding(finding) => (&finding.scenario, finding.shader.name.as_ref()),
            Line::Failure(failure) => (&failure.scenario, None),
            Line::Notice(notice) => (&notice.scenario, None),
            _ => return None,
        };
        let source = item
            .source()
            .filter(|source| source.line > 0 && !source.file.is_empty());
        let path = source
            .map(|source| self.path_of(source))
            .or(scenario.as_ref().or(shader).map(String::as_str))?;
        Some((relative(path), source))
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
    /// The scenario expects this finding.
    Expected,
    /// Holds the reason.
    Suppressed(String),
}

/// What every format says of a finding whose standing is [`Standing::Expected`].
pub(super) const EXPECTED: &str = "the scenario expects this finding";

pub(super) struct Item {
    pub line: Line,
    pub standing: Standing,
}

impl Item {
    pub fn is_shown(&self) -> bool {
        !matches!(self.standing, Standing::Suppressed(_))
    }

    pub fn fails(&self) -> bool {
        self.standing == Standing::Plain && self.severity() == Severity::Error
    }

    pub fn severity(&self) -> Severity {
        match &self.line {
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
