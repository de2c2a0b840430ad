//! The host's side of instrumented shaders, on ash.
//!
//! A host makes one [`Runtime`] per device and puts its [`set_layout`](Runtime::set_layout) in
//! each pipeline layout. It keeps one [`Recording`] per command buffer:
//!
//! 1. Before each draw or dispatch, [`Recording::push`] gives the [`Binding`] to bind.
//! 2. After the last, [`Runtime::cmd_make_visible`] adds the barrier to the host.
//! 3. Once the work is done, [`Recording::read`] gives the findings.
//!
//! Work that follows device addresses holds an [`AddressPin`] while it runs.

mod addresses;
mod chunk;
mod driver;
mod error;
mod features;
mod memory;
mod module;
mod pool;
mod readback;
mod recording;
mod runtime;
mod sets;
mod vertex;

pub use addresses::{AddressPin, AddressTable};
pub use driver::Quirks;
pub use error::Error;
pub use features::Features;
pub use module::Module;
pub use readback::Readback;
pub use recording::Recording;
pub use runtime::{Runtime, Sizes};
pub use sets::Binding;
pub use vertex::{BoundRange, FetchPlan, VertexInput};
