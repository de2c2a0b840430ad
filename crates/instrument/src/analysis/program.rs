//! The input, and the part of it that is to be checked. Nothing here changes while checks run.

use std::cell::{Cell, OnceCell};

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Function, Id, Inst, Instruction, Module, Section, SourceMap,
    spirv::{Capability, Decoration},
};
use spv_instrument_report::{Manifest, Route, Slot, Stage};

use super::{Entry, Structure, ranges::Ranges, structure};
use crate::{Error, Options};

pub(crate) struct Program<'m> {
    pub input: &'m Module,
    pub options: &'m Options,
    pub sources: SourceMap,
    pub ranges: Ranges<'m>,
    /// Every entry point of a known stage, since those not chosen can share code with those chosen.
    pub all_entries: Vec<Entry>,
    /// The functions that the chosen entry points reach, in the module's order.
    pub functions: Vec<Function>,
    /// The imports of `GLSL.std.450`.
    pub glsl: Vec<Id>,
    pub set: u32,
    /// Set once the module is sure to be refused. Every walk then ends, before memory runs out.
    pub abandoned: Cell<bool>,
    structures: Vec<OnceCell<Box<Structure>>>,
    /// The functions in which an invocation can end other than by returning.
    ending: OnceCell<FxHashSet<Function>>,
}

impl<'m> Program<'m> {
    pub fn new(input: &'m Module, options: &'m Options) -> Result<Self, Error> {
        if input.has_capability(Capability::Kernel) {
            return Err(Error::Kernel);
        }
        if let Some(slot) = options.slot.filter(|&slot| slot > Slot::MAX) {
            return Err(Error::Slot(slot));
        }
        let points = input.entry_points().into_iter();
        let all_entries: Vec<_> = points
            .filter_map(|point| Entry::new(input, point, options))
            .collect();
        let chosen = all_entries.iter().filter(|entry| entry.chosen);
        let mut functions: Vec<_> = chosen.flat_map(|entry| &entry.functions).copied().collect();
        if functions.is_empty() && (options.entry.is_some() || options.stage.is_some()) {
            return Err(no_entry_point(&all_entries, options));
        }
        functions.sort_unstable();
        functions.dedup();
        let set = match options.route.push_offset() {
            None => reserved_set(input, options.set)?,
            Some(offset) if offset % 8 == 0 && offset <= Route::MAX_PUSH_OFFSET => Manifest::NO_SET,
            Some(offset) => return Err(Error::PushOffset(offset)),
        };
        Ok(Self {
            input,
            options,
            sources: SourceMap::new(input),
            ranges: Ranges::new(input, &all_entries),
            all_entries,
            functions,
            glsl: input.imports("GLSL.std.450"),
            set,
            abandoned: Cell::new(false),
            structures: input.functions().map(|_| OnceCell::new()).collect(),
            ending: OnceCell::new(),
        })
    }

    /// The entry points to check.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.all_entries.iter().filter(|entry| entry.chosen)
    }

    /// The entry points, chosen or not, that reach any of `insts`.
    pub fn reaching(&self, insts: impl Iterator<Item = Inst>) -> Vec<&Entry> {
        let functions: FxHashSet<_> = insts
            .filter_map(|inst| self.input.function_of(inst))
            .collect();
        let reaches = |entry: &&Entry| {
            entry
                .functions
                .iter()
                .any(|function| functions.contains(function))
        };
        self.all_entries.iter().filter(reaches).collect()
    }

    /// The functions that hold an instruction of some kind, themselves or in what they call.
    pub fn holding(&self, matches: impl Fn(Instruction<'m>) -> bool) -> FxHashSet<Function> {
        let (mut open, mut callers) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for &function in &self.functions {
            for instruction in self.instructions_of(&[function]) {
                open.extend(matches(instruction).then_some(function));
                for callee in instruction.callees() {
                    callers.entry(callee).or_default().push(function);
                }
            }
        }
        let mut found = FxHashSet::default();
        while let Some(function) = open.pop() {
            found.insert(function);
            open.extend(callers.remove(&function).into_iter().flatten());
        }
        found
    }

    pub fn structure(&self, function: Function) -> &Structure {
        self.structures[function.index()].get_or_init(|| {
            let ending = self
                .ending
                .get_or_init(|| self.holding(structure::ends_invocation));
            Box::new(Structure::new(self.input, function, ending))
        })
    }

    /// The instructions to check, in the module's order.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'m>> {
        self.instructions_of(&self.functions)
    }

    pub fn instructions_of(&self, functions: &[Function]) -> impl Iterator<Item = Instruction<'m>> {
        let input = self.input;
        functions
            .iter()
            .flat_map(move |&function| input.input_body(function))
            .take_while(|_| !self.abandoned.get())
            .map(move |inst| input.get(inst))
    }
}

fn no_entry_point(entries: &[Entry], options: &Options) -> Error {
    let describe = |name: Option<&String>, stage: Option<Stage>| {
        let parts = [
            name.map(|name| format!("{name:?}")),
            stage.map(|stage| format!("({stage})")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let names: Vec<_> = entries
        .iter()
        .map(|entry| describe(Some(&entry.point.name), Some(entry.stage)))
        .collect();
    Error::NoEntryPoint {
        wanted: describe(options.entry.as_ref(), options.stage),
        available: if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        },
    }
}

fn reserved_set(input: &Module, wanted: Option<u32>) -> Result<u32, Error> {
    let globals = input
        .section(Section::Globals)
        .filter(|def| !def.op().is_type() && !def.op().is_constant());
    let used: FxHashSet<_> = globals
        .filter_map(|def| input.decoration_value(def.result()?, Decoration::DescriptorSet))
        .collect();
    let free = (0..=7)
        .rev()
        .chain(8..)
        .find(|set| !used.contains(set))
        .unwrap_or_default();
    match wanted {
        Some(set) if used.contains(&set) => Err(Error::SetInUse { set, free }),
        _ => Ok(wanted.unwrap_or(free)),
    }
}
