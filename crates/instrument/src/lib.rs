//! Rewrites SPIR-V so that a shader reports its own errors.
