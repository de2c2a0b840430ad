//! Questions about the input, which no check edits. Each answer is worked out once.

mod access;
mod consumed;
mod dominators;
mod entry;
mod involves;
mod leaves;
mod path;
mod program;
mod queries;
mod ranges;
mod structure;
mod uniformity;
mod uses;

pub(crate) use access::{Access, AccessKind};
pub use consumed::Components;
pub(crate) use dominators::{Dominators, blocks_in_order};
pub use entry::stage_of;
pub(crate) use entry::{Entry, Exit};
pub(crate) use involves::Involves;
pub(crate) use leaves::Leaves;
pub(crate) use path::{Count, ElementName, Path, PathStep, StepKind, chain_shape};
pub(crate) use program::Program;
pub(crate) use queries::{CAPABILITY_ABORT, functions_of, may_abort, passed, pointer_class};
pub(crate) use ranges::{Counter, Limit};
pub(crate) use structure::{Rank, Structure};
pub(crate) use uniformity::{Uniformity, Variation};
pub(crate) use uses::{Uses, is_pure};
