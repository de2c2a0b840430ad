//! Lets an aborted invocation run on without effect, so that it meets the others at their barriers.

use rustc_hash::FxHashSet;
use spv_instrument_ir::{
    Block, Function, Inst, Instruction, Module,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::Check;

use super::make_return;
use crate::{
    analysis::pointer_class,
    checks::debug::{
        calls::Effect,
        flow::{Edge, Flow, Flows},
    },
    emit::{Context, Remedy},
};

/// Whether all the invocations of a workgroup have to run `instruction`.
pub(super) fn is_barrier(instruction: Instruction<'_>) -> bool {
    matches!(
        instruction.op(),
        Op::ControlBarrier | Op::EmitMeshTasksEXT | Op::SetMeshOutputsEXT
    )
}

pub(super) fn run<'m>(
    context: &mut Context<'m>,
    flows: &Flows<'m>,
    functions: &[Function],
    aborts: &[Inst],
    calls: &[Inst],
) {
    let (program, input) = (context.program, context.input);
    let barriers = Effect::new(input, is_barrier);
    let writes = Effect::new(input, |instruction| is_write(input, instruction));
    suppress_writes(context, functions);
    for &function in functions {
        let flow = flows.of(function);
        let waiting = loops_with(flow, |instruction| barriers.is_at(instruction));
        let writing = loops_with(flow, |instruction| writes.is_at(instruction));
        cut_loops_short(context, flow, &(&writing - &waiting));
    }
    for &call in calls {
        context.after(call).call_helper("silence_if_aborted", &[]);
    }
    let mut rerouted = FxHashSet::default();
    for &abort in aborts {
        let Some(flow) = flows.around(abort) else {
            continue;
        };
        let Some(block) = flow.block_of(abort) else {
            make_return(context, abort);
            continue;
        };
        let resumed = take_other_arm(context, flow, block, &mut rerouted)
            .or_else(|| leave_switch(context, flow, block));
        if let Some(resumed) = resumed {
            context
                .at_start(resumed)
                .call_helper("silence_if_aborted", &[]);
            continue;
        }
        if barriers.is_in(flow.function) && flow.nesting(block).construct.is_some() {
            let reason = "the invocation cannot go on from this abort, so it misses later barriers";
            context.skip(Check::DebugBreak, abort, reason);
        }
        make_return(context, abort);
    }
    // A compiler may have known that a call never returns.
    for end in program
        .instructions_of(functions)
        .filter(|end| end.op() == Op::Unreachable)
    {
        if flows
            .around(end.inst())
            .is_some_and(|flow| flow.block_of(end.inst()).is_some())
        {
            make_return(context, end.inst());
        }
    }
}

pub(super) fn suppress_writes(context: &mut Context<'_>, functions: &[Function]) {
    let (program, input) = (context.program, context.input);
    for write in program
        .instructions_of(functions)
        .filter(|&at| is_write(input, at))
    {
        let mut at = context.before(write.inst());
        let aborted = at.call_helper("has_aborted", &[]);
        let alive = at.not(aborted);
        at.guard(write.inst(), alive, Remedy::Skip);
    }
}

/// Whether another invocation or the application could see what `instruction` does.
fn is_write(input: &Module, instruction: Instruction<'_>) -> bool {
    let op = instruction.op();
    let stores = matches!(op, Op::Store | Op::CopyMemory | Op::CopyMemorySized)
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
        || (Op::AtomicStore as u32..=Op::AtomicXor as u32).contains(&(op as u32));
    // A mesh's indices must be valid whoever was to write them.
    let spared = [
        StorageClass::Function,
        StorageClass::Private,
        StorageClass::Output,
    ];
    let is_shared =
        || pointer_class(input, instruction.id(0)).is_some_and(|class| !spared.contains(&class));
    op == Op::ImageWrite || stores && is_shared()
}

/// The headers of the loops that hold an instruction of some kind.
fn loops_with(flow: &Flow<'_>, matches: impl Fn(Instruction<'_>) -> bool) -> FxHashSet<Block> {
    let mut headers = FxHashSet::default();
    for block in flow.dominators.reverse_postorder() {
        if flow.program.input.block_body(block).any(&matches) {
            flow.loops(block).find(|&header| !headers.insert(header));
        }
    }
    headers
}

/// A loop can wait for its own writes, so an aborted invocation takes the first way out.
fn cut_loops_short(context: &mut Context<'_>, flow: &Flow<'_>, headers: &FxHashSet<Block>) {
    let input = context.input;
    for block in flow.dominators.reverse_postorder() {
        let branch = input.terminator(block);
        let header = flow
            .loops(block)
            .next()
            .filter(|header| headers.contains(header));
        let merge = header.and_then(|header| flow.merge_block(header));
        let Some(merge) = merge.filter(|_| branch.op() == Op::BranchConditional) else {
            continue;
        };
        let leaves = |way| way == merge || flow.ways(way) == [merge];
        let Some(way) = input.successors(block).position(leaves) else {
            continue;
        };
        let mut at = context.before(branch.inst());
        let (aborted, forced) = (
            at.call_helper("has_aborted", &[]),
            at.module.boolean(way == 0),
        );
        let condition = at.select(aborted, forced, branch.id(0));
        at.module.set_operand(branch.inst(), 0, condition.0);
    }
}

/// Rewrites `if (c) { a; abort } else { b }` as `if (c) { a } b`, and gives the block after `a`.
/// Unlike a branch to the merge block, this keeps each definition in `b` above its uses.
fn take_other_arm(
    context: &mut Context<'_>,
    flow: &Flow<'_>,
    block: Block,
    rerouted: &mut FxHashSet<Block>,
) -> Option<Block> {
    let (input, dominators) = (context.input, &flow.dominators);
    let header = flow
        .nesting(block)
        .construct
        .filter(|&header| !flow.is_loop(header))?;
    let branch = Some(input.terminator(header)).filter(|end| end.op() == Op::BranchConditional)?;
    let (way, arm) = (input.successors(header).enumerate())
        .find(|&(_, arm)| dominators.has_one_edge_in(arm) && dominators.dominates(arm, block))?;
    let mut into_merge = dominators.predecessors(flow.merge_block(header)?);
    if into_merge.any(|from| dominators.dominates(arm, from))
        || input.block_body(arm).any(|first| first.op() == Op::Phi)
        || !rerouted.insert(header)
    {
        return None;
    }
    let mut at = context.before(branch.inst());
    let aborts = at.takes(Edge {
        from: header,
        to: arm,
    });
    let selection = at.cursor().selection(aborts);
    let module = &mut context.module;
    let (_, body) = module.at_start(arm).split();
    let [dead, then] = [arm, selection.then].map(|block| module.terminator(block).inst());
    let [body, resumed] = [body, selection.merge].map(|block| module.label(block).0);
    let other = module.boolean(way != 0);
    module.replace(dead, Op::Unreachable, &[]);
    module.replace(then, Op::Branch, &[body]);
    module.replace(input.terminator(block).inst(), Op::Branch, &[resumed]);
    module.set_operand(branch.inst(), 0, other.0);
    Some(selection.merge)
}

/// Rewrites an abort in a switch as a break, where what follows uses nothing from another case.
fn leave_switch(context: &mut Context<'_>, flow: &Flow<'_>, block: Block) -> Option<Block> {
    let (input, dominators) = (context.input, &flow.dominators);
    let header = flow.nesting(block).construct;
    let header = header.filter(|&header| input.terminator(header).op() == Op::Switch)?;
    let merge = flow.merge_block(header)?;
    let mut between = std::iter::successors(dominators.parent(merge), |&up| dominators.parent(up))
        .take_while(|&above| !dominators.dominates(above, block));
    let is_reached = flow.rank(merge).is_some();
    if !is_reached || between.any(|above| defines_for_later(flow, above, merge)) {
        return None;
    }
    let abort = input.terminator(block).inst();
    let from = context.module.label(context.module.block_of(abort)?);
    let phis = input.block_body(merge).filter(|phi| phi.op() == Op::Phi);
    for phi in phis {
        let zero = context.before(abort).zero(phi.result_type()?);
        let words = [
            &context.module.get(phi.inst()).words()[1..],
            &[zero.0, from.0],
        ]
        .concat();
        context.module.replace(phi.inst(), Op::Phi, &words);
    }
    context
        .module
        .replace(abort, Op::Branch, &[input.label(merge).0]);
    Some(merge)
}

/// Whether a result of `block` may be used from `later` on. Literals that look like it count.
fn defines_for_later(flow: &Flow<'_>, block: Block, later: Block) -> bool {
    let input = flow.program.input;
    let results = input.block_body(block).filter_map(Instruction::result);
    let results: FxHashSet<_> = results.collect();
    let after = flow
        .dominators
        .reverse_postorder()
        .skip_while(|&other| other != later);
    let mut users = after.flat_map(|other| input.block_body(other));
    users.any(|user| user.ids_from(0).any(|id| results.contains(&id)))
}
