//! What a run comes to.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Summary;

/// What a run comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// All that ran was checked, and nothing failed.
    Passed,
    /// Something failed.
    Failed,
    /// Nothing failed, but there is a [`Gap`].
    Incomplete,
}

impl Verdict {
    /// A failure outranks any gap.
    pub fn of(has_failed: bool, gaps: &Gaps) -> Self {
        match (has_failed, gaps.is_empty()) {
            (true, _) => Self::Failed,
            (false, true) => Self::Passed,
            (false, false) => Self::Incomplete,
        }
    }

    /// The word that reports use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
        }
    }
}

/// Why a run's silence does not show that it was clean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Gap {
    /// No process loaded the layer.
    LayerNotLoaded,
    /// A settings file, or the application, left no check on.
    NoChecks,
    /// The `only` setting matched no command.
    NothingSelected,
    /// Every scenario was skipped.
    AllSkipped,
    /// A pipeline ran as the application wrote it.
    UncheckedPipeline,
    /// A command ran unchecked with a checked pipeline.
    UncheckedCommand,
    /// A check switched itself off.
    CheckOff,
    /// A results buffer was full or damaged.
    ResultsLost,
    /// Work was submitted and not seen to end.
    ResultsUnread,
    /// A process outlived the program.
    ChildOutlived,
    /// The program was told to stop.
    Interrupted,
}

/// The gaps of a run.
pub type Gaps = BTreeSet<Gap>;

impl Gap {
    /// What happened, and what to do about it.
    pub const fn explanation(self) -> &'static str {
        match self {
            Self::LayerNotLoaded => {
                "no process loaded the layer; see that the program uses Vulkan, keeps its environment and has the layer's word size"
            }
            Self::NoChecks => {
                "the settings leave no check on; correct them, or pass --checks and --skip"
            }
            Self::NothingSelected => {
                "--only matched nothing that ran; give a pipeline's or a shader's name, or the hash in a finding"
            }
            Self::AllSkipped => {
                "every scenario was skipped; choose a --device that has what they need"
            }
            Self::UncheckedPipeline => {
                "a pipeline ran unchecked; remove the cause that its warning names, or leave it out with --only"
            }
            Self::UncheckedCommand => {
                "a command ran unchecked; remove the cause that its warning names"
            }
            Self::CheckOff => {
                "a check switched itself off; remove the cause that its warning names, or --skip the check"
            }
            Self::ResultsLost => "results were lost; a warning says which, and how to keep them",
            Self::ResultsUnread => {
                "results were never read; have the program wait for its work, and look for a hang in the submission that a warning names"
            }
            Self::ChildOutlived => {
                "a child process outlived the program; have the program wait for it, or run the child itself under exec"
            }
            Self::Interrupted => "the program was stopped before its end; let it end by itself",
        }
    }
}

impl Summary {
    /// Closes the summary with the verdict, and with what was not checked.
    #[doc(hidden)]
    #[must_use]
    pub fn conclude(mut self, verdict: Verdict, gaps: &Gaps) -> Self {
        self.message += &format!("\nverdict: {}", verdict.name());
        for gap in gaps {
            self.message += &format!("\n  {}", gap.explanation());
        }
        let summary = self.with("verdict", verdict.name());
        match gaps.is_empty() {
            true => summary,
            false => summary.with("gaps", serde_json::json!(gaps)),
        }
    }
}
