//! Square colour images.

use anyhow::Result;
use ash::vk;

use crate::{gpu::Gpu, pipelines::TARGET_FORMAT};

const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

impl Gpu {
    /// A white one in the general layout, which transfers can use too.
    pub fn image(&self, side: u32, usage: vk::ImageUsageFlags) -> Result<vk::Image> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(TARGET_FORMAT)
            .extent(vk::Extent3D {
                width: side,
                height: side,
                depth: 1,
            })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let (device, all, general) = (
            &self.device,
            vk::PipelineStageFlags::ALL_COMMANDS,
            vk::ImageLayout::GENERAL,
        );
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
                .subresource_range(WHOLE)
                .new_layout(general)
                .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)];
            self.run(|commands| {
                device.cmd_pipeline_barrier(
                    commands,
                    all,
                    all,
                    Default::default(),
                    &[],
                    &[],
                    &barrier,
                );
                device.cmd_clear_color_image(
                    commands,
                    image,
                    general,
                    &vk::ClearColorValue { float32: [1.0; 4] },
                    &[WHOLE],
                );
            })?;
            Ok(image)
        }
    }

    pub fn view(&self, image: vk::Image) -> Result<vk::ImageView> {
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(TARGET_FORMAT)
            .subresource_range(WHOLE);
        // SAFETY: every image here has this format and these subresources.
        Ok(unsafe { self.device.create_image_view(&info, None) }?)
    }
}
