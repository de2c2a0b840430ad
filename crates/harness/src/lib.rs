//! Runs spv-instrument scenarios on a Vulkan device.
