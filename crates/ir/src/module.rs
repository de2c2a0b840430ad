//! The module: its words, and the list that orders its instructions.

use rustc_hash::FxHashMap;
use spirv::{Capability, Op};

use crate::{
    Block, Error, Id, Inst, Instruction,
    annotations::Annotations,
    function::{BlockData, FunctionData},
    grammar::Descriptor,
    interned::Interned,
    string_words,
};

pub(crate) const HEADER_WORDS: usize = 5;
pub(crate) const NO_INST: Inst = Inst(u32::MAX);

/// The parts of a module, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Processes,
    Decorations,
    Globals,
    Functions,
}

impl Section {
    pub(crate) const COUNT: usize = Self::Functions as usize + 1;
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    /// Where its words are in the arena.
    pub start: u32,
    pub prev: Inst,
    pub next: Inst,
    /// Set for labels and terminators alone, so that a split need not visit what lies between.
    pub block: Option<Block>,
    pub op: Op,
    pub length: u16,
    pub head_words: u8,
    pub removed: bool,
}

/// A SPIR-V module that can be edited.
///
/// Methods that take an [`Inst`], [`Block`] or [`Function`](crate::Function) expect a handle from
/// this same module. Those that take an [`Id`] accept any number.
#[derive(Clone)]
pub struct Module {
    /// The input in native byte order, then the words of every added instruction.
    pub(crate) words: Vec<u32>,
    /// The input's instructions in order, a marker for the end of each section, then additions.
    pub(crate) nodes: Vec<Node>,
    pub(crate) input_count: u32,
    /// The defining instruction of each id.
    pub(crate) defs: Vec<Inst>,
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) functions: Vec<FunctionData>,
    pub(crate) annotations: Annotations,
    pub(crate) interned: Interned,
    /// The bits that constants are assumed to have in the pipeline.
    pub(crate) specialized: FxHashMap<Id, u64>,
    pub(crate) swapped: bool,
    /// The first limit that an edit broke.
    pub(crate) overflow: Option<Error>,
}

impl Module {
    /// The major and minor SPIR-V version.
    pub fn version(&self) -> (u8, u8) {
        ((self.words[1] >> 16) as u8, (self.words[1] >> 8) as u8)
    }

    /// Raises the SPIR-V version, unless it is that high already. Past 1.3 the rules for interfaces change.
    #[doc(hidden)]
    pub fn require_version(&mut self, (major, minor): (u8, u8)) {
        self.words[1] = self.words[1].max(u32::from(major) << 16 | u32::from(minor) << 8);
    }

    /// A copy with room for about as much again, so that its edits need not move it.
    #[doc(hidden)]
    pub fn copy_for_editing(&self) -> Self {
        fn roomy<T: Copy>(items: &[T]) -> Vec<T> {
            let mut copy = Vec::with_capacity(2 * items.len() + 2048);
            copy.extend_from_slice(items);
            copy
        }
        Self {
            words: roomy(&self.words),
            nodes: roomy(&self.nodes),
            defs: roomy(&self.defs),
            blocks: self.blocks.clone(),
            functions: self.functions.clone(),
            annotations: self.annotations.clone(),
            interned: self.interned.clone(),
            specialized: self.specialized.clone(),
            overflow: self.overflow.clone(),
            ..*self
        }
    }

    /// The contents of an instruction.
    #[inline]
    pub fn get(&self, inst: Inst) -> Instruction<'_> {
        let Node {
            start,
            op,
            length,
            head_words,
            ..
        } = self.nodes[inst.index()];
        Instruction {
            module: self,
            inst,
            op,
            length,
            head_words,
            start,
        }
    }

    /// The instruction that defines `id`.
    #[inline]
    pub fn def(&self, id: Id) -> Option<Instruction<'_>> {
        self.defs
            .get(id.0 as usize)
            .filter(|&&inst| inst != NO_INST)
            .map(|&inst| self.get(inst))
    }

    /// The input's instruction of this number.
    pub fn numbered(&self, number: u32) -> Result<Inst, Error> {
        (number < self.input_count)
            .then_some(Inst(number))
            .ok_or_else(|| {
                Error::NotFound(format!(
                    "instruction {number}: it has {} instructions",
                    self.input_count
                ))
            })
    }

    /// The input's instructions, in their first order. This does not borrow the module, and
    /// includes those that edits have removed.
    pub fn input_instructions(&self) -> impl ExactSizeIterator<Item = Inst> + Clone + use<> {
        (0..self.input_count).map(Inst)
    }

    /// Whether `inst` came from the input and not from an edit.
    pub fn is_input(&self, inst: Inst) -> bool {
        inst.0 < self.input_count
    }

    /// Whether an edit has removed `inst`.
    pub fn is_removed(&self, inst: Inst) -> bool {
        self.nodes[inst.index()].removed
    }

    /// The instructions of a section as it now stands.
    pub fn section(&self, section: Section) -> impl Iterator<Item = Instruction<'_>> {
        // The list is a ring, so the first section follows the last one's end.
        let previous = (section as usize + Section::COUNT - 1) % Section::COUNT;
        self.between(
            Inst(self.input_count + previous as u32),
            self.end_of(section),
        )
    }

    /// An id that nothing defines yet.
    #[inline]
    pub fn fresh_id(&mut self) -> Id {
        self.defs.push(NO_INST);
        Id(self.defs.len() as u32 - 1)
    }

    /// Adds an instruction at the end of a section. `words` start with its result type and id.
    pub fn append(&mut self, section: Section, op: Op, words: &[u32]) -> Inst {
        let inst = self.insert(self.end_of(section), op, &[words]);
        if matches!(section, Section::Names | Section::Decorations) {
            self.index_annotation(inst);
        }
        inst
    }

    /// Changes an instruction and keeps its handle. `words` start with its result type and id.
    pub fn replace(&mut self, inst: Inst, op: Op, words: &[u32]) {
        self.undefine(inst);
        let Node {
            start,
            op,
            length,
            head_words,
            ..
        } = self.encode(op, &[words]);
        let node = &mut self.nodes[inst.index()];
        *node = Node {
            start,
            op,
            length,
            head_words,
            ..*node
        };
        self.define(inst);
    }

    /// Changes one operand word, if the instruction has it.
    pub fn set_operand(&mut self, inst: Inst, index: usize, word: u32) {
        let instruction = self.get(inst);
        if index < instruction.operands().len() {
            let at = instruction.start as usize + usize::from(instruction.head_words) + index;
            self.words[at] = word;
        }
    }

    /// Makes `inst` define a fresh id with the same decorations, and gives that id. The caller
    /// defines the old id anew, so that its users see another value without being changed.
    pub fn rename_result(&mut self, inst: Inst) -> Option<Id> {
        let instruction = self.get(inst);
        let old = instruction.result()?;
        let at = instruction.start as usize + usize::from(instruction.head_words) - 1;
        let new = self.fresh_id();
        self.undefine(inst);
        self.words[at] = new.0;
        self.define(inst);
        self.copy_decorations(old, new);
        Some(new)
    }

    /// Removes an instruction with its result's names and decorations. Labels and terminators stay,
    /// as a block needs them: [`replace`](Self::replace) those.
    pub fn remove(&mut self, inst: Inst) {
        let node = self.nodes[inst.index()];
        if node.removed || node.block.is_some() {
            return;
        }
        self.unlink(inst);
        self.undefine(inst);
        self.nodes[inst.index()].removed = true;
        if let Some(result) = self.get(inst).result() {
            self.remove_annotations(result);
        }
    }

    /// The capabilities that the module declares and the grammar knows.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.section(Section::Capabilities)
            .filter_map(|inst| Capability::from_u32(inst.literal(0)))
    }

    /// Whether the module declares `capability` itself.
    pub fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities().any(|declared| declared == capability)
    }

    /// Declares `capability` if the module does not.
    pub fn require_capability(&mut self, capability: Capability) {
        if !self.has_capability(capability) {
            self.append(Section::Capabilities, Op::Capability, &[capability as u32]);
        }
    }

    /// The `OpExtension` of this name.
    pub fn extension(&self, name: &str) -> Option<Inst> {
        self.section(Section::Extensions)
            .find(|inst| inst.string(0) == name)
            .map(Instruction::inst)
    }

    /// Declares an extension if the module does not.
    pub fn require_extension(&mut self, name: &str) {
        if self.extension(name).is_none() {
            self.append(Section::Extensions, Op::Extension, &string_words(name));
        }
    }

    /// The imported instruction sets whose names start with `prefix`.
    pub fn imports(&self, prefix: &str) -> Vec<Id> {
        let named = self
            .section(Section::Imports)
            .filter(|inst| inst.string(0).starts_with(prefix));
        named.filter_map(Instruction::result).collect()
    }

    /// Imports an instruction set if the module does not.
    pub fn require_import(&mut self, name: &str) -> Id {
        self.imports(name).first().copied().unwrap_or_else(|| {
            let id = self.fresh_id();
            self.append(
                Section::Imports,
                Op::ExtInstImport,
                &[vec![id.0], string_words(name)].concat(),
            );
            id
        })
    }

    /// Whether the module uses the Vulkan memory model.
    #[doc(hidden)]
    pub fn has_vulkan_memory_model(&self) -> bool {
        let vulkan = spirv::MemoryModel::Vulkan as u32;
        self.section(Section::MemoryModel)
            .any(|inst| inst.op() == Op::MemoryModel && inst.literal(1) == vulkan)
    }

    pub(crate) fn end_of(&self, section: Section) -> Inst {
        Inst(self.input_count + section as u32)
    }

    /// The instructions after `first` and before `last`.
    pub(crate) fn between(&self, first: Inst, last: Inst) -> impl Iterator<Item = Instruction<'_>> {
        let following =
            std::iter::successors(Some(self.next(first)), |&inst| Some(self.next(inst)));
        following
            .take_while(move |&inst| inst != last)
            .map(|inst| self.get(inst))
    }

    #[inline]
    pub(crate) fn next(&self, inst: Inst) -> Inst {
        self.nodes[inst.index()].next
    }

    #[inline]
    pub(crate) fn prev(&self, inst: Inst) -> Inst {
        self.nodes[inst.index()].prev
    }

    /// Adds an instruction whose words after the first are `parts`, joined.
    #[inline]
    pub(crate) fn insert(&mut self, before: Inst, op: Op, parts: &[&[u32]]) -> Inst {
        let inst = Inst(self.nodes.len() as u32);
        let node = self.encode(op, parts);
        self.nodes.push(node);
        self.link(inst, before);
        self.define(inst);
        inst
    }

    pub(crate) fn link(&mut self, inst: Inst, before: Inst) {
        let prev = std::mem::replace(&mut self.nodes[before.index()].prev, inst);
        self.nodes[prev.index()].next = inst;
        let node = &mut self.nodes[inst.index()];
        (node.prev, node.next) = (prev, before);
    }

    /// Leaves the node's own links, so that a walk that stands on it can go on.
    pub(crate) fn unlink(&mut self, inst: Inst) {
        let Node { prev, next, .. } = self.nodes[inst.index()];
        self.nodes[prev.index()].next = next;
        self.nodes[next.index()].prev = prev;
    }

    #[inline(always)]
    fn encode(&mut self, op: Op, parts: &[&[u32]]) -> Node {
        let (start, head_words) = (self.words.len(), Descriptor::of(op as u16).head_words);
        let count = parts.iter().map(|part| part.len()).sum::<usize>();
        let length = (1 + count).max(head_words.into());
        if length > usize::from(u16::MAX) {
            self.refuse_length(op);
        }
        let length = length.min(u16::MAX.into());
        self.words.push((length as u32) << 16 | op as u32);
        // The parts are a few words each, too short to be worth a call to memcpy.
        for part in parts {
            part.iter().for_each(|&word| self.words.push(word));
        }
        self.words.resize(start + length, 0);
        Node {
            start: start as u32,
            prev: NO_INST,
            next: NO_INST,
            block: None,
            op,
            length: length as u16,
            head_words,
            removed: false,
        }
    }

    #[cold]
    fn refuse_length(&mut self, op: Op) {
        let error = Error::InstructionLength(crate::opcode_name(op as u16));
        self.overflow.get_or_insert(error);
    }

    fn define(&mut self, inst: Inst) {
        self.set_def(inst, inst);
    }

    fn undefine(&mut self, inst: Inst) {
        self.set_def(inst, NO_INST);
    }

    #[inline]
    fn set_def(&mut self, of: Inst, to: Inst) {
        let result = self.get(of).result().filter(|id| id.0 != 0);
        if let Some(def) = result.and_then(|id| self.defs.get_mut(id.0 as usize)) {
            *def = to;
        }
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.instructions()
            .try_for_each(|instruction| writeln!(f, "{instruction:?}"))
    }
}
