//! `mesh-output`: counts and indices of `SPV_EXT_mesh_shader` that are past their limits.
//!
//! Only the counts of a workgroup's first invocation have effect. The others may give any.

mod tasks;
mod writes;

use spv_instrument_ir::{
    Id, Instruction,
    spirv::{BuiltIn, ExecutionMode, ExecutionModel, Op},
};
use spv_instrument_report::Check;

use crate::{
    analysis::{Entry, functions_of},
    emit::{At, Context},
    record::Report,
};

const CHECK: Check = Check::MeshOutput;

/// What `OpSetMeshOutputsEXT` counts, in the order of its operands.
const COUNTS: [(&str, ExecutionMode, &str); 2] = [
    (
        "vertices",
        ExecutionMode::OutputVertices,
        "VUID-RuntimeSpirv-MeshEXT-07332",
    ),
    (
        "primitives",
        ExecutionMode::OutputPrimitivesEXT,
        "VUID-RuntimeSpirv-MeshEXT-07333",
    ),
];

pub(super) fn run(context: &mut Context<'_>) {
    if !context.is_on(CHECK) {
        return;
    }
    let program = context.program;
    let [task_entries, mesh_entries] =
        [ExecutionModel::TaskEXT, ExecutionModel::MeshEXT].map(|model| {
            Vec::from_iter(
                program
                    .entries()
                    .filter(|entry| entry.point.model == Some(model)),
            )
        });
    tasks::run(context, &task_entries);
    if mesh_entries.is_empty() {
        return;
    }
    let functions = functions_of(&mesh_entries);
    let setters: Vec<_> = program
        .instructions_of(&functions)
        .filter(|inst| inst.op() == Op::SetMeshOutputsEXT)
        .collect();
    let mut counts = Counts::new(context, &mesh_entries, &setters);
    writes::run(context, &mesh_entries, &functions, &mut counts);
    for &setter in &setters {
        counts.check(&mut context.before(setter.inst()), setter);
    }
}

/// Whether the invocation is the first of its workgroup, in a private variable.
fn first_invocation(context: &mut Context<'_>, entries: &[&Entry]) -> Id {
    let no = context.module.boolean(false);
    let variable = context.private_variable("is_first", no);
    for entry in entries {
        let mut at = context.prologue(entry);
        let index = at
            .built_in(entry, BuiltIn::LocalInvocationIndex)
            .first()
            .copied()
            .unwrap_or_default();
        let is_first = at.is_zero(index);
        at.store(variable, is_first);
    }
    variable
}

/// The counts of vertices and of primitives.
struct Counts<'a> {
    entries: &'a [&'a Entry],
    /// The least that any of the entry points declares.
    least_declared: [u32; 2],
    /// What they are set to, where that is always the same and allowed.
    fixed: [Option<u32>; 2],
    /// Made when a check first needs them.
    variables: Option<Variables>,
}

/// Private variables.
#[derive(Clone, Copy)]
struct Variables {
    is_first: Id,
    declared: [Id; 2],
    /// What the invocation set, or `u32::MAX` once that has been reported.
    set: [Id; 2],
}

impl<'a> Counts<'a> {
    fn new(context: &Context<'_>, entries: &'a [&'a Entry], setters: &[Instruction<'_>]) -> Self {
        let least_declared = [0, 1].map(|which| {
            entries
                .iter()
                .map(|entry| declared(context, entry, which))
                .min()
                .unwrap_or(0)
        });
        let fixed = [0, 1].map(|which| {
            let mut given = setters
                .iter()
                .map(|setter| context.input.constant(setter.id(which)));
            let first = given
                .next()?
                .filter(|&first| given.all(|other| other == Some(first)))?;
            u32::try_from(first)
                .ok()
                .filter(|&count| count <= least_declared[which])
        });
        Self {
            entries,
            least_declared,
            fixed,
            variables: None,
        }
    }

    fn variables(&mut self, context: &mut Context<'_>) -> Variables {
        *self.variables.get_or_insert_with(|| {
            let zero = context.module.uint(0);
            let [most, set] = ["declared", "count"]
                .map(|name| [0, 1].map(|_| context.private_variable(name, zero)));
            for entry in self.entries {
                let mut at = context.prologue(entry);
                for (which, variable) in most.into_iter().enumerate() {
                    let count = declared(&at, entry, which);
                    let count = at.uint(count);
                    at.store(variable, count);
                }
            }
            Variables {
                is_first: first_invocation(context, self.entries),
                declared: most,
                set,
            }
        })
    }

    /// Counts past the declared maximum become zeros, so that the workgroup draws nothing.
    fn check(&mut self, at: &mut At<'_, '_>, setter: Instruction<'_>) {
        let inst = setter.inst();
        let is_proven = [0, 1].map(|which| {
            at.program.ranges.most(setter.id(which), inst) <= self.least_declared[which]
        });
        if is_proven == [true; 2] && self.variables.is_none() {
            return at.proven(CHECK);
        }
        let variables = self.variables(at);
        let (is_first, mut all_fit) = (at.load(variables.is_first), at.module.boolean(true));
        let (is_ignored, counts) = (
            at.not(is_first),
            [0, 1].map(|which| at.bits(setter.id(which))),
        );
        for (which, (noun, _, vuid)) in COUNTS
            .into_iter()
            .enumerate()
            .filter(|&(which, _)| !is_proven[which])
        {
            let limit = at.load(variables.declared[which]);
            let fits = at.test(Op::ULessThanEqual, &[counts[which], limit]);
            let text = format!(
                "the mesh is set to {{count}} {noun}, but the shader declares at most {{limit}}"
            );
            let (valid, report) = (
                at.or(fits, is_ignored),
                Report::new(CHECK, inst, text).vuid(vuid),
            );
            at.require(
                valid,
                report.value("count", counts[which]).value("limit", limit),
            );
            all_fit = at.and(all_fit, fits);
        }
        let (zero, endless) = (at.uint(0), at.uint(u32::MAX));
        for (which, count) in counts.into_iter().enumerate() {
            let [given, kept] =
                [zero, endless].map(|otherwise| at.select(all_fit, count, otherwise));
            at.module.set_operand(inst, which, given.0);
            at.store(variables.set[which], kept);
        }
    }
}

fn declared(context: &Context<'_>, entry: &Entry, which: usize) -> u32 {
    let mode = context.input.execution_mode(&entry.point, COUNTS[which].1);
    mode.and_then(|operands| operands.first().copied())
        .unwrap_or(u32::MAX)
}
