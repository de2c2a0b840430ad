//! What the Vulkan layer and `spv-instrument exec` agree on: the layer's settings and manifest,
//! how its reports reach `exec`, and how both sum them up and treat users' files.
//!
//! This crate is internal to those two. It has no stable API: any release may change any item.
#![doc(hidden)]
#![forbid(unsafe_code)]

mod files;
mod manifest;
pub mod relay;
pub mod settings;
mod sites;
mod tally;

pub use files::{SourceLines, UserFile, read_shader_source, user_file};
pub use manifest::{LAYER_NAME, LIBRARY_STEM, MANIFEST_FILE, manifest, user_vulkan_folder};
pub use sites::{SiteKey, SiteRow, Sites};
pub use tally::{Report, Tally, Work};
