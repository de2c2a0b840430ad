//! Source locations and names, from `OpLine` and from NonSemantic.Shader.DebugInfo.

mod text;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op, OpenclDebuginfo100Op};

use crate::{Function, Id, Inst, Instruction, Linker, Module};

/// A file of one [`SourceMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub file: FileId,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if the compiler gave none.
    pub column: u32,
}

/// A source file that debug info names.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its name, as the compiler saw it.
    pub name: Arc<str>,
    embedded: Vec<u8>,
}

#[derive(Clone, Debug)]
struct DebugFunction {
    name: String,
    location: Option<Location>,
    artificial: bool,
}

/// Where the input's instructions come from. Make it before editing the module.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: Vec<SourceFile>,
    by_name: FxHashMap<Arc<str>, FileId>,
    /// The file of each `OpString` and `DebugSource` that has served as one.
    by_id: FxHashMap<Id, FileId>,
    /// Each instruction from which on another location, or none, holds.
    runs: Vec<(Inst, Option<Location>)>,
    functions: FxHashMap<Id, DebugFunction>,
    entry_names: FxHashMap<Id, String>,
    debug_sets: Vec<Id>,
}

const FLAG_ARTIFICIAL: u64 = 1 << 5;

impl SourceMap {
    /// Reads a module's debug info.
    pub fn new(module: &Module) -> Self {
        let mut map = Self {
            debug_sets: module.imports("NonSemantic.Shader.DebugInfo"),
            ..Self::default()
        };
        let opencl = module.imports("OpenCL.DebugInfo.100").first().copied();
        let opencl_function = opencl.map(|set| (set, OpenclDebuginfo100Op::DebugFunction as u32));
        let mut continued = None;
        for instruction in module.input_instructions().map(|inst| module.get(inst)) {
            match instruction.op() {
                Op::Source if instruction.operands().len() > 2 => {
                    continued =
                        map.embed(module, instruction.id(2), Some(instruction.string_bytes(3)));
                }
                Op::EntryPoint if !instruction.string(2).is_empty() => {
                    let name = map.entry_names.entry(instruction.id(1));
                    name.or_insert_with(|| instruction.string(2));
                }
                Op::SourceContinued => map.extend(continued, Some(instruction.string_bytes(0))),
                Op::Line => {
                    let location = map.locate(
                        module,
                        instruction.id(0),
                        instruction.literal(1),
                        instruction.literal(2),
                    );
                    map.runs.push((instruction.inst(), location));
                }
                Op::NoLine | Op::Label | Op::FunctionEnd => map.end_run(module, instruction),
                Op::ExtInst if instruction.extended() == opencl_function => {
                    map.read_opencl_function(module, instruction);
                }
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                    map.read_debug_info(module, instruction, &mut continued)
                }
                _ => {}
            }
        }
        map
    }

    /// The location that the debug info gives `inst`.
    pub fn location(&self, inst: Inst) -> Option<Location> {
        self.runs_up_to(inst).last()?.1
    }

    /// The location of `inst` or, where an optimiser dropped it, the last one earlier in its function.
    pub fn nearest(&self, module: &Module, inst: Inst) -> Option<Location> {
        let function = module.function_of(inst).filter(|_| module.is_input(inst))?;
        let start = module.definition(function).inst();
        let mut earlier = self
            .runs_up_to(inst)
            .iter()
            .rev()
            .take(64)
            .take_while(|run| run.0 > start);
        earlier
            .find_map(|run| run.1)
            .or_else(|| self.function_location(module, function))
    }

    /// Whether any instruction has a location.
    #[doc(hidden)]
    pub fn has_lines(&self) -> bool {
        self.runs.iter().any(|run| run.1.is_some())
    }

    /// The files.
    pub fn files(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(&self.files)
    }

    /// One of this map's files.
    pub fn file(&self, file: FileId) -> &SourceFile {
        &self.files[file.0 as usize]
    }

    /// The embedded text of each file that has some, every line at the number that locations use.
    #[doc(hidden)]
    pub fn texts(&self) -> Vec<(FileId, String)> {
        let embedded: Vec<_> = self
            .files
            .iter()
            .map(|file| String::from_utf8_lossy(&file.embedded))
            .collect();
        let mut lines =
            std::collections::BTreeMap::<FileId, std::collections::BTreeMap<_, _>>::new();
        for (file, text) in self.files.iter().zip(&embedded) {
            for (name, found) in text::split_files(&file.name, text) {
                self.by_name
                    .get(name)
                    .into_iter()
                    .for_each(|&id| lines.entry(id).or_default().extend(&found));
            }
        }
        lines
            .into_iter()
            .map(|(file, lines)| (file, text::join_lines(&lines)))
            .collect()
    }

    /// A function's name from debug info, else its `OpName` without the signature, else its entry
    /// point's name, else its id.
    pub fn function_name(&self, module: &Module, function: Function) -> String {
        let id = module.function_id(function);
        self.declared_name(module, function)
            .or_else(|| self.entry_names.get(&id).cloned())
            .unwrap_or_else(|| id.to_string())
    }

    /// The name that debug info or an `OpName` gives a function.
    #[doc(hidden)]
    pub fn declared_name(&self, module: &Module, function: Function) -> Option<String> {
        let id = module.function_id(function);
        let described = self
            .functions
            .get(&id)
            .map(|debug| debug.name.clone())
            .filter(|name| !name.is_empty());
        let name = described.or_else(|| module.name(id))?;
        Some(without_signature(&name).to_owned()).filter(|name| !name.is_empty())
    }

    /// Where a function is declared.
    pub fn function_location(&self, module: &Module, function: Function) -> Option<Location> {
        let definition = module.definition(function);
        let described = self
            .functions
            .get(&definition.result()?)
            .and_then(|debug| debug.location);
        described.or_else(|| {
            self.location(definition.inst())
                .filter(|_| module.is_input(definition.inst()))
        })
    }

    /// Whether a compiler or the linker made the function, and not the user.
    #[doc(hidden)]
    pub fn is_artificial(&self, module: &Module, function: Function) -> bool {
        let id = module.function_id(function);
        self.functions
            .get(&id)
            .is_some_and(|debug| debug.artificial)
            || module
                .name(id)
                .is_some_and(|name| name.starts_with(Linker::PREFIX))
    }

    /// Which NonSemantic.Shader.DebugInfo instruction this is, if any.
    #[doc(hidden)]
    pub fn debug_op(&self, instruction: Instruction<'_>) -> Option<Debug> {
        Debug::from_u32(
            instruction
                .extended()
                .filter(|(set, _)| self.debug_sets.contains(set))?
                .1,
        )
    }

    fn runs_up_to(&self, inst: Inst) -> &[(Inst, Option<Location>)] {
        &self.runs[..self.runs.partition_point(|run| run.0 <= inst)]
    }

    fn end_run(&mut self, module: &Module, at: Instruction<'_>) {
        // A line that stands before a function or a label holds on into that block.
        let previous = module.get(Inst(at.inst().0.saturating_sub(1))).op();
        let carries = at.op() == Op::Label
            && matches!(previous, Op::Line | Op::Function | Op::FunctionParameter);
        if !carries && self.runs.last().is_some_and(|run| run.1.is_some()) {
            self.runs.push((at.inst(), None));
        }
    }

    fn read_debug_info(
        &mut self,
        module: &Module,
        instruction: Instruction<'_>,
        continued: &mut Option<FileId>,
    ) {
        let text = |index| {
            module
                .def(instruction.id(index))
                .map(|string| string.string_bytes(0))
        };
        match self.debug_op(instruction) {
            Some(Debug::DebugSource) => {
                *continued = self.embed(module, instruction.id(2), text(3));
                let file = self.file_of(module, instruction.id(2));
                self.by_id.extend(instruction.result().zip(file));
            }
            Some(Debug::DebugSourceContinued) => self.extend(*continued, text(2)),
            Some(Debug::DebugLine) => {
                let location = self.debug_location(module, instruction, [2, 3, 5]);
                self.runs.push((instruction.inst(), location));
            }
            Some(Debug::DebugNoLine) => self.end_run(module, instruction),
            Some(Debug::DebugFunctionDefinition) => {
                let Some(described) = module.def(instruction.id(2)) else {
                    return;
                };
                let function = DebugFunction {
                    name: string(module, described.id(2)),
                    location: self.debug_location(module, described, [4, 5, 6]),
                    artificial: module
                        .constant(described.id(9))
                        .is_some_and(|flags| flags & FLAG_ARTIFICIAL != 0),
                };
                self.functions.insert(instruction.id(3), function);
            }
            _ => {}
        }
    }

    /// OpenCL.DebugInfo.100 has literals for constants, and leaves lines to `OpLine`.
    fn read_opencl_function(&mut self, module: &Module, described: Instruction<'_>) {
        let file = module
            .def(described.id(4))
            .map(|source| source.id(2))
            .unwrap_or_default();
        let function = DebugFunction {
            name: string(module, described.id(2)),
            location: self.locate(module, file, described.literal(5), described.literal(6)),
            artificial: u64::from(described.literal(9)) & FLAG_ARTIFICIAL != 0,
        };
        self.functions.insert(described.id(11), function);
    }

    /// `operands` says which hold the `DebugSource`, the line and the column.
    fn debug_location(
        &mut self,
        module: &Module,
        instruction: Instruction<'_>,
        operands: [usize; 3],
    ) -> Option<Location> {
        let number = |index| module.constant(instruction.id(index)).unwrap_or(0) as u32;
        self.locate(
            module,
            instruction.id(operands[0]),
            number(operands[1]),
            number(operands[2]),
        )
    }

    fn locate(&mut self, module: &Module, file: Id, line: u32, column: u32) -> Option<Location> {
        Some(Location {
            file: self.file_of(module, file)?,
            line,
            column,
        })
        .filter(|_| line != 0)
    }

    fn file_of(&mut self, module: &Module, id: Id) -> Option<FileId> {
        if let Some(&file) = self.by_id.get(&id) {
            return Some(file);
        }
        let name: Arc<str> = module
            .def(id)
            .filter(|def| def.op() == Op::String)?
            .string(0)
            .into();
        let file = *self.by_name.entry(name.clone()).or_insert_with(|| {
            self.files.push(SourceFile {
                name,
                embedded: Vec::new(),
            });
            FileId(self.files.len() as u32 - 1)
        });
        self.by_id.insert(id, file);
        Some(file)
    }

    /// Gives the file if this is its first text, which continuations then add to.
    fn embed(&mut self, module: &Module, name: Id, text: Option<Vec<u8>>) -> Option<FileId> {
        let file = self
            .file_of(module, name)
            .filter(|&file| self.file(file).embedded.is_empty());
        self.extend(file, text);
        file
    }

    fn extend(&mut self, file: Option<FileId>, text: Option<Vec<u8>>) {
        if let Some((file, text)) = file.zip(text) {
            self.files[file.0 as usize].embedded.extend(text);
        }
    }
}

fn string(module: &Module, id: Id) -> String {
    module.def(id).map(|def| def.string(0)).unwrap_or_default()
}

/// `twice` from glslang's `twice(f1;` and from OpenCL C's `_Z5twicef`.
fn without_signature(name: &str) -> &str {
    let mangled = name.strip_prefix("_Z").and_then(|rest| {
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    });
    mangled.or(name.split('(').next()).unwrap_or(name)
}
