//! `breakpoint`: a place that the user asked for.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use spv_instrument_ir::{
    Inst, Instruction,
    spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op},
};
use spv_instrument_report::{Breakpoint, Check, Message, Miss, Place, Placement};

use super::{
    flow::{Flow, Flows},
    lines::{self, Point},
    report_if_chosen,
};
use crate::{
    analysis::{Exit, Program},
    emit::Context,
    record::Report,
};

/// Where to report, and the instruction that the finding names.
type Stop = (Point, Inst);

pub(super) fn run<'m>(context: &mut Context<'m>, flows: &Flows<'m>) {
    let program = context.program;
    let mut seen = FxHashSet::default();
    for spec in program
        .options
        .breakpoints
        .iter()
        .filter(|&spec| seen.insert(spec))
    {
        let stops = match &spec.place {
            Place::Line { file, line } => at_line(program, flows, file, *line),
            Place::Function(name) => at_function(program, flows, name),
            Place::Instruction(number) => at_instruction(program, flows, *number),
            Place::Exit => at_exits(context),
        };
        let sites = stops.map(|stops| {
            let first = context.manifest.sites.len() as u32;
            (stops.into_iter()).for_each(|stop| add(context, flows, spec, stop));
            first..context.manifest.sites.len() as u32
        });
        (context.manifest.breakpoints).push(Placement::new(spec.clone(), sites));
    }
}

fn add<'m>(context: &mut Context<'m>, flows: &Flows<'m>, spec: &Breakpoint, (point, inst): Stop) {
    let (place, condition) = match point {
        Point::Before(place) => (place, None),
        Point::On(edge) => {
            let branch = context.input.terminator(edge.from).inst();
            (branch, Some(context.before(branch).takes(edge)))
        }
    };
    let kind = if spec.temporary { "temporary " } else { "" };
    let spec = spec.place.to_string();
    let text = format!("{kind}breakpoint `{}` was reached", Message::literal(&spec));
    report_if_chosen(context, place, condition, |at| {
        at.show_variables(flows, place, Report::new(Check::Breakpoint, inst, text))
    });
}

fn before(inst: Inst) -> Stop {
    (Point::Before(inst), inst)
}

fn or_miss(stops: Vec<Stop>, miss: impl FnOnce() -> Miss) -> Result<Vec<Stop>, Miss> {
    if stops.is_empty() {
        Err(miss())
    } else {
        Ok(stops)
    }
}

fn at_exits(context: &mut Context<'_>) -> Result<Vec<Stop>, Miss> {
    let program = context.program;
    let roots: BTreeSet<_> = program
        .entries()
        .map(|entry| entry.point.function)
        .collect();
    let mut stops = Vec::new();
    for &function in &program.functions {
        let is_root = roots.contains(&function);
        for instruction in program.input.body(function) {
            let inst = instruction.inst();
            match Exit::of(instruction) {
                Some(Exit::Always) => stops.push(before(inst)),
                Some(Exit::Perhaps) => context.skip(
                    Check::Breakpoint,
                    inst,
                    "an invocation that ends here, as an any-hit shader ends its ray, is not counted",
                ),
                None if is_root && instruction.op() == Op::Return => stops.push(before(inst)),
                None => {}
            }
        }
    }
    or_miss(stops, || Miss::NoExit)
}

fn at_instruction(
    program: &Program<'_>,
    flows: &Flows<'_>,
    number: u32,
) -> Result<Vec<Stop>, Miss> {
    let input = program.input;
    let runs = |inst: Inst| {
        flows.around(inst).is_some_and(|flow| {
            let is_head = matches!(input.get(inst).op(), Op::Function | Op::FunctionParameter);
            program.functions.binary_search(&flow.function).is_ok()
                && (is_head || flow.block_of(inst).is_some())
        })
    };
    let stop = input.numbered(number).ok().filter(|&inst| runs(inst));
    or_miss(Vec::from_iter(stop.map(before)), || {
        let all = program.instructions().map(Instruction::inst);
        let numbers = all.filter(|&inst| runs(inst)).map(Inst::number).collect();
        Miss::Instructions(
            neighbours(&numbers, number, 1)
                .map(|n| format!("@{n}"))
                .collect(),
        )
    })
}

/// Up to `count` numbers on each side of `wanted`.
fn neighbours(numbers: &BTreeSet<u32>, wanted: u32, count: usize) -> impl Iterator<Item = u32> {
    let below = numbers.range(..wanted).rev().take(count);
    let near: BTreeSet<_> = below.chain(numbers.range(wanted..).take(count)).collect();
    near.into_iter().copied()
}

fn at_line(
    program: &Program<'_>,
    flows: &Flows<'_>,
    file: &str,
    line: u32,
) -> Result<Vec<Stop>, Miss> {
    let sources = &program.sources;
    if sources.files().next().is_none() {
        return Err(Miss::NoLines);
    }
    let named = sources
        .files()
        .filter(|(_, known)| is_same_file(&known.name, file));
    let named: FxHashSet<_> = named.map(|(id, _)| id).collect();
    let functions = program.functions.iter();
    let entries = functions.flat_map(|&function| lines::entries(flows.of(function)));
    let (inside, outside): (Vec<_>, Vec<_>) = entries.partition(|at| named.contains(&at.line.file));
    let stops = inside.iter().filter(|entry| entry.line.number == line);
    or_miss(
        stops.map(|entry| (entry.point, entry.inst)).collect(),
        || {
            let numbers: BTreeSet<_> = inside.iter().map(|entry| entry.line.number).collect();
            let files: BTreeSet<_> = outside.iter().map(|entry| entry.line.file).collect();
            let nearest = neighbours(&numbers, line, 2).map(|near| format!("{file}:{near}"));
            let names = files
                .iter()
                .map(|&file| sources.file(file).name.to_string());
            match (numbers.is_empty(), files.is_empty()) {
                (false, _) => Miss::Lines(nearest.collect()),
                (true, false) => Miss::Files(names.take(Miss::KEPT).collect()),
                (true, true) => Miss::NoLines,
            }
        },
    )
}

/// Whether one path ends in the other, since user and compiler may each have given the longer.
fn is_same_file(a: &str, b: &str) -> bool {
    fn parts(path: &str) -> impl Iterator<Item = &str> {
        let named = path.rsplit(['/', '\\']).take_while(|&part| part != "..");
        named.filter(|part| !matches!(*part, "" | "."))
    }
    let is_windows = [a, b].iter().any(|path| path.contains(['\\', ':']));
    let is_same = |(a, b): (&str, &str)| a == b || is_windows && a.eq_ignore_ascii_case(b);
    let mut pairs = parts(a).zip(parts(b)).peekable();
    pairs.peek().is_some() && pairs.all(is_same)
}

fn at_function(program: &Program<'_>, flows: &Flows<'_>, wanted: &str) -> Result<Vec<Stop>, Miss> {
    let mut starts = Vec::new();
    for &function in &program.functions {
        let flow = flows.of(function);
        let name = program.sources.function_name(program.input, function);
        starts.extend(after_prologue(flow).map(|start| (name, start)));
        starts.extend(inlined_starts(flow));
    }
    let entries = program.entries().map(|entry| &entry.point);
    let entries: Vec<_> = entries
        .filter_map(|point| {
            Some((
                point.name.clone(),
                after_prologue(flows.of(point.function))?,
            ))
        })
        .collect();
    let is_exact = |name: &str| name == wanted;
    let is_member = |name: &str| name.rsplit(['.', ':']).next() == Some(wanted);
    let matching = |starts: &[(String, Inst)], matches: &dyn Fn(&str) -> bool| {
        let named = starts.iter().filter(|(name, _)| matches(name));
        named.map(|&(_, start)| start).collect::<BTreeSet<_>>()
    };
    // A compiler can wrap `main` in another function of a like name, and one call is one hit.
    let readings = [
        matching(&starts, &is_exact),
        matching(&entries, &is_exact),
        matching(&starts, &is_member),
    ];
    let found = readings.into_iter().find(|found| !found.is_empty());
    or_miss(found.into_iter().flatten().map(before).collect(), || {
        let names = entries.into_iter().chain(starts).map(|(name, _)| name);
        let names: BTreeSet<_> = names.filter(|name| !name.starts_with('%')).collect();
        Miss::Functions(names.into_iter().take(Miss::KEPT).collect())
    })
}

/// A function's first statement: its parameters have their values there, and globals theirs.
fn after_prologue(flow: &Flow<'_>) -> Option<Inst> {
    let (input, sources) = (flow.program.input, &flow.program.sources);
    let block = flow.dominators.blocks().next()?;
    let body: Vec<_> = input.block_body(block).collect();
    let debug_op = |&instruction: &Instruction<'_>| sources.debug_op(instruction);
    let binds_parameter = |instruction: &Instruction<'_>| {
        matches!(
            debug_op(instruction),
            Some(Debug::DebugDeclare | Debug::DebugValue)
        ) && (input.def(instruction.id(2))).is_some_and(|variable| variable.operands().len() > 9)
    };
    let is_line = |instruction: &Instruction<'_>| debug_op(instruction) == Some(Debug::DebugLine);
    // The prologue goes on to the first line after that on which a parameter gets its value.
    let bound = body.iter().position(binds_parameter);
    let next_line = bound.and_then(|from| Some(from + body[from..].iter().position(is_line)?));
    let declared = sources.function_location(input, flow.function);
    let is_inside = |inst: Inst| {
        let here = sources.location(inst).zip(declared);
        here.is_none_or(|(here, start)| here.file == start.file && here.line >= start.line)
    };
    let rest = body[next_line.unwrap_or(0)..].iter();
    let first = rest
        .copied()
        .find(|&at| lines::is_code(flow, block, at) && is_inside(at.inst()));
    Some(first.unwrap_or(input.terminator(block)).inst())
}

/// The callee and first instruction of each call that an optimiser inlined.
fn inlined_starts(flow: &Flow<'_>) -> Vec<(String, Inst)> {
    let (mut seen, mut starts) = (FxHashSet::default(), Vec::new());
    let mut visited = FxHashSet::default();
    for block in flow.dominators.reverse_postorder() {
        let body = flow.program.input.block_body(block);
        for inst in body
            .filter(|&at| lines::is_code(flow, block, at))
            .map(Instruction::inst)
        {
            if visited.insert(flow.scopes.at(inst).inlined_at) {
                let calls = flow.scopes.inlined_calls(inst);
                let new = calls.filter(|&(call, _)| seen.insert(call));
                starts.extend(new.map(|(_, callee)| (callee, inst)));
            }
        }
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::is_same_file;

    #[test]
    fn files_match_by_whole_parts_from_the_end() {
        assert!(is_same_file(
            r"C:\Game\shaders\Sky.frag",
            "shaders/sky.frag"
        ));
        assert!(is_same_file(
            "../shaders/./sky.frag",
            "/game/shaders/sky.frag"
        ));
        assert!(!is_same_file("shaders/bluesky.frag", "sky.frag"));
        assert!(!is_same_file("shaders/Sky.frag", "sky.frag"));
        assert!(!is_same_file("day/sky.frag", "night/sky.frag"));
        assert!(!is_same_file("", "sky.frag"));
    }
}
