//! The C interface: `include/spv_instrument.h`, which is generated from this crate.
//!
//! Within format 1 it only grows. Options are named by strings, handles are opaque, the one
//! structure that a host fills starts with its size, and the one that it reads is the library's.

// The header states the rules for pointers once, and they are every function's contract.
#![allow(clippy::missing_safety_doc)]

mod addresses;
mod boundary;
mod command;
mod instrument;
mod manifest;
mod options;
mod report;
mod results;
mod stage;
mod vertex;

use std::ffi::c_char;

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn spvi_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
