//! Which barriers order accesses to workgroup memory, and for whom.

use spv_instrument_ir::{
    Function, Inst, Instruction, Module,
    spirv::{MemorySemantics, Op, Scope},
};

use crate::analysis::{Access, AccessKind, Program, Uses};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Subgroup,
    Workgroup,
}

/// The barriers in `functions`, or why their synchronisation cannot be followed.
pub(super) fn find(
    program: &Program<'_>,
    functions: &[Function],
    uses: &Uses<'_>,
) -> Result<Vec<(Inst, Reach)>, &'static str> {
    let input = program.input;
    let code: Vec<_> = (program.instructions_of(functions))
        .filter(|inst| !input.is_debug(inst.inst()))
        .collect();
    if code
        .iter()
        .any(|inst| inst.op() == Op::ControlBarrierArriveINTEL)
    {
        return Err("the shader uses split barriers");
    } else if hands_over_by_atomics(input, &code, uses) {
        return Err(
            "the shader may order its accesses with atomics and memory barriers, which the check does not follow",
        );
    }
    // A barrier with no semantics of its own can lean on memory barriers around it.
    let fence = code.iter().filter(|inst| inst.op() == Op::MemoryBarrier);
    let fence = fence.filter_map(|&fence| ordered(input, fence, 0)).max();
    let barriers = code
        .iter()
        .filter(|inst| inst.op() == Op::ControlBarrier)
        .filter_map(|&barrier| {
            let (execution, own) = (reach(input, barrier, 0)?, ordered(input, barrier, 1));
            Some((barrier.inst(), execution.min(own.max(fence)?)))
        });
    let barriers: Vec<_> = barriers.collect();
    if input.version() < (1, 3) && barriers.iter().any(|&(_, reach)| reach == Reach::Subgroup) {
        return Err("the shader has subgroup barriers, but no SubgroupId before SPIR-V 1.3");
    }
    Ok(barriers)
}

/// A lock or flag needs an atomic whose result is looked at, and an acquire apart from any barrier.
fn hands_over_by_atomics(input: &Module, code: &[Instruction<'_>], uses: &Uses<'_>) -> bool {
    let is_atomic = |inst: &&Instruction<'_>| {
        Access::of(input, **inst)
            .iter()
            .any(|access| access.kind == AccessKind::Atomic)
    };
    let observed: Vec<_> = code
        .iter()
        .filter(is_atomic)
        .filter(|atomic| uses.is_used(atomic.inst()))
        .collect();
    let is_barrier =
        |inst: &Instruction<'_>| matches!(inst.op(), Op::ControlBarrier | Op::MemoryBarrier);
    let has_lone_fence = code.split(|inst| !is_barrier(inst)).any(|run| {
        run.iter().all(|inst| inst.op() == Op::MemoryBarrier)
            && run.iter().any(|&fence| ordered(input, fence, 0).is_some())
    });
    observed
        .iter()
        .any(|&&atomic| has_lone_fence || ordered(input, atomic, 1).is_some())
}

/// For whom the scope at operand `scope`, with the semantics after it, orders workgroup memory.
fn ordered(input: &Module, instruction: Instruction<'_>, scope: usize) -> Option<Reach> {
    let orders = MemorySemantics::ACQUIRE
        | MemorySemantics::RELEASE
        | MemorySemantics::ACQUIRE_RELEASE
        | MemorySemantics::SEQUENTIALLY_CONSISTENT;
    let semantics =
        MemorySemantics::from_bits_retain(input.constant(instruction.id(scope + 1))? as u32);
    reach(input, instruction, scope).filter(|_| {
        semantics.contains(MemorySemantics::WORKGROUP_MEMORY) && semantics.intersects(orders)
    })
}

fn reach(input: &Module, instruction: Instruction<'_>, scope: usize) -> Option<Reach> {
    match Scope::from_u32(input.constant(instruction.id(scope))? as u32)? {
        Scope::Invocation => None,
        Scope::Subgroup => Some(Reach::Subgroup),
        _ => Some(Reach::Workgroup),
    }
}
