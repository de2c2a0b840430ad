//! A command buffer's vertex buffers and dynamic vertex input.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap;
use spv_instrument_report::FetchLimit;
use spv_instrument_runtime::{BoundRange, FetchPlan, Module, VertexInput};

use crate::{
    buffers::Buffers,
    pipelines::{Program, VertexSource},
};

/// No device has more, so a higher binding number is an error that must not cost memory.
const MOST_BINDINGS: u32 = 256;

#[derive(Clone, Copy, Default)]
struct Binding {
    buffer: vk::Buffer,
    /// `None` for a null buffer.
    buffer_size: Option<u64>,
    offset: u64,
    /// May be `VK_WHOLE_SIZE`.
    size: u64,
    stride: Option<u32>,
}

#[derive(Default)]
pub struct VertexState {
    bindings: Vec<Binding>,
    /// The sizes of the buffers bound so far, so that binding one again takes no lock. They cannot
    /// be destroyed while the recording is valid.
    sizes: FxHashMap<vk::Buffer, Option<u64>>,
    input: VertexInput,
    /// For `input` and the bound vertex shader, until either changes.
    plan: Option<FetchPlan>,
    limits: Vec<FetchLimit>,
}

impl VertexState {
    pub fn clear(&mut self) {
        self.bindings.clear();
        self.sizes.clear();
        self.input.clear();
        self.plan = None;
    }

    pub fn shader_changed(&mut self) {
        self.plan = None;
    }

    /// Says whether `buffer` is new to the binding.
    #[inline]
    pub fn bind(
        &mut self,
        number: u32,
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        buffers: &Buffers,
    ) -> bool {
        let known = self.sizes.get(&buffer).copied();
        let buffer_size = known.unwrap_or_else(|| self.look_up(buffer, buffers));
        let Some(binding) = self.binding(number) else {
            return false;
        };
        let is_new = binding.buffer != buffer;
        *binding = Binding {
            buffer,
            buffer_size,
            offset,
            size,
            ..*binding
        };
        is_new
    }

    #[inline(never)]
    fn look_up(&mut self, buffer: vk::Buffer, buffers: &Buffers) -> Option<u64> {
        *self.sizes.entry(buffer).or_insert(buffers.size(buffer))
    }

    pub fn set_stride(&mut self, number: u32, stride: u64) {
        if let Some(binding) = self.binding(number) {
            binding.stride = stride.try_into().ok();
        }
    }

    pub fn set_input(
        &mut self,
        bindings: &[vk::VertexInputBindingDescription2EXT<'_>],
        attributes: &[vk::VertexInputAttributeDescription2EXT<'_>],
    ) {
        self.input.clear();
        self.plan = None;
        for &vk::VertexInputBindingDescription2EXT {
            binding,
            stride,
            input_rate,
            divisor,
            ..
        } in bindings
        {
            self.input.add_binding(
                vk::VertexInputBindingDescription {
                    binding,
                    stride,
                    input_rate,
                },
                divisor,
            );
            self.set_stride(binding, stride.into());
        }
        for &vk::VertexInputAttributeDescription2EXT {
            location,
            binding,
            format,
            offset,
            ..
        } in attributes
        {
            self.input
                .add_attribute(vk::VertexInputAttributeDescription {
                    location,
                    binding,
                    format,
                    offset,
                });
        }
    }

    /// The limits of a draw with `program`, whose stages are among `modules`.
    #[inline]
    pub fn limits(
        &mut self,
        program: &Program,
        modules: &[Arc<Module>],
        robust: bool,
    ) -> &[FetchLimit] {
        let (plan, dynamic_strides) = match program.vertex_source {
            Some(VertexSource::Pipeline {
                dynamic_strides, ..
            }) => (&program.fetch_plan, dynamic_strides),
            _ => (
                &*self
                    .plan
                    .get_or_insert_with(|| self.input.plan(Program::vertex_inputs(modules))),
                true,
            ),
        };
        let limits = plan.limits(|number| {
            let binding = self.bindings.get(number as usize)?;
            Some(BoundRange {
                size: binding
                    .buffer_size?
                    .saturating_sub(binding.offset)
                    .min(binding.size),
                stride: binding.stride.filter(|_| dynamic_strides),
            })
        });
        self.limits.clear();
        limits.for_each(|limit| {
            self.limits
                .push(if robust { limit.robust() } else { limit })
        });
        &self.limits
    }

    #[inline]
    fn binding(&mut self, number: u32) -> Option<&mut Binding> {
        if number < MOST_BINDINGS && self.bindings.len() <= number as usize {
            self.bindings
                .resize(number as usize + 1, Binding::default());
        }
        self.bindings.get_mut(number as usize)
    }
}
