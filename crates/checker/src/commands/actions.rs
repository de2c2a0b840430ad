//! Gives a draw block to each command that runs an instrumented shader.

use std::{fmt::Display, sync::Arc};

use spv_instrument_report::{CommandKind, Draw, Gap, Notice};
use spv_instrument_runtime::{Binding, Recording};

use super::recorder::{Contents, Recorder};
use crate::{
    checks::{self, Command, vertex_fetch},
    context::Context,
    state::{Point, Variant},
};

const NAMED_LIKE_HASH: &str =
    "`only` matches a name, but was taken for a shader's hash; write one of its digits as [N]";

/// A command that runs shaders.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// A draw that fetches vertices, with its `firstInstance` or else 0.
    Fetching(CommandKind, u32),
    Other(CommandKind, Point),
    /// Generated commands, with the end of the bytes that they push.
    Generated(CommandKind, Point, u32),
    /// The same, where their state must be what they were preprocessed with.
    Preprocessed(Point, u32),
    /// A command that is newer than the checker, with the reason to give.
    Unknown(Point, &'a str),
}

impl Recorder {
    /// Records what must come just before the application's command.
    ///
    /// # Safety
    /// The command is valid here.
    #[inline(never)]
    pub unsafe fn prepare(&mut self, action: Action<'_>) {
        let (point, push_end) = match action {
            Action::Fetching(..) => (Point::Graphics, 0),
            Action::Other(_, point) | Action::Unknown(point, _) => (point, 0),
            Action::Generated(_, point, push_end) => (point, push_end),
            Action::Preprocessed(point, _) => (point, u32::MAX),
        };
        let variant = self.choose_variant(point, push_end);
        let binding = self.add_command(action, point, variant);
        if self.state.context.has_shadow() {
            let kind = match action {
                Action::Fetching(kind, _)
                | Action::Other(kind, _)
                | Action::Generated(kind, ..) => Some(kind),
                _ => None,
            };
            self.script_shaders(kind, point, binding.is_some());
        }
        self.contents.next_command = self.contents.next_command.saturating_add(1);
        // SAFETY: the command buffer is recording.
        unsafe { self.push_for(point, variant, binding) };
        if let Action::Generated(.., push_end) | Action::Preprocessed(_, push_end) = action {
            self.bound.constants.overwrite(0..push_end as usize);
        }
    }

    /// Writes the command's draw block, if it is to be checked.
    #[inline(always)]
    fn add_command(
        &mut self,
        action: Action<'_>,
        point: Point,
        variant: Variant,
    ) -> Option<Binding> {
        let (context, contents) = (&self.state.context, &mut self.contents);
        let command = Command {
            state: &self.state,
            bound: &self.bound,
            log: &contents.log,
            point,
            traced: contents.draft.script.traced.len(),
        };
        let (shaders, index) = (command.shaders(), contents.next_command);
        let modules = shaders.modules();
        if let Action::Unknown(_, reason) = action {
            return contents.leave_unchecked(context, &reason);
        } else if contents.has_panicked {
            return contents.leave_unchecked(context, &"a bug in spv-instrument came before them");
        } else if context.settings.only.is_some() {
            let is_left_out = shaders.iter().any(|shaders| shaders.is_left_out);
            if !shaders.iter().any(|shaders| shaders.is_selected()) {
                contents.counts.commands_filtered += u64::from(is_left_out || !modules.is_empty());
                return None;
            } else if is_left_out
                && !shaders.iter().any(|shaders| {
                    shaders.selected_by_hash || shaders.is_selected() && !shaders.is_left_out
                })
            {
                return contents.leave_unchecked(context, &NAMED_LIKE_HASH);
            }
            contents.counts.commands_selected += 1;
        }
        if shaders.has_unchecked {
            contents.gaps.insert(Gap::UncheckedPipeline);
        }
        if modules.is_empty() {
            return None;
        }
        let mut draw = match action {
            Action::Preprocessed(..) | Action::Unknown(..) => {
                return contents.leave_unchecked(context, &"they were preprocessed");
            }
            _ if variant == Variant::Plain => {
                return contents.leave_unchecked(
                    context,
                    &"no address could be pushed for them without changing what they do",
                );
            }
            Action::Fetching(kind, first_instance) => {
                let mut draw = Draw::new(kind, index, &[]);
                (draw.fetches, draw.first_instance) =
                    (self.fetch_limits.of(&command), first_instance);
                draw
            }
            Action::Generated(kind, ..) => {
                contents
                    .gaps
                    .extend(vertex_fetch::gap_of_generated(&command));
                Draw::new(kind, index, &[])
            }
            Action::Other(kind, _) => Draw::new(kind, index, &[]),
        };
        draw.displaced = self
            .bound
            .constants
            .read(point, shaders.first()?.push_offset);

        draw.sets = self
            .bound
            .sets
            .rows(point)
            .get(..shaders.set_count)
            .unwrap_or_default();
        let runtime = context.runtime()?;
        let recording = contents
            .recording
            .get_or_insert_with(|| Recording::new(runtime));
        let binding = match recording.push_with_inputs(&draw, modules, &|module, input| {
            checks::input(&command, module, input)
        }) {
            Ok(binding) => binding,
            Err(error) => return contents.leave_unchecked(context, &error),
        };
        let shaders = &mut self.bound.shaders[point as usize];
        if !std::mem::replace(&mut shaders.logged, true) {
            contents
                .log
                .shaders
                .extend(shaders.iter().map(|shaders| (index, Arc::clone(shaders))));
        }
        Some(binding)
    }
}

impl Contents {
    #[cold]
    fn leave_unchecked(&mut self, context: &Context, why: &dyn Display) -> Option<Binding> {
        self.counts.commands_unchecked += 1;
        self.gaps.insert(Gap::UncheckedCommand);
        context
            .observer
            .notice(Notice::new(format!("some commands run unchecked: {why}")));
        context.observer.flush();
        None
    }
}
