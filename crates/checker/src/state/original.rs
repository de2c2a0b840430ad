//! A stage as the application gave it, which is kept only for captures.

use std::sync::Arc;

use spv_instrument_core::MappingSource;
use spv_instrument_ir::Interface;
use spv_instrument_report::Stage;

use crate::names::Name;

pub struct Original {
    pub words: Arc<[u32]>,
    pub name: Arc<Name>,
    pub stage: Stage,
    pub entry: String,
    pub constants: Vec<(u32, u64)>,
    pub interface: Interface,
    pub layout: Option<Arc<super::Layout>>,
    /// For each of the interface's resources, under heaps: its mapping, and how many bindings of that come before it.
    pub mappings: Vec<Option<(MappingSource, u32)>>,
    /// Whether each of those can be written.
    pub writes: Vec<bool>,
    pub follows_addresses: bool,
    pub indexes_heaps: bool,
    pub robust_buffers: bool,
    pub robust_images: bool,
}
