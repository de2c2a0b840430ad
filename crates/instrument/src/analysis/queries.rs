//! Small questions about the input that several checks ask.

use spv_instrument_ir::{
    Function, Id, Inst, Instruction, Module, Section, Type,
    spirv::{Capability, Op, StorageClass},
};

use super::{Entry, Program};

/// The storage class of a typed or untyped pointer.
pub(crate) fn pointer_class(module: &Module, pointer: Id) -> Option<StorageClass> {
    match module.ty(module.type_of(pointer)) {
        Type::Pointer { class, .. } => Some(class),
        _ => None,
    }
}

/// Each parameter of the function that `call` calls, with its argument.
pub(crate) fn passed(module: &Module, call: Instruction<'_>) -> impl Iterator<Item = (Id, Id)> {
    let callee = module.function(call.id(0)).into_iter();
    let parameters = callee.flat_map(|callee| module.parameters(callee));
    parameters.zip(call.ids_from(1))
}

/// The functions that any of `entries` reaches, in the module's order.
pub(crate) fn functions_of(entries: &[&Entry]) -> Vec<Function> {
    let reached = entries.iter().flat_map(|entry| &entry.functions);
    let mut functions: Vec<_> = reached.copied().collect();
    functions.sort_unstable();
    functions.dedup();
    functions
}

impl Program<'_> {
    /// The cooperative-vector instructions that use memory of `class`. No check can measure them,
    /// so they are no [`Access`](super::Access), and must be listed as skipped.
    pub fn vector_accesses(&self, class: StorageClass) -> Vec<Inst> {
        let input = self.input;
        if !input.has_capability(Capability::CooperativeVectorNV)
            && !input.has_capability(Capability::CooperativeVectorTrainingNV)
        {
            return Vec::new();
        }
        let uses_class = |instruction: &Instruction<'_>| {
            let mut operands = instruction.id_operands().map(|index| instruction.id(index));
            operands.any(|id| pointer_class(input, id) == Some(class))
        };
        self.instructions()
            .filter(|instruction| is_vector_access(instruction.op()) && uses_class(instruction))
            .map(Instruction::inst)
            .collect()
    }
}

fn is_vector_access(op: Op) -> bool {
    matches!(
        op,
        Op::CooperativeVectorLoadNV
            | Op::CooperativeVectorStoreNV
            | Op::CooperativeVectorMatrixMulNV
            | Op::CooperativeVectorMatrixMulAddNV
            | Op::CooperativeVectorOuterProductAccumulateNV
            | Op::CooperativeVectorReduceSumAccumulateNV
    )
}

/// `AbortKHR`, which is newer than the `spirv` crate.
pub(crate) const CAPABILITY_ABORT: u32 = 5120;

pub(crate) fn may_abort(module: &Module) -> bool {
    module
        .section(Section::Capabilities)
        .any(|inst| inst.literal(0) == CAPABILITY_ABORT)
}
