//! Follows one command buffer as it is recorded. Nothing here takes a device-wide lock.

use std::{mem::take, sync::Arc};

use ash::vk;
use spv_instrument_report::{Counts, Gaps};
use spv_instrument_runtime::Recording;

use super::executable::{Executable, Progress, Suspension};
use crate::{
    checks::vertex_fetch,
    names::Name,
    state::{Bound, LabelChange, Log, Point, Shaders, State, VertexBuffer},
};

/// What has been recorded since the command buffer began.
#[derive(Default)]
pub(super) struct Contents {
    pub log: Log,
    /// `None` until a command gets a block.
    pub recording: Option<Recording>,
    pub next_command: u32,
    pub counts: Counts,
    /// What its commands leave unchecked, should they run.
    pub gaps: Gaps,
    /// Whether a command would run with the wrong push constants, for want of memory.
    pub is_out_of_memory: bool,
    /// Whether a hook has panicked, after which nothing is known of what is bound.
    pub has_panicked: bool,
    simultaneous: bool,
    suspension: Suspension,
    secondaries: Vec<(LabelChange, Arc<Executable>)>,
}

pub struct Recorder {
    pub(super) handle: vk::CommandBuffer,
    pub level: vk::CommandBufferLevel,
    name: Arc<Name>,
    pub bound: Bound,
    pub(super) fetch_limits: vertex_fetch::Limits,
    pub(super) contents: Contents,
    executable: Option<Arc<Executable>>,
    pub(super) state: Arc<State>,
}

impl Recorder {
    pub fn new(
        state: &Arc<State>,
        handle: vk::CommandBuffer,
        level: vk::CommandBufferLevel,
        name: &Arc<Name>,
    ) -> Self {
        Self {
            handle,
            level,
            name: Arc::clone(name),
            bound: Bound::default(),
            fetch_limits: vertex_fetch::Limits::default(),
            contents: Contents::default(),
            executable: None,
            state: Arc::clone(state),
        }
    }

    pub fn executable(&self) -> Option<Arc<Executable>> {
        self.executable.clone()
    }

    /// Forgets the last recording. `retire` gets what it became, and gives back its log.
    pub fn reset(&mut self, retire: impl FnOnce(&Executable) -> Log) {
        self.bound.clear();
        let unfinished = take(&mut self.contents).log;
        let log = self
            .executable
            .take()
            .map_or(unfinished, |executable| retire(&executable));
        self.contents.log = log.emptied();
    }

    pub const fn begin(&mut self, usage: vk::CommandBufferUsageFlags) {
        self.contents.simultaneous = usage.contains(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
    }

    /// Fails where the commands must not run.
    ///
    /// # Safety
    /// The command buffer is about to be ended.
    pub unsafe fn end(&mut self) -> Result<(), vk::Result> {
        let Contents {
            log,
            recording,
            simultaneous,
            suspension,
            secondaries,
            counts,
            mut gaps,
            is_out_of_memory,
            ..
        } = take(&mut self.contents);
        let context = &self.state.context;
        let nested = || secondaries.iter().map(|(_, secondary)| secondary);
        let has_checks = recording.is_some() || nested().any(|secondary| secondary.has_checks);
        gaps.extend(nested().flat_map(|secondary| &secondary.gaps));
        let wants_barrier = match suspension {
            Suspension::Untouched => has_checks,
            Suspension::Suspended => false,
            Suspension::Resumed => true,
        };
        if let (true, vk::CommandBufferLevel::PRIMARY, Some(runtime)) =
            (wants_barrier, self.level, context.runtime())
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
                secondaries,
                progress: Progress::new(log, recording).into(),
            }));
        }
        self.bound.clear();
        if counts != Counts::default() {
            context.observer.count(counts);
        }
        if is_out_of_memory {
            Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
        } else {
            Ok(())
        }
    }

    pub fn begin_rendering(&mut self, flags: vk::RenderingFlags) {
        if flags.contains(vk::RenderingFlags::SUSPENDING) {
            self.contents.suspension = Suspension::Suspended;
        } else if flags.contains(vk::RenderingFlags::RESUMING) {
            self.contents.suspension = Suspension::Resumed;
        }
    }

    pub fn execute(&mut self, secondaries: impl Iterator<Item = Arc<Executable>>) {
        let contents = &mut self.contents;
        for secondary in secondaries {
            if secondary.suspension != Suspension::Untouched {
                contents.suspension = secondary.suspension;
            }
            contents
                .secondaries
                .push((contents.log.labels.change(), secondary));
        }
        self.bound.forget_bindings();
    }

    pub fn begin_label(&mut self, label: &str) {
        self.contents
            .log
            .labels
            .begin(self.contents.next_command, label);
    }

    pub fn end_label(&mut self) {
        self.contents.log.labels.end(self.contents.next_command);
    }

    pub fn bind_shaders(
        &mut self,
        point: Point,
        stages: vk::ShaderStageFlags,
        shaders: Option<Arc<Shaders>>,
    ) {
        self.bound.points[point as usize]
            .shaders
            .bind(stages, shaders.clone());
        self.bound.vertex.generation += 1;
        shaders.inspect(|shaders| shaders.warn_if_unchecked(&self.state.context));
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
            let most = sizes.get(index).copied().unwrap_or(vk::WHOLE_SIZE);
            let whole = self.bound.vertex.size_of(buffer, &self.state.buffers);
            let size = whole.map(|whole| whole.saturating_sub(offset).min(most));
            self.bind_vertex_buffer(
                first.wrapping_add(index as u32),
                VertexBuffer::Handle(buffer),
                size,
                strides.get(index).copied(),
            );
        }
    }

    /// `size` is `None` for a null buffer, and `stride` where it stays as it is.
    #[inline]
    pub fn bind_vertex_buffer(
        &mut self,
        number: u32,
        buffer: VertexBuffer,
        size: Option<u64>,
        stride: Option<u64>,
    ) {
        if self.bound.vertex.bind(number, buffer, size) {
            self.contents
                .log
                .vertex_buffers
                .push((self.contents.next_command, (number, buffer)));
        }
        if let Some(stride) = stride {
            self.bound.vertex.set_stride(number, stride);
        }
    }
}
