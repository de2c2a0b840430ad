//! Square images, in the general layout.

use anyhow::Result;
use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};

use crate::{
    gpu::Gpu,
    pipelines::{DEPTH_FORMAT, TARGET_FORMAT},
};

impl Gpu {
    /// A white one, which transfers can use too.
    pub fn image(&self, side: u32, usage: Usage) -> Result<vk::Image> {
        let usage = usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let image = self.undefined_image(side, usage, TARGET_FORMAT)?;
        let (white, all) = (
            vk::ClearColorValue { float32: [1.0; 4] },
            [whole(TARGET_FORMAT)],
        );
        // SAFETY: the image has these subresources.
        self.run(|commands| unsafe {
            self.device.cmd_clear_color_image(
                commands,
                image,
                vk::ImageLayout::GENERAL,
                &white,
                &all,
            );
        })?;
        Ok(image)
    }

    pub fn view(&self, image: vk::Image) -> Result<vk::ImageView> {
        self.view_as(image, TARGET_FORMAT)
    }

    /// A view of a new depth image.
    pub fn depth_view(&self, side: u32) -> Result<vk::ImageView> {
        self.view_as(
            self.undefined_image(side, Usage::DEPTH_STENCIL_ATTACHMENT, DEPTH_FORMAT)?,
            DEPTH_FORMAT,
        )
    }

    fn undefined_image(&self, side: u32, usage: Usage, format: vk::Format) -> Result<vk::Image> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D {
                width: side,
                height: side,
                depth: 1,
            })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        let (device, all) = (&self.device, vk::PipelineStageFlags::ALL_COMMANDS);
        // SAFETY: the image is new, and is bound before it is used.
        unsafe {
            let image = device.create_image(&info, None)?;
            let memory = self.allocate(
                device.get_image_memory_requirements(image),
                vk::MemoryPropertyFlags::DEVICE_LOCAL,
            )?;
            device.bind_image_memory(image, memory, 0)?;
            let barrier = [vk::ImageMemoryBarrier::default()
                .image(image)
                .subresource_range(whole(format))
                .new_layout(vk::ImageLayout::GENERAL)];
            self.run(|commands| {
                device.cmd_pipeline_barrier(
                    commands,
                    all,
                    all,
                    Default::default(),
                    &[],
                    &[],
                    &barrier,
                )
            })?;
            Ok(image)
        }
    }

    fn view_as(&self, image: vk::Image, format: vk::Format) -> Result<vk::ImageView> {
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(whole(format));
        // SAFETY: the image has this format and these subresources.
        Ok(unsafe { self.device.create_image_view(&info, None) }?)
    }
}

fn whole(format: vk::Format) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(if format == DEPTH_FORMAT {
            Aspect::DEPTH
        } else {
            Aspect::COLOR
        })
        .level_count(1)
        .layer_count(1)
}
