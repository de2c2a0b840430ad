//! Ids, instruction handles, and the view of one instruction.

use std::{fmt, ops::Range};

use rspirv::grammar::ext_inst_table;
use smallvec::SmallVec;
use spirv::Op;

use crate::{
    Function, Module, Unit,
    grammar::{self, Content, Descriptor},
};

/// A SPIR-V result id. No instruction defines id 0, which stands in for a missing operand.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An instruction of one module, wherever edits move it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(pub(crate) u32);

impl Inst {
    /// Its place in the input, from 0. Added instructions count on from the input's last.
    pub const fn number(self) -> u32 {
        self.0
    }

    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The contents of an instruction. Operands are counted from after the result type and id.
#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub(crate) module: &'m Module,
    pub(crate) inst: Inst,
    pub(crate) op: Op,
    pub(crate) length: u16,
    pub(crate) head_words: u8,
    pub(crate) start: u32,
}

impl<'m> Instruction<'m> {
    /// Its handle.
    pub const fn inst(self) -> Inst {
        self.inst
    }

    /// Its operation, which is `Nop` where the grammar does not know [`opcode`](Self::opcode).
    pub const fn op(self) -> Op {
        self.op
    }

    /// Its opcode as a number.
    #[inline]
    pub fn opcode(self) -> u16 {
        self.word(0) as u16
    }

    /// Its opcode's name, such as `OpLoad`.
    pub fn name(self) -> String {
        grammar::opcode_name(self.opcode())
    }

    /// The kind of work that it is, or `None` if it only declares or describes something.
    #[doc(hidden)]
    pub fn unit(self) -> Option<Unit> {
        Unit::of(self.opcode()).filter(|_| !self.module.is_debug(self.inst))
    }

    /// All its words.
    #[inline]
    pub fn words(self) -> &'m [u32] {
        self.words_from(0)
    }

    #[inline]
    fn words_from(self, index: usize) -> &'m [u32] {
        let start = self.start as usize;
        let words = start.saturating_add(index)..start + usize::from(self.length);
        self.module.words.get(words).unwrap_or_default()
    }

    #[inline]
    fn word(self, index: usize) -> u32 {
        self.module.words[self.start as usize + index]
    }

    /// The id that it defines.
    #[inline]
    pub fn result(self) -> Option<Id> {
        (self.head_words > 1).then(|| Id(self.word(usize::from(self.head_words) - 1)))
    }

    /// The type of its result.
    #[inline]
    pub fn result_type(self) -> Option<Id> {
        (self.head_words > 2).then(|| Id(self.word(1)))
    }

    /// The words of its operands.
    #[inline]
    pub fn operands(self) -> &'m [u32] {
        self.words_from(self.head_words.into())
    }

    /// The operand words from `index` on.
    #[inline]
    pub fn operands_from(self, index: usize) -> &'m [u32] {
        self.words_from(index.saturating_add(self.head_words.into()))
    }

    /// Operand word `index`, or 0 if there is none.
    #[inline]
    pub fn literal(self, index: usize) -> u32 {
        let index = index.saturating_add(self.head_words.into());
        if index < self.length.into() {
            self.word(index)
        } else {
            0
        }
    }

    /// Operand word `index` as an id.
    #[inline]
    pub fn id(self, index: usize) -> Id {
        Id(self.literal(index))
    }

    /// The operand words from `index` on, as ids.
    #[inline]
    pub fn ids_from(self, index: usize) -> impl ExactSizeIterator<Item = Id> + Clone + use<'m> {
        self.operands_from(index).iter().map(|&word| Id(word))
    }

    /// The string that starts at operand word `index`.
    pub fn string(self, index: usize) -> String {
        String::from_utf8_lossy(&self.string_bytes(index)).into_owned()
    }

    pub(crate) fn string_bytes(self, index: usize) -> Vec<u8> {
        let words = self.operands_from(index);
        let mut bytes = Vec::with_capacity(4 * words.len());
        bytes.extend(
            words
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .take_while(|&byte| byte != 0),
        );
        bytes
    }

    /// The indices of the operand words that are ids.
    pub fn id_operands(self) -> impl Iterator<Item = usize> + use<> {
        let leading = Descriptor::of(self.opcode()).leading_ids(self.operands().len());
        let (every, classified) = match leading {
            Some(count) => (0..count, Vec::new()),
            None => (0..0, self.classify()),
        };
        let ids = classified
            .into_iter()
            .filter(|(content, _)| *content == Content::Id);
        every.chain(ids.map(|(_, words)| words.start))
    }

    /// The instruction set and number, if this is an extended instruction. Its own operands start
    /// at index 2.
    #[inline]
    pub fn extended(self) -> Option<(Id, u32)> {
        matches!(self.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            .then(|| (self.id(0), self.literal(1)))
    }

    /// The name of an extended instruction, such as `Sqrt`, where the grammar knows it.
    #[doc(hidden)]
    pub fn extended_name(self) -> Option<&'static str> {
        let (set, number) = self.extended()?;
        let set = self.module.def(set)?.string(0);
        // Later versions of this set only add instructions.
        let table = ext_inst_table(if set.starts_with("NonSemantic.Shader.DebugInfo.") {
            "NonSemantic.Shader.DebugInfo.100"
        } else {
            &set
        })?;
        Some(table.lookup_opcode(number)?.opname)
    }

    /// The functions that it runs: a call's callee, or a cooperative matrix operation's callbacks.
    #[inline]
    pub fn callees(self) -> impl Iterator<Item = Function> {
        let operands: SmallVec<[usize; 2]> = match self.op {
            Op::FunctionCall => (0..1).collect(),
            _ if self.may_call() => self.id_operands().collect(),
            _ => SmallVec::new(),
        };
        operands
            .into_iter()
            .filter_map(move |index| self.module.function(self.id(index)))
    }

    #[inline]
    pub(crate) fn may_call(self) -> bool {
        matches!(
            self.op,
            Op::FunctionCall
                | Op::CooperativeMatrixLoadTensorNV
                | Op::CooperativeMatrixPerElementOpNV
                | Op::CooperativeMatrixReduceNV
        )
    }

    pub(crate) fn classify(self) -> Vec<(Content, Range<usize>)> {
        let selector = (self.op == Op::Switch)
            .then(|| self.module.scalar_of(self.id(0)))
            .flatten();
        let case_words = if selector.is_some_and(|scalar| scalar.width() > 32) {
            2
        } else {
            1
        };
        grammar::classify(self.opcode(), self.operands(), case_words)
    }
}

/// `text` as a literal string operand.
pub fn string_words(text: &str) -> Vec<u32> {
    let mut words = vec![0; text.len() / 4 + 1];
    for (index, byte) in text.bytes().enumerate() {
        words[index / 4] |= u32::from(byte) << (8 * (index % 4));
    }
    words
}
