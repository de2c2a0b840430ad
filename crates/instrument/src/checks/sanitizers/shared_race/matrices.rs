//! The memory that a cooperative matrix's load or store covers.
//!
//! The driver chooses which invocation of the subgroup touches which element, so any way of dealing
//! them out is one that a correct shader has to allow for.

use spv_instrument_ir::{
    Id, Module, Type,
    spirv::{CooperativeMatrixLayout, Op, Scope},
};

use crate::shared::{Access, At, Path};

/// Rows or columns that each lie in one piece. An element is what the pointer points to.
pub(super) struct Matrix {
    lines: Id,
    components_per_line: Id,
    /// The elements from one line to the next.
    stride: Id,
    component_bytes: u32,
    element_bytes: u32,
}

impl Matrix {
    /// Gives `None` unless it is a subgroup's KHR matrix, row- or column-major in a packed array.
    pub fn of(input: &Module, access: &Access<'_>, path: &Path) -> Option<Self> {
        let instruction = access.instruction;
        let layout = match instruction.op() {
            Op::CooperativeMatrixLoadKHR => 1,
            Op::CooperativeMatrixStoreKHR => 2,
            _ => return None,
        };
        let Type::CooperativeMatrix {
            component,
            rows,
            columns,
        } = input.ty(access.ty)
        else {
            return None;
        };
        let (lines, components_per_line) = match CooperativeMatrixLayout::from_u32(
            input.constant(instruction.id(layout))? as u32,
        )? {
            CooperativeMatrixLayout::RowMajorKHR => (rows, columns),
            CooperativeMatrixLayout::ColumnMajorKHR => (columns, rows),
            _ => return None,
        };
        let bytes = |ty| {
            (input.components(ty))
                .map(|(scalar, count)| scalar.width() / 8 * count)
                .filter(|&bytes| bytes > 0)
        };
        let element_bytes = bytes(input.pointee_of(access.pointer)?.1)?;
        let is_supported = input.constant(input.def(access.ty)?.id(1))
            == Some(Scope::Subgroup as u64)
            && input.version() >= (1, 3)
            && [0, element_bytes].contains(&path.steps.last()?.bytes);
        is_supported.then_some(Self {
            lines,
            components_per_line,
            stride: input.def(instruction.id(layout + 1))?.result()?,
            component_bytes: bytes(component)?,
            element_bytes,
        })
    }

    /// The number of lines, and their length and stride in cells, of which an element has `span`.
    pub fn shape(&self, at: &mut At<'_, '_>, span: u32) -> [Id; 3] {
        let [lines, components, stride] =
            [self.lines, self.components_per_line, self.stride].map(|id| at.index_word(id));
        let [span, component_bytes, element_bytes] =
            [span, self.component_bytes, self.element_bytes].map(|word| at.uint(word));
        let bytes = at.mul(components, component_bytes);
        let scaled = at.mul(bytes, span);
        let length = at.number(Op::UDiv, &[scaled, element_bytes]);
        [lines, length, at.mul(stride, span)]
    }
}
