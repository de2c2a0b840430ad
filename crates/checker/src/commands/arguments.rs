//! Finds the places in a command buffer at which indirect arguments can be copied.
//!
//! No copy may go inside a render pass, or between a suspended and a resumed one. So a secondary
//! command buffer leaves its copies to the primary, and a primary that ends in a suspended pass puts
//! them in an epilogue: a command buffer of their own, which is submitted after the pass's last.

use std::{mem::take, sync::atomic::Ordering::Relaxed};

use ash::vk::{self, Handle};
use spv_instrument_report::{CommandKind, Gap, Notice};

use super::{
    actions::Action,
    executable::{Executable, Suspension},
    recorder::Recorder,
};
use crate::{
    capture::Work,
    checks::{
        Command,
        indirect_args::{self, Checked, Condition, Indirect, Transfer},
    },
    context::Context,
    state::Point,
};

const OVERWRITTEN: &str =
    "their render pass ends in another command buffer, which may then overwrite them";

/// What a recording knows of its render passes, and of the arguments that it has still to copy.
#[derive(Default)]
pub(super) struct Arguments {
    pub is_on: bool,
    pub checked: Checked,
    /// The copies that wait for the pass to end.
    pub waiting: Vec<Transfer>,
    pub condition: Option<Condition>,
    /// Whether a primary command buffer may run it under a condition of its own.
    pub inherits_condition: bool,
    pub pass: Pass,
    /// The index of the first command after a pass that began in another command buffer.
    after_outer_pass: Option<u32>,
    /// Whether a transfer has come since.
    has_later_transfer: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Pass {
    #[default]
    Outside,
    /// Within one, or between its parts.
    Own,
    /// The same, where it began in another command buffer.
    Outer,
}

impl Arguments {
    pub fn resumes_outer_pass(&self) -> bool {
        self.pass == Pass::Outer || self.after_outer_pass.is_some()
    }

    /// Whether what comes after the end of an outer pass could write to a buffer.
    pub fn writes_after_outer_pass(&self, next_command: u32) -> bool {
        self.after_outer_pass
            .is_some_and(|first| self.has_later_transfer || first < next_command)
    }
}

impl Recorder {
    /// Like [`prepare`](Self::prepare), for a command that reads `indirect`.
    ///
    /// # Safety
    /// The command is valid here.
    pub unsafe fn prepare_indirect(&mut self, action: Action<'_>, indirect: Indirect) {
        // SAFETY: the command is valid here.
        unsafe { self.prepare(action) };
        let (kind, point) = match action {
            Action::Fetching(kind, _) => (kind, Point::Graphics),
            Action::Other(kind, point) => (kind, point),
            _ => return,
        };
        if self.state.context.has_shadow() {
            self.script_arguments(indirect_args::argument_bytes(kind), indirect);
        }
        self.add_arguments(point, |checked, command, index, condition| {
            checked.add_indirect(command, (kind, index), condition, indirect)
        });
        let work = || {
            if point == Point::RayTracing {
                Work::TRACE
            } else {
                Work::Indirect(indirect)
            }
        };
        // SAFETY: the command is about to be recorded.
        unsafe { self.capture(kind, point, work) };
        if self.contents.arguments.pass == Pass::Outside && point != Point::Graphics {
            // SAFETY: the command buffer is recording, outside any pass.
            unsafe { self.copy_arguments() };
        }
    }

    /// Call it after [`prepare`](Self::prepare), with the members of a `VkDrawIndexedIndirectCommand`
    /// for a direct draw, and its number in a multi-draw.
    #[inline]
    pub fn check_indices(&mut self, kind: CommandKind, words: [u32; 5], draw: Option<u32>) {
        if self.state.context.has_shadow() {
            self.script_indices([words[0], words[1], words[2]]);
        }
        if indirect_args::overruns(self.bound.indices.as_ref(), [words[0], words[1], words[2]]) {
            self.add_arguments(Point::Graphics, |checked, command, index, condition| {
                checked.add_direct(command, (kind, index), condition, words, draw)
            });
        }
    }

    pub const fn set_condition(&mut self, condition: Option<Condition>) {
        self.contents.arguments.condition = condition;
    }

    pub(super) const fn note_transfer(&mut self) {
        let arguments = &mut self.contents.arguments;
        arguments.has_later_transfer |= arguments.after_outer_pass.is_some();
    }

    pub fn begin_pass(&mut self, flags: vk::RenderingFlags) {
        let (contents, resumes) = (
            &mut self.contents,
            flags.contains(vk::RenderingFlags::RESUMING),
        );
        if flags.contains(vk::RenderingFlags::SUSPENDING) {
            contents.suspension = Suspension::Suspended;
        } else if resumes {
            contents.suspension = Suspension::Resumed;
        }
        if contents.arguments.pass == Pass::Outside {
            contents.arguments.pass = if resumes { Pass::Outer } else { Pass::Own };
        }
    }

    /// # Safety
    /// The command that ends or suspends the pass has just been recorded.
    pub unsafe fn end_pass(&mut self) {
        let contents = &mut self.contents;
        if contents.suspension != Suspension::Suspended {
            if take(&mut contents.arguments.pass) == Pass::Outer {
                contents
                    .arguments
                    .after_outer_pass
                    .get_or_insert(contents.next_command);
            }
            // SAFETY: the pass has ended.
            unsafe {
                self.copy_arguments();
                self.capture_after_pass();
            }
        }
    }

    /// Takes over the copies that a secondary command buffer could not make.
    pub(super) fn follow_secondary(&mut self, secondary: &Executable) {
        let arguments = &self.contents.arguments;
        let resumes = secondary.resumes_outer_pass;
        if secondary.writes_after_outer_pass
            && (!arguments.waiting.is_empty() || arguments.checked.wants_copies())
        {
            self.leave_arguments(OVERWRITTEN);
            self.take_transfers();
            self.contents.arguments.waiting.clear();
        }
        let arguments = &mut self.contents.arguments;
        arguments.waiting.extend_from_slice(&secondary.waiting);
        self.contents
            .capturing
            .after
            .waiting
            .extend_from_slice(&secondary.waiting_copies);
        if secondary.suspension != Suspension::Untouched {
            if arguments.pass == Pass::Outside {
                arguments.pass = if resumes { Pass::Outer } else { Pass::Own };
            }
            arguments.has_later_transfer |=
                secondary.writes_after_outer_pass && arguments.pass == Pass::Outer;
        }
    }

    /// Makes room for the arguments so far, and queues their copies.
    pub(super) fn take_transfers(&mut self) {
        let arguments = &mut self.contents.arguments;
        if let Err(why) = arguments
            .checked
            .take_transfers(&self.state, &mut arguments.waiting)
        {
            self.leave_arguments(why);
        }
    }

    /// Records the copies that are waiting at the end of a primary command buffer into an epilogue.
    ///
    /// # Safety
    /// This thread has the command buffer's pool to itself.
    pub(super) unsafe fn make_epilogue(&mut self) {
        let (context, waiting) = (
            &self.state.context,
            take(&mut self.contents.arguments.waiting),
        );
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: the pool is free, and the new command buffer is recorded outside any pass. It gets
        // its device's dispatch table, as the loader gives one only to the application's own.
        let made = unsafe {
            context
                .ash
                .allocate_command_buffers(&info)
                .and_then(|made| {
                    let commands = *self.epilogue.insert(made[0]);
                    *(commands.as_raw() as *mut usize) = *(self.handle.as_raw() as *const usize);
                    context.ash.begin_command_buffer(commands, &begin)?;
                    indirect_args::record(&context.ash, commands, &waiting);
                    context.ash.end_command_buffer(commands)
                })
        };
        self.state.has_epilogues.store(true, Relaxed);
        if made.is_err() {
            self.free_epilogue();
            self.leave_arguments("there is no memory to copy them with");
        }
    }

    /// Whoever changes a command buffer has its pool to itself, and has seen its executions end.
    pub(super) fn free_epilogue(&mut self) {
        if let Some(commands) = self.epilogue.take() {
            // SAFETY: it is of this pool, which no other thread uses, and is pending only with its owner.
            unsafe {
                self.state
                    .context
                    .ash
                    .free_command_buffers(self.pool, &[commands])
            };
        }
    }

    #[inline(never)]
    fn add_arguments(
        &mut self,
        point: Point,
        add: impl FnOnce(&mut Checked, &Command<'_>, u32, Option<Condition>) -> Result<(), &'static str>,
    ) {
        let contents = &mut self.contents;
        let command = Command {
            state: &self.state,
            bound: &self.bound,
            log: &contents.log,
            point,
            traced: 0,
        };
        let is_left_out = self.state.context.settings.only.is_some()
            && !command
                .shaders()
                .iter()
                .any(|shaders| shaders.is_selected());
        let arguments = &mut contents.arguments;
        let outcome = match arguments.inherits_condition {
            _ if !arguments.is_on || is_left_out || contents.has_panicked => Ok(()),
            true => Err("their secondary command buffer inherits conditional rendering"),
            false => add(
                &mut arguments.checked,
                &command,
                contents.next_command.saturating_sub(1),
                arguments.condition,
            ),
        };
        outcome.unwrap_or_else(|why| self.leave_arguments(why));
    }

    /// # Safety
    /// The command buffer is recording, outside any render pass.
    unsafe fn copy_arguments(&mut self) {
        self.take_transfers();
        let waiting = &mut self.contents.arguments.waiting;
        // SAFETY: no pass is open, and the application keeps the buffers that its commands read.
        unsafe { indirect_args::record(&self.state.context.ash, self.handle, waiting) };
        waiting.clear();
    }

    #[cold]
    fn leave_arguments(&mut self, why: &str) {
        self.contents.gaps.insert(Gap::CheckOff);
        self.state.context.observer.notice(unchecked(why, None));
    }
}

fn unchecked(why: &str, gap: Option<Gap>) -> Notice {
    let mut notice = Notice::new(format!("some indirect arguments are not checked: {why}"));
    notice.gap = gap;
    notice
}

/// The epilogues to submit with a batch, each after the command buffer at its index, in order.
/// `can_insert` says whether the batch can take more command buffers.
pub fn epilogues(
    context: &Context,
    batch: impl Iterator<Item = Option<std::sync::Arc<Executable>>>,
    can_insert: bool,
) -> Vec<(usize, vk::CommandBuffer)> {
    let (mut placed, mut waiting) = (Vec::new(), Vec::new());
    let leave = |why| context.observer.notice(unchecked(why, Some(Gap::CheckOff)));
    for (index, executable) in batch
        .enumerate()
        .filter_map(|(index, executable)| Some((index, executable?)))
    {
        if executable.writes_after_outer_pass && !take(&mut waiting).is_empty() {
            leave(OVERWRITTEN);
        }
        waiting.extend(executable.epilogue);
        if executable.suspension == Suspension::Resumed {
            placed.extend(waiting.drain(..).map(|commands| (index, commands)));
        }
    }
    if !can_insert && !take(&mut placed).is_empty() {
        leave("their render pass ends in another command buffer, in a batch with device masks");
    }
    placed
}
