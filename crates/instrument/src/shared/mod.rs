//! What every check stands on. A check says which instructions it matches, what makes them valid
//! and which values to report. Blocks, built-ins, site numbers and records are handled here.

mod access;
mod at;
mod bounded;
mod componentwise;
mod context;
mod dominators;
mod entries;
mod guards;
mod loops;
pub(crate) mod mark;
mod matrix;
mod path;
mod phis;
mod program;
mod queries;
mod ranges;
mod recorders;
mod report;
mod tensors;
mod uses;
mod values;

pub(crate) use access::{Access, AccessKind};
pub(crate) use at::At;
pub(crate) use bounded::Bounded;
pub(crate) use componentwise::classify_constant;
pub(crate) use context::Context;
pub(crate) use dominators::Dominators;
pub(crate) use guards::Remedy;
pub(crate) use matrix::MatrixLayout;
pub(crate) use path::{Count, ElementName, Path, PathStep, StepKind, chain_shape};
pub(crate) use program::{Entry, Exit, Program, stage_of};
pub(crate) use queries::{functions_of, passed, pointer_class};
pub(crate) use recorders::NO_SITE;
pub(crate) use report::Report;
pub(crate) use uses::Uses;
pub(crate) use values::is_storage_only;
pub(crate) use values::record_type;
