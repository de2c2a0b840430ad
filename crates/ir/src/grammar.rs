//! What the SPIR-V grammar says of each opcode, in a dense table.

use std::{ops::Range, sync::LazyLock};

use rspirv::{
    dr::Operand,
    grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier},
};
use spirv::Op;

/// `OpAbortKHR`, which is newer than the `spirv` crate.
pub const OP_ABORT: u16 = 5121;

/// An opcode's shape. It is small, since the table is made at each start and read for each instruction.
#[derive(Clone, Copy)]
pub(crate) struct Descriptor {
    pub op: Op,
    /// The words before the first operand.
    pub head_words: u8,
    /// The words that a well-formed instruction has at least.
    pub least_words: u8,
    /// Its place in the grammar.
    entry: u16,
}

const UNKNOWN: Descriptor = Descriptor {
    op: Op::Nop,
    head_words: 1,
    least_words: 1,
    entry: u16::MAX,
};

struct Entry {
    grammar: &'static rspirv::grammar::Instruction<'static>,
    /// How many operands are ids before the first that is not.
    leading_ids: usize,
    /// Whether an id can come after those.
    has_later_ids: bool,
}

struct Table {
    by_opcode: Vec<Descriptor>,
    entries: Vec<Entry>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let opcodes = INSTRUCTION_TABLE.iter().map(|entry| entry.opcode as usize);
    let mut table = Table {
        by_opcode: vec![UNKNOWN; opcodes.max().unwrap_or(0) + 1],
        entries: Vec::with_capacity(INSTRUCTION_TABLE.iter().count()),
    };
    for grammar in INSTRUCTION_TABLE.iter() {
        let is_head = |operand: &&LogicalOperand| {
            matches!(
                operand.kind,
                OperandKind::IdResultType | OperandKind::IdResult
            )
        };
        let head = grammar.operands.iter().take_while(is_head).count();
        let required = grammar
            .operands
            .iter()
            .filter(|operand| operand.quantifier == OperandQuantifier::One);
        table.by_opcode[grammar.opcode as usize] = Descriptor {
            op: grammar.opcode,
            head_words: 1 + head as u8,
            least_words: 1 + required.count() as u8,
            entry: table.entries.len() as u16,
        };
        let operands = &grammar.operands[head..];
        let leading = operands.iter().position(|operand| !is_id(operand.kind));
        let later = &operands[leading.unwrap_or(operands.len())..];
        table.entries.push(Entry {
            grammar,
            leading_ids: leading.unwrap_or(usize::MAX),
            has_later_ids: !later.iter().all(|operand| holds_no_id(operand.kind)),
        });
    }
    table
});

fn is_id(kind: OperandKind) -> bool {
    use OperandKind::{IdMemorySemantics, IdRef, IdScope, PairIdRefIdRef};
    matches!(kind, IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef)
}

/// The common kinds that are no id and take no parameter. Any other only costs a walk.
fn holds_no_id(kind: OperandKind) -> bool {
    use OperandKind::{LiteralContextDependentNumber, LiteralInteger, SelectionControl};
    matches!(
        kind,
        LiteralInteger | LiteralContextDependentNumber | SelectionControl
    )
}

impl Descriptor {
    #[inline]
    pub fn of(opcode: u16) -> Self {
        let known = TABLE.by_opcode.get(usize::from(opcode));
        known.copied().unwrap_or(UNKNOWN)
    }

    pub fn is_known(self) -> bool {
        self.entry != UNKNOWN.entry
    }

    pub fn has_result(self) -> bool {
        self.head_words > 1
    }

    pub fn has_type(self) -> bool {
        self.head_words > 2
    }

    /// How many of `count` operand words are ids, if those come first and so need no walk to find.
    pub fn leading_ids(self, count: usize) -> Option<usize> {
        let entry = self.entry()?;
        (count <= entry.leading_ids || !entry.has_later_ids).then(|| count.min(entry.leading_ids))
    }

    fn entry(self) -> Option<&'static Entry> {
        TABLE.entries.get(usize::from(self.entry))
    }

    fn operands(self) -> &'static [LogicalOperand] {
        self.entry().map_or(&[], |entry| {
            &entry.grammar.operands[usize::from(self.head_words) - 1..]
        })
    }
}

/// An opcode's name, such as `OpLoad`, or `Op1234` for one that the grammar lacks.
pub(crate) fn opcode_name(opcode: u16) -> String {
    match Descriptor::of(opcode).entry() {
        Some(entry) => ["Op", entry.grammar.opname].concat(),
        None if opcode == OP_ABORT => "OpAbortKHR".into(),
        None => format!("Op{opcode}"),
    }
}

/// What the words of one operand hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Id,
    String,
    Literal(OperandKind),
}

const NUMBER: Content = Content::Literal(OperandKind::LiteralInteger);

/// Splits the words after an instruction's result into operands. `case_words` is the width of a
/// switch's literals. Words that the grammar does not explain count as literals.
pub(crate) fn classify(
    opcode: u16,
    words: &[u32],
    case_words: usize,
) -> Vec<(Content, Range<usize>)> {
    let mut walk = Walk {
        words,
        case_words,
        next: 0,
        found: Vec::with_capacity(words.len()),
    };
    walk.list(Descriptor::of(opcode).operands());
    while walk.next < words.len() {
        walk.take(NUMBER, 1);
    }
    walk.found
}

struct Walk<'a> {
    words: &'a [u32],
    case_words: usize,
    next: usize,
    found: Vec<(Content, Range<usize>)>,
}

impl Walk<'_> {
    fn list(&mut self, operands: &[LogicalOperand]) {
        for operand in operands {
            while let Some(&word) = self.words.get(self.next) {
                self.operand(operand.kind, word);
                if operand.quantifier != OperandQuantifier::ZeroOrMore {
                    break;
                }
            }
        }
    }

    fn operand(&mut self, kind: OperandKind, word: u32) {
        use OperandKind as Kind;
        match kind {
            Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => self.take(Content::Id, 1),
            Kind::LiteralString => {
                let last = self.words[self.next..]
                    .iter()
                    .position(|word| word.to_le_bytes().contains(&0));
                self.take(
                    Content::String,
                    last.map_or(self.words.len(), |last| last + 1),
                );
            }
            Kind::PairLiteralIntegerIdRef => self.pair(NUMBER, self.case_words, Content::Id),
            Kind::PairIdRefLiteralInteger => self.pair(Content::Id, 1, NUMBER),
            Kind::PairIdRefIdRef => self.pair(Content::Id, 1, Content::Id),
            Kind::LiteralSpecConstantOpInteger => {
                self.take(Content::Literal(kind), 1);
                if word as u16 != Op::SpecConstantOp as u16 {
                    self.list(Descriptor::of(word as u16).operands());
                }
            }
            _ => {
                self.take(Content::Literal(kind), 1);
                for value in with_parameters(kind, word) {
                    self.list(&value.additional_operands());
                }
            }
        }
    }

    fn pair(&mut self, first: Content, first_words: usize, second: Content) {
        self.take(first, first_words);
        self.take(second, 1);
    }

    fn take(&mut self, content: Content, count: usize) {
        let end = (self.next + count).min(self.words.len());
        if end > self.next {
            self.found.push((content, self.next..end));
        }
        self.next = end;
    }
}

/// The parts of an enumerant or mask that can take parameters. Masks go one bit at a time, since
/// rspirv orders the parameters of a combined mask wrongly.
fn with_parameters(kind: OperandKind, word: u32) -> Vec<Operand> {
    let bits = |operand: fn(u32) -> Option<Operand>| {
        (0..32)
            .map(|bit| word & 1 << bit)
            .filter(|&bit| bit != 0)
            .filter_map(operand)
            .collect()
    };
    match kind {
        OperandKind::ImageOperands => {
            bits(|bit| spirv::ImageOperands::from_bits(bit).map(Into::into))
        }
        OperandKind::LoopControl => bits(|bit| spirv::LoopControl::from_bits(bit).map(Into::into)),
        OperandKind::MemoryAccess => {
            bits(|bit| spirv::MemoryAccess::from_bits(bit).map(Into::into))
        }
        OperandKind::TensorOperands => {
            bits(|bit| spirv::TensorOperands::from_bits(bit).map(Into::into))
        }
        OperandKind::TensorAddressingOperands => {
            bits(|bit| spirv::TensorAddressingOperands::from_bits(bit).map(Into::into))
        }
        OperandKind::Decoration => {
            Vec::from_iter(spirv::Decoration::from_u32(word).map(Into::into))
        }
        OperandKind::ExecutionMode => {
            Vec::from_iter(spirv::ExecutionMode::from_u32(word).map(Into::into))
        }
        _ => Vec::new(),
    }
}
