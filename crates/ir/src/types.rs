//! Reading types, and making them without duplicates.

use spirv::{Dim, ImageFormat, Op, StorageClass};

use crate::{Id, Instruction, Module, Section, interned::Interned};

/// A boolean or number type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    Int {
        width: u32,
        signed: bool,
    },
    /// An IEEE 754 float.
    Float {
        width: u32,
    },
    /// A float of another encoding, such as bfloat16.
    OtherFloat {
        width: u32,
    },
}

impl Scalar {
    /// Its bits; 32 for a boolean, as drivers store one.
    pub const fn width(self) -> u32 {
        match self {
            Self::Bool => 32,
            Self::Int { width, .. } | Self::Float { width } | Self::OtherFloat { width } => width,
        }
    }
}

/// The operands of `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ImageType {
    pub sampled_type: Id,
    pub dim: Dim,
    pub depth: bool,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Whether it is read and written without a sampler.
    pub storage: bool,
    pub format: ImageFormat,
}

/// The shape of a type. Lengths that are ids can be specialization constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Type<'m> {
    Void,
    Scalar(Scalar),
    Vector {
        component: Id,
        count: u32,
    },
    Matrix {
        column: Id,
        count: u32,
    },
    Array {
        element: Id,
        length: Id,
    },
    RuntimeArray {
        element: Id,
    },
    Struct {
        members: &'m [u32],
    },
    /// `pointee` is `None` for an untyped pointer.
    Pointer {
        class: StorageClass,
        pointee: Option<Id>,
    },
    Image(ImageType),
    SampledImage {
        image: Id,
    },
    Sampler,
    AccelerationStructure,
    CooperativeMatrix {
        component: Id,
        rows: Id,
        columns: Id,
    },
    /// A long or cooperative vector.
    IdVector {
        component: Id,
        count: Id,
    },
    /// Any other type, or an id that is none.
    Other,
}

impl Module {
    /// The shape of the type `id`.
    #[inline(always)]
    pub fn ty(&self, id: Id) -> Type<'_> {
        let Some(def) = self.def(id) else {
            return Type::Other;
        };
        read_type(def).unwrap_or(Type::Other)
    }

    /// The type of the value `id`, or id 0 if it is no value.
    #[inline(always)]
    pub fn type_of(&self, id: Id) -> Id {
        self.def(id)
            .and_then(Instruction::result_type)
            .unwrap_or_default()
    }

    /// The storage class and pointee type of the typed pointer value `id`.
    #[inline]
    pub fn pointee_of(&self, id: Id) -> Option<(StorageClass, Id)> {
        match self.ty(self.type_of(id)) {
            Type::Pointer { class, pointee } => Some((class, pointee?)),
            _ => None,
        }
    }

    /// The component and count of a scalar or vector type.
    #[inline]
    pub fn components(&self, ty: Id) -> Option<(Scalar, u32)> {
        let (component, count) = match self.ty(ty) {
            Type::Vector { component, count } => (component, count),
            _ => (ty, 1),
        };
        match self.ty(component) {
            Type::Scalar(scalar) => Some((scalar, count)),
            _ => None,
        }
    }

    /// The type of the scalar value `id`, or of the vector value's components.
    #[inline]
    pub fn scalar_of(&self, id: Id) -> Option<Scalar> {
        self.components(self.type_of(id)).map(|(scalar, _)| scalar)
    }

    /// The type or constant with these words, which is added if the module lacks it.
    /// Not for structs and arrays, which decorations tell apart: use [`add_global`](Self::add_global).
    #[inline]
    pub fn intern(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        self.interned.get(op, ty, operands).unwrap_or_else(|| {
            let id = self.add_global(op, ty, operands);
            self.interned.insert(op, ty, operands, id);
            id
        })
    }

    /// Adds a type, constant or variable, whether or not the module has its like.
    pub fn add_global(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.fresh_id();
        let ty = ty.map(|ty| ty.0);
        self.insert(
            self.end_of(Section::Globals),
            op,
            &[ty.as_slice(), &[id.0], operands],
        );
        id
    }

    /// Adds a variable outside any function.
    pub fn add_variable(
        &mut self,
        class: StorageClass,
        pointee: Id,
        initializer: Option<Id>,
    ) -> Id {
        if class == StorageClass::StorageBuffer && self.version() < (1, 3) {
            self.require_extension("SPV_KHR_storage_buffer_storage_class");
        }
        let pointer = self.pointer_type(class, pointee);
        let operands = [class as u32, initializer.unwrap_or_default().0];
        self.add_global(
            Op::Variable,
            Some(pointer),
            &operands[..1 + usize::from(initializer.is_some())],
        )
    }

    /// `void`.
    pub fn void_type(&mut self) -> Id {
        self.intern(Op::TypeVoid, None, &[])
    }

    /// `bool`.
    #[inline]
    pub fn bool_type(&mut self) -> Id {
        self.intern(Op::TypeBool, None, &[])
    }

    /// The 32-bit unsigned integer.
    #[inline]
    pub fn uint_type(&mut self) -> Id {
        self.int_type(32, false)
    }

    /// An integer type. The caller sees to the capability for its width.
    #[inline]
    pub fn int_type(&mut self, width: u32, signed: bool) -> Id {
        self.intern(Op::TypeInt, None, &[width, signed.into()])
    }

    /// An IEEE 754 float type. The caller sees to the capability for its width.
    pub fn float_type(&mut self, width: u32) -> Id {
        self.intern(Op::TypeFloat, None, &[width])
    }

    /// A vector of `count` components, or the component itself for 1.
    pub fn vector_type(&mut self, component: Id, count: u32) -> Id {
        if count == 1 {
            component
        } else {
            self.intern(Op::TypeVector, None, &[component.0, count])
        }
    }

    /// A pointer type.
    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.intern(Op::TypePointer, None, &[class as u32, pointee.0])
    }

    pub(crate) fn index_interned(&mut self) {
        let mut interned = Interned::with_capacity(self.section(Section::Globals).count());
        for inst in self.section(Section::Globals) {
            let Some(id) = inst.result() else { continue };
            let is_plain = || self.decorations_of((id, None)).next().is_none();
            let shared = match inst.op() {
                Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray => false,
                Op::TypePointer | Op::Constant | Op::ConstantComposite | Op::ConstantNull => {
                    is_plain()
                }
                Op::ConstantTrue | Op::ConstantFalse => is_plain(),
                op => op.is_type(),
            };
            if shared {
                interned.insert(inst.op(), inst.result_type(), inst.operands(), id);
            }
        }
        self.interned = interned;
    }
}

/// Inlined, so that a caller pays only for the shapes that it asks about.
#[inline(always)]
fn read_type(def: Instruction<'_>) -> Option<Type<'_>> {
    let operands = def.operands();
    let [first, second] = [0, 1].map(|index| operands.get(index).copied().unwrap_or(0));
    Some(match def.op() {
        Op::TypeVoid => Type::Void,
        Op::TypeBool => Type::Scalar(Scalar::Bool),
        Op::TypeInt => Type::Scalar(Scalar::Int {
            width: first,
            signed: second != 0,
        }),
        Op::TypeFloat if def.operands().len() > 1 => {
            Type::Scalar(Scalar::OtherFloat { width: first })
        }
        Op::TypeFloat => Type::Scalar(Scalar::Float { width: first }),
        // No valid vector or matrix is longer, and callers loop over the count.
        Op::TypeVector if second <= 1 << 16 => Type::Vector {
            component: Id(first),
            count: second,
        },
        Op::TypeMatrix if second <= 4 => Type::Matrix {
            column: Id(first),
            count: second,
        },
        Op::TypeArray => Type::Array {
            element: Id(first),
            length: Id(second),
        },
        Op::TypeRuntimeArray => Type::RuntimeArray { element: Id(first) },
        Op::TypeStruct => Type::Struct {
            members: def.operands(),
        },
        Op::TypePointer => Type::Pointer {
            class: StorageClass::from_u32(first)?,
            pointee: Some(Id(second)),
        },
        Op::TypeUntypedPointerKHR => Type::Pointer {
            class: StorageClass::from_u32(first)?,
            pointee: None,
        },
        Op::TypeImage => Type::Image(ImageType {
            sampled_type: Id(first),
            dim: Dim::from_u32(second)?,
            depth: def.literal(2) == 1,
            arrayed: def.literal(3) != 0,
            multisampled: def.literal(4) != 0,
            storage: def.literal(5) == 2,
            format: ImageFormat::from_u32(def.literal(6))?,
        }),
        Op::TypeSampledImage => Type::SampledImage { image: Id(first) },
        Op::TypeSampler => Type::Sampler,
        Op::TypeAccelerationStructureKHR => Type::AccelerationStructure,
        Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => Type::CooperativeMatrix {
            component: Id(first),
            rows: def.id(2),
            columns: def.id(3),
        },
        Op::TypeVectorIdEXT => Type::IdVector {
            component: Id(first),
            count: Id(second),
        },
        _ => return None,
    })
}
