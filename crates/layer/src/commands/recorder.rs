//! Follows one command buffer as it is recorded, and binds the reserved set before each command
//! that runs an instrumented shader. Nothing here takes a device-wide lock.

use std::{
    ffi::c_void,
    hash::{BuildHasher, Hash},
    mem::take,
    sync::Arc,
};

use ash::vk;
use rustc_hash::FxBuildHasher;
use spv_instrument_layer_api::Counts;
use spv_instrument_report::{CommandKind, Draw, Notice};
use spv_instrument_runtime::{Binding, Recording};

use super::{
    bind_point::{BindPoint, Point},
    descriptor_buffers::DescriptorBuffers,
    executable::{Executable, Progress, Suspension},
    labels::LabelChange,
    log::Log,
    push::Push,
    ration::{Grant, Ration},
    sets::{Content, Sets, Target},
    vertex::VertexState,
};
use crate::{
    device::Device,
    ffi::chain,
    layouts::Layout,
    names::Name,
    pipelines::{Program, Unchecked},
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

/// The layout of a command that binds descriptors, with the chain that may describe it instead.
pub type LayoutRef = (vk::PipelineLayout, *const c_void);

/// What starts anew with each recording.
#[derive(Default)]
struct Take {
    log: Log,
    next_command: u32,
    last_action: Option<Action>,
    simultaneous: bool,
    suspension: Suspension,
    secondaries: Vec<(LabelChange, Arc<Executable>)>,
    counts: Counts,
    /// The layout that was looked up last, with the generation that it was found in.
    layout: Option<((vk::PipelineLayout, u64), Arc<Layout>)>,
}

pub struct Recorder {
    handle: vk::CommandBuffer,
    level: vk::CommandBufferLevel,
    name: Arc<Name>,
    points: [BindPoint; 3],
    vertex: VertexState,
    descriptor_buffers: DescriptorBuffers,
    take: Take,
    executable: Option<Arc<Executable>>,
    pub device: Arc<Device>,
}

impl Recorder {
    pub fn new(
        device: &Arc<Device>,
        handle: vk::CommandBuffer,
        level: vk::CommandBufferLevel,
        name: &Arc<Name>,
    ) -> Self {
        Self {
            handle,
            level,
            name: Arc::clone(name),
            points: Default::default(),
            vertex: VertexState::default(),
            descriptor_buffers: DescriptorBuffers::default(),
            take: Take::default(),
            executable: None,
            device: Arc::clone(device),
        }
    }

    pub fn executable(&self) -> Option<Arc<Executable>> {
        self.executable.clone()
    }

    /// Reports what the last recording has left, and forgets it.
    pub fn reset(&mut self) {
        self.forget_state();
        self.take = Take::default();
        if let Some(executable) = self.executable.take() {
            executable.retire(&self.device);
        }
    }

    pub fn begin(&mut self, usage: vk::CommandBufferUsageFlags) {
        self.reset();
        let is_secondary = self.level == vk::CommandBufferLevel::SECONDARY;
        let shared = self.device.secondary_binds.as_ref();
        self.take.log.ration = shared.map(|shared| Ration::new(shared, is_secondary));
        self.take.simultaneous = usage.contains(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
    }

    /// # Safety
    /// The command buffer is about to be ended.
    pub unsafe fn end(&mut self) {
        let Take {
            log,
            simultaneous,
            suspension,
            secondaries,
            counts,
            ..
        } = take(&mut self.take);
        self.device.reporter().count(counts);
        let nested = || secondaries.iter().map(|(_, secondary)| secondary);
        let has_checks = log.recording.is_some() || nested().any(|secondary| secondary.has_checks);
        let wants_barrier = match suspension {
            Suspension::Untouched => has_checks,
            Suspension::Suspended => false,
            Suspension::Resumed => true,
        };
        if let (true, vk::CommandBufferLevel::PRIMARY, Ok(runtime)) =
            (wants_barrier, self.level, &self.device.runtime)
        {
            // SAFETY: a primary command buffer ends outside any render pass, and none is suspended.
            unsafe { runtime.cmd_make_visible(self.handle) };
        }
        if has_checks || suspension != Suspension::Untouched || !log.labels.is_balanced() {
            self.executable = Some(Arc::new(Executable {
                name: Arc::clone(&self.name),
                simultaneous,
                suspension,
                label_change: log.labels.change(),
                has_checks,
                follows_addresses: log
                    .recording
                    .as_ref()
                    .is_some_and(Recording::follows_addresses)
                    || nested().any(|secondary| secondary.follows_addresses),
                secondaries,
                progress: Progress::from(log).into(),
            }));
        }
        self.forget_state();
    }

    pub fn begin_rendering(&mut self, flags: vk::RenderingFlags) {
        if flags.contains(vk::RenderingFlags::SUSPENDING) {
            self.take.suspension = Suspension::Suspended;
        } else if flags.contains(vk::RenderingFlags::RESUMING) {
            self.take.suspension = Suspension::Resumed;
        }
    }

    pub fn execute(&mut self, secondaries: impl Iterator<Item = Arc<Executable>>) {
        for secondary in secondaries {
            if secondary.suspension != Suspension::Untouched {
                self.take.suspension = secondary.suspension;
            }
            self.take
                .secondaries
                .push((self.take.log.labels.change(), secondary));
        }
        self.forget_state();
    }

    pub fn begin_label(&mut self, label: &str) {
        self.take.end_group();
        self.take.log.labels.begin(self.take.next_command, label);
    }

    pub fn end_label(&mut self) {
        self.take.end_group();
        self.take.log.labels.end(self.take.next_command);
    }

    /// # Safety
    /// The command buffer is recording.
    pub unsafe fn bind_program(
        &mut self,
        point: Point,
        stages: vk::ShaderStageFlags,
        program: Option<Arc<Program>>,
    ) {
        if let Some(program) = &program {
            program.warn_if_unchecked(self.device.reporter());
        }
        self.points[point as usize].shaders.bind(stages, program);
        self.vertex.shader_changed();
        self.take.end_group();
        // SAFETY: the caller's promise.
        unsafe { self.cover_unhooked_commands(point) };
    }

    /// # Safety
    /// The application just bound these, from set number `first` on.
    #[inline]
    pub unsafe fn bind_sets(
        &mut self,
        point: Point,
        layout: LayoutRef,
        first: u32,
        contents: impl Iterator<Item = Content>,
        offsets: &[u32],
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            self.change_sets(point, layout, |sets, layout| {
                sets.bind(layout, first, contents, offsets)
            })
        };
    }

    /// # Safety
    /// The application just pushed these.
    pub unsafe fn push_set(
        &mut self,
        point: Point,
        layout: LayoutRef,
        number: u32,
        push: Push<'_>,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            self.change_sets(point, layout, |sets, layout| {
                sets.push(layout, number, push)
            })
        };
    }

    /// # Safety
    /// The application just bound these.
    pub unsafe fn bind_descriptor_buffers(
        &mut self,
        infos: &[vk::DescriptorBufferBindingInfoEXT<'_>],
    ) {
        // SAFETY: the caller's promise.
        self.descriptor_buffers = unsafe { DescriptorBuffers::new(infos) };
        for point in &mut self.points {
            point.sets.drop_buffer_offsets(false);
        }
    }

    /// Call it before a command that needs the descriptor buffers bound.
    ///
    /// # Safety
    /// The command buffer is recording.
    pub unsafe fn restore_descriptor_buffers(&mut self) {
        // SAFETY: the caller's promise.
        if unsafe { self.descriptor_buffers.restore(&self.device, self.handle) } {
            for point in &mut self.points {
                point.sets.drop_buffer_offsets(true);
            }
        }
    }

    /// `sizes` and `strides` may be empty.
    #[inline]
    pub fn bind_vertex_buffers(
        &mut self,
        first: u32,
        buffers: &[vk::Buffer],
        offsets: &[u64],
        sizes: &[u64],
        strides: &[u64],
    ) {
        self.take.end_group();
        for (index, (&buffer, &offset)) in buffers.iter().zip(offsets).enumerate() {
            let number = first.wrapping_add(index as u32);
            let size = sizes.get(index).copied().unwrap_or(vk::WHOLE_SIZE);
            if self
                .vertex
                .bind(number, buffer, offset, size, &self.device.buffers)
            {
                self.take
                    .log
                    .vertex_buffers
                    .push((self.take.next_command, (number, buffer)));
            }
            if let Some(&stride) = strides.get(index) {
                self.vertex.set_stride(number, stride);
            }
        }
    }

    pub fn vertex_state(&mut self) -> &mut VertexState {
        self.take.end_group();
        &mut self.vertex
    }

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

    /// # Safety
    /// The application just used this layout in a valid command.
    #[inline]
    unsafe fn change_sets(
        &mut self,
        point: Point,
        (handle, chain): LayoutRef,
        change: impl FnOnce(&mut Sets, &Layout),
    ) {
        let layouts = &self.device.layouts;
        let key = (handle, layouts.generation());
        self.take.end_group();
        // SAFETY: the caller's promise.
        unsafe {
            if handle == vk::PipelineLayout::null() {
                self.take.layout =
                    chain::find(chain).map(|info| (key, Arc::new(layouts.describe(info))));
            } else if self
                .take
                .layout
                .as_ref()
                .is_none_or(|(known, _)| *known != key)
            {
                self.take.layout = layouts.get(handle).map(|layout| (key, layout));
            }
            if let Some((_, layout)) = &self.take.layout {
                change(&mut self.points[point as usize].sets, layout);
            }
            self.cover_unhooked_commands(point);
        }
    }

    /// # Safety
    /// The command buffer is recording.
    #[inline]
    unsafe fn cover_unhooked_commands(&mut self, point: Point) {
        if self.device.has_unhooked_commands() {
            // SAFETY: the caller's promise.
            unsafe { self.prepare(point, None) };
        }
    }

    fn forget_state(&mut self) {
        self.points.iter_mut().for_each(BindPoint::clear);
        self.take.end_group();
        self.vertex.clear();
        self.descriptor_buffers = DescriptorBuffers::default();
    }
}

impl Take {
    /// Notes a change to what a draw block or a finding says.
    #[inline]
    fn end_group(&mut self) {
        if let Some(ration) = &mut self.log.ration {
            ration.end_group();
        }
    }

    #[cold]
    fn leave_unchecked(&mut self, device: &Device, why: &dyn std::fmt::Display) -> Option<Binding> {
        self.counts.commands_unchecked += 1;
        device
            .reporter()
            .notice(Notice::new(format!("some commands run unchecked: {why}")));
        None
    }
}
