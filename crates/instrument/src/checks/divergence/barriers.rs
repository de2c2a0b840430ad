//! `divergent-barrier`: a workgroup barrier that only some invocations reach.
//!
//! A workgroup that is known to be parted skips the barrier, so nothing hangs. One that is unsure runs it,
//! and an invocation that has left it behind says so through workgroup memory.

use spv_instrument_ir::{
    Id, Inst, Instruction,
    spirv::{BuiltIn, Op, Scope},
};
use spv_instrument_report::{Check, ValueType};

use super::{
    LazyUniformity,
    partings::{Company, Parting, Plan, State},
};
use crate::{
    analysis::{Entry, Program, Variation, may_abort},
    emit::{At, Context, Remedy, WorkgroupWords},
    record::Report,
};

const CHECK: Check = Check::DivergentBarrier;
const LABEL: &str = "the invocations parted here";

/// A cell is two words: the number of an occasion, and an invocation that wrote it. Each way of a vote has
/// one. Successive votes take turns, as an invocation can be at the next while another still reads.
const VOTE_CELLS: u32 = 4;
const LEAVER_CELL: u32 = VOTE_CELLS;
const WORDS: u32 = 2 * (VOTE_CELLS + 1);
/// The bits for each axis of a local id.
const AXIS_BITS: u32 = 10;

fn is_barrier(program: &Program<'_>, instruction: Instruction<'_>) -> bool {
    instruction.op() == Op::ControlBarrier
        && program.input.constant(instruction.id(0)) == Some(Scope::Workgroup as u64)
}

pub(super) fn run<'m>(context: &mut Context<'m>, uniformity: &LazyUniformity<'_, 'm>) {
    let program = context.program;
    let plan = context
        .is_on(CHECK)
        .then(|| Plan::new(program, || uniformity, Variation::Subgroups, is_barrier));
    let Some(mut plan) = plan.flatten() else {
        return;
    };
    let entries = program.reaching(plan.edited(program));
    let obstacle = match WorkgroupWords::room(context, &entries) {
        _ if may_abort(context.input) => Some("an abort changes the ways that invocations take"),
        Ok(room) => {
            (room < 4 * u64::from(WORDS)).then_some("there is no workgroup memory left for a vote")
        }
        Err(reason) => Some(reason),
    };
    if !plan.is_feasible(context, CHECK, obstacle) {
        return;
    }
    let workgroup = Workgroup::new(context, &plan, &entries);
    let searches = take_searches(program, &mut plan);
    let (outcome, vote) = workgroup.vote_function(context);
    for parting in &plan.partings {
        let site = parting.site(context, CHECK, LABEL);
        let mut at = context.before(context.input.terminator(parting.block).inst());
        for ballot in parting.ballots(&mut at) {
            at.call(vote, &[ballot]);
            let is_split = at.load(outcome);
            workgroup
                .state
                .part_if(&mut at, is_split, Company::Parted, parting, site);
        }
    }
    plan.exposed
        .iter()
        .for_each(|&barrier| workgroup.check(context, barrier));
    for search in &searches {
        let site = search.site(context, CHECK, LABEL);
        let Some(header) = program.structure(search.function).block(search.span.start) else {
            continue;
        };
        let mut at = context.at_start_of(header);
        let is_together = workgroup.state.is(&mut at, Company::Together);
        workgroup
            .state
            .part_if(&mut at, is_together, Company::Unsure, search, site);
        workgroup.count_if(&mut at, is_together, workgroup.episode);
    }
    plan.partings.extend(searches);
    plan.partings.sort_by_key(|parting| parting.function);
    workgroup
        .state
        .follow(context, &plan.partings, |at, leaves| {
            at.when(leaves, |at| {
                let (cell, episode) = (at.uint(LEAVER_CELL), at.load(workgroup.episode));
                workgroup.sign(at, cell, episode);
            });
        });
}

/// A vote in each round of a loop without a barrier would be slow. So a loop that can be left by a return
/// makes the workgroup unsure instead. Gives one parting for each, whose span starts at its header.
fn take_searches(program: &Program<'_>, plan: &mut Plan) -> Vec<Parting> {
    let (mut searches, mut needs) = (Vec::<Parting>::new(), (None, Vec::new()));
    for mut parting in std::mem::take(&mut plan.partings) {
        let structure = program.structure(parting.function);
        if needs.0 != Some(parting.function) {
            needs = (
                Some(parting.function),
                plan.needs_before(program, structure),
            );
        }
        let Some(search) = structure
            .loops(parting.rank)
            .take_while(|blocks| needs.1[blocks.start] == needs.1[blocks.end])
            .last()
        else {
            plan.partings.push(parting);
            continue;
        };
        // The branch that leads to the return is the better one to show, and it comes last.
        searches
            .pop_if(|last| (last.function, last.span.start) == (parting.function, search.start));
        (parting.span.start, parting.first_meeting) = (search.start, search.end);
        searches.push(parting);
    }
    searches
}

#[derive(Clone, Copy)]
struct Workgroup {
    state: State,
    words: WorkgroupWords,
    /// How many votes there have been, and how often it has ceased to be together.
    votes: Id,
    episode: Id,
    /// The local ids of this invocation, and of one that went another way.
    own: Id,
    other: Id,
}

impl Workgroup {
    fn new(context: &mut Context<'_>, plan: &Plan, entries: &[&Entry]) -> Self {
        let (state, words, zero) = (
            State::new(context, plan),
            WorkgroupWords::new(context, "votes", WORDS),
            context.module.uint(0),
        );
        let [votes, episode, own, other] = ["votes", "episode", "local_id", "other"]
            .map(|name| context.private_variable(name, zero));
        for entry in entries.iter().filter(|entry| entry.chosen) {
            words.clear_at_start(context, entry);
            let mut at = context.prologue(entry);
            let (axes, factor) = (
                at.built_in(entry, BuiltIn::LocalInvocationId),
                at.uint(1 << AXIS_BITS),
            );
            let packed = axes.into_iter().rfold(zero, |higher, axis| {
                let higher = at.mul(higher, factor);
                at.add(higher, axis)
            });
            at.store(own, packed);
        }
        Self {
            state,
            words,
            votes,
            episode,
            own,
            other,
        }
    }

    /// The variable that says whether a vote was split, and the function that holds one on its argument.
    fn vote_function(self, context: &mut Context<'_>) -> (Id, Id) {
        let (no, boolean) = (context.module.boolean(false), context.module.bool_type());
        let outcome = context.private_variable("is_split", no);
        let vote = context.function("vote", &[boolean], |at, ballot| {
            let is_together = self.state.is(at, Company::Together);
            at.store(outcome, no);
            at.when(is_together, |at| {
                let ([zero, one, two], yes) =
                    ([0, 1, 2].map(|word| at.uint(word)), at.module.boolean(true));
                let number = self.count_if(at, yes, self.votes);
                let (turn, way) = (
                    at.number(Op::BitwiseAnd, &[number, one]),
                    at.select(ballot[0], two, zero),
                );
                let cell = at.add(turn, way);
                self.sign(at, cell, number);
                at.barrier(Scope::Workgroup);
                let opposite = at.number(Op::BitwiseXor, &[cell, two]);
                let is_split = self.is_signed(at, opposite, number);
                self.count_if(at, is_split, self.episode);
                at.store(outcome, is_split);
            });
        });
        (outcome, vote)
    }

    fn check(self, context: &mut Context<'_>, barrier: Inst) {
        let mut at = context.before(barrier);
        self.look_for_leaver(&mut at);
        let is_parted = self.state.is(&mut at, Company::Parted);
        let runs = at.not(is_parted);
        at.guard(barrier, runs, Remedy::Skip);

        let mut at = context.after(barrier);
        self.look_for_leaver(&mut at);
        let (is_unsure, is_parted) = (
            self.state.is(&mut at, Company::Unsure),
            self.state.is(&mut at, Company::Parted),
        );
        self.state.change_if(&mut at, is_unsure, Company::Together);
        let (no, known) = (at.module.boolean(false), at.missed_barrier);
        let missed = known.unwrap_or_else(|| at.private_variable("missed_barrier", no));
        at.missed_barrier = Some(missed);
        at.store_if(is_parted, missed, is_parted);
        let (valid, parting, other) = (
            at.not(is_parted),
            at.load(self.state.site),
            self.other_invocation(&mut at),
        );
        let report = Report::new(
            CHECK,
            barrier,
            "this barrier is not reached together with invocation {other_invocation}",
        )
        .note("the two parted at line {parting_line}")
        .note("every invocation of a workgroup must reach each barrier, equally often")
        .value("other_invocation", other)
        .value_as("parting", parting, ValueType::Site);
        at.require(valid, report);
    }

    /// An unsure workgroup is parted if one of it has got to where all were to be together again.
    fn look_for_leaver(self, at: &mut At<'_, '_>) {
        let is_unsure = self.state.is(at, Company::Unsure);
        at.when(is_unsure, |at| {
            let (cell, episode) = (at.uint(LEAVER_CELL), at.load(self.episode));
            let has_left = self.is_signed(at, cell, episode);
            self.state.change_if(at, has_left, Company::Parted);
        });
    }

    fn sign(self, at: &mut At<'_, '_>, cell: Id, occasion: Id) {
        let ([first, second], own) = (words_of(at, cell), at.load(self.own));
        self.words.store(at, second, own);
        self.words.store(at, first, occasion);
    }

    /// Whether an invocation has signed the cell on this occasion. It becomes the other invocation.
    fn is_signed(self, at: &mut At<'_, '_>, cell: Id, occasion: Id) -> Id {
        let [signed_on, signer] = words_of(at, cell).map(|word| self.words.load(at, word));
        at.store(self.other, signer);
        at.test(Op::IEqual, &[signed_on, occasion])
    }

    fn count_if(self, at: &mut At<'_, '_>, condition: Id, counter: Id) -> Id {
        let (count, one) = (at.load(counter), at.uint(1));
        let count = at.add(count, one);
        at.store_if(condition, counter, count);
        count
    }

    /// Its global id, which differs from this one's as their local ids do.
    fn other_invocation(self, at: &mut At<'_, '_>) -> Id {
        let (global, uint) = (at.invocation(), at.module.uint_type());
        let (ty, locals) = (
            at.module.type_of(global),
            [self.own, self.other].map(|variable| at.load(variable)),
        );
        let axes = [0, 1, 2].map(|axis| {
            let [shift, mask] = [axis * AXIS_BITS, (1 << AXIS_BITS) - 1].map(|word| at.uint(word));
            let [own, other] = locals.map(|packed| {
                let shifted = at.number(Op::ShiftRightLogical, &[packed, shift]);
                at.number(Op::BitwiseAnd, &[shifted, mask])
            });
            let global = at.extract(uint, global, axis);
            let corner = at.number(Op::ISub, &[global, own]);
            at.add(corner, other)
        });
        at.value(Op::CompositeConstruct, ty, &axes)
    }
}

fn words_of(at: &mut At<'_, '_>, cell: Id) -> [Id; 2] {
    let [one, two] = [1, 2].map(|word| at.uint(word));
    let first = at.mul(cell, two);
    [first, at.add(first, one)]
}
