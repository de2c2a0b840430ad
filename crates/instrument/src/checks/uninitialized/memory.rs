//! A word for each scalar of a variable, which holds the origin of what is stored there.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Inst, Instruction,
    spirv::{Op, StorageClass},
};

use super::{
    CHECK, Tracker, UNWRITTEN,
    declarations::Declarations,
    pushed,
    suspects::{self, Suspects},
    written_to,
};
use crate::{
    analysis::{Leaves, Path, StepKind, passed, pointer_class},
    emit::{At, Context, Words, WorkgroupWords, is_block},
};

/// The most scalars of one invocation's variable, and the most such variables.
const MAX_OWN_LEAVES: u32 = 4096;
const MAX_SHADOWS: usize = 8192;

#[derive(Clone, Copy)]
enum Storage {
    Private(Id),
    Workgroup(WorkgroupWords),
}

#[derive(Clone, Copy)]
struct Shadow {
    storage: Storage,
    /// The origin that the variable starts with. Words hold their difference from it, so they start as zeros.
    initial: Id,
}

/// Some scalars of a variable.
#[derive(Clone, Copy)]
pub(super) struct Place {
    shadow: Shadow,
    first: Id,
    count: u32,
}

pub(super) struct Shadows {
    of_variables: FxHashMap<Id, Shadow>,
    /// For each variable, the function that marks a long range of it as set.
    setters: FxHashMap<Id, Id>,
}

impl Shadows {
    pub fn new(
        context: &mut Context<'_>,
        leaves: &Leaves<'_>,
        suspects: &Suspects,
        declarations: &Declarations<'_>,
    ) -> Self {
        let mut shadows = Self {
            of_variables: FxHashMap::default(),
            setters: FxHashMap::default(),
        };
        for &(variable, first_use) in &suspects.memory {
            let (input, zero) = (context.input, context.module.uint(0));
            let Some((class, count)) = input.pointee_of(variable).and_then(|(class, ty)| {
                Some((class, leaves.count(ty).filter(|&count| count > 0)?))
            }) else {
                continue;
            };
            let storage = match class {
                StorageClass::Workgroup => workgroup_storage(context, suspects, variable, count),
                _ if count > MAX_OWN_LEAVES || shadows.of_variables.len() >= MAX_SHADOWS => {
                    Err("the variables are too large to follow")
                }
                _ => {
                    let (uint, length) = (context.module.uint_type(), context.module.uint(count));
                    let ty = context
                        .module
                        .add_global(Op::TypeArray, None, &[uint.0, length.0]);
                    let zeros = context.module.null(ty);
                    let words = context.private_variable("unset", zeros);
                    if let Some(local) = input
                        .def(variable)
                        .filter(|def| class == StorageClass::Function && def.op() == Op::Variable)
                    {
                        context.after(local.inst()).store(words, zeros);
                    }
                    Ok(Storage::Private(words))
                }
            };
            let storage = match storage {
                Ok(storage) => storage,
                Err(reason) => {
                    context.skip(CHECK, first_use, reason);
                    continue;
                }
            };
            let mut initial = if suspects.is_unset_at_first(variable) {
                declarations.origin(context, variable, first_use)
            } else {
                zero
            };
            if let Some(origin) = context
                .module
                .constant(initial)
                .filter(|&origin| origin != 0 && class == StorageClass::Output)
            {
                initial = context.module.uint(origin as u32 | UNWRITTEN);
            }
            shadows
                .of_variables
                .insert(variable, Shadow { storage, initial });
        }
        shadows
    }

    /// An index that is out of bounds stands for the first element.
    pub fn place(&self, at: &mut At<'_, '_>, leaves: &Leaves<'_>, pointer: Id) -> Option<Place> {
        let path = Path::trace(at.input, pointer)?;
        let (shadow, zero) = (*self.of_variables.get(&path.root)?, at.uint(0));
        let mut first = zero;
        for step in &path.steps {
            let offset = match step.kind {
                StepKind::Member(member) => at.uint(leaves.part(step.container, member)?.0),
                _ => {
                    let (element, length) = leaves.elements(step.container)?;
                    let (index, length, stride) = (
                        at.index_word(step.index),
                        at.uint(length),
                        at.uint(leaves.count(element)?),
                    );
                    let is_inside = at.less(index, length);
                    let index = at.select(is_inside, index, zero);
                    at.mul(index, stride)
                }
            };
            first = at.add(first, offset);
        }
        Some(Place {
            shadow,
            first,
            count: leaves.count(path.target.ty)?,
        })
    }

    /// Marks all of a place as set, however large.
    fn set(&mut self, at: &mut At<'_, '_>, root: Id, place: Place) {
        let (uint, zero, one) = (at.module.uint_type(), at.uint(0), at.uint(1));
        if place.count <= super::MAX_LEAVES {
            return place.write(at, &Words::from_elem(zero, place.count as usize));
        }
        let setter = *self.setters.entry(root).or_insert_with(|| {
            at.function("mark_as_set", &[uint; 2], |at, range| {
                at.repeat([range[0], range[1], one], |at, first| {
                    Place {
                        first,
                        count: 1,
                        ..place
                    }
                    .write(at, &[zero])
                });
            })
        });
        let count = at.uint(place.count);
        let end = at.add(place.first, count);
        at.call(setter, &[place.first, end]);
    }
}

fn workgroup_storage(
    context: &mut Context<'_>,
    suspects: &Suspects,
    variable: Id,
    count: u32,
) -> Result<Storage, &'static str> {
    let (program, input) = (context.program, context.input);
    if is_block(input, variable)
        || suspects.escaping.contains(&variable)
        || input.variable_type(variable).is_none()
    {
        return Err(
            "the workgroup variable is used other than by loads, stores and atomics, or overlaps others",
        );
    }
    let entries = Vec::from_iter(
        program
            .all_entries
            .iter()
            .filter(|entry| input.used_variables(&entry.point).contains(&variable)),
    );
    if WorkgroupWords::room(context, &entries)? < 4 * u64::from(count) {
        return Err("there is not enough workgroup memory left for its shadow");
    }
    let words = WorkgroupWords::new(context, "unset", count);
    entries
        .into_iter()
        .for_each(|entry| words.clear_at_start(context, entry));
    Ok(Storage::Workgroup(words))
}

impl Place {
    pub fn read(self, at: &mut At<'_, '_>) -> Words {
        let read = |leaf| {
            let index = self.index(at, leaf);
            let word = match self.shadow.storage {
                Storage::Private(words) => {
                    let pointer = element(at, words, index);
                    at.load(pointer)
                }
                Storage::Workgroup(words) => {
                    let (word, is_moot) = (
                        words.load(at, index),
                        at.missed_barrier.map(|missed| at.load(missed)),
                    );
                    is_moot.map_or(word, |is_moot| {
                        at.select(is_moot, self.shadow.initial, word)
                    })
                }
            };
            at.number(Op::BitwiseXor, &[word, self.shadow.initial])
        };
        (0..self.count).map(read).collect()
    }

    fn write(self, at: &mut At<'_, '_>, origins: &[Id]) {
        for (leaf, &origin) in (0..self.count).zip(origins) {
            let (index, word) = (
                self.index(at, leaf),
                at.number(Op::BitwiseXor, &[origin, self.shadow.initial]),
            );
            match self.shadow.storage {
                Storage::Private(words) => {
                    let pointer = element(at, words, index);
                    at.store(pointer, word);
                }
                Storage::Workgroup(words) => words.store(at, index, word),
            }
        }
    }

    fn index(self, at: &mut At<'_, '_>, leaf: u32) -> Id {
        let leaf = at.uint(leaf);
        at.add(self.first, leaf)
    }

    pub const fn is_small(self) -> bool {
        self.count <= super::MAX_LEAVES
    }
}

fn element(at: &mut At<'_, '_>, words: Id, index: Id) -> Id {
    let uint = at.module.uint_type();
    let ty = at.module.pointer_type(StorageClass::Private, uint);
    at.value(Op::AccessChain, ty, &[words, index])
}

impl Tracker<'_> {
    pub(super) fn follow_memory(
        &mut self,
        context: &mut Context<'_>,
        instruction: Instruction<'_>,
    ) {
        let (input, inst, first) = (context.input, instruction.inst(), instruction.id(0));
        match instruction.op() {
            Op::Store => {
                let is_lost = self.count(input.type_of(instruction.id(1))).is_none()
                    && self.suspects.contains(instruction.id(1));
                let origins =
                    |tracker: &Self, at: &mut At<'_, '_>| tracker.of(at, instruction.id(1), inst);
                self.assign(&mut context.before(inst), first, origins, is_lost, inst);
                self.outputs.note_store(context, inst, first);
            }
            Op::CopyMemory => {
                if let Some(path) = Path::trace(input, first).filter(|path| self.is_seen(path)) {
                    let origins = self.behind(&mut context.before(inst), instruction.id(1), inst);
                    self.require_origins(context, inst, &origins, || {
                        written_to(input, inst, &path)
                    });
                }
                self.copy(&mut context.before(inst), first, instruction.id(1), inst);
                self.outputs.note_store(context, inst, first);
            }
            Op::FunctionCall => {
                for (parameter, argument) in passed(input, instruction) {
                    if pointer_class(input, argument).is_some_and(suspects::is_followed) {
                        // The callee has a shadow of its own, which is copied in and out.
                        self.copy(&mut context.before(inst), parameter, argument, inst);
                        self.copy(&mut context.after(inst), argument, parameter, inst);
                    } else if self.suspects.contains(parameter) {
                        let origins = self.of(context, argument, inst);
                        self.origins
                            .hand_over(&mut context.before(inst), parameter, &origins);
                    }
                }
            }
            Op::ReturnValue => {
                let function = input
                    .function_of(inst)
                    .map(|function| input.function_id(function));
                if let Some(function) =
                    function.filter(|&function| self.suspects.contains(function))
                {
                    let origins = self.of(context, first, inst);
                    self.origins
                        .hand_over(&mut context.before(inst), function, &origins);
                }
            }
            // Any other atomic leaves an unset scalar unset.
            Op::AtomicStore | Op::AtomicExchange => self.assign(
                &mut context.after(inst),
                first,
                |_, _| Words::new(),
                false,
                inst,
            ),
            _ => {}
        }
        for pointer in suspects::escapes(context.program, instruction) {
            let root = Path::trace(input, pointer).map_or(pointer, |path| path.root);
            self.assign(
                &mut context.before(inst),
                root,
                |_, _| Words::new(),
                false,
                inst,
            );
        }
    }

    /// The origins of what `pointer` points to, or none.
    pub(super) fn behind(&self, at: &mut At<'_, '_>, pointer: Id, user: Inst) -> Words {
        if self.used.is_none() && pushed::is_known(at.program, pointer) {
            return pushed::origins(at, &self.leaves, pointer, user).unwrap_or_default();
        }
        let place = self.shadows.place(at, &self.leaves, pointer);
        place
            .filter(|place| place.is_small())
            .map_or(Words::new(), |place| place.read(at))
    }

    fn copy(&mut self, at: &mut At<'_, '_>, target: Id, source: Id, inst: Inst) {
        let is_large = self
            .shadows
            .place(at, &self.leaves, source)
            .is_some_and(|place| !place.is_small());
        self.assign(
            at,
            target,
            |tracker, at| tracker.behind(at, source, inst),
            is_large,
            inst,
        );
    }

    /// With no origins, the place is set. `is_lost` says that there were some, but too many.
    fn assign(
        &mut self,
        at: &mut At<'_, '_>,
        pointer: Id,
        origins: impl FnOnce(&Self, &mut At<'_, '_>) -> Words,
        is_lost: bool,
        inst: Inst,
    ) {
        let Some((place, path)) = self
            .shadows
            .place(at, &self.leaves, pointer)
            .zip(Path::trace(at.input, pointer))
        else {
            return;
        };
        if is_lost {
            at.skip(CHECK, inst, "a copy of more than 64 scalars counts as set");
        }
        match origins(self, at) {
            origins if origins.len() == place.count as usize => place.write(at, &origins),
            _ => self.shadows.set(at, path.root, place),
        }
    }
}
