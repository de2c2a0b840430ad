//! Modules of any size, for measuring how the instrumenter scales.

use std::fmt::Write;

/// What a module has many of.
#[derive(Clone, Copy)]
pub enum Shape {
    Instructions,
    Blocks,
    Sites,
}

const HEAD: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %data
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %words ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%block_pointer = OpTypePointer StorageBuffer %block
%pointer = OpTypePointer StorageBuffer %uint
%signature = OpTypeFunction %void
%zero = OpConstant %uint 0
%data = OpVariable %block_pointer StorageBuffer
%main = OpFunction %void None %signature
%start = OpLabel
%p0 = OpAccessChain %pointer %data %zero %zero
%v0 = OpLoad %uint %p0
"#;

impl Shape {
    /// Assembly for a kernel of `count` parts, each of which uses the one before.
    pub fn assembly(self, count: u32) -> String {
        let mut text = HEAD.to_owned();
        for (old, n) in (0..count).zip(1..) {
            let load = format!(
                "%p{n} = OpAccessChain %pointer %data %zero %v{old}\n%v{n} = OpLoad %uint %p{n}"
            );
            _ = match self {
                Self::Instructions => writeln!(
                    text,
                    "%w{n} = OpIMul %uint %v{old} %v0\n%v{n} = OpIAdd %uint %w{n} %v0"
                ),
                Self::Sites => writeln!(text, "{load}"),
                Self::Blocks => writeln!(
                    text,
                    "%c{n} = OpULessThan %bool %v{old} %v0\nOpSelectionMerge %m{n} None\n\
                     OpBranchConditional %c{n} %t{n} %m{n}\n%t{n} = OpLabel\nOpBranch %m{n}\n%m{n} = OpLabel\n{load}"
                ),
            };
        }
        text + &format!("OpStore %p0 %v{count}\nOpReturn\nOpFunctionEnd\n")
    }
}
