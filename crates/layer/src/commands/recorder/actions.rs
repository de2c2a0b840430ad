//! Binds the reserved set before each command that runs an instrumented shader.

use std::sync::Arc;

use spv_instrument_report::{CommandKind, Draw, Gap, Notice};
use spv_instrument_runtime::{Binding, Recording};

use super::{Recorder, Take};
use crate::{
    commands::{
        bind_point::{BindPoint, Point},
        sets::Target,
    },
    device::Device,
    pipelines::{Program, Unchecked},
};

/// A command that runs shaders.
#[derive(Clone, Copy)]
pub enum Action {
    /// A draw that fetches vertices, with its `firstInstance` or else 0.
    Fetching(CommandKind, u32),
    Other(CommandKind, Point),
    /// Generated commands, which can bind vertex buffers that the layer never sees.
    Generated(CommandKind, Point),
    /// Generated commands, whose sets must be those that they were preprocessed with.
    Preprocessed(Point),
}

impl Recorder {
    /// Records the application's command, by `forward`, with the reserved set bound for it.
    ///
    /// # Safety
    /// The command is valid here.
    #[inline]
    pub unsafe fn run(&mut self, action: Action, forward: impl FnOnce()) {
        let point = match action {
            Action::Fetching(..) => Point::Graphics,
            Action::Other(_, point) | Action::Generated(_, point) | Action::Preprocessed(point) => {
                point
            }
        };
        // SAFETY: the caller's promise.
        unsafe {
            self.prepare_for(action, point);
            forward();
            self.cover_unhooked_commands(point);
        }
    }

    /// # Safety
    /// The command buffer is recording.
    #[inline(never)]
    unsafe fn prepare_for(&mut self, action: Action, point: Point) {
        let binding = self.add_command(action, point);
        self.take.next_command = self.take.next_command.saturating_add(1);
        // SAFETY: the caller's promise.
        unsafe { self.prepare(point, binding) };
    }

    /// Counts a command that the layer passed on without knowing it.
    pub fn add_unknown_command(&mut self, reason: String) {
        self.take.next_command = self.take.next_command.saturating_add(1);
        self.take.leave_unchecked(&self.device, &reason);
    }

    /// Makes the bound shaders safe to run, and has them report nothing.
    ///
    /// # Safety
    /// The command buffer is recording.
    #[cold]
    pub unsafe fn prepare_unchecked(&mut self, point: Point) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe { self.prepare(point, None) }
    }

    /// Makes the bound shaders safe to run. With no `binding` they report nothing.
    ///
    /// # Safety
    /// The command buffer is recording.
    #[inline(always)]
    unsafe fn prepare(&mut self, point: Point, binding: Option<Binding>) -> Option<()> {
        let (program, _) = self.points[point as usize].shaders.leader()?;
        if let Err(Unchecked::DescriptorBuffers) = program.layout.as_ref()?.extended {
            // SAFETY: the caller's promise.
            unsafe { self.restore_descriptor_buffers() };
        }
        let BindPoint { shaders, sets } = &mut self.points[point as usize];
        let (program, modules) = shaders.leader()?;
        let layout = program.layout.as_ref()?;
        let (device, commands, point) = (&*self.device, self.handle, point.raw());
        // SAFETY: the caller's promise, and a program with modules has an extended layout.
        unsafe {
            sets.restore(
                Target {
                    device,
                    commands,
                    point,
                },
                layout,
            );
            let runtime = device
                .runtime
                .as_ref()
                .ok()
                .filter(|_| !modules.is_empty())?;
            let binding =
                binding.unwrap_or_else(|| runtime.unchecked_for_layout(layout.has_index_set));
            if sets.reserved.replace((binding, layout.twin)) == Some((binding, layout.twin)) {
                return Some(());
            }
            runtime.cmd_bind(
                commands,
                point,
                layout.twin,
                device.layouts.limits.reserved_set(),
                binding,
            );
        }
        sets.disturb(layout);
        self.descriptor_buffers.disturb();
        Some(())
    }

    /// Writes the command's draw block, if it is to be checked.
    #[inline(always)]
    fn add_command(&mut self, action: Action, point: Point) -> Option<Binding> {
        let (device, bound, take) = (
            &*self.device,
            &mut self.points[point as usize],
            &mut self.take,
        );
        let (program, modules) = bound.shaders.leader()?;
        let settings = device.settings();
        if settings.only.is_some() {
            if !bound
                .shaders
                .programs()
                .any(|program| program.is_selected())
            {
                take.counts.commands_filtered += u64::from(!modules.is_empty());
                return None;
            }
            take.counts.commands_selected += 1;
        }
        if bound.shaders.has_unchecked {
            take.gaps.insert(Gap::UncheckedPipeline);
        }
        if modules.is_empty() {
            return None;
        }
        let draw = match action {
            Action::Fetching(kind, first_instance) => {
                let mut draw = Draw::new(kind, take.next_command, &[]);
                let robust = bound.shaders.robust_fetch;
                if settings.strict || !robust {
                    draw.fetches = self.vertex.limits(program, modules, robust);
                }
                draw.first_instance = first_instance;
                draw
            }
            Action::Generated(kind, _) => {
                if !Program::vertex_inputs(modules).is_empty() {
                    take.gaps.insert(Gap::CheckOff);
                    device.reporter().notice(Notice::new("vertex-fetch is off in generated commands, which can bind vertex buffers out of the layer's sight"));
                }
                Draw::new(kind, take.next_command, &[])
            }
            Action::Other(kind, _) => Draw::new(kind, take.next_command, &[]),
            Action::Preprocessed(_) => {
                return take.leave_unchecked(device, &"they were preprocessed");
            }
        };
        let runtime = device.runtime.as_ref().ok()?;
        let recording = take
            .log
            .recording
            .get_or_insert_with(|| Recording::new(runtime));
        let descriptor_count = |set, binding| bound.descriptor_count(&device.layouts, set, binding);
        let has_index_set = program.has_index_set();
        let binding =
            match recording.push_for_layout(&draw, modules, &descriptor_count, has_index_set) {
                Ok(binding) => binding,
                Err(error) => return take.leave_unchecked(device, &error),
            };
        if !std::mem::replace(&mut bound.shaders.logged, true) {
            let programs = bound
                .shaders
                .programs()
                .map(|program| (take.next_command, Arc::clone(program)));
            take.log.programs.extend(programs);
        }
        Some(binding)
    }
}

impl Take {
    #[cold]
    fn leave_unchecked(&mut self, device: &Device, why: &dyn std::fmt::Display) -> Option<Binding> {
        self.counts.commands_unchecked += 1;
        self.gaps.insert(Gap::UncheckedCommand);
        device
            .reporter()
            .notice(Notice::new(format!("some commands run unchecked: {why}")));
        None
    }
}
