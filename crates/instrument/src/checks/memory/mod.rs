//! The checks on the way to a variable's element: `descriptor-index`, `descriptor`, `array-bounds`
//! and `buffer-bounds`. They share one walk, since one access can need them all.

mod array_bounds;
mod buffer_bounds;
mod calls;
mod descriptor_index;
mod indices;
mod lengths;
mod vectors;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Section, Type,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::Check;

use super::descriptor::{Source, Tracker};
use crate::{
    analysis::{Access, Path, chain_shape, pointer_class},
    emit::{At, Context, Remedy},
    record::Report,
};

pub(super) fn run(context: &mut Context<'_>) {
    let checks = [
        Check::DescriptorIndex,
        Check::Descriptor,
        Check::ArrayBounds,
        Check::BufferBounds,
    ];
    if !checks.into_iter().any(|check| context.is_on(check)) {
        return;
    }
    let mut memory = Memory::new(context);
    for instruction in context.program.instructions() {
        memory.instruction(context, instruction);
    }
    memory
        .descriptors
        .inspect(|descriptors| descriptors.finish(context));
}

/// One use of a pointer or of a descriptor.
#[derive(Clone, Copy)]
struct Use<'a, 'm> {
    inst: Inst,
    path: &'a Path,
    /// `None` for a use that moves no memory that is known here, such as sampling.
    access: Option<&'a Access<'m>>,
}

impl Use<'_, '_> {
    fn phrase(self) -> &'static str {
        self.access.map_or("use of", |access| access.kind.phrase())
    }

    /// Only a plain read can go to another element without harm. A storage buffer's range may be
    /// empty, and a physical pointer's value can be seen, so those have no safe index either.
    fn remedy(self, module: &Module) -> Remedy {
        match self.access {
            None => Remedy::Zero,
            Some(access) if access.instruction.op() != Op::Load => Remedy::Skip,
            _ if self.path.class == StorageClass::PhysicalStorageBuffer => Remedy::Skip,
            _ if buffer_bounds::is_storage_buffer(module, self.path) => Remedy::Skip,
            _ => Remedy::Zero,
        }
    }
}

/// A condition, and what to say if it does not hold.
struct Test {
    valid: Id,
    report: Report,
}

/// The operands that decide a test, so that one which repeats an earlier test can be recognised.
type TestKey = (Check, SmallVec<[u32; 8]>);

struct Memory<'m> {
    /// Present where the host tracks descriptors.
    descriptors: Option<Tracker<'m>>,
    indices: indices::Indices,
    lengths: lengths::Lengths,
    calls: calls::Calls,
    /// The latest place at which each test was made, with its outcome unless a failure is legal.
    tested: FxHashMap<TestKey, (Inst, Option<Id>)>,
    last_parts: FxHashMap<Inst, Id>,
    /// The results of access chains and the descriptors loaded so far, for finding their other uses.
    followed: Vec<bool>,
}

impl<'m> Memory<'m> {
    fn new(context: &mut Context<'m>) -> Self {
        let wants_descriptors =
            context.is_on(Check::Descriptor) || context.is_on(Check::BufferBounds);
        let descriptors = context
            .options
            .descriptors
            .as_ref()
            .filter(|_| wants_descriptors);
        let mut memory = Self {
            descriptors: descriptors.map(|descriptors| Tracker::new(context, descriptors)),
            indices: indices::Indices::default(),
            lengths: lengths::Lengths::default(),
            calls: calls::Calls::new(context),
            tested: FxHashMap::default(),
            last_parts: descriptors
                .map(|_| vectors::last_parts(context.program))
                .unwrap_or_default(),
            followed: Vec::new(),
        };
        memory
            .calls
            .parameters()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| memory.follow(Some(id)));
        if memory.descriptors.is_some() {
            let input = context.input;
            let parameters = context
                .program
                .functions
                .iter()
                .flat_map(|&function| input.parameters(function));
            let globals = input
                .section(Section::Globals)
                .filter_map(Instruction::result);
            let is_descriptor = |&id: &Id| {
                is_handle(input.ty(input.type_of(id)))
                    || pointer_class(input, id).is_some_and(|class| !is_never_a_buffer(class))
            };
            parameters
                .chain(globals)
                .filter(is_descriptor)
                .for_each(|id| memory.follow(Some(id)));
        }
        memory
    }

    fn instruction(&mut self, context: &mut Context<'m>, instruction: Instruction<'m>) {
        let input = context.input;
        let result_is = |test: fn(Type<'_>) -> bool| {
            instruction
                .result_type()
                .is_some_and(|ty| test(input.ty(ty)))
        };
        match instruction.op() {
            Op::CopyObject if !self.is_followed(instruction.id(0)) => {}
            op if chain_shape(op).is_some() => self.follow(instruction.result()),
            Op::SampledImage | Op::Image | Op::ImageTexelPointer | Op::BufferPointerEXT => {
                self.follow(instruction.result())
            }
            // Compilers load a descriptor ahead of the branch that decides whether it is used.
            Op::Load if result_is(is_handle) => self.follow(instruction.result()),
            Op::FunctionCall => {
                self.call(context, instruction);
                self.follow(instruction.result().filter(|_| result_is(is_handle)));
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                array_bounds::vector(context, instruction)
            }
            _ => {
                self.follow(
                    instruction
                        .result()
                        .filter(|_| self.descriptors.is_some() && result_is(is_handle)),
                );
                let accesses = Access::of(input, instruction);
                for access in &accesses {
                    self.operand(context, instruction.inst(), access.pointer, Some(access));
                }
                if instruction.ids_from(0).any(|id| {
                    self.is_followed(id) && accesses.iter().all(|access| access.pointer != id)
                }) {
                    self.other_uses(context, instruction, &accesses);
                }
            }
        }
    }

    fn other_uses(
        &mut self,
        context: &mut Context<'_>,
        instruction: Instruction<'_>,
        accesses: &[Access<'_>],
    ) {
        let inst = instruction.inst();
        if context.input.is_debug(inst) {
            return;
        }
        for id in instruction.id_operands().map(|index| instruction.id(index)) {
            match instruction.op() {
                _ if !self.is_followed(id)
                    || accesses.iter().any(|access| access.pointer == id) => {}
                Op::ConvertPtrToU | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {}
                Op::Phi | Op::Select | Op::Store | Op::ReturnValue | Op::Bitcast => {
                    indices::escape(context, inst, id)
                }
                Op::CompositeConstruct | Op::CompositeInsert => indices::escape(context, inst, id),
                // A printf shows a pointer and does not follow it.
                Op::ExtInst if context.module.is_removed(inst) => {}
                _ => self.operand(context, inst, id, None),
            }
        }
    }

    fn operand(
        &mut self,
        context: &mut Context<'_>,
        inst: Inst,
        id: Id,
        access: Option<&Access<'_>>,
    ) {
        let input = context.input;
        if !self.is_followed(id)
            && input
                .pointee_of(id)
                .is_some_and(|(class, _)| is_never_a_buffer(class))
        {
            return;
        }
        let sources = sources(input, id);
        // A heap ends where its descriptors do, and that is the finding to give.
        let has_heaps = context
            .options
            .descriptors
            .as_ref()
            .is_some_and(|descriptors| descriptors.heaps.is_some());
        if let Some(descriptors) = self.descriptors.as_mut().filter(|_| has_heaps) {
            descriptors.check(context, inst, &sources, access);
        }
        for source in &sources {
            self.check_descriptor_index(&mut context.before(inst), inst, source, access);
        }
        if let Some(descriptors) = self.descriptors.as_mut().filter(|_| !has_heaps) {
            descriptors.check(context, inst, &sources, access);
        }
        for path in sources.iter().flatten() {
            self.check_element(&mut context.before(inst), Use { inst, path, access });
        }
    }

    /// No descriptor is sure to be valid, so the use of a bad one is branched over.
    fn check_descriptor_index(
        &mut self,
        at: &mut At<'_, '_>,
        inst: Inst,
        source: &Source,
        access: Option<&Access<'_>>,
    ) {
        let path = match source {
            Ok(path) => path,
            &Err(parameter) => return self.calls.check(at, inst, parameter, Remedy::Skip),
        };
        let used = Use { inst, path, access };
        let is_descriptor =
            path.class == StorageClass::UniformConstant || !is_never_a_buffer(path.class);
        let remedy = if is_descriptor {
            Remedy::Skip
        } else {
            used.remedy(at.input)
        };
        self.calls.check(at, inst, path.root, remedy);
        self.check_indices(at, used, 0..path.descriptor().iter().len(), Remedy::Skip);
    }

    fn check_indices(
        &mut self,
        at: &mut At<'_, '_>,
        used: Use<'_, '_>,
        steps: Range<usize>,
        remedy: Remedy,
    ) {
        for (step, check) in indices::unproven(at, used, steps) {
            let key = (check, indices::key(at, used, step));
            // Drivers may fetch a descriptor ahead of the guard, so its index stays in range too.
            if remedy == Remedy::Zero || check == Check::DescriptorIndex {
                self.indices.clamp(at, used.path, step);
            }
            self.apply(at, used.inst, key, remedy, |memory, at| {
                Some(memory.indices.test(at, used, step))
            });
        }
    }

    fn check_element(&mut self, at: &mut At<'_, '_>, used: Use<'_, '_>) {
        let remedy = used.remedy(at.input);
        self.check_indices(
            at,
            used,
            used.path.descriptor().iter().len()..used.path.steps.len(),
            remedy,
        );
        if let Some(key) = array_bounds::spread_key(at, used) {
            self.apply(at, used.inst, key, remedy, |_, at| {
                array_bounds::spread(at, used)
            });
        }
        let last_part = self
            .last_parts
            .get(&used.inst)
            .filter(|_| !buffer_bounds::is_storage_buffer(at.input, used.path));
        let whole = last_part.and_then(|&pointer| Path::trace(at.input, pointer));
        let used = Use {
            path: whole.as_ref().unwrap_or(used.path),
            ..used
        };
        if let Some(key) = buffer_bounds::key(at, used) {
            self.apply(at, used.inst, key, Remedy::Skip, |memory, at| {
                memory.buffer_test(at, used)
            });
        }
    }

    /// Makes a test, unless the same one has always been made before: an invocation reports only
    /// its first failure, so the earlier outcome is all that the guard needs.
    fn apply(
        &mut self,
        at: &mut At<'_, '_>,
        inst: Inst,
        key: TestKey,
        remedy: Remedy,
        test: impl FnOnce(&mut Self, &mut At<'_, '_>) -> Option<Test>,
    ) {
        let check = key.0;
        let repeats = |&&(earlier, _): &&(Inst, Option<Id>)| {
            !at.options.eager && at.program.ranges.precedes(earlier, inst)
        };
        if let Some(&(_, valid)) = self.tested.get(&key).filter(repeats) {
            at.proven(check);
            valid.inspect(|&valid| at.guard(inst, valid, remedy));
        } else if let Some(Test { valid, report }) = test(self, at) {
            self.tested
                .insert(key, (inst, (!at.is_legal(&report)).then_some(valid)));
            at.protect(valid, remedy, report);
        }
    }

    fn follow(&mut self, id: Option<Id>) {
        let Some(Id(id)) = id else { return };
        self.followed
            .resize(self.followed.len().max(id as usize + 1), false);
        self.followed[id as usize] = true;
    }

    fn is_followed(&self, id: Id) -> bool {
        self.followed.get(id.0 as usize) == Some(&true)
    }
}

/// The paths behind a pointer or a handle, or else the values that a handle comes from.
fn sources(module: &Module, id: Id) -> SmallVec<[Source; 2]> {
    match module.ty(module.type_of(id)) {
        Type::Pointer { class, .. } if class != StorageClass::Image => {
            let mut paths = SmallVec::new();
            if let Some(path) = Path::trace(module, id) {
                paths.push(Ok(path));
            }
            paths
        }
        ty if is_handle(ty) || matches!(ty, Type::Pointer { .. }) => Path::of_handle(module, id),
        _ => SmallVec::new(),
    }
}

fn is_handle(ty: Type<'_>) -> bool {
    matches!(
        ty,
        Type::Image(_) | Type::SampledImage { .. } | Type::Sampler | Type::AccelerationStructure
    )
}

fn is_never_a_buffer(class: StorageClass) -> bool {
    !matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform)
}
