//! The application's objects, and what a command buffer has bound. Nothing here knows a check.

mod bind_point;
mod bound;
mod bound_sets;
mod buffers;
mod code;
mod descriptor;
mod details;
mod indices;
mod labels;
mod layouts;
mod leases;
mod log;
mod mappings;
mod memories;
mod objects;
mod opaque;
mod original;
mod push_constants;
mod raster;
mod set;
mod set_layout;
mod sets;
mod shaders;
pub mod updates;

mod vertex;

use std::sync::{Arc, atomic::AtomicBool};

use ash::vk::{self, Handle, ObjectType};
pub use bind_point::{BoundShaders, Point};
pub use bound::{Bound, Heap};
pub use bound_sets::BoundSet;
pub use bound_sets::DescriptorBuffer;
pub use buffers::{Buffers, Place};
pub use code::{Code, Form};
pub use descriptor::{Descriptor, Held};
pub use details::{Details, Image, Sampler, SamplerState, View};
pub use indices::IndexBuffer;
pub use labels::{LabelChange, LabelStack};
pub use layouts::{Layout, Layouts};
pub use leases::Lease;
pub use log::Log;
pub use mappings::{HeapMapping, Source};
pub use objects::Object;
pub use original::Original;
pub use push_constants::Mode;
pub use raster::{Fixed, RenderPass, SubpassDependency, Target, Targets};
pub use set::Set;
pub use set_layout::SetLayout;
pub use shaders::{CheckedStage, Kind, Shaders, Variant, VertexSource};
pub use vertex::VertexBuffer;

use crate::{context::Context, names::Name, registry::Registry};

/// The objects of one device.
pub struct State {
    pub buffers: Buffers,
    pub objects: objects::Objects,
    pub sets: sets::Sets,
    pub memories: memories::Memories,
    pub opaque: opaque::Opaque,
    pub render_passes: Registry<vk::RenderPass, Arc<RenderPass>>,
    pub leases: leases::Leases,
    /// Whether any graphics shader that a capture could hold writes to memory.
    pub has_storing_draws: AtomicBool,
    /// The memory that copies for captures now take.
    pub copied_bytes: Arc<std::sync::atomic::AtomicU64>,
    pub layouts: Layouts,
    pub modules: Registry<vk::ShaderModule, Arc<Code>>,
    pub pipelines: Registry<vk::Pipeline, Arc<Shaders>>,
    pub shader_objects: Registry<vk::ShaderEXT, Arc<Shaders>>,
    /// Whether any command buffer has had an epilogue, which submissions must then look for.
    pub has_epilogues: AtomicBool,
    pub context: Context,
}

impl State {
    pub fn new(context: Context) -> Self {
        Self {
            buffers: Buffers::new(context.runtime().cloned()),
            objects: objects::Objects::default(),
            sets: sets::Sets::default(),
            memories: Default::default(),
            opaque: Default::default(),
            render_passes: Registry::new(),
            leases: Default::default(),
            has_storing_draws: Default::default(),
            copied_bytes: Default::default(),
            layouts: Layouts::default(),
            modules: Registry::new(),
            pipelines: Registry::new(),
            shader_objects: Registry::new(),
            has_epilogues: AtomicBool::new(false),
            context,
        }
    }

    pub fn note_originals(&self, shaders: &Shaders) {
        let mut draws = shaders
            .originals
            .iter()
            .filter(|original| original.stage != spv_instrument_report::Stage::Compute);
        if draws.any(|original| original.follows_addresses || original.writes.contains(&true)) {
            self.has_storing_draws
                .store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }

    /// The buffer that `place` is in, and the offset there.
    pub fn locate(&self, place: Place) -> Option<(Arc<Object>, u64)> {
        let (buffer, offset) = match place {
            Place::Buffer(buffer, offset) => (buffer, offset),
            Place::Address(address) => self
                .buffers
                .holder(address)
                .map(|(range, buffer)| (buffer, address - range.start))?,
        };
        Some((self.objects.get(buffer)?, offset))
    }

    /// The name of an object that findings can mention, other than a command buffer.
    pub fn name_of(&self, ty: ObjectType, handle: u64) -> Option<Arc<Name>> {
        let name = |shaders: &Arc<Shaders>| Arc::clone(&shaders.name);
        match ty {
            ObjectType::PIPELINE => self.pipelines.read(Handle::from_raw(handle), name),
            ObjectType::SHADER_EXT => self.shader_objects.read(Handle::from_raw(handle), name),
            ObjectType::SHADER_MODULE => self
                .modules
                .read(Handle::from_raw(handle), |code| Arc::clone(&code.name)),
            ObjectType::DESCRIPTOR_SET => {
                Some(Arc::clone(&self.sets.get(Handle::from_raw(handle))?.name))
            }
            _ => Some(Arc::clone(&self.objects.find(ty, handle)?.name)),
        }
    }
}
