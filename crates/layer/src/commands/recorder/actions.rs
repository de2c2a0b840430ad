//! Binds the reserved set before each command that runs an instrumented shader.

use std::{
    hash::{BuildHasher, Hash},
    sync::Arc,
};

use rustc_hash::FxBuildHasher;
use spv_instrument_report::{CommandKind, Draw, Notice};
use spv_instrument_runtime::{Binding, Recording};

use super::{Recorder, Take};
use crate::{
    commands::{
        bind_point::{BindPoint, Point},
        ration::Grant,
        sets::Target,
    },
    device::Device,
    pipelines::Unchecked,
};

/// A command that runs shaders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// A draw that fetches vertices, with its `firstInstance` or else 0.
    Fetching(CommandKind, u32),
    Other(CommandKind, Point),
    /// Generated commands, whose sets must be those that they were preprocessed with.
    Preprocessed(Point),
}

impl Recorder {
    /// Records the application's command, by `forward`, with the reserved set bound for it.
    ///
    /// # Safety
    /// The command is valid here.
    #[inline]
    pub unsafe fn run(&mut self, action: Action, arguments: impl Hash, forward: impl FnOnce()) {
        let point = match action {
            Action::Fetching(..) => Point::Graphics,
            Action::Other(_, point) | Action::Preprocessed(point) => point,
        };
        let binding = match self.take.log.ration {
            Some(_) => self.add_rationed(action, point, FxBuildHasher.hash_one(arguments)),
            None => self.add_command(action, point),
        };
        self.take.next_command = self.take.next_command.saturating_add(1);
        // SAFETY: the caller's promise.
        unsafe {
            self.prepare(point, binding);
            forward();
            self.cover_unhooked_commands(point);
        }
    }

    /// Makes the bound shaders safe to run. With no `binding` they report nothing.
    ///
    /// # Safety
    /// The command buffer is recording.
    pub unsafe fn prepare(&mut self, point: Point, binding: Option<Binding>) -> Option<()> {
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
            let binding = binding.unwrap_or(runtime.unchecked());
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

    fn add_rationed(&mut self, action: Action, point: Point, arguments: u64) -> Option<Binding> {
        let command = self.take.next_command;
        self.points[point as usize]
            .shaders
            .leader()
            .filter(|(_, modules)| !modules.is_empty())?;
        if self.take.last_action.replace(action) != Some(action) {
            self.take.end_group();
        }
        match self.take.log.ration.as_mut()?.grant(command, arguments) {
            Grant::OwnBlock => {
                let binding = self.add_command(action, point)?;
                self.take
                    .log
                    .ration
                    .as_mut()?
                    .spend(command, arguments, binding);
                Some(binding)
            }
            Grant::SharedBlock(binding) => Some(binding),
            Grant::Nothing => {
                let why = "lavapipe cannot bind more sets in one command buffer";
                self.take.leave_unchecked(&self.device, &why)
            }
        }
    }

    /// Writes the command's draw block, if it is to be checked.
    fn add_command(&mut self, action: Action, point: Point) -> Option<Binding> {
        let (device, bound, take) = (
            &*self.device,
            &mut self.points[point as usize],
            &mut self.take,
        );
        let (program, modules) = bound
            .shaders
            .leader()
            .filter(|(_, modules)| !modules.is_empty())?;
        let settings = device.settings();
        if settings.only.is_some()
            && !bound
                .shaders
                .programs()
                .any(|program| program.is_selected())
        {
            take.counts.commands_filtered += 1;
            return None;
        }
        let draw = match action {
            Action::Fetching(kind, first_instance) => {
                let mut draw = Draw::new(kind, take.next_command, &[]);
                let robust = bound.shaders.programs().any(|program| program.robust_fetch);
                if settings.strict || !robust {
                    draw.fetches = self.vertex.limits(program, modules, robust);
                }
                draw.first_instance = first_instance;
                draw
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
        let binding = match recording.push(draw, modules, descriptor_count) {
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
        device
            .reporter()
            .notice(Notice::new(format!("some commands run unchecked: {why}")));
        None
    }
}
