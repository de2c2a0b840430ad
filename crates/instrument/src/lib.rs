//! Rewrites SPIR-V so that a shader reports its own errors without halting the GPU.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use spv_instrument_core::{Options, instrument, words};
//!
//! let instrumented = instrument(&words(&std::fs::read("in.spv")?)?, &Options::default())?;
//! println!("{} sites in set {}", instrumented.manifest.sites.len(), instrumented.manifest.set);
//! # Ok(()) }
//! ```
#![forbid(unsafe_code)]

mod analysis;
mod checks;
mod descriptors;
mod emit;
mod error;
mod excerpts;
mod fast_paths;
mod mapping;
mod options;
mod record;
mod remarks;

use analysis::Program;
#[doc(hidden)]
pub use analysis::stage_of;
pub use emit::mark::is_instrumented;
use emit::{Context, mark};
pub use error::Error;
pub use options::Options;
pub use remarks::{Detail, Remark, remarks};
pub use spv_instrument_ir::MAX_MODULE_BYTES;
use spv_instrument_ir::Module;
use spv_instrument_report::{Manifest, ModuleHash};
#[doc(hidden)]
pub use {
    analysis::Components,
    descriptors::{Descriptors, HeapAlignments, Overruns, Placement},
    mapping::{HeapIndex, HeapSlot, Mapping, MappingSource},
};

/// A module with its checks in place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instrumented {
    /// The module, in the input's byte order. With nothing to check it is the input itself.
    pub words: Vec<u32>,
    /// What was added, and what a host needs to run it and decode its results.
    pub manifest: Manifest,
}

/// A SPIR-V file's bytes as words.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    Ok(spv_instrument_ir::words(bytes)?)
}

/// Adds the checks that `options` ask for. The result depends on the two arguments alone.
pub fn instrument(words: &[u32], options: &Options) -> Result<Instrumented, Error> {
    let input = read(words, options)?;
    if is_instrumented(words) {
        return Err(Error::AlreadyInstrumented);
    }
    let (mut module, mut manifest) = edit(&input, options)?;
    manifest.disassembly = excerpts::of_sites(&input, &manifest);
    let original_hash = ModuleHash::of(words);
    let words = if manifest.entry_points.is_empty() {
        words.to_vec()
    } else {
        mark::apply(&mut module);
        module.finish()?
    };
    manifest.hash = ModuleHash::of(&words);
    manifest.original_hash = Some(original_hash);
    Ok(Instrumented { words, manifest })
}

fn read(words: &[u32], options: &Options) -> Result<Module, Error> {
    let mut input = Module::parse(words)?;
    if let Some(values) = &options.specialization {
        input.assume_specialization(values);
    }
    Ok(input)
}

/// A copy of `input` with the checks added, in which the input's handles still hold.
fn edit(input: &Module, options: &Options) -> Result<(Module, Manifest), Error> {
    let program = Program::new(input, options)?;
    let mut context = Context::new(&program)?;
    checks::run(&mut context)?;
    context.within_limit()?;
    let guard_ends = context.apply_guards();
    context.drop_repeated_initializers();
    context.flush_at_exits();
    let push_blocks = context.make_room_for_address()?;
    fast_paths::add(&mut context, &guard_ends);
    context.batch_records();
    context.finish_entries(push_blocks);
    context.write_primitives();
    context.finish()
}
