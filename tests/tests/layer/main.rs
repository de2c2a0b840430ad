//! The layer, under small Vulkan applications on a real driver.
//!
//! Each application runs above the Khronos layer with core and synchronization validation, and
//! any message from that fails its test.

// The applications are Vulkan calls from end to end, whose soundness the Khronos layer checks.
#![allow(unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

mod address_commands;
mod captures;
mod coverage_of_commands;
mod descriptor_model;
mod descriptor_places;
mod descriptors;
mod draws;
mod endings;
mod exec;
mod faults;
mod generated;
mod heaps;
mod indirect;
mod libraries;
mod memory_checks;
mod panics;
mod pipelines;
mod push_constants;
mod race_model;
mod races;
mod rays;
mod readback;
mod recorded;
mod recording;
mod reports;
#[cfg(target_os = "linux")]
mod scale;
mod scenarios;
mod sets;
mod settings;
mod shader_objects;
mod support;
mod verdicts;
