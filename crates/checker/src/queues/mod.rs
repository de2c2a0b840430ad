//! Notices that work is done. The checker never waits in the application's calls, which would
//! deadlock work that is submitted before what it waits for.

mod batch;
mod fences;
mod shadowing;
mod submissions;
mod timeline;
mod watcher;

pub use batch::Batch;
pub use submissions::Queues;
pub use watcher::{Watcher, with_signals_blocked};
