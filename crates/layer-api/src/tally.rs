//! What the layer reports, and the closing summary of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use spv_instrument_report::{
    Breakpoint, Check, Counts, Coverage, Gap, Gaps, Line, Manifest, Notice, Pending, Placement,
    Severity, Summary,
};

use crate::SiteKey;

/// What the layer has to say at one moment.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Findings and notices.
    pub lines: Vec<Line>,
    /// What to add to the summary besides.
    pub counts: Counts,
    /// The breakpoints that the layer was given.
    pub breakpoints: Vec<Breakpoint>,
    /// What became of them in a module.
    pub placements: Vec<Placement>,
    /// The modules that were instrumented for coverage, and the blocks that ran.
    pub coverage: Coverage,
    /// The findings that are not in `lines`, as they repeat an earlier submission's.
    pub repeats: Vec<(SiteKey, u64)>,
    /// What ran unchecked, besides what the notices say.
    pub gaps: Gaps,
    /// A change in whether results are outstanding.
    pub work: Option<Work>,
    /// The checks that the layer was given.
    pub checks: Vec<Check>,
    /// Whether it was given the `only` setting.
    pub selects: bool,
    /// The file from which it took settings.
    pub settings_file: Option<String>,
}

impl Report {
    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Whether a process has results still to read. It is told ahead, as a process can end at any moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Work {
    /// All of them have been read.
    #[default]
    Read,
    /// Some work has not been seen to end.
    Pending,
    /// The submission that this describes has been pending for a while.
    Stalled(String),
}

impl Work {
    /// What to say if the process ends in this state.
    pub fn final_notice(&self) -> Option<Notice> {
        let message = match self {
            Self::Read => return None,
            Self::Pending => {
                "the program ended before the results of its last submissions were read".to_owned()
            }
            Self::Stalled(submission) => format!(
                "{submission} never ended; if a shader hangs, --checks default,endless-loop names the loop, and --eager shows the errors that it made before"
            ),
        };
        Some(Notice::of_gap(Gap::ResultsUnread, message))
    }
}

/// The totals of a run.
#[derive(Debug, Default)]
pub struct Tally {
    /// The errors printed.
    pub errors: u64,
    /// How often each block ran.
    pub coverage: Coverage,
    /// The findings that were not printed, as they repeat an earlier one.
    pub repeats: u64,
    warnings: u64,
    gaps: Gaps,
    selects: bool,
    settings_files: BTreeSet<String>,
    counts: Counts,
    pending: Option<Pending>,
}

impl Tally {
    /// Counts a line that was printed.
    pub fn add_line(&mut self, line: &Line) {
        if let Line::Notice(notice) = line {
            self.gaps.extend(notice.gap);
        } else if let Line::Finding(finding) = line {
            self.errors += u64::from(finding.severity == Severity::Error);
            self.warnings += u64::from(finding.severity == Severity::Warning);
        }
    }

    /// Adds all of `report` but its lines.
    pub fn add(&mut self, report: &Report) {
        self.add_counts(report.counts);
        self.repeats = report
            .repeats
            .iter()
            .fold(self.repeats, |total, (_, more)| total.saturating_add(*more));
        self.gaps.extend(&report.gaps);
        self.selects |= report.selects;
        self.settings_files.extend(report.settings_file.clone());
        self.coverage.merge(report.coverage.clone());
        if !report.breakpoints.is_empty() {
            self.pending
                .get_or_insert_with(|| Pending::new(&report.breakpoints));
        }
        if let Some(pending) = &mut self.pending {
            let mut module = Manifest::new(0);
            module.breakpoints.clone_from(&report.placements);
            pending.resolve(&module);
        }
    }

    fn add_counts(&mut self, more: Counts) {
        let counts = &mut self.counts;
        for (total, more) in [
            (&mut counts.checked, more.checked),
            (&mut counts.unchecked, more.unchecked),
            (&mut counts.robust, more.robust),
            (&mut counts.skipped, more.skipped),
            (&mut counts.commands_unchecked, more.commands_unchecked),
            (&mut counts.commands_filtered, more.commands_filtered),
            (&mut counts.commands_selected, more.commands_selected),
        ] {
            *total = total.saturating_add(more);
        }
    }

    /// What makes the run incomplete, were it to end now.
    pub fn gaps(&self) -> Gaps {
        let selected_nothing = self.selects && self.counts.commands_selected == 0;
        let gaps = self.gaps.iter().copied();
        gaps.chain(selected_nothing.then_some(Gap::NothingSelected))
            .collect()
    }

    /// The closing counts.
    pub fn summary(&self) -> Summary {
        let counts = self.counts;
        let mut message = format!(
            "spv-instrument: {}, {}; {} checked, {} not checked",
            count(self.errors, "error"),
            count(self.warnings, "warning"),
            count(counts.checked, "pipeline"),
            counts.unchecked,
        );
        let remarks = [
            (self.repeats, "repeat", "of earlier findings not shown"),
            (
                counts.robust,
                "pipeline",
                "had robust access, under which --strict=false turns vertex-fetch and buffer-bounds off",
            ),
            (
                counts.skipped,
                "place",
                "in shaders could not be checked; --dump writes manifests that list them",
            ),
            (counts.commands_unchecked, "command", "ran unchecked"),
            (counts.commands_filtered, "command", "left out by --only"),
        ];
        for (number, noun, remark) in remarks.into_iter().filter(|remark| remark.0 > 0) {
            message += &format!("\n  {} {remark}", count(number, noun));
        }
        for file in &self.settings_files {
            message += &format!("\n  obeyed the settings in {file}");
        }
        let summary = Summary::new(message)
            .with("errors", self.errors)
            .with("warnings", self.warnings)
            .with("repeats", self.repeats)
            .with("pipelines_checked", counts.checked)
            .with("pipelines_unchecked", counts.unchecked)
            .with("pipelines_robust", counts.robust)
            .with("places_skipped", counts.skipped)
            .with("commands_unchecked", counts.commands_unchecked)
            .with("commands_filtered", counts.commands_filtered)
            .with(
                "settings_files",
                Vec::from_iter(self.settings_files.iter().cloned()),
            );
        self.coverage.summarise(self.with_pending(summary))
    }

    fn with_pending(&self, mut summary: Summary) -> Summary {
        let Some(pending) = self.pending.as_ref().filter(|pending| !pending.is_empty()) else {
            return summary;
        };
        for line in pending.to_string().lines() {
            summary.message += &format!("\n  pending: {line}");
        }
        let specs: Vec<_> = pending.specs().map(Breakpoint::to_string).collect();
        summary.with("pending_breakpoints", specs)
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
