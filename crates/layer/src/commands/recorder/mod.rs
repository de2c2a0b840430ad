//! Follows one command buffer as it is recorded. Nothing here takes a device-wide lock.

mod actions;

use std::{ffi::c_void, mem::take, sync::Arc};

pub use actions::Action;
use ash::vk;
use spv_instrument_layer_api::Counts;
use spv_instrument_report::Gaps;
use spv_instrument_runtime::Recording;

use super::{
    bind_point::{BindPoint, Point},
    descriptor_buffers::DescriptorBuffers,
    executable::{Executable, Progress, Suspension},
    labels::LabelChange,
    log::Log,
    push::Push,
    sets::{Content, Sets},
    vertex::VertexState,
};
use crate::{device::Device, ffi::chain, layouts::Layout, names::Name, pipelines::Program};

/// The layout of a command that binds descriptors, with the chain that may describe it instead.
pub type LayoutRef = (vk::PipelineLayout, *const c_void);

/// What starts anew with each recording.
#[derive(Default)]
struct Take {
    log: Log,
    next_command: u32,
    simultaneous: bool,
    suspension: Suspension,
    secondaries: Vec<(LabelChange, Arc<Executable>)>,
    counts: Counts,
    /// What its commands leave unchecked, should they run.
    gaps: Gaps,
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
            mut gaps,
            ..
        } = take(&mut self.take);
        self.device.reporter().count(counts);
        let nested = || secondaries.iter().map(|(_, secondary)| secondary);
        let has_checks = log.recording.is_some() || nested().any(|secondary| secondary.has_checks);
        gaps.extend(nested().flat_map(|secondary| &secondary.gaps));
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
        if has_checks
            || !gaps.is_empty()
            || suspension != Suspension::Untouched
            || !log.labels.is_balanced()
        {
            self.executable = Some(Arc::new(Executable {
                name: Arc::clone(&self.name),
                simultaneous,
                suspension,
                label_change: log.labels.change(),
                gaps,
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
        self.take.log.labels.begin(self.take.next_command, label);
    }

    pub fn end_label(&mut self) {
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
        &mut self.vertex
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
        let key = (handle, self.device.layouts.generation());
        let known = self.take.layout.as_ref().map(|&(known, _)| known);
        // SAFETY: the caller's promise.
        unsafe {
            if known != Some(key) || handle == vk::PipelineLayout::null() {
                self.take.layout = self.find_layout((handle, chain)).map(|found| (key, found));
            }
            if let Some((_, layout)) = &self.take.layout {
                change(&mut self.points[point as usize].sets, layout);
            }
            self.cover_unhooked_commands(point);
        }
    }

    /// # Safety
    /// The application just used this layout in a valid command.
    #[inline(never)]
    unsafe fn find_layout(&self, (handle, chain): LayoutRef) -> Option<Arc<Layout>> {
        let layouts = &self.device.layouts;
        if handle != vk::PipelineLayout::null() {
            return layouts.get(handle);
        }
        // SAFETY: the caller's promise.
        unsafe { chain::find(chain).map(|info| Arc::new(layouts.describe(info))) }
    }

    /// # Safety
    /// The command buffer is recording.
    #[inline]
    unsafe fn cover_unhooked_commands(&mut self, point: Point) {
        if self.device.unknown_commands.run_bound_shaders() {
            // SAFETY: the caller's promise.
            unsafe { self.prepare_unchecked(point) };
        }
    }

    fn forget_state(&mut self) {
        self.points.iter_mut().for_each(BindPoint::clear);
        self.vertex.clear();
        self.descriptor_buffers = DescriptorBuffers::default();
    }
}
