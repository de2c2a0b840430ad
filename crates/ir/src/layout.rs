//! Where the parts of a type lie in memory.

use rustc_hash::FxHashMap;
use spirv::Decoration;

use crate::{Id, Module, Type};

/// A type together with the matrix layout that its enclosing struct member gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Placed {
    /// The type.
    pub ty: Id,
    matrix_stride: u32,
    row_major: bool,
}

/// How a type is indexed. Offsets and strides are bytes, and 0 where the type has no layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The part that is reached.
    pub part: Placed,
    /// A struct member's offset.
    pub offset: u32,
    /// The distance between elements, columns or components.
    pub stride: u32,
}

impl From<Id> for Placed {
    fn from(ty: Id) -> Self {
        Self {
            ty,
            matrix_stride: 0,
            row_major: false,
        }
    }
}

impl Module {
    /// A struct's member.
    pub fn member(&self, ty: Id, member: u32) -> Option<Step> {
        let Type::Struct { members } = self.ty(ty) else {
            return None;
        };
        let value = |decoration| {
            self.member_decoration(ty, member, decoration)?
                .first()
                .copied()
        };
        let part = Placed {
            ty: Id(*members.get(member as usize)?),
            matrix_stride: value(Decoration::MatrixStride).unwrap_or(0),
            row_major: self
                .member_decoration(ty, member, Decoration::RowMajor)
                .is_some(),
        };
        Some(Step {
            part,
            offset: value(Decoration::Offset).unwrap_or(0),
            stride: 0,
        })
    }

    /// The element of an array, the column of a matrix or the component of a vector.
    pub fn element(&self, of: Placed) -> Option<Step> {
        let scalar_bytes = |ty| {
            self.components(ty)
                .map_or(0, |(scalar, _)| scalar.width() / 8)
        };
        let (ty, stride) = match self.ty(of.ty) {
            Type::Array { element, .. } | Type::RuntimeArray { element } => (
                element,
                self.decoration_value(of.ty, Decoration::ArrayStride)
                    .unwrap_or(0),
            ),
            Type::Matrix { column, .. } if of.row_major => (column, scalar_bytes(column)),
            Type::Matrix { column, .. } => (column, of.matrix_stride),
            // A row-major matrix's column is spread over its rows.
            Type::Vector { component, .. } if of.row_major && of.matrix_stride != 0 => {
                (component, of.matrix_stride)
            }
            Type::Vector { component, .. }
            | Type::IdVector { component, .. }
            | Type::CooperativeMatrix { component, .. } => (component, scalar_bytes(component)),
            _ => return None,
        };
        Some(Step {
            part: Placed { ty, ..of },
            offset: 0,
            stride,
        })
    }

    /// The bytes from the start of an explicitly laid out value to the end of its last scalar, with
    /// array lengths from `length`. A runtime array counts as empty.
    pub fn extent(&self, of: Placed, length: &impl Fn(Id) -> Option<u64>) -> Option<u64> {
        let count = match self.ty(of.ty) {
            Type::Scalar(scalar) => return Some((scalar.width() / 8).into()),
            Type::Pointer { .. } => return Some(8),
            Type::RuntimeArray { .. } => return Some(0),
            Type::Struct { members: [] } => return Some(0),
            Type::Struct { members } => {
                let members =
                    (0..members.len() as u32).filter_map(|member| self.member(of.ty, member));
                let last = members.max_by_key(|step| step.offset)?;
                return self
                    .extent(last.part, length)?
                    .checked_add(last.offset.into());
            }
            Type::Vector { count, .. } | Type::Matrix { count, .. } => count.into(),
            Type::Array { length: count, .. } | Type::IdVector { count, .. } => length(count)?,
            _ => return None,
        };
        let step = self.element(of)?;
        count
            .checked_sub(1)?
            .checked_mul(step.stride.into())?
            .checked_add(self.extent(step.part, length)?)
    }

    /// The size and alignment in bytes of a type with no explicit layout, by the standard storage
    /// buffer rules, which Vulkan uses to bound workgroup memory. Opaque types take no room.
    #[doc(hidden)]
    pub fn natural_size(&self, ty: Id, length: &impl Fn(Id) -> Option<u64>) -> Option<(u64, u64)> {
        self.natural_size_with(ty, length, &mut FxHashMap::default())
    }

    fn natural_size_with(
        &self,
        ty: Id,
        length: &impl Fn(Id) -> Option<u64>,
        known: &mut FxHashMap<Id, (u64, u64)>,
    ) -> Option<(u64, u64)> {
        if let Some(&layout) = known.get(&ty) {
            return Some(layout);
        }
        let mut repeat = |element, count: u64| {
            let (size, align) = self.natural_size_with(element, length, known)?;
            Some((
                size.checked_next_multiple_of(align)?.checked_mul(count)?,
                align,
            ))
        };
        let layout = match self.ty(ty) {
            Type::Scalar(scalar) => (
                u64::from(scalar.width() / 8),
                u64::from(scalar.width() / 8).max(1),
            ),
            Type::Pointer { .. } => (8, 8),
            Type::Vector { component, count } => {
                let (size, align) = repeat(component, count.into())?;
                (size, align.checked_mul(if count == 2 { 2 } else { 4 })?)
            }
            Type::Matrix { column, count } => repeat(column, count.into())?,
            Type::Array {
                element,
                length: count,
            }
            | Type::IdVector {
                component: element,
                count,
            } => repeat(element, length(count)?)?,
            Type::Struct { members } => {
                let (mut end, mut widest) = (0u64, 1);
                for &member in members {
                    let (size, align) = self.natural_size_with(Id(member), length, known)?;
                    end = end.checked_next_multiple_of(align)?.checked_add(size)?;
                    widest = widest.max(align);
                }
                (end.checked_next_multiple_of(widest)?, widest)
            }
            _ => (0, 1),
        };
        known.insert(ty, layout);
        Some(layout)
    }
}
