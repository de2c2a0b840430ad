//! Why a module cannot be read or written.

use crate::{MAX_ID_BOUND, MAX_INSTRUCTIONS, MAX_MODULE_BYTES, MAX_TYPE_DEPTH};

/// Why a module cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no bytes.
    #[error("not SPIR-V: it is empty")]
    Empty,
    /// It is source code or assembly.
    #[error("not SPIR-V but text; compile it first, for example with `glslang -V` or `spirv-as`")]
    Text,
    /// The first word is wrong.
    #[error("not SPIR-V: it does not start with the magic number 0x07230203")]
    Magic,
    /// It ends too early.
    #[error("the SPIR-V is truncated: {0}")]
    Truncated(String),
    /// The header gives a version outside 1.0 to 1.6.
    #[error("SPIR-V version {0}.{1} is not supported; 1.0 to 1.6 are")]
    Version(u8, u8),
    /// An instruction is malformed or out of place.
    #[error("the SPIR-V is corrupt: instruction {number} ({opcode}) {problem}")]
    Corrupt {
        /// Its place in the module, from 0.
        number: u32,
        /// Its opcode's name.
        opcode: String,
        /// What is wrong with it.
        problem: String,
    },
    /// It exceeds [`MAX_MODULE_BYTES`].
    #[error("the module is larger than the limit of {} MiB", MAX_MODULE_BYTES >> 20)]
    TooLarge,
    /// It exceeds [`MAX_INSTRUCTIONS`].
    #[error("the module has more instructions than the limit of {MAX_INSTRUCTIONS}")]
    TooManyInstructions,
    /// It exceeds [`MAX_ID_BOUND`], before or after editing.
    #[error("the module needs an id bound of {0}, above SPIR-V's limit of {MAX_ID_BOUND}")]
    IdBound(u32),
    /// It exceeds [`MAX_TYPE_DEPTH`].
    #[error("type %{0} is nested deeper than the limit of {MAX_TYPE_DEPTH}")]
    TypeDepth(u32),
    /// An edit made an instruction of more than 65,535 words.
    #[error("an {0} would be longer than SPIR-V's limit of 65,535 words")]
    InstructionLength(String),
    /// A look-up named an id or instruction that the module lacks.
    #[error("the module has no {0}")]
    NotFound(String),
}
