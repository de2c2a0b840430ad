//! The instructions through which floats leave an invocation.

use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Type,
    spirv::{ImageFormat, Op, StorageClass},
};

use super::{CHECK, floats::Floats, origins::Origins};
use crate::checks::sanitizers::element_name;
use crate::{
    analysis::{Access, ElementName, Path},
    emit::{At, Context, classify_constant},
};

pub(super) struct Write {
    pub inst: Inst,
    pub name: ElementName,
    /// Where it goes, unless that is an image.
    pub path: Option<Path>,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Value(Id),
    /// What a copy's source points to.
    Behind(Id),
    /// A texel, of which the image's format keeps the first `channels`.
    Texel {
        texel: Id,
        channels: u32,
    },
}

impl Write {
    /// The writes that need a test. The others are counted as proven, or listed as skipped.
    pub fn find_all(context: &mut Context<'_>, floats: &mut Floats<'_>) -> Vec<Self> {
        let (input, mut writes) = (context.input, Vec::new());
        for instruction in context.program.instructions() {
            let found =
                Self::of_image(input, instruction).or_else(|| Self::of_pointer(input, instruction));
            let Some((write, ty)) = found.filter(|&(_, ty)| floats.count(ty) > 0) else {
                continue;
            };
            match write.source {
                _ if floats.count(ty) > Floats::MAX_PARTS => {
                    context.skip(
                        CHECK,
                        write.inst,
                        "the value is a cooperative matrix or vector, or too large to test part by part",
                    );
                }
                Source::Behind(source) if !is_safe_to_load(context, write.inst, source) => {
                    context.skip(CHECK, write.inst, "the value goes from memory to memory");
                }
                Source::Value(value) | Source::Texel { texel: value, .. }
                    if matches!(classify_constant(input, value), Some([false, _]))
                        || input.def(value).is_some_and(|def| def.op() == Op::Undef) =>
                {
                    context.proven(CHECK);
                }
                _ => writes.push(write),
            }
        }
        writes
    }

    /// The value that is written, and its origin.
    pub fn value(&self, at: &mut At<'_, '_>, origins: &mut Origins<'_>) -> (Id, Id) {
        match self.source {
            Source::Value(value) => (value, origins.of(at, value, self.inst)),
            Source::Behind(pointer) => (at.load(pointer), origins.behind(at, pointer)),
            Source::Texel { texel, channels } => (
                first_components(at, texel, channels),
                origins.of(at, texel, self.inst),
            ),
        }
    }

    fn of_pointer(input: &Module, instruction: Instruction<'_>) -> Option<(Self, Id)> {
        use StorageClass::{Image, Output, PhysicalStorageBuffer, StorageBuffer, Uniform};
        let stored = |index| {
            let value = instruction.id(index);
            (Source::Value(value), input.type_of(value))
        };
        let (source, ty) = match instruction.op() {
            Op::AtomicStore | Op::AtomicExchange | Op::AtomicFAddEXT => stored(3),
            Op::CooperativeVectorStoreNV => stored(2),
            Op::Store
            | Op::CooperativeMatrixStoreKHR
            | Op::CooperativeMatrixStoreNV
            | Op::CooperativeMatrixStoreTensorNV => stored(1),
            Op::CopyMemory => {
                let read = *Access::of(input, instruction).first()?;
                (Source::Behind(read.pointer), read.ty)
            }
            _ => return None,
        };
        let path = Path::trace(input, instruction.id(0))?;
        matches!(
            path.class,
            Output | StorageBuffer | Uniform | PhysicalStorageBuffer | Image
        )
        .then(|| {
            let write = Self {
                inst: instruction.inst(),
                name: element_name(input, &path),
                path: Some(path),
                source,
            };
            (write, ty)
        })
    }

    fn of_image(input: &Module, instruction: Instruction<'_>) -> Option<(Self, Id)> {
        let (image, texel) =
            (instruction.op() == Op::ImageWrite).then(|| (instruction.id(0), instruction.id(2)))?;
        let Type::Image(ty) = input.ty(input.type_of(image)) else {
            return None;
        };
        let mut name = ElementName::default();
        match Path::of_handle(input, image).first() {
            Some(Ok(path)) => name = element_name(input, path),
            _ => name.text.push_str("an image"),
        }
        let channels = channels(ty.format);
        let write = Self {
            inst: instruction.inst(),
            name,
            path: None,
            source: Source::Texel { texel, channels },
        };
        Some((write, input.type_of(texel)))
    }
}

fn is_safe_to_load(context: &mut Context<'_>, inst: Inst, pointer: Id) -> bool {
    let valid = context.before(inst).valid_so_far(inst);
    let class = context.input.pointee_of(pointer).map(|(class, _)| class);
    context.module.constant(valid) == Some(1)
        && class.is_some_and(|class| class != StorageClass::PhysicalStorageBuffer)
}

fn channels(format: ImageFormat) -> u32 {
    use ImageFormat as F;
    match format {
        F::R32f | F::R16f | F::R16 | F::R8 | F::R16Snorm | F::R8Snorm => 1,
        F::Rg32f | F::Rg16f | F::Rg16 | F::Rg8 | F::Rg16Snorm | F::Rg8Snorm => 2,
        F::R11fG11fB10f => 3,
        _ => 4,
    }
}

fn first_components(at: &mut At<'_, '_>, vector: Id, count: u32) -> Id {
    match at.input.ty(at.input.type_of(vector)) {
        Type::Vector { component, .. } if count == 1 => at.extract(component, vector, 0),
        Type::Vector {
            component,
            count: all,
        } if count < all => {
            let ty = at.module.vector_type(component, count);
            let operands: Vec<_> = [vector.0; 2].into_iter().chain(0..count).collect();
            at.cursor().value_of_words(Op::VectorShuffle, ty, &operands)
        }
        _ => vector,
    }
}
