//! Everything that calls Vulkan.

mod adapter;
mod commands;
mod descriptors;
mod device;
mod features;
mod features_generated;
mod image;
mod memory;
mod pipeline;
mod rays;
mod rendering;
mod resources;
mod session;
mod structure;
mod vertices;

pub use adapter::{Adapter, DeviceInfo, NoDevice, devices};
pub(crate) use device::{Device, Scope};
pub(crate) use features::Needs;
pub(crate) use resources::Resources;
pub(crate) use session::Session;
