//! A test's two halves: the application, and the assertions on what the layer said of it.

pub mod allocator;
mod app;
mod gpu;
mod heaps;
mod objects;
mod tables;
mod work;

pub use app::{App, RECORD_ONLY, RECORDED, Report, fail_call, launcher, variant};
pub use gpu::{Config, Gpu};
pub use heaps::{Mapping, Newer};
pub use objects::{Buffer, PUSH_CONSTANTS, Stage};
pub use tables::{Probe, Texture};
pub use work::{BREAKS, FRAGMENT, Graphics, Kernel, VERTEX, kernel_source};
