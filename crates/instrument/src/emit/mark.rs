//! The mark by which an instrumented module is known.

use spv_instrument_ir::{Module, Section, native_words, spirv::Op, string_words};

/// An `OpSourceExtension`, since SPIR-V 1.0 has no `OpModuleProcessed`.
const MARK: &str = "spv-instrument";

pub(crate) fn apply(module: &mut Module) {
    module.append(Section::Sources, Op::SourceExtension, &string_words(MARK));
}

/// Whether this tool has added code to the module.
pub fn is_instrumented(words: &[u32]) -> bool {
    let (words, mark) = (native_words(words), string_words(MARK));
    let mut rest = words.get(5..).unwrap_or_default();
    while let Some(&first) = rest.first()
        && let Some(([_, operands @ ..], tail)) = rest.split_at_checked((first >> 16) as usize)
    {
        match Op::from_u32(first & 0xffff) {
            Some(Op::SourceExtension) if operands == mark => return true,
            Some(op) if op.is_type() => return false,
            _ => rest = tail,
        }
    }
    false
}
