//! The precompiled shader helpers of spv-instrument.
