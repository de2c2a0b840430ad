//! Keeps track of whether a group of invocations, a workgroup or a quad, is together.
//!
//! A group that is together votes before each branch that could part it from an instruction that needs
//! it whole. If the vote is split, it is parted until the end of the branch's span. It may meet before
//! that, when none took a way out that was open to it. No vote is safe there, so it is then unsure.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;
use spv_instrument_ir::{Block, Function, Id, Inst, Instruction, spirv::Op};
use spv_instrument_report::{Check, Message, SiteId};

use crate::{
    analysis::{Program, Rank, Structure, Uniformity, Variation},
    emit::{At, Context, Edge},
};

/// A vote adds code, and so time to the driver's compile.
const MAX_PARTINGS: usize = 4096;

/// It stays 0 in an entry point that is not checked, but shares code with one that is.
#[derive(Clone, Copy)]
pub(super) enum Company {
    Together = 1,
    Unsure,
    Parted,
}

/// A branch that needs a vote.
pub(super) struct Parting {
    pub function: Function,
    pub rank: Rank,
    pub block: Block,
    pub span: Range<Rank>,
    pub first_meeting: Rank,
}

/// The instructions that need a whole group, and the branches that could part it from them.
pub(super) struct Plan {
    pub partings: Vec<Parting>,
    /// Those instructions that may be reached by a part of the group.
    pub exposed: Vec<Inst>,
    pub proven: usize,
    /// The functions that hold any, themselves or in what they call.
    holders: FxHashSet<Function>,
    needs_group: fn(&Program<'_>, Instruction<'_>) -> bool,
}

impl Plan {
    /// Branches that vary by less than `least` part no group. Gives `None` if nothing needs one.
    pub fn new<'u, 'm: 'u>(
        program: &Program<'m>,
        uniformity: impl FnOnce() -> &'u Uniformity<'m>,
        least: Variation,
        needs_group: fn(&Program<'_>, Instruction<'_>) -> bool,
    ) -> Option<Self> {
        let all = Vec::from_iter(
            program
                .instructions()
                .filter(|&inst| needs_group(program, inst))
                .map(Instruction::inst),
        );
        all.first()?;
        let holders = program.holding(|inst| needs_group(program, inst));
        let mut plan = Self {
            partings: Vec::new(),
            exposed: Vec::new(),
            proven: 0,
            holders,
            needs_group,
        };
        let (input, uniformity) = (program.input, uniformity());
        let (mut exposed, mut callees, mut outlasts_call) =
            (FxHashSet::default(), Vec::new(), false);
        for &function in &program.functions {
            let structure = program.structure(function);
            let needs = plan.needs_before(program, structure);
            let is_called = !program
                .entries()
                .any(|entry| entry.point.function == function);
            // Each span adds one at its start and takes it away at its end.
            let mut steps = vec![0_i32; structure.exit() + 2];
            for (rank, block) in structure
                .blocks()
                .filter(|&(rank, _)| structure.ways(rank).len() > 1)
            {
                let span = structure.span(rank);
                let outlasts = is_called && span.end > structure.exit();
                let matters = outlasts || needs[span.start] < needs[span.end.min(structure.exit())];
                if matters && uniformity.of_branch(input.terminator(block).inst()) >= least {
                    (steps[span.start], steps[span.end]) =
                        (steps[span.start] + 1, steps[span.end] - 1);
                    outlasts_call |= outlasts;
                    plan.partings.push(Parting {
                        function,
                        rank,
                        block,
                        span,
                        first_meeting: structure.first_meeting(rank),
                    });
                }
            }
            let mut depth = 0;
            for (rank, block) in structure.blocks() {
                depth += steps[rank];
                for instruction in input.block_body(block).filter(|_| depth > 0) {
                    exposed.extend(needs_group(program, instruction).then_some(instruction.inst()));
                    callees.extend(instruction.callees());
                }
            }
        }
        let mut called_apart = FxHashSet::default();
        while let Some(callee) = callees.pop() {
            if called_apart.insert(callee) {
                callees.extend(input.callees(callee));
            }
        }
        let is_exposed = |inst: &Inst| {
            outlasts_call
                || exposed.contains(inst)
                || input
                    .function_of(*inst)
                    .is_some_and(|function| called_apart.contains(&function))
        };
        plan.exposed = all.iter().copied().filter(is_exposed).collect();
        plan.proven = all.len() - plan.exposed.len();
        Some(plan)
    }

    /// For each rank, how many of the blocks before it need the group.
    pub fn needs_before(&self, program: &Program<'_>, structure: &Structure) -> Vec<usize> {
        let needs = |inst: Instruction<'_>| {
            (self.needs_group)(program, inst)
                || inst.callees().any(|callee| self.holders.contains(&callee))
        };
        let mut counts = vec![0];
        for (rank, block) in structure.blocks() {
            counts.push(counts[rank] + usize::from(program.input.block_body(block).any(needs)));
        }
        counts
    }

    /// Counts the proven instructions. Lists the others as skipped, and gives false, if there is an `obstacle`.
    pub fn is_feasible(
        &self,
        context: &mut Context<'_>,
        check: Check,
        obstacle: Option<&str>,
    ) -> bool {
        (0..self.proven).for_each(|_| context.proven(check));
        let too_many = (self.partings.len() > MAX_PARTINGS)
            .then_some("too many branches could part the invocations");
        let Some(reason) = obstacle.or(too_many) else {
            return !self.exposed.is_empty();
        };
        self.exposed
            .iter()
            .for_each(|&inst| context.skip(check, inst, reason));
        false
    }

    /// Every instruction that gets code.
    pub fn edited(&self, program: &Program<'_>) -> impl Iterator<Item = Inst> {
        let branches = self
            .partings
            .iter()
            .map(|parting| program.input.terminator(parting.block).inst());
        self.exposed.iter().copied().chain(branches)
    }
}

impl Parting {
    /// The site by which findings refer to this place.
    pub fn site(&self, context: &mut Context<'_>, check: Check, label: &'static str) -> SiteId {
        let mut message = Message::new(check.severity(), label);
        message.label = Some(label.into());
        context.site(check, context.input.terminator(self.block).inst(), message)
    }

    /// Conditions that are all equal for two invocations only if those go the same way.
    pub fn ballots(&self, at: &mut At<'_, '_>) -> Vec<Id> {
        let (input, structure) = (at.input, at.program.structure(self.function));
        let branch = input.terminator(self.block);
        if branch.op() != Op::Switch {
            return vec![at.condition(branch)];
        }
        // These are the bits of the way's number, where the default has 0.
        let ways = structure
            .ways(self.rank)
            .iter()
            .filter_map(|&way| Some(input.label(structure.block(way)?)));
        let numbers: rustc_hash::FxHashMap<Id, u32> = ways
            .filter(|&label| label != branch.id(1))
            .zip(1..)
            .collect();
        let bits = 0..usize::BITS - numbers.len().leading_zeros();
        bits.map(|bit| {
            at.selects_case(branch, |label| {
                numbers
                    .get(&label)
                    .is_some_and(|number| number >> bit & 1 != 0)
            })
        })
        .collect()
    }
}

/// The private variables of an invocation. In a valid shader they are equal in the whole group.
#[derive(Clone, Copy)]
pub(super) struct State {
    company: Id,
    /// Where the group is sure to be together again, and where it may first be.
    until: Id,
    first_meeting: Id,
    /// The site at which it parted.
    pub site: Id,
}

impl State {
    /// Makes the group start together in each entry point that is checked.
    pub fn new(context: &mut Context<'_>, plan: &Plan) -> Self {
        let (zero, program) = (context.module.uint(0), context.program);
        let [company, until, first_meeting, site] =
            ["company", "until", "first_meeting", "parting"]
                .map(|name| context.private_variable(name, zero));
        let state = Self {
            company,
            until,
            first_meeting,
            site,
        };
        for entry in program
            .reaching(plan.edited(program))
            .into_iter()
            .filter(|entry| entry.chosen)
        {
            let mut at = context.prologue(entry);
            let together = at.uint(Company::Together as u32);
            at.store(company, together);
        }
        state
    }

    pub fn is(self, at: &mut At<'_, '_>, company: Company) -> Id {
        let current = at.load(self.company);
        at.compare_bits(Op::IEqual, current, company as u64)
    }

    pub fn change_if(self, at: &mut At<'_, '_>, condition: Id, company: Company) {
        let company = at.uint(company as u32);
        at.store_if(condition, self.company, company);
    }

    /// Notes that the group, which was together, is in `company` from this place on if `condition` holds.
    pub fn part_if(
        self,
        at: &mut At<'_, '_>,
        condition: Id,
        company: Company,
        parting: &Parting,
        site: SiteId,
    ) {
        let base = at.program.structure(parting.function).base;
        let [until, first_meeting] =
            [parting.span.end, parting.first_meeting].map(|rank| (base + rank) as u32);
        for (variable, value) in [
            (self.until, until),
            (self.first_meeting, first_meeting),
            (self.site, site.0),
        ] {
            let value = at.uint(value);
            at.store_if(condition, variable, value);
        }
        self.change_if(at, condition, company);
    }

    /// Whether the group is parted or unsure until this place.
    fn ends_at(self, at: &mut At<'_, '_>, place: usize) -> Id {
        let (until, company, together) = (
            at.load(self.until),
            at.load(self.company),
            at.uint(Company::Together as u32),
        );
        let (is_due, is_apart) = (
            at.compare_bits(Op::IEqual, until, place as u64),
            at.less(together, company),
        );
        at.and(is_due, is_apart)
    }

    /// Changes the state wherever the group meets. Where it may have been unsure, `leave` is called on each way
    /// to the end of a span, with whether the invocation is about to get there ahead of a part of its group.
    pub fn follow(
        self,
        context: &mut Context<'_>,
        partings: &[Parting],
        mut leave: impl FnMut(&mut At<'_, '_>, Id),
    ) {
        for partings in partings.chunk_by(|a, b| a.function == b.function) {
            let structure = context.program.structure(partings[0].function);
            let (mut ends, mut unsure_ends, mut meetings) =
                (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
            for Parting {
                rank,
                span,
                first_meeting,
                ..
            } in partings
            {
                ends.insert(span.end);
                unsure_ends.extend((*first_meeting < span.end).then_some(span.end));
                meetings.extend(
                    structure
                        .stops(*rank)
                        .take_while(|&stop| stop < span.end)
                        .filter(|stop| stop >= first_meeting),
                );
            }
            let meet = |at: &mut At<'_, '_>, rank: Rank| {
                if meetings.contains(&rank) {
                    self.perhaps_meet(at, structure, rank);
                }
                if ends.contains(&rank) {
                    let has_ended = self.ends_at(at, structure.base + rank);
                    self.change_if(at, has_ended, Company::Together);
                }
            };
            for (rank, from) in structure.blocks() {
                if ends.contains(&rank) || meetings.contains(&rank) {
                    meet(&mut context.at_start_of(from), rank);
                }
                let end = context.input.terminator(from);
                let returns =
                    matches!(end.op(), Op::Return | Op::ReturnValue).then_some(structure.exit());
                for way in structure
                    .ways(rank)
                    .iter()
                    .copied()
                    .chain(returns)
                    .filter(|&way| way > rank && unsure_ends.contains(&way))
                {
                    let mut at = context.before(end.inst());
                    let is_due = self.ends_at(&mut at, structure.base + way);
                    let takes = structure
                        .block(way)
                        .map_or(is_due, |to| at.takes(Edge { from, to }));
                    let leaves = at.and(is_due, takes);
                    leave(&mut at, leaves);
                }
                returns
                    .into_iter()
                    .for_each(|exit| meet(&mut context.before(end.inst()), exit));
            }
        }
    }

    fn perhaps_meet(self, at: &mut At<'_, '_>, structure: &Structure, rank: Rank) {
        let (first, base, limit) = (
            at.load(self.first_meeting),
            at.uint(structure.base as u32),
            at.uint(rank as u32 + 1),
        );
        // The place of another function is then too large, one way or the other.
        let first = at.number(Op::ISub, &[first, base]);
        let (is_reached, is_parted) = (at.less(first, limit), self.is(at, Company::Parted));
        let may_meet = at.and(is_reached, is_parted);
        self.change_if(at, may_meet, Company::Unsure);
    }
}
