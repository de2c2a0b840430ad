//! The shader helpers of spv-instrument, compiled from `shaders/` by `cargo xtask shaders`.
//!
//! This crate is internal to `spv-instrument-core`. It has no stable API: any release may change
//! any helper.
#![doc(hidden)]
#![no_std]
#![forbid(unsafe_code)]

/// A SPIR-V library with one named function for each helper.
pub const HELPERS: &[u8] = include_bytes!("../helpers.spv");
