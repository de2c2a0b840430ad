//! How a cooperative matrix's load or store lays it out in memory.

use spv_instrument_ir::{
    Id, Module, Type,
    spirv::{CooperativeMatrixLayout, Op},
};

use super::{At, Bounded};
use crate::analysis::{Access, AccessKind};

/// Rows or columns that each lie in one piece, a stride apart.
pub(crate) struct MatrixLayout {
    rows: Id,
    columns: Id,
    /// A KHR layout, or NV's boolean that is true for columns.
    order: Id,
    /// The elements from one line to the next.
    pub stride: Id,
    pub component_bytes: u32,
    /// An element is what the pointer points to, or a component behind an untyped pointer.
    pub element_bytes: u32,
}

impl MatrixLayout {
    /// Gives `None` for any other access, and for a blocked layout.
    pub fn of(input: &Module, access: &Access<'_>) -> Option<Self> {
        let Type::CooperativeMatrix {
            component,
            rows,
            columns,
        } = input.ty(access.ty)
        else {
            return None;
        };
        let first = 1 + usize::from(access.kind == AccessKind::Write);
        let operands = [first, first + 1].map(|index| access.instruction.id(index));
        let (order, stride) = match (access.instruction.op(), operands) {
            (Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR, [order, stride])
            | (Op::CooperativeMatrixLoadNV | Op::CooperativeMatrixStoreNV, [stride, order]) => {
                (order, stride)
            }
            _ => return None,
        };
        let is_blocked = |order| order > CooperativeMatrixLayout::ColumnMajorKHR as u64;
        if input.constant(order).is_some_and(is_blocked) || input.def(stride).is_none() {
            return None;
        }
        let bytes = |ty| {
            let (scalar, count) = input.components(ty)?;
            Some(scalar.width() / 8 * count).filter(|&bytes| bytes > 0)
        };
        let element = input.pointee_of(access.pointer).map(|(_, ty)| ty);
        Some(Self {
            rows,
            columns,
            order,
            stride,
            component_bytes: bytes(component)?,
            element_bytes: bytes(element.unwrap_or(component))?,
        })
    }

    /// The number of lines, and of components in each.
    pub fn lines(&self, at: &mut At<'_, '_>) -> [Id; 2] {
        let mut by_column = self.order;
        if at.module.type_of(by_column) != at.module.bool_type() {
            let (by_row, layout) = (at.uint(0), at.index_word(self.order));
            by_column = at.less(by_row, layout);
        }
        let [rows, columns] = [self.rows, self.columns].map(|count| at.index_word(count));
        [
            at.select(by_column, columns, rows),
            at.select(by_column, rows, columns),
        ]
    }

    /// The bytes from the pointer to the end of the last line.
    pub(super) fn bytes(&self, at: &mut At<'_, '_>) -> Bounded {
        let [lines, line] = self.lines(at);
        let (before_last, stride) = (at.one_less(lines), at.bounded(self.stride, u32::MAX));
        let skipped = at.product(stride, before_last);
        let skipped = at.scaled(skipped, self.element_bytes);
        let line = at.bounded(line, u16::MAX.into());
        let line = at.scaled(line, self.component_bytes);
        at.sum(skipped, line)
    }
}
