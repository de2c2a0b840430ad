//! Gives every byte and texel one name, whichever handle it is reached through.

use std::{ops::Range, sync::Arc};

use ash::vk::{self, ImageAspectFlags as Aspects};

use crate::state::{Details, Object, Place, State};

/// An allocation, an image, or a sparse buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Space(pub u64);

/// The part of a buffer or image that a descriptor or command can reach.
#[derive(Clone)]
pub struct Region {
    pub space: Space,
    pub object: Arc<Object>,
    /// Where the object starts in its space.
    pub base: u64,
    pub range: Range<u64>,
}

impl Region {
    /// At most `bytes` bytes of `buffer` from `offset` on.
    pub fn of_buffer(buffer: Arc<Object>, offset: u64, bytes: u64) -> Option<Self> {
        let Details::Buffer { size } = buffer.details else {
            return None;
        };
        let (space, base) = (
            Space(
                buffer
                    .parent()
                    .unwrap_or_else(|| Arc::clone(&buffer))
                    .serial,
            ),
            buffer.offset(),
        );
        let [start, end] = [offset, offset.saturating_add(bytes)]
            .map(|bound| base.saturating_add(bound.min(size)));
        Some(Self {
            space,
            object: buffer,
            base,
            range: start..end,
        })
    }

    pub fn at(state: &State, place: Place, bytes: u64) -> Option<Self> {
        let (buffer, offset) = state.locate(place)?;
        Self::of_buffer(buffer, offset, bytes)
    }

    pub fn of_image(image: Arc<Object>) -> Self {
        Self {
            space: Space(image.serial),
            object: image,
            base: 0,
            range: 0..u64::MAX,
        }
    }

    /// These levels of an image, with all their layers.
    pub fn of_levels(image: Arc<Object>, range: &vk::ImageSubresourceRange) -> Self {
        let start = |level: u32| u64::from(level).saturating_mul(1 << Texel::LEVEL_SHIFT);
        let range = start(range.base_mip_level)
            ..start(range.base_mip_level.saturating_add(range.level_count));
        Self {
            range,
            ..Self::of_image(image)
        }
    }

    pub fn is_image(&self) -> bool {
        !matches!(self.object.details, Details::Buffer { .. })
    }
}

/// A texel's place in its image's space has these fields, from the top.
#[derive(Clone, Copy, Default)]
pub struct Texel {
    pub level: u32,
    /// The layer, or the slice of a 3D image.
    pub z: u32,
    /// Twice the sample or plane, plus one for stencil.
    pub part: u32,
    pub y: u32,
    pub x: u32,
}

impl Texel {
    pub const ROW: u64 = 1 << 16;
    const LEVEL_SHIFT: u32 = 58;

    pub fn part_of(aspects: Aspects) -> u32 {
        match aspects {
            Aspects::STENCIL => 1,
            Aspects::PLANE_1 => 2,
            Aspects::PLANE_2 => 4,
            _ => 0,
        }
    }

    /// `None` where a field does not fit.
    pub fn place(self) -> Option<u64> {
        let fields = [
            (self.level, 5),
            (self.z, 16),
            (self.part, 10),
            (self.y, 16),
            (self.x, 16),
        ];
        fields.into_iter().try_fold(0, |high, (field, bits)| {
            (field >> bits == 0).then(|| high << bits | u64::from(field))
        })
    }

    pub const fn at(place: u64) -> Self {
        Self {
            level: (place >> Self::LEVEL_SHIFT) as u32,
            z: (place >> 42) as u16 as u32,
            part: (place >> 32) as u32 % (1 << 10),
            y: (place >> 16) as u16 as u32,
            x: place as u16 as u32,
        }
    }
}
