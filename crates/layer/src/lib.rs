//! A Vulkan layer that checks an application's shaders.
