//! Which instructions do something, themselves or through a call.

use spv_instrument_ir::{Function, Instruction, Module, spirv::Op};

/// The instructions of one kind, and the calls that can lead to one.
pub(super) struct Effect<'m, F> {
    input: &'m Module,
    is_direct: F,
    functions: Vec<bool>,
}

impl<'m, F: Fn(Instruction<'_>) -> bool> Effect<'m, F> {
    pub fn new(input: &'m Module, is_direct: F) -> Self {
        let mut functions = vec![false; input.functions().len()];
        let mut callers = vec![Vec::new(); functions.len()];
        let mut found = Vec::new();
        for function in input.functions() {
            (input.callees(function)).for_each(|callee| callers[callee.index()].push(function));
            found.extend(input.body(function).any(&is_direct).then_some(function));
        }
        while let Some(function) = found.pop() {
            if !std::mem::replace(&mut functions[function.index()], true) {
                found.append(&mut callers[function.index()]);
            }
        }
        Self {
            input,
            is_direct,
            functions,
        }
    }

    pub fn is_in(&self, function: Function) -> bool {
        self.functions[function.index()]
    }

    pub fn is_in_call(&self, instruction: Instruction<'_>) -> bool {
        instruction.op() == Op::FunctionCall
            && (self.input.function(instruction.id(0))).is_some_and(|callee| self.is_in(callee))
    }

    pub fn is_at(&self, instruction: Instruction<'_>) -> bool {
        (self.is_direct)(instruction) || self.is_in_call(instruction)
    }
}
