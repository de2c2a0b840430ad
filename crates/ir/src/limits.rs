//! How large a module may be.

/// The largest module that is read.
pub const MAX_MODULE_BYTES: usize = 64 << 20;
/// The most instructions that are read. Real code reaches [`MAX_MODULE_BYTES`] at about as many.
pub const MAX_INSTRUCTIONS: u32 = 1 << 22;
/// The largest id bound that is read or written, which is SPIR-V's own universal limit.
pub const MAX_ID_BOUND: u32 = 0x3f_ffff;
/// The deepest nesting of arrays and structs that is read.
pub const MAX_TYPE_DEPTH: u32 = 512;
