//! Pipeline layouts, render passes, command pools and names.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::declare::{Allocator, on_success, with_device};
use crate::{
    checks::shadow::Stages,
    command_buffers,
    ffi::chain,
    ffi::{array, newer, text},
    state::Mode,
    state::{RenderPass, Target},
};

/// A render pass from either form of its description, whose members have the same names.
macro_rules! render_pass {
    ($info:expr, $dependency:expr) => {{
        let (info, clear) = ($info, vk::AttachmentLoadOp::CLEAR);
        let attachments = array(info.p_attachments, info.attachment_count)
            .iter()
            .map(|each| {
                let target = Target {
                    format: each.format,
                    samples: each.samples.as_raw(),
                    clear: (each.load_op == clear).then_some([0; 4]),
                };
                (target, each.stencil_load_op == clear)
            });
        let subpasses = array(info.p_subpasses, info.subpass_count)
            .iter()
            .map(|each| {
                let colors = array(each.p_color_attachments, each.color_attachment_count)
                    .iter()
                    .map(|color| color.attachment);
                (
                    colors.collect(),
                    each.p_depth_stencil_attachment
                        .as_ref()
                        .map(|depth| depth.attachment),
                )
            });
        let dependencies = array(info.p_dependencies, info.dependency_count)
            .iter()
            .map($dependency)
            .collect();
        RenderPass {
            attachments: attachments.collect(),
            subpasses: subpasses.collect(),
            dependencies,
        }
    }};
}

hooks! {
    Objects, with_device(|device, state|), report_panic, next, forward, own;

    c"vkSetDebugUtilsObjectNameEXT" =>
    fn set_object_name(
        handle: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
    ) -> vk::Result {
        let (object, text) = ((*info).object_handle, text((*info).p_object_name));
        if (*info).object_type == vk::ObjectType::BUFFER {
            state.buffers.rename(Handle::from_raw(object), &text);
        }
        let name = match (*info).object_type {
            vk::ObjectType::COMMAND_BUFFER => command_buffers::name_of(Handle::from_raw(object)),
            ty => state.name_of(ty, object),
        };
        name.inspect(|name| name.set(&text, state.context.settings.only.as_ref()));
        forward()
    }

    c"vkCreatePipelineLayout" =>
    fn create_pipeline_layout(
        handle: vk::Device, info: *const vk::PipelineLayoutCreateInfo<'_>,
        allocator: Allocator<'_>, created: *mut vk::PipelineLayout,
    ) -> vk::Result {
        let info = *info;
        let ranges = array(info.p_push_constant_ranges, info.push_constant_range_count);
        let result = next(handle, &info.push_constant_ranges(state.context.push_ranges().unwrap_or(ranges)), allocator, created);
        on_success(result, || {
            let layout = state.layouts.describe(array(info.p_set_layouts, info.set_layout_count), ranges);
            state.layouts.pipeline_layouts.insert(*created, Arc::new(layout));
        })
    }

    c"vkDestroyPipelineLayout" =>
    fn destroy_pipeline_layout(
        handle: vk::Device, layout: vk::PipelineLayout, allocator: Allocator<'_>,
    ) {
        state.layouts.pipeline_layouts.remove(layout);
        forward();
    }

    // A token that pushes must name the stages of its layout's range, as a push command must.
    c"vkCreateIndirectCommandsLayoutEXT" =>
    fn create_generated_layout(
        handle: vk::Device, info: *const newer::GeneratedLayoutInfo, allocator: Allocator<'_>, created: *mut u64,
    ) -> vk::Result {
        let mut info = *info;
        let mut tokens = array(info.tokens, info.token_count).to_vec();
        let (mut ranges, mut end) = (vec![vk::PushConstantRange::default(); tokens.len()], 0);
        for (token, range) in tokens.iter_mut().zip(&mut ranges) {
            if newer::PUSH_CONSTANT_TOKENS.contains(&token.ty) {
                *range = (*token.range).stage_flags(state.context.push_stages((*token.range).stage_flags));
                token.range = range;
            } else if !newer::PUSH_DATA_TOKENS.contains(&token.ty) {
                continue;
            }
            end = (*token.range).offset.saturating_add((*token.range).size).max(end);
        }
        info.tokens = tokens.as_ptr();
        on_success(next(handle, &info, allocator, created), || state.layouts.generated_push_ends.insert(*created, end))
    }

    c"vkCreateIndirectCommandsLayoutNV" =>
    fn create_generated_layout_nv(
        handle: vk::Device, info: *const vk::IndirectCommandsLayoutCreateInfoNV<'_>, allocator: Allocator<'_>,
        created: *mut u64,
    ) -> vk::Result {
        let (mut tokens, mut end) = (array((*info).p_tokens, (*info).token_count).to_vec(), 0);
        for token in &mut tokens {
            if token.token_type == vk::IndirectCommandsTokenTypeNV::PUSH_CONSTANT {
                token.pushconstant_shader_stage_flags = state.context.push_stages(token.pushconstant_shader_stage_flags);
                end = token.pushconstant_offset.saturating_add(token.pushconstant_size).max(end);
            } else if newer::PUSH_DATA_TOKENS.contains(&(token.token_type.as_raw() as u32)) {
                end = u32::MAX;
            }
        }
        let result = next(handle, &(*info).tokens(&tokens), allocator, created);
        on_success(result, || state.layouts.generated_push_ends.insert(*created, end))
    }

    c"vkDestroyIndirectCommandsLayoutEXT" =>
    fn destroy_generated_layout(handle: vk::Device, layout: u64, allocator: Allocator<'_>) {
        state.layouts.generated_push_ends.remove(layout);
        forward();
    }

    c"vkDestroyIndirectCommandsLayoutNV" =>
    fn destroy_generated_layout_nv(handle: vk::Device, layout: u64, allocator: Allocator<'_>) {
        state.layouts.generated_push_ends.remove(layout);
        forward();
    }

    // A set of shader objects states their push constant ranges again.
    c"vkCreateIndirectExecutionSetEXT" =>
    fn create_execution_set(
        handle: vk::Device, info: *const newer::ExecutionSetInfo, allocator: Allocator<'_>, created: *mut u64,
    ) -> vk::Result {
        let mut info = *info;
        let ranges = state.context.push_ranges().filter(|_| info.ty == newer::EXECUTION_SET_OF_SHADERS)?;
        let mut shaders = *info.shaders;
        let first = state.shader_objects.get(Handle::from_raw(*array(shaders.initial, shaders.count).first()?))?;
        if first.mode == Mode::Sets {
            (shaders.range_count, shaders.ranges) = (ranges.len() as u32, ranges.as_ptr());
        }
        info.shaders = &shaders;
        next(handle, &info, allocator, created)
    }

    c"vkCreateRenderPass" => fn create_pass(handle: vk::Device, info: *const vk::RenderPassCreateInfo<'_>, allocator: Allocator<'_>, created: *mut vk::RenderPass) -> vk::Result {
        let describe = |each: &vk::SubpassDependency| ([each.src_subpass, each.dst_subpass], [each.src_stage_mask, each.dst_stage_mask].map(Stages::widen));
        on_success(forward(), || state.render_passes.insert(*created, Arc::new(render_pass!(&*info, describe))))
    }

    c"vkCreateRenderPass2KHR" | c"vkCreateRenderPass2" => fn create_pass2(handle: vk::Device, info: *const vk::RenderPassCreateInfo2<'_>, allocator: Allocator<'_>, created: *mut vk::RenderPass) -> vk::Result {
        let describe = |each: &vk::SubpassDependency2<'_>| {
            let newer = chain::find::<vk::MemoryBarrier2<'_>>(each.p_next).map(|barrier| [barrier.src_stage_mask, barrier.dst_stage_mask]);
            ([each.src_subpass, each.dst_subpass], newer.unwrap_or([each.src_stage_mask, each.dst_stage_mask].map(Stages::widen)))
        };
        on_success(forward(), || state.render_passes.insert(*created, Arc::new(render_pass!(&*info, describe))))
    }

    c"vkDestroyRenderPass" => fn destroy_pass(handle: vk::Device, pass: vk::RenderPass, allocator: Allocator<'_>) {
        state.render_passes.remove(pass);
        forward();
    }

    c"vkAllocateCommandBuffers" =>
    fn allocate_command_buffers(
        handle: vk::Device, info: *const vk::CommandBufferAllocateInfo<'_>,
        created: *mut vk::CommandBuffer,
    ) -> vk::Result {
        let count = (*info).command_buffer_count;
        on_success(forward(), || command_buffers::allocate(device, &*info, array(created, count)))
    }

    c"vkFreeCommandBuffers" =>
    fn free_command_buffers(
        handle: vk::Device, pool: vk::CommandPool, count: u32, buffers: *const vk::CommandBuffer,
    ) {
        command_buffers::free(device, pool, array(buffers, count));
        forward();
    }

    c"vkResetCommandPool" =>
    fn reset_command_pool(
        handle: vk::Device, pool: vk::CommandPool, flags: vk::CommandPoolResetFlags,
    ) -> vk::Result {
        command_buffers::reset_pool(device, pool);
        forward()
    }

    c"vkDestroyCommandPool" =>
    fn destroy_command_pool(handle: vk::Device, pool: vk::CommandPool, allocator: Allocator<'_>) {
        command_buffers::forget(device.pools.remove(pool).unwrap_or_default());
        forward();
    }
}
