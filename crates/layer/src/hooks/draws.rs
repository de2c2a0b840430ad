//! The commands that run shaders.

use ash::vk::{self, Buffer, CommandBuffer};
use spv_instrument_report::CommandKind as Kind;

use crate::{
    commands::{
        Action::{self, Fetching, Other},
        Point::{self, Compute, Graphics, RayTracing},
        with_recorder,
    },
    ffi::newer,
};

type Region = *const vk::StridedDeviceAddressRegionKHR;

fn generated(kind: Kind, point: Option<Point>, preprocessed: vk::Bool32) -> Action {
    match point.unwrap_or(Graphics) {
        point if preprocessed != vk::FALSE => Action::Preprocessed(point),
        point => Action::Generated(kind, point),
    }
}

hooks! {
    with_recorder(|recorder| recorder.device.next.draws), next, forward;

    c"vkCmdDraw" =>
    fn draw(commands: CommandBuffer, vertices: u32, instances: u32, first: u32, first_instance: u32) {
        recorder.run(Fetching(Kind::Draw, first_instance), forward);
    }

    c"vkCmdDrawIndexed" =>
    fn draw_indexed(
        commands: CommandBuffer, indices: u32, instances: u32, first: u32, vertex_offset: i32,
        first_instance: u32,
    ) {
        recorder.run(Fetching(Kind::DrawIndexed, first_instance), forward);
    }

    c"vkCmdDrawIndirect" =>
    fn draw_indirect(commands: CommandBuffer, buffer: Buffer, offset: u64, count: u32, stride: u32) {
        recorder.run(Fetching(Kind::DrawIndirect, 0), forward);
    }

    c"vkCmdDrawIndexedIndirect" =>
    fn draw_indexed_indirect(
        commands: CommandBuffer, buffer: Buffer, offset: u64, count: u32, stride: u32,
    ) {
        recorder.run(Fetching(Kind::DrawIndexedIndirect, 0), forward);
    }

    c"vkCmdDrawIndirectCountKHR" | c"vkCmdDrawIndirectCountAMD" | c"vkCmdDrawIndirectCount" =>
    fn draw_indirect_count(
        commands: CommandBuffer, buffer: Buffer, offset: u64, counts: Buffer, count_offset: u64,
        most: u32, stride: u32,
    ) {
        recorder.run(Fetching(Kind::DrawIndirectCount, 0), forward);
    }

    c"vkCmdDrawIndexedIndirectCountKHR" | c"vkCmdDrawIndexedIndirectCountAMD"
    | c"vkCmdDrawIndexedIndirectCount" =>
    fn draw_indexed_indirect_count(
        commands: CommandBuffer, buffer: Buffer, offset: u64, counts: Buffer, count_offset: u64,
        most: u32, stride: u32,
    ) {
        recorder.run(Fetching(Kind::DrawIndexedIndirectCount, 0), forward);
    }

    c"vkCmdDrawMultiEXT" =>
    fn draw_multi(
        commands: CommandBuffer, count: u32, draws: *const vk::MultiDrawInfoEXT, instances: u32,
        first_instance: u32, stride: u32,
    ) {
        recorder.run(Fetching(Kind::DrawMulti, first_instance), forward);
    }

    c"vkCmdDrawMultiIndexedEXT" =>
    fn draw_multi_indexed(
        commands: CommandBuffer, count: u32, draws: *const vk::MultiDrawIndexedInfoEXT,
        instances: u32, first_instance: u32, stride: u32, vertex_offset: *const i32,
    ) {
        recorder.run(Fetching(Kind::DrawMultiIndexed, first_instance), forward);
    }

    c"vkCmdDrawIndirectByteCountEXT" =>
    fn draw_indirect_byte_count(
        commands: CommandBuffer, instances: u32, first_instance: u32, counter: Buffer,
        counter_offset: u64, subtracted: u32, stride: u32,
    ) {
        recorder.run(Fetching(Kind::DrawIndirectByteCount, first_instance), forward);
    }

    c"vkCmdDrawMeshTasksEXT" =>
    fn draw_mesh_tasks(commands: CommandBuffer, x: u32, y: u32, z: u32) {
        recorder.run(Other(Kind::DrawMeshTasks, Graphics), forward);
    }

    c"vkCmdDrawMeshTasksIndirectEXT" =>
    fn draw_mesh_tasks_indirect(
        commands: CommandBuffer, buffer: Buffer, offset: u64, count: u32, stride: u32,
    ) {
        recorder.run(Other(Kind::DrawMeshTasksIndirect, Graphics), forward);
    }

    c"vkCmdDrawMeshTasksIndirectCountEXT" =>
    fn draw_mesh_tasks_indirect_count(
        commands: CommandBuffer, buffer: Buffer, offset: u64, counts: Buffer, count_offset: u64,
        most: u32, stride: u32,
    ) {
        recorder.run(Other(Kind::DrawMeshTasksIndirectCount, Graphics), forward);
    }

    c"vkCmdDrawMeshTasksNV" =>
    fn draw_mesh_tasks_nv(commands: CommandBuffer, count: u32, first: u32) {
        recorder.run(Other(Kind::DrawMeshTasksNv, Graphics), forward);
    }

    c"vkCmdDrawMeshTasksIndirectNV" =>
    fn draw_mesh_tasks_indirect_nv(
        commands: CommandBuffer, buffer: Buffer, offset: u64, count: u32, stride: u32,
    ) {
        recorder.run(Other(Kind::DrawMeshTasksIndirectNv, Graphics), forward);
    }

    c"vkCmdDrawMeshTasksIndirectCountNV" =>
    fn draw_mesh_tasks_indirect_count_nv(
        commands: CommandBuffer, buffer: Buffer, offset: u64, counts: Buffer, count_offset: u64,
        most: u32, stride: u32,
    ) {
        recorder.run(Other(Kind::DrawMeshTasksIndirectCountNv, Graphics), forward);
    }

    c"vkCmdDispatch" =>
    fn dispatch(commands: CommandBuffer, x: u32, y: u32, z: u32) {
        recorder.run(Other(Kind::Dispatch, Compute), forward);
    }

    c"vkCmdDispatchIndirect" =>
    fn dispatch_indirect(commands: CommandBuffer, buffer: Buffer, offset: u64) {
        recorder.run(Other(Kind::DispatchIndirect, Compute), forward);
    }

    c"vkCmdDispatchBaseKHR" | c"vkCmdDispatchBase" =>
    fn dispatch_base(
        commands: CommandBuffer, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32,
    ) {
        recorder.run(Other(Kind::DispatchBase, Compute), forward);
    }

    c"vkCmdTraceRaysKHR" =>
    fn trace_rays(
        commands: CommandBuffer, generation: Region, miss: Region, hit: Region, callable: Region,
        width: u32, height: u32, depth: u32,
    ) {
        recorder.run(Other(Kind::TraceRays, RayTracing), forward);
    }

    c"vkCmdTraceRaysIndirectKHR" =>
    fn trace_rays_indirect(
        commands: CommandBuffer, generation: Region, miss: Region, hit: Region, callable: Region,
        address: u64,
    ) {
        recorder.run(Other(Kind::TraceRaysIndirect, RayTracing), forward);
    }

    c"vkCmdTraceRaysIndirect2KHR" =>
    fn trace_rays_indirect2(commands: CommandBuffer, address: u64) {
        recorder.run(Other(Kind::TraceRaysIndirect2, RayTracing), forward);
    }

    c"vkCmdTraceRaysNV" =>
    fn trace_rays_nv(
        commands: CommandBuffer, generation: Buffer, generation_offset: u64,
        miss: Buffer, miss_offset: u64, miss_stride: u64,
        hit: Buffer, hit_offset: u64, hit_stride: u64,
        callable: Buffer, callable_offset: u64, callable_stride: u64,
        width: u32, height: u32, depth: u32,
    ) {
        recorder.run(Other(Kind::TraceRaysNv, RayTracing), forward);
    }

    c"vkCmdExecuteGeneratedCommandsEXT" =>
    fn execute_generated(
        commands: CommandBuffer, preprocessed: vk::Bool32, info: *const newer::GeneratedCommandsInfo,
    ) {
        let point = Point::of_stages((*info).shader_stages).next();
        recorder.run(generated(Kind::ExecuteGeneratedCommands, point, preprocessed), forward);
    }

    c"vkCmdPreprocessGeneratedCommandsEXT" =>
    fn preprocess_generated(
        commands: CommandBuffer, info: *const newer::GeneratedCommandsInfo, state: CommandBuffer,
    ) {
        let point = Point::of_stages((*info).shader_stages).next().unwrap_or(Graphics);
        if state == commands {
            recorder.prepare_unchecked(point);
        } else {
            with_recorder(state, |state| state.prepare_unchecked(point));
        }
        forward();
    }

    c"vkCmdExecuteGeneratedCommandsNV" =>
    fn execute_generated_nv(
        commands: CommandBuffer, preprocessed: vk::Bool32, info: *const vk::GeneratedCommandsInfoNV<'_>,
    ) {
        let point = Point::of((*info).pipeline_bind_point);
        recorder.run(generated(Kind::ExecuteGeneratedCommandsNv, point, preprocessed), forward);
    }

    c"vkCmdPreprocessGeneratedCommandsNV" =>
    fn preprocess_generated_nv(commands: CommandBuffer, info: *const vk::GeneratedCommandsInfoNV<'_>) {
        recorder.prepare_unchecked(Point::of((*info).pipeline_bind_point).unwrap_or(Graphics));
        forward();
    }
}
