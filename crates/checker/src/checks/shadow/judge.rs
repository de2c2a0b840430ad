//! Plays one execution's events against the history, and gathers what is found.

use std::sync::Arc;

use ash::vk;
use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_report::{Check, Checks, Finding, Gap, Notice};

use super::{
    findings::Actor,
    footprint::Footprint,
    history::History,
    order::{Clock, Lanes, Moment, Stage},
    races::Races,
    script::{Command, Covers, Dependency, Event, Execution, Loss, Touched},
    sweep::CELL_BYTES,
    unwritten::Written,
};
use crate::host::Results;

pub struct Judge {
    checks: Checks,
    /// The bytes that the history may take, and so may the work on one command.
    share: usize,
    pub history: History,
    pub written: Written,
    pub queues: Vec<Lanes>,
    /// What the host knows to be over.
    pub over: Clock,
    events: FxHashMap<vk::Event, Clock>,
    /// The numbers of the latest command, execution and submission.
    pub position: u64,
    execution: u64,
    pub submission: u64,
}

impl Judge {
    pub fn new(checks: Checks, share: usize) -> Self {
        let (history, written, queues, over, events) = Default::default();
        Self {
            checks,
            share,
            history,
            written,
            queues,
            over,
            events,
            position: 0,
            execution: 0,
            submission: 0,
        }
    }

    pub fn run(&mut self, queue: usize, execution: &Execution, results: &mut Results) {
        let (nothing, mut secondaries) = (Touched::default(), execution.secondaries.iter());
        let touched = execution.touched.get().map_or(&nothing, |touched| touched);
        touched.loss.inspect(|&loss| self.lose(loss, results));
        if touched.lost_writes {
            self.written.write_everything();
        }
        self.execution += 1;
        let number = self.execution;
        for event in &execution.script.events {
            match event {
                Event::Command(command) => {
                    let traced = touched
                        .footprints
                        .get(command.traced.clone())
                        .unwrap_or_default();
                    let footprints =
                        Vec::from_iter(command.own.iter().chain(traced.iter().flatten()));
                    let known = results.findings.len();
                    if !footprints.is_empty() {
                        self.command(
                            queue,
                            Arc::new(self.actor(command, execution, number)),
                            footprints,
                            results,
                        );
                    }
                    if let Some(candidate) = &command.candidate {
                        results.to_capture.extend(
                            results.findings[known..]
                                .iter()
                                .map(|finding| (Arc::clone(candidate), finding.clone())),
                        );
                    }
                }
                Event::Barrier(events, dependencies) => self.barrier(queue, events, dependencies),
                &Event::Signal(event, stages) => {
                    _ = self.events.insert(
                        event,
                        self.queues[queue].first_scope(queue, stages, self.position),
                    )
                }
                Event::Written(region) => self.written.write(region.space, [region.range.clone()]),
                Event::UnseenWrites if self.written.write_everything() => {
                    let mut notice = Notice::new(
                        "all buffer memory so far counts as written, since some shaders run without logging their writes",
                    );
                    notice.check = Some(Check::Uninitialized);
                    results.notices.push(notice);
                }
                Event::UnseenWrites => {}
                Event::Secondary => {
                    _ = secondaries
                        .next()
                        .inspect(|secondary| self.run(queue, secondary, results))
                }
            }
        }
    }

    pub fn tidy(&mut self, results: &mut Results) {
        if !self.history.tidy(&self.over, self.share) {
            self.lose(Loss::Memory, results);
        }
    }

    fn actor(&self, command: &Command, execution: &Execution, number: u64) -> Actor {
        Actor {
            name: command.name,
            index: command.index,
            labels: (Arc::clone(&execution.outer), Arc::clone(&command.labels)),
            buffer: Arc::clone(&execution.name),
            shaders: command.shaders.clone(),
            submission: self.submission,
            execution: number,
        }
    }

    fn barrier(&mut self, queue: usize, events: &[vk::Event], dependencies: &[Dependency]) {
        let scope = |dependency: &Dependency| match events {
            [] => self.queues[queue].first_scope(queue, dependency.source, self.position),
            _ => events
                .iter()
                .filter_map(|event| self.events.get(event))
                .fold(Clock::default(), |mut all, more| {
                    all.join(more);
                    all
                }),
        };
        for (dependency, scope) in dependencies
            .iter()
            .zip(Vec::from_iter(dependencies.iter().map(scope)))
        {
            self.queues[queue].wait(dependency.destination, &scope);
            match &dependency.covers {
                Covers::Nothing => {}
                Covers::Part(space, range) => self.history.make_visible(*space, range, &scope),
                Covers::Everything => self.history.visible.join(&scope),
            }
        }
    }

    fn command(
        &mut self,
        queue: usize,
        actor: Arc<Actor>,
        mut footprints: Vec<&Arc<Footprint>>,
        results: &mut Results,
    ) {
        let (most, mut found, mut is_sure) = (self.share / CELL_BYTES, Vec::new(), true);
        self.position += 1;
        footprints.sort_by_key(|footprint| footprint.region.space);
        for shared in footprints.chunk_by(|a, b| a.region.space == b.region.space) {
            let uses = self.written.run(
                shared[0].region.space,
                &Vec::from_iter(shared.iter().map(|footprint| &***footprint)),
                most,
            );
            found.extend(
                uses.found
                    .into_values()
                    .map(|(place, touch)| actor.unwritten(touch, place)),
            );
            is_sure &= !uses.is_in_doubt;
        }
        footprints.retain(|footprint| {
            footprint
                .access()
                .map_or(self.checks.contains(Check::BufferRace), |access| {
                    access.race_site.is_some()
                })
        });
        // Data can flow from one graphics stage to the next, so only each one's own invocations are compared.
        let party = |footprint: &Footprint| {
            let site = footprint
                .site
                .as_ref()
                .filter(|_| footprint.stage != Stage::VertexInput)?;
            Some((
                footprint.region.space,
                (footprint.stage != Stage::Rays).then(|| site.module.entry().stage as u32),
            ))
        };
        footprints.sort_by_key(|footprint| party(footprint));
        for rivals in footprints.chunk_by(|a, b| party(a) == party(b)) {
            if party(rivals[0]).is_some()
                && rivals.iter().any(|footprint| footprint.operation.writes())
            {
                let races = Races::within(
                    &Vec::from_iter(rivals.iter().map(|footprint| &***footprint)),
                    most,
                );
                is_sure &= !races.is_in_doubt;
                found.extend(
                    races
                        .found
                        .into_values()
                        .map(|race| actor.race_within(race)),
                );
            }
        }
        for footprint in &footprints {
            let before = self.queues[queue].before(footprint.stage);
            is_sure &= self
                .history
                .compare(footprint, before, most, |earlier, race| {
                    found.push(actor.race_between(
                        race,
                        earlier,
                        queue,
                        before.has_passed(earlier.moment),
                    ));
                });
        }
        for footprint in footprints {
            let moment = Moment {
                queue,
                stage: footprint.stage,
                position: self.position,
            };
            self.history
                .add(Arc::clone(footprint), Arc::clone(&actor), moment);
        }
        results.findings.extend(one_for_each_site(found));
        if !is_sure {
            self.lose(Loss::Memory, results);
        }
        self.tidy(results);
    }

    fn lose(&self, loss: Loss, results: &mut Results) {
        let (gap, why) = match loss {
            Loss::Memory => (
                Gap::ResultsLost,
                "shadow memory is full; raise --shadow-bytes",
            ),
            Loss::Descriptors => (
                Gap::CheckOff,
                "it cannot be told what a descriptor holds, as the host cannot read its descriptor buffer or heap",
            ),
            Loss::Simultaneous => (
                Gap::CheckOff,
                "executions of one command buffer that are pending together cannot be told apart",
            ),
        };
        let mut notice = Notice::of_gap(
            gap,
            format!("some accesses to buffers and images are not checked: {why}"),
        );
        notice.check = [Check::BufferRace, Check::Uninitialized]
            .into_iter()
            .find(|&check| self.checks.contains(check));
        if !results.notices.contains(&notice) {
            results.notices.push(notice);
        }
    }
}

/// An instruction has a footprint for each descriptor, and a copy for each region.
fn one_for_each_site(mut found: Vec<Finding>) -> Vec<Finding> {
    found.sort_by_key(|finding| {
        (
            finding.instruction.number,
            std::cmp::Reverse(finding.severity),
        )
    });
    let mut seen = FxHashSet::default();
    found.retain(|finding| {
        let rival = finding.values.contains_key("other_command");
        seen.insert((
            finding.check,
            finding.shader.instrumented_hash,
            finding.site,
            rival,
        ))
    });
    found
}
