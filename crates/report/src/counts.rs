//! The numbers that a host adds to the summary.

use serde::{Deserialize, Serialize};

/// What is counted rather than printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Pipelines and shader objects whose every stage was examined.
    pub checked: u64,
    /// Those of which some stage runs unchanged for a reason that a notice gives.
    pub unchecked: u64,
    /// Checked ones that lack some checks because robust access makes their faults legal.
    pub robust: u64,
    /// The places in checked shaders that a check could not cover.
    pub skipped: u64,
    /// The commands that ran unchecked with a checked pipeline.
    pub commands_unchecked: u64,
    /// The commands that the `only` setting left out.
    pub commands_filtered: u64,
    /// Those that it matched.
    pub commands_selected: u64,
}
