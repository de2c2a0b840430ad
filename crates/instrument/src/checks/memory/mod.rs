//! The checks on the way to a variable's element: `descriptor-index`, `array-bounds` and
//! `buffer-bounds`. They share one walk, since one access can need all three.

mod array_bounds;
mod buffer_bounds;
mod calls;
mod descriptor_index;
mod indices;
mod lengths;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Type,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::Check;

use crate::{
    analysis::{Access, Path, chain_shape},
    emit::{At, Context, Remedy},
    record::Report,
};

pub(super) fn run(context: &mut Context<'_>) {
    let checks = [
        Check::DescriptorIndex,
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

struct Memory {
    indices: indices::Indices,
    lengths: lengths::Lengths,
    calls: calls::Calls,
    /// The latest place at which each test was made, with its outcome.
    tested: FxHashMap<TestKey, (Inst, Id)>,
    /// The results of access chains and the descriptors loaded so far, for finding their other uses.
    followed: Vec<bool>,
}

impl Memory {
    fn new(context: &mut Context<'_>) -> Self {
        let mut memory = Self {
            indices: indices::Indices::default(),
            lengths: lengths::Lengths::default(),
            calls: calls::Calls::new(context),
            tested: FxHashMap::default(),
            followed: Vec::new(),
        };
        memory
            .calls
            .parameters()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| memory.follow(Some(id)));
        memory
    }

    fn instruction<'m>(&mut self, context: &mut Context<'m>, instruction: Instruction<'m>) {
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
            Op::FunctionCall => self.call(context, instruction),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                array_bounds::vector(context, instruction)
            }
            _ => {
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
        for source in &sources(input, id) {
            let mut at = context.before(inst);
            match *source {
                Ok(ref path) => self.check(&mut at, Use { inst, path, access }),
                Err(parameter) => {
                    let remedy = if access.is_some() {
                        Remedy::Skip
                    } else {
                        Remedy::Zero
                    };
                    self.calls.check(&mut at, inst, parameter, remedy);
                }
            }
        }
    }

    fn check(&mut self, at: &mut At<'_, '_>, used: Use<'_, '_>) {
        let remedy = used.remedy(at.input);
        self.calls.check(at, used.inst, used.path.root, remedy);
        for (step, check) in indices::unproven(at, used) {
            let key = (check, indices::key(at, used, step));
            if remedy == Remedy::Zero || check == Check::DescriptorIndex {
                self.indices.clamp(at, used.path, step);
            }
            self.apply(at, used.inst, key, remedy, |memory, at| {
                Some(memory.indices.test(at, used, step))
            });
        }
        if let Some(key) = array_bounds::spread_key(at, used) {
            self.apply(at, used.inst, key, remedy, |_, at| {
                array_bounds::spread(at, used)
            });
        }
        if let Some(key) = buffer_bounds::key(at, used) {
            self.apply(at, used.inst, key, remedy, |memory, at| {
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
        let repeats = |&&(earlier, _): &&(Inst, Id)| {
            !at.options.eager && at.program.ranges.precedes(earlier, inst)
        };
        if let Some(&(_, valid)) = self.tested.get(&key).filter(repeats) {
            at.proven(check);
            if !at.options.legal.contains(check) {
                at.guard(inst, valid, remedy);
            }
        } else if let Some(Test { valid, report }) = test(self, at) {
            at.protect(valid, remedy, report);
            self.tested.insert(key, (inst, valid));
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
fn sources(module: &Module, id: Id) -> SmallVec<[Result<Path, Id>; 2]> {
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
