//! The groups of flags that several commands share.

mod output;

pub use output::{Format, OutputFlags};
