//! What an instruction needs of the descriptors that it uses.

use spv_instrument_ir::{
    Id, ImageType, Instruction, Module, Scalar, Type,
    spirv::{Decoration, Dim, ImageOperands, Op, StorageClass},
};
use spv_instrument_report::descriptor::Traits;

use crate::analysis::{Access, AccessKind};

/// What an instruction does with an image.
#[derive(Clone, Copy, Default)]
pub(super) struct Operation {
    /// Whether it reads or writes texels, and does not just ask about them.
    reaches_texels: bool,
    is_atomic: bool,
    /// `None` where it uses no sampler to get a texel, or else whether it compares depths.
    compares: Option<bool>,
    /// Whether the sampler's filters apply.
    pub filters: bool,
    operands: u32,
}

impl Operation {
    pub fn of(instruction: Instruction<'_>, access: Option<&Access<'_>>) -> Self {
        use Op::*;
        let (operands_at, compares, filters) = match instruction.op() {
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSparseSampleImplicitLod
            | ImageSparseSampleExplicitLod => (2, Some(false), true),
            ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageSparseSampleDrefImplicitLod
            | ImageSparseSampleDrefExplicitLod => (3, Some(true), true),
            ImageGather | ImageSparseGather => (3, Some(false), false),
            ImageDrefGather | ImageSparseDrefGather => (3, Some(true), false),
            ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead => (2, None, false),
            ImageWrite => (3, None, false),
            _ => {
                let is_atomic = access.is_some_and(|access| access.kind == AccessKind::Atomic);
                return Self {
                    reaches_texels: is_atomic,
                    is_atomic,
                    ..Self::default()
                };
            }
        };
        Self {
            reaches_texels: true,
            is_atomic: false,
            compares,
            filters,
            operands: instruction.literal(operands_at),
        }
    }

    /// The traits that a descriptor of this shape must have.
    pub fn needs(self, module: &Module, shape: Shape) -> Traits {
        Traits::PLACED
            | match shape {
                Shape::UniformBuffer => Traits::UNIFORM_BUFFER,
                Shape::StorageBuffer => Traits::STORAGE_BUFFER,
                Shape::Sampler => Traits::SAMPLER,
                Shape::Structure => Traits::STRUCTURE,
                Shape::Image(image) => self.image_needs(module, image),
                Shape::Combined(image) => self.image_needs(module, image) | Traits::SAMPLER,
            }
    }

    /// The trait without which the sampler gives an undefined value, if it matters.
    pub fn comparison(self) -> Option<Traits> {
        self.compares.map(|compares| {
            if compares {
                Traits::COMPARES
            } else {
                Traits::DOES_NOT_COMPARE
            }
        })
    }

    fn image_needs(self, module: &Module, image: ImageType) -> Traits {
        let kind = match (image.dim, image.storage) {
            (Dim::DimSubpassData, _) => Traits::INPUT_ATTACHMENT,
            (Dim::DimBuffer, true) => Traits::STORAGE_TEXELS,
            (Dim::DimBuffer, false) => Traits::UNIFORM_TEXELS,
            (_, true) => Traits::STORAGE_IMAGE,
            (_, false) => Traits::SAMPLED_IMAGE,
        };
        let texels = view_type(image)
            | self.numeric_type(module, image.sampled_type)
            | Traits::DEPTH_COMPARISON.only_if(self.compares == Some(true))
            | Traits::ATOMICS.only_if(self.is_atomic);
        kind | texels.only_if(self.reaches_texels)
    }

    fn numeric_type(self, module: &Module, sampled_type: Id) -> Traits {
        let has = |operand: ImageOperands| self.operands & operand.bits() != 0;
        let Some((scalar, _)) = module.components(sampled_type) else {
            return Traits::NONE;
        };
        let class = match scalar {
            Scalar::Int { signed, .. }
                if has(ImageOperands::SIGN_EXTEND)
                    || signed && !has(ImageOperands::ZERO_EXTEND) =>
            {
                Traits::SIGNED
            }
            Scalar::Int { .. } => Traits::UNSIGNED,
            _ => Traits::FLOAT,
        };
        class
            | if scalar.width() == 64 {
                Traits::BITS_64
            } else {
                Traits::BITS_32
            }
    }
}

/// An input attachment's view has its framebuffer's layers, and may stand in for a multisampled one.
fn view_type(image: ImageType) -> Traits {
    let dim = match image.dim {
        Dim::Dim1D => Traits::DIM_1D,
        Dim::Dim2D => Traits::DIM_2D,
        Dim::Dim3D => Traits::DIM_3D,
        Dim::DimCube => Traits::CUBE,
        _ => return Traits::NONE,
    };
    let layers = if image.arrayed {
        Traits::ARRAYED
    } else {
        Traits::NOT_ARRAYED
    };
    dim | layers
        | if image.multisampled {
            Traits::MULTISAMPLED
        } else {
            Traits::ONE_SAMPLE
        }
}

/// What a shader takes a descriptor for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    UniformBuffer,
    StorageBuffer,
    Sampler,
    Structure,
    Image(ImageType),
    Combined(ImageType),
}

impl Shape {
    /// The shape of a handle's type.
    pub fn of_handle(module: &Module, ty: Id) -> Option<Self> {
        match module.ty(ty) {
            Type::Sampler => Some(Self::Sampler),
            Type::AccelerationStructure => Some(Self::Structure),
            Type::Image(image) => Some(Self::Image(image)),
            Type::SampledImage { image } => match module.ty(image) {
                // Older compilers give a uniform texel buffer a sampled image's type.
                Type::Image(image) if image.dim == Dim::DimBuffer => Some(Self::Image(image)),
                Type::Image(image) => Some(Self::Combined(image)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The shape of a buffer in `class`. `block` is its type, or that of a part of it.
    pub fn of_buffer(module: &Module, class: StorageClass, block: Id) -> Option<Self> {
        match class {
            StorageClass::Uniform
                if module.decoration(block, Decoration::BufferBlock).is_none() =>
            {
                Some(Self::UniformBuffer)
            }
            StorageClass::Uniform | StorageClass::StorageBuffer => Some(Self::StorageBuffer),
            _ => None,
        }
    }

    pub fn has_sampler(self) -> bool {
        matches!(self, Self::Sampler | Self::Combined(_))
    }
}
