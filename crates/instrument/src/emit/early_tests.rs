//! A fragment shader that can store is run before the depth and stencil tests, and so for hidden
//! fragments too. `EarlyFragmentTests` undoes that where it cannot change the picture.

use spv_instrument_ir::{
    Function, Instruction, Interface, Module, ResourceKind, Section, Type,
    spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass},
};

use super::Context;
use crate::analysis::{Access, AccessKind, Entry, Exit, pointer_class};

impl Context<'_> {
    /// `wrapper` has become the entry point's function.
    pub(super) fn keep_early_tests(&mut self, entry: &Entry, wrapper: Function) {
        if self.options.early_tests && self.can_be_tested_early(entry) {
            let words = [
                self.module.function_id(wrapper).0,
                ExecutionMode::EarlyFragmentTests as u32,
            ];
            self.module
                .append(Section::ExecutionModes, Op::ExecutionMode, &words);
        }
    }

    fn can_be_tested_early(&self, entry: &Entry) -> bool {
        let input = self.input;
        let orders_tests = [
            ExecutionMode::EarlyFragmentTests,
            ExecutionMode::EarlyAndLateFragmentTestsAMD,
            ExecutionMode::DepthReplacing,
            ExecutionMode::StencilRefReplacingEXT,
        ];
        // An input attachment may be the depth attachment, which early tests would have written.
        let resources = Interface::of(input, &entry.point).resources;
        orders_tests
            .iter()
            .all(|&mode| input.execution_mode(&entry.point, mode).is_none())
            && resources
                .iter()
                .all(|resource| resource.kind != ResourceKind::InputAttachment)
            && !has_tested_output(input, entry)
            && !self
                .program
                .instructions_of(&entry.functions)
                .any(|inst| depends_on_order(input, inst))
    }
}

/// Whether it declares an output that the tests take in.
fn has_tested_output(module: &Module, entry: &Entry) -> bool {
    let is_tested = |built_in: Option<&[u32]>| {
        [
            BuiltIn::FragDepth,
            BuiltIn::FragStencilRefEXT,
            BuiltIn::SampleMask,
        ]
        .iter()
        .any(|&tested| built_in == Some(&[tested as u32]))
    };
    entry.point.interface.iter().any(|&variable| {
        let Some((StorageClass::Output, ty)) = module.variable_type(variable) else {
            return false;
        };
        let members = match module.ty(ty) {
            Type::Struct { members } => members.len() as u32,
            _ => 0,
        };
        is_tested(module.decoration(variable, Decoration::BuiltIn))
            || (0..members)
                .any(|member| is_tested(module.member_decoration(ty, member, Decoration::BuiltIn)))
    })
}

/// Whether it discards, has an effect that a hidden fragment would have too, or sees the tests' writes.
fn depends_on_order(module: &Module, instruction: Instruction<'_>) -> bool {
    let is_seen = |access: &Access<'_>| {
        use StorageClass::{Function, Output, Private};
        access.kind != AccessKind::Read
            && !matches!(
                pointer_class(module, access.pointer),
                Some(Function | Private | Output)
            )
    };
    Exit::of(instruction).is_some()
        || Access::of(module, instruction).iter().any(is_seen)
        || matches!(
            instruction.op(),
            // An instruction that the grammar lacks is given as `Nop`.
            Op::Nop
                | Op::ImageWrite
                | Op::TensorWriteARM
                | Op::CooperativeVectorStoreNV
                | Op::CooperativeVectorOuterProductAccumulateNV
                | Op::CooperativeVectorReduceSumAccumulateNV
                | Op::DepthAttachmentReadEXT
                | Op::StencilAttachmentReadEXT
                | Op::BeginInvocationInterlockEXT
        )
}
