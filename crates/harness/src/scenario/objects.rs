//! A scenario's buffers, images and acceleration structures.

use super::{Data, Image, Structure};
use crate::error::{Result, ensure};

/// The most that a scenario's buffers and images may take together.
pub(crate) const MAX_BYTES: usize = 1 << 30;

/// An index into [`Objects::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BufferId(pub usize);

/// An index into [`Objects::images`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageId(pub usize);

/// An index into [`Objects::structures`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StructureId(pub usize);

#[derive(Debug)]
pub(crate) struct Buffer {
    pub name: String,
    pub data: Data,
    /// Whether its zeroes stand for whatever new memory holds.
    pub is_uninitialized: bool,
    /// Where it lay in the program that it was captured from.
    pub old_address: Option<u64>,
}

/// Bytes that lie within a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferRange {
    pub buffer: BufferId,
    pub offset: u64,
    pub size: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Objects {
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    pub structures: Vec<Structure>,
}

impl Objects {
    pub fn check_size(&self) -> Result<()> {
        let buffers = self
            .buffers
            .iter()
            .map(|buffer| (buffer.data.size, buffer.data.place));
        let mut total = 0usize;
        for (bytes, place) in
            buffers.chain(self.images.iter().map(|image| (image.bytes(), image.place)))
        {
            total = total.saturating_add(bytes);
            ensure!(
                total <= MAX_BYTES,
                place,
                "with this, buffers and images pass the limit of {} MiB",
                MAX_BYTES >> 20
            );
        }
        Ok(())
    }

    pub fn add_image(&mut self, image: Image) -> ImageId {
        self.images.push(image);
        ImageId(self.images.len() - 1)
    }
}

impl std::ops::Index<BufferId> for Objects {
    type Output = Buffer;

    fn index(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.0]
    }
}

impl std::ops::Index<ImageId> for Objects {
    type Output = Image;

    fn index(&self, id: ImageId) -> &Image {
        &self.images[id.0]
    }
}
