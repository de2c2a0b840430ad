//! The commands that set the state which a capture holds. They are intercepted only for captures.

use ash::vk::{self, Bool32, CommandBuffer, StencilFaceFlags as Faces, StencilOp};

use crate::{command_buffers::with_recorder, ffi::array};

hooks! {
    Fixed, with_recorder(|device, recorder|), report_panic, next, forward, own;

    c"vkCmdSetViewport" => fn set_viewport(commands: CommandBuffer, first: u32, count: u32, all: *const vk::Viewport) {
        forward();
        recorder.fixed().filter(|_| first == 0)?.viewport = array(all, count).first().copied();
    }

    c"vkCmdSetScissor" => fn set_scissor(commands: CommandBuffer, first: u32, count: u32, all: *const vk::Rect2D) {
        forward();
        recorder.fixed().filter(|_| first == 0)?.scissor = array(all, count).first().copied();
    }

    c"vkCmdSetViewportWithCountEXT" | c"vkCmdSetViewportWithCount" => fn set_viewports(commands: CommandBuffer, count: u32, all: *const vk::Viewport) {
        forward();
        recorder.fixed()?.viewport = array(all, count).first().copied();
    }

    c"vkCmdSetScissorWithCountEXT" | c"vkCmdSetScissorWithCount" => fn set_scissors(commands: CommandBuffer, count: u32, all: *const vk::Rect2D) {
        forward();
        recorder.fixed()?.scissor = array(all, count).first().copied();
    }

    c"vkCmdSetPrimitiveTopologyEXT" | c"vkCmdSetPrimitiveTopology" => fn set_topology(commands: CommandBuffer, value: vk::PrimitiveTopology) {
        forward();
        recorder.fixed()?.topology = Some(value);
    }

    c"vkCmdSetPrimitiveRestartEnableEXT" | c"vkCmdSetPrimitiveRestartEnable" => fn set_restart(commands: CommandBuffer, value: Bool32) {
        forward();
        recorder.fixed()?.restart = Some(value != 0);
    }

    c"vkCmdSetPatchControlPointsEXT" => fn set_patch_points(commands: CommandBuffer, value: u32) {
        forward();
        recorder.fixed()?.patch_points = Some(value);
    }

    c"vkCmdSetRasterizerDiscardEnableEXT" | c"vkCmdSetRasterizerDiscardEnable" => fn set_discards(commands: CommandBuffer, value: Bool32) {
        forward();
        recorder.fixed()?.discards = Some(value != 0);
    }

    c"vkCmdSetCullModeEXT" | c"vkCmdSetCullMode" => fn set_cull(commands: CommandBuffer, value: vk::CullModeFlags) {
        forward();
        recorder.fixed()?.cull = Some(value);
    }

    c"vkCmdSetFrontFaceEXT" | c"vkCmdSetFrontFace" => fn set_front_face(commands: CommandBuffer, value: vk::FrontFace) {
        forward();
        recorder.fixed()?.front_face = Some(value);
    }

    c"vkCmdSetDepthTestEnableEXT" | c"vkCmdSetDepthTestEnable" => fn set_depth_test(commands: CommandBuffer, value: Bool32) {
        forward();
        recorder.fixed()?.depth_test = Some(value != 0);
    }

    c"vkCmdSetDepthWriteEnableEXT" | c"vkCmdSetDepthWriteEnable" => fn set_depth_write(commands: CommandBuffer, value: Bool32) {
        forward();
        recorder.fixed()?.depth_write = Some(value != 0);
    }

    c"vkCmdSetDepthCompareOpEXT" | c"vkCmdSetDepthCompareOp" => fn set_depth_compare(commands: CommandBuffer, value: vk::CompareOp) {
        forward();
        recorder.fixed()?.depth_compare = Some(value);
    }

    c"vkCmdSetStencilTestEnableEXT" | c"vkCmdSetStencilTestEnable" => fn set_stencil_test(commands: CommandBuffer, value: Bool32) {
        forward();
        recorder.fixed()?.stencil_test = Some(value != 0);
    }

    c"vkCmdSetStencilOpEXT" | c"vkCmdSetStencilOp" => fn set_stencil_ops(commands: CommandBuffer, faces: Faces, fail: StencilOp, pass: StencilOp, depth_fail: StencilOp, compare: vk::CompareOp) {
        forward();
        recorder.fixed()?.faces(faces).for_each(|face| face.ops = Some(([fail, pass, depth_fail], compare)));
    }

    c"vkCmdSetStencilCompareMask" => fn set_compare_mask(commands: CommandBuffer, faces: Faces, value: u32) {
        forward();
        recorder.fixed()?.faces(faces).for_each(|face| face.numbers[0] = Some(value));
    }

    c"vkCmdSetStencilWriteMask" => fn set_write_mask(commands: CommandBuffer, faces: Faces, value: u32) {
        forward();
        recorder.fixed()?.faces(faces).for_each(|face| face.numbers[1] = Some(value));
    }

    c"vkCmdSetStencilReference" => fn set_reference(commands: CommandBuffer, faces: Faces, value: u32) {
        forward();
        recorder.fixed()?.faces(faces).for_each(|face| face.numbers[2] = Some(value));
    }
}
