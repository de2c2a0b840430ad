//! `buffer-bounds`, `array-bounds` and `descriptor-index` on a real driver.

mod arrays;
mod buffers;
mod descriptors;
mod differential;
mod planted;
mod proofs;
mod stages;
mod tensors;
