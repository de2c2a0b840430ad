//! The groups of flags that several commands share.

mod checks;
mod coverage;
mod output;
mod verdict;

pub use checks::CheckFlags;
pub use coverage::CoverageFlags;
pub use output::{Format, OutputFlags};
pub use verdict::VerdictFlags;
