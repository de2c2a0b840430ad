//! What every check stands on. A check says which instructions it matches, what makes them valid
//! and which values to report. Blocks, built-ins, site numbers and records are handled here.

mod at;
mod componentwise;
mod context;
mod entries;
mod guards;
pub(crate) mod mark;
mod program;
mod recorders;
mod report;
mod uses;
mod values;

pub(crate) use at::At;
pub(crate) use context::Context;
pub(crate) use guards::Remedy;
pub(crate) use program::{Entry, Exit, Program};
pub(crate) use report::Report;
pub(crate) use uses::Uses;
