//! Delivers findings, notices and the summary of one instance.

mod messengers;
mod output;
mod repeats;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use messengers::Messengers;
use output::Output;
use parking_lot::Mutex;
use repeats::Repeats;
use spv_instrument_layer_api::{Counts, Report};
use spv_instrument_report::{Finding, Line, Notice, Severity};

use crate::settings::Settings;

pub struct Reporter {
    pub messengers: Messengers,
    output: Mutex<Output>,
    repeats: Mutex<Repeats>,
    abort: bool,
    /// Whether there is anything to sum up: an instance may only have listed the devices.
    wants_summary: AtomicBool,
}

impl Reporter {
    pub fn new(settings: &Settings, messengers: Messengers, mut complaints: Vec<Notice>) -> Self {
        let reporter = Self {
            messengers,
            output: Mutex::new(Output::open(settings, &mut complaints)),
            repeats: Mutex::default(),
            abort: settings.abort,
            wants_summary: AtomicBool::new(false),
        };
        reporter.results(Vec::new(), complaints, Counts::default());
        reporter
    }

    pub fn count(&self, counts: Counts) {
        self.results(Vec::new(), Vec::new(), counts);
    }

    /// Delivers `notice` unless the same one was delivered before.
    pub fn notice(&self, notice: Notice) {
        self.results(Vec::new(), vec![notice], Counts::default());
    }

    /// Delivers what one submission found, less what earlier ones did. The caller holds no lock,
    /// since this calls into the application.
    pub fn results(
        &self,
        mut findings: Vec<Finding>,
        mut notices: Vec<Notice>,
        mut counts: Counts,
    ) {
        if !findings.is_empty() || !notices.is_empty() {
            counts.repeats += self.repeats.lock().remove(&mut findings, &mut notices);
        }
        let is_error = |finding: &Finding| finding.severity == Severity::Error;
        let aborts = self.abort && findings.iter().any(is_error);
        let findings = findings.into_iter().map(Line::from);
        self.deliver(
            findings
                .chain(notices.into_iter().map(Line::from))
                .collect(),
            counts,
        );
        if aborts {
            self.finish();
            std::process::abort();
        }
    }

    /// Delivers lines that cannot be repeats.
    pub fn deliver(&self, lines: Vec<Line>, counts: Counts) {
        if lines.is_empty() && counts == Counts::default() {
            return;
        }
        let report = Report { lines, counts };
        // A messenger may never return, so the report is written first.
        self.output
            .lock()
            .write(&report, |line| !self.messengers.want(line));
        for line in &report.lines {
            self.messengers.send(line);
        }
    }

    /// Says that a device was made.
    pub fn expect_summary(&self) {
        self.wants_summary.store(true, Relaxed);
    }

    /// Writes the summary, once.
    pub fn finish(&self) {
        // At exit the lock may be held by a thread that was stopped.
        if let Some(mut output) = self.output.try_lock_for(std::time::Duration::from_secs(1))
            && self.wants_summary.swap(false, Relaxed)
        {
            output.write_summary();
        }
    }
}
