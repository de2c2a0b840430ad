//! `indirect-args`, wherever a command can lie. The Khronos layer sees that each copy is allowed there.

use ash::ext::{conditional_rendering, multi_draw};
use ash::vk::{
    self, CommandBuffer, CommandBufferLevel as Level, CommandBufferUsageFlags as Usage,
    RenderingFlags as Flags, ShaderStageFlags as Stages,
};
use serde_json::json;
use spv_instrument_tests::{extension, feature, require};

use crate::support::*;

/// A pipeline with nothing to check, four indices, and the arguments of a good draw and a bad one.
struct Scene {
    pipeline: vk::Pipeline,
    indices: Buffer,
    arguments: Buffer,
}

impl Scene {
    unsafe fn new(gpu: &Gpu) -> Self {
        Self::for_pass(gpu, vk::RenderPass::null())
    }

    unsafe fn for_pass(gpu: &Gpu, render_pass: vk::RenderPass) -> Self {
        let stages = vec![gpu.stage(
            Stages::VERTEX,
            "void main() { gl_Position = vec4(0); gl_PointSize = 1; }",
        )];
        let pipeline = Graphics {
            layout: gpu.layout(&[]),
            stages,
            render_pass,
            ..Graphics::default()
        }
        .build(gpu);
        Self {
            pipeline: gpu.name(pipeline, "props"),
            indices: gpu.buffer(&[0; 4]),
            arguments: gpu.buffer(&[2, 1, 2, 0, 0, 2, 1, 3, 0, 0]),
        }
    }

    unsafe fn bind(&self, gpu: &Gpu, commands: CommandBuffer) {
        gpu.bind_points(commands, self.pipeline);
        gpu.cmd_bind_index_buffer(commands, self.indices.handle, 0, vk::IndexType::UINT32);
    }

    unsafe fn draw_both(&self, gpu: &Gpu, commands: CommandBuffer) {
        self.bind(gpu, commands);
        for offset in [0, 20] {
            gpu.cmd_draw_indexed_indirect(commands, self.arguments.handle, offset, 1, 0);
        }
    }

    /// Sets every argument to `word`, after just the barrier that an application needs.
    unsafe fn overwrite(&self, gpu: &Gpu, commands: CommandBuffer, word: u32) {
        let (draws, transfers) = (
            vk::PipelineStageFlags::DRAW_INDIRECT,
            vk::PipelineStageFlags::TRANSFER,
        );
        gpu.cmd_pipeline_barrier(
            commands,
            draws,
            transfers,
            Default::default(),
            &[],
            &[],
            &[],
        );
        gpu.cmd_fill_buffer(commands, self.arguments.handle, 0, vk::WHOLE_SIZE, word);
        let written = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::INDIRECT_COMMAND_READ);
        gpu.cmd_pipeline_barrier(
            commands,
            transfers,
            draws,
            Default::default(),
            &[written],
            &[],
            &[],
        );
    }
}

#[test]
fn each_pass_is_judged_by_the_arguments_that_it_read() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let scene = Scene::new(&gpu);
        gpu.run(|commands| {
            for word in [2, 3, 1] {
                scene.overwrite(&gpu, commands, word);
                gpu.rendering(commands, Flags::empty(), || {
                    scene.bind(&gpu, commands);
                    gpu.cmd_draw_indexed_indirect(commands, scene.arguments.handle, 0, 2, 20);
                });
            }
        });
    });
    app.exec()
        .expect(
            "/message",
            json!(["in draw 0, indices 3 to 5 are read, but the index buffer holds 4"]),
        )
        .expect("/command/index", json!([1]))
        .expect("/hits", json!([2]))
        .expect("/pipeline", json!(["props"]));
    app.exec_as("", &["--only", "props"])
        .expect("/command/index", json!([1]));
}

#[test]
fn commands_that_run_again_are_judged_again() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let scene = Scene::new(&gpu);
        let commands = gpu.record(|commands| {
            gpu.rendering(commands, Flags::empty(), || scene.draw_both(&gpu, commands))
        });
        for (first_index, findings) in [(2, 0), (3, 1), (2, 0)] {
            scene.arguments.words()[7] = first_index;
            gpu.finish(&[commands]);
            assert_eq!(gpu.heard().len(), findings);
        }
    });
    assert_eq!(
        app.exec().expect("/command/index", json!([1])).summary()["repeats"],
        0
    );
}

#[test]
fn render_pass_objects_secondaries_and_suspended_passes_are_covered() {
    let app = App::new(|| unsafe {
        let (gpu, variant) = (Gpu::new(), variant());
        let subpasses = [vk::SubpassDescription::default()];
        let pass = gpu
            .create_render_pass(
                &vk::RenderPassCreateInfo::default().subpasses(&subpasses),
                None,
            )
            .unwrap();
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .width(1)
            .height(1)
            .layers(1);
        let framebuffer = gpu.create_framebuffer(&info, None).unwrap();
        let scene = Scene::for_pass(
            &gpu,
            if variant == "object" {
                pass
            } else {
                vk::RenderPass::null()
            },
        );
        let draws =
            |commands, flags| gpu.rendering(commands, flags, || scene.draw_both(&gpu, commands));
        let part = |commands, flags| gpu.rendering(commands, flags, || {});
        let all = match variant.as_str() {
            "object" => vec![gpu.record(|commands| {
                let area = vk::Extent2D {
                    width: 1,
                    height: 1,
                }
                .into();
                let info = vk::RenderPassBeginInfo::default()
                    .render_pass(pass)
                    .framebuffer(framebuffer)
                    .render_area(area);
                gpu.cmd_begin_render_pass(commands, &info, vk::SubpassContents::INLINE);
                scene.draw_both(&gpu, commands);
                gpu.cmd_end_render_pass(commands);
            })],
            "secondary" => {
                let secondary =
                    gpu.record_as(Level::SECONDARY, Usage::RENDER_PASS_CONTINUE, |commands| {
                        scene.draw_both(&gpu, commands)
                    });
                vec![gpu.record(|commands| {
                    gpu.rendering(commands, Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS, || {
                        gpu.cmd_execute_commands(commands, &[secondary])
                    });
                    scene.overwrite(&gpu, commands, 0);
                })]
            }
            "suspended" => vec![gpu.record(|commands| {
                draws(commands, Flags::SUSPENDING);
                part(commands, Flags::RESUMING);
                scene.overwrite(&gpu, commands, 0);
            })],
            "suspended secondaries" => {
                let first = gpu.record_as(Level::SECONDARY, Usage::empty(), |commands| {
                    draws(commands, Flags::SUSPENDING)
                });
                let last = gpu.record_as(Level::SECONDARY, Usage::empty(), |commands| {
                    part(commands, Flags::RESUMING)
                });
                vec![gpu.record(|commands| gpu.cmd_execute_commands(commands, &[first, last]))]
            }
            _ => vec![
                gpu.record(|commands| draws(commands, Flags::SUSPENDING)),
                gpu.record(|commands| part(commands, Flags::RESUMING | Flags::SUSPENDING)),
                gpu.record(|commands| {
                    part(commands, Flags::RESUMING);
                    if variant == "overwritten" {
                        scene.overwrite(&gpu, commands, 9);
                    }
                }),
                gpu.record(|commands| {
                    gpu.barrier(commands);
                    scene.overwrite(&gpu, commands, 0);
                }),
            ],
        };
        if variant == "submit2" {
            let infos =
                Vec::from_iter(all.iter().map(|&commands| {
                    vk::CommandBufferSubmitInfo::default().command_buffer(commands)
                }));
            gpu.queue_submit2(
                gpu.queue,
                &[vk::SubmitInfo2::default().command_buffer_infos(&infos)],
                vk::Fence::null(),
            )
            .unwrap();
            gpu.queue_wait_idle(gpu.queue).unwrap();
        } else {
            gpu.finish(&all);
        }
        gpu.destroy_framebuffer(framebuffer, None);
        gpu.destroy_render_pass(pass, None);
    });
    for variant in [
        "object",
        "secondary",
        "suspended",
        "suspended secondaries",
        "across",
        "submit2",
    ] {
        app.exec_as(variant, &[])
            .expect("/command/index", json!([1]))
            .expect("/values/firstIndex", json!([3]))
            .expect_notices(&[]);
    }
    app.try_exec("overwritten", &[])
        .expect("/check", json!([]))
        .expect_gaps(&["check-off"])
        .expect_notices(&["may then overwrite them"]);
}

#[test]
fn first_instance_needs_its_feature() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            first_instance: variant() == "enabled",
            ..Config::default()
        });
        let (scene, arguments) = (
            Scene::new(&gpu),
            gpu.buffer(&[1, 1, 0, 0, 0, 1, 1, 0, 5, 0, 1, 1, 0, 0, 6]),
        );
        gpu.draw(|commands| {
            scene.bind(&gpu, commands);
            gpu.cmd_draw_indirect(commands, arguments.handle, 0, 3, 20);
            gpu.cmd_draw_indexed_indirect(commands, arguments.handle, 0, 3, 20);
        });
    });
    app.exec_as("enabled", &[]).expect("/check", json!([]));
    let rules = [
        "VUID-VkDrawIndirectCommand-firstInstance-00501",
        "VUID-VkDrawIndexedIndirectCommand-firstInstance-00554",
    ];
    app.exec()
        .expect("/values/draw", json!([1, 2]))
        .expect("/values/firstInstance", json!([5, 6]))
        .expect("/vuid", json!(rules));
}

#[test]
fn a_count_must_not_pass_the_arguments_that_the_buffer_holds() {
    require!(feature("drawIndirectCount"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            validation: false,
            ..Config::default()
        });
        // The memory goes on after the buffer, with zeros for the driver to read.
        let (scene, memory, counts) = (
            Scene::new(&gpu),
            gpu.buffer(&[0; 64]).memory,
            gpu.buffer(&[2, 3]),
        );
        let info = vk::BufferCreateInfo::default()
            .size(32)
            .usage(vk::BufferUsageFlags::INDIRECT_BUFFER);
        let arguments = gpu.create_buffer(&info, None).unwrap();
        gpu.bind_buffer_memory(arguments, memory, 0).unwrap();
        gpu.draw(|commands| {
            scene.bind(&gpu, commands);
            for (offset, most) in [(0, 4), (4, 2), (4, 4)] {
                gpu.cmd_draw_indirect_count(
                    commands,
                    arguments,
                    0,
                    counts.handle,
                    offset,
                    most,
                    16,
                );
            }
        });
        gpu.destroy_buffer(arguments, None);
    });
    app.exec().expect("/command/index", json!([2])).expect(
        "/message",
        json!(["the draw count is 3, but the buffer holds the arguments of 2"]),
    );
}

#[test]
fn direct_draws_are_held_to_the_bound_range_of_indices() {
    require!(
        extension("VK_EXT_multi_draw"),
        extension("VK_KHR_maintenance5")
    );
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            extensions: &["VK_EXT_multi_draw", "VK_KHR_maintenance5"],
            validation: false,
            ..Config::default()
        });
        let scene = Scene::new(&gpu);
        let draws = [2, 3, 4].map(|first_index| vk::MultiDrawIndexedInfoEXT {
            first_index,
            index_count: 1,
            vertex_offset: 0,
        });
        gpu.draw(|commands| {
            scene.bind(&gpu, commands);
            let bind = ash::khr::maintenance5::Device::new(&gpu.instance, &gpu.device);
            bind.cmd_bind_index_buffer2(
                commands,
                scene.indices.handle,
                4,
                6,
                vk::IndexType::UINT16,
            );
            for count in [3, 4] {
                gpu.cmd_draw_indexed(commands, count, 1, 0, 0, 0);
            }
            let draw = multi_draw::Device::new(&gpu.instance, &gpu.device)
                .fp()
                .cmd_draw_multi_indexed_ext;
            draw(commands, 3, draws.as_ptr(), 1, 0, 12, std::ptr::null());
        });
    });
    app.exec()
        .expect("/command/index", json!([1, 2]))
        .expect("/values/draw", json!([null, 1]))
        .expect("/values/limit", json!([3, 3]));
}

#[test]
fn a_draw_that_its_predicate_discards_reads_no_arguments() {
    require!(extension("VK_EXT_conditional_rendering"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_EXT_conditional_rendering"]);
        let (scene, api) = (
            Scene::new(&gpu),
            conditional_rendering::Device::new(&gpu.instance, &gpu.device),
        );
        let predicates = gpu.loose_buffer(&[0, 1], vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT);
        gpu.draw(|commands| {
            for (offset, flags) in [(0, 0), (4, 0), (0, 1), (4, 1)] {
                let info = vk::ConditionalRenderingBeginInfoEXT::default()
                    .buffer(predicates.handle)
                    .offset(offset);
                (api.fp().cmd_begin_conditional_rendering_ext)(
                    commands,
                    &info.flags(vk::ConditionalRenderingFlagsEXT::from_raw(flags)),
                );
                scene.draw_both(&gpu, commands);
                (api.fp().cmd_end_conditional_rendering_ext)(commands);
            }
        });
        gpu.destroy(predicates);
    });
    app.exec().expect("/command/index", json!([3, 5]));
}

#[test]
fn a_dispatch_is_judged_among_heaps_and_invalidates_nothing() {
    require!(extension("VK_EXT_descriptor_heap"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with_heaps();
        let (sum, groups) = (gpu.buffer(&[0]), gpu.buffer(&[0, 1, u32::MAX, 1, 1, 1]));
        let (heap, mappings) = (
            gpu.heap(&[sum], 4),
            [Mapping::new(0, Mapping::CONSTANT_OFFSET, &[0])],
        );
        gpu.run(|commands| {
            gpu.bind_heap(commands, &heap);
            gpu.push_data(commands, 0, 7u32);
            gpu.cmd_bind_pipeline(
                commands,
                vk::PipelineBindPoint::COMPUTE,
                gpu.heap_pipeline(&kernel_source(0, 0), &mappings),
            );
            for offset in [0, 12] {
                gpu.cmd_dispatch_indirect(commands, groups.handle, offset);
            }
        });
        assert_eq!(sum.words(), [7]);
    });
    app.exec()
        .expect("/command/index", json!([0]))
        .expect("/vuid", json!(["VUID-VkDispatchIndirectCommand-z-00419"]));
}
