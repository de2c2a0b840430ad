//! What a check says when it fails: sites, their wording and values, and the code that writes them.

mod batches;
mod report;
mod selections;
mod writers;

pub(crate) use report::Report;
pub(crate) use writers::NO_SITE;
