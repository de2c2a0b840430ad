//! Faults of the software drivers that a shader meets with or without instrumentation.

use crate::device::{api_version, properties};
use crate::skip::{Need, need};

const GOOGLE: u32 = 0x1AE0;
const MESA: u32 = 0x10005;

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
    /// SwiftShader reads the descriptors in a branch that no invocation takes, so no guard hides a bad one.
    UntakenDescriptor,
    /// SwiftShader waits at a barrier in a branch that no invocation takes.
    UntakenBarrier,
    /// SwiftShader gathers zeros from an integer image if the sampler is linear.
    LinearGather,
    /// lavapipe 22 samples, and reads uniform buffers, in a branch that no invocation takes.
    UntakenAccess,
    /// lavapipe 22 ends a loop after 65,535 rounds.
    LoopLimit,
    /// lavapipe 22 abandons a workgroup soon after its first subgroup ends, though others wait at a barrier
    /// that they do not take.
    EarlyWorkgroupEnd,
    /// lavapipe 22 resolves an attachment's first layer, whichever its view names.
    ResolvedLayer,
}

/// Needs a driver that does not have `bug`.
pub fn free_of(bug: DriverBug) -> Need {
    let is_swiftshader = properties().vendor_id == GOOGLE;
    let is_old = properties().vendor_id == MESA && api_version(1, 4).is_err();
    let cause = match bug {
        DriverBug::NonUniformLength => "crashes on the length of a non-uniformly chosen buffer",
        DriverBug::NagaImageArgument => "crashes on naga's invalid image argument",
        DriverBug::LargestIndex => "does not shade the index 0xffffffff",
        DriverBug::UntakenDescriptor => "reads a bad descriptor in a branch that is not taken",
        DriverBug::UntakenBarrier => "waits at a barrier in a branch that is not taken",
        DriverBug::LinearGather => "gathers zeros from integers with a linear sampler",
        DriverBug::UntakenAccess => {
            return need(
                !is_old,
                "lavapipe 22 makes accesses in a branch that is not taken",
            );
        }
        DriverBug::LoopLimit => return need(!is_old, "lavapipe 22 cuts long loops short"),
        DriverBug::EarlyWorkgroupEnd => {
            return need(
                !is_old,
                "lavapipe 22 abandons the subgroups that loop longer",
            );
        }
        DriverBug::ResolvedLayer => {
            return need(!is_old, "lavapipe 22 resolves only the first layer");
        }
    };
    need(!is_swiftshader, format!("SwiftShader {cause}"))
}
