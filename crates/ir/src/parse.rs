//! Reads words into a module, and refuses what later code could not safely walk.
//!
//! This is no validator: it checks the framing, that ids are defined once, that types are finite,
//! and that functions and blocks are whole.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use spirv::{MAGIC_NUMBER, Op};

use crate::{
    Error, Function, Id, Inst, MAX_ID_BOUND, MAX_INSTRUCTIONS, MAX_MODULE_BYTES, MAX_TYPE_DEPTH,
    Module, Section,
    function::FunctionData,
    grammar::Descriptor,
    module::{HEADER_WORDS, NO_INST, Node},
};

/// A file's bytes as words, in the file's byte order.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    let magic = bytes.first_chunk().map(|&magic| u32::from_le_bytes(magic));
    if bytes.is_empty() {
        Err(Error::Empty)
    } else if bytes.len() > MAX_MODULE_BYTES {
        Err(Error::TooLarge)
    } else if !magic.is_some_and(is_magic) {
        let is_text = bytes
            .iter()
            .take(256)
            .all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
        Err(if is_text { Error::Text } else { Error::Magic })
    } else if !bytes.len().is_multiple_of(4) {
        Err(Error::Truncated(format!(
            "its {} bytes are not a whole number of words",
            bytes.len()
        )))
    } else {
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_ne_bytes(word))
            .collect())
    }
}

/// A module of either byte order in this machine's, as drivers want it.
pub fn native_words(words: &[u32]) -> Cow<'_, [u32]> {
    if is_swapped(words) {
        words.iter().map(|word| word.swap_bytes()).collect()
    } else {
        words.into()
    }
}

fn is_magic(word: u32) -> bool {
    word == MAGIC_NUMBER || word == MAGIC_NUMBER.swap_bytes()
}

fn is_swapped(words: &[u32]) -> bool {
    words.first() == Some(&MAGIC_NUMBER.swap_bytes())
}

impl Module {
    /// Reads a module of SPIR-V 1.0 to 1.6, in either byte order.
    pub fn parse(words: &[u32]) -> Result<Self, Error> {
        if words.len() > MAX_MODULE_BYTES / 4 {
            return Err(Error::TooLarge);
        }
        let native = native_words(words);
        let bound = read_header(&native)?;
        let mut module = Self {
            // With the word that section markers share.
            words: [&native[..], &[1 << 16]].concat(),
            nodes: Vec::with_capacity(words.len() / 3 + Section::COUNT),
            input_count: 0,
            defs: vec![NO_INST; bound.max(1) as usize],
            blocks: Vec::new(),
            functions: Vec::new(),
            annotations: Default::default(),
            interned: Default::default(),
            specialized: Default::default(),
            swapped: is_swapped(words),
            overflow: None,
        };
        module.read_instructions()?;
        module.mark_sections()?;
        module.read_functions()?;
        module.check_types()?;
        module.check_references()?;
        module.index_annotations();
        module.index_interned();
        Ok(module)
    }

    fn read_instructions(&mut self) -> Result<(), Error> {
        let (mut start, input) = (HEADER_WORDS, &self.words[..self.words.len() - 1]);
        while let Some(&first) = input.get(start) {
            let (number, length) = (self.nodes.len() as u32, (first >> 16) as usize);
            if number == MAX_INSTRUCTIONS {
                return Err(Error::TooManyInstructions);
            }
            let descriptor = Descriptor::of(first as u16);
            let fail = |problem| Err(corrupt(number, first as u16, problem));
            if length < descriptor.least_words.into() {
                return fail(format!(
                    "has {length} words but needs {}",
                    descriptor.least_words
                ));
            }
            let Some(words) = input.get(start..start + length) else {
                let name = crate::opcode_name(first as u16);
                return Err(Error::Truncated(format!(
                    "instruction {number} ({name}) runs past the end"
                )));
            };
            let head_words = descriptor.head_words;
            if descriptor.has_result() {
                let (id, bound) = (words[usize::from(head_words) - 1], self.defs.len());
                match self.defs.get_mut(id as usize).filter(|_| id != 0) {
                    Some(def @ &mut NO_INST) => *def = Inst(number),
                    Some(_) => return fail(format!("defines %{id} a second time")),
                    None => return fail(format!("defines %{id}, outside the id bound of {bound}")),
                }
            }
            self.nodes.push(Node {
                start: start as u32,
                prev: Inst(number.wrapping_sub(1)),
                next: Inst(number + 1),
                block: None,
                op: descriptor.op,
                length: length as u16,
                head_words,
                removed: false,
            });
            start += length;
        }
        self.input_count = self.nodes.len() as u32;
        Ok(())
    }

    /// Closes the list into a ring, with a marker at the end of each section.
    fn mark_sections(&mut self) -> Result<(), Error> {
        if !self.nodes.iter().any(|node| node.op == Op::MemoryModel) {
            return Err(Error::Truncated("it has no OpMemoryModel".into()));
        }
        let marker = Node {
            start: self.words.len() as u32 - 1,
            prev: Inst(self.input_count - 1),
            next: Inst(0),
            block: None,
            op: Op::Nop,
            length: 1,
            head_words: 1,
            removed: false,
        };
        self.nodes.extend([marker; Section::COUNT]);
        let last = self.end_of(Section::Functions);
        self.nodes[0].prev = last;
        self.nodes[marker.prev.index()].next = last;

        let mut open = 0;
        for inst in self.input_instructions().chain([last]) {
            let section = if inst == last {
                Some(Section::Functions)
            } else {
                section_of(self.get(inst).op())
            };
            while section.is_some_and(|section| open < section as u32) {
                self.link(Inst(self.input_count + open), inst);
                open += 1;
            }
            if open == Section::Functions as u32 {
                break;
            }
        }
        Ok(())
    }

    fn read_functions(&mut self) -> Result<(), Error> {
        let (mut function, mut label) = (None, None);
        for inst in self.input_instructions() {
            match (self.nodes[inst.index()].op, function) {
                (Op::Function, None) => function = Some(inst),
                (Op::Function, Some(_)) => {
                    return Err(self.corrupt(inst, "is inside another function"));
                }
                (Op::Label | Op::FunctionEnd, None) => {
                    return Err(self.corrupt(inst, "is outside any function"));
                }
                (Op::Label, Some(_)) => self.close_block(label.replace(inst), inst)?,
                (Op::FunctionEnd, Some(start)) => {
                    self.close_block(label.take(), inst)?;
                    self.functions.push(FunctionData { start, end: inst });
                    function = None;
                }
                _ => {}
            }
        }
        function.map_or(Ok(()), |_| {
            Err(Error::Truncated(
                "its last function has no OpFunctionEnd".into(),
            ))
        })
    }

    fn close_block(&mut self, label: Option<Inst>, next: Inst) -> Result<(), Error> {
        let Some(label) = label else { return Ok(()) };
        let is_debug = |inst| matches!(self.get(inst).op(), Op::Line | Op::NoLine | Op::ExtInst);
        let terminator = (label.0..next.0)
            .map(Inst)
            .rfind(|&inst| !is_debug(inst))
            .unwrap_or(label);
        let last = Descriptor::of(self.get(terminator).opcode());
        if last.is_known() && !rspirv::grammar::reflect::is_block_terminator(last.op) {
            return Err(self.corrupt(terminator, "ends a block but is no terminator"));
        }
        self.register_block(label, terminator, Function(self.functions.len() as u32));
        Ok(())
    }

    /// Bounds every walk into a type: only a pointer can refer to a later type.
    fn check_types(&self) -> Result<(), Error> {
        let mut depths = FxHashMap::<Id, u32>::default();
        for ty in self.input_instructions().map(|inst| self.get(inst)) {
            let parts = match ty.op() {
                Op::TypeStruct => ty.operands().len(),
                Op::TypeArray | Op::TypeRuntimeArray | Op::TypeVector | Op::TypeMatrix => 1,
                Op::TypeSampledImage | Op::TypeImage | Op::TypeVectorIdEXT => 1,
                Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => 1,
                _ => continue,
            };
            let mut depth = 1;
            for part in ty.ids_from(0).take(parts) {
                if self
                    .def(part)
                    .is_some_and(|def| def.inst() >= ty.inst() && def.op() != Op::TypePointer)
                {
                    return Err(
                        self.corrupt(ty.inst(), format!("contains {part} before it is defined"))
                    );
                }
                depth = depth.max(depths.get(&part).map_or(1, |inner| inner + 1));
            }
            let id = ty.result().unwrap_or_default();
            if depth > MAX_TYPE_DEPTH {
                return Err(Error::TypeDepth(id.0));
            }
            depths.insert(id, depth);
        }
        Ok(())
    }

    /// Catches a file that was cut between instructions, and damage to what edits rely on.
    fn check_references(&self) -> Result<(), Error> {
        let has_unknown = || {
            self.input_instructions()
                .any(|inst| !Descriptor::of(self.get(inst).opcode()).is_known())
        };
        let mut may_define_types = None;
        for instruction in self.input_instructions().map(|inst| self.get(inst)) {
            let (targets, op, what) = match instruction.op() {
                Op::EntryPoint => (1..2, Op::Function, "function"),
                Op::FunctionCall => (0..1, Op::Function, "function"),
                Op::Branch | Op::SelectionMerge => (0..1, Op::Label, "block"),
                Op::LoopMerge => (0..2, Op::Label, "block"),
                Op::BranchConditional => (1..3, Op::Label, "block"),
                _ => (0..0, Op::Nop, ""),
            };
            for id in targets.map(|index| instruction.id(index)) {
                if self.def(id).is_none_or(|def| def.op() != op) {
                    let problem =
                        format!("names {id}, which is no {what}; the file may be truncated");
                    return Err(self.corrupt(instruction.inst(), problem));
                }
            }
            if let Some(ty) = instruction.result_type()
                && self.def(ty).is_none_or(|def| !def.op().is_type())
                && !*may_define_types.get_or_insert_with(has_unknown)
            {
                return Err(self.corrupt(
                    instruction.inst(),
                    format!("has the type {ty}, which is no type"),
                ));
            }
        }
        Ok(())
    }

    fn corrupt(&self, inst: Inst, problem: impl Into<String>) -> Error {
        corrupt(inst.0, self.get(inst).opcode(), problem.into())
    }
}

/// Gives the id bound.
fn read_header(words: &[u32]) -> Result<u32, Error> {
    match *words {
        [] => Err(Error::Empty),
        [magic, ..] if magic != MAGIC_NUMBER => Err(Error::Magic),
        [_, version, _, bound, _, ..] => match version.to_be_bytes() {
            [0, 1, 0..=6, 0] if bound > MAX_ID_BOUND => Err(Error::IdBound(bound)),
            [0, 1, 0..=6, 0] => Ok(bound),
            [_, major, minor, _] => Err(Error::Version(major, minor)),
        },
        _ => Err(Error::Truncated("it ends inside the header".into())),
    }
}

fn corrupt(number: u32, opcode: u16, problem: String) -> Error {
    Error::Corrupt {
        number,
        opcode: crate::opcode_name(opcode),
        problem,
    }
}

/// Gives `None` for an instruction that stays in whichever section is open.
fn section_of(op: Op) -> Option<Section> {
    Some(match op {
        Op::Capability => Section::Capabilities,
        Op::Extension => Section::Extensions,
        Op::ExtInstImport => Section::Imports,
        Op::MemoryModel => Section::MemoryModel,
        Op::EntryPoint => Section::EntryPoints,
        Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
        Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Section::Sources,
        Op::Name | Op::MemberName => Section::Names,
        Op::ModuleProcessed => Section::Processes,
        Op::Function => Section::Functions,
        Op::Line | Op::NoLine | Op::Variable | Op::Undef | Op::ExtInst => Section::Globals,
        _ if op.is_annotation() => Section::Decorations,
        _ if op.is_type() || op.is_constant() => Section::Globals,
        _ => return None,
    })
}
