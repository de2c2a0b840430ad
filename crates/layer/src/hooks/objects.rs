//! Buffers, layouts, descriptor sets, command pools and names.

use std::sync::Arc;

use ash::vk;

use super::{Allocator, on_success, with_device};
use crate::{
    ffi::{array, text},
    layouts::{SetLayout, Template},
};

hooks! {
    with_device(|device| device.next.objects), next, forward;

    c"vkSetDebugUtilsObjectNameEXT" =>
    fn set_object_name(
        handle: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
    ) -> vk::Result {
        device.set_name((*info).object_type, (*info).object_handle, &text((*info).p_object_name));
        forward()
    }

    c"vkCreateBuffer" =>
    fn create_buffer(
        handle: vk::Device, info: *const vk::BufferCreateInfo<'_>, allocator: Allocator<'_>,
        created: *mut vk::Buffer,
    ) -> vk::Result {
        on_success(forward(), || device.buffers.add(*created, (*info).size))
    }

    c"vkDestroyBuffer" =>
    fn destroy_buffer(handle: vk::Device, buffer: vk::Buffer, allocator: Allocator<'_>) {
        device.buffers.remove(buffer);
        forward();
    }

    c"vkBindBufferMemory" =>
    fn bind_buffer_memory(
        handle: vk::Device, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64,
    ) -> vk::Result {
        device.buffers.bind(buffer, memory);
        forward()
    }

    c"vkBindBufferMemory2KHR" | c"vkBindBufferMemory2" =>
    fn bind_buffer_memory2(
        handle: vk::Device, count: u32, infos: *const vk::BindBufferMemoryInfo<'_>,
    ) -> vk::Result {
        array(infos, count).iter().for_each(|info| device.buffers.bind(info.buffer, info.memory));
        forward()
    }

    c"vkFreeMemory" =>
    fn free_memory(handle: vk::Device, memory: vk::DeviceMemory, allocator: Allocator<'_>) {
        device.buffers.free_memory(memory);
        forward();
    }

    c"vkGetBufferDeviceAddressKHR" | c"vkGetBufferDeviceAddressEXT" | c"vkGetBufferDeviceAddress" =>
    fn get_buffer_device_address(
        handle: vk::Device, info: *const vk::BufferDeviceAddressInfo<'_>,
    ) -> vk::DeviceAddress {
        let address = forward();
        device.buffers.set_address((*info).buffer, address);
        address
    }

    c"vkCreateDescriptorSetLayout" =>
    fn create_set_layout(
        handle: vk::Device, info: *const vk::DescriptorSetLayoutCreateInfo<'_>,
        allocator: Allocator<'_>, created: *mut vk::DescriptorSetLayout,
    ) -> vk::Result {
        let layouts = &device.layouts.set_layouts;
        on_success(forward(), || layouts.insert(*created, Arc::new(SetLayout::new(&*info))))
    }

    c"vkDestroyDescriptorSetLayout" =>
    fn destroy_set_layout(
        handle: vk::Device, layout: vk::DescriptorSetLayout, allocator: Allocator<'_>,
    ) {
        device.layouts.set_layouts.remove(layout);
        forward();
    }

    c"vkCreatePipelineLayout" =>
    fn create_pipeline_layout(
        handle: vk::Device, info: *const vk::PipelineLayoutCreateInfo<'_>,
        allocator: Allocator<'_>, created: *mut vk::PipelineLayout,
    ) -> vk::Result {
        on_success(forward(), || device.layouts.add(*created, device.layouts.describe(&*info)))
    }

    c"vkDestroyPipelineLayout" =>
    fn destroy_pipeline_layout(
        handle: vk::Device, layout: vk::PipelineLayout, allocator: Allocator<'_>,
    ) {
        device.layouts.remove(layout);
        forward();
    }

    c"vkCreateDescriptorUpdateTemplateKHR" | c"vkCreateDescriptorUpdateTemplate" =>
    fn create_template(
        handle: vk::Device, info: *const vk::DescriptorUpdateTemplateCreateInfo<'_>,
        allocator: Allocator<'_>, created: *mut vk::DescriptorUpdateTemplate,
    ) -> vk::Result {
        let info = &*info;
        let entries = array(info.p_descriptor_update_entries, info.descriptor_update_entry_count);
        let template = Template { point: info.pipeline_bind_point, entries: entries.to_vec() };
        on_success(forward(), || device.layouts.templates.insert(*created, Arc::new(template)))
    }

    c"vkDestroyDescriptorUpdateTemplateKHR" | c"vkDestroyDescriptorUpdateTemplate" =>
    fn destroy_template(
        handle: vk::Device, template: vk::DescriptorUpdateTemplate, allocator: Allocator<'_>,
    ) {
        device.layouts.templates.remove(template);
        forward();
    }

    c"vkAllocateDescriptorSets" =>
    fn allocate_sets(
        handle: vk::Device, info: *const vk::DescriptorSetAllocateInfo<'_>,
        sets: *mut vk::DescriptorSet,
    ) -> vk::Result {
        let count = (*info).descriptor_set_count;
        on_success(forward(), || device.layouts.add_sets(&*info, array(sets, count)))
    }

    c"vkFreeDescriptorSets" =>
    fn free_sets(
        handle: vk::Device, pool: vk::DescriptorPool, count: u32, sets: *const vk::DescriptorSet,
    ) -> vk::Result {
        device.layouts.variable_counts.free(pool, array(sets, count));
        forward()
    }

    c"vkResetDescriptorPool" =>
    fn reset_descriptor_pool(
        handle: vk::Device, pool: vk::DescriptorPool, flags: vk::DescriptorPoolResetFlags,
    ) -> vk::Result {
        device.layouts.variable_counts.free_pool(pool);
        forward()
    }

    c"vkDestroyDescriptorPool" =>
    fn destroy_descriptor_pool(
        handle: vk::Device, pool: vk::DescriptorPool, allocator: Allocator<'_>,
    ) {
        device.layouts.variable_counts.free_pool(pool);
        forward();
    }

    c"vkAllocateCommandBuffers" =>
    fn allocate_command_buffers(
        handle: vk::Device, info: *const vk::CommandBufferAllocateInfo<'_>,
        created: *mut vk::CommandBuffer,
    ) -> vk::Result {
        let count = (*info).command_buffer_count;
        on_success(forward(), || device.pools.allocate(device, &*info, array(created, count)))
    }

    c"vkFreeCommandBuffers" =>
    fn free_command_buffers(
        handle: vk::Device, pool: vk::CommandPool, count: u32, buffers: *const vk::CommandBuffer,
    ) {
        device.pools.free(pool, array(buffers, count));
        forward();
    }

    c"vkResetCommandPool" =>
    fn reset_command_pool(
        handle: vk::Device, pool: vk::CommandPool, flags: vk::CommandPoolResetFlags,
    ) -> vk::Result {
        device.pools.reset(pool);
        forward()
    }

    c"vkDestroyCommandPool" =>
    fn destroy_command_pool(handle: vk::Device, pool: vk::CommandPool, allocator: Allocator<'_>) {
        device.pools.destroy(pool);
        forward();
    }
}
