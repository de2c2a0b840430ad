//! Writes code into the module: values, branches, guards and the entry points' wrappers.

mod at;
mod bounded;
mod componentwise;
mod context;
mod entries;
mod extents;
mod guards;
mod loops;
pub(crate) mod mark;
mod matrix;
mod pending;
mod phis;
mod primitives;
mod push_blocks;
mod push_loads;
mod tensor_layouts;
mod tensors;
mod values;

pub(crate) use at::{At, ORDERED};
pub(crate) use bounded::Bounded;
pub(crate) use componentwise::classify_constant;
pub(crate) use context::Context;
pub(crate) use matrix::MatrixLayout;
pub(crate) use pending::{Delivery, Kept, Remedy};
pub(crate) use values::{Words, is_storage_only, record_type};
