//! Intercepts the calls of one Vulkan device, and checks the shaders that it runs.
//!
//! The layer and the harness each make their devices through [`create_device`], and hear of
//! findings through an [`Observer`]. No handle is wrapped. Each module uses only those before it:
//!
//! | Module | Job |
//! |---|---|
//! | `context` | What is fixed when a device is made |
//! | `state` | The application's objects, and what a command buffer has bound |
//! | `pipelines` | Instruments shaders as pipelines and shader objects are made |
//! | `checks` | The host's side of each check |
//! | `capture` | Copies what a command can reach, and writes it as a scenario if it has a finding |
//! | `commands` | Gives each draw its block, and reads the results |
//! | `queues` | Notices that work is done |
//! | `device`, `command_buffers`, `hooks` | Finds all that from a handle, for every intercepted command |
//!
//! This crate is internal to spv-instrument. It has no stable API.

#![doc(hidden)]

mod capture;
mod checks;
mod command_buffers;
mod commands;
mod context;
mod device;
mod exit;
mod features;
pub mod ffi;
mod hooks;
mod host;
mod limits;
mod names;
mod next;
mod pipelines;
mod queues;
mod registry;
mod state;
mod target;
mod unchecked;

pub use device::{Device, Next, create_device};
pub use hooks::{find_hook, get_device_proc_addr};
pub use host::{Dump, Observer, Results, Settings, SubmissionId};
pub use pipelines::mark_incompatible;
pub use queues::with_signals_blocked;
pub use registry::Registry;
pub use target::Target;
