//! Delivers findings, notices and the summary of one instance.
//!
//! Any thread may write them, with locks held. Messengers are the application's code, so their
//! lines wait for [`Reporter::flush`].

mod messengers;
mod output;
mod repeats;

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

pub use messengers::Messengers;
use output::Output;
use parking_lot::Mutex;
use repeats::Repeats;
use spv_instrument_layer_api::{Counts, Report, SourceLines};
use spv_instrument_report::{Coverage, Finding, Gaps, Line, Notice};

use crate::settings::{Settings, Sources};

/// The most findings in one report, which `exec` holds in memory twice.
const MAX_BATCH: usize = 1024;

/// What some work reported.
#[derive(Default)]
pub struct Results {
    pub findings: Vec<Finding>,
    pub notices: Vec<Notice>,
    pub coverage: Coverage,
    /// How many executions of command buffers this is the last of.
    pub finished: u32,
}

pub struct Reporter {
    pub messengers: Messengers,
    output: Mutex<Output>,
    repeats: Mutex<Repeats>,
    sources: Mutex<SourceLines>,
    aborts: bool,
    has_error: AtomicBool,
    /// Whether there is anything to sum up: an instance may only have listed the devices.
    wants_summary: AtomicBool,
}

impl Reporter {
    pub fn new(settings: &Settings, messengers: Messengers, sources: Sources) -> Self {
        let mut complaints = sources.complaints;
        let reporter = Self {
            messengers,
            output: Mutex::new(Output::open(settings, &mut complaints)),
            repeats: Mutex::default(),
            sources: Mutex::default(),
            aborts: settings.abort,
            has_error: AtomicBool::new(false),
            wants_summary: AtomicBool::new(false),
        };
        reporter.deliver(Report {
            lines: complaints.into_iter().map(Line::from).collect(),
            breakpoints: settings.options.breakpoints.clone(),
            checks: settings.options.checks.iter().collect(),
            selects: settings.only.is_some(),
            settings_file: sources.file.map(|path| path.display().to_string()),
            ..Report::default()
        });
        reporter
    }

    pub fn count(&self, counts: Counts) {
        self.write(Report {
            counts,
            ..Report::default()
        });
    }

    /// Delivers `notice` unless the same one was delivered before.
    pub fn notice(&self, notice: Notice) {
        self.write_results(Results {
            notices: vec![notice],
            ..Results::default()
        });
        self.flush();
    }

    /// Delivers `report` as it is. The caller is the application's thread, and holds no lock.
    pub fn deliver(&self, report: Report) {
        self.write(report);
        self.flush();
    }

    /// Says that so many executions are being submitted, with what they leave unchecked.
    pub fn start(&self, executions: usize, gaps: Gaps) {
        if executions > 0 || !gaps.is_empty() {
            self.output.lock().add_work(executions as i64, gaps);
        }
    }

    /// Names the submission that is to blame if the process ends now.
    pub fn stall(&self, submission: String) {
        self.output.lock().stall(submission);
    }

    /// Writes what one submission found, less what earlier ones did.
    pub fn write_results(&self, results: Results) {
        let Results {
            mut findings,
            mut notices,
            coverage,
            finished,
        } = results;
        let mut last = Report {
            coverage,
            ..Report::default()
        };
        if !findings.is_empty() || !notices.is_empty() {
            last.repeats = self.repeats.lock().remove(&mut findings, &mut notices);
        }
        let mut findings = findings.into_iter().map(|mut finding| {
            self.sources
                .lock()
                .complete(&mut finding, |source| (*source.file).into());
            Line::from(finding)
        });
        while findings.len() > 0 {
            let lines = findings.by_ref().take(MAX_BATCH).collect();
            self.write(Report {
                lines,
                ..Report::default()
            });
        }
        last.lines.extend(notices.into_iter().map(Line::from));
        self.write(last);
        if finished > 0 {
            self.output
                .lock()
                .add_work(-i64::from(finished), Gaps::new());
        }
    }

    /// Gives messengers their lines. The caller is the application's thread, and holds no lock.
    pub fn flush(&self) {
        self.messengers.send_waiting();
        self.abort_if_due();
    }

    /// Stands in for an application that has made no call for `patience`, and may never.
    pub fn flush_overdue(&self, patience: Duration) {
        for line in self.messengers.overdue(patience) {
            self.output.lock().print(&line);
        }
        if self.messengers.is_idle() {
            self.abort_if_due();
        }
    }

    /// Says that a device was made.
    pub fn expect_summary(&self) {
        self.wants_summary.store(true, Relaxed);
    }

    /// Writes the summary, once.
    pub fn finish(&self) {
        // At exit the lock may be held by a thread that was stopped.
        if let Some(mut output) = self.output.try_lock_for(Duration::from_secs(1))
            && self.wants_summary.swap(false, Relaxed)
        {
            output.write_summary();
        }
    }

    fn write(&self, report: Report) {
        if report.is_empty() {
            return;
        }
        let has_error = self
            .output
            .lock()
            .write(&report, |line| !self.messengers.want(line));
        self.messengers.hold(report.lines);
        self.has_error.fetch_or(has_error, Relaxed);
    }

    fn abort_if_due(&self) {
        if self.aborts && self.has_error.load(Relaxed) {
            self.finish();
            std::process::abort();
        }
    }
}
