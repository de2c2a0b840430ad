//! The bound index buffer.

use ash::vk;

use super::buffers::Place;

#[derive(Clone, Copy)]
pub struct IndexBuffer {
    pub start: Place,
    /// The bytes of its range, and of one index.
    pub bytes: u64,
    pub width: u64,
    /// How many indices it holds.
    pub count: u64,
}

impl IndexBuffer {
    /// `None` for a type that is not known.
    #[inline]
    pub fn new(start: Place, bytes: u64, ty: vk::IndexType) -> Option<Self> {
        let shift = match ty {
            vk::IndexType::UINT8_KHR => 0,
            vk::IndexType::UINT16 => 1,
            vk::IndexType::UINT32 => 2,
            _ => return None,
        };
        Some(Self {
            start,
            bytes,
            width: 1 << shift,
            count: bytes >> shift,
        })
    }
}
