//! Follows one command buffer as it is recorded. Nothing here takes a device-wide lock.

use std::{mem::take, sync::Arc};

use ash::vk;
use spv_instrument_report::{Check, Counts, Gaps};
use spv_instrument_runtime::Recording;

use super::{
    arguments::{Arguments, Pass},
    executable::{Executable, Progress, Suspension},
};
use crate::{
    checks::{shadow::Event, vertex_fetch},
    names::Name,
    state::{Bound, IndexBuffer, LabelChange, Log, Place, Point, Shaders, State, VertexBuffer},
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
    pub arguments: Arguments,
    pub capturing: super::capturing::Capturing,
    pub draft: super::script::Draft,
    simultaneous: bool,
    pub suspension: Suspension,
    secondaries: Vec<(LabelChange, Arc<Executable>)>,
}

pub struct Recorder {
    pub(super) handle: vk::CommandBuffer,
    pub(super) pool: vk::CommandPool,
    pub level: vk::CommandBufferLevel,
    name: Arc<Name>,
    pub bound: Bound,
    pub(super) fetch_limits: vertex_fetch::Limits,
    pub(super) contents: Contents,
    executable: Option<Arc<Executable>>,
    pub(super) epilogue: Option<vk::CommandBuffer>,
    pub(super) state: Arc<State>,
}

impl Recorder {
    pub fn new(
        state: &Arc<State>,
        handle: vk::CommandBuffer,
        info: &vk::CommandBufferAllocateInfo<'_>,
        name: &Arc<Name>,
    ) -> Self {
        Self {
            handle,
            pool: info.command_pool,
            level: info.level,
            epilogue: None,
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
        self.free_epilogue();
    }

    /// `inherits_condition` says whether conditional rendering may be active when it runs.
    pub fn begin(&mut self, usage: vk::CommandBufferUsageFlags, inherits_condition: bool) {
        let (context, arguments) = (&self.state.context, &mut self.contents.arguments);
        self.contents.simultaneous = usage.contains(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        arguments.is_on = context.runtime().is_some()
            && context.options.read().checks.contains(Check::IndirectArgs);
        arguments.inherits_condition = inherits_condition;
        if self.level == vk::CommandBufferLevel::SECONDARY
            && usage.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
        {
            arguments.pass = Pass::Own;
        }
    }

    /// Fails where the commands must not run.
    ///
    /// # Safety
    /// The command buffer is about to be ended.
    pub unsafe fn end(&mut self) -> Result<(), vk::Result> {
        self.take_transfers();
        if self.level == vk::CommandBufferLevel::PRIMARY
            && !self.contents.arguments.waiting.is_empty()
        {
            // SAFETY: ending a command buffer takes its pool.
            unsafe { self.make_epilogue() };
        }
        let Contents {
            log,
            mut recording,
            arguments,
            draft,
            capturing,
            next_command,
            simultaneous,
            suspension,
            secondaries,
            counts,
            mut gaps,
            is_out_of_memory,
            ..
        } = take(&mut self.contents);
        let context = &self.state.context;
        if !arguments.checked.is_empty() {
            recording = recording.or_else(|| context.runtime().map(Recording::new));
        }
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
            || !draft.script.events.is_empty()
            || !capturing.recorded.is_empty()
            || !capturing.after.waiting.is_empty()
        {
            self.executable = Some(Arc::new(Executable {
                name: Arc::clone(&self.name),
                simultaneous,
                suspension,
                label_change: log.labels.change(),
                gaps,
                has_checks,
                secondaries,
                resumes_outer_pass: arguments.resumes_outer_pass(),
                writes_after_outer_pass: arguments.writes_after_outer_pass(next_command),
                epilogue: self.epilogue,
                script: Arc::new(draft.script),
                waiting: arguments.waiting,
                waiting_copies: capturing.after.waiting,
                _copies: capturing.recorded,
                candidates: capturing.candidates,
                progress: Progress::new(log, recording, arguments.checked).into(),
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

    /// # Safety
    /// The command that executes them has just been recorded.
    pub unsafe fn execute(&mut self, secondaries: impl Iterator<Item = Arc<Executable>>) {
        let mut touches_pass = false;
        for secondary in secondaries {
            if secondary.suspension != Suspension::Untouched {
                (self.contents.suspension, touches_pass) = (secondary.suspension, true);
            }
            self.follow_secondary(&secondary);
            self.script(|_| Some(Event::Secondary));
            self.contents
                .secondaries
                .push((self.contents.log.labels.change(), secondary));
        }
        self.note_transfer();
        if touches_pass {
            // SAFETY: the last of them that touched a pass has ended or suspended it.
            unsafe { self.end_pass() };
        }
        self.bound.forget_bindings();
    }

    /// Gives the next draw or dispatch this index.
    pub const fn number_commands_from(&mut self, index: u32) {
        self.contents.next_command = index;
    }

    pub fn begin_label(&mut self, label: &str) {
        self.contents.draft.labels.take();
        self.contents
            .log
            .labels
            .begin(self.contents.next_command, label);
    }

    pub fn end_label(&mut self) {
        self.contents.draft.labels.take();
        self.contents.log.labels.end(self.contents.next_command);
    }

    pub fn bind_shaders(
        &mut self,
        point: Point,
        stages: vk::ShaderStageFlags,
        shaders: Option<Arc<Shaders>>,
    ) {
        self.bound.shaders[point as usize].bind(stages, shaders.clone());
        self.bound.vertex.generation += 1;
        if let Some(fixed) = shaders.as_ref().and_then(|shaders| shaders.fixed.as_ref()) {
            self.bound.fixed.get_or_insert_default().overlay(fixed);
        }
        self.bound.sets.reserve(
            &self.state.context,
            point,
            self.bound.shaders[point as usize].set_count,
        );
        shaders.inspect(|shaders| shaders.warn_if_unchecked(&self.state.context));
    }

    /// A null buffer, or a type that is not known, leaves the indices unchecked.
    #[inline]
    pub fn bind_index_buffer(
        &mut self,
        buffer: vk::Buffer,
        offset: u64,
        most: u64,
        ty: vk::IndexType,
    ) {
        let whole = self.bound.vertex.size_of(buffer, &self.state.buffers);
        self.bound.indices = whole.and_then(|whole| {
            IndexBuffer::new(
                Place::Buffer(buffer, offset),
                whole.saturating_sub(offset).min(most),
                ty,
            )
        });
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
                (VertexBuffer::Handle(buffer), offset),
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
        (buffer, offset): (VertexBuffer, u64),
        size: Option<u64>,
        stride: Option<u64>,
    ) {
        if self.bound.vertex.bind(number, (buffer, offset), size) {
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
