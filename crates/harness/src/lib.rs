//! Runs scenarios, which are TOML files of buffers, shaders, commands and expectations, on a
//! Vulkan device.
//!
//! This crate is internal to the `spv-instrument` command. It has no stable API: any release may
//! change any item. Run scenarios with `spv-instrument run`.
#![doc(hidden)]

mod compile;
mod error;
mod file;
mod gpu;
mod input;
mod judge;
mod outcome;
mod paths;
mod picture;
mod plan;
mod run;
mod scalar;
mod scenario;
mod stages;
mod starter;
mod syntax;
mod texel;

pub use file::imports;
pub use gpu::{Adapter, DeviceInfo, NoDevice, devices};
pub use judge::is_in_file;
pub use outcome::{Ending, Entry, Outcome, Pictures};
pub use paths::ends_with_path;
pub use plan::MAX_MANIFEST_BYTES;
pub use run::{DEFAULT_TIMEOUT, Progress, Settings, run};
pub use starter::starter;
pub use syntax::{first_mistake, syntax_hint};
