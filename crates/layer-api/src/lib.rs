//! What the Vulkan layer and `spv-instrument exec` agree on: the layer's settings and manifest,
//! and how its reports reach `exec`.
//!
//! This crate is internal to those two. It has no stable API: any release may change any item.
#![doc(hidden)]
#![forbid(unsafe_code)]

mod manifest;
pub mod relay;
pub mod settings;
mod tally;

pub use manifest::{LAYER_NAME, LIBRARY_STEM, MANIFEST_FILE, manifest};
pub use tally::{Counts, Report, Tally};
