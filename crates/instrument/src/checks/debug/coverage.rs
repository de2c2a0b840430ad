//! `coverage`: how often each block ran, and which lines and branches that stands for.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spv_instrument_ir::{Block, Inst, Instruction};
use spv_instrument_report::{Check, Counter, FunctionCounters, Input, Source};

use super::{
    calls::Effect,
    flow::{Edge, Flow, Flows},
    lines::{self, Point},
};
use crate::{analysis::Exit, emit::Context};

pub(super) fn run(context: &mut Context<'_>, flows: &Flows<'_>) {
    let program = context.program;
    if !context.is_on(Check::Coverage) || program.functions.is_empty() {
        return;
    }
    let exits = Effect::new(program.input, |inst| Exit::of(inst).is_some());
    let mut counters = Counters {
        context,
        may_exit: &|inst| exits.is_at(inst),
        stretches: BTreeMap::new(),
        edges: FxHashMap::default(),
        total: 0,
    };
    let functions = program.functions.iter();
    let functions = functions.map(|&function| counters.function(flows.of(function)));
    let (functions, counters) = (functions.collect(), counters.total);
    context.manifest.coverage = functions;
    let input = context.host_input(Input::Coverage { counters });
    for entry in program.entries() {
        let mut at = context.prologue(entry);
        let input = at.uint(input);
        at.call_helper("begin_coverage", &[input]);
    }
}

struct Counters<'c, 'm> {
    context: &'c mut Context<'m>,
    may_exit: &'c dyn Fn(Instruction<'_>) -> bool,
    /// The counter of the code after each label, and after each instruction that can end the
    /// invocation within a block.
    stretches: BTreeMap<Inst, Counter>,
    edges: FxHashMap<Edge, Counter>,
    total: u32,
}

impl Counters<'_, '_> {
    fn function(&mut self, flow: &Flow<'_>) -> FunctionCounters {
        let (input, sources) = (flow.program.input, &flow.program.sources);
        let source = |file, line| Source::new(sources.file(file).name.clone(), line, 0);
        let blocks = flow.dominators.blocks();
        let blocks: Vec<_> = blocks.filter(|&block| flow.rank(block).is_some()).collect();

        let mut counters = FunctionCounters::default();
        counters.name = sources.function_name(input, flow.function);
        counters.blocks = blocks
            .iter()
            .filter_map(|&block| self.block(block))
            .collect();
        for entry in lines::entries(flow) {
            let counter = match entry.point {
                Point::Before(inst) => self.before(inst),
                Point::On(edge) => self.edge(flow, edge),
            };
            (counters.lines).push((source(entry.line.file, entry.line.number), counter));
        }
        for from in blocks {
            let (branch, ways) = (input.terminator(from), flow.ways(from));
            if ways.len() > 1 && input.constant(branch.id(0)).is_none() {
                let place = sources.nearest(input, branch.inst());
                let ways = ways.iter().map(|&to| self.edge(flow, Edge { from, to }));
                let place = place.map(|place| source(place.file, place.line));
                counters.branches.push((place, ways.collect()));
            }
        }
        let declared = sources.function_location(input, flow.function);
        counters.source = (declared.map(|place| source(place.file, place.line)))
            .or_else(|| Some(counters.lines.first()?.0.clone()));
        counters
    }

    /// Counts a block, and gives its label's number with its counter.
    fn block(&mut self, block: Block) -> Option<(u32, Counter)> {
        let input = self.context.input;
        let (label, end) = (input.def(input.label(block))?, input.terminator(block));
        let counter = self.stretch(label.inst());
        for instruction in input.block_body(block) {
            if instruction.inst() != end.inst() && (self.may_exit)(instruction) {
                self.stretch(instruction.inst());
            }
        }
        Some((label.inst().number(), counter))
    }

    fn stretch(&mut self, after: Inst) -> Counter {
        let counter = self.fresh();
        let mut at = self.context.after(after);
        let arguments = [at.module.boolean(true), at.uint(counter.0)];
        at.call_helper("count_if", &arguments);
        self.stretches.insert(after, counter);
        counter
    }

    fn before(&self, inst: Inst) -> Counter {
        let stretch = self.stretches.range(..inst).next_back();
        stretch.map_or(Counter(0), |(_, &counter)| counter)
    }

    /// Only an edge that is neither the one way out nor the one way in needs a counter of its own.
    fn edge(&mut self, flow: &Flow<'_>, edge: Edge) -> Counter {
        let input = self.context.input;
        let branch = input.terminator(edge.from).inst();
        if flow
            .dominators
            .predecessors(edge.to)
            .all(|from| from == edge.from)
            && let Some(first) = input.block_body(edge.to).next()
        {
            return self.before(first.inst());
        } else if input.successors(edge.from).all(|to| to == edge.to) {
            return self.before(branch);
        } else if let Some(&counter) = self.edges.get(&edge) {
            return counter;
        }
        let counter = self.fresh();
        let mut at = self.context.before(branch);
        let arguments = [at.takes(edge), at.uint(counter.0)];
        at.call_helper("count_if", &arguments);
        self.edges.insert(edge, counter);
        counter
    }

    fn fresh(&mut self) -> Counter {
        self.total += 1;
        Counter(self.total - 1)
    }
}
