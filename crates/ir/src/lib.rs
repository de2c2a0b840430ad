//! An editable SPIR-V module model with cursors and a linker.
