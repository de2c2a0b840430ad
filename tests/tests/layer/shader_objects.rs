//! Shader objects and their binaries.

use std::fs;

use ash::ext::shader_object;
use ash::vk::{self, ShaderCodeTypeEXT as CodeType, ShaderStageFlags as Stages};
use serde_json::json;
use spv_instrument_tests::{extension, require};

use crate::support::*;

unsafe fn open() -> (Gpu, shader_object::Device) {
    let gpu = Gpu::of(Config {
        extensions: &["VK_EXT_shader_object"],
        faulty: true,
        ..Config::default()
    });
    let objects = shader_object::Device::new(&gpu.instance, &gpu.device);
    (gpu, objects)
}

fn describe(stage: Stages, code_type: CodeType, code: &[u8]) -> vk::ShaderCreateInfoEXT<'_> {
    let info = vk::ShaderCreateInfoEXT::default()
        .stage(stage)
        .code_type(code_type)
        .code(code);
    info.name(c"main").push_constant_ranges(&PUSH_CONSTANTS)
}

/// Makes a compute shader of the kernel's layout from `code`, runs it, and gives its binary.
unsafe fn dispatch(
    gpu: &Gpu,
    objects: &shader_object::Device,
    code_type: CodeType,
    code: &[u8],
) -> Option<Vec<u8>> {
    let kernel = Kernel::new(gpu);
    let sets = [kernel.set_layout];
    let shaders = match objects.create_shaders(
        &[describe(Stages::COMPUTE, code_type, code).set_layouts(&sets)],
        None,
    ) {
        Err((_, vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT)) => return None,
        created => created.unwrap(),
    };
    gpu.run(|commands| {
        kernel.bind(gpu, commands, BREAKS);
        objects.cmd_bind_shaders(
            commands,
            &[Stages::COMPUTE],
            &[gpu.name(shaders[0], "object")],
        );
        gpu.cmd_dispatch(commands, 1, 1, 1);
    });
    assert_eq!(kernel.sum.words(), [BREAKS]);
    let binary = objects.get_shader_binary_data(shaders[0]).unwrap();
    objects.destroy_shader(shaders[0], None);
    Some(binary)
}

#[test]
fn a_checked_stage_draws_with_one_that_has_nothing_to_check() {
    require!(extension("VK_EXT_shader_object"));
    let app = App::new(|| unsafe {
        let (gpu, objects) = open();
        let sources = [
            (Stages::VERTEX, VERTEX),
            (Stages::FRAGMENT, "void main() {}"),
            (Stages::FRAGMENT, FRAGMENT),
        ];
        let [vertex, idle, breaking] = sources.map(|(stage, source)| {
            let next = if stage == Stages::VERTEX {
                Stages::FRAGMENT
            } else {
                Stages::empty()
            };
            let words = gpu.compile(stage, source);
            let info =
                describe(stage, CodeType::SPIRV, bytemuck::cast_slice(&words)).next_stage(next);
            gpu.name(
                objects.create_shaders(&[info], None).unwrap()[0],
                &format!("{stage:?}"),
            )
        });
        let (layout, pipeline) = (gpu.layout(&[]), Graphics::new(&gpu).build(&gpu));
        gpu.draw(|commands| {
            gpu.bind_points(commands, pipeline);
            set_draw_state(&gpu, &objects, commands);
            gpu.push(commands, layout, BREAKS);
            objects.cmd_bind_shaders(
                commands,
                &[Stages::VERTEX, Stages::FRAGMENT],
                &[vertex, idle],
            );
            gpu.cmd_draw(commands, 2, 1, 0, 0);
            gpu.cmd_draw(commands, 3, 1, 0, 0);
            objects.cmd_bind_shaders(commands, &[Stages::FRAGMENT], &[breaking]);
            gpu.cmd_draw(commands, 2, 1, 0, 0);
        });
        [vertex, idle, breaking]
            .into_iter()
            .for_each(|shader| objects.destroy_shader(shader, None));
    });
    app.exec()
        .expect("/shader/name", json!(["VERTEX", "FRAGMENT"]))
        .expect("/command/index", json!([1, 2]))
        .expect_pipelines(4, 0);
}

/// Points, 16 bytes apart.
unsafe fn set_draw_state(gpu: &Gpu, objects: &shader_object::Device, commands: vk::CommandBuffer) {
    let binding = vk::VertexInputBindingDescription2EXT::default()
        .stride(16)
        .divisor(1);
    let attribute =
        vk::VertexInputAttributeDescription2EXT::default().format(vk::Format::R32G32_SFLOAT);
    objects.cmd_set_vertex_input(commands, &[binding], &[attribute]);
    gpu.set_viewport(commands);
    gpu.cmd_set_primitive_topology(commands, vk::PrimitiveTopology::POINT_LIST);
    gpu.cmd_set_primitive_restart_enable(commands, false);
    gpu.cmd_set_rasterizer_discard_enable(commands, false);
    gpu.cmd_set_cull_mode(commands, vk::CullModeFlags::NONE);
    gpu.cmd_set_depth_test_enable(commands, false);
    gpu.cmd_set_depth_bias_enable(commands, false);
    gpu.cmd_set_stencil_test_enable(commands, false);
    objects.cmd_set_polygon_mode(commands, vk::PolygonMode::FILL);
    objects.cmd_set_rasterization_samples(commands, vk::SampleCountFlags::TYPE_1);
    objects.cmd_set_sample_mask(commands, vk::SampleCountFlags::TYPE_1, &[1]);
    objects.cmd_set_alpha_to_coverage_enable(commands, false);
}

#[test]
fn a_binary_loads_only_in_the_kind_of_run_that_saved_it() {
    require!(extension("VK_EXT_shader_object"));
    let app = App::new(|| unsafe {
        let (gpu, objects) = open();
        let saved = fs::read("shader.bin").unwrap_or_default();
        // Binaries must be aligned to 16 bytes.
        let mut aligned = vec![0u128; saved.len().div_ceil(16)];
        let aligned = &mut bytemuck::cast_slice_mut(&mut aligned)[..saved.len()];
        aligned.copy_from_slice(&saved);
        if saved.is_empty() || dispatch(&gpu, &objects, CodeType::BINARY, aligned).is_none() {
            println!("compiling");
            let words = gpu.compile(Stages::COMPUTE, &kernel_source(0, 0));
            fs::write(
                "shader.bin",
                dispatch(
                    &gpu,
                    &objects,
                    CodeType::SPIRV,
                    bytemuck::cast_slice(&words),
                )
                .unwrap(),
            )
            .unwrap();
        }
    });
    for compiles in [true, false] {
        let report = app.exec();
        report.expect("/shader/name", json!(["object"]));
        assert_eq!(report.outcome.stdout.contains("compiling"), compiles);
    }
    app.run("", false)
        .expect_status(0)
        .expect_stdout(&["compiling"]);
    app.exec()
        .expect("/shader/name", json!(["object"]))
        .outcome
        .expect_stdout(&["compiling"]);
}

#[test]
fn one_that_the_driver_refuses_runs_unchanged() {
    require!(extension("VK_EXT_shader_object"));
    let app = App::new(|| unsafe {
        let (gpu, objects) = open();
        let words = gpu.compile(Stages::COMPUTE, &kernel_source(0, 0));
        fail_call(
            "vkCreateShadersEXT",
            0,
            vk::Result::ERROR_INITIALIZATION_FAILED,
        );
        dispatch(
            &gpu,
            &objects,
            CodeType::SPIRV,
            bytemuck::cast_slice(&words),
        );
    });
    app.exec()
        .expect("", json!([]))
        .expect_notices(&["shader object `object` is not checked: the driver refused"]);
}

#[test]
fn an_overrun_cites_the_rule_for_shader_objects() {
    require!(extension("VK_EXT_shader_object"));
    let app = App::new(|| unsafe {
        let (gpu, objects) = open();
        let source = "layout(binding = 0) buffer B { uint words[]; }; void main() { words[0] = 13; words[1] = 1; }";
        dispatch(
            &gpu,
            &objects,
            CodeType::SPIRV,
            bytemuck::cast_slice(&gpu.compile(Stages::COMPUTE, source)),
        );
    });
    app.exec()
        .expect("/vuid", json!(["VUID-vkCmdDispatch-None-08613"]));
}

#[test]
fn an_overrun_of_a_uniform_texel_buffer_cites_the_rule_for_shader_objects() {
    require!(extension("VK_EXT_shader_object"));
    let app = App::new(|| unsafe {
        let (gpu, objects) = open();
        let source = "layout(binding = 0) uniform usamplerBuffer words;
            void main() { if (texelFetch(words, 1).x == 99) debugBreak(); }";
        let ty = vk::DescriptorType::UNIFORM_TEXEL_BUFFER;
        let sets = [gpu.set_layout(Default::default(), &[ty])];
        let buffer = gpu.loose_buffer(&[0], vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER);
        let info = vk::BufferViewCreateInfo::default()
            .buffer(buffer.handle)
            .format(vk::Format::R32_UINT)
            .range(4);
        let views = [gpu.create_buffer_view(&info, None).unwrap()];
        let set = gpu.empty_set(sets[0], ty, 1);
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(ty);
        gpu.update_descriptor_sets(&[write.texel_buffer_view(&views)], &[]);
        let code = gpu.compile(Stages::COMPUTE, source);
        let info = vk::ShaderCreateInfoEXT::default()
            .stage(Stages::COMPUTE)
            .code_type(CodeType::SPIRV)
            .code(bytemuck::cast_slice(&code))
            .name(c"main")
            .set_layouts(&sets)
            .push_constant_ranges(&PUSH_CONSTANTS);
        let shaders = objects.create_shaders(&[info], None).unwrap();
        gpu.run(|commands| {
            objects.cmd_bind_shaders(commands, &[Stages::COMPUTE], &shaders);
            gpu.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::COMPUTE,
                gpu.layout(&sets),
                0,
                &[set],
                &[],
            );
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        objects.destroy_shader(shaders[0], None);
        gpu.destroy_buffer_view(views[0], None);
        gpu.destroy(buffer);
    });
    app.exec()
        .expect("/vuid", json!(["VUID-vkCmdDispatch-None-08612"]));
}
