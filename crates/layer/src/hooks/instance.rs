//! Instances, their messengers, and the limits that they report.

use ash::vk;

use super::{Allocator, on_success, with_instance};
use crate::{ffi::chain, layouts::limits, pipelines::disguise};

hooks! {
    with_instance(|instance| instance.next.instance), next, forward;

    c"vkDestroyInstance" =>
    fn destroy_instance(handle: vk::Instance, allocator: Allocator<'_>) {
        instance.forget();
        forward();
    }

    c"vkGetPhysicalDeviceProperties" =>
    fn get_physical_device_properties(
        physical: vk::PhysicalDevice, properties: *mut vk::PhysicalDeviceProperties,
    ) {
        forward();
        limits::lower_properties(&mut *properties);
    }

    c"vkGetPhysicalDeviceProperties2KHR" | c"vkGetPhysicalDeviceProperties2" =>
    fn get_physical_device_properties2(
        physical: vk::PhysicalDevice, all: *mut vk::PhysicalDeviceProperties2<'_>,
    ) {
        forward();
        limits::lower_properties2(&mut *all);
        type ShaderObjects<'a> = vk::PhysicalDeviceShaderObjectPropertiesEXT<'a>;
        if let Some(shader_objects) = chain::find_output::<ShaderObjects<'_>>((*all).p_next) {
            disguise(&mut shader_objects.shader_binary_uuid);
        }
    }

    c"vkCreateDebugUtilsMessengerEXT" =>
    fn create_messenger(
        handle: vk::Instance, info: *const vk::DebugUtilsMessengerCreateInfoEXT<'_>,
        allocator: Allocator<'_>, created: *mut vk::DebugUtilsMessengerEXT,
    ) -> vk::Result {
        on_success(forward(), || instance.reporter.messengers.add(*created, &*info))
    }

    c"vkDestroyDebugUtilsMessengerEXT" =>
    fn destroy_messenger(
        handle: vk::Instance, messenger: vk::DebugUtilsMessengerEXT, allocator: Allocator<'_>,
    ) {
        instance.reporter.flush();
        instance.reporter.messengers.remove(messenger);
        forward();
    }
}
