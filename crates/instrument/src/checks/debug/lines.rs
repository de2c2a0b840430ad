//! The places at which execution enters a source line.
//!
//! A statement's instructions can be spread over several blocks and interleaved with other lines'.
//! It counts once each time it runs, and a loop's first line counts once more for each repeat.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Block, FileId, Id, Inst, Instruction,
    spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op},
};

use super::flow::{Edge, Flow};

/// How many blocks without code are looked through, as a corrupt module can chain them in a ring.
const MAX_EMPTY_BLOCKS: usize = 32;

/// A line in one copy of a function's code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Line {
    pub file: FileId,
    pub number: u32,
    inlined_at: Id,
}

/// Where something happens.
#[derive(Clone, Copy)]
pub(super) enum Point {
    Before(Inst),
    On(Edge),
}

pub(super) struct LineEntry {
    pub line: Line,
    pub point: Point,
    /// The line's first instruction from that point on.
    pub inst: Inst,
}

pub(super) fn entries(flow: &Flow<'_>) -> Vec<LineEntry> {
    let blocks = flow.dominators.preorder();
    let mut finder = Finder {
        flow,
        code: blocks
            .iter()
            .map(|&block| (block, code(flow, block)))
            .collect(),
        entered: FxHashMap::default(),
        found: Vec::new(),
    };
    blocks
        .iter()
        .for_each(|&block| finder.drop_early_line(block));
    blocks.iter().for_each(|&block| finder.visit(block));
    finder.found.sort_by_key(|entry| entry.inst);
    finder.found
}

/// Whether `instruction` stands for something that the user wrote.
pub(super) fn is_code(flow: &Flow<'_>, block: Block, instruction: Instruction<'_>) -> bool {
    match instruction.op() {
        Op::Phi | Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::Unreachable => false,
        Op::SelectionMerge | Op::LoopMerge => false,
        // glslang gives the top of a do-while loop the line of its condition.
        Op::Branch => !flow.is_loop(block),
        _ => !flow.program.input.is_debug(instruction.inst()),
    }
}

/// The start of each run of a block's code that is on one line.
fn code(flow: &Flow<'_>, block: Block) -> Vec<(Inst, Line)> {
    let (input, sources) = (flow.program.input, &flow.program.sources);
    let is_marker =
        |at: Instruction<'_>| at.op() == Op::Line || sources.debug_op(at) == Some(Debug::DebugLine);
    let line_at = |inst| {
        sources.location(inst).map(|location| Line {
            file: location.file,
            number: location.line,
            inlined_at: flow.scopes.at(inst).inlined_at,
        })
    };
    let mut runs: Vec<(Inst, Line)> = Vec::new();
    let mut body = input.block_body(block).peekable();
    while let Some(instruction) = body.next() {
        let inst = instruction.inst();
        // Slang marks a statement such as `a = b` even where it needs no instruction.
        let is_bare_statement = is_marker(instruction)
            && (body.peek())
                .is_some_and(|&next| is_marker(next) && line_at(next.inst()) != line_at(inst));
        if is_bare_statement || is_code(flow, block, instruction) {
            let is_new = |line: &Line| runs.last().is_none_or(|run| run.1 != *line);
            runs.extend(line_at(inst).filter(is_new).map(|line| (inst, line)));
        }
    }
    runs
}

struct Finder<'f, 'm> {
    flow: &'f Flow<'m>,
    code: FxHashMap<Block, Vec<(Inst, Line)>>,
    /// The blocks with code of each line on the way down the dominator tree.
    entered: FxHashMap<Line, Vec<Block>>,
    found: Vec<LineEntry>,
}

impl Finder<'_, '_> {
    /// Slang puts the next statement's line on the branch that leads to it.
    fn drop_early_line(&mut self, block: Block) {
        let input = self.flow.program.input;
        let branch = |block| Some(input.terminator(block)).filter(|end| end.op() == Op::Branch);
        let next = |&block: &Block| input.block(branch(block)?.id(0));
        let ahead = std::iter::successors(next(&block), next).take(MAX_EMPTY_BLOCKS);
        let coming = ahead.filter_map(|block| self.runs(block).first()).next();
        let early = branch(block)
            .zip(coming)
            .map(|(branch, run)| (branch.inst(), run.1));
        if let Some(runs) = self.code.get_mut(&block) {
            runs.pop_if(|last| Some(*last) == early);
        }
    }

    fn visit(&mut self, block: Block) {
        let dominators = &self.flow.dominators;
        let innermost = self.flow.loops(block).next();
        for (index, (inst, line)) in self.runs(block).to_vec().into_iter().enumerate() {
            let entered = self.entered.entry(line).or_default();
            while (entered.last()).is_some_and(|&last| !dominators.dominates(last, block)) {
                entered.pop();
            }
            let earlier = entered.last().copied();
            entered.push(block);
            let points = match (earlier, innermost) {
                (Some(_), None) => continue,
                (Some(earlier), Some(header)) if dominators.dominates(header, earlier) => continue,
                (Some(_), Some(header)) if index == 0 && self.opens(header, block) => {
                    self.edges(header, |from| dominators.dominates(header, from))
                }
                (None, _) if index == 0 && self.continues(block, line) => {
                    if self.only_joins(block) {
                        continue;
                    }
                    self.edges(block, |from| !self.ends_on(from, line))
                }
                _ => vec![Point::Before(inst)],
            };
            let entry = |point| LineEntry { line, point, inst };
            self.found.extend(points.into_iter().map(entry));
        }
    }

    fn runs(&self, block: Block) -> &[(Inst, Line)] {
        self.code.get(&block).map_or(&[], Vec::as_slice)
    }

    /// Whether `block` holds the first code of each pass through a loop.
    fn opens(&self, header: Block, mut block: Block) -> bool {
        while block != header {
            match self.flow.dominators.parent(block) {
                Some(parent)
                    if self.runs(parent).is_empty() && self.flow.ways(parent) == [block] =>
                {
                    block = parent;
                }
                _ => return false,
            }
        }
        true
    }

    fn ends_on(&self, block: Block, line: Line) -> bool {
        self.runs(block).last().is_some_and(|run| run.1 == line)
    }

    /// Whether some way into `block`, other than round a loop, is on `line` already.
    fn continues(&self, block: Block, line: Line) -> bool {
        let mut predecessors = self.flow.dominators.predecessors(block);
        !self.flow.is_loop(block) && predecessors.any(|from| self.ends_on(from, line))
    }

    /// glslang takes up the result of `a && b` or `c ? a : b` on the line of `b`, even where that
    /// did not run.
    fn only_joins(&self, block: Block) -> bool {
        let end = self.runs(block).get(1).map(|run| run.0);
        let body = self.flow.program.input.block_body(block);
        let mut first_run = body.take_while(|instruction| Some(instruction.inst()) != end);
        first_run.all(|instruction| {
            matches!(instruction.op(), Op::Load | Op::BranchConditional)
                || !is_code(self.flow, block, instruction)
        })
    }

    fn edges(&self, to: Block, is_wanted: impl Fn(Block) -> bool) -> Vec<Point> {
        let mut seen = FxHashSet::default();
        let predecessors = self.flow.dominators.predecessors(to);
        let wanted = predecessors.filter(|&from| is_wanted(from) && seen.insert(from));
        wanted.map(|from| Point::On(Edge { from, to })).collect()
    }
}
