//! What the SPIR-V grammar says of each opcode, in a dense table.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use rspirv::{
    dr::Operand,
    grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier},
};
use spirv::Op;

/// `OpAbortKHR`, which is newer than the `spirv` crate.
pub const OP_ABORT: u16 = 5121;

/// The kind of work that an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Computing a value or an address.
    Arithmetic,
    /// Loads, stores and copies.
    Memory,
    /// Atomic operations.
    Atomic,
    /// Sampling, reading, writing and querying images.
    Image,
    /// Barriers and interlocks.
    Barrier,
    /// Branches, calls, exits, and handing work to another stage.
    Control,
}

impl Unit {
    /// Every unit, in the order of their numbers.
    pub const ALL: &[Self] = &[
        Self::Arithmetic,
        Self::Memory,
        Self::Atomic,
        Self::Image,
        Self::Barrier,
        Self::Control,
    ];

    /// Its name, in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Arithmetic => "arithmetic",
            Self::Memory => "memory",
            Self::Atomic => "atomic",
            Self::Image => "image",
            Self::Barrier => "barrier",
            Self::Control => "control",
        }
    }

    /// Goes by the opcode's name, which extensions choose by the same rules as the core.
    fn of(op: Op, name: &str, has_type: bool) -> Option<Self> {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        Some(match op {
            _ if op.is_type() || op.is_constant() || op.is_annotation() || op.is_debug() => {
                return None;
            }
            Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel => return None,
            Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => return None,
            Op::Function | Op::FunctionParameter | Op::FunctionEnd | Op::Label => return None,
            Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::Phi | Op::Nop => return None,
            Op::SelectionMerge | Op::LoopMerge | Op::Unreachable => return None,
            Op::LifetimeStart | Op::LifetimeStop => return None,
            _ if has(&["Atomic"]) => Self::Atomic,
            _ if has(&["Barrier", "Interlock"]) => Self::Barrier,
            _ if has(&["Image", "FetchAMD", "AttachmentRead"]) => Self::Image,
            _ if has(&["Load", "Store", "CopyMemory", "AsyncCopy", "ArrayLength"]) => Self::Memory,
            _ if has(&["Prefetch", "BlockRead", "BlockWrite", "Pipe"]) => Self::Memory,
            _ if has(&["Call", "ReportIntersection", "RayQueryProceed"]) || !has_type => {
                Self::Control
            }
            _ => Self::Arithmetic,
        })
    }
}

#[derive(Clone)]
pub(crate) struct Descriptor {
    pub op: Op,
    pub has_type: bool,
    pub has_result: bool,
    /// Whether every operand is an id, so that no walk is needed to find them.
    pub has_only_ids: bool,
    /// The words that a well-formed instruction has at least.
    pub least_words: u8,
    /// `None` for what only declares or describes, and for an unknown opcode.
    pub unit: Option<Unit>,
    name: Option<Box<str>>,
    grammar: Option<&'static rspirv::grammar::Instruction<'static>>,
}

static UNKNOWN: Descriptor = Descriptor {
    op: Op::Nop,
    has_type: false,
    has_result: false,
    has_only_ids: false,
    least_words: 1,
    unit: None,
    name: None,
    grammar: None,
};

static TABLE: LazyLock<Vec<Descriptor>> = LazyLock::new(|| {
    let count = INSTRUCTION_TABLE
        .iter()
        .map(|entry| entry.opcode as usize + 1)
        .max()
        .unwrap_or(0);
    let mut table = vec![UNKNOWN.clone(); count];
    for entry in INSTRUCTION_TABLE.iter() {
        let has = |kind| entry.operands.iter().any(|operand| operand.kind == kind);
        let has_type = has(OperandKind::IdResultType);
        let required = entry
            .operands
            .iter()
            .filter(|operand| operand.quantifier == OperandQuantifier::One);
        table[entry.opcode as usize] = Descriptor {
            op: entry.opcode,
            has_type,
            has_result: has(OperandKind::IdResult),
            has_only_ids: entry.operands.iter().all(|operand| is_id(operand.kind)),
            least_words: 1 + required.count() as u8,
            unit: Unit::of(entry.opcode, entry.opname, has_type),
            name: Some(["Op", entry.opname].concat().into()),
            grammar: Some(entry),
        };
    }
    let abort = &mut table[usize::from(OP_ABORT)];
    (abort.name, abort.unit) = (Some("OpAbortKHR".into()), Some(Unit::Control));
    table
});

fn is_id(kind: OperandKind) -> bool {
    use OperandKind::{IdMemorySemantics, IdRef, IdResult, IdResultType, IdScope, PairIdRefIdRef};
    matches!(
        kind,
        IdResultType | IdResult | IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef
    )
}

impl Descriptor {
    #[inline]
    pub fn of(opcode: u16) -> &'static Self {
        TABLE.get(usize::from(opcode)).unwrap_or(&UNKNOWN)
    }

    pub fn is_known(&self) -> bool {
        self.grammar.is_some()
    }

    /// The words before the first operand.
    pub fn head_words(&self) -> u8 {
        1 + u8::from(self.has_type) + u8::from(self.has_result)
    }

    fn operands(&self) -> &'static [LogicalOperand] {
        self.grammar.map_or(&[], |entry| {
            &entry.operands[usize::from(self.head_words()) - 1..]
        })
    }
}

/// An opcode's name, such as `OpLoad`, or `Op1234` for one that the grammar lacks.
pub fn opcode_name(opcode: u16) -> Cow<'static, str> {
    let known = Descriptor::of(opcode).name.as_deref();
    known.map_or_else(|| format!("Op{opcode}").into(), Cow::Borrowed)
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
