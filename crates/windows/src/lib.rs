//! What the layer and the CLI need of Windows, as safe functions. It is empty on other systems.
//!
//! This crate is internal to those two. It has no stable API: any release may change any item.
#![doc(hidden)]
#![cfg(windows)]

mod job;
mod process;
mod registry;

pub use job::Job;
pub use process::{is_elevated, outlast_ctrl_c, pin_library};
pub use registry::{FileList, Scope, ascii_path};
