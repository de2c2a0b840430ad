//! Reports each scenario as it ends, and sums them up.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use spv_instrument_harness::{Ending, Outcome};
use spv_instrument_report::{
    Coverage, Gap, Notice, Pending, Summary, Verdict, printable, printable_line,
};

use crate::STATUS_REFUSED;
use crate::report::{Case, Report, Status};
use crate::wording::count;

pub struct Tally {
    report: Report,
    progress: ProgressBar,
    device: String,
    start: Instant,
    results: Vec<(String, Status)>,
    pub coverage: Coverage,
    pending: Pending,
    /// A scenario failed without telling of its shaders, as after a crash. Any breakpoint may be in them.
    has_unseen_shaders: bool,
}

impl Tally {
    pub fn new(
        mut report: Report,
        scenarios: usize,
        device: &str,
        pending: Pending,
    ) -> Result<Self> {
        report.say(&format!(
            "running {} on {}",
            count(scenarios, "scenario"),
            printable(device)
        ))?;
        // It draws only on a terminal.
        let progress = ProgressBar::new(scenarios as u64).with_style(
            ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {pos}/{len}")?
                .progress_chars("=> "),
        );
        progress.enable_steady_tick(Duration::from_millis(500));
        Ok(Self {
            report,
            progress,
            device: device.to_owned(),
            start: Instant::now(),
            results: Vec::new(),
            coverage: Coverage::default(),
            pending,
            has_unseen_shaders: false,
        })
    }

    pub fn add(&mut self, path: &Path, mut outcome: Outcome, time: Duration) -> Result<()> {
        let name = path.display().to_string();
        let mut case = Case::new(&name);
        (case.time, case.pictures, case.paths, case.texts) =
            (time, outcome.pictures, outcome.paths, outcome.texts);
        case.status = match outcome.ending {
            Ending::Skipped(lacked) => Status::Skipped(format!("the device lacks {lacked}")),
            Ending::Refused(failure) => Status::Refused(failure),
            Ending::Finished | Ending::Broken => Status::Passed,
        };
        for golden in &outcome.blessed {
            let mut notice = Notice::new(format!("wrote the golden picture {golden}"));
            notice.scenario = Some(name.clone());
            outcome.entries.push(notice.into());
        }
        self.coverage.merge(outcome.coverage);
        self.report.add_checks(&outcome.checks);
        outcome
            .manifests
            .iter()
            .for_each(|manifest| self.pending.resolve(manifest));
        let status = self
            .progress
            .suspend(|| self.report.case(case, outcome.entries))?;
        self.has_unseen_shaders |= status.is_failure() && outcome.manifests.is_empty();
        self.progress.inc(1);
        self.results.push((name, status));
        Ok(())
    }

    /// Closes the report, and gives the exit status.
    pub fn finish(mut self, filtered_out: usize, lists_coverage: bool) -> Result<u8> {
        self.progress.finish_and_clear();
        let named = |wanted| {
            self.results
                .iter()
                .filter(move |(_, status)| status.name() == wanted)
                .map(|(name, _)| name)
        };
        let [passed, failed, incomplete, skipped] =
            ["passed", "failed", "incomplete", "skipped"].map(|status| named(status).count());
        let has_run = skipped < self.results.len();
        if skipped > 0 && !has_run {
            self.report.add_gaps([Gap::AllSkipped]);
        }
        let lacks_breakpoint = !self.pending.is_empty() && has_run && !self.has_unseen_shaders;
        if lacks_breakpoint {
            self.report.fail();
        }
        let failures: String = named("failed")
            .map(|name| format!("    {}\n", printable_line(name)))
            .collect();
        self.report.say(&if failed == 0 {
            failures
        } else {
            format!("\nfailures:\n{failures}")
        })?;
        let unchecked = match incomplete {
            0 => String::new(),
            _ => format!("{incomplete} incomplete; "),
        };
        let message = format!(
            "test result: {}. {passed} passed; {failed} failed; {unchecked}{skipped} skipped; {filtered_out} filtered out; finished in {:.2}s",
            match self.report.verdict() {
                Verdict::Passed => "ok",
                Verdict::Failed => "FAILED",
                Verdict::Incomplete => "INCOMPLETE",
            },
            self.start.elapsed().as_secs_f64()
        );
        let results = self
            .results
            .iter()
            .map(|(name, status)| json!({ "scenario": name, "status": status.name() }));
        let summary = Summary::new(message)
            .with("passed", passed)
            .with("failed", failed)
            .with("incomplete", incomplete)
            .with("skipped", skipped)
            .with("filtered_out", filtered_out)
            .with("device", self.device)
            .with("results", results.collect::<Vec<_>>());
        let summary = if lists_coverage {
            self.coverage.summarise(summary)
        } else {
            summary
        };
        let status = self.report.finish(summary, &self.coverage)?;
        anyhow::ensure!(!lacks_breakpoint, "{}", self.pending);
        let is_refused = self
            .results
            .iter()
            .any(|(_, status)| matches!(status, Status::Refused(_)));
        Ok(if is_refused { STATUS_REFUSED } else { status })
    }
}
