//! Faults of the software drivers that a shader meets with or without instrumentation.

use crate::device::properties;
use crate::skip::{Need, need};

const GOOGLE: u32 = 0x1AE0;

/// A driver's fault that keeps a test from running on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverBug {
    /// SwiftShader crashes on `OpArrayLength` through a non-uniform descriptor.
    NonUniformLength,
    /// naga passes an element of a binding array by value where the function takes a pointer. That
    /// is invalid: lavapipe bears it, and SwiftShader crashes.
    NagaImageArgument,
    /// SwiftShader runs no vertex shader for the index `u32::MAX`, even without primitive restart.
    LargestIndex,
}

/// Needs a driver that does not have `bug`.
pub fn free_of(bug: DriverBug) -> Need {
    let is_swiftshader = properties().vendor_id == GOOGLE;
    let cause = match bug {
        DriverBug::NonUniformLength => "crashes on the length of a non-uniformly chosen buffer",
        DriverBug::NagaImageArgument => "crashes on naga's invalid image argument",
        DriverBug::LargestIndex => "does not shade the index 0xffffffff",
    };
    need(!is_swiftshader, format!("SwiftShader {cause}"))
}
