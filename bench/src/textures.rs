//! A bindless table of textures.

use anyhow::Result;
use ash::vk;

use crate::gpu::Gpu;

const TYPE: vk::DescriptorType = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;
const VIEWS: usize = 64;

/// A set that can be updated after it is bound, whose descriptors all show one white image.
pub struct Table<'g> {
    gpu: &'g Gpu,
    pub layout: vk::DescriptorSetLayout,
    pub set: vk::DescriptorSet,
    textures: Vec<vk::DescriptorImageInfo>,
}

impl<'g> Table<'g> {
    pub fn new(gpu: &'g Gpu, count: u32) -> Result<Self> {
        let (device, image) = (&gpu.device, gpu.image(4, vk::ImageUsageFlags::SAMPLED)?);
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(TYPE)
            .descriptor_count(count)
            .stage_flags(vk::ShaderStageFlags::FRAGMENT)];
        let flags = [vk::DescriptorBindingFlags::PARTIALLY_BOUND
            | vk::DescriptorBindingFlags::UPDATE_AFTER_BIND];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let layout = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        let sizes = [vk::DescriptorPoolSize {
            ty: TYPE,
            descriptor_count: count,
        }];
        let pool = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&sizes);
        // SAFETY: the device has the features behind these flags, and the pool has room for the set.
        let (layout, set, sampler) = unsafe {
            let (layouts, pool) = (
                [device.create_descriptor_set_layout(&layout, None)?],
                device.create_descriptor_pool(&pool, None)?,
            );
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            (
                layouts[0],
                device.allocate_descriptor_sets(&info)?[0],
                device.create_sampler(&Default::default(), None)?,
            )
        };
        let texture = |_| {
            Ok(vk::DescriptorImageInfo {
                sampler,
                image_view: gpu.view(image)?,
                image_layout: vk::ImageLayout::GENERAL,
            })
        };
        let table = Self {
            gpu,
            layout,
            set,
            textures: (0..VIEWS).map(texture).collect::<Result<_>>()?,
        };
        (0..count).for_each(|element| table.write(element, element));
        Ok(table)
    }

    /// Points `element` at one of the views, which `choice` picks.
    pub fn write(&self, element: u32, choice: u32) {
        let texture = [self.textures[choice as usize % VIEWS]];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.set)
            .dst_array_element(element)
            .descriptor_type(TYPE)
            .image_info(&texture);
        // SAFETY: the set has this element, and no work is pending.
        unsafe { self.gpu.device.update_descriptor_sets(&[write], &[]) };
    }
}
