//! Enumerants, masks and numbers as assembly spells them.

use rspirv::{binary::Disassemble, grammar::OperandKind};

use crate::{Id, Module, Scalar, constants::sign_extend, opcode_name};

/// The name of an enumerant or mask, or its number if the grammar lacks it.
pub(super) fn enumerant(kind: OperandKind, word: u32) -> String {
    macro_rules! named {
        ($($enum:ident)*; $($mask:ident)*) => {
            match kind {
                $(OperandKind::$enum => spirv::$enum::from_u32(word).map(|value| format!("{value:?}")),)*
                $(OperandKind::$mask => spirv::$mask::from_bits(word).map(|mask| mask.disassemble()),)*
                // Rust's names cannot start with a digit, so these are `Dim2D` and the like.
                OperandKind::Dim => spirv::Dim::from_u32(word).map(|dim| format!("{dim:?}").replacen("Dim", "", 1)),
                OperandKind::LiteralSpecConstantOpInteger => Some(opcode_name(word as u16).replacen("Op", "", 1)),
                _ => None,
            }
        };
    }
    let name = named! {
        SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass
        SamplerAddressingMode SamplerFilterMode ImageFormat FPRoundingMode FPDenormMode
        FPOperationMode FPEncoding LinkageType AccessQualifier FunctionParameterAttribute Decoration
        BuiltIn GroupOperation Capability PackedVectorFormat;
        ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemoryAccess
        RawAccessChainOperands CooperativeMatrixOperands CooperativeMatrixReduce
        TensorAddressingOperands MatrixMultiplyAccumulateOperands TensorOperands
    };
    name.unwrap_or_else(|| word.to_string())
}

/// The literal in `words`, read as the type `ty`. Floats under 32 bits are shown as their bits.
pub(super) fn number(module: &Module, ty: Id, words: &[u32]) -> String {
    let bits = words
        .iter()
        .take(2)
        .rfold(0, |high, &low| high << 32 | u64::from(low));
    match module.components(ty).map(|(scalar, _)| scalar) {
        Some(Scalar::Int {
            width,
            signed: true,
        }) => sign_extend(bits, width).to_string(),
        Some(Scalar::Float { width: 32 }) => float(format!("{:?}", f32::from_bits(bits as u32))),
        Some(Scalar::Float { width: 64 }) => float(format!("{:?}", f64::from_bits(bits))),
        Some(Scalar::Float { .. } | Scalar::OtherFloat { .. }) => format!("{bits:#x}"),
        _ => bits.to_string(),
    }
}

fn float(text: String) -> String {
    text.trim_end_matches(".0").to_owned()
}
