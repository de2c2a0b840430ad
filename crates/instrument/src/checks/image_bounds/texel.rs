//! The instructions that reach one texel by integer coordinates.

use spv_instrument_ir::{
    Id, ImageType, Instruction, Module, Type,
    spirv::{Dim, ImageOperands, Op, StorageClass},
};

use crate::analysis::{Access, AccessKind, pointer_class};

/// Where an access gets its image.
#[derive(Clone, Copy)]
pub(crate) enum Image {
    Value(Id),
    /// The operand of this `OpImageTexelPointer`.
    Pointer {
        pointer: Id,
        texel: Id,
    },
}

pub(crate) struct Texel {
    pub phrase: &'static str,
    pub image: Image,
    pub ty: ImageType,
    pub coordinate: Id,
    pub offset: Option<Id>,
    pub level: Option<Id>,
    pub sample: Option<Id>,
}

impl Texel {
    pub fn is_access(module: &Module, inst: Instruction<'_>) -> bool {
        match inst.op() {
            Op::ImageFetch | Op::ImageSparseFetch | Op::ImageRead | Op::ImageSparseRead => true,
            Op::ImageWrite => true,
            Op::Load | Op::Store | Op::ExtInst => false,
            _ => (Access::of(module, inst).iter())
                .any(|access| pointer_class(module, access.pointer) == Some(StorageClass::Image)),
        }
    }

    /// Gives `None` for an atomic whose texel pointer cannot be traced.
    pub fn of(module: &Module, inst: Instruction<'_>) -> Option<Self> {
        let (phrase, mask_at) = match inst.op() {
            Op::ImageFetch | Op::ImageSparseFetch => ("fetch of", 2),
            Op::ImageRead | Op::ImageSparseRead => (AccessKind::Read.phrase(), 2),
            Op::ImageWrite => (AccessKind::Write.phrase(), 3),
            _ => return Self::of_atomic(module, inst.id(0)),
        };
        let mask = inst.literal(mask_at);
        let operand = |wanted: ImageOperands| {
            let earlier = mask & (wanted.bits() - 1);
            // Grad alone takes two words.
            let words = earlier.count_ones() + (earlier & ImageOperands::GRAD.bits()).count_ones();
            (mask & wanted.bits() != 0).then(|| inst.id(mask_at + 1 + words as usize))
        };
        Some(Self {
            phrase,
            image: Image::Value(inst.id(0)),
            ty: image_type(module, module.type_of(inst.id(0)))?,
            coordinate: inst.id(1),
            offset: operand(ImageOperands::CONST_OFFSET).or(operand(ImageOperands::OFFSET)),
            level: operand(ImageOperands::LOD),
            sample: operand(ImageOperands::SAMPLE),
        })
    }

    fn of_atomic(module: &Module, texel: Id) -> Option<Self> {
        let copies = std::iter::successors(module.def(texel), |copy| {
            module
                .def(copy.id(0))
                .filter(|_| copy.op() == Op::CopyObject)
        });
        let def = copies
            .take(16)
            .find(|def| def.op() == Op::ImageTexelPointer)?;
        let ty = image_type(module, module.pointee_of(def.id(0))?.1)?;
        Some(Self {
            phrase: AccessKind::Atomic.phrase(),
            image: Image::Pointer {
                pointer: def.id(0),
                texel,
            },
            ty,
            coordinate: def.id(1),
            offset: None,
            level: None,
            sample: ty.multisampled.then(|| def.id(2)),
        })
    }

    /// The number of coordinates before the layer. Attachments have none that can be wrong.
    pub fn dimensions(&self) -> Option<usize> {
        match self.ty.dim {
            Dim::Dim1D | Dim::DimBuffer => Some(1),
            Dim::Dim2D | Dim::DimRect | Dim::DimCube => Some(2),
            Dim::Dim3D => Some(3),
            _ => None,
        }
    }

    /// Whether the image's size is asked for level by level.
    pub fn has_levels(&self) -> bool {
        let is_flat = matches!(self.ty.dim, Dim::DimBuffer | Dim::DimRect);
        !(is_flat || self.ty.storage || self.ty.multisampled)
    }
}

fn image_type(module: &Module, ty: Id) -> Option<ImageType> {
    match module.ty(ty) {
        Type::Image(image) => Some(image),
        _ => None,
    }
}
