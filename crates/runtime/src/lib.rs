//! The Vulkan host side of spv-instrument.
