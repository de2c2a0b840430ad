//! Instructions as text, in the manner of spirv-dis.

mod literals;
mod names;

use std::fmt;

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::{Id, Inst, Instruction, Module, grammar::Content};

/// Prints the instructions of one module.
///
/// ```
/// # fn print(module: &spv_instrument_ir::Module) {
/// let disassembler = spv_instrument_ir::Disassembler::new(module);
/// for instruction in module.instructions() {
///     println!("{}", disassembler.line(instruction.inst()));
/// }
/// # }
/// ```
pub struct Disassembler<'m> {
    module: &'m Module,
    names: FxHashMap<Id, String>,
}

impl<'m> Disassembler<'m> {
    /// One that names ids after their `OpName`, built-in, type or value, as `%_ptr_Input_v3uint`.
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            names: names::of(module),
        }
    }

    pub(crate) fn with_numbers(module: &'m Module) -> Self {
        Self {
            module,
            names: FxHashMap::default(),
        }
    }

    /// One instruction, with no line break but those inside its strings.
    pub fn line(&self, inst: Inst) -> String {
        let instruction = self.module.get(inst);
        let mut parts = Vec::from_iter(instruction.result().map(|id| self.id(id) + " ="));
        parts.push(instruction.name());
        parts.extend(instruction.result_type().map(|ty| self.id(ty)));
        match (instruction.op(), instruction.result_type()) {
            (Op::Constant | Op::SpecConstant, Some(ty)) => {
                parts.push(literals::number(self.module, ty, instruction.operands()));
            }
            _ => parts.extend(self.operands(instruction)),
        }
        parts.join(" ")
    }

    fn id(&self, id: Id) -> String {
        self.names
            .get(&id)
            .map_or_else(|| id.to_string(), |name| format!("%{name}"))
    }

    fn operands(&self, instruction: Instruction<'_>) -> impl Iterator<Item = String> {
        let operands = instruction.classify().into_iter();
        operands.map(move |(content, words)| match content {
            Content::Id => self.id(instruction.id(words.start)),
            Content::String => {
                let text = instruction.string(words.start);
                format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
            }
            Content::Literal(_) if instruction.op() == Op::Switch => {
                let selector = self.module.type_of(instruction.id(0));
                literals::number(self.module, selector, &instruction.operands()[words])
            }
            Content::Literal(kind) => {
                let word = instruction.literal(words.start);
                let name = instruction.extended_name().map(str::to_owned);
                name.unwrap_or_else(|| literals::enumerant(kind, word))
            }
        })
    }
}

/// One line of assembly, with ids as numbers.
impl fmt::Debug for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Disassembler::with_numbers(self.module).line(self.inst()))
    }
}
