//! What orders the accesses of different invocations: barriers, which are counted, and atomics, which
//! only give the benefit of the doubt.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Block, Function, Id, Inst, Instruction, Module,
    spirv::{BuiltIn, Capability, MemorySemantics, Op, Scope},
};
use spv_instrument_report::{Check, Input, Stage, trace::Operation};

use super::touches::Touch;
use crate::{
    analysis::{Access, AccessKind, Entry, Program, Uses},
    emit::{At, Context},
};

pub(super) struct Order {
    /// The barriers of a whole workgroup or patch.
    barriers: Vec<Inst>,
    by_subgroup: bool,
    has_interlock: bool,
    /// Whether the shader synchronises in a way that is not followed at all.
    is_opaque: bool,
    before_release: FxHashSet<Inst>,
    after_acquire: FxHashSet<Inst>,
}

impl Order {
    pub fn new(context: &mut Context<'_>, touches: &[Touch]) -> Self {
        let (program, input) = (context.program, context.input);
        let is_of_subgroup = |barrier: &Instruction<'_>| {
            input.constant(barrier.id(0)) == Some(Scope::Subgroup as u64)
        };
        let (of_subgroups, barriers): (Vec<_>, Vec<_>) = program
            .instructions()
            .filter(|inst| inst.op() == Op::ControlBarrier)
            .partition(is_of_subgroup);
        let has_subgroup_ids =
            input.version() >= (1, 3) && program.entries().all(|entry| has_workgroups(entry.stage));
        let has = |op| program.instructions().any(|inst| inst.op() == op);
        let (releases, acquires) = hand_overs(program, touches);
        let order = Self {
            barriers: barriers.into_iter().map(Instruction::inst).collect(),
            by_subgroup: !of_subgroups.is_empty() && has_subgroup_ids,
            has_interlock: has(Op::BeginInvocationInterlockEXT),
            is_opaque: !of_subgroups.is_empty() && !has_subgroup_ids
                || has(Op::ControlBarrierArriveINTEL),
            before_release: beyond(program, &releases, Direction::Backward),
            after_acquire: beyond(program, &acquires, Direction::Forward),
        };
        let writes = touches
            .iter()
            .filter(|touch| touch.operation == Operation::Write);
        let doubtful = writes
            .map(|touch| touch.inst)
            .find(|&inst| order.may_release(inst));
        if let Some(inst) = doubtful.filter(|_| context.is_on(Check::BufferRace)) {
            let reason = "the shader may hand this write to another invocation through an atomic, so later accesses there count as ordered";
            context.skip(Check::BufferRace, inst, reason);
        }
        context.manifest.trace.by_subgroup = order.by_subgroup;
        context.manifest.trace.has_interlock = order.has_interlock;
        order
    }

    pub fn may_release(&self, inst: Inst) -> bool {
        self.is_opaque || self.before_release.contains(&inst)
    }

    pub fn may_acquire(&self, inst: Inst) -> bool {
        self.is_opaque || self.after_acquire.contains(&inst)
    }

    pub const fn has_barriers(&self) -> bool {
        !self.barriers.is_empty()
    }

    /// Has each invocation find the log and say who it is, and count its barriers.
    pub fn start(&self, context: &mut Context<'_>) {
        for entry in context.program.entries() {
            let at = &mut context.prologue(entry);
            let mut subgroup = at.uint(0);
            if self.by_subgroup {
                at.module.require_capability(Capability::GroupNonUniform);
                subgroup = at.built_in(entry, BuiltIn::SubgroupId)[0];
            }
            let arguments = [
                at.read_input(Input::TraceNumber),
                group(at, entry),
                subgroup,
            ];
            at.call_helper("start_trace", &arguments);
        }
        for &barrier in &self.barriers {
            context.before(barrier).call_helper("count_barrier", &[]);
        }
    }
}

const fn has_workgroups(stage: Stage) -> bool {
    matches!(stage, Stage::Compute | Stage::Task | Stage::Mesh)
}

/// Invocations for which this differs have no barrier in common.
fn group(at: &mut At<'_, '_>, entry: &Entry) -> Id {
    match entry.stage {
        stage if has_workgroups(stage) => {
            let (id, zero) = (at.built_in(entry, BuiltIn::WorkgroupId), at.uint(0));
            id.into_iter()
                .rev()
                .fold(zero, |hash, axis| at.call_helper("stir", &[hash, axis]))
        }
        Stage::TessellationControl => at.built_in(entry, BuiltIn::PrimitiveId)[0],
        // Depth tells the fragments of one pixel apart.
        Stage::Fragment => {
            let position = at.built_in_value(entry, BuiltIn::FragCoord);
            at.words(position)
                .get(2)
                .copied()
                .unwrap_or_else(|| at.uint(0))
        }
        _ => at.uint(0),
    }
}

/// The atomics that write, and those whose result is looked at. There are none unless the shader has both,
/// and also something that makes plain writes reach other invocations.
fn hand_overs<'m>(program: &'m Program<'m>, touches: &[Touch]) -> (Vec<Inst>, Vec<Inst>) {
    let (input, uses) = (program.input, Uses::new(program));
    let is_atomic = |inst: &Instruction<'_>| {
        Access::of(input, *inst)
            .iter()
            .any(|access| access.kind == AccessKind::Atomic)
    };
    let mut atomics = Vec::from_iter(
        program
            .instructions()
            .filter(is_atomic)
            .map(|inst| (inst.inst(), inst.op() != Op::AtomicLoad)),
    );
    let volatile = touches.iter().filter(|touch| touch.operation.is_atomic());
    atomics.extend(volatile.map(|touch| (touch.inst, touch.operation.writes())));
    let is_fence = |inst: Instruction<'_>| match inst.op() {
        Op::MemoryBarrier => orders_buffers(input, inst.id(1)),
        op => (op == Op::ControlBarrier || is_atomic(&inst)) && orders_buffers(input, inst.id(2)),
    };
    let releases = Vec::from_iter(
        atomics
            .iter()
            .filter(|(_, writes)| *writes)
            .map(|&(inst, _)| inst),
    );
    let acquires = Vec::from_iter(
        atomics
            .iter()
            .map(|&(inst, _)| inst)
            .filter(|&inst| uses.is_used(inst)),
    );
    let can_publish = program.instructions().any(is_fence)
        || touches
            .iter()
            .any(|touch| touch.is_coherent && !touch.operation.is_atomic());
    if can_publish && !releases.is_empty() && !acquires.is_empty() {
        (releases, acquires)
    } else {
        Default::default()
    }
}

fn orders_buffers(input: &Module, semantics: Id) -> bool {
    let wanted = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
    input
        .constant(semantics)
        .is_none_or(|bits| bits as u32 & wanted.bits() != 0)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forward,
    Backward,
}

/// The instructions that can run after any of `marks`, or before.
fn beyond(program: &Program<'_>, marks: &[Inst], direction: Direction) -> FxHashSet<Inst> {
    let (input, marks, mut found) = (
        program.input,
        FxHashSet::from_iter(marks.iter().copied()),
        FxHashSet::default(),
    );
    if marks.is_empty() {
        return found;
    }
    let holders = program.holding(|inst| marks.contains(&inst.inst()));
    let is_mark = |inst: Instruction<'_>| {
        marks.contains(&inst.inst())
            || inst
                .callees()
                .into_iter()
                .any(|callee| holders.contains(&callee))
    };
    for &function in program
        .functions
        .iter()
        .filter(|function| holders.contains(function))
    {
        beyond_in(input, function, &is_mark, direction, &mut found);
    }
    let mut open = Vec::from_iter(found.iter().flat_map(|&inst| input.get(inst).callees()));
    let mut seen = FxHashSet::default();
    while let Some(callee) = open.pop() {
        if seen.insert(callee) {
            found.extend(input.input_body(callee));
            open.extend(input.callees(callee));
        }
    }
    found
}

fn beyond_in(
    input: &Module,
    function: Function,
    is_mark: &dyn Fn(Instruction<'_>) -> bool,
    direction: Direction,
    found: &mut FxHashSet<Inst>,
) {
    let (mut edges, mut open) = (FxHashMap::<Block, Vec<Block>>::default(), Vec::new());
    for block in input.blocks(function) {
        for next in input.successors(block) {
            let (from, to) = if direction == Direction::Forward {
                (block, next)
            } else {
                (next, block)
            };
            edges.entry(from).or_default().push(to);
        }
        let mut body = Vec::from_iter(input.block_body(block));
        if direction == Direction::Backward {
            body.reverse();
        }
        if let Some(first) = body.iter().position(|&inst| is_mark(inst)) {
            found.extend(body[first + 1..].iter().map(|inst| inst.inst()));
            open.push(block);
        }
    }
    let mut reached = FxHashSet::default();
    while let Some(block) = open.pop() {
        for next in edges
            .remove(&block)
            .into_iter()
            .flatten()
            .filter(|&next| reached.insert(next))
        {
            found.extend(input.block_body(next).map(Instruction::inst));
            open.push(next);
        }
    }
}
