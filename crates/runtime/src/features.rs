//! The device features that instrumented code can need.

use ash::vk;
use spv_instrument_report::Manifest;

/// Which of the features that [`Manifest::requires`] can name a device has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Features {
    /// `vertexPipelineStoresAndAtomics`.
    vertex_stores: bool,
    /// `fragmentStoresAndAtomics`.
    fragment_stores: bool,
    /// `shaderDrawParameters`, or its extension.
    pub draw_parameters: bool,
    /// `bufferDeviceAddress`, which the address route needs.
    pub buffer_addresses: bool,
}

impl Features {
    /// Those among `core`, with `shaderDrawParameters`, which is not a Vulkan 1.0 feature.
    pub const fn new(core: &vk::PhysicalDeviceFeatures, draw_parameters: bool) -> Self {
        Self {
            vertex_stores: core.vertex_pipeline_stores_and_atomics != 0,
            fragment_stores: core.fragment_stores_and_atomics != 0,
            draw_parameters,
            buffer_addresses: false,
        }
    }

    /// Turns on the Vulkan 1.0 features among these.
    pub fn enable(self, core: &mut vk::PhysicalDeviceFeatures) {
        core.vertex_pipeline_stores_and_atomics |= vk::Bool32::from(self.vertex_stores);
        core.fragment_stores_and_atomics |= vk::Bool32::from(self.fragment_stores);
    }

    /// The first feature that `manifest` requires and that is absent or unknown.
    pub fn missing(self, manifest: &Manifest) -> Option<&str> {
        let mut names = manifest.requires.iter().map(String::as_str);
        names.find(|&name| match name {
            "vertexPipelineStoresAndAtomics" => !self.vertex_stores,
            "fragmentStoresAndAtomics" => !self.fragment_stores,
            "shaderDrawParameters" => !self.draw_parameters,
            "bufferDeviceAddress" => !self.buffer_addresses,
            _ => true,
        })
    }
}
