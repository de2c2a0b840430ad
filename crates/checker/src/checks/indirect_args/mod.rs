//! `indirect-args`: arguments and index ranges that Vulkan forbids.
//!
//! Arguments are copied before a dispatch or after a draw's render pass, and judged on the host.
//! That disturbs no bound state, and works with any kind of descriptors.

mod copies;
mod judge;
mod rules;

use std::sync::Arc;

use ash::vk::PipelineStageFlags as Stages;
use copies::{Snapshot, Span};
pub use copies::{Transfer, record};
use judge::{Arguments, Source, Subject};
use rules::{MOST_WORDS, Shape};
use spv_instrument_report::{CommandKind as Kind, Finding};

use super::subject::Command;
use crate::state::{IndexBuffer, Place, State};

/// The most bytes that one command buffer has copied.
const MOST_BYTES: u64 = 64 << 20;

const NOT_COPYABLE: &str =
    "their buffer cannot be told from its address, or could not be made a transfer source";

/// Where a command reads its arguments.
#[derive(Clone, Copy)]
pub struct Indirect {
    pub first: Place,
    /// `drawCount`, or with a `count` the most.
    pub draws: u32,
    pub stride: u64,
    pub count: Option<Place>,
}

impl Indirect {
    pub const fn single(first: Place) -> Self {
        Self {
            first,
            draws: 1,
            stride: 0,
            count: None,
        }
    }
}

/// The predicate of conditional rendering, and whether it is inverted.
pub type Condition = (Place, bool);

/// The commands of one recording whose arguments are judged when it has run.
#[derive(Default)]
pub struct Checked {
    subjects: Vec<Subject>,
    snapshots: Vec<Option<Snapshot>>,
    /// What the next snapshot is to hold, and whether that includes a predicate.
    wanted: Vec<Span>,
    wants_predicate: bool,
    bytes: u64,
}

/// Whether a direct draw with this `indexCount`, `instanceCount` and `firstIndex` passes its buffer's end.
#[inline]
pub fn overruns(indices: Option<&IndexBuffer>, draw: [u32; 3]) -> bool {
    indices.is_some_and(|indices| rules::overruns(indices, draw))
}

impl Checked {
    pub const fn is_empty(&self) -> bool {
        self.subjects.is_empty()
    }

    /// Whether [`take_transfers`](Self::take_transfers) has anything to do.
    pub const fn wants_copies(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// Adds a direct draw that [`overruns`], with its number in a multi-draw. The error, here and
    /// below, says why arguments go unchecked.
    pub fn add_direct(
        &mut self,
        command: &Command<'_>,
        at: (Kind, u32),
        condition: Option<Condition>,
        words: [u32; MOST_WORDS],
        draw: Option<u32>,
    ) -> Result<(), &'static str> {
        let is_repeat = self.subjects.last().is_some_and(|last| last.index == at.1);
        match checked_indices(command).filter(|_| !is_repeat) {
            Some(indices) => self.add(
                command,
                at,
                condition,
                Shape::DrawIndexed(Some(indices)),
                Arguments::Given(words, draw),
            ),
            None => Ok(()),
        }
    }

    pub fn add_indirect(
        &mut self,
        command: &Command<'_>,
        at: (Kind, u32),
        condition: Option<Condition>,
        indirect: Indirect,
    ) -> Result<(), &'static str> {
        let (state, shape) = (
            command.state,
            shape(
                at.0,
                checked_indices(command),
                command.shaders().has_task_shader(),
            ),
        );
        let can_fail =
            indirect.draws > 0 && shape.can_fail(state.context.enabled.indirect_first_instance);
        if !can_fail && indirect.count.is_none() {
            return Ok(());
        }
        let (buffer, offset, bytes) = state.buffers.copyable(indirect.first).ok_or(NOT_COPYABLE)?;
        let (size, stride) = (argument_bytes(at.0), indirect.stride & !3);
        let room = bytes.checked_sub(size).map_or(0, |rest| {
            rest.checked_div(stride).map_or(u64::MAX, |more| more + 1)
        });
        let (start, draws) = (
            offset + shape.skipped_bytes(),
            room.min(indirect.draws.into()),
        );
        let first = (can_fail && draws > 0).then(|| {
            self.wanted.push(Span {
                buffer,
                start,
                end: offset + (draws - 1) * stride + size,
            });
            (buffer, start)
        });
        let count = indirect
            .count
            .map(|count| self.want_word(state, count))
            .transpose()?;
        self.add(
            command,
            at,
            condition,
            shape,
            Arguments::Indirect {
                first,
                stride,
                most: indirect.draws,
                room,
                count,
            },
        )
    }

    /// Makes room for the arguments that were added since the last call, and adds the transfers that fill it.
    pub fn take_transfers(
        &mut self,
        state: &State,
        transfers: &mut Vec<Transfer>,
    ) -> Result<(), &'static str> {
        let Some(runtime) = state.context.runtime().filter(|_| !self.wanted.is_empty()) else {
            return Ok(());
        };
        self.bytes = self.bytes.saturating_add(copies::merge(&mut self.wanted));
        let snapshot = match self.bytes {
            ..=MOST_BYTES => Snapshot::new(runtime, &self.wanted)
                .map_err(|_| "there is no memory to copy them to"),
            _ => Err("one command buffer reads more than 64 MiB of them"),
        };
        let predicate = if std::mem::take(&mut self.wants_predicate) {
            Stages::CONDITIONAL_RENDERING_EXT
        } else {
            Stages::empty()
        };
        transfers.extend(
            snapshot
                .iter()
                .flat_map(|snapshot| snapshot.transfers(Stages::DRAW_INDIRECT | predicate)),
        );
        self.wanted.clear();
        let outcome = snapshot.as_ref().map(drop).map_err(|why| *why);
        self.snapshots.push(snapshot.ok());
        outcome
    }

    /// Whether [`peek`](Self::peek) would give anything.
    pub fn has_news(&self, state: &State) -> bool {
        self.subjects.iter().any(|subject| {
            is_open(subject) && !findings(subject, &self.snapshots, state).is_empty()
        })
    }

    /// The findings so far of work that may be running. What is not yet copied reads as zeros.
    pub fn peek(&mut self, state: &State, all: &mut Vec<Finding>) {
        for subject in self.subjects.iter_mut().filter(|subject| is_open(subject)) {
            let found = findings(subject, &self.snapshots, state);
            subject.is_reported = !found.is_empty();
            all.extend(found);
        }
    }

    /// The further findings of work that is done. It can then run again.
    pub fn read(&mut self, state: &State, all: &mut Vec<Finding>) {
        let mut is_dirty = false;
        for subject in &mut self.subjects {
            let found = findings(subject, &self.snapshots, state);
            is_dirty |= !found.is_empty();
            if !std::mem::take(&mut subject.is_reported) {
                all.extend(found);
            }
        }
        if is_dirty {
            self.snapshots
                .iter_mut()
                .flatten()
                .for_each(Snapshot::clear);
        }
    }

    fn add(
        &mut self,
        command: &Command<'_>,
        (kind, index): (Kind, u32),
        condition: Option<Condition>,
        shape: Shape,
        arguments: Arguments,
    ) -> Result<(), &'static str> {
        self.wants_predicate |= condition.is_some();
        let condition = condition
            .map(|(predicate, is_inverted)| {
                self.want_word(command.state, predicate)
                    .map(|word| (word, is_inverted))
            })
            .transpose()?;
        let shaders = command.shaders().iter().next().map(Arc::clone);
        self.subjects.push(Subject {
            kind,
            index,
            shaders,
            shape,
            arguments,
            condition,
            snapshot: self.snapshots.len(),
            is_reported: false,
        });
        Ok(())
    }

    fn want_word(&mut self, state: &State, place: Place) -> Result<Source, &'static str> {
        let (buffer, start, _) = state
            .buffers
            .copyable(place)
            .filter(|&(.., bytes)| bytes >= 4)
            .ok_or(NOT_COPYABLE)?;
        self.wanted.push(Span {
            buffer,
            start,
            end: start + 4,
        });
        Ok((buffer, start))
    }
}

/// A predicate that is not yet copied cannot be told from zero.
const fn is_open(subject: &Subject) -> bool {
    !subject.is_reported && subject.condition.is_none()
}

fn findings(subject: &Subject, snapshots: &[Option<Snapshot>], state: &State) -> Vec<Finding> {
    subject.findings(
        state,
        snapshots.get(subject.snapshot).and_then(Option::as_ref),
    )
}

fn checked_indices(command: &Command<'_>) -> Option<IndexBuffer> {
    let context = &command.state.context;
    command
        .bound
        .indices
        .filter(|_| context.settings.strict || !context.enabled.robust_indices)
}

/// The bytes of one draw's, dispatch's or trace's arguments.
pub fn argument_bytes(kind: Kind) -> u64 {
    let shape = shape(kind, None, false);
    shape.skipped_bytes() + 4 * shape.structure().1.len() as u64
}

fn shape(kind: Kind, indices: Option<IndexBuffer>, has_task_shader: bool) -> Shape {
    use Kind::*;
    match kind {
        DrawIndexedIndirect
        | DrawIndexedIndirect2
        | DrawIndexedIndirectCount
        | DrawIndexedIndirectCount2 => Shape::DrawIndexed(indices),
        DispatchIndirect | DispatchIndirect2 => Shape::Dispatch,
        DrawMeshTasksIndirect
        | DrawMeshTasksIndirect2
        | DrawMeshTasksIndirectCount
        | DrawMeshTasksIndirectCount2 => Shape::Mesh { has_task_shader },
        DrawMeshTasksIndirectNv | DrawMeshTasksIndirectCountNv => Shape::NvMesh,
        TraceRaysIndirect => Shape::Trace,
        TraceRaysIndirect2 => Shape::Trace2,
        _ => Shape::Draw,
    }
}
