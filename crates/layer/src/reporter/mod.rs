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
use spv_instrument_report::{Coverage, Finding, Line, Notice};

use crate::settings::Settings;

/// What some finished work reported.
#[derive(Default)]
pub struct Results {
    pub findings: Vec<Finding>,
    pub notices: Vec<Notice>,
    pub coverage: Coverage,
}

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
        reporter.deliver(Report {
            lines: complaints.into_iter().map(Line::from).collect(),
            breakpoints: settings.options.breakpoints.clone(),
            ..Report::default()
        });
        reporter
    }

    pub fn count(&self, counts: Counts) {
        self.deliver(Report {
            counts,
            ..Report::default()
        });
    }

    /// Delivers `notice` unless the same one was delivered before.
    pub fn notice(&self, notice: Notice) {
        self.results(Results {
            notices: vec![notice],
            ..Results::default()
        });
    }

    /// Delivers what one submission found, less what earlier ones did.
    pub fn results(&self, results: Results) {
        let Results {
            mut findings,
            mut notices,
            coverage,
        } = results;
        let mut report = Report {
            coverage,
            ..Report::default()
        };
        if !findings.is_empty() || !notices.is_empty() {
            report.counts.repeats = self.repeats.lock().remove(&mut findings, &mut notices);
        }
        report.lines.extend(findings.into_iter().map(Line::from));
        report.lines.extend(notices.into_iter().map(Line::from));
        self.deliver(report);
    }

    /// Delivers `report` as it is. The caller holds no lock, since this calls into the application.
    pub fn deliver(&self, report: Report) {
        if report.is_empty() {
            return;
        }
        // A messenger may never return, so the report is written first.
        let has_error = self
            .output
            .lock()
            .write(&report, |line| !self.messengers.want(line));
        for line in &report.lines {
            self.messengers.send(line);
        }
        if has_error && self.abort {
            self.finish();
            std::process::abort();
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
