//! Command buffers: what the checker adds to each draw, and the reading of its results.

mod actions;
mod arguments;
mod capturing;
mod descriptors;
mod executable;
mod pushes;
mod recorder;
mod script;

pub use actions::Action;
pub use arguments::epilogues;
pub use capturing::targets_of;
pub use executable::{Executable, Run};
pub use recorder::Recorder;
