//! The layer, under small Vulkan applications on a real driver.
//!
//! Each application runs above the Khronos layer with core and synchronization validation, and
//! any message from that fails its test.

// The applications are Vulkan calls from end to end, whose soundness the Khronos layer checks.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

mod draws;
mod endings;
mod exec;
mod faults;
mod libraries;
mod memory_checks;
mod pipelines;
mod rays;
mod readback;
mod recording;
mod reports;
mod scenarios;
mod sets;
mod settings;
mod shader_objects;
mod support;
mod verdicts;
