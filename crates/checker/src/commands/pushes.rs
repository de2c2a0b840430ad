//! Pushes a command's address, and keeps the application from noticing.

use ash::vk::{self, Handle};
use spv_instrument_report::{CommandKind, Draw};
use spv_instrument_runtime::{Binding, Recording};

use super::recorder::Recorder;
use crate::{
    context::Context,
    ffi::newer::PushDataInfo,
    state::{Kind, Mode, Point, Variant},
    target::ADDRESS_BYTES,
};

impl Recorder {
    /// The variant of the bound shaders for a command that itself pushes bytes up to `push_end`.
    #[inline(always)]
    pub(super) fn choose_variant(&self, point: Point, push_end: u32) -> Variant {
        let shaders = &self.bound.shaders[point as usize];
        let Some(first) = shaders.first().filter(|_| shaders.needs_address) else {
            return Variant::Own;
        };
        let all_have = |variant| {
            shaders
                .iter()
                .all(|shaders| shaders.variant(variant).is_some())
        };
        let loses_address = shaders.keeps_slot || first.shares_slot && push_end > first.push_offset;
        let invalidates = self.bound.mode == Some(first.mode.other())
            && shaders.iter().all(|shaders| !shaders.uses_resources);
        let is_filtered = self.state.context.settings.only.is_some()
            && !shaders.iter().any(|shaders| shaders.is_selected());
        if is_filtered && all_have(Variant::Plain) {
            Variant::Plain
        } else if invalidates && !loses_address && all_have(Variant::OtherMode) {
            Variant::OtherMode
        } else if (invalidates || loses_address) && all_have(Variant::Plain) {
            Variant::Plain
        } else {
            Variant::Own
        }
    }

    /// Makes the bound shaders safe to run, and has them report nothing.
    ///
    /// # Safety
    /// The command buffer is recording.
    #[cold]
    pub unsafe fn prepare_unchecked(&mut self, point: Point, push_end: u32) {
        // SAFETY: the command buffer is recording.
        unsafe { self.push_for(point, self.choose_variant(point, push_end), None) };
    }

    /// Notes that a hook has panicked. An address is then always pushed, since any shader may need it.
    ///
    /// # Safety
    /// The command buffer is recording.
    #[cold]
    pub unsafe fn recover(&mut self) {
        self.contents.has_panicked = true;
        let context = &self.state.context;
        let bound = self
            .bound
            .shaders
            .iter()
            .find_map(|shaders| shaders.first());
        let mode = self
            .bound
            .mode
            .or(bound.map(|shaders| shaders.mode))
            .unwrap_or_default();
        if let Some(runtime) = context.runtime() {
            let address = runtime.unchecked().address().to_ne_bytes();
            // SAFETY: the command buffer is recording, and the address has its place on every device.
            unsafe {
                push(
                    context,
                    self.handle,
                    mode,
                    context.target.push_offset,
                    &address,
                )
            };
        }
    }

    /// The kind and the handles of what is bound in the place of the application's own shaders.
    pub fn substitutes(&self, point: Point) -> Option<(Kind, Vec<u64>)> {
        let shaders = &self.bound.shaders[point as usize];
        let handles = shaders.iter().map(|each| each.variant(shaders.substitute?));
        Some((shaders.first()?.kind, handles.collect::<Option<_>>()?))
    }

    /// Binds `variant`, restores the application's push constants and pushes the address. With no
    /// `binding` the shaders report nothing.
    ///
    /// # Safety
    /// The command buffer is recording.
    #[inline(always)]
    pub(super) unsafe fn push_for(
        &mut self,
        point: Point,
        variant: Variant,
        binding: Option<Binding>,
    ) -> Option<()> {
        let shaders = &self.bound.shaders[point as usize];
        // SAFETY: the command buffer is recording, and whatever is pushed is within the limit and
        // of the kind that the application has set, or that the shaders need.
        unsafe {
            if shaders.is_mixed || shaders.substitute.unwrap_or(Variant::Own) != variant {
                self.bind_variant(point, variant);
            }
            if self.contents.has_panicked {
                self.recover();
            }
            let shaders = &self.bound.shaders[point as usize];
            let needs_address = shaders.needs_address && variant != Variant::Plain;
            let binding = match binding {
                None if needs_address => self.idle_binding(point),
                binding => binding,
            };

            let (context, handle) = (&self.state.context, self.handle);
            let (runtime, first) = (
                context.runtime()?,
                self.bound.shaders[point as usize].first(),
            );
            let slot = first.filter(|_| needs_address).map_or(0..0, |first| {
                first.push_offset as usize..(first.push_offset + ADDRESS_BYTES) as usize
            });
            let set_mode = self.bound.mode.unwrap_or_default();
            (self.bound.constants).restore(point, slot.clone(), |offset, bytes| {
                push(context, handle, set_mode, offset, bytes)
            });
            let first = first?;
            if needs_address {
                let mode = if variant == Variant::OtherMode {
                    first.mode.other()
                } else {
                    first.mode
                };
                (self.bound.constants).fill(point, mode, first.push_offset, |bytes| {
                    push(context, handle, mode, 0, bytes)
                });
                push(
                    context,
                    handle,
                    mode,
                    first.push_offset,
                    &binding?.address().to_ne_bytes(),
                );
                self.bound.constants.overwrite(slot);
            }
            for &(set, layout) in &first.reserved_sets {
                runtime.cmd_bind(
                    handle,
                    point.raw(),
                    layout,
                    set,
                    binding.unwrap_or(runtime.unchecked()),
                );
            }
        }
        Some(())
    }

    /// A block that names no module, and holds the bytes that its address displaces.
    #[cold]
    fn idle_binding(&mut self, point: Point) -> Option<Binding> {
        let (runtime, first) = (
            self.state.context.runtime()?,
            self.bound.shaders[point as usize].first()?,
        );
        let mut draw = Draw::new(CommandKind::Draw, self.contents.next_command, &[]);
        draw.displaced = self.bound.constants.read(point, first.push_offset);
        if !first.shares_slot || draw.displaced == [0; 8] {
            return Some(runtime.unchecked());
        }
        let recording = self
            .contents
            .recording
            .get_or_insert_with(|| Recording::new(runtime));
        let binding = recording.push(draw, &[], |_, _| None);
        self.contents.is_out_of_memory |= binding.is_err();
        Some(binding.unwrap_or(runtime.unchecked()))
    }

    /// # Safety
    /// The command buffer is recording.
    #[cold]
    unsafe fn bind_variant(&mut self, point: Point, variant: Variant) {
        let (context, bound) = (&self.state.context, &mut self.bound.shaders[point as usize]);
        for (stage, shaders) in &bound.all {
            let handle = shaders.variant(variant).unwrap_or(shaders.handle);
            // SAFETY: a variant has the stage and the state of what the application bound, and lives as long.
            unsafe {
                match context
                    .bind_shaders
                    .filter(|_| shaders.kind == Kind::ShaderObject)
                {
                    Some(bind) => bind(self.handle, 1, stage, &Handle::from_raw(handle)),
                    None => context.ash.cmd_bind_pipeline(
                        self.handle,
                        point.raw(),
                        Handle::from_raw(handle),
                    ),
                }
            }
        }
        (bound.substitute, bound.is_mixed) = ((variant != Variant::Own).then_some(variant), false);
    }
}

/// # Safety
/// `commands` is recording, and the bytes are whole words within the limit of `mode`.
#[inline(always)]
unsafe fn push(
    context: &Context,
    commands: vk::CommandBuffer,
    mode: Mode,
    offset: u32,
    bytes: &[u8],
) {
    // SAFETY: every layout has the one range of the route's own.
    unsafe {
        match (mode, context.push_data, &context.route) {
            (Mode::Heaps, Some(push_data), _) => {
                let mut info = PushDataInfo::new();
                (info.offset, info.data, info.size) = (offset, bytes.as_ptr().cast(), bytes.len());
                push_data(commands, &info);
            }
            (.., Ok(route)) => context.ash.cmd_push_constants(
                commands,
                route.layout,
                vk::ShaderStageFlags::ALL,
                offset,
                bytes,
            ),
            _ => {}
        }
    }
}
