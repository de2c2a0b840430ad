//! The application's objects, and what a command buffer has bound. Nothing here knows a check.

mod bind_point;
mod bound;
mod buffers;
mod code;
mod labels;
mod layouts;
mod log;
mod mappings;
mod push_constants;
mod shaders;
mod variable_counts;
mod vertex;

use std::sync::Arc;

use ash::vk::{self, Handle, ObjectType};
pub use bind_point::{BoundShaders, Point};
pub use bound::Bound;
pub use buffers::Buffers;
pub use code::{Code, Form};
pub use labels::{LabelChange, LabelStack};
pub use layouts::{Layout, Layouts, SetLayout};
pub use log::Log;
pub use mappings::{HeapMapping, Source};
pub use push_constants::Mode;
pub use shaders::{CheckedStage, Kind, Shaders, Variant, VertexSource};
pub use vertex::VertexBuffer;

use crate::{context::Context, names::Name, registry::Registry};

/// The objects of one device.
pub struct State {
    pub buffers: Buffers,
    pub layouts: Layouts,
    pub modules: Registry<vk::ShaderModule, Arc<Code>>,
    pub pipelines: Registry<vk::Pipeline, Arc<Shaders>>,
    pub shader_objects: Registry<vk::ShaderEXT, Arc<Shaders>>,
    pub context: Context,
}

impl State {
    pub fn new(context: Context) -> Self {
        Self {
            buffers: Buffers::new(context.runtime().cloned()),
            layouts: Layouts::default(),
            modules: Registry::new(),
            pipelines: Registry::new(),
            shader_objects: Registry::new(),
            context,
        }
    }

    /// The name of a pipeline, shader object or shader module.
    pub fn name_of(&self, ty: ObjectType, handle: u64) -> Option<Arc<Name>> {
        let name = |shaders: &Arc<Shaders>| Arc::clone(&shaders.name);
        match ty {
            ObjectType::PIPELINE => self.pipelines.read(Handle::from_raw(handle), name),
            ObjectType::SHADER_EXT => self.shader_objects.read(Handle::from_raw(handle), name),
            ObjectType::SHADER_MODULE => self
                .modules
                .read(Handle::from_raw(handle), |code| Arc::clone(&code.name)),
            _ => None,
        }
    }
}
