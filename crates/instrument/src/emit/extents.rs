//! How many bytes an access touches, computed in the shader where it must be.

use spv_instrument_ir::{Placed, Type, spirv::Op};

use super::{At, Bounded, MatrixLayout};
use crate::analysis::{Access, Path};

impl At<'_, '_> {
    /// The bytes from the access's pointer to the end of the last scalar that it touches, if its
    /// memory has an explicit layout or it is [spread](Access::is_spread).
    pub fn access_bytes(&mut self, access: &Access<'_>, path: &Path) -> Option<Bounded> {
        match access.instruction.op() {
            Op::CopyMemorySized => Some(self.bounded(access.instruction.id(2), u32::MAX)),
            Op::CooperativeMatrixLoadTensorNV | Op::CooperativeMatrixStoreTensorNV => {
                self.tensor_bytes(access)
            }
            _ if access.is_spread() => Some(MatrixLayout::of(self.input, access)?.bytes(self)),
            _ => self.extent(access.placed(path)),
        }
    }

    /// [`Module::extent`], computed in the shader where a specialization constant sets it.
    pub fn extent(&mut self, of: Placed) -> Option<Bounded> {
        let input = self.input;
        if let Some(bytes) = input.extent(of, &|length| input.constant(length)) {
            return Some(self.exactly(u32::try_from(bytes).ok()?));
        }
        let (start, last) = match input.ty(of.ty) {
            Type::Struct { members } => {
                let members =
                    (0..members.len() as u32).filter_map(|member| input.member(of.ty, member));
                let last = members.max_by_key(|step| step.offset)?;
                (self.exactly(last.offset), last.part)
            }
            Type::Array { length, .. } | Type::IdVector { count: length, .. } => {
                let (element, before_last) = (input.element(of)?, self.one_less(length));
                (self.scaled(before_last, element.stride), element.part)
            }
            _ => return None,
        };
        let rest = self.extent(last)?;
        Some(self.sum(start, rest))
    }
}
