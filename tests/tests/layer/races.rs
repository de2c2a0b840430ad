//! Races between commands, and unwritten memory, in applications.

use ash::vk::{
    self, CommandBuffer, CommandBufferLevel as Level, CommandBufferUsageFlags as Usage,
    PipelineStageFlags as Stages, PipelineStageFlags2 as After,
};
use serde_json::json;
use spv_instrument_tests::{extension, feature, require};

use crate::support::*;

pub const CHECKS: &[&str] = &["--checks", "default,buffer-race,uninitialized"];
/// A push constant is a word's index, or with this the index of one to write.
pub const WRITE: u32 = 1 << 8;
const SOURCE: &str = "layout(push_constant) uniform Push { uint value; };
    layout(binding = 0) buffer B { uint words[]; };
    void main() {
        if (value >= 256) words[value & 255] = value;
        else if (words[value] == 77) debugBreak();
    }";

/// The Khronos layer would end the test at the first missing barrier.
pub unsafe fn unvalidated(extensions: &'static [&'static str]) -> Gpu {
    Gpu::of(Config {
        validation: false,
        extensions,
        ..Config::default()
    })
}

/// A kernel that reads or writes one word of `buffer`.
pub unsafe fn accessor(gpu: &Gpu, buffer: vk::Buffer) -> Kernel {
    let kernel = Kernel::new(gpu);
    let range = [vk::DescriptorBufferInfo::default()
        .buffer(buffer)
        .range(vk::WHOLE_SIZE)];
    let pipeline = gpu.compute(
        kernel.layout,
        gpu.stage(vk::ShaderStageFlags::COMPUTE, SOURCE),
    );
    Kernel {
        pipeline,
        set: gpu.set(
            kernel.set_layout,
            vk::DescriptorType::STORAGE_BUFFER,
            &range,
        ),
        ..kernel
    }
}

/// Two buffers of 1,024 bytes in memory that is never mapped, of which the second starts at `offset`.
unsafe fn unmapped(gpu: &Gpu, offset: u64) -> ([vk::Buffer; 2], vk::DeviceMemory) {
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER
        | vk::BufferUsageFlags::TRANSFER_DST
        | vk::BufferUsageFlags::TRANSFER_SRC;
    let memory = gpu
        .allocate_memory(
            &vk::MemoryAllocateInfo::default().allocation_size(4096),
            None,
        )
        .unwrap();
    gpu.defer(move |gpu| gpu.free_memory(memory, None));
    let buffers = [("first", 0), ("second", offset)].map(|(name, offset)| {
        let buffer = gpu
            .create_buffer(
                &vk::BufferCreateInfo::default().size(1024).usage(usage),
                None,
            )
            .unwrap();
        gpu.defer(move |gpu| gpu.destroy_buffer(buffer, None));
        gpu.bind_buffer_memory(buffer, memory, offset).unwrap();
        gpu.name(buffer, name)
    });
    (buffers, memory)
}

fn expect_races(app: &App, cases: &[(&str, usize)]) {
    for &(variant, count) in cases {
        app.exec_as(variant, CHECKS)
            .expect("/check", json!(vec!["buffer-race"; count]))
            .expect_notices(&[]);
    }
}

#[test]
fn events_secondaries_and_subpasses_order_commands() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let kernel = accessor(&gpu, gpu.buffer(&[0; 4]).handle);
        let event = gpu.create_event(&Default::default(), None).unwrap();
        gpu.defer(move |gpu| gpu.destroy_event(event, None));
        let (compute, memory) = (
            Stages::COMPUTE_SHADER,
            [vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::SHADER_WRITE)
                .dst_access_mask(vk::AccessFlags::SHADER_READ)],
        );
        let second = [vk::MemoryBarrier2::default()
            .src_stage_mask(After::COMPUTE_SHADER)
            .dst_stage_mask(After::COMPUTE_SHADER)
            .src_access_mask(vk::AccessFlags2::SHADER_WRITE)];
        let (info, variant) = (
            vk::DependencyInfo::default().memory_barriers(&second),
            variant(),
        );
        let secondary = |record: &dyn Fn(CommandBuffer)| {
            gpu.record_as(Level::SECONDARY, Usage::empty(), record)
        };
        gpu.run(|commands| {
            if variant == "early event" {
                gpu.cmd_set_event(commands, event, compute);
            }
            kernel.dispatch(&gpu, commands, WRITE);
            match variant.as_str() {
                "event" | "early event" => {
                    if variant == "event" {
                        gpu.cmd_set_event(commands, event, compute);
                    }
                    gpu.cmd_wait_events(commands, &[event], compute, compute, &memory, &[], &[]);
                }
                "event 2" => {
                    gpu.cmd_set_event2(commands, event, &info);
                    gpu.cmd_wait_events2(commands, &[event], &[info]);
                }
                "secondary" => gpu.cmd_execute_commands(
                    commands,
                    &[secondary(&|inner| gpu.cmd_pipeline_barrier2(inner, &info))],
                ),
                "subpass" | "bare subpass" => empty_pass(&gpu, commands, variant == "subpass"),
                _ => {}
            }
            gpu.cmd_execute_commands(
                commands,
                &[secondary(&|inner| kernel.dispatch(&gpu, inner, 0))],
            );
        });
    });
    expect_races(
        &app,
        &[
            ("event", 0),
            ("event 2", 0),
            ("secondary", 0),
            ("subpass", 0),
            ("early event", 1),
            ("bare subpass", 1),
            ("nothing", 1),
        ],
    );
}

/// A render pass whose dependencies, if it has them, lead from compute through it and back.
unsafe fn empty_pass(gpu: &Gpu, commands: CommandBuffer, has_dependencies: bool) {
    let dependency = |[from, to]: [u32; 2], [source, destination]: [Stages; 2]| {
        vk::SubpassDependency::default()
            .src_subpass(from)
            .dst_subpass(to)
            .src_stage_mask(source)
            .dst_stage_mask(destination)
    };
    let (compute, fragment, outside) = (
        Stages::COMPUTE_SHADER,
        Stages::FRAGMENT_SHADER,
        vk::SUBPASS_EXTERNAL,
    );
    let (dependencies, subpasses) = (
        [
            dependency([outside, 0], [compute, fragment]),
            dependency([0, outside], [fragment, compute]),
        ],
        [Default::default()],
    );
    let info = vk::RenderPassCreateInfo::default()
        .subpasses(&subpasses)
        .dependencies(&dependencies[..2 * usize::from(has_dependencies)]);
    let pass = gpu.create_render_pass(&info, None).unwrap();
    let framebuffer = gpu
        .create_framebuffer(
            &vk::FramebufferCreateInfo::default()
                .render_pass(pass)
                .width(1)
                .height(1)
                .layers(1),
            None,
        )
        .unwrap();
    gpu.defer(move |gpu| {
        gpu.destroy_framebuffer(framebuffer, None);
        gpu.destroy_render_pass(pass, None);
    });
    let begin = vk::RenderPassBeginInfo::default()
        .render_pass(pass)
        .framebuffer(framebuffer)
        .render_area(
            vk::Extent2D {
                width: 1,
                height: 1,
            }
            .into(),
        );
    gpu.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
    gpu.cmd_end_render_pass(commands);
}

#[test]
fn submissions_are_ordered_by_what_the_application_waits_for() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let (kernel, semaphore, variant) = (
            accessor(&gpu, gpu.name(gpu.buffer(&[0; 4]).handle, "state")),
            gpu.timeline(),
            variant(),
        );
        let [write, read] =
            [WRITE, 0].map(|value| gpu.record(|commands| kernel.dispatch(&gpu, commands, value)));
        gpu.submit_between(
            gpu.name(write, "upload"),
            semaphore,
            [0, 1],
            After::ALL_COMMANDS,
        );
        match variant.as_str() {
            "idle" => gpu.queue_wait_idle(gpu.queue).unwrap(),
            "host" => gpu.wait_for(semaphore, 1),
            "fence" => gpu.finish(&[]),
            // The layer's own thread then sees the end, and the application does not.
            _ => std::thread::sleep(std::time::Duration::from_millis(200)),
        }
        let stages = if variant == "other stage" {
            After::FRAGMENT_SHADER
        } else {
            After::COMPUTE_SHADER
        };
        gpu.submit_between(
            read,
            semaphore,
            [
                u64::from(variant == "semaphore" || variant == "other stage"),
                2,
            ],
            stages,
        );
        gpu.device_wait_idle().unwrap();
    });
    expect_races(
        &app,
        &[
            ("idle", 0),
            ("host", 0),
            ("fence", 0),
            ("semaphore", 0),
            ("other stage", 1),
        ],
    );
    let report = app.exec_as("nothing", CHECKS);
    report.expect(
        "/message",
        json!(["read of words[0] races with a write by vkCmdDispatch #0"]),
    );
    let notes = report.findings()[0]["notes"].to_string();
    assert!(
        [
            "byte 0 of buffer `state`",
            "command buffer upload",
            "another submission"
        ]
        .iter()
        .all(|text| notes.contains(text)),
        "{notes}"
    );
}

#[test]
fn a_command_buffer_that_is_pending_twice_can_race_with_itself() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let kernel = accessor(&gpu, gpu.buffer(&[0; 4]).handle);
        let commands = gpu.record_as(Level::PRIMARY, Usage::SIMULTANEOUS_USE, |commands| {
            kernel.dispatch(&gpu, commands, WRITE);
            if variant() == "barrier" {
                gpu.barrier(commands);
            }
        });
        gpu.finish(&[commands, commands]);
    });
    expect_races(&app, &[("barrier", 0), ("nothing", 1)]);
}

#[test]
fn buffers_that_share_memory_share_their_bytes() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let ([first, second], _) = unmapped(&gpu, variant().parse().unwrap());
        let kernel = accessor(&gpu, second);
        gpu.run(|commands| {
            gpu.cmd_fill_buffer(commands, first, 0, vk::WHOLE_SIZE, 0);
            kernel.dispatch(&gpu, commands, WRITE + 2);
        });
    });
    expect_races(&app, &[("1024", 0)]);
    let report = app.exec_as("256", CHECKS);
    report.expect(
        "/message",
        json!(["write of words[2] races with a write by vkCmdFillBuffer #0"]),
    );
    assert!(
        report.findings()[0]["notes"]
            .to_string()
            .contains("the same memory is byte 264 of buffer `first`")
    );
}

#[test]
fn transfers_and_mappings_write_memory() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (([first, second], memory), variant) = (unmapped(&gpu, 1024), variant());
        let kernel = accessor(&gpu, second);
        if let Some(offset) = variant.strip_prefix("map ") {
            gpu.map_memory(memory, offset.parse().unwrap(), 4, Default::default())
                .unwrap()
                .cast::<u32>()
                .write(0);
            gpu.unmap_memory(memory);
        }
        gpu.run(|commands| {
            match variant.as_str() {
                "fill" => gpu.cmd_fill_buffer(commands, second, 4, 8, 0),
                "short fill" => gpu.cmd_fill_buffer(commands, second, 4, 4, 0),
                "update" => gpu.cmd_update_buffer(commands, second, 8, &[0; 4]),
                "copy" => gpu.cmd_copy_buffer(
                    commands,
                    first,
                    second,
                    &[vk::BufferCopy {
                        src_offset: 0,
                        dst_offset: 8,
                        size: 4,
                    }],
                ),
                _ => {}
            }
            gpu.barrier(commands);
            kernel.dispatch(&gpu, commands, 2);
            gpu.barrier(commands);
            gpu.cmd_fill_buffer(commands, second, 0, vk::WHOLE_SIZE, 0);
        });
    });
    for variant in ["fill", "update", "copy", "map 1032"] {
        app.exec_as(variant, CHECKS).expect("/check", json!([]));
    }
    for variant in ["nothing", "short fill", "map 1028"] {
        app.exec_as(variant, CHECKS).expect(
            "/message",
            json!(["read of words[2] uses bytes that nothing has written"]),
        );
    }
}

#[test]
fn vertices_and_indices_are_read_by_the_draw() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let (pipeline, [vertices, indices]) = (
            Graphics::new(&gpu).build(&gpu),
            [gpu.buffer(&[0; 8]), gpu.buffer(&[0, 1, 3])],
        );
        let (target, word) = match variant().as_str() {
            "index" => (indices, 1),
            "other index" => (indices, 0),
            "vertex" => (vertices, 3),
            _ => (vertices, 4),
        };
        gpu.run(|commands| {
            gpu.cmd_update_buffer(
                commands,
                target.handle,
                4 * word as u64,
                &target.words()[word].to_ne_bytes(),
            );
            gpu.rendering(commands, Default::default(), || {
                gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
                gpu.cmd_bind_vertex_buffers(commands, 0, &[vertices.handle], &[0]);
                gpu.cmd_bind_index_buffer(commands, indices.handle, 0, vk::IndexType::UINT32);
                gpu.cmd_draw_indexed(commands, 2, 1, 1, 0, 0);
            });
        });
    });
    expect_races(
        &app,
        &[
            ("index", 1),
            ("other index", 0),
            ("vertex", 1),
            ("other vertex", 0),
        ],
    );
}

#[test]
fn descriptor_buffers_and_heaps_lead_to_the_same_memory() {
    require!(
        extension("VK_EXT_descriptor_heap"),
        extension("VK_EXT_descriptor_buffer"),
        feature("bufferDeviceAddress")
    );
    let app = App::new(|| unsafe {
        let variant = variant();
        let (mode, word) = variant.split_once(' ').unwrap();
        let gpu = unvalidated(if mode == "buffer" {
            &["VK_EXT_descriptor_buffer"]
        } else {
            &["VK_KHR_maintenance5", "VK_EXT_descriptor_heap"]
        });
        let (data, value) = (gpu.buffer(&[0; 64]), word.parse::<u32>().unwrap());
        gpu.run(|commands| {
            gpu.cmd_fill_buffer(commands, data.handle, 4, 4, 0);
            if mode == "buffer" {
                bind_through_buffer(&gpu, commands, data, SOURCE, value);
            } else {
                let heap = gpu.heap(&[gpu.buffer(&[0; 64]), data], 256);
                let mapping = if mode == "heap" {
                    Mapping::new(0, Mapping::CONSTANT_OFFSET, &[heap.stride])
                } else {
                    Mapping::new(0, Mapping::PUSH_ADDRESS, &[8])
                };
                gpu.cmd_bind_pipeline(
                    commands,
                    vk::PipelineBindPoint::COMPUTE,
                    gpu.heap_pipeline(SOURCE, &[mapping]),
                );
                gpu.bind_heap(commands, &heap);
                gpu.push_data(commands, 0, [value.into(), gpu.address(data)]);
            }
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
    });
    expect_races(
        &app,
        &[
            ("buffer 0", 0),
            ("buffer 1", 1),
            ("heap 0", 0),
            ("heap 1", 1),
            ("address 0", 0),
            ("address 1", 1),
        ],
    );
}

/// Binds a kernel whose binding 0 is the first 256 bytes of `data`, through a descriptor buffer that is not mapped.
pub unsafe fn bind_through_buffer(
    gpu: &Gpu,
    commands: CommandBuffer,
    data: Buffer,
    source: &str,
    value: u32,
) {
    let (api, point, ty) = (
        ash::ext::descriptor_buffer::Device::new(&gpu.instance, gpu),
        vk::PipelineBindPoint::COMPUTE,
        vk::DescriptorType::STORAGE_BUFFER,
    );
    let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
    gpu.instance.get_physical_device_properties2(
        gpu.physical,
        &mut vk::PhysicalDeviceProperties2::default().push_next(&mut sizes),
    );
    let usage = vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT;
    let (table, layout) = (
        gpu.loose_buffer(&[0; 1024], usage),
        gpu.layout(&[gpu.set_layout(
            vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT,
            &[ty],
        )]),
    );
    gpu.defer(move |gpu| gpu.destroy(table));
    let range = vk::DescriptorAddressInfoEXT::default()
        .address(gpu.address(data))
        .range(256);
    let info = vk::DescriptorGetInfoEXT::default()
        .ty(ty)
        .data(vk::DescriptorDataEXT {
            p_storage_buffer: &range,
        });
    api.get_descriptor(
        &info,
        &mut bytemuck::cast_slice_mut(table.words())[1024..]
            [..sizes.storage_buffer_descriptor_size],
    );
    gpu.unmap_memory(table.memory);
    let info = vk::ComputePipelineCreateInfo::default()
        .flags(vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT)
        .layout(layout);
    gpu.cmd_bind_pipeline(
        commands,
        point,
        gpu.compute_of(info.stage(gpu.stage(vk::ShaderStageFlags::COMPUTE, source))),
    );
    api.cmd_bind_descriptor_buffers(
        commands,
        &[vk::DescriptorBufferBindingInfoEXT::default()
            .address(gpu.address(table))
            .usage(usage)],
    );
    api.cmd_set_descriptor_buffer_offsets(commands, point, layout, 0, &[0], &[1024]);
    gpu.push(commands, layout, value);
}
