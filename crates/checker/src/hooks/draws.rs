//! The commands that run shaders.

use std::ffi::c_void;

use ash::vk::{self, Buffer, CommandBuffer};
use spv_instrument_report::CommandKind as Kind;

use crate::{
    capture::Work,
    checks::indirect_args::Indirect,
    command_buffers::with_recorder,
    commands::Action::{Fetching, Other},
    ffi::newer,
    state::{
        Place,
        Point::{Compute, Graphics, RayTracing},
    },
};

type Region = *const vk::StridedDeviceAddressRegionKHR;

fn listed(
    (buffer, offset): (Buffer, u64),
    draws: u32,
    stride: u32,
    count: Option<(Buffer, u64)>,
) -> Indirect {
    Indirect {
        first: Place::Buffer(buffer, offset),
        draws,
        stride: stride.into(),
        count: count.map(|(buffer, offset)| Place::Buffer(buffer, offset)),
    }
}

const fn addressed(info: &newer::DrawIndirectInfo) -> Indirect {
    Indirect {
        first: Place::Address(info.address),
        draws: info.draws,
        stride: info.stride,
        count: None,
    }
}

const fn counted(info: &newer::DrawIndirectCountInfo) -> Indirect {
    Indirect {
        first: Place::Address(info.address),
        draws: info.most,
        stride: info.stride,
        count: Some(Place::Address(info.count_address)),
    }
}

hooks! {
    Draws, with_recorder(|device, recorder|), recover_recording, next, forward, own;

    c"vkCmdDraw" =>
    fn draw(commands: CommandBuffer, vertices: u32, instances: u32, first: u32, first_instance: u32) {
        recorder.prepare(Fetching(Kind::Draw, first_instance));
        recorder.capture(Kind::Draw, Graphics, || Work::Draws(vec![[vertices, instances, first, 0, first_instance]]));
        forward();
    }

    c"vkCmdDrawIndexed" =>
    fn draw_indexed(
        commands: CommandBuffer, indices: u32, instances: u32, first: u32, vertex_offset: i32,
        first_instance: u32,
    ) {
        recorder.prepare(Fetching(Kind::DrawIndexed, first_instance));
        recorder.capture(Kind::DrawIndexed, Graphics, || Work::Draws(vec![[indices, instances, first, vertex_offset as u32, first_instance]]));
        recorder.check_indices(Kind::DrawIndexed, [indices, instances, first, vertex_offset as u32, first_instance], None);
        forward();
    }

    c"vkCmdDrawIndirect" =>
    fn draw_indirect(commands: CommandBuffer, buffer: Buffer, offset: u64, count: u32, stride: u32) {
        recorder.prepare_indirect(Fetching(Kind::DrawIndirect, 0), listed((buffer, offset), count, stride, None));
        forward();
    }

    c"vkCmdDrawIndexedIndirect" =>
    fn draw_indexed_indirect(
        commands: CommandBuffer, buffer: Buffer, offset: u64, count: u32, stride: u32,
    ) {
        recorder.prepare_indirect(Fetching(Kind::DrawIndexedIndirect, 0), listed((buffer, offset), count, stride, None));
        forward();
    }

    c"vkCmdDrawIndirectCountKHR" | c"vkCmdDrawIndirectCountAMD" | c"vkCmdDrawIndirectCount" =>
    fn draw_indirect_count(
        commands: CommandBuffer, buffer: Buffer, offset: u64, counts: Buffer, count_offset: u64,
        most: u32, stride: u32,
    ) {
        recorder.prepare_indirect(Fetching(Kind::DrawIndirectCount, 0), listed((buffer, offset), most, stride, Some((counts, count_offset))));
        forward();
    }

    c"vkCmdDrawIndexedIndirectCountKHR" | c"vkCmdDrawIndexedIndirectCountAMD"
    | c"vkCmdDrawIndexedIndirectCount" =>
    fn draw_indexed_indirect_count(
        commands: CommandBuffer, buffer: Buffer, offset: u64, counts: Buffer, count_offset: u64,
        most: u32, stride: u32,
    ) {
        recorder.prepare_indirect(Fetching(Kind::DrawIndexedIndirectCount, 0), listed((buffer, offset), most, stride, Some((counts, count_offset))));
        forward();
    }

    c"vkCmdDrawMultiEXT" =>
    fn draw_multi(
        commands: CommandBuffer, count: u32, draws: *const vk::MultiDrawInfoEXT, instances: u32,
        first_instance: u32, stride: u32,
    ) {
        recorder.prepare(Fetching(Kind::DrawMulti, first_instance));
        recorder.capture(Kind::DrawMulti, Graphics, || {
            let all = (0..count as usize).map(|number| *draws.byte_add(number * stride as usize));
            Work::Draws(all.map(|draw| [draw.vertex_count, instances, draw.first_vertex, 0, first_instance]).collect())
        });
        forward();
    }

    c"vkCmdDrawMultiIndexedEXT" =>
    fn draw_multi_indexed(
        commands: CommandBuffer, count: u32, draws: *const vk::MultiDrawIndexedInfoEXT,
        instances: u32, first_instance: u32, stride: u32, vertex_offset: *const i32,
    ) {
        recorder.prepare(Fetching(Kind::DrawMultiIndexed, first_instance));
        let words = |number: u32| {
            let draw = draws.byte_add(number as usize * stride as usize);
            // The draws' own offsets are ignored where there is one for all, and need not exist.
            let offset = vertex_offset.as_ref().copied().unwrap_or_else(|| (*draw).vertex_offset);
            [(*draw).index_count, instances, (*draw).first_index, offset as u32, first_instance]
        };
        (0..count).for_each(|number| recorder.check_indices(Kind::DrawMultiIndexed, words(number), Some(number)));
        recorder.capture(Kind::DrawMultiIndexed, Graphics, || Work::Draws((0..count).map(words).collect()));
        forward();
    }

    c"vkCmdDrawIndirectByteCountEXT" =>
    fn draw_indirect_byte_count(
        commands: CommandBuffer, instances: u32, first_instance: u32, counter: Buffer,
        counter_offset: u64, subtracted: u32, stride: u32,
    ) {
        recorder.prepare(Fetching(Kind::DrawIndirectByteCount, first_instance));
        recorder.capture(Kind::DrawIndirectByteCount, Graphics, || Work::Other("scenarios have no transform feedback"));
        forward();
    }

    c"vkCmdDrawMeshTasksEXT" =>
    fn draw_mesh_tasks(commands: CommandBuffer, x: u32, y: u32, z: u32) {
        recorder.prepare(Other(Kind::DrawMeshTasks, Graphics));
        recorder.capture(Kind::DrawMeshTasks, Graphics, || Work::Groups([x, y, z]));
        forward();
    }

    c"vkCmdDrawMeshTasksIndirectEXT" =>
    fn draw_mesh_tasks_indirect(
        commands: CommandBuffer, buffer: Buffer, offset: u64, count: u32, stride: u32,
    ) {
        recorder.prepare_indirect(Other(Kind::DrawMeshTasksIndirect, Graphics), listed((buffer, offset), count, stride, None));
        forward();
    }

    c"vkCmdDrawMeshTasksIndirectCountEXT" =>
    fn draw_mesh_tasks_indirect_count(
        commands: CommandBuffer, buffer: Buffer, offset: u64, counts: Buffer, count_offset: u64,
        most: u32, stride: u32,
    ) {
        recorder.prepare_indirect(Other(Kind::DrawMeshTasksIndirectCount, Graphics), listed((buffer, offset), most, stride, Some((counts, count_offset))));
        forward();
    }

    c"vkCmdDrawMeshTasksNV" =>
    fn draw_mesh_tasks_nv(commands: CommandBuffer, count: u32, first: u32) {
        recorder.prepare(Other(Kind::DrawMeshTasksNv, Graphics));
        recorder.capture(Kind::DrawMeshTasksNv, Graphics, || Work::Other("scenarios have no such command"));
        forward();
    }

    c"vkCmdDrawMeshTasksIndirectNV" =>
    fn draw_mesh_tasks_indirect_nv(
        commands: CommandBuffer, buffer: Buffer, offset: u64, count: u32, stride: u32,
    ) {
        recorder.prepare_indirect(Other(Kind::DrawMeshTasksIndirectNv, Graphics), listed((buffer, offset), count, stride, None));
        forward();
    }

    c"vkCmdDrawMeshTasksIndirectCountNV" =>
    fn draw_mesh_tasks_indirect_count_nv(
        commands: CommandBuffer, buffer: Buffer, offset: u64, counts: Buffer, count_offset: u64,
        most: u32, stride: u32,
    ) {
        recorder.prepare_indirect(Other(Kind::DrawMeshTasksIndirectCountNv, Graphics), listed((buffer, offset), most, stride, Some((counts, count_offset))));
        forward();
    }

    c"vkCmdDispatch" =>
    fn dispatch(commands: CommandBuffer, x: u32, y: u32, z: u32) {
        recorder.prepare(Other(Kind::Dispatch, Compute));
        recorder.capture(Kind::Dispatch, Compute, || Work::Groups([x, y, z]));
        forward();
    }

    c"vkCmdDispatchIndirect" =>
    fn dispatch_indirect(commands: CommandBuffer, buffer: Buffer, offset: u64) {
        recorder.prepare_indirect(Other(Kind::DispatchIndirect, Compute), Indirect::single(Place::Buffer(buffer, offset)));
        forward();
    }

    c"vkCmdDispatchBaseKHR" | c"vkCmdDispatchBase" =>
    fn dispatch_base(
        commands: CommandBuffer, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32,
    ) {
        recorder.prepare(Other(Kind::DispatchBase, Compute));
        recorder.capture(Kind::DispatchBase, Compute, || match [base_x, base_y, base_z] {
            [0, 0, 0] => Work::Groups([x, y, z]),
            _ => Work::Other("a scenario's dispatch starts at workgroup 0"),
        });
        forward();
    }

    c"vkCmdTraceRaysKHR" =>
    fn trace_rays(
        commands: CommandBuffer, generation: Region, miss: Region, hit: Region, callable: Region,
        width: u32, height: u32, depth: u32,
    ) {
        recorder.prepare(Other(Kind::TraceRays, RayTracing));
        recorder.capture(Kind::TraceRays, RayTracing, || Work::TRACE);
        forward();
    }

    c"vkCmdTraceRaysIndirectKHR" =>
    fn trace_rays_indirect(
        commands: CommandBuffer, generation: Region, miss: Region, hit: Region, callable: Region,
        address: u64,
    ) {
        recorder.prepare_indirect(Other(Kind::TraceRaysIndirect, RayTracing), Indirect::single(Place::Address(address)));
        forward();
    }

    c"vkCmdTraceRaysIndirect2KHR" =>
    fn trace_rays_indirect2(commands: CommandBuffer, address: u64) {
        recorder.prepare_indirect(Other(Kind::TraceRaysIndirect2, RayTracing), Indirect::single(Place::Address(address)));
        forward();
    }

    c"vkCmdTraceRaysNV" =>
    fn trace_rays_nv(
        commands: CommandBuffer, generation: Buffer, generation_offset: u64,
        miss: Buffer, miss_offset: u64, miss_stride: u64,
        hit: Buffer, hit_offset: u64, hit_stride: u64,
        callable: Buffer, callable_offset: u64, callable_stride: u64,
        width: u32, height: u32, depth: u32,
    ) {
        recorder.prepare(Other(Kind::TraceRaysNv, RayTracing));
        recorder.capture(Kind::TraceRaysNv, RayTracing, || Work::TRACE);
        forward();
    }

    c"vkCmdDrawIndirect2KHR" =>
    fn draw_indirect2(commands: CommandBuffer, info: *const newer::DrawIndirectInfo) {
        recorder.prepare_indirect(Fetching(Kind::DrawIndirect2, 0), addressed(&*info));
        forward();
    }

    c"vkCmdDrawIndexedIndirect2KHR" =>
    fn draw_indexed_indirect2(commands: CommandBuffer, info: *const newer::DrawIndirectInfo) {
        recorder.prepare_indirect(Fetching(Kind::DrawIndexedIndirect2, 0), addressed(&*info));
        forward();
    }

    c"vkCmdDrawIndirectCount2KHR" =>
    fn draw_indirect_count2(commands: CommandBuffer, info: *const newer::DrawIndirectCountInfo) {
        recorder.prepare_indirect(Fetching(Kind::DrawIndirectCount2, 0), counted(&*info));
        forward();
    }

    c"vkCmdDrawIndexedIndirectCount2KHR" =>
    fn draw_indexed_indirect_count2(commands: CommandBuffer, info: *const newer::DrawIndirectCountInfo) {
        recorder.prepare_indirect(Fetching(Kind::DrawIndexedIndirectCount2, 0), counted(&*info));
        forward();
    }

    c"vkCmdDrawIndirectByteCount2EXT" =>
    fn draw_indirect_byte_count2(commands: CommandBuffer, instances: u32, first_instance: u32, counter: *const c_void, subtracted: u32, stride: u32) {
        recorder.prepare(Fetching(Kind::DrawIndirectByteCount2, first_instance));
        recorder.capture(Kind::DrawIndirectByteCount2, Graphics, || Work::Other("scenarios have no transform feedback"));
        forward();
    }

    c"vkCmdDrawMeshTasksIndirect2EXT" =>
    fn draw_mesh_tasks_indirect2(commands: CommandBuffer, info: *const newer::DrawIndirectInfo) {
        recorder.prepare_indirect(Other(Kind::DrawMeshTasksIndirect2, Graphics), addressed(&*info));
        forward();
    }

    c"vkCmdDrawMeshTasksIndirectCount2EXT" =>
    fn draw_mesh_tasks_indirect_count2(commands: CommandBuffer, info: *const newer::DrawIndirectCountInfo) {
        recorder.prepare_indirect(Other(Kind::DrawMeshTasksIndirectCount2, Graphics), counted(&*info));
        forward();
    }

    c"vkCmdDispatchIndirect2KHR" =>
    fn dispatch_indirect2(commands: CommandBuffer, info: *const newer::DispatchIndirectInfo) {
        recorder.prepare_indirect(Other(Kind::DispatchIndirect2, Compute), Indirect::single(Place::Address((*info).address)));
        forward();
    }

    c"vkCmdDispatchTileQCOM" =>
    fn dispatch_tile(commands: CommandBuffer, info: *const c_void) {
        recorder.prepare(Other(Kind::DispatchTile, Compute));
        recorder.capture(Kind::DispatchTile, Compute, || Work::Other("scenarios have no such command"));
        forward();
    }
}
