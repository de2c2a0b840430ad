//! What a scenario left in its buffers and images, to compare two runs of it by.

use crate::error::Result;
use crate::gpu::Resources;
use crate::scalar::little_endian;
use crate::scenario::{BufferId, ImageId, Objects};

/// A description and the bytes of a buffer, or of one level and layer of an image.
type Content = (String, Vec<u8>);

pub(crate) struct Snapshot {
    contents: Vec<Content>,
    addresses: Vec<u64>,
}

impl Snapshot {
    pub fn take(objects: &Objects, resources: &Resources<'_>) -> Result<Self> {
        let buffers = (0..).map(BufferId).zip(&objects.buffers);
        let mut contents: Vec<_> = buffers
            .clone()
            .map(|(id, buffer)| {
                (
                    format!("buffer `{}`", buffer.name),
                    resources.contents(id).to_vec(),
                )
            })
            .collect();
        for (id, image) in (0..)
            .map(ImageId)
            .zip(&objects.images)
            .filter(|(_, image)| image.samples == 1)
        {
            for (level, layer) in (0..image.levels)
                .flat_map(|level| (0..image.layers).map(move |layer| (level, layer)))
            {
                contents.push((
                    format!("image `{}`, level {level}, layer {layer}", image.name),
                    resources.texels(id, level, layer)?,
                ));
            }
        }
        Ok(Self {
            contents,
            addresses: buffers.map(|(id, _)| resources.address(id)).collect(),
        })
    }

    /// One message for each buffer or image that differs in the uninstrumented run.
    pub fn differences(&self, bare: &Self) -> Vec<String> {
        let moves: Vec<_> = self
            .addresses
            .iter()
            .zip(&bare.addresses)
            .map(|(checked, bare)| checked.wrapping_sub(*bare))
            .collect();
        let differ = |((name, checked), (_, bare)): (&Content, &Content)| {
            // A buffer's address differs from run to run, and so does every pointer into it.
            let is_pointer = |start: usize| {
                let [checked, bare] =
                    [checked, bare].map(|bytes| bytes.get(start..start + 8).map(little_endian));
                checked
                    .zip(bare)
                    .is_some_and(|(checked, bare)| moves.contains(&checked.wrapping_sub(bare)))
            };
            let is_in_pointer = |offset: usize| {
                is_pointer(offset & !3) || (offset & !3).checked_sub(4).is_some_and(is_pointer)
            };
            let mut offsets = (0..checked.len()).filter(|&offset| {
                checked.get(offset) != bare.get(offset) && !is_in_pointer(offset)
            });
            let first = offsets.next()?;
            Some(format!(
                "{name} differs from the uninstrumented run in {} byte(s), from byte {first} on",
                offsets.count() + 1
            ))
        };
        self.contents
            .iter()
            .zip(&bare.contents)
            .filter_map(differ)
            .collect()
    }
}
