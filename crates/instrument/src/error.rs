//! Why a module cannot be instrumented.

use spv_instrument_report::{Route, Slot};

/// Why a module cannot be instrumented.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is not well-formed SPIR-V, or exceeds a limit.
    #[error(transparent)]
    Module(#[from] spv_instrument_ir::Error),
    /// More places would be checked or listed as skipped than the limit given here.
    #[error(
        "the module has more places to check than the limit of {0}; use fewer checks, or one entry point"
    )]
    TooManySites(usize),
    /// It is for OpenCL.
    #[error("this is an OpenCL kernel module (capability Kernel), not a Vulkan shader")]
    Kernel,
    /// It carries this tool's mark.
    #[error("the module is already instrumented; start from the original")]
    AlreadyInstrumented,
    /// [`Options::set`](crate::Options::set) names a set that the module uses.
    #[error("the module already uses descriptor set {set}; set {free} is free")]
    SetInUse {
        /// The set that was asked for.
        set: u32,
        /// The set that would be chosen by default.
        free: u32,
    },
    /// The push offset of [`Options::route`](crate::Options::route) cannot hold an address.
    #[error("the push offset must be a multiple of 8 up to {most}, and {0} is not", most = Route::MAX_PUSH_OFFSET)]
    PushOffset(u32),
    /// The address route cannot add its address to the module's push constants, for this reason.
    #[error("the address cannot be added to the module's push constants: {0}")]
    PushConstants(&'static str),
    /// [`Options::slot`](crate::Options::slot) is past [`Slot::MAX`].
    #[error("slot {} is past the highest, {}", .0.0, Slot::MAX.0)]
    Slot(Slot),
    /// [`Options::entry`](crate::Options::entry) and `stage` match no entry point.
    #[error("there is no entry point {wanted}; the module has {available}")]
    NoEntryPoint {
        /// What was asked for.
        wanted: String,
        /// The module's entry points.
        available: String,
    },
}
