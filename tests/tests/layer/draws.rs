//! Every command that runs shaders, and every source of vertex input state.

use ash::ext::{mesh_shader, multi_draw, vertex_input_dynamic_state};
use ash::vk::{self, DynamicState, PipelineBindPoint, ShaderStageFlags as Stages};
use serde_json::json;
use spv_instrument_tests::{api_version, extension, feature, require, satisfied};

use crate::support::*;

#[test]
fn each_draw_command_passes_four_vertices_and_reports_the_fifth() {
    require!(extension("VK_EXT_multi_draw"), feature("drawIndirectCount"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_EXT_multi_draw"]);
        let multi = multi_draw::Device::new(&gpu.instance, &gpu.device)
            .fp()
            .clone();
        let pipeline = Graphics::new(&gpu).build(&gpu);
        let count = gpu.buffer(&[1]).handle;
        gpu.draw(|commands| {
            gpu.bind_points(commands, pipeline);
            gpu.cmd_bind_index_buffer(
                commands,
                gpu.buffer(&[0, 1, 2, 3, 4]).handle,
                0,
                vk::IndexType::UINT32,
            );
            for vertices in [4, 5] {
                let arguments = gpu.buffer(&[vertices, 1, 0, 0, 0]).handle;
                gpu.cmd_draw(commands, vertices, 1, 0, 0);
                gpu.cmd_draw_indexed(commands, 4, 1, 0, vertices as i32 - 4, 0);
                gpu.cmd_draw_indirect(commands, arguments, 0, 1, 20);
                gpu.cmd_draw_indexed_indirect(commands, arguments, 0, 1, 20);
                gpu.cmd_draw_indirect_count(commands, arguments, 0, count, 0, 1, 20);
                gpu.cmd_draw_indexed_indirect_count(commands, arguments, 0, count, 0, 1, 20);
                let draw = vk::MultiDrawInfoEXT::default().vertex_count(vertices);
                (multi.cmd_draw_multi_ext)(commands, 1, &draw, 1, 0, 8);
                let draw = vk::MultiDrawIndexedInfoEXT::default().index_count(vertices);
                (multi.cmd_draw_multi_indexed_ext)(commands, 1, &draw, 1, 0, 12, std::ptr::null());
            }
        });
    });
    let names = [
        "",
        "Indexed",
        "Indirect",
        "IndexedIndirect",
        "IndirectCount",
        "IndexedIndirectCount",
        "MultiEXT",
        "MultiIndexedEXT",
    ];
    app.exec()
        .expect("/command/index", (8..16).collect())
        .expect(
            "/vuid",
            json!(names.map(|name| format!("VUID-vkCmdDraw{name}-None-02721"))),
        )
        .expect("/invocation", json!(vec![[4, 0]; 8]))
        .expect_notices(&[]);
}

#[test]
fn each_dispatch_command_is_checked() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let info = vk::ComputePipelineCreateInfo::default()
            .layout(kernel.layout)
            .stage(kernel.stage);
        let kernel = Kernel {
            pipeline: gpu.compute_of(info.flags(vk::PipelineCreateFlags::DISPATCH_BASE)),
            ..kernel
        };
        gpu.run(|commands| {
            for value in [1, BREAKS] {
                kernel.dispatch(&gpu, commands, value);
                gpu.cmd_dispatch_indirect(commands, gpu.buffer(&[2, 1, 1]).handle, 0);
                gpu.cmd_dispatch_base(commands, 7, 0, 0, 1, 1, 1);
            }
        });
        assert_eq!(kernel.sum.words(), [4 + 4 * BREAKS]);
    });
    app.exec()
        .expect(
            "/command/name",
            json!([
                "vkCmdDispatch",
                "vkCmdDispatchIndirect",
                "vkCmdDispatchBase"
            ]),
        )
        .expect("/command/index", json!([3, 4, 5]))
        .expect("/hits", json!([1, 2, 1]));
}

#[test]
fn each_mesh_command_is_checked() {
    require!(extension("VK_EXT_mesh_shader"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_EXT_mesh_shader"]);
        let mesh = mesh_shader::Device::new(&gpu.instance, &gpu.device);
        let source = "#extension GL_EXT_mesh_shader : require
            layout(points, max_vertices = 1, max_primitives = 1) out;
            void main() { if (gl_WorkGroupID.x == 2) debugBreak(); SetMeshOutputsEXT(0, 0); }";
        let stages = vec![gpu.stage(Stages::MESH_EXT, source)];
        let pipeline = Graphics {
            stages,
            ..Graphics::new(&gpu)
        }
        .build(&gpu);
        gpu.draw(|commands| {
            gpu.cmd_bind_pipeline(commands, PipelineBindPoint::GRAPHICS, pipeline);
            for groups in [2, 3] {
                let arguments = gpu.buffer(&[groups, 1, 1]).handle;
                mesh.cmd_draw_mesh_tasks(commands, groups, 1, 1);
                mesh.cmd_draw_mesh_tasks_indirect(commands, arguments, 0, 1, 12);
                mesh.cmd_draw_mesh_tasks_indirect_count(
                    commands, arguments, 0, arguments, 4, 1, 12,
                );
            }
        });
    });
    let names =
        ["", "Indirect", "IndirectCount"].map(|name| format!("vkCmdDrawMeshTasks{name}EXT"));
    app.exec()
        .expect("/command/name", json!(names))
        .expect("/command/index", json!([3, 4, 5]));
}

#[test]
fn limits_follow_offsets_sizes_strides_and_input_as_they_stand_at_the_draw() {
    require!(
        extension("VK_EXT_vertex_input_dynamic_state"),
        extension("VK_EXT_robustness2")
    );
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_EXT_vertex_input_dynamic_state", "VK_EXT_robustness2"]);
        let input = vertex_input_dynamic_state::Device::new(&gpu.instance, &gpu.device);
        let graphics = Graphics::new(&gpu);
        let [fixed, strided, dynamic] = [
            vec![],
            vec![DynamicState::VERTEX_INPUT_BINDING_STRIDE],
            vec![DynamicState::VERTEX_INPUT_EXT],
        ]
        .map(|dynamic| {
            Graphics {
                dynamic,
                ..graphics.clone()
            }
            .build(&gpu)
        });
        let buffer = [gpu.buffer(&[0; 32]).handle];
        gpu.draw(|commands| {
            let holds = |vertices: u32| {
                (0..2u32).for_each(|more| gpu.cmd_draw(commands, vertices + more, 1, 0, 0))
            };
            let bind =
                |pipeline| gpu.cmd_bind_pipeline(commands, PipelineBindPoint::GRAPHICS, pipeline);
            bind(strided);
            gpu.cmd_bind_vertex_buffers2(commands, 0, &buffer, &[0], Some(&[56]), Some(&[16]));
            holds(4);
            bind(fixed);
            holds(7);
            gpu.cmd_bind_vertex_buffers(commands, 0, &buffer, &[48]);
            holds(10);
            bind(dynamic);
            let binding = vk::VertexInputBindingDescription2EXT::default()
                .stride(24)
                .divisor(1);
            let attribute = vk::VertexInputAttributeDescription2EXT::default()
                .format(vk::Format::R32G32_SFLOAT)
                .offset(4);
            input.cmd_set_vertex_input(commands, &[binding], &[attribute]);
            holds(3);
            gpu.cmd_bind_vertex_buffers(commands, 0, &[vk::Buffer::null()], &[0]);
            holds(50);
        });
    });
    app.exec()
        .expect("/command/index", json!([1, 3, 5, 7]))
        .expect("/invocation/0", json!([4, 7, 10, 3]));
}

#[test]
fn an_indirect_draw_finds_its_first_instance_for_a_divisor() {
    require!(
        extension("VK_EXT_vertex_attribute_divisor"),
        extension("VK_KHR_shader_draw_parameters")
    );
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_EXT_vertex_attribute_divisor"]);
        let pipeline = Graphics {
            divisor: Some(2),
            ..Graphics::new(&gpu)
        }
        .build(&gpu);
        gpu.draw(|commands| {
            gpu.bind_points(commands, pipeline);
            for instances in [2, 3] {
                gpu.cmd_draw_indirect(commands, gpu.buffer(&[1, instances, 0, 3]).handle, 0, 1, 16);
            }
        });
    });
    app.exec()
        .expect("/command/index", json!([1]))
        .expect("/invocation", json!([[0, 5]]));
}

#[test]
fn applications_of_every_version_get_the_features_that_the_layer_needs() {
    require!(extension("VK_KHR_shader_non_semantic_info"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            version: variant().parse().unwrap(),
            ..Config::default()
        });
        let subpasses = [vk::SubpassDescription::default()];
        let render_pass = gpu
            .create_render_pass(
                &vk::RenderPassCreateInfo::default().subpasses(&subpasses),
                None,
            )
            .unwrap();
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(render_pass)
            .width(1)
            .height(1)
            .layers(1);
        let framebuffer = gpu.create_framebuffer(&info, None).unwrap();
        let mut graphics = Graphics {
            render_pass,
            ..Graphics::new(&gpu)
        };
        graphics.stages.push(gpu.stage(Stages::FRAGMENT, FRAGMENT));
        gpu.run(|commands| {
            let area = vk::Extent2D {
                width: 1,
                height: 1,
            }
            .into();
            let info = vk::RenderPassBeginInfo::default()
                .render_pass(render_pass)
                .framebuffer(framebuffer)
                .render_area(area);
            gpu.cmd_begin_render_pass(commands, &info, vk::SubpassContents::INLINE);
            gpu.bind_points(commands, graphics.build(&gpu));
            for (vertices, value) in [(4, 0), (5, 0), (4, BREAKS)] {
                gpu.push(commands, graphics.layout, value);
                gpu.cmd_draw(commands, vertices, 1, 0, 0);
            }
            gpu.cmd_end_render_pass(commands);
        });
        Kernel::new(&gpu).run(&gpu, BREAKS);
        gpu.destroy_framebuffer(framebuffer, None);
        gpu.destroy_render_pass(render_pass, None);
    });
    for version in (0..=4).filter(|&minor| satisfied(api_version(1, minor))) {
        app.exec_as(&version.to_string(), &[])
            .expect("/stage", json!(["vertex", "fragment", "compute"]))
            .expect("/command/index", json!([1, 2, 0]))
            .expect_pipelines(2, 0);
    }
}
