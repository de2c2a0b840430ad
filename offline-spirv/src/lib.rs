//! The shader helpers of spv-instrument, compiled from `shaders/` by `cargo xtask shaders`.
#![no_std]
#![forbid(unsafe_code)]

/// A SPIR-V library with one named function for each helper.
pub const HELPERS: &[u8] = include_bytes!("../helpers.spv");
