//! No input may panic, hang, overflow the stack or exhaust memory.

#[cfg(target_os = "linux")]
mod limits;
#[path = "../../../fuzz/src/mutate.rs"]
mod mutate;
mod mutations;
#[path = "../../../fuzz/src/targets/mod.rs"]
mod targets;
