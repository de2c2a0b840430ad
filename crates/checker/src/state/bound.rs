//! All that a command buffer has bound.

use ash::vk::ShaderStageFlags;

use super::{
    bind_point::{BoundShaders, Point},
    bound_sets::BoundSets,
    indices::IndexBuffer,
    push_constants::{Mode, PushConstants},
    vertex::VertexState,
};
use crate::ffi::newer::BindHeapInfo;

use super::{Place, VertexSource};
use spv_instrument_report::{VertexAttribute, VertexBinding};

/// A bound descriptor heap.
#[derive(Clone, Copy)]
pub struct Heap {
    pub address: u64,
    pub bytes: u64,
    pub reserved_start: u64,
    pub reserved_bytes: u64,
}

impl From<&BindHeapInfo> for Heap {
    fn from(info: &BindHeapInfo) -> Self {
        Self {
            address: info.address,
            bytes: info.size,
            reserved_start: info.reserved_offset,
            reserved_bytes: info.reserved_size,
        }
    }
}

#[derive(Default)]
pub struct Bound {
    pub shaders: [BoundShaders; Point::ALL.len()],
    pub sets: BoundSets,
    pub indices: Option<IndexBuffer>,
    pub constants: PushConstants,
    pub vertex: VertexState,
    pub fixed: Option<Box<super::Fixed>>,
    /// The kind of descriptor state that the application has set, if any.
    pub mode: Option<Mode>,
    /// The resource heap and the sampler heap.
    pub heaps: [Option<Heap>; 2],
}

impl Bound {
    /// Notes that the application is setting state of this kind.
    #[inline]
    pub fn enter(&mut self, mode: Mode) {
        if self.mode != Some(mode) {
            self.mode = Some(mode);
            self.constants.clear();
            self.heaps = [None; 2];
        }
    }

    /// The attributes at these `locations` of a draw, each with its binding as that stands and where it starts.
    pub fn attributes(
        &self,
        locations: &[u32],
    ) -> Vec<(Option<Place>, VertexBinding, VertexAttribute)> {
        let (input, dynamic_strides) = match self.shaders[Point::Graphics as usize]
            .first()
            .and_then(|first| first.vertex_source.as_ref())
        {
            Some(VertexSource::Pipeline {
                input,
                dynamic_strides,
            }) => (input, *dynamic_strides),
            _ => (&self.vertex.input, true),
        };
        let read = input
            .attributes()
            .filter(|(_, attribute)| locations.contains(&attribute.location));
        read.map(
            |(binding, attribute)| match self.vertex.range(binding.binding, dynamic_strides) {
                Some(range) => (
                    self.vertex.start(binding.binding),
                    VertexBinding {
                        size: range.size,
                        stride: range.stride.unwrap_or(binding.stride),
                        ..binding
                    },
                    attribute,
                ),
                None => (None, binding, attribute),
            },
        )
        .collect()
    }

    /// Forgets what secondary command buffers leave undefined. Heaps that they inherit stay bound.
    pub fn forget_bindings(&mut self) {
        self.shaders
            .iter_mut()
            .for_each(|shaders| shaders.bind(ShaderStageFlags::ALL, None));
        self.sets.clear();
        self.indices = None;
        self.constants.clear();
        self.vertex.clear();
        self.fixed = None;
    }

    pub fn clear(&mut self) {
        self.forget_bindings();
        (self.mode, self.heaps) = Default::default();
    }
}
