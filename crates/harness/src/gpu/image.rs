//! Images: making, filling, viewing and reading them. They stay in the general layout throughout.

use ash::vk::{self, ImageLayout, ImageUsageFlags as Usage};

use super::memory::Reader;
use super::{Device, Scope};
use crate::error::{Result, Stop};
use crate::scenario::{BufferId, Image, ImageRange, Sampler};

/// An image on the device, with its description.
#[derive(Clone, Copy)]
pub(super) struct GpuImage<'a> {
    handle: vk::Image,
    pub spec: &'a Image,
}

impl<'a> GpuImage<'a> {
    pub fn new(scope: &Scope<'_>, spec: &'a Image, usage: Usage) -> Result<Self> {
        let device = scope.device;
        let info = vk::ImageCreateInfo::default()
            .flags(if spec.can_be_cube() {
                vk::ImageCreateFlags::CUBE_COMPATIBLE
            } else {
                Default::default()
            })
            .image_type(spec.ty)
            .format(spec.texel.vk())
            .extent(extent(spec.size))
            .mip_levels(spec.levels)
            .array_layers(spec.layers)
            .samples(vk::SampleCountFlags::from_raw(spec.samples))
            .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        if !is_supported(device, &info) {
            let Image {
                name,
                size,
                samples,
                texel,
                ..
            } = spec;
            return Err(Stop::Lacks(format!(
                "images like `{name}` ({}, {size:?}, {samples} sample(s), {usage:?})",
                texel.format
            )));
        }
        // SAFETY: the device supports this description, and the memory meets the image's needs.
        let handle = unsafe {
            let handle = scope.own(
                device.create_image(&info, None)?,
                ash::Device::destroy_image,
            );
            let needs = device.get_image_memory_requirements(handle);
            let memory = scope.memory(
                needs,
                Default::default(),
                vk::MemoryPropertyFlags::DEVICE_LOCAL,
                false,
            )?;
            device.bind_image_memory(handle, memory, 0)?;
            handle
        };
        device.name(handle, &spec.name)?;
        Ok(Self { handle, spec })
    }

    /// Clears the image and copies its data in. Data for the first level alone is scaled down
    /// into the others.
    pub fn fill(self, device: &Device<'_>, address_of: &dyn Fn(BufferId) -> u64) -> Result<()> {
        let (spec, scope) = (self.spec, Scope::new(device));
        let mut regions = Vec::new();
        let mut length = 0;
        for level in 0..spec.levels {
            // A compressed image cannot be cleared, so zeroes are copied to it.
            if length < spec.data.size || spec.texel.is_opaque() {
                regions.push(
                    self.region(level, 0, spec.layers)
                        .buffer_offset(length as u64),
                );
                length += spec.level_bytes(level);
            }
        }
        let mut staging = None;
        if length > 0 {
            let buffer = staging.insert(scope.buffer(
                length as u64,
                0,
                vk::BufferUsageFlags::TRANSFER_SRC,
                Reader::Host,
            )?);
            spec.data.write(buffer.bytes_mut(), address_of);
        }
        // SAFETY: the image is new, and the regions lie within it and within the staging buffer.
        device.execute(|commands| unsafe {
            self.cmd_clear(device, commands);
            if let Some(staging) = &staging {
                device.cmd_barrier(commands);
                device.cmd_copy_buffer_to_image(
                    commands,
                    staging.handle(),
                    self.handle,
                    ImageLayout::GENERAL,
                    &regions,
                );
            }
            if regions.len() == 1 {
                self.cmd_generate_levels(device, commands);
            }
        })
    }

    /// # Safety
    /// `commands` is recording, and the image has never been used.
    unsafe fn cmd_clear(self, device: &Device<'_>, commands: vk::CommandBuffer) {
        let spec = self.spec;
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(spec.texel.aspects)
            .level_count(spec.levels)
            .layer_count(spec.layers);
        let transition = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(ImageLayout::GENERAL)
            .image(self.handle)
            .subresource_range(whole);
        let (before, after) = (
            vk::PipelineStageFlags::TOP_OF_PIPE,
            vk::PipelineStageFlags::TRANSFER,
        );
        let value = spec.texel.clear_value(spec.clear);
        // SAFETY: the command buffer is recording, outside any render pass. The format says which member of `value` was set.
        unsafe {
            device.cmd_pipeline_barrier(
                commands,
                before,
                after,
                Default::default(),
                &[],
                &[],
                &[transition],
            );
            if spec.texel.is_depth() {
                device.cmd_clear_depth_stencil_image(
                    commands,
                    self.handle,
                    ImageLayout::GENERAL,
                    &value.depth_stencil,
                    &[whole],
                );
            } else if !spec.texel.is_opaque() {
                device.cmd_clear_color_image(
                    commands,
                    self.handle,
                    ImageLayout::GENERAL,
                    &value.color,
                    &[whole],
                );
            }
        }
    }

    /// # Safety
    /// `commands` is recording.
    unsafe fn cmd_generate_levels(self, device: &Device<'_>, commands: vk::CommandBuffer) {
        use vk::FormatFeatureFlags as Features;
        let features = device
            .adapter
            .format_properties(self.spec.texel.vk())
            .optimal_tiling_features;
        if !features.contains(Features::BLIT_SRC | Features::BLIT_DST) || !device.adapter.draws {
            return;
        }
        let is_smooth =
            features.contains(Features::SAMPLED_IMAGE_FILTER_LINEAR) && !self.spec.texel.is_depth();
        let filter = if is_smooth {
            vk::Filter::LINEAR
        } else {
            vk::Filter::NEAREST
        };
        let corners = |level| {
            let [x, y, z] = self.spec.level_size(level).map(|length| length as i32);
            [vk::Offset3D::default(), vk::Offset3D { x, y, z }]
        };
        for level in 1..self.spec.levels {
            let blit = vk::ImageBlit {
                src_subresource: self
                    .region(level - 1, 0, self.spec.layers)
                    .image_subresource,
                src_offsets: corners(level - 1),
                dst_subresource: self.region(level, 0, self.spec.layers).image_subresource,
                dst_offsets: corners(level),
            };
            // SAFETY: the command buffer is recording, and the format allows this blit and filter.
            unsafe {
                device.cmd_barrier(commands);
                device.cmd_blit_image(
                    commands,
                    self.handle,
                    ImageLayout::GENERAL,
                    self.handle,
                    ImageLayout::GENERAL,
                    &[blit],
                    filter,
                );
            }
        }
    }

    /// The texels of one level and layer of an image with one sample.
    pub fn read(self, device: &Device<'_>, level: u32, layer: u32) -> Result<Vec<u8>> {
        let scope = Scope::new(device);
        let size = self.spec.level_bytes(level) / self.spec.layers as usize;
        let staging = scope.buffer(
            size as u64,
            0,
            vk::BufferUsageFlags::TRANSFER_DST,
            Reader::Host,
        )?;
        let regions = [self.region(level, layer, 1)];
        // SAFETY: expectations were checked against the image, and the buffer holds the region.
        device.execute(|commands| unsafe {
            device.cmd_copy_image_to_buffer(
                commands,
                self.handle,
                ImageLayout::GENERAL,
                staging.handle(),
                &regions,
            );
        })?;
        Ok(staging.bytes().to_vec())
    }

    fn region(self, level: u32, layer: u32, layers: u32) -> vk::BufferImageCopy {
        let layers = vk::ImageSubresourceLayers {
            aspect_mask: self.spec.texel.aspect(),
            mip_level: level,
            base_array_layer: layer,
            layer_count: layers,
        };
        vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_extent(extent(self.spec.level_size(level)))
    }

    pub fn view(
        self,
        scope: &Scope<'_>,
        (range, aspect_mask): (ImageRange, vk::ImageAspectFlags),
        ty: vk::ImageViewType,
        swizzle: vk::ComponentMapping,
    ) -> Result<vk::ImageView> {
        let range = vk::ImageSubresourceRange {
            aspect_mask,
            base_mip_level: range.level,
            level_count: range.levels,
            base_array_layer: range.layer,
            layer_count: range.layers,
        };
        let info = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(ty)
            .components(swizzle)
            .format(self.spec.texel.vk())
            .subresource_range(range);
        // SAFETY: the range and type were checked against the image, whose scope outlives this one.
        Ok(unsafe {
            scope.own(
                scope.device.create_image_view(&info, None)?,
                ash::Device::destroy_image_view,
            )
        })
    }
}

fn is_supported(device: &Device<'_>, info: &vk::ImageCreateInfo<'_>) -> bool {
    let (instance, handle) = (&device.adapter.instance.raw, device.adapter.handle);
    // SAFETY: the handle is the instance's.
    let limits = unsafe {
        instance.get_physical_device_image_format_properties(
            handle,
            info.format,
            info.image_type,
            info.tiling,
            info.usage,
            info.flags,
        )
    };
    limits.is_ok_and(|limits| {
        let (size, most) = (info.extent, limits.max_extent);
        size.width <= most.width
            && size.height <= most.height
            && size.depth <= most.depth
            && info.mip_levels <= limits.max_mip_levels
            && info.array_layers <= limits.max_array_layers
            && limits.sample_counts.contains(info.samples)
    })
}

const fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height,
        depth,
    }
}

pub(super) fn sampler(
    scope: &Scope<'_>,
    Sampler {
        filter,
        min_filter,
        mipmap,
        address,
        border,
        compare,
        unnormalized,
    }: Sampler,
) -> Result<vk::Sampler> {
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(min_filter)
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(mipmap.as_raw()))
        .address_mode_u(address[0])
        .address_mode_v(address[1])
        .address_mode_w(address[2])
        .border_color(border)
        .unnormalized_coordinates(unnormalized)
        .compare_enable(compare.is_some())
        .compare_op(compare.unwrap_or_default())
        .max_lod(if unnormalized {
            0.0
        } else {
            vk::LOD_CLAMP_NONE
        });
    // SAFETY: the description is valid on every device.
    Ok(unsafe {
        scope.own(
            scope.device.create_sampler(&info, None)?,
            ash::Device::destroy_sampler,
        )
    })
}
