//! What became of a scenario.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use spv_instrument_report::{Check, Coverage, Failure, Finding, Line, Manifest, Severity};

/// What became of a scenario. It can be sent from one process to another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// Its findings, notices and failures, step by step.
    pub entries: Vec<Entry>,
    /// The pictures behind its image expectations, if [`Settings::details`](crate::Settings) is set.
    pub pictures: Vec<Pictures>,
    /// The golden pictures that were written.
    pub blessed: Vec<String>,
    /// How often its shaders' blocks ran, where that was counted.
    pub coverage: Coverage,
    /// Where its shaders' source files are, by the names that compilers gave them.
    pub paths: BTreeMap<String, String>,
    /// Their embedded text by those paths, if [`Settings::details`](crate::Settings) is set.
    pub texts: BTreeMap<String, String>,
    /// Its shaders' manifests, if the settings have breakpoints to look for in them.
    pub manifests: Vec<Manifest>,
    /// The checks that were on in any step.
    pub checks: Vec<Check>,
    /// The step that timed out, if a run with `after_hang` could tell more of it.
    pub hung_step: Option<u32>,
}

impl Outcome {
    /// Takes what a run of the same scenario with `after_hang` found at further places in the step that hung.
    pub fn add_findings_before_hang(&mut self, eager: Self) {
        let step = self.hung_step;
        let place = |entry: &Entry| match &entry.line {
            Line::Finding(finding)
                if Some(finding.command.index) == step && finding.severity > Severity::Info =>
            {
                let Finding {
                    check,
                    shader,
                    instruction,
                    ..
                } = &**finding;
                Some((*check, shader.hash, instruction.number))
            }
            _ => None,
        };
        let known: HashSet<_> = self.entries.iter().filter_map(place).collect();
        let new = eager
            .entries
            .into_iter()
            .filter(|entry| place(entry).is_some_and(|place| !known.contains(&place)));
        // The last entry says that the step timed out.
        let end = self.entries.len().saturating_sub(1);
        self.entries.splice(end..end, new);
    }
}

/// How a scenario ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// Every step ran. The entries say whether it passed.
    #[default]
    Finished,
    /// The device lacks what this names.
    Skipped(String),
    /// The scenario, or a file that it names, is wrong.
    Refused(Failure),
    /// The device hung or failed, as the last entry says. The process should end without another
    /// Vulkan call.
    Broken,
}

/// A line of the report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The line.
    pub line: Line,
    /// Whether it is a finding that an expectation covers.
    pub expected: bool,
}

impl<T: Into<Line>> From<T> for Entry {
    fn from(line: T) -> Self {
        Self {
            line: line.into(),
            expected: false,
        }
    }
}

/// The PNG files of one image expectation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pictures {
    /// What they show.
    pub title: String,
    /// Whether the expectation was met.
    pub matched: bool,
    /// The golden picture.
    pub expected: Option<Vec<u8>>,
    /// The image.
    pub actual: Vec<u8>,
    /// Where the two differ.
    pub difference: Option<Vec<u8>>,
}
