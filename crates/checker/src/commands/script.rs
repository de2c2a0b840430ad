//! Writes down what a command buffer does to memory, for `buffer-race` and `uninitialized`.

use std::{cell::OnceCell, sync::Arc};

use ash::vk;
use spv_instrument_report::{CommandKind, trace::Operation};

use super::recorder::Recorder;
use crate::{
    checks::{
        indirect_args::Indirect,
        shadow::{
            Command, Covers, Dependency, Event, Footprint, Region, Script, Stage, Stages, Traced,
        },
    },
    state::{LabelChange, Mode, Place, Point, RenderPass, State, SubpassDependency},
};

#[derive(Default)]
pub(super) struct Draft {
    pub script: Script,
    /// The labels as they stand, until they change.
    pub labels: OnceCell<Arc<LabelChange>>,
    transfers: u32,
    /// The render pass, and the subpass that it is in.
    pass: Option<(Arc<RenderPass>, u32)>,
}

impl Recorder {
    /// Adds what `event` gives, if accesses are followed at all.
    #[inline]
    pub fn script(&mut self, event: impl FnOnce(&State) -> Option<Event>) {
        if self.state.context.has_shadow() {
            self.contents.draft.script.events.extend(event(&self.state));
        }
    }

    pub fn transfer(
        &mut self,
        name: &'static str,
        footprints: impl FnOnce(&State) -> Vec<Footprint>,
    ) {
        self.note_transfer();
        if self.state.context.has_shadow() {
            let (own, index) = (
                footprints(&self.state).into_iter().map(Arc::new).collect(),
                self.contents.draft.transfers,
            );
            self.contents.draft.transfers = index.saturating_add(1);
            let command = Command {
                own,
                ..self.scripted(name, index)
            };
            self.contents
                .draft
                .script
                .events
                .push(Event::Command(command));
        }
    }

    fn scripted(&self, name: &'static str, index: u32) -> Command {
        let labels = self
            .contents
            .draft
            .labels
            .get_or_init(|| Arc::new(self.contents.log.labels.change()));
        Command {
            name,
            index,
            labels: Arc::clone(labels),
            shaders: None,
            candidate: None,
            own: Vec::new(),
            traced: 0..0,
        }
    }

    /// Adds the command that is being prepared. Its shaders log only if it `has_block`.
    #[inline(never)]
    pub(super) fn script_shaders(
        &mut self,
        kind: Option<CommandKind>,
        point: Point,
        has_block: bool,
    ) {
        let (shaders, mut command) = (
            &self.bound.shaders[point as usize],
            self.scripted(
                kind.map_or("a command", CommandKind::name),
                self.contents.next_command,
            ),
        );
        let is_silent = !has_block && !shaders.modules().is_empty();
        let script = &mut self.contents.draft.script;
        if kind.is_none()
            || is_silent
            || shaders.has_unchecked
            || shaders.iter().any(|shaders| shaders.has_unseen_writes)
        {
            script.events.push(Event::UnseenWrites);
        }
        command.shaders = shaders.iter().next().cloned();
        command.traced.start = script.traced.len();
        for module in shaders
            .modules()
            .iter()
            .filter(|module| has_block && !module.manifest().trace.accesses.is_empty())
        {
            let is_generated = matches!(
                kind,
                Some(
                    CommandKind::ExecuteGeneratedCommands | CommandKind::ExecuteGeneratedCommandsNv
                )
            );
            let attributes = self
                .bound
                .attributes(if is_generated {
                    &[]
                } else {
                    &module.entry().vertex_inputs
                })
                .into_iter();
            script.traced.push(Traced {
                module: Arc::clone(module),
                name: shaders
                    .stage_of(module)
                    .map(|stage| Arc::clone(&stage.name))
                    .unwrap_or_default(),
                sets: self.bound.sets.rows(point).to_vec(),
                heap: self.bound.heaps[0].filter(|_| self.bound.mode == Some(Mode::Heaps)),
                attributes: attributes
                    .filter_map(|(start, binding, attribute)| {
                        Some((
                            Region::at(&self.state, start?, binding.size)?,
                            binding,
                            attribute,
                        ))
                    })
                    .collect(),
            });
        }
        command.traced.end = script.traced.len();
        script.events.push(Event::Command(command));
    }

    /// Adds the arguments of the last command. With a count buffer, only the first draw is taken to exist.
    pub(super) fn script_arguments(&mut self, bytes: u64, indirect: Indirect) {
        let draws = if indirect.count.is_some() {
            indirect.draws.min(1)
        } else {
            indirect.draws
        };
        self.script_read(
            Stage::Indirect,
            (indirect.first, 0),
            bytes,
            [indirect.stride as u32, draws],
        );
        indirect
            .count
            .inspect(|&count| self.script_read(Stage::Indirect, (count, 0), 4, [0, 1]));
    }

    #[inline(never)]
    pub(super) fn script_indices(&mut self, [count, instances, first]: [u32; 3]) {
        if let Some(indices) = self.bound.indices {
            let [skipped, bytes] = [first, count].map(|count| u64::from(count) * indices.width);
            self.script_read(
                Stage::VertexInput,
                (indices.start, skipped),
                bytes,
                [0, instances.min(1)],
            );
        }
    }

    /// A command that a condition may discard is not known to read anything.
    fn script_read(
        &mut self,
        stage: Stage,
        (place, skipped): (Place, u64),
        bytes: u64,
        run: [u32; 2],
    ) {
        let (arguments, last) = (
            &self.contents.arguments,
            self.contents.draft.script.events.last_mut(),
        );
        if let Some(Event::Command(command)) =
            last.filter(|_| arguments.condition.is_none() && !arguments.inherits_condition)
            && let Some(mut region) = Region::at(&self.state, place, u64::MAX)
        {
            region.range.start = region.range.start.saturating_add(skipped);
            command.own.push(Arc::new(Footprint::of_command(
                region,
                (Operation::Read, stage),
                bytes,
                run,
            )));
        }
    }

    pub fn begin_subpasses(&mut self, pass: vk::RenderPass) {
        if self.state.context.reads_descriptors() {
            self.contents.draft.pass = self.state.render_passes.get(pass).map(|pass| (pass, 0));
            self.enter_subpass(|_| 0);
        }
    }

    /// `next` gives the subpass that follows, which is `VK_SUBPASS_EXTERNAL` at the end.
    pub fn enter_subpass(&mut self, next: impl FnOnce(u32) -> u32) {
        if let Some((pass, last)) = self.contents.draft.pass.take() {
            let subpass = next(last);
            let leading = pass
                .dependencies
                .iter()
                .filter(|([from, to], _)| *to == subpass && from != to);
            let describe = |&(_, [source, destination]): &SubpassDependency| Dependency {
                source: Stages::source(source),
                destination: Stages::destination(destination),
                covers: Covers::Everything,
            };
            self.script(|_| Some(Event::Barrier(Vec::new(), leading.map(describe).collect())));
            self.capture_subpass(&pass, subpass);
            self.contents.draft.pass = Some((pass, subpass));
        }
    }
}
