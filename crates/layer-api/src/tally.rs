//! What the layer reports, and the closing summary of it.

use serde::{Deserialize, Serialize};
use spv_instrument_report::{
    Breakpoint, Coverage, Line, Manifest, Pending, Placement, Severity, Summary,
};

/// What the layer has to say at one moment.
#[derive(Debug, Default, Serialize, Deserialize)]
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
}

impl Report {
    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
            && self.counts == Counts::default()
            && self.breakpoints.is_empty()
            && self.placements.is_empty()
            && self.coverage.is_empty()
    }
}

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
    /// The findings that repeated an earlier one.
    pub repeats: u64,
}

/// The totals of a run.
#[derive(Debug, Default)]
pub struct Tally {
    /// The errors printed.
    pub errors: u64,
    /// How often each block ran.
    pub coverage: Coverage,
    warnings: u64,
    counts: Counts,
    pending: Option<Pending>,
}

impl Tally {
    /// Counts a line that was printed.
    pub fn add_line(&mut self, line: &Line) {
        if let Line::Finding(finding) = line {
            self.errors += u64::from(finding.severity == Severity::Error);
            self.warnings += u64::from(finding.severity == Severity::Warning);
        }
    }

    /// Adds all of `report` but its lines.
    pub fn add(&mut self, report: &Report) {
        self.add_counts(report.counts);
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
            (&mut counts.repeats, more.repeats),
        ] {
            *total = total.saturating_add(more);
        }
    }

    /// The closing line.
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
            (counts.repeats, "repeat", "of earlier findings not shown"),
            (
                counts.robust,
                "pipeline",
                "had robust access, under which vertex-fetch and buffer-bounds are off; \
                 --strict reports such overruns as warnings",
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
        let summary = Summary::new(message)
            .with("errors", self.errors)
            .with("warnings", self.warnings)
            .with("repeats", counts.repeats)
            .with("pipelines_checked", counts.checked)
            .with("pipelines_unchecked", counts.unchecked)
            .with("pipelines_robust", counts.robust)
            .with("places_skipped", counts.skipped)
            .with("commands_unchecked", counts.commands_unchecked)
            .with("commands_filtered", counts.commands_filtered);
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
