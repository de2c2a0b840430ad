//! Runs one scenario from its file to its outcome.

mod dump;
mod origins;
mod skipped;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use spv_instrument_checker as checker;
use spv_instrument_core::Options;
use spv_instrument_report::{Checks, Failure, Line, Manifest, Notice, Severity, Temporaries};
use spv_instrument_runtime::Sizes;

use crate::error::{Place, Result, Stop};
use crate::file::ScenarioFile;
use crate::gpu::{Adapter, Device, Executor, Numbered, Scope};
use crate::judge::{Judge, Snapshot};
use crate::plan::{Library, Plan, StepPlan, layouts_of};
use crate::scenario::Scenario;
use crate::{Ending, Entry, Outcome};

/// How scenarios are run.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How shaders are instrumented. A scenario's `checks` replace these, unless these are none.
    pub options: Options,
    /// Checks that stay off even where a scenario names them.
    pub skip: Option<Checks>,
    /// How long a step may take. Without it, the scenario's `timeout` or `DEFAULT_TIMEOUT`.
    pub timeout: Option<Duration>,
    /// The sizes of the results buffers.
    pub sizes: Sizes,
    /// The most memory for following accesses, if not the default.
    pub shadow_bytes: Option<u32>,
    /// A folder for each step's results buffer and manifests.
    pub dump: Option<PathBuf>,
    /// Whether to write the golden pictures that are missing or differ.
    pub bless: bool,
    /// Whether a clean scenario must give the same results uninstrumented.
    pub compare: bool,
    /// Whether to count how often each block runs, whatever the checks are.
    pub coverage: bool,
    /// Whether this run follows one that hung. It then records each failure at once, and leaves endless loops.
    pub after_hang: bool,
    /// Whether to fill in the outcome's pictures and texts.
    pub details: bool,
}

/// How long a step may take when nothing says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// What a scenario is about to do, for a watcher that must survive the driver.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Progress {
    /// The step, or nothing while shaders and resources are prepared.
    pub step: Option<u32>,
    /// How long the device may take over it.
    pub timeout: Duration,
}

/// Runs the scenario file at `path`. An invalid shader can crash the driver, and a hung one
/// cannot be stopped, so call this in a process that can be spared.
pub fn run(
    path: &Path,
    adapter: &Adapter,
    settings: &Settings,
    progress: &mut dyn FnMut(Progress),
) -> Outcome {
    let file = match ScenarioFile::read(path) {
        Ok(file) => file,
        Err(message) => {
            let mut failure = Failure::new(message);
            failure.scenario = Some(path.display().to_string());
            return Outcome {
                ending: Ending::Refused(failure),
                ..Outcome::default()
            };
        }
    };
    let mut run = Run {
        file,
        adapter,
        settings,
        progress,
        timeout: DEFAULT_TIMEOUT,
        step: None,
        library: Library::default(),
        temporaries: Temporaries::default(),
        outcome: Outcome::default(),
    };
    run.outcome.ending = match run.all() {
        Ok(()) => Ending::Finished,
        Err(Stop::Mistake(place, message)) => {
            Ending::Refused(run.file.failure(message, None, place))
        }
        Err(Stop::Lacks(what)) => Ending::Skipped(what),
        Err(Stop::Failed(message)) => run.broken(message),
        Err(Stop::TimedOut) => run.broken(format!(
            "timed out: the step did not end within {:?}; if it is only slow, raise --timeout",
            run.timeout
        )),
    };
    run.outcome
}

struct Run<'a> {
    file: ScenarioFile<'a>,
    adapter: &'a Adapter,
    settings: &'a Settings,
    progress: &'a mut dyn FnMut(Progress),
    timeout: Duration,
    /// The step that is running.
    step: Option<(u32, Place)>,
    library: Library,
    temporaries: Temporaries,
    outcome: Outcome,
}

impl Run<'_> {
    fn all(&mut self) -> Result<()> {
        self.file.read_imports()?;
        let plan = self.plan(self.settings)?;
        self.describe_shaders(&plan);
        let checks = plan.steps.iter().map(StepPlan::active_checks);
        self.outcome.checks = checks.fold(Checks::NONE, Checks::with).iter().collect();
        let checked = self.execute(&plan, true);
        self.outcome
            .coverage
            .relocate(|name| self.outcome.paths.get(name));
        checked?.map_or(Ok(()), |checked| self.compare(&checked))
    }

    fn compare(&mut self, checked: &Snapshot) -> Result<()> {
        let mut settings = Settings {
            timeout: self.settings.timeout,
            ..Settings::default()
        };
        settings.options.checks = Checks::NONE;
        let plan = self.plan(&settings)?;
        if let Some(shader) = plan
            .steps
            .iter()
            .flat_map(|planned| &planned.shaders)
            .find(|shader| shader.stored_manifest().is_some())
        {
            self.note(Notice::new(format!(
                "--compare cannot run {} uninstrumented; name its original instead",
                shader.name
            )));
        }
        if let Some(bare) = self.execute(&plan, false)? {
            let place = plan
                .scenario
                .steps
                .last()
                .map(|step| step.place)
                .unwrap_or_default();
            for message in checked.differences(&bare) {
                self.outcome
                    .entries
                    .push(self.file.failure(message, None, place).into());
            }
        }
        Ok(())
    }

    fn plan(&mut self, settings: &Settings) -> Result<Plan> {
        let mut scenario = Scenario::parse(&self.file, None)?;
        if scenario.uses_names {
            let alive = || {
                (self.progress)(Progress {
                    step: None,
                    timeout: self.timeout,
                })
            };
            let layouts = layouts_of(&scenario, &mut self.library, alive)?;
            scenario = Scenario::parse(&self.file, Some(&layouts))?;
        }
        self.timeout = settings
            .timeout
            .or(scenario.timeout)
            .unwrap_or(DEFAULT_TIMEOUT);
        self.step = None;
        let alive = || {
            (self.progress)(Progress {
                step: None,
                timeout: self.timeout,
            })
        };
        Plan::new(scenario, self.adapter, settings, &mut self.library, alive)
    }

    fn announce(&mut self, step: u32, place: Place) {
        self.step = Some((step, place));
        (self.progress)(Progress {
            step: Some(step),
            timeout: self.timeout,
        });
    }

    /// Runs every step, and gives the results if they are to be compared.
    fn execute(&mut self, plan: &Plan, is_judged: bool) -> Result<Option<Snapshot>> {
        let steps = || plan.steps.iter();
        let mut options = self.settings.options.clone();
        // Some checks need state that is made with the device.
        options.checks = steps()
            .map(|planned| planned.checks)
            .fold(Checks::NONE, Checks::with);
        let checks = steps()
            .any(|planned| planned.manifests().next().is_some())
            .then(|| checker::Settings {
                options,
                strict: true,
                shadow_bytes: self
                    .settings
                    .shadow_bytes
                    .unwrap_or(checker::Settings::DEFAULT_SHADOW_BYTES),
                ignores_mappings: true,
                sizes: self.settings.sizes,
                dumps: self.settings.dump.is_some(),
                has_reserved_sets: steps().any(|planned| !planned.reserved_sets.is_empty()),
                ..Default::default()
            });
        let device = Device::new(self.adapter, &plan.needs, checks, self.timeout)?;
        let scope = Scope::new(&device);
        let executor = Executor::new(&scope, plan)?;
        let numbered = (0..).zip(plan.scenario.steps.iter().zip(&plan.steps));
        let numbered = Vec::from_iter(numbered.map(|(index, (step, planned))| Numbered {
            index,
            step,
            planned,
        }));
        for batch in numbered.chunk_by(|_, next| !next.step.has_barrier) {
            self.announce(batch[0].index, batch[0].step.place);
            if is_judged {
                self.judged_steps(plan, &executor, batch)?;
            } else {
                executor.run(batch).ended?;
            }
        }
        let is_compared = self.settings.compare && plan.scenario.compare && self.is_clean();
        is_compared
            .then(|| Snapshot::take(&plan.scenario.objects, &executor.resources))
            .transpose()
    }

    /// Runs steps that no barrier parts, and judges them once all are done.
    fn judged_steps(
        &mut self,
        plan: &Plan,
        executor: &Executor<'_>,
        batch: &[Numbered<'_>],
    ) -> Result<()> {
        let (mut executed, first) = (executor.run(batch), batch[0].index);
        if let Some((folder, dump)) = self
            .settings
            .dump
            .as_ref()
            .zip(executed.results.dumps.first())
        {
            dump::write(folder, self.file.path, batch, dump)?;
        }
        self.temporaries.filter(&mut executed.results.findings);
        self.outcome.coverage.merge(executed.results.coverage);
        let mut findings = vec![Vec::new(); batch.len()];
        for finding in executed.results.findings {
            findings[(finding.command.index.saturating_sub(first) as usize).min(batch.len() - 1)]
                .push(finding);
        }
        for (Numbered { step, planned, .. }, findings) in batch.iter().zip(&mut findings) {
            for finding in findings {
                (finding.scenario, finding.pipeline) =
                    (Some(self.file.name.clone()), Some(planned.name.clone()));
                self.outcome.entries.push(Entry {
                    line: finding.clone().into(),
                    expected: step.expect.iter().any(|each| each.covers(finding)),
                });
            }
        }
        executed
            .results
            .notices
            .into_iter()
            .for_each(|notice| self.note(notice));
        let mut shaders = batch.iter().flat_map(|each| &each.planned.shaders);
        let can_tell_more = !self.settings.after_hang
            && self.settings.options.checks != Checks::NONE
            && shaders.any(|shader| shader.stored_manifest().is_none());
        if can_tell_more && matches!(executed.ended, Err(Stop::TimedOut)) {
            self.outcome.hung_step = Some(first);
        }
        executed.ended?;
        for (
            &Numbered {
                index,
                step,
                planned,
            },
            findings,
        ) in batch.iter().zip(&findings)
        {
            for expectation in &step.expect {
                let mut judge = Judge {
                    objects: &plan.scenario.objects,
                    planned,
                    resources: &executor.resources,
                    findings,
                    settings: self.settings,
                    outcome: &mut self.outcome,
                };
                if let Some(message) = judge.judge(expectation)? {
                    self.outcome.entries.push(
                        self.file
                            .failure(message, Some(index), expectation.place)
                            .into(),
                    );
                }
            }
        }
        Ok(())
    }

    /// A guard changes the result of a faulty access, so only a run without one can be compared.
    fn is_clean(&self) -> bool {
        self.outcome.entries.iter().all(|entry| match &entry.line {
            Line::Finding(finding) => finding.severity == Severity::Info,
            line => !matches!(line, Line::Failure(_)),
        })
    }

    fn note(&mut self, mut notice: Notice) {
        notice.scenario = Some(self.file.name.clone());
        self.outcome.entries.push(notice.into());
    }

    /// Says what is not checked, and keeps what reports need to know about sources.
    fn describe_shaders(&mut self, plan: &Plan) {
        let mut seen = HashSet::new();
        for shader in plan.steps.iter().flat_map(|planned| &planned.shaders) {
            let Some(manifest) = shader
                .manifest
                .as_ref()
                .filter(|manifest| seen.insert((manifest.hash, &shader.name)))
            else {
                continue;
            };
            skipped::notices(manifest, &shader.name)
                .into_iter()
                .for_each(|notice| self.note(notice));
            self.outcome.coverage.add(manifest, &[]);
            origins::record(
                manifest,
                &shader.name,
                self.file.folder(),
                self.settings.details,
                &mut self.outcome,
            );
            if !self.settings.options.breakpoints.is_empty() {
                self.outcome.manifests.push(Manifest::clone(manifest));
            }
            if shader.stored_manifest().is_some() && self.settings.options.eager {
                self.note(Notice::new(format!(
                    "{} came instrumented: unless that was with --eager, an invocation reports only its first error, and a suppressed one can hide others",
                    shader.name
                )));
            }
        }
    }

    fn broken(&mut self, message: String) -> Ending {
        let (step, place) = self.step.unzip();
        self.outcome.entries.push(
            self.file
                .failure(message, step, place.unwrap_or_default())
                .into(),
        );
        Ending::Broken
    }
}
