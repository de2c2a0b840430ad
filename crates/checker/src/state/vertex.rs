//! A command buffer's vertex buffers and dynamic vertex input.

use ash::vk;
use rustc_hash::FxHashMap;
use spv_instrument_runtime::{BoundRange, VertexInput};

use super::buffers::{Buffers, Place};

/// No device has more, so a higher binding number is an error that must not cost memory.
const MOST_BINDINGS: u32 = 256;

/// How the application names what it binds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VertexBuffer {
    Handle(vk::Buffer),
    Address(vk::DeviceAddress),
}

#[derive(Clone, Copy, Default)]
struct Binding {
    buffer: Option<VertexBuffer>,
    offset: u64,
    /// The bytes of the range, or `None` for a null buffer.
    size: Option<u64>,
    stride: Option<u32>,
    /// What is checked against, whichever stride the driver is given.
    assumed_stride: Option<u32>,
}

#[derive(Default)]
pub struct VertexState {
    bindings: Vec<Binding>,
    /// The sizes of the buffers bound so far, so that binding one again takes no lock. They cannot
    /// be destroyed while the recording is valid.
    sizes: FxHashMap<vk::Buffer, Option<u64>>,
    pub input: VertexInput,
    /// Rises when `input` or the bound shaders change.
    pub generation: u64,
}

impl VertexState {
    pub fn clear(&mut self) {
        self.bindings.clear();
        self.sizes.clear();
        self.input.clear();
        self.generation += 1;
    }

    /// The size of `buffer`, unless that is null.
    #[inline]
    pub fn size_of(&mut self, buffer: vk::Buffer, buffers: &Buffers) -> Option<u64> {
        let known = self.sizes.get(&buffer).copied();
        known.unwrap_or_else(|| self.look_up(buffer, buffers))
    }

    #[inline(never)]
    fn look_up(&mut self, buffer: vk::Buffer, buffers: &Buffers) -> Option<u64> {
        *self.sizes.entry(buffer).or_insert(buffers.size(buffer))
    }

    /// Says whether `buffer` is new to the binding.
    #[inline]
    pub fn bind(
        &mut self,
        number: u32,
        (buffer, offset): (VertexBuffer, u64),
        size: Option<u64>,
    ) -> bool {
        self.binding(number).is_some_and(|binding| {
            (binding.size, binding.offset) = (size, offset);
            binding.buffer.replace(buffer) != Some(buffer)
        })
    }

    /// What is bound to a binding, unless that is a null buffer.
    #[inline]
    pub fn range(&self, number: u32, dynamic_strides: bool) -> Option<BoundRange> {
        let binding = self.bindings.get(number as usize)?;
        Some(BoundRange {
            size: binding.size?,
            stride: (binding.assumed_stride).or(binding.stride.filter(|_| dynamic_strides)),
        })
    }

    /// Where a binding's range starts.
    pub fn start(&self, number: u32) -> Option<Place> {
        let binding = self.bindings.get(number as usize)?;
        Some(match binding.buffer? {
            VertexBuffer::Handle(buffer) => Place::Buffer(buffer, binding.offset),
            VertexBuffer::Address(address) => Place::Address(address),
        })
    }

    pub fn assume_stride(&mut self, number: u32, stride: u32) {
        if let Some(binding) = self.binding(number) {
            binding.assumed_stride = Some(stride);
        }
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
        self.generation += 1;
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

    #[inline]
    fn binding(&mut self, number: u32) -> Option<&mut Binding> {
        if number < MOST_BINDINGS && self.bindings.len() <= number as usize {
            self.bindings
                .resize(number as usize + 1, Binding::default());
        }
        self.bindings.get_mut(number as usize)
    }
}
