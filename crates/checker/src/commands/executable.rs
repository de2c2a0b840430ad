//! A finished recording, and the reading of its results.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use ash::vk;
use parking_lot::Mutex;
use spv_instrument_report::{Finding, Gap, Gaps, Notice};
use spv_instrument_runtime::{AddressPin, Recording};

use crate::{
    capture::{Candidate, Copy},
    checks::{
        self, Origin,
        indirect_args::{Checked, Transfer},
        shadow::{Execution, Script, Shadow, Ticket, Tracing},
    },
    host::{Dump, Results, SubmissionId},
    names::Name,
    state::{Kind, LabelChange, LabelStack, Log, State},
};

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
    /// Whether it goes on with a pass that began elsewhere, and may write buffers once that has ended.
    pub resumes_outer_pass: bool,
    pub writes_after_outer_pass: bool,
    /// The copies of indirect arguments that must follow its pass: a secondary's, or a primary's.
    pub waiting: Vec<Transfer>,
    pub epilogue: Option<vk::CommandBuffer>,
    pub label_change: LabelChange,
    pub script: Arc<Script>,
    /// Its commands as they would be captured, the copies that it makes for them, and those that it leaves to its primary.
    pub candidates: Vec<Arc<Candidate>>,
    pub _copies: Vec<Arc<Copy>>,
    pub waiting_copies: Vec<Arc<Copy>>,
    /// The secondaries that it executes, each with the labels at that place.
    pub secondaries: Vec<(LabelChange, Arc<Self>)>,
    /// These two count its secondaries too.
    pub gaps: Gaps,
    pub has_checks: bool,

    pub progress: Mutex<Progress>,
}

#[derive(Default)]
pub struct Progress {
    log: Log,
    /// `None` if no command has a block, or arguments to judge.
    recording: Option<Recording>,
    arguments: Checked,
    /// The executions that are not known to be done.
    pending: u32,
    /// Rises when they all turn out to be, which makes their [`Run`]s stale.
    epoch: u64,
    /// The labels around the latest execution.
    outer: LabelStack,
    submission: SubmissionId,
    /// When to read the running executions next, once they have written anything.
    next_look: Option<Instant>,
    tracing: Option<Tracing>,
    /// The findings of draws whose copies may not be made yet.
    to_capture: Vec<(Arc<Candidate>, Finding)>,
    /// That of its latest submission.
    ticket: Option<Ticket>,
}

impl Progress {
    pub fn new(log: Log, recording: Option<Recording>, arguments: Checked) -> Self {
        Self {
            log,
            recording,
            arguments,
            ..Self::default()
        }
    }

    fn prepare(&mut self, state: &State) -> Option<AddressPin> {
        let (pin, prepared) = self.recording.as_mut()?.prepare();
        if let Err(error) = prepared {
            let message =
                format!("some work runs without its printf area or its table of buffers: {error}");
            state
                .context
                .observer
                .notice(Notice::of_gap(Gap::CheckOff, message));
        }
        Some(pin)
    }

    /// Puts findings, which are in command order, in the application's terms.
    fn explain(&self, state: &State, findings: &mut [Finding]) {
        let (log, mut labels_at) = (&self.log, self.log.labels.replay(self.outer.clone()));
        for finding in findings {
            finding.command.labels = labels_at(finding.command.index);
            if let Some((shaders, stage)) = log.origin(finding) {
                finding.shader.name = stage.name.get().or(finding.shader.name.take());
                finding.pipeline = shaders
                    .name
                    .get()
                    .filter(|_| shaders.kind != Kind::ShaderObject);
                checks::explain(
                    finding,
                    &Origin {
                        state,
                        log,
                        shaders,
                        stage,
                    },
                );
            }
        }
    }
}

/// One execution.
#[derive(Clone)]
pub struct Run {
    executable: Arc<Executable>,
    epoch: u64,
    _pin: Arc<AddressPin>,
}

impl Executable {
    /// Notes that it and its secondaries are being submitted.
    pub fn start(
        self: &Arc<Self>,
        state: &State,
        submission: SubmissionId,
        outer: &LabelStack,
        runs: &mut Vec<Run>,
    ) {
        let mut progress = self.progress.lock();
        if let Some(pin) = progress.prepare(state) {
            progress.pending += 1;
            progress.submission = submission;
            progress.outer.clone_from(outer);
            runs.push(Run {
                executable: Arc::clone(self),
                epoch: progress.epoch,
                _pin: Arc::new(pin),
            });
        }
        drop(progress);
        for (change, secondary) in &self.secondaries {
            let mut outer = outer.clone();
            outer.apply(change);
            secondary.start(state, submission, &outer, runs);
        }
    }

    /// Gives it and its secondaries a log. Call it after [`start`](Self::start).
    pub fn trace(
        &self,
        state: &State,
        shadow: &Shadow,
        ticket: &Ticket,
        outer: LabelStack,
    ) -> Execution {
        let mut touched = Arc::default();
        {
            let progress = &mut *self.progress.lock();
            progress.ticket = Some(ticket.clone());
            if let Some((recording, runtime)) = progress
                .recording
                .as_mut()
                .zip(state.context.runtime())
                .filter(|_| !self.script.traced.is_empty())
            {
                touched = progress
                    .tracing
                    .get_or_insert_with(|| Tracing::new(shadow, runtime, &self.script, recording))
                    .add_execution();
            }
        }
        let secondaries = self.secondaries.iter().map(|(change, secondary)| {
            let mut outer = outer.clone();
            outer.apply(change);
            secondary.trace(state, shadow, ticket, outer)
        });
        Execution {
            script: Arc::clone(&self.script),
            name: Arc::clone(&self.name),
            secondaries: secondaries.collect(),
            outer: Arc::new(outer),
            touched,
        }
    }

    /// Its latest submission, which is over if the application now resets it or submits it alone.
    pub fn take_ticket(&self) -> Option<Ticket> {
        self.progress.lock().ticket.take()
    }

    /// Reads what must be done because it is being submitted again, though the checker did not see
    /// the application learn that.
    pub fn settle_for_submit(&self, state: &State, results: &mut Results) {
        if !self.simultaneous {
            self.settle(&mut self.progress.lock(), state, results);
        }
        for (_, secondary) in &self.secondaries {
            secondary.settle_for_submit(state, results);
        }
    }

    pub fn is_pending(&self) -> bool {
        self.progress.lock().pending > 0
    }

    /// Reads what is left, and gives up its memory.
    pub fn retire(&self, state: &State, results: &mut Results) -> Log {
        let mut progress = self.progress.lock();
        self.settle(&mut progress, state, results);
        progress.recording = None;
        progress.arguments = Checked::default();
        std::mem::take(&mut progress.log)
    }

    fn settle(&self, progress: &mut Progress, state: &State, results: &mut Results) {
        if progress.pending > 0 {
            results.finished += std::mem::take(&mut progress.pending);
            progress.epoch += 1;
            self.read(progress, state, results);
        }
    }

    fn read(&self, progress: &mut Progress, state: &State, results: &mut Results) {
        let Some(recording) = &mut progress.recording else {
            return;
        };
        let mut readback = match progress.pending {
            0 => {
                progress.next_look = None;
                if let Some(tracing) = progress.tracing.take() {
                    tracing.finish(state, (&self.script, &progress.log), recording);
                }
                if state.context.settings.dumps {
                    let manifests = Vec::from_iter(recording.manifests().cloned());
                    let dump = |words: &[u32]| Dump {
                        words: words.to_vec(),
                        manifests: manifests.clone(),
                    };
                    results.dumps.extend(recording.raw_words().map(dump));
                }
                recording.read()
            }
            _ => recording.peek(),
        };
        if !progress.arguments.is_empty() {
            match progress.pending {
                0 => progress.arguments.read(state, &mut readback.findings),
                _ => progress.arguments.peek(state, &mut readback.findings),
            }
            readback
                .findings
                .sort_by_key(|finding| finding.command.index);
        }
        if !readback.findings.is_empty() {
            progress.explain(state, &mut readback.findings);
            let name = self.name.get();
            for finding in &mut readback.findings {
                finding.command.buffer.clone_from(&name);
            }
        }
        for finding in &readback.findings {
            if let Ok(place) = self
                .candidates
                .binary_search_by_key(&finding.command.index, |candidate| candidate.index)
            {
                progress
                    .to_capture
                    .push((Arc::clone(&self.candidates[place]), finding.clone()));
            }
        }
        let is_done = progress.pending == 0;
        results
            .to_capture
            .extend(progress.to_capture.extract_if(.., |(candidate, _)| {
                is_done || candidate.kind.name().contains("Dispatch")
            }));
        results.submission = progress.submission;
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

    /// Gives it the address table as it now stands.
    pub fn refresh(&self, state: &State) {
        let mut progress = self.executable.progress.lock();
        if progress.epoch == self.epoch && progress.pending > 0 {
            // The pin that it started with keeps later tables too.
            drop(progress.prepare(state));
        }
    }

    /// Reads the results so far, of an execution that may still be running.
    pub fn peek(&self, state: &State) -> Option<Results> {
        let mut progress = self.executable.progress.lock();
        (progress.epoch == self.epoch && progress.pending > 0)
            .then(|| self.read(&mut progress, state))
    }

    /// Like [`peek`](Self::peek), for work of which nothing is known. Unless `is_last_chance`, it
    /// first gives the work time to end, and leaves the application most of the time between looks.
    pub fn watch(&self, state: &State, is_last_chance: bool) -> Option<Results> {
        let (mut progress, start) = (self.executable.progress.lock(), Instant::now());
        let is_dirty = progress.recording.as_ref().is_some_and(Recording::is_dirty)
            || progress.arguments.has_news(state);
        if progress.epoch != self.epoch || progress.pending == 0 || !is_dirty {
            return None;
        }
        let is_due = *progress.next_look.get_or_insert(start + PATIENCE) <= start || is_last_chance;
        is_due.then(|| {
            let mut results = self.read(&mut progress, state);
            for finding in &mut results.findings {
                finding.hits = None;
            }
            progress.next_look = Some(Instant::now() + PATIENCE.max(4 * start.elapsed()));
            results
        })
    }

    fn read(&self, progress: &mut Progress, state: &State) -> Results {
        let mut results = Results::default();
        self.executable.read(progress, state, &mut results);
        results
    }

    /// Its command buffer and pipelines, in the application's terms.
    pub fn describe(&self) -> String {
        let progress = self.executable.progress.lock();
        let shaders = progress
            .log
            .describe_shaders(progress.outer.clone())
            .join(", ");
        match self.executable.name.get() {
            Some(name) => format!("command buffer `{name}` with {shaders}"),
            None => format!("a command buffer with {shaders}"),
        }
    }

    /// Reads the results of an execution that is done.
    pub fn finish(self, state: &State, results: &mut Results) {
        let mut progress = self.executable.progress.lock();
        if progress.epoch == self.epoch {
            progress.pending -= 1;
            results.finished += 1;
            self.executable.read(&mut progress, state, results);
        }
    }
}
