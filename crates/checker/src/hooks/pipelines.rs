//! Shader modules, pipelines and shader objects.

use std::{ffi::c_void, ptr, sync::Arc};

use ash::vk;

use super::declare::{Allocator, on_success, with_device};
use crate::{
    ffi::{array, newer, output_array},
    pipelines::{self, PipelineInfo, mark_incompatible, shader_objects},
    state::{Code, State},
};

type Create<'a, I> = &'a dyn Fn(u32, *const I, Allocator<'_>, *mut vk::Pipeline) -> vk::Result;

/// # Safety
/// The arguments are those of a valid call that `next` passes on, and `own` is the same command.
unsafe fn create<I: PipelineInfo>(
    state: &State,
    (count, infos): (u32, *const I),
    allocator: Allocator<'_>,
    created: *mut vk::Pipeline,
    next: Create<'_, I>,
    own: Create<'_, I>,
) -> vk::Result {
    let next = |infos: &[I], created: &mut [_]| {
        next(
            infos.len() as u32,
            infos.as_ptr(),
            allocator,
            created.as_mut_ptr(),
        )
    };
    let own = |info: &I, created: &mut _| own(1, info, ptr::null(), created);
    // SAFETY: a valid call has `count` descriptions, and as many places.
    unsafe {
        pipelines::create(
            state,
            array(infos, count),
            allocator.as_ref(),
            output_array(created, count),
            (&next, &own),
        )
    }
}

hooks! {
    Pipelines, with_device(|device, state|), report_panic, next, forward, own;

    c"vkCreateShaderModule" =>
    fn create_shader_module(
        handle: vk::Device, info: *const vk::ShaderModuleCreateInfo<'_>, allocator: Allocator<'_>,
        created: *mut vk::ShaderModule,
    ) -> vk::Result {
        on_success(forward(), || state.modules.insert(*created, Arc::new(Code::of_module(&*info))))
    }

    c"vkDestroyShaderModule" =>
    fn destroy_shader_module(handle: vk::Device, module: vk::ShaderModule, allocator: Allocator<'_>) {
        state.modules.remove(module);
        forward();
    }

    c"vkCreateGraphicsPipelines" =>
    fn create_graphics_pipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo<'static>, allocator: Allocator<'_>,
        created: *mut vk::Pipeline,
    ) -> vk::Result {
        create(
            state, (count, infos), allocator, created,
            &|count, infos, allocator, created| next(handle, cache, count, infos, allocator, created),
            &|count, infos, allocator, created| own(handle, cache, count, infos, allocator, created),
        )
    }

    c"vkCreateComputePipelines" =>
    fn create_compute_pipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::ComputePipelineCreateInfo<'static>, allocator: Allocator<'_>,
        created: *mut vk::Pipeline,
    ) -> vk::Result {
        create(
            state, (count, infos), allocator, created,
            &|count, infos, allocator, created| next(handle, cache, count, infos, allocator, created),
            &|count, infos, allocator, created| own(handle, cache, count, infos, allocator, created),
        )
    }

    c"vkCreateRayTracingPipelinesNV" =>
    fn create_ray_tracing_pipelines_nv(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoNV<'static>, allocator: Allocator<'_>,
        created: *mut vk::Pipeline,
    ) -> vk::Result {
        create(
            state, (count, infos), allocator, created,
            &|count, infos, allocator, created| next(handle, cache, count, infos, allocator, created),
            &|count, infos, allocator, created| own(handle, cache, count, infos, allocator, created),
        )
    }

    c"vkCreateRayTracingPipelinesKHR" =>
    fn create_ray_tracing_pipelines(
        handle: vk::Device, operation: vk::DeferredOperationKHR, cache: vk::PipelineCache,
        count: u32, infos: *const vk::RayTracingPipelineCreateInfoKHR<'static>,
        allocator: Allocator<'_>, created: *mut vk::Pipeline,
    ) -> vk::Result {
        // Any implementation may do deferred work at once, and the checker needs the outcome.
        let now = vk::DeferredOperationKHR::null();
        let result = create(
            state, (count, infos), allocator, created,
            &|count, infos, allocator, created| next(handle, now, cache, count, infos, allocator, created),
            &|count, infos, allocator, created| own(handle, now, cache, count, infos, allocator, created),
        );
        match result {
            vk::Result::SUCCESS if operation != now => vk::Result::OPERATION_NOT_DEFERRED_KHR,
            result => result,
        }
    }

    c"vkDestroyPipeline" =>
    fn destroy_pipeline(handle: vk::Device, pipeline: vk::Pipeline, allocator: Allocator<'_>) {
        state.pipelines.remove(pipeline).inspect(|shaders| shaders.retire(&state.context));
        forward();
    }

    c"vkGetPipelineKeyKHR" =>
    fn get_pipeline_key(
        handle: vk::Device, info: *const c_void, key: *mut newer::PipelineBinaryKey,
    ) -> vk::Result {
        // With no pipeline this is the key by which saved binaries are known to fit.
        on_success(forward(), || if info.is_null() { mark_incompatible(&mut (*key).key) })
    }

    c"vkCreateShadersEXT" =>
    fn create_shaders(
        handle: vk::Device, count: u32, infos: *const vk::ShaderCreateInfoEXT<'_>,
        allocator: Allocator<'_>, created: *mut vk::ShaderEXT,
    ) -> vk::Result {
        let destroy = state.context.destroy_shader?;
        shader_objects::create(
            state,
            array(infos, count),
            output_array(created, count),
            (
                &|infos, out| next(handle, infos.len() as u32, infos.as_ptr(), allocator, out.as_mut_ptr()),
                &|infos, out| own(handle, infos.len() as u32, infos.as_ptr(), ptr::null(), out.as_mut_ptr()),
            ),
            &|shader| destroy(handle, shader, allocator),
        )
    }

    c"vkDestroyShaderEXT" =>
    fn destroy_shader(handle: vk::Device, shader: vk::ShaderEXT, allocator: Allocator<'_>) {
        state.shader_objects.remove(shader).inspect(|shaders| shaders.retire(&state.context));
        forward();
    }

    c"vkGetShaderBinaryDataEXT" =>
    fn get_shader_binary(
        handle: vk::Device, shader: vk::ShaderEXT, size: *mut usize, data: *mut c_void,
    ) -> vk::Result {
        let binary = &state.shader_objects.get(shader)?.binary;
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
