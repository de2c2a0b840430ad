//! The fields of a tensor layout, which a shader can set but not read.

use rustc_hash::FxHashMap;
use spv_instrument_ir::Id;

/// One dimension of a layout.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub block_size: Id,
    pub dimension: Id,
    pub stride: Id,
    pub offset: Id,
    pub span: Id,
}

impl Axis {
    pub fn map(self, mut each: impl FnMut(Id) -> Id) -> Self {
        let [block_size, dimension, stride, offset, span] = self.fields().map(&mut each);
        Self {
            block_size,
            dimension,
            stride,
            offset,
            span,
        }
    }

    pub fn fields(self) -> [Id; 5] {
        [
            self.block_size,
            self.dimension,
            self.stride,
            self.offset,
            self.span,
        ]
    }
}

/// The axes of each layout value, and the private variables that mirror each layout variable.
/// It is empty if the module does anything with layouts or views that is not mirrored.
#[derive(Default)]
pub(super) struct Mirrors(pub FxHashMap<Id, Vec<Axis>>);
