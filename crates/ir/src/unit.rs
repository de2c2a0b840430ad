//! Sorts opcodes by the kind of work that they do.

use std::sync::LazyLock;

use rspirv::grammar::INSTRUCTION_TABLE;
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::{OP_ABORT, grammar::Descriptor};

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

    /// `None` for what only declares or describes, and for an unknown opcode.
    pub(crate) fn of(opcode: u16) -> Option<Self> {
        static UNITS: LazyLock<FxHashMap<u16, Unit>> = LazyLock::new(|| {
            let known = INSTRUCTION_TABLE.iter().filter_map(|entry| {
                let opcode = entry.opcode as u16;
                let has_type = Descriptor::of(opcode).has_type();
                Some((opcode, Unit::named(entry.opcode, entry.opname, has_type)?))
            });
            known.chain([(OP_ABORT, Unit::Control)]).collect()
        });
        UNITS.get(&opcode).copied()
    }

    /// Goes by the opcode's name, which extensions choose by the same rules as the core.
    fn named(op: Op, name: &str, has_type: bool) -> Option<Self> {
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
