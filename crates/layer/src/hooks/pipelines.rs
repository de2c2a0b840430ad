//! Shader modules, pipelines and shader objects.

use std::{ffi::c_void, ptr, sync::Arc};

use ash::vk;

use super::{Allocator, on_success, with_device};
use crate::{
    device::Device,
    ffi::{array, newer, output_array},
    pipelines::{self, Code, PipelineInfo, disguise, shader_objects},
};

/// # Safety
/// The arguments are those of a valid call that `next` passes on.
unsafe fn create<I: PipelineInfo>(
    device: &Device,
    (count, infos): (u32, *const I),
    allocator: Allocator<'_>,
    created: *mut vk::Pipeline,
    next: impl Fn(u32, *const I, Allocator<'_>, *mut vk::Pipeline) -> vk::Result,
) -> vk::Result {
    let next = |infos: &[I], allocator: Option<&vk::AllocationCallbacks<'_>>, created: &mut [_]| {
        let allocator = allocator.map_or(std::ptr::null(), std::ptr::from_ref);
        next(
            infos.len() as u32,
            infos.as_ptr(),
            allocator,
            created.as_mut_ptr(),
        )
    };
    // SAFETY: the caller's promise.
    unsafe {
        pipelines::create(
            device,
            array(infos, count),
            allocator.as_ref(),
            output_array(created, count),
            &next,
        )
    }
}

hooks! {
    with_device(|device| device.next.pipelines), next, forward;

    c"vkCreateShaderModule" =>
    fn create_shader_module(
        handle: vk::Device, info: *const vk::ShaderModuleCreateInfo<'_>, allocator: Allocator<'_>,
        created: *mut vk::ShaderModule,
    ) -> vk::Result {
        let codes = &device.pipelines.codes;
        on_success(forward(), || codes.insert(*created, Arc::new(Code::of_module(&*info))))
    }

    c"vkDestroyShaderModule" =>
    fn destroy_shader_module(handle: vk::Device, module: vk::ShaderModule, allocator: Allocator<'_>) {
        device.pipelines.codes.remove(module);
        forward();
    }

    c"vkCreateGraphicsPipelines" =>
    fn create_graphics_pipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo<'static>, allocator: Allocator<'_>,
        created: *mut vk::Pipeline,
    ) -> vk::Result {
        let next = |count, infos, allocator: Allocator<'_>, created| {
            next(handle, cache, count, infos, allocator, created)
        };
        create(device, (count, infos), allocator, created, next)
    }

    c"vkCreateComputePipelines" =>
    fn create_compute_pipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::ComputePipelineCreateInfo<'static>, allocator: Allocator<'_>,
        created: *mut vk::Pipeline,
    ) -> vk::Result {
        let next = |count, infos, allocator: Allocator<'_>, created| {
            next(handle, cache, count, infos, allocator, created)
        };
        create(device, (count, infos), allocator, created, next)
    }

    c"vkCreateRayTracingPipelinesNV" =>
    fn create_ray_tracing_pipelines_nv(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoNV<'static>, allocator: Allocator<'_>,
        created: *mut vk::Pipeline,
    ) -> vk::Result {
        let next = |count, infos, allocator: Allocator<'_>, created| {
            next(handle, cache, count, infos, allocator, created)
        };
        create(device, (count, infos), allocator, created, next)
    }

    c"vkCreateRayTracingPipelinesKHR" =>
    fn create_ray_tracing_pipelines(
        handle: vk::Device, operation: vk::DeferredOperationKHR, cache: vk::PipelineCache,
        count: u32, infos: *const vk::RayTracingPipelineCreateInfoKHR<'static>,
        allocator: Allocator<'_>, created: *mut vk::Pipeline,
    ) -> vk::Result {
        // Any implementation may do deferred work at once, and the layer needs the outcome.
        let now = vk::DeferredOperationKHR::null();
        let next = |count, infos, allocator: Allocator<'_>, created| {
            next(handle, now, cache, count, infos, allocator, created)
        };
        match create(device, (count, infos), allocator, created, next) {
            vk::Result::SUCCESS if operation != now => vk::Result::OPERATION_NOT_DEFERRED_KHR,
            result => result,
        }
    }

    c"vkDestroyPipeline" =>
    fn destroy_pipeline(handle: vk::Device, pipeline: vk::Pipeline, allocator: Allocator<'_>) {
        device.pipelines.destroy(device, pipeline);
        forward();
    }

    c"vkGetPipelineKeyKHR" =>
    fn get_pipeline_key(
        handle: vk::Device, info: *const c_void, key: *mut newer::PipelineBinaryKey,
    ) -> vk::Result {
        // With no pipeline this is the key by which saved binaries are known to fit.
        on_success(forward(), || if info.is_null() { disguise(&mut (*key).key) })
    }

    c"vkCreateShadersEXT" =>
    fn create_shaders(
        handle: vk::Device, count: u32, infos: *const vk::ShaderCreateInfoEXT<'_>,
        allocator: Allocator<'_>, created: *mut vk::ShaderEXT,
    ) -> vk::Result {
        let destroy = device.next.pipelines.destroy_shader?;
        shader_objects::create(
            device,
            array(infos, count),
            output_array(created, count),
            &|infos, out| next(handle, infos.len() as u32, infos.as_ptr(), allocator, out.as_mut_ptr()),
            &|shader| destroy(handle, shader, allocator),
        )
    }

    c"vkDestroyShaderEXT" =>
    fn destroy_shader(handle: vk::Device, shader: vk::ShaderEXT, allocator: Allocator<'_>) {
        device.pipelines.destroy_shader_object(device, shader);
        forward();
    }

    c"vkGetShaderBinaryDataEXT" =>
    fn get_shader_binary(
        handle: vk::Device, shader: vk::ShaderEXT, size: *mut usize, data: *mut c_void,
    ) -> vk::Result {
        let binary = &device.pipelines.shader_objects.get(shader)?.binary;
        if !data.is_null() && *size < binary.len() {
            *size = 0;
            vk::Result::INCOMPLETE
        } else {
            *size = binary.len();
            if !data.is_null() {
                ptr::copy_nonoverlapping(binary.as_ptr(), data.cast(), binary.len());
            }
            vk::Result::SUCCESS
        }
    }
}
