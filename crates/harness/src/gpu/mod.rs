//! Everything that calls Vulkan.

mod adapter;
mod checking;
mod choice;
mod commands;
mod descriptors;
mod device;
mod executor;
mod features;
mod features_generated;
mod image;
mod instance;
mod memory;
mod needs;
mod pipeline;
mod rays;
mod rendering;
mod resources;
mod scope;
mod structure;
mod vertices;

pub use adapter::Adapter;
pub use choice::{DeviceInfo, NoDevice};
pub(crate) use device::Device;
pub(crate) use executor::{Executor, Numbered};
pub use instance::devices;
pub(crate) use needs::Needs;
pub(crate) use resources::Resources;
pub(crate) use scope::Scope;
