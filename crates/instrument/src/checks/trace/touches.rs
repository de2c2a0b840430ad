//! The instructions that touch buffers and images, and what they do there.

use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Placed, Type,
    spirv::{Decoration, Dim, MemoryAccess, Op, StorageClass},
};
use spv_instrument_report::{
    Check, Stage,
    trace::{Operation, Target},
};

use super::leading_check;
use crate::{
    analysis::{Access, AccessKind, Leaves, Path, StepKind, pointer_class},
    checks::{
        image_bounds::{Image, Texel},
        vertex_fetch,
    },
    emit::Context,
};

const BUFFER_CLASSES: [StorageClass; 3] = [
    StorageClass::StorageBuffer,
    StorageClass::Uniform,
    StorageClass::PhysicalStorageBuffer,
];
const MAX_SCALARS: u32 = 4096;

pub(super) struct Touch {
    pub inst: Inst,
    pub target: Target,
    pub operation: Operation,
    pub way: Way,
    /// Its variable or, by address, its pointer's type. Accesses with different owners seldom meet.
    pub owner: Id,
    /// Whether many invocations read the same place, which no shader of the command writes.
    pub is_shared: bool,
    /// Whether other invocations' writes can reach it within the command.
    pub is_coherent: bool,
    pub pieces: Vec<(u32, u32)>,
    /// Empty where they are too many for a mask.
    pub scalars: Vec<(u32, u32)>,
    pub loaded: Option<Id>,
    pub stored: Option<Id>,
}

pub(super) enum Way {
    Pointer(Id, Path),
    Texel(Texel, Result<Path, Id>),
    Fetch,
}

impl Touch {
    pub fn is_in_buffer(&self) -> bool {
        matches!(
            self.target,
            Target::Buffer | Target::Address | Target::TexelBuffer
        )
    }

    pub fn skip(&self, context: &mut Context<'_>, reason: &str) {
        skip(
            context,
            self.inst,
            self.operation.writes() && self.is_in_buffer(),
            reason,
        );
    }
}

fn skip(context: &mut Context<'_>, inst: Inst, writes_buffer: bool, reason: &str) {
    context.skip(leading_check(context), inst, reason);
    context.manifest.trace.has_unseen_writes |= writes_buffer;
}

fn buffer_accesses<'m>(
    input: &Module,
    instruction: Instruction<'m>,
) -> impl Iterator<Item = Access<'m>> {
    let is_in_buffer = |access: &Access<'_>| {
        pointer_class(input, access.pointer).is_some_and(|class| BUFFER_CLASSES.contains(&class))
    };
    Access::of(input, instruction)
        .into_iter()
        .filter(is_in_buffer)
}

pub(super) fn skip_without_host(context: &mut Context<'_>) {
    let input = context.input;
    let first = context
        .program
        .instructions()
        .find(|&inst| buffer_accesses(input, inst).next().is_some());
    if let Some(first) = first.filter(|_| context.is_on(Check::BufferRace)) {
        context.skip(
            Check::BufferRace,
            first.inst(),
            "only the layer and `run` see the barriers between commands",
        );
    }
}

pub(super) fn find(context: &mut Context<'_>) -> Vec<Touch> {
    let (program, input, mut touches) = (context.program, context.input, Vec::new());
    let (leaves, finds_races) = (Leaves::new(input), context.is_on(Check::BufferRace));
    for inst in BUFFER_CLASSES
        .into_iter()
        .flat_map(|class| program.vector_accesses(class))
    {
        skip(
            context,
            inst,
            true,
            "the extent of a cooperative vector is not known",
        );
    }
    for instruction in program.instructions() {
        for access in buffer_accesses(input, instruction) {
            match through_pointer(input, &leaves, &access) {
                Ok(touch) => touches.push(touch),
                Err(reason) => skip(
                    context,
                    instruction.inst(),
                    access.kind != AccessKind::Read,
                    reason,
                ),
            }
        }
        if Texel::is_access(input, instruction) {
            match Texel::of(input, instruction) {
                Some(texel) => touches.extend(
                    of_texel(input, instruction, texel)
                        .filter(|touch| finds_races || touch.is_in_buffer()),
                ),
                None => skip(
                    context,
                    instruction.inst(),
                    true,
                    "the texel pointer cannot be traced to its image",
                ),
            }
        }
    }
    // A pair of these sets some bits of a word and keeps the others, which is no use of them.
    if touches
        .iter()
        .any(|touch| input.get(touch.inst).op() == Op::AtomicAnd)
    {
        let is_bitwise = |touch: &&mut Touch| {
            matches!(
                input.get(touch.inst).op(),
                Op::AtomicAnd | Op::AtomicOr | Op::AtomicXor
            )
        };
        touches
            .iter_mut()
            .filter(is_bitwise)
            .for_each(|touch| touch.operation = Operation::AtomicWrite);
    }
    for entry in program
        .entries()
        .filter(|entry| finds_races && entry.stage == Stage::Vertex)
    {
        let Some(first) = vertex_fetch::list_inputs(context, entry).into_iter().next() else {
            continue;
        };
        let inst = vertex_fetch::first_use(context, entry, &first);
        let targets = [Target::Vertices, Target::Instances]
            .into_iter()
            .take(1 + usize::from(context.options.per_instance_inputs));
        touches.extend(targets.map(|target| Touch {
            is_shared: true,
            ..bare(inst, target, Operation::Read, Way::Fetch)
        }));
    }
    touches
}

fn bare(inst: Inst, target: Target, operation: Operation, way: Way) -> Touch {
    Touch {
        inst,
        target,
        operation,
        way,
        owner: Id::default(),
        is_shared: false,
        is_coherent: false,
        pieces: vec![(0, 1)],
        scalars: vec![(0, 1)],
        loaded: None,
        stored: None,
    }
}

fn atomic_operation(op: Op) -> Operation {
    match op {
        Op::AtomicLoad => Operation::AtomicRead,
        Op::AtomicStore | Op::AtomicExchange => Operation::AtomicWrite,
        _ => Operation::AtomicUpdate,
    }
}

fn through_pointer(
    input: &Module,
    leaves: &Leaves<'_>,
    access: &Access<'_>,
) -> Result<Touch, &'static str> {
    let (instruction, op) = (access.instruction, access.instruction.op());
    if access.is_spread() {
        return Err("it is a cooperative matrix or a sized copy");
    }
    let path = Path::trace(input, access.pointer).ok_or("its pointer cannot be followed")?;
    let mut scalars = scalars_of(input, leaves, access.placed(&path))
        .ok_or("its type is too large, or has no fixed size")?;
    let mut pieces = scalars.clone();
    pieces.sort_unstable();
    pieces.dedup_by(|next, last| {
        let touches = last.0.saturating_add(last.1) == next.0;
        last.1 += if touches { next.1 } else { 0 };
        touches
    });
    if scalars.len() > u32::BITS as usize {
        scalars.clear();
    }
    let flags = match op {
        Op::Load => instruction.literal(1),
        Op::Store => instruction.literal(2),
        _ => 0,
    };
    let flags = MemoryAccess::from_bits_truncate(flags);
    // Shaders older than atomic loads and stores pass flags through volatile ones.
    let is_volatile =
        flags.contains(MemoryAccess::VOLATILE) || is_decorated(input, &path, Decoration::Volatile);
    let operation = match (access.kind, is_volatile) {
        (AccessKind::Atomic, _) => atomic_operation(op),
        (AccessKind::Read, false) => Operation::Read,
        (AccessKind::Read, true) => Operation::AtomicRead,
        (AccessKind::Write, false) => Operation::Write,
        (AccessKind::Write, true) => Operation::AtomicWrite,
    };
    let (target, owner) = match path.class {
        StorageClass::PhysicalStorageBuffer => (Target::Address, input.type_of(path.root)),
        _ => (Target::Buffer, path.root),
    };
    Ok(Touch {
        owner,
        is_shared: path.class == StorageClass::Uniform
            && input
                .decoration(path.block(input), Decoration::BufferBlock)
                .is_none(),
        is_coherent: flags.contains(MemoryAccess::NON_PRIVATE_POINTER)
            || is_decorated(input, &path, Decoration::Coherent),
        pieces,
        scalars,
        loaded: instruction.result(),
        stored: (op == Op::Store).then(|| instruction.id(1)),
        ..bare(
            instruction.inst(),
            target,
            operation,
            Way::Pointer(access.pointer, path),
        )
    })
}

/// `None` for an attachment.
fn of_texel(input: &Module, instruction: Instruction<'_>, texel: Texel) -> Option<Touch> {
    texel.dimensions()?;
    let (handle, operation) = match (texel.image, instruction.op()) {
        (Image::Pointer { texel, .. }, op) => (texel, atomic_operation(op)),
        (Image::Value(image), Op::ImageWrite) => (image, Operation::Write),
        (Image::Value(image), _) => (image, Operation::Read),
    };
    let source = Path::of_handle(input, handle)
        .into_iter()
        .next()
        .unwrap_or(Err(handle));
    let target = if texel.ty.dim == Dim::DimBuffer {
        Target::TexelBuffer
    } else {
        Target::Image
    };
    Some(Touch {
        owner: source
            .as_ref()
            .map_or_else(|&value| value, |path| path.root),
        is_coherent: source
            .as_ref()
            .is_ok_and(|path| is_decorated(input, path, Decoration::Coherent)),
        loaded: instruction.result(),
        stored: (operation == Operation::Write).then(|| instruction.id(2)),
        ..bare(
            instruction.inst(),
            target,
            operation,
            Way::Texel(texel, source),
        )
    })
}

fn is_decorated(input: &Module, path: &Path, decoration: Decoration) -> bool {
    input.decoration(path.root, decoration).is_some()
        || path.steps.iter().any(|step| match step.kind {
            StepKind::Member(member) => input
                .member_decoration(step.container, member, decoration)
                .is_some(),
            _ => false,
        })
}

/// The offset and bytes of each scalar, in the order of the type.
fn scalars_of(input: &Module, leaves: &Leaves<'_>, placed: Placed) -> Option<Vec<(u32, u32)>> {
    fn add_sizes(input: &Module, leaves: &Leaves<'_>, ty: Id, sizes: &mut Vec<u32>) {
        match (input.ty(ty), leaves.elements(ty)) {
            _ if leaves.count(ty) == Some(0) => {}
            (Type::Struct { members }, _) => members
                .iter()
                .for_each(|&member| add_sizes(input, leaves, Id(member), sizes)),
            (_, Some((element, length))) => {
                (0..length).for_each(|_| add_sizes(input, leaves, element, sizes))
            }
            (Type::Scalar(scalar), _) => sizes.push(scalar.width().div_ceil(8)),
            _ => sizes.push(8),
        }
    }
    leaves
        .count(placed.ty)
        .filter(|count| (1..=MAX_SCALARS).contains(count))?;
    let (mut offsets, mut sizes) = (Vec::new(), Vec::new());
    leaves.offsets(placed, 0, &mut offsets);
    add_sizes(input, leaves, placed.ty, &mut sizes);
    Some(offsets.into_iter().zip(sizes).collect())
}
