//! Support for the end-to-end tests, which use the product as a user does: they compile shaders in
//! a temporary [`Project`], run the `spv-instrument` binary there and read its [`Outcome`].
//!
//! ```no_run
//! use spv_instrument_tests::{Project, feature, require};
//!
//! require!(feature("shaderInt64"));
//! let project = Project::new();
//! let shader = project.glsl("sum.comp", "#version 450\nvoid main() {}");
//! shader.instrument(&["--checks", "all"]).validate();
//! let outcome = project.run_scenario("[[step]]\nshaders = ['sum.comp.spv']\ndispatch = [1, 1, 1]");
//! assert!(outcome.expect_status(0).findings().is_empty());
//! ```

mod bugs;
mod compile;
mod device;
mod outcome;
mod product;
mod project;
mod shader;
mod skip;
mod tool;
mod twins;

pub use bugs::{DriverBug, free_of};
pub use compile::{Build, GLSL_DEBUG_BREAK, SLANG_DEBUG_BREAK, Target};
pub use device::{api_version, bound_sets, extension, feature, usable_sets};
pub use outcome::{Outcome, messages};
pub use product::{binary, build_dir, example, program, repository, this_executable, xtask};
pub use project::Project;
pub use shader::Shader;
pub use skip::{Need, satisfied};
pub use tool::{current_tools, slang};
pub use twins::Twins;
