//! Delivers findings, notices and the summary of one instance.
//!
//! Any thread may write them, with locks held. Messengers are the application's code, so their
//! lines wait for a flush.

mod captures;
mod messengers;
mod modules;
mod output;
mod repeats;
mod sender;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use ash::vk;
pub use messengers::Messengers;
use output::Output;
use parking_lot::{Mutex, MutexGuard};
use repeats::Repeats;
use sender::Sender;
use spv_instrument_checker::{Observer, Results};
use spv_instrument_layer_api::{Report, SourceLines};
use spv_instrument_report::{Counts, Gaps, Line, Manifest, Notice};

use crate::settings::{Settings, Sources};

/// The most findings in one report, which `exec` holds in memory twice.
const MAX_BATCH: usize = 1024;

pub struct Reporter {
    pub messengers: Messengers,
    output: Mutex<Output>,
    /// The reports that no call waits for. Whoever next has the output writes them first.
    posted: Mutex<Vec<Report>>,
    /// Present under `exec`, for which whoever has the output may be waiting.
    sender: Option<Sender>,
    repeats: Mutex<Repeats>,
    sources: Mutex<SourceLines>,
    dump: Option<PathBuf>,
    capture: Option<PathBuf>,
    aborts: bool,
    has_error: AtomicBool,
    /// Whether there is anything to sum up: an instance may only have listed the devices.
    wants_summary: AtomicBool,
}

impl Reporter {
    pub fn new(settings: &Settings, messengers: Messengers, sources: Sources) -> Arc<Self> {
        let mut complaints = sources.complaints;
        let output = Output::open(settings, &mut complaints);
        let reporter = Arc::new_cyclic(|reporter: &std::sync::Weak<Self>| {
            let reporter = reporter.clone();
            let send = move || {
                _ = reporter
                    .upgrade()
                    .inspect(|reporter| drop(reporter.output()))
            };
            Self {
                messengers,
                sender: output.is_relayed().then(|| Sender::spawn(send)).flatten(),
                output: Mutex::new(output),
                posted: Mutex::default(),
                repeats: Mutex::default(),
                sources: Mutex::default(),
                dump: settings.dump.clone(),
                capture: settings.capture.clone(),
                aborts: settings.abort,
                has_error: AtomicBool::new(false),
                wants_summary: AtomicBool::new(false),
            }
        });
        let options = &settings.checker.options;
        reporter.write(Report {
            lines: complaints.into_iter().map(Line::from).collect(),
            breakpoints: options.breakpoints.clone(),
            checks: options.checks.iter().collect(),
            selects: settings.checker.only.is_some(),
            settings_file: sources.file.map(|path| path.display().to_string()),
            ..Report::default()
        });
        reporter
    }

    pub fn remove_messenger(&self, messenger: vk::DebugUtilsMessengerEXT) {
        self.flush();
        self.messengers.remove(messenger);
    }

    /// Says that a device was made.
    pub fn expect_summary(&self) {
        self.wants_summary.store(true, Relaxed);
    }

    /// Writes the summary, once.
    pub fn finish(&self) {
        // At exit the lock may be held by a thread that was stopped.
        if let Some(mut output) = self.output.try_lock_for(Duration::from_secs(1)) {
            self.write_posted(&mut output);
            if self.wants_summary.swap(false, Relaxed) {
                output.write_summary();
            }
        }
    }

    /// Ends its thread.
    pub fn stop(&self) {
        self.sender.iter().for_each(Sender::stop);
    }

    /// Has `report` written soon, without waiting for `exec`.
    fn post(&self, report: Report) {
        if report.is_empty() {
            return;
        }
        self.messengers.hold(report.lines.clone());
        self.posted.lock().push(report);
        match &self.sender {
            Some(sender) => sender.wake(),
            None => drop(self.output()),
        }
    }

    /// The output, once all that was posted is written.
    fn output(&self) -> MutexGuard<'_, Output> {
        let mut output = self.output.lock();
        self.write_posted(&mut output);
        output
    }

    fn write_posted(&self, output: &mut Output) {
        let posted = std::mem::take(&mut *self.posted.lock());
        for report in posted {
            output.write(&report, |line| !self.messengers.want(line));
        }
    }

    fn write(&self, report: Report) {
        if report.is_empty() {
            return;
        }
        let has_error = self
            .output()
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

impl Observer for Reporter {
    fn notice(&self, notice: Notice) {
        let mut notices = vec![notice];
        self.repeats.lock().remove_notices(&mut notices);
        self.post(Report {
            lines: notices.into_iter().map(Line::from).collect(),
            ..Report::default()
        });
    }

    fn count(&self, counts: Counts) {
        self.post(Report {
            counts,
            ..Report::default()
        });
    }

    fn instrumented(&self, original: &[u32], output: Option<(&[u32], &Manifest)>) {
        if let Some((_, manifest)) = output {
            self.post(modules::report(manifest));
            modules::notices(manifest).for_each(|notice| self.notice(notice));
        }
        if let Some(folder) = &self.dump
            && let Err(error) = modules::dump(folder, original, output)
        {
            self.notice(Notice::new(format!(
                "{}: cannot dump shaders: {error}",
                folder.display()
            )));
        }
    }

    fn start(&self, executions: usize, gaps: Gaps) {
        if executions > 0 || !gaps.is_empty() {
            self.output().add_work(executions as i64, gaps);
        }
    }

    fn capture(
        &self,
        name: &str,
        scenario: &str,
        files: &[(String, Vec<u8>)],
    ) -> std::io::Result<PathBuf> {
        captures::write(
            self.capture
                .as_deref()
                .ok_or(std::io::ErrorKind::Unsupported)?,
            name,
            scenario,
            files,
        )
    }

    fn stall(&self, submission: String) {
        self.output().stall(submission);
    }

    /// Writes them, less what earlier submissions found.
    fn results(&self, results: Results) {
        let Results {
            submission,
            mut findings,
            mut notices,
            coverage,
            finished,
            ..
        } = results;
        let mut last = Report {
            coverage,
            ..Report::default()
        };
        if !findings.is_empty() || !notices.is_empty() {
            let mut repeats = self.repeats.lock();
            last.repeats = repeats.remove(submission, &mut findings);
            repeats.remove_notices(&mut notices);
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
            self.output().add_work(-i64::from(finished), Gaps::new());
        }
    }

    fn flush(&self) {
        self.messengers.send_waiting();
        self.abort_if_due();
    }

    fn flush_overdue(&self, patience: Duration) {
        for line in self.messengers.overdue(patience) {
            self.output().print(&line);
        }
        if self.messengers.is_idle() {
            self.abort_if_due();
        }
    }
}
