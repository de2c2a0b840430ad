//! What some instructions define and change, and so which values can be computed ahead of them.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Id, Inst, Instruction, Module,
    spirv::{Decoration, Op, StorageClass},
};

use super::{At, Context};
use crate::analysis::{Access, AccessKind, Path, is_pure};

/// How far a value is followed.
const MOST_DEPTH: u32 = 24;

/// Instructions of the edited module that follow one another.
pub(crate) struct Scope<'m> {
    module: &'m Module,
    glsl: &'m [Id],
    settled: &'m FxHashSet<Id>,
    defined: FxHashSet<Id>,
    /// The variables that it stores to.
    changed: FxHashSet<Id>,
    /// Whether it stores through a parameter or to a private variable, which may be the same.
    changes_shared: bool,
    /// Whether all of it is sure to run.
    is_straight: bool,
    is_known: FxHashMap<Id, bool>,
    needed: Ahead,
}

/// Instructions to repeat ahead of their scope, each after its operands.
#[derive(Default)]
pub(crate) struct Ahead {
    instructions: Vec<Inst>,
    /// What stands for each of their values.
    copies: FxHashMap<Id, Id>,
}

impl Ahead {
    pub fn emit(&mut self, at: &mut At<'_, '_>) {
        for inst in std::mem::take(&mut self.instructions) {
            let copy = at.module.fresh_id();
            self.copies
                .extend(at.module.get(inst).result().map(|result| (result, copy)));
            let (op, words) = at.module.words_with(inst, |id| self.get(id));
            at.cursor().emit(op, &words);
        }
    }

    /// What stands for `id` there.
    pub fn get(&self, id: Id) -> Id {
        self.copies.get(&id).copied().unwrap_or(id)
    }
}

impl<'m> Scope<'m> {
    pub fn new(
        context: &'m Context<'_>,
        instructions: impl Iterator<Item = Inst>,
        is_straight: bool,
    ) -> Self {
        let (defined, changed, is_known, needed) = Default::default();
        let (module, glsl, settled) =
            (&context.module, &context.program.glsl[..], &context.settled);
        let mut scope = Self {
            module,
            glsl,
            settled,
            defined,
            changed,
            changes_shared: false,
            is_straight,
            is_known,
            needed,
        };
        instructions.for_each(|inst| scope.add(inst));
        scope
    }

    /// Makes it one instruction longer. What was known ahead stays so.
    pub fn add(&mut self, inst: Inst) {
        let (module, instruction) = (self.module, self.module.get(inst));
        self.defined.extend(instruction.result());
        let stores = Access::of(module, instruction)
            .into_iter()
            .filter(|access| access.kind != AccessKind::Read);
        for path in stores.filter_map(|access| Path::trace(module, access.pointer)) {
            self.changed.insert(path.root);
            self.changes_shared |= is_own(path.class) && !is_local(module, &path);
        }
    }

    /// Has `id`, which is known ahead, computed there.
    pub fn need(&mut self, id: Id) {
        let def = self
            .module
            .def(id)
            .filter(|_| self.defines(id) && !self.needed.copies.contains_key(&id));
        if let Some(def) = def {
            self.needed.copies.insert(id, id);
            def.id_operands().for_each(|index| self.need(def.id(index)));
            self.needed.instructions.push(def.inst());
        }
    }

    pub fn into_needed(self) -> Ahead {
        self.needed
    }

    pub fn defines(&self, id: Id) -> bool {
        self.defined.contains(&id)
    }

    /// Whether `id` has one value throughout, and computing that ahead does no harm.
    pub fn is_known_ahead(&mut self, id: Id) -> bool {
        self.is_known_within(id, MOST_DEPTH)
    }

    fn is_known_within(&mut self, id: Id, depth: u32) -> bool {
        if !self.defines(id) {
            return true;
        } else if let Some(&known) = self.is_known.get(&id) {
            return known;
        }
        let known = self.module.def(id).is_some_and(|def| {
            depth > 0
                && self.may_run_ahead(def)
                && def
                    .id_operands()
                    .all(|index| self.is_known_within(def.id(index), depth - 1))
        });
        self.is_known.insert(id, known);
        known
    }

    fn may_run_ahead(&self, def: Instruction<'_>) -> bool {
        let module = self.module;
        match def.op() {
            Op::UDiv | Op::UMod => module
                .constant(def.id(1))
                .is_some_and(|divisor| divisor != 0),
            Op::SDiv | Op::SRem | Op::SMod => module
                .constant(def.id(1))
                .is_some_and(|divisor| (1..128).contains(&divisor)),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => false,
            Op::AccessChain => def
                .ids_from(1)
                .all(|index| module.constant(index).is_some()),
            Op::ArrayLength => self.is_straight && !self.defines(def.id(0)),
            Op::Load | Op::FunctionCall if self.settled.contains(&def.id(0)) => true,
            // The checks' other variables change in their helpers, out of sight.
            Op::Load => {
                module.is_input(def.inst())
                    && Path::trace(module, def.id(0)).is_some_and(|path| self.is_constant(&path))
            }
            _ => is_pure(def, self.glsl),
        }
    }

    fn is_constant(&self, path: &Path) -> bool {
        let module = self.module;
        match path.class {
            StorageClass::PushConstant => true,
            StorageClass::Input => module.decoration(path.root, Decoration::Volatile).is_none(),
            class => {
                is_own(class)
                    && !self.changed.contains(&path.root)
                    && (is_local(module, path) || !self.changes_shared)
            }
        }
    }
}

const fn is_own(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private)
}

/// Nothing else leads to a variable of the function's own.
fn is_local(module: &Module, path: &Path) -> bool {
    path.class == StorageClass::Function
        && module
            .def(path.root)
            .is_some_and(|def| def.op() == Op::Variable)
}
