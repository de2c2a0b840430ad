//! Small questions about the input that several checks ask.

use spv_instrument_ir::{Function, Id, Instruction, Module, Type, spirv::StorageClass};

use super::Entry;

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
