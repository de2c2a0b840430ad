//! The buffer formats, manifests and findings of spv-instrument.
