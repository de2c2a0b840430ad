//! `buffer-bounds`, `array-bounds` and `descriptor-index` on a real driver.

mod arrays;
mod buffers;
mod descriptors;
mod differential;
mod early_tests;
mod fast_paths;
mod planted;
mod proofs;
mod stages;
mod tensors;
