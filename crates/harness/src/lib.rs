//! Runs scenarios, which are TOML files of buffers, shaders, commands and expectations, on a
//! Vulkan device.
//!
//! ```no_run
//! use spv_instrument_harness::{Adapter, Settings, run};
//!
//! let adapter = Adapter::open(None)?;
//! let outcome = run("quad.toml".as_ref(), &adapter, &Settings::default(), &mut |_| {});
//! for entry in &outcome.entries {
//!     println!("{}", entry.line.to_text(false));
//! }
//! # Ok::<(), spv_instrument_harness::NoDevice>(())
//! ```

mod compile;
mod error;
mod file;
mod gpu;
mod judge;
mod origins;
mod outcome;
mod picture;
mod plan;
mod run;
mod scalar;
mod scenario;
mod stages;
mod starter;
mod syntax;
mod texel;

#[doc(hidden)]
pub use file::syntax_hint;
pub use gpu::{Adapter, DeviceInfo, NoDevice, devices};
#[doc(hidden)]
pub use judge::{ends_with_path, is_in_file};
pub use outcome::{Ending, Entry, Outcome, Pictures};
pub use run::{DEFAULT_TIMEOUT, Progress, Settings, run};
pub use starter::starter;
#[doc(hidden)]
pub use syntax::first_mistake;
