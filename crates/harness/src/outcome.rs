//! What became of a scenario.

use serde::{Deserialize, Serialize};
use spv_instrument_report::{Failure, Line};

/// What became of a scenario. It can be sent from one process to another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// Its findings, notices and failures, step by step.
    pub entries: Vec<Entry>,
    /// The pictures behind its image expectations, if [`Settings::pictures`](crate::Settings) is set.
    pub pictures: Vec<Pictures>,
    /// The golden pictures that were written.
    pub blessed: Vec<String>,
}

/// How a scenario ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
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
