//! The groups of flags that several commands share.

mod checks;
mod output;

pub use checks::CheckFlags;
pub use output::{Format, OutputFlags};
