//! `descriptor`, uniform ranges, `indirect-args`, `ray-args` and `mesh-output`, in scenarios.

mod descriptors;
mod indirect;
mod meshes;
mod rays;
mod uniforms;

use spv_instrument_tests::Twins;
