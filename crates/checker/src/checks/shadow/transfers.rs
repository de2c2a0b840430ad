//! The footprints of copies, fills and clears.

use ash::vk::{self, ImageAspectFlags as Aspects};
use spv_instrument_report::trace::Operation;

use super::{Footprint, Region, Stage, footprint::Span, region::Texel};
use crate::state::{Details, Image, Place, State};

/// A box of texels in some layers of one level.
#[derive(Clone, Copy)]
pub struct Texels {
    pub layers: vk::ImageSubresourceLayers,
    pub offset: vk::Offset3D,
    pub extent: vk::Extent3D,
}

/// `length` may be `VK_WHOLE_SIZE`.
pub fn bytes(
    state: &State,
    operation: Operation,
    buffer: vk::Buffer,
    offset: u64,
    length: u64,
) -> Option<Footprint> {
    let region = Region::at(state, Place::Buffer(buffer, offset), length)?;
    let length = region.range.end - region.range.start;
    Some(Footprint::of_command(
        region,
        (operation, Stage::Transfer),
        length,
        [0, 1],
    ))
}

fn describe(state: &State, image: vk::Image) -> Option<(Region, Image)> {
    let object = state.objects.get(image)?;
    let Details::Image(details) = object.details else {
        return None;
    };
    Some((Region::of_image(object), details))
}

fn slices(image: &Image, texels: &Texels) -> std::ops::Range<u32> {
    let (layers, z) = (texels.layers, texels.offset.z as u32);
    match image.ty {
        vk::ImageType::TYPE_3D => z..z.saturating_add(texels.extent.depth),
        _ => {
            layers.base_array_layer
                ..layers
                    .base_array_layer
                    .saturating_add(layers.layer_count)
                    .min(image.layers)
        }
    }
}

/// Shaders reach a compressed image by its blocks, so transfers to one are left out.
pub fn texels(
    state: &State,
    operation: Operation,
    image: vk::Image,
    texels: Texels,
) -> Option<Footprint> {
    let (region, image) = describe(state, image).filter(|(_, image)| {
        image
            .format()
            .block()
            .is_none_or(|(_, size)| size == [1, 1])
    })?;
    let Texels {
        layers,
        offset,
        extent,
    } = texels;
    let [width, height, depth] = image.level_size(layers.mip_level, layers.aspect_mask);
    let (x, y) = (offset.x as u32, offset.y as u32);
    let [width, height] = [
        (extent.width, width.saturating_sub(x)),
        (extent.height, height.saturating_sub(y)),
    ]
    .map(|(given, most)| given.min(most));
    let mut footprint = Footprint::new(
        region,
        (operation, Stage::Transfer),
        None,
        vec![(0, width.into())],
    );
    for z in slices(&image, &texels).take_while(|&z| z < depth.max(image.layers)) {
        let start = Texel {
            level: layers.mip_level,
            z,
            part: Texel::part_of(layers.aspect_mask),
            y,
            x,
        }
        .place()?;
        footprint.add(Span {
            start,
            stride: Texel::ROW as u32,
            count: height,
            ..Span::default()
        });
    }
    Some(footprint)
}

/// One footprint for each level that a clear writes.
pub fn levels(
    state: &State,
    image: vk::Image,
    range: vk::ImageSubresourceRange,
) -> impl Iterator<Item = Footprint> {
    let count = describe(state, image).map_or(0, |(_, image)| image.levels);
    (range.base_mip_level..count)
        .take(range.level_count as usize)
        .filter_map(move |mip_level| {
            let layers = vk::ImageSubresourceLayers {
                aspect_mask: range.aspect_mask,
                mip_level,
                base_array_layer: range.base_array_layer,
                layer_count: range.layer_count,
            };
            let extent = vk::Extent3D {
                width: u32::MAX,
                height: u32::MAX,
                depth: u32::MAX,
            };
            texels(
                state,
                Operation::Write,
                image,
                Texels {
                    layers,
                    offset: vk::Offset3D::default(),
                    extent,
                },
            )
        })
}

/// The buffer's side of a copy to or from an image, unless the image's format is not known.
pub fn rows(
    state: &State,
    operation: Operation,
    (buffer, image): (vk::Buffer, vk::Image),
    copy: &vk::BufferImageCopy,
) -> Option<Footprint> {
    let ((_, image), aspect, extent) = (
        describe(state, image)?,
        copy.image_subresource.aspect_mask,
        copy.image_extent,
    );
    let (bytes, [block_width, block_height]) = match aspect {
        Aspects::STENCIL => (1, [1, 1]),
        Aspects::DEPTH => (
            if image.format().name()?.starts_with("D16") {
                2
            } else {
                4
            },
            [1, 1],
        ),
        _ => image
            .plane(aspect)
            .map_or(image.format(), |(format, _)| format)
            .block()?,
    };
    let row_bytes = |width: u32| u64::from(width.div_ceil(block_width)) * u64::from(bytes);
    let (pitch, rows) = (
        row_bytes(copy.buffer_row_length.max(extent.width)),
        copy.buffer_image_height
            .max(extent.height)
            .div_ceil(block_height),
    );
    let region = Region::at(state, Place::Buffer(buffer, copy.buffer_offset), u64::MAX)?;
    let (first, mut footprint) = (
        region.range.start,
        Footprint::new(
            region,
            (operation, Stage::Transfer),
            None,
            vec![(0, row_bytes(extent.width))],
        ),
    );
    for slice in 0..slices(&image, &Texels::of(copy)).len().min(1 << 16) as u64 {
        let start = first.checked_add(pitch.checked_mul(slice * u64::from(rows))?)?;
        footprint.add(Span {
            start,
            stride: pitch.try_into().ok()?,
            count: extent.height.div_ceil(block_height),
            ..Span::default()
        });
    }
    Some(footprint)
}

impl Texels {
    pub const fn of(copy: &vk::BufferImageCopy) -> Self {
        Self {
            layers: copy.image_subresource,
            offset: copy.image_offset,
            extent: copy.image_extent,
        }
    }

    /// The box between two corners of a blit.
    pub fn between(layers: vk::ImageSubresourceLayers, [a, b]: [vk::Offset3D; 2]) -> Self {
        let offset = vk::Offset3D {
            x: a.x.min(b.x),
            y: a.y.min(b.y),
            z: a.z.min(b.z),
        };
        Self {
            layers,
            offset,
            extent: vk::Extent3D {
                width: a.x.abs_diff(b.x),
                height: a.y.abs_diff(b.y),
                depth: a.z.abs_diff(b.z),
            },
        }
    }
}
