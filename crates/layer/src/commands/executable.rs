//! A finished recording, and the reading of its results.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    labels::{LabelChange, LabelStack},
    log::Log,
};
use crate::{device::Device, names::Name, reporter::Results};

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
    /// These two count its secondaries too.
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
        let mut results = Results::default();
        let mut progress = self.progress.lock();
        self.settle(&mut progress, device, &mut results);
        progress.log = Log::default();
        drop(progress);
        device.reporter().results(results);
    }

    fn settle(&self, progress: &mut Progress, device: &Device, results: &mut Results) {
        if std::mem::take(&mut progress.pending) > 0 {
            progress.epoch += 1;
            self.read(progress, device, results);
        }
    }

    fn read(&self, progress: &mut Progress, device: &Device, results: &mut Results) {
        let Some(recording) = &mut progress.log.recording else {
            return;
        };
        let mut readback = match progress.pending {
            0 => recording.read(),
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
    pub fn glimpse(&self, device: &Device, results: &mut Results) {
        let mut progress = self.executable.progress.lock();
        if progress.epoch == self.epoch && progress.pending > 0 {
            self.executable.read(&mut progress, device, results);
        }
    }

    /// Reads the results of an execution that is done.
    pub fn finish(self, device: &Device, results: &mut Results) {
        let mut progress = self.executable.progress.lock();
        if progress.epoch == self.epoch {
            progress.pending -= 1;
            self.executable.read(&mut progress, device, results);
        }
    }
}
