//! The values and variables that could be unset. No other gets any code.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Section,
    spirv::{Op, StorageClass},
};

use super::{outputs::Outputs, pushed, values};
use crate::analysis::{Access, AccessKind, Path, Program, chain_shape, passed, pointer_class};

pub(super) struct Suspects {
    all: FxHashSet<Id>,
    /// The variables that can be read before they are stored to.
    unset_at_first: FxHashSet<Id>,
    /// Each variable or parameter among them, with its first use.
    pub memory: Vec<(Id, Inst)>,
    /// The variables that are used other than by loads, stores and atomics.
    pub escaping: FxHashSet<Id>,
}

/// Whether stores to memory of this class are followed.
pub(super) fn is_followed(class: StorageClass) -> bool {
    use StorageClass::*;
    matches!(class, Function | Private | Workgroup | Output)
}

/// Whether `instruction` gives what its first operand points to.
pub(super) fn reads(input: &Module, instruction: Instruction<'_>) -> bool {
    instruction.op() == Op::Load
        || Access::of(input, instruction)
            .iter()
            .any(|access| access.kind == AccessKind::Atomic)
}

/// The pointers that `instruction` takes, where it is not known what it does with them.
pub(super) fn escapes(program: &Program<'_>, instruction: Instruction<'_>) -> Vec<Id> {
    let accesses = Access::of(program.input, instruction);
    let is_known = |index| match instruction.op() {
        Op::Load | Op::Store => index == 0,
        Op::CopyMemory | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => true,
        Op::FunctionCall => {
            pointer_class(program.input, instruction.id(index)) != Some(StorageClass::Workgroup)
        }
        _ => accesses
            .iter()
            .any(|access| access.kind == AccessKind::Atomic),
    };
    let unknown = instruction
        .id_operands()
        .filter(|&index| !is_known(index))
        .map(|index| instruction.id(index));
    unknown
        .filter(|&id| pointer_class(program.input, id).is_some_and(is_followed))
        .collect()
}

impl Suspects {
    /// With `loads`, only those values and what comes of them within their invocation.
    pub fn find(program: &Program<'_>, outputs: &Outputs, loads: Option<&[Id]>) -> Self {
        let input = program.input;
        let root = |pointer| {
            Path::trace(input, pointer)
                .filter(|path| {
                    is_followed(path.class)
                        && (loads.is_none() || path.class != StorageClass::Workgroup)
                })
                .map(|path| path.root)
        };
        let (mut flows, mut sources) = (FxHashMap::<Id, Vec<Id>>::default(), Vec::new());
        let mut flow = |from: Option<Id>, to: Option<Id>| {
            from.zip(to)
                .into_iter()
                .for_each(|(from, to)| flows.entry(from).or_default().push(to))
        };
        let (mut first_uses, mut unset_at_first, mut escaping) = (
            FxHashMap::default(),
            FxHashSet::default(),
            FxHashSet::default(),
        );
        let code = program
            .instructions()
            .filter(|inst| !input.is_debug(inst.inst()));
        for instruction in input
            .section(Section::Globals)
            .filter(|def| matches!(def.op(), Op::Undef | Op::ConstantComposite))
            .chain(code)
        {
            let (inst, result, first) =
                (instruction.inst(), instruction.result(), instruction.id(0));
            match instruction.op() {
                Op::Undef => sources.extend(result),
                Op::Load if pushed::is_known(program, first) => sources.extend(result),
                Op::Store => flow(Some(instruction.id(1)), root(first)),
                Op::CopyMemory => flow(root(instruction.id(1)), root(first)),
                Op::ReturnValue => flow(
                    Some(first),
                    input
                        .function_of(inst)
                        .map(|function| input.function_id(function)),
                ),
                Op::FunctionCall => {
                    flow(Some(first), result);
                    for (parameter, argument) in passed(input, instruction) {
                        flow(root(argument).or(Some(argument)), Some(parameter));
                        flow(Some(parameter), root(argument));
                    }
                }
                _ if reads(input, instruction) => flow(root(first), result),
                op if matches!(op, Op::Phi | Op::ConstantComposite)
                    || values::is_followed(program, instruction) =>
                {
                    instruction
                        .id_operands()
                        .for_each(|index| flow(Some(instruction.id(index)), result));
                }
                _ => {}
            }
            escaping.extend(escapes(program, instruction).into_iter().filter_map(root));
            let used = instruction
                .id_operands()
                .filter(|_| chain_shape(instruction.op()).is_none());
            for variable in used.filter_map(|index| root(instruction.id(index))) {
                let earliest = input.get(*first_uses.entry(variable).or_insert(inst));
                let is_local = pointer_class(input, variable) == Some(StorageClass::Function);
                let is_stored = earliest.op() == Op::Store && earliest.id(0) == variable;
                if !(is_local
                    && is_stored
                    && (earliest.inst() == inst || program.ranges.precedes(earliest.inst(), inst)))
                {
                    unset_at_first.insert(variable);
                }
            }
        }
        for (variable, place) in outputs.judged_at_exit() {
            first_uses.entry(variable).or_insert(place);
            unset_at_first.insert(variable);
        }
        unset_at_first.retain(|&variable| {
            let has_no_initializer = input
                .def(variable)
                .is_some_and(|def| def.op() == Op::Variable && def.operands().len() == 1);
            // Other invocations write the outputs of some stages.
            has_no_initializer
                && (pointer_class(input, variable) != Some(StorageClass::Output)
                    || outputs.is_judged_at_exit(variable))
        });
        if let Some(loads) = loads {
            (sources, unset_at_first) = (loads.to_vec(), FxHashSet::default());
        }
        sources.extend(&unset_at_first);
        let mut all = FxHashSet::default();
        while let Some(suspect) = sources.pop() {
            all.insert(suspect);
            sources.extend(flows.remove(&suspect).into_iter().flatten());
        }
        first_uses.retain(|variable, _| {
            pointer_class(input, *variable) != Some(StorageClass::Output)
                || outputs.is_judged_at_exit(*variable)
        });
        let mut memory = Vec::from_iter(
            first_uses
                .into_iter()
                .filter(|(variable, _)| all.contains(variable)),
        );
        memory.sort_unstable();
        Self {
            all,
            unset_at_first,
            memory,
            escaping,
        }
    }

    pub fn contains(&self, id: Id) -> bool {
        self.all.contains(&id)
    }

    pub fn is_unset_at_first(&self, variable: Id) -> bool {
        self.unset_at_first.contains(&variable)
    }
}
