//! What images, views and samplers allow a shader to do.

use ash::vk::{self, FormatFeatureFlags as Features, ImageViewType as ViewType};
use spv_instrument_report::{Format, descriptor::Traits};

use crate::{
    context::Context,
    ffi::{chain, newer},
};

/// What is kept of an object's description.
#[derive(Clone, Copy)]
pub enum Details {
    Plain,
    Memory { size: u64, is_host_visible: bool },
    Buffer { size: u64 },
    Image(Image),
    View(View),
    Sampler(Sampler),
}

impl Details {
    pub const fn image(self) -> Option<Image> {
        match self {
            Self::Image(image) => Some(image),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub ty: vk::ImageType,
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
    pub layers: u32,
    /// Whether one query gives the size of its memory.
    pub is_measurable: bool,
    pub usage: vk::ImageUsageFlags,
    tiling: vk::ImageTiling,
    flags: vk::ImageCreateFlags,
    format: vk::Format,
}

/// A view of an image or of a buffer.
#[derive(Clone, Copy)]
pub struct View {
    pub traits: Traits,
    pub format: Format,
    pub ty: ViewType,
    pub samples: u32,
    /// A buffer view's offset and bytes.
    pub range: (u64, u64),
    /// An image view's, whose counts may stand for all the rest.
    pub subresources: vk::ImageSubresourceRange,
    pub swizzle: vk::ComponentMapping,
}

#[derive(Clone, Copy)]
pub struct Sampler {
    pub compares: bool,
    /// What its filters need of a view.
    pub needs: Traits,
    /// Whether it is linear only between levels.
    pub blends_only_levels: bool,
    pub state: SamplerState,
}

/// What a capture holds of a sampler.
#[derive(Clone, Copy)]
pub struct SamplerState {
    /// Whether it is linear when it magnifies, when it minifies, and between levels.
    pub is_linear: [bool; 3],
    pub address: [vk::SamplerAddressMode; 3],
    pub border: vk::BorderColor,
    pub compare: vk::CompareOp,
    pub is_unnormalized: bool,
}

impl Image {
    pub fn new(info: &vk::ImageCreateInfo<'_>) -> Self {
        Self {
            ty: info.image_type,
            size: [info.extent.width, info.extent.height, info.extent.depth],
            levels: info.mip_levels,
            usage: info.usage,
            is_measurable: !info.flags.contains(vk::ImageCreateFlags::DISJOINT)
                && info.format != vk::Format::UNDEFINED,
            samples: info.samples.as_raw(),
            layers: info.array_layers,
            tiling: info.tiling,
            flags: info.flags,
            format: info.format,
        }
    }

    pub const fn format(&self) -> Format {
        Format(self.format.as_raw() as u32)
    }

    /// The format of the plane that `aspect` names, if it names one, and what divides its width and height.
    pub fn plane(&self, aspect: vk::ImageAspectFlags) -> Option<(Format, [u32; 2])> {
        use vk::ImageAspectFlags as Aspects;
        self.format().plane(
            [Aspects::PLANE_0, Aspects::PLANE_1, Aspects::PLANE_2]
                .iter()
                .position(|&plane| plane == aspect)?,
        )
    }

    pub fn level_size(&self, level: u32, aspect: vk::ImageAspectFlags) -> [u32; 3] {
        let ([width, height, depth], [across, down]) = (
            self.size,
            self.plane(aspect).map_or([1, 1], |(_, divisors)| divisors),
        );
        [width / across, height / down, depth]
            .map(|side| side.checked_shr(level).unwrap_or(0).max(1))
    }
}

impl View {
    /// `image` is `None` for one that the checker did not see made, such as a swapchain's. What
    /// cannot be known of a view is allowed.
    ///
    /// # Safety
    /// `info` is valid.
    pub unsafe fn of_image(
        context: &Context,
        info: &vk::ImageViewCreateInfo<'_>,
        image: Option<Image>,
    ) -> Self {
        // SAFETY: a valid structure has a valid chain.
        let converts =
            unsafe { chain::find::<vk::SamplerYcbcrConversionInfo<'_>>(info.p_next) }.is_some();
        let (properties, range) = (
            context.format_properties(info.format),
            info.subresource_range,
        );
        let features = match image
            .filter(|image| !converts && image.format != vk::Format::UNDEFINED)
            .map(|image| image.tiling)
        {
            Some(vk::ImageTiling::OPTIMAL) => properties.optimal_tiling_features,
            Some(vk::ImageTiling::LINEAR) => properties.linear_tiling_features,
            _ => !Features::empty(),
        };
        let (dim, is_arrayed) = match info.view_type {
            ViewType::TYPE_1D => (Traits::DIM_1D, false),
            ViewType::TYPE_1D_ARRAY => (Traits::DIM_1D, true),
            ViewType::TYPE_2D => (Traits::DIM_2D, false),
            ViewType::TYPE_2D_ARRAY => (Traits::DIM_2D, true),
            ViewType::TYPE_3D => (Traits::DIM_3D, false),
            ty => (Traits::CUBE, ty == ViewType::CUBE_ARRAY),
        };
        let is_either = image.is_some_and(|image| {
            image.flags.contains(newer::IMAGE_ALIAS_SINGLE_LAYER)
                && range
                    .layer_count
                    .min(image.layers.saturating_sub(range.base_array_layer))
                    == 1
        });
        let has_aspect = |aspect| range.aspect_mask.contains(aspect);
        let numbers = match (
            has_aspect(vk::ImageAspectFlags::DEPTH),
            has_aspect(vk::ImageAspectFlags::STENCIL),
        ) {
            (false, false) => numeric_type(info.format),
            (depth, stencil) => {
                Traits::BITS_32
                    | (Traits::FLOAT | Traits::DEPTH_COMPARISON).only_if(depth)
                    | Traits::UNSIGNED.only_if(stencil)
            }
        };
        let samples = image.map_or(1, |image| image.samples);
        let traits = dim
            | numbers
            | Traits::ARRAYED.only_if(is_arrayed || is_either)
            | Traits::NOT_ARRAYED.only_if(!is_arrayed || is_either)
            | if samples == 1 {
                Traits::ONE_SAMPLE
            } else {
                Traits::MULTISAMPLED
            }
            | Traits::ATOMICS.only_if(features.contains(Features::STORAGE_IMAGE_ATOMIC))
            | Traits::LINEAR_FILTER
                .only_if(features.contains(Features::SAMPLED_IMAGE_FILTER_LINEAR))
            | Traits::MIN_MAX_FILTER
                .only_if(features.contains(Features::SAMPLED_IMAGE_FILTER_MINMAX));
        Self {
            traits,
            format: Format(info.format.as_raw() as u32),
            ty: info.view_type,
            samples,
            range: (0, 0),
            subresources: range,
            swizzle: info.components,
        }
    }

    pub fn of_buffer(
        context: &Context,
        info: &vk::BufferViewCreateInfo<'_>,
        buffer_size: u64,
    ) -> Self {
        let has_atomics = context
            .format_properties(info.format)
            .buffer_features
            .contains(Features::STORAGE_TEXEL_BUFFER_ATOMIC);
        Self {
            traits: numeric_type(info.format) | Traits::ATOMICS.only_if(has_atomics),
            format: Format(info.format.as_raw() as u32),
            ty: ViewType::TYPE_1D,
            samples: 1,
            subresources: Default::default(),
            swizzle: Default::default(),
            range: (
                info.offset,
                info.range.min(buffer_size.saturating_sub(info.offset)),
            ),
        }
    }
}

impl Sampler {
    /// # Safety
    /// `info` is valid.
    pub unsafe fn new(info: &vk::SamplerCreateInfo<'_>) -> Self {
        // SAFETY: a valid structure has a valid chain.
        let reduction =
            unsafe { chain::find::<vk::SamplerReductionModeCreateInfo<'_>>(info.p_next) };
        let (compares, blends_texels) = (
            info.compare_enable != 0,
            [info.mag_filter, info.min_filter].contains(&vk::Filter::LINEAR),
        );
        let needs = match reduction
            .map(|reduction| reduction.reduction_mode)
            .unwrap_or_default()
        {
            vk::SamplerReductionMode::MIN | vk::SamplerReductionMode::MAX => Traits::MIN_MAX_FILTER,
            _ => Traits::LINEAR_FILTER.only_if(!compares),
        };
        let is_linear = blends_texels || info.mipmap_mode == vk::SamplerMipmapMode::LINEAR;
        Self {
            compares,
            needs: needs.only_if(is_linear),
            blends_only_levels: !blends_texels,
            state: SamplerState {
                is_linear: [
                    info.mag_filter != vk::Filter::NEAREST,
                    info.min_filter != vk::Filter::NEAREST,
                    info.mipmap_mode == vk::SamplerMipmapMode::LINEAR,
                ],
                address: [
                    info.address_mode_u,
                    info.address_mode_v,
                    info.address_mode_w,
                ],
                border: info.border_color,
                compare: info.compare_op,
                is_unnormalized: info.unnormalized_coordinates != 0,
            },
        }
    }
}

/// What shaders read a colour format as.
fn numeric_type(format: vk::Format) -> Traits {
    let is_core = (1..=vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw()).contains(&format.as_raw());
    match Format(format.as_raw() as u32).name() {
        Some(name) => {
            let class = [("_UINT", Traits::UNSIGNED), ("_SINT", Traits::SIGNED)]
                .into_iter()
                .find(|(part, _)| name.contains(part));
            class.map_or(Traits::FLOAT, |(_, class)| class)
                | if name.starts_with("R64") {
                    Traits::BITS_64
                } else {
                    Traits::BITS_32
                }
        }
        // The core formats without a name here are the compressed ones.
        None => {
            Traits::FLOAT
                | Traits::BITS_32
                | (Traits::SIGNED | Traits::UNSIGNED | Traits::BITS_64).only_if(!is_core)
        }
    }
}
