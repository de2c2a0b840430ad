//! The disassembly around each site, before and after, as a unified diff.
//!
//! An instruction keeps its handle through every edit, so the two sides align without a search.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Serialize;
use spv_instrument_ir::{Disassembler, Function, Inst, Module};
use spv_instrument_report::{Check, Manifest};

use super::{Kind, Scope, Subject};

/// The unchanged lines that are shown on either side of a site or change.
const CONTEXT: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Hunk {
    #[serde(flatten)]
    scope: Scope,
    /// The numbers of the sites in it.
    sites: Vec<usize>,
    /// Each starts with `-`, `+` or a space.
    lines: Vec<String>,
}

impl Hunk {
    pub fn lines(&self) -> Vec<String> {
        let heading = self.scope.instruction_remark("before (-) and after (+):");
        [heading]
            .into_iter()
            .chain(self.lines.iter().cloned())
            .collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Before,
    After,
    Both,
}

type Line = (Side, Inst);

struct Differ<'m> {
    subject: &'m Subject<'m>,
    edited: &'m Module,
    before: Disassembler<'m>,
    after: Disassembler<'m>,
    /// The number and check of the sites at each instruction number.
    sites: FxHashMap<u32, Vec<(usize, Check)>>,
}

/// The changes in the user's functions, then each function that stands in for an entry point.
pub(super) fn describe(subject: &Subject<'_>, edited: &Module, manifest: &Manifest) -> Vec<Kind> {
    let input = subject.module;
    let mut sites = FxHashMap::<_, Vec<_>>::default();
    for (number, site) in manifest.sites.iter().enumerate() {
        sites
            .entry(site.instruction.number)
            .or_default()
            .push((number, site.check));
    }
    let differ = Differ {
        subject,
        edited,
        before: Disassembler::new(input),
        after: Disassembler::new(edited),
        sites,
    };
    let mut hunks = Vec::new();
    for function in input.functions() {
        let lines = align(input, edited, function);
        let ranges = differ.ranges(&lines).into_iter();
        hunks.extend(ranges.map(|range| differ.hunk(subject.scope(function), &lines[range])));
    }
    for (old, new) in input.entry_points().iter().zip(edited.entry_points()) {
        if old.function != new.function {
            let function = subject.sources.function_name(edited, new.function).into();
            let scope = Scope {
                function,
                artificial: true,
                source: None,
            };
            let lines: Vec<_> = code(edited, new.function)
                .map(|inst| (Side::After, inst))
                .collect();
            hunks.push(differ.hunk(&scope, &lines));
        }
    }
    hunks.into_iter().map(Kind::Diff).collect()
}

impl Differ<'_> {
    fn sites_at(&self, (side, inst): Line) -> &[(usize, Check)] {
        self.sites
            .get(&inst.number())
            .filter(|_| side != Side::After)
            .map_or(&[], Vec::as_slice)
    }

    fn ranges(&self, lines: &[Line]) -> Vec<Range<usize>> {
        let mut ranges = Vec::<Range<usize>>::new();
        for (index, &line) in lines.iter().enumerate() {
            if line.0 == Side::Both && self.sites_at(line).is_empty() {
                continue;
            }
            let (start, end) = (
                index.saturating_sub(CONTEXT),
                (index + CONTEXT + 1).min(lines.len()),
            );
            match ranges.last_mut() {
                Some(last) if last.end >= start => last.end = end,
                _ => ranges.push(start..end),
            }
        }
        ranges
    }

    /// It is placed at its first site, or else at its first line.
    fn hunk(&self, scope: &Scope, lines: &[Line]) -> Hunk {
        let Subject {
            module, sources, ..
        } = self.subject;
        let first = lines
            .iter()
            .find(|&&line| !self.sites_at(line).is_empty())
            .or(lines.first());
        let own = first
            .map(|&(_, inst)| inst)
            .filter(|&inst| self.edited.is_input(inst));
        let location = own.and_then(|inst| sources.nearest(module, inst));
        Hunk {
            scope: scope
                .at(location.map(|location| self.subject.source(location, location.column))),
            sites: lines
                .iter()
                .flat_map(|&line| self.sites_at(line))
                .map(|&(number, _)| number)
                .collect(),
            lines: lines.iter().map(|&line| self.text(line)).collect(),
        }
    }

    fn text(&self, line @ (side, inst): Line) -> String {
        let text = match side {
            Side::Before => format!("-   {}", self.before.line(inst)),
            Side::After => format!("+   {}", self.after.line(inst)),
            Side::Both => format!("    {}", self.before.line(inst)),
        };
        let sites = self.sites_at(line).iter();
        sites.fold(text, |text, (number, check)| {
            format!("{text} ; site {number}, {check}")
        })
    }
}

/// A function's instructions, less debug info.
fn code(module: &Module, function: Function) -> impl Iterator<Item = Inst> {
    let body = module.body(function).map(|instruction| instruction.inst());
    let first = module.definition(function).inst();
    [first]
        .into_iter()
        .chain(body)
        .filter(|&inst| !module.is_debug(inst))
}

fn align(input: &Module, edited: &Module, function: Function) -> Vec<Line> {
    let is_unchanged =
        |&inst: &Inst| edited.is_input(inst) && edited.get(inst).words() == input.get(inst).words();
    let unchanged: Vec<_> = code(edited, function).filter(is_unchanged).collect();
    // One that has moved, as a loop's merge does, is out of order. It shows as removed and added.
    let mut kept = Vec::new();
    for (index, &inst) in unchanged.iter().enumerate() {
        if kept.last().is_none_or(|&last| last < inst)
            && unchanged.get(index + 1).is_none_or(|&next| inst < next)
        {
            kept.push(inst);
        }
    }
    let (mut before, mut after) = (code(input, function), code(edited, function));
    let mut lines = Vec::new();
    for anchor in kept.into_iter().map(Some).chain([None]) {
        let up_to_anchor = |&inst: &Inst| Some(inst) != anchor;
        lines.extend(
            before
                .by_ref()
                .take_while(up_to_anchor)
                .map(|inst| (Side::Before, inst)),
        );
        lines.extend(
            after
                .by_ref()
                .take_while(up_to_anchor)
                .map(|inst| (Side::After, inst)),
        );
        lines.extend(anchor.map(|inst| (Side::Both, inst)));
    }
    lines
}
