//! The memory that a cooperative matrix's load or store covers.
//!
//! The driver chooses which invocation of the subgroup touches which element, so any way of dealing
//! them out is one that a correct shader has to allow for.

use spv_instrument_ir::{
    Id, Module,
    spirv::{Op, Scope},
};

use crate::{
    analysis::{Access, Path},
    emit::{At, MatrixLayout},
};

pub(super) struct Matrix(MatrixLayout);

impl Matrix {
    /// Gives `None` unless it is a subgroup's KHR matrix, row- or column-major in a packed array.
    pub fn of(input: &Module, access: &Access<'_>, path: &Path) -> Option<Self> {
        let layout = MatrixLayout::of(input, access)?;
        let ty = input.def(access.ty)?;
        let is_supported = ty.op() == Op::TypeCooperativeMatrixKHR
            && input.constant(ty.id(1)) == Some(Scope::Subgroup as u64)
            && input.version() >= (1, 3)
            && input.pointee_of(access.pointer).is_some()
            && [0, layout.element_bytes].contains(&path.steps.last()?.bytes);
        is_supported.then_some(Self(layout))
    }

    /// The number of lines, and their length and stride in cells, of which an element has `span`.
    pub fn shape(&self, at: &mut At<'_, '_>, span: u32) -> [Id; 3] {
        let Self(layout) = self;
        let ([lines, components], stride) = (layout.lines(at), at.index_word(layout.stride));
        let [span, component_bytes, element_bytes] =
            [span, layout.component_bytes, layout.element_bytes].map(|word| at.uint(word));
        let bytes = at.mul(components, component_bytes);
        let scaled = at.mul(bytes, span);
        let length = at.number(Op::UDiv, &[scaled, element_bytes]);
        [lines, length, at.mul(stride, span)]
    }
}
