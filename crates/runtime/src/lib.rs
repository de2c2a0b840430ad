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
//!
//! For the address route, ask for it in a [`Setup`]. The host then binds no set. It pushes
//! [`Binding::address`] before each command, and calls [`Recording::prepare`] before each submission.

mod addresses;
mod chunk;
mod driver;
mod error;
mod features;
mod mapped;
mod memory;
mod pool;
mod printf;
mod readback;
mod recording;
mod runtime;
mod scratch;
mod sets;
mod setup;
mod vertex;

pub use addresses::{AddressPin, AddressTable};
pub use chunk::Binding;
pub use driver::Quirks;
pub use error::Error;
pub use features::Features;
pub use readback::Readback;
pub use recording::Recording;
pub use runtime::Runtime;
#[doc(hidden)]
pub use scratch::Scratch;
pub use setup::{Routes, Setup, Sizes};
pub use spv_instrument_report::Module;
pub use vertex::{BoundRange, FetchPlan, VertexInput};
