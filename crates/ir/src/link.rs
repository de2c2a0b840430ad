//! Copies functions from a library into a module, with only what they use.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, Scope, StorageClass};

use crate::{Error, Function, Id, Instruction, Module, Section, Type, string_words};

/// Links parts of one library into one module, each at most once.
///
/// The library's ids are renumbered and the module's never are. Types and constants are shared.
/// The library's capabilities, such as Linkage, stay behind, so its code must need only Shader.
///
/// ```
/// # use spv_instrument_ir::{Error, Inst, Linker, Module, spirv::Op};
/// # fn call(library: &Module, module: &mut Module, inst: Inst) -> Result<(), Error> {
/// let mut linker = Linker::new(library, 7);
/// let (helper, void) = (linker.link(module, "helper")?, module.void_type());
/// module.before(inst).value(Op::FunctionCall, void, &[helper]);
/// # Ok(()) }
/// ```
pub struct Linker<'l> {
    library: &'l Module,
    set: u32,
    /// The module's id for each name that was asked for.
    named: FxHashMap<String, Id>,
    /// The module's id for each of the library's.
    linked: Vec<Option<Id>>,
    /// Functions that have an id in the module but no body yet.
    pending: Vec<(Function, Id)>,
    /// Functions of the library, each with the one that takes its place.
    substitutes: Vec<(Id, Id)>,
}

impl<'l> Linker<'l> {
    /// What the names of linked functions and variables start with.
    pub const PREFIX: &'static str = "spv_instrument.";

    /// A linker that moves the library's descriptors to `set`.
    pub fn new(library: &'l Module, set: u32) -> Self {
        Self {
            library,
            set,
            named: FxHashMap::default(),
            linked: vec![None; library.defs.len()],
            pending: Vec::new(),
            substitutes: Vec::new(),
        }
    }

    /// Links `other` wherever the library's function `name` is wanted. They have one signature.
    #[doc(hidden)]
    pub fn substitute(&mut self, name: &str, other: &str) -> Result<(), Error> {
        self.substitutes.push((self.find(name)?, self.find(other)?));
        Ok(())
    }

    /// The module's id for the library's `name`, if anything has needed it.
    #[doc(hidden)]
    pub fn linked(&self, name: &str) -> Option<Id> {
        *self.linked.get(self.find(name).ok()?.0 as usize)?
    }

    fn find(&self, name: &str) -> Result<Id, Error> {
        let (library, words) = (self.library, string_words(name));
        let names = library
            .section(Section::Names)
            .filter(|inst| inst.operands_from(1) == words);
        let id = names
            .map(|inst| inst.id(0))
            .find(|&id| is_linkable(library, id));
        id.ok_or_else(|| Error::NotFound(format!("helper named {name}")))
    }

    /// The id in `module` of the library's function or global variable with this `OpName`.
    pub fn link(&mut self, module: &mut Module, name: &str) -> Result<Id, Error> {
        if let Some(&linked) = self.named.get(name) {
            return Ok(linked);
        }
        let linked = self.import(module, self.find(name)?);
        self.named.insert(name.to_owned(), linked);
        while let Some((function, id)) = self.pending.pop() {
            self.copy_function(module, function, id);
        }
        Ok(linked)
    }

    #[inline]
    fn import(&mut self, module: &mut Module, id: Id) -> Id {
        let linked = self.linked.get(id.0 as usize).copied().flatten();
        linked.unwrap_or_else(|| self.import_anew(module, id))
    }

    fn import_anew(&mut self, module: &mut Module, id: Id) -> Id {
        if let Some(&(_, other)) = self.substitutes.iter().find(|(old, _)| *old == id) {
            return self.import(module, other);
        }
        let library = self.library;
        let Some(def) = library.def(id) else {
            return id;
        };
        let function = library.function_of(def.inst());
        let is_local = function.is_some() && def.op() != Op::Function;
        let linked = match function {
            Some(_) => module.fresh_id(),
            None => self.import_global(module, def),
        };
        self.linked[id.0 as usize] = Some(linked);
        if !is_local && is_linkable(library, id) {
            self.pending
                .extend(function.map(|function| (function, linked)));
            if let Some(name) = library.name(id) {
                module.set_name(linked, &[Self::PREFIX, &name].concat());
            }
        }
        linked
    }

    fn import_global(&mut self, module: &mut Module, def: Instruction<'_>) -> Id {
        if def.op() == Op::ExtInstImport {
            return module.require_import(&def.string(0));
        }
        let id = def.result().unwrap_or_default();
        let ty = def.result_type().map(|ty| self.import(module, ty));
        let mut operands = def.operands().to_vec();
        self.translate(module, def, &mut operands);
        let linked = match (def.op(), self.library.variable_type(id)) {
            (_, Some((class, pointee))) => {
                let pointee = self.import(module, pointee);
                module.add_variable(
                    class,
                    pointee,
                    operands.get(1).map(|&initializer| Id(initializer)),
                )
            }
            (Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray, _) => {
                module.add_global(def.op(), ty, &operands)
            }
            (op, _) => return module.intern(op, ty, &operands),
        };
        self.copy_decorations(module, id, linked);
        linked
    }

    fn copy_decorations(&self, module: &mut Module, from: Id, to: Id) {
        let members = match self.library.ty(from) {
            Type::Struct { members } => members.len() as u32,
            _ => 0,
        };
        let targets = (0..members).map(Some).chain([None]);
        for decoration in targets.flat_map(|member| self.library.decorations_of((from, member))) {
            if decoration.op() == Op::Decorate
                && decoration.literal(1) == Decoration::DescriptorSet as u32
            {
                module.decorate(to, Decoration::DescriptorSet, &[self.set]);
            } else {
                let words = [&[to.0], decoration.operands_from(1)].concat();
                module.append(Section::Decorations, decoration.op(), &words);
            }
        }
    }

    fn copy_function(&mut self, module: &mut Module, function: Function, id: Id) {
        let library = self.library;
        let mut words = Vec::new();
        self.write(module, library.definition(function), &mut words);
        words[1] = id.0;
        let copy = module.begin_function(&words);
        let end = module.functions[copy.index()].end;
        let mut label = end;
        for instruction in library
            .body(function)
            .filter(|inst| !library.is_debug(inst.inst()))
        {
            self.write(module, instruction, &mut words);
            let inst = module.insert(end, instruction.op(), &[&words]);
            if instruction.op() == Op::Label {
                label = inst;
            } else if library.nodes[instruction.inst().index()].block.is_some() {
                module.register_block(label, inst, copy);
            }
        }
    }

    /// Replaces `words` with those of `instruction` after its first, in the module's ids.
    fn write(&mut self, module: &mut Module, instruction: Instruction<'_>, words: &mut Vec<u32>) {
        words.clear();
        words.extend_from_slice(&instruction.words()[1..]);
        let (head, operands) = words.split_at_mut(usize::from(instruction.head_words) - 1);
        for word in head {
            *word = self.import(module, Id(*word)).0;
        }
        self.translate(module, instruction, operands);
    }

    /// Puts the module's ids into a copy of an instruction's operands.
    fn translate(
        &mut self,
        module: &mut Module,
        instruction: Instruction<'_>,
        operands: &mut [u32],
    ) {
        for index in instruction.id_operands() {
            operands[index] = self.import(module, instruction.id(index)).0;
        }
        // Under the Vulkan memory model Device scope needs a feature, and QueueFamily does not.
        if is_device_atomic(self.library, instruction) && module.has_vulkan_memory_model() {
            operands[1] = module.uint(Scope::QueueFamily as u32).0;
        }
    }
}

fn is_linkable(library: &Module, id: Id) -> bool {
    let is_global = |(class, _)| class != StorageClass::Function;
    library.function(id).is_some() || library.variable_type(id).is_some_and(is_global)
}

fn is_device_atomic(library: &Module, instruction: Instruction<'_>) -> bool {
    (Op::AtomicLoad as u16..=Op::AtomicXor as u16).contains(&instruction.opcode())
        && library.constant(instruction.id(1)) == Some(Scope::Device as u64)
}
