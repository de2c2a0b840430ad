//! `endless-loop`: a loop that has run for more than the budget, counting the loops within it.
//!
//! It is left by steering the branches on the way to one of its own exits. So no edge is added, and
//! each value is still defined wherever it is used.

use std::collections::{VecDeque, hash_map::Entry};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Block, Function, Id, Instruction, Module, Type,
    spirv::{Op, Scope},
};
use spv_instrument_report::{Check, Message};

use crate::{
    analysis::{Path, Program, Rank, Structure, is_pure},
    emit::{At, Context, Edge, record_type},
    record::Report,
};

const CHECK: Check = Check::EndlessLoop;
/// The most values of a condition that are shown, and the most that are looked at.
const MAX_SHOWN: usize = 4;
const MAX_VISITED: usize = 32;

/// Private variables. Loops with barriers have their own, which are equal in the whole workgroup.
#[derive(Clone, Copy)]
struct Account {
    rounds: Id,
    /// Once a loop has passed the budget, every other is left at once.
    is_spent: Id,
}

pub(super) fn run(context: &mut Context<'_>) {
    if !context.is_on(CHECK) {
        return;
    }
    let (program, input) = (context.program, context.input);
    let is_barrier = |inst: Instruction<'_>| {
        inst.op() == Op::ControlBarrier
            && input.constant(inst.id(0)) != Some(Scope::Subgroup as u64)
    };
    let (waiting, mut accounts) = (program.holding(is_barrier), [None; 2]);
    for &function in &program.functions {
        let structure = program.structure(function);
        let waits = |inst: Instruction<'_>| {
            is_barrier(inst) || inst.callees().any(|callee| waiting.contains(&callee))
        };
        let barriers = Vec::from_iter(
            structure
                .blocks()
                .filter(|&(_, block)| input.block_body(block).any(waits))
                .map(|(rank, _)| rank),
        );
        for blocks in structure
            .blocks()
            .filter_map(|(rank, _)| structure.loop_at(rank))
        {
            let Some(cycle) = Loop::new(program, function, blocks.clone())
                .filter(|cycle| !cycle.is_bounded(program))
            else {
                context.proven(CHECK);
                continue;
            };
            let has_barrier = barriers
                .get(barriers.partition_point(|&rank| rank < blocks.start))
                .is_some_and(|rank| blocks.contains(rank));
            let account = *accounts[usize::from(has_barrier)].get_or_insert_with(|| {
                let (zero, no) = (context.module.uint(0), context.module.boolean(false));
                Account {
                    rounds: context.private_variable("rounds", zero),
                    is_spent: context.private_variable("is_spent", no),
                }
            });
            cycle.check(context, account);
            if context.within_limit().is_err() {
                return;
            }
        }
    }
}

struct Loop {
    function: Function,
    header: Block,
    latch: Block,
    /// The blocks from which it is entered.
    entries: Vec<Block>,
    /// The branches to steer on the shortest way out. `None` if there is no way out.
    way_out: Option<Vec<Edge>>,
}

impl Loop {
    /// Gives `None` for one that cannot go round.
    fn new(program: &Program<'_>, function: Function, blocks: Range<Rank>) -> Option<Self> {
        let structure = program.structure(function);
        let header = structure.block(blocks.start)?;
        let tree = program
            .ranges
            .dominators(program.input.terminator(header).inst())?;
        let (latches, entries): (Vec<_>, _) = tree
            .predecessors(header)
            .partition(|&from| tree.dominates(header, from));
        Some(Self {
            function,
            header,
            latch: *latches.first()?,
            entries,
            way_out: way_out(structure, blocks),
        })
    }

    /// The branch that decides whether it is left.
    fn test<'m>(&self, input: &'m Module) -> Option<Instruction<'m>> {
        Some(input.terminator(self.way_out.as_ref()?.last()?.from))
    }

    fn is_bounded(&self, program: &Program<'_>) -> bool {
        let input = program.input;
        let comparison = self.test(input).and_then(|test| input.def(test.id(0)));
        let compared = comparison
            .into_iter()
            .flat_map(|comparison| comparison.ids_from(0).take(2));
        // A `do` loop compares the value after the step.
        let mut counters = compared
            .flat_map(|value| {
                [
                    Some(value),
                    input
                        .def(value)
                        .filter(|def| def.op() == Op::IAdd)
                        .map(|sum| sum.id(0)),
                ]
            })
            .flatten();
        counters.any(|counter| {
            program
                .ranges
                .most_rounds(counter, self.header, self.latch)
                .is_some_and(|rounds| rounds < budget(program))
        })
    }

    fn check(&self, context: &mut Context<'_>, account: Account) {
        let (input, zero) = (context.input, context.module.uint(0));
        let [start, own] =
            ["first_round", "round"].map(|name| context.private_variable(name, zero));
        for &entry in &self.entries {
            let mut at = context.before(input.terminator(entry).inst());
            let rounds = at.load(account.rounds);
            at.store(start, rounds);
            at.store(own, zero);
        }
        let mut at = context.at_start_of(self.header);
        let [rounds, count] = [account.rounds, own].map(|counter| {
            let (count, one) = (at.load(counter), at.uint(1));
            let next = at.add(count, one);
            at.store(counter, next);
            count
        });
        let (start, budget) = (at.load(start), at.uint(budget(at.program)));
        let (used, was_spent) = (
            at.number(Op::ISub, &[rounds, start]),
            at.load(account.is_spent),
        );

        // The round that starts with none left may only be the one that finds the loop finished.
        let is_over = at.less(budget, used);

        let leaves = at.or(is_over, was_spent);
        at.store(account.is_spent, leaves);
        let is_within = at.not(is_over);
        let valid = at.or(is_within, was_spent);

        let inst = input
            .merge(self.header)
            .unwrap_or(input.terminator(self.header))
            .inst();
        let report = Report::new(CHECK, inst, "this loop had not ended after {iterations} {iterations:iteration:iterations}, and was left")
            .note("the budget is {budget} iterations, with those of the loops within it; --loop-budget sets it")
            .value("iterations", count)
            .value("budget", budget);
        match (&self.way_out, self.test(input)) {
            (Some(edges), Some(test)) => {
                let report = with_condition(context.program, test, report);
                context.before(test.inst()).require(valid, report);
                edges.iter().for_each(|&edge| steer(context, edge, leaves));
            }
            _ => {
                at.require(
                    valid,
                    report.note("it has no way out, so its function returned"),
                );
                return_if(&mut at, leaves, self.function);
            }
        }
    }
}

fn budget(program: &Program<'_>) -> u32 {
    program.options.loop_budget.min(u32::MAX - 1)
}

/// The edges at the branches that decide the shortest way out, by a break if there is one.
fn way_out(structure: &Structure, blocks: Range<Rank>) -> Option<Vec<Edge>> {
    let (mut came_from, mut open) = (FxHashMap::default(), VecDeque::from([blocks.start]));
    let mut leaving = None;
    while let Some(rank) = open
        .pop_front()
        .filter(|_| !came_from.contains_key(&blocks.end))
    {
        if structure.leaves(rank) && structure.ways(rank).is_empty() {
            leaving.get_or_insert(rank);
        }
        // A construct that has no way out of the loop is left to run as it does.
        let end = [structure.span(rank).end];
        let is_free = rank > blocks.start && end[0] < blocks.end && structure.ways(rank).len() > 1;
        for &way in if is_free { &end } else { structure.ways(rank) } {
            if way > rank
                && way <= blocks.end
                && let Entry::Vacant(entry) = came_from.entry(way)
            {
                entry.insert((rank, !is_free && structure.ways(rank).len() > 1));
                open.push_back(way);
            }
        }
    }
    let (mut to, mut edges) = (
        came_from
            .contains_key(&blocks.end)
            .then_some(blocks.end)
            .or(leaving)?,
        Vec::new(),
    );
    while let Some(&(from, is_steered)) = came_from.get(&to) {
        if is_steered {
            edges.push(Edge {
                from: structure.block(from)?,
                to: structure.block(to)?,
            });
        }
        to = from;
    }
    edges.reverse();
    Some(edges)
}

fn steer(context: &mut Context<'_>, edge: Edge, leaves: Id) {
    let (input, label) = (context.input, context.input.label(edge.to));
    let branch = input.terminator(edge.from);
    let (mut at, ty) = (context.before(branch.inst()), input.type_of(branch.id(0)));
    let forced = if branch.op() == Op::Switch {
        let words = 1 + usize::from(
            input
                .scalar_of(branch.id(0))
                .is_some_and(|scalar| scalar.width() > 32),
        );
        let cases = || branch.operands_from(2).chunks_exact(words + 1);
        let taken: FxHashSet<_> = cases().map(|case| case[0]).collect();
        let unnamed = [
            (0..)
                .find(|number| !taken.contains(number))
                .unwrap_or_default(),
            0,
        ];
        let literal = cases()
            .find(|case| case[words] == label.0)
            .unwrap_or(&unnamed);
        at.module.intern(Op::Constant, Some(ty), &literal[..words])
    } else {
        at.module.boolean(branch.id(1) == label)
    };
    let condition = at.module.get(branch.inst()).id(0);
    let steered = at.select(leaves, forced, condition);
    at.module.set_operand(branch.inst(), 0, steered.0);
}

fn return_if(at: &mut At<'_, '_>, condition: Id, function: Function) {
    let (ty, then) = (
        at.input.type_of(at.input.function_id(function)),
        at.cursor().selection(condition).then,
    );
    let end = at.module.terminator(then).inst();
    match at.input.ty(ty) {
        Type::Void => at.module.replace(end, Op::Return, &[]),
        _ => {
            let zero = at.before(end).zero(ty);
            at.module.replace(end, Op::ReturnValue, &[zero.0]);
        }
    }
}

/// Adds the variables from which the test's condition is computed, or else what it compares.
fn with_condition(program: &Program<'_>, test: Instruction<'_>, mut report: Report) -> Report {
    let input = program.input;
    let (mut open, mut shown) = (VecDeque::from([test.id(0)]), Vec::<(String, Id)>::new());
    for _ in 0..MAX_VISITED {
        let Some((value, def)) = open
            .pop_front()
            .and_then(|value| Some((value, input.def(value)?)))
        else {
            break;
        };
        match name_of(input, value, def) {
            Some(name)
                if record_type(input, input.type_of(value)).is_some()
                    && shown.iter().all(|(known, _)| *known != name) =>
            {
                shown.push((name, value))
            }
            None if is_pure(def, &program.glsl) => {
                open.extend(def.id_operands().map(|index| def.id(index)))
            }
            _ => {}
        }
    }
    shown.truncate(MAX_SHOWN);
    if !shown.is_empty() {
        let parts = shown.iter().enumerate().map(|(number, (name, _))| {
            format!("{} = {{condition_{number}}}", Message::literal(name))
        });
        report = report.note(format!(
            "in its condition, {}",
            Vec::from_iter(parts).join(", ")
        ));
    }
    let comparison = input.def(test.id(0)).filter(|def| {
        (Op::IEqual as u32..=Op::FUnordGreaterThanEqual as u32).contains(&(def.op() as u32))
    });
    if let Some(comparison) = comparison.filter(|_| shown.len() < 2) {
        report = report
            .note("its condition compares {left} with {right}")
            .value("left", comparison.id(0))
            .value("right", comparison.id(1));
    }
    shown
        .into_iter()
        .enumerate()
        .fold(report, |report, (number, (_, value))| {
            report.value(format!("condition_{number}"), value)
        })
}

/// The user's name for a value, or for the variable or member that it was loaded from.
fn name_of(input: &Module, value: Id, def: Instruction<'_>) -> Option<String> {
    let loaded = || {
        let path = Path::trace(input, def.id(0)).filter(|_| def.op() == Op::Load)?;
        let name = path.name(input, None);
        // What has no name is described in words.
        Some(name.text).filter(|text| !text.contains([' ', '{']))
    };
    input
        .name(value)
        .filter(|name| !name.is_empty() && input.constant(value).is_none())
        .or_else(loaded)
}
