//! Writes code into the module: values, branches, guards and the entry points' wrappers.

mod ahead;
mod at;
mod bounded;
mod companions;
mod componentwise;
mod context;
mod early_tests;
mod edges;
mod entries;
mod extents;
mod guards;
mod loops;
pub(crate) mod mark;
mod matrix;
mod pending;

mod primitives;
mod push_blocks;
mod push_loads;
mod tables;
mod tensor_layouts;
mod tensors;
mod values;
mod workgroup;

pub(crate) use ahead::{Ahead, Scope};
pub(crate) use at::{At, ORDERED};
pub(crate) use bounded::Bounded;
pub(crate) use companions::Companions;
pub(crate) use componentwise::classify_constant;
pub(crate) use context::Context;
pub(crate) use edges::Edge;
pub(crate) use guards::GuardEnds;
pub(crate) use matrix::MatrixLayout;
pub(crate) use pending::{Delivery, Kept, Rate, Reach, Remedy};
pub(crate) use values::{Words, is_storage_only, record_type};
pub(crate) use workgroup::{UNKNOWN_SIZE, WorkgroupWords, is_block};
