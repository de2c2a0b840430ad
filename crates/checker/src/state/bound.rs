//! All that a command buffer has bound.

use super::{
    bind_point::{BindPoint, Point},
    push_constants::{Mode, PushConstants},
    vertex::VertexState,
};

#[derive(Default)]
pub struct Bound {
    pub points: [BindPoint; Point::ALL.len()],
    pub constants: PushConstants,
    pub vertex: VertexState,
    /// The kind of descriptor state that the application has set, if any.
    pub mode: Option<Mode>,
    /// The bytes of the resource heap and of the sampler heap.
    pub heap_sizes: [Option<u64>; 2],
}

impl Bound {
    /// Notes that the application is setting state of this kind.
    #[inline]
    pub fn enter(&mut self, mode: Mode) {
        if self.mode != Some(mode) {
            self.mode = Some(mode);
            self.constants.clear();
            self.heap_sizes = [None; 2];
        }
    }

    /// Forgets what secondary command buffers leave undefined. Heaps that they inherit stay bound.
    pub fn forget_bindings(&mut self) {
        self.points.iter_mut().for_each(BindPoint::clear);
        self.constants.clear();
        self.vertex.clear();
    }

    pub fn clear(&mut self) {
        self.forget_bindings();
        (self.mode, self.heap_sizes) = Default::default();
    }
}
