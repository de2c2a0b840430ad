//! A sanitizer and debugger for Vulkan shaders.

fn main() {}
