//! A finished recording, and the reading of its results.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use spv_instrument_report::Gaps;

use spv_instrument_runtime::Recording;

use super::{
    labels::{LabelChange, LabelStack},
    log::Log,
};
use crate::{device::Device, names::Name, reporter::Results};

/// How long running work keeps its findings. Until it ends, their hits are not all counted.
const PATIENCE: Duration = Duration::from_millis(250);

/// What a recording's last dynamic render pass left behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Suspension {
    /// It suspended and resumed nothing.
    #[default]
    Untouched,
    /// No barrier may follow until a later recording resumes the pass.
    Suspended,
    /// It ended a pass that an earlier recording may have left without a barrier.
    Resumed,
}

pub struct Executable {
    pub name: Arc<Name>,
    pub simultaneous: bool,
    pub suspension: Suspension,
    pub label_change: LabelChange,
    /// The secondaries that it executes, each with the labels at that place.
    pub secondaries: Vec<(LabelChange, Arc<Self>)>,
    /// These three count its secondaries too.
    pub gaps: Gaps,
    pub has_checks: bool,
    pub follows_addresses: bool,
    pub progress: Mutex<Progress>,
}

#[derive(Default)]
pub struct Progress {
    log: Log,
    /// The executions that are not known to be done.
    pending: u32,
    /// Rises when they all turn out to be, which makes their [`Run`]s stale.
    epoch: u64,
    /// The labels around the latest execution.
    outer: LabelStack,
    /// When to read the running executions next, once they have written anything.
    next_look: Option<Instant>,
}

impl From<Log> for Progress {
    fn from(log: Log) -> Self {
        Self {
            log,
            ..Self::default()
        }
    }
}

/// One execution.
#[derive(Clone)]
pub struct Run {
    executable: Arc<Executable>,
    epoch: u64,
}

impl Executable {
    /// Notes that it and its secondaries are being submitted.
    pub fn start(self: &Arc<Self>, outer: &LabelStack, runs: &mut Vec<Run>) {
        let mut progress = self.progress.lock();
        if progress.log.recording.is_some() {
            progress.pending += 1;
            progress.outer.clone_from(outer);
            runs.push(Run {
                executable: Arc::clone(self),
                epoch: progress.epoch,
            });
        }
        drop(progress);
        for (change, secondary) in &self.secondaries {
            let mut outer = outer.clone();
            outer.apply(change);
            secondary.start(&outer, runs);
        }
    }

    /// Reads what must be done because it is being submitted again, though the layer did not see
    /// the application learn that.
    pub fn settle_for_submit(&self, device: &Device, results: &mut Results) {
        if !self.simultaneous {
            self.settle(&mut self.progress.lock(), device, results);
        }
        for (_, secondary) in &self.secondaries {
            secondary.settle_for_submit(device, results);
        }
    }

    /// Reads what is left, and gives up its memory.
    pub fn retire(&self, device: &Device) {
        // With nothing pending there is nothing to read, but the watcher may not have written it yet.
        let was_checked = self.progress.lock().log.recording.is_some();
        if was_checked {
            device.queues.read(device, |results| {
                self.settle(&mut self.progress.lock(), device, results)
            });
        }
        self.progress.lock().log = Log::default();
    }

    fn settle(&self, progress: &mut Progress, device: &Device, results: &mut Results) {
        if progress.pending > 0 {
            results.finished += std::mem::take(&mut progress.pending);
            progress.epoch += 1;
            self.read(progress, device, results);
        }
    }

    fn read(&self, progress: &mut Progress, device: &Device, results: &mut Results) {
        let Some(recording) = &mut progress.log.recording else {
            return;
        };
        let mut readback = match progress.pending {
            0 => {
                progress.next_look = None;
                recording.read()
            }
            _ => recording.peek(),
        };
        if !readback.findings.is_empty() {
            progress.log.explain(
                &mut readback.findings,
                progress.outer.clone(),
                &device.buffers,
            );
            let name = self.name.get();
            for finding in &mut readback.findings {
                finding.command.buffer.clone_from(&name);
            }
        }
        results.findings.append(&mut readback.findings);
        results.notices.append(&mut readback.notices);
        results.coverage.merge(readback.coverage);
    }
}

impl Run {
    /// Whether its results were read by other means.
    pub fn is_stale(&self) -> bool {
        self.executable.progress.lock().epoch != self.epoch
    }

    /// Reads the results so far, of an execution that may still be running.
    pub fn peek(&self, device: &Device, results: &mut Results) {
        let mut progress = self.executable.progress.lock();
        if progress.epoch == self.epoch && progress.pending > 0 {
            self.executable.read(&mut progress, device, results);
        }
    }

    /// Like [`peek`](Self::peek), for work of which nothing is known. Unless `is_last_chance`, it
    /// first gives the work time to end, and leaves the application most of the time between looks.
    pub fn watch(&self, device: &Device, is_last_chance: bool, results: &mut Results) {
        let (mut progress, start) = (self.executable.progress.lock(), Instant::now());
        let is_dirty = progress
            .log
            .recording
            .as_ref()
            .is_some_and(Recording::is_dirty);
        if progress.epoch != self.epoch || progress.pending == 0 || !is_dirty {
            return;
        }
        if *progress.next_look.get_or_insert(start + PATIENCE) <= start || is_last_chance {
            let first = results.findings.len();
            self.executable.read(&mut progress, device, results);
            for finding in &mut results.findings[first..] {
                finding.hits = None;
            }
            progress.next_look = Some(Instant::now() + PATIENCE.max(4 * start.elapsed()));
        }
    }

    /// Its command buffer and pipelines, in the application's terms.
    pub fn describe(&self) -> String {
        let progress = self.executable.progress.lock();
        let programs = progress
            .log
            .describe_programs(progress.outer.clone())
            .join(", ");
        match self.executable.name.get() {
            Some(name) => format!("command buffer `{name}` with {programs}"),
            None => format!("a command buffer with {programs}"),
        }
    }

    /// Reads the results of an execution that is done.
    pub fn finish(self, device: &Device, results: &mut Results) {
        let mut progress = self.executable.progress.lock();
        if progress.epoch == self.epoch {
            progress.pending -= 1;
            results.finished += 1;
            self.executable.read(&mut progress, device, results);
        }
    }
}
