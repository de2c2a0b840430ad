//! The application's push constants, among which the layer pushes its address.

use ash::vk::{self, DescriptorType as Type, PipelineBindPoint, ShaderStageFlags as Stages};
use serde_json::json;
use spv_instrument_tests::{feature, require};

use crate::support::*;

unsafe fn push_bytes(gpu: &Gpu) -> u32 {
    gpu.instance
        .get_physical_device_properties(gpu.physical)
        .limits
        .max_push_constants_size
}

unsafe fn layout(
    gpu: &Gpu,
    sets: &[vk::DescriptorSetLayout],
    ranges: &[(Stages, u32, u32)],
) -> vk::PipelineLayout {
    let ranges =
        Vec::from_iter(
            ranges
                .iter()
                .map(|&(stage_flags, offset, size)| vk::PushConstantRange {
                    stage_flags,
                    offset,
                    size,
                }),
        );
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(sets)
        .push_constant_ranges(&ranges);
    let layout = gpu.create_pipeline_layout(&info, None).unwrap();
    gpu.defer(move |gpu| gpu.destroy_pipeline_layout(layout, None));
    layout
}

#[test]
fn a_word_that_was_never_pushed_is_unset() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let source = "layout(push_constant) uniform Push { uint first; uvec2 pair; uint unused; };
            layout(binding = 0) buffer Copy { uint copy[]; };
            void main() { uvec2 both = pair; copy[0] = first + both.x; copy[1] = both.y; }";
        let (kernel, copy) = (Kernel::new(&gpu), gpu.buffer(&[0; 2]));
        let layout = layout(&gpu, &[kernel.set_layout], &[(Stages::COMPUTE, 0, 20)]);
        let pipeline = gpu.compute(layout, gpu.stage(Stages::COMPUTE, source));
        let set = gpu.set(
            kernel.set_layout,
            Type::STORAGE_BUFFER,
            &copy.range(vk::WHOLE_SIZE),
        );
        gpu.run(|commands| {
            gpu.cmd_push_constants(commands, layout, Stages::COMPUTE, 0, &[1; 4]);
            gpu.cmd_push_constants(
                commands,
                layout,
                Stages::COMPUTE,
                8,
                &vec![1; variant().parse().unwrap()],
            );
            gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, pipeline);
            gpu.cmd_bind_descriptor_sets(
                commands,
                PipelineBindPoint::COMPUTE,
                layout,
                0,
                &[set],
                &[],
            );
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
    });
    let names = |bytes| app.exec_as(bytes, &["--checks=uninitialized"]);
    names("8").expect("/values/origin_name", json!([]));
    names("4").expect("/values/origin_name", json!(["the push constant `pair`"]));
}

#[test]
fn a_shader_that_uses_every_byte_reads_them_all_whether_or_not_it_reports() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let count = push_bytes(&gpu) / 4;
        let source = format!(
            "layout(push_constant) uniform Push {{ uint words[{count}]; }};
            layout(binding = 0) buffer Copy {{ uint copy[]; }};
            void main() {{ copy[gl_WorkGroupID.x] = words[gl_WorkGroupID.x % {count}]; }}"
        );
        let (kernel, copy) = (Kernel::new(&gpu), gpu.buffer(&vec![0; count as usize]));
        let layout = layout(
            &gpu,
            &[kernel.set_layout],
            &[(Stages::COMPUTE, 0, 4 * count)],
        );
        let pipeline = gpu.name(
            gpu.compute(layout, gpu.stage(Stages::COMPUTE, &source)),
            "copier",
        );
        let set = gpu.set(
            kernel.set_layout,
            Type::STORAGE_BUFFER,
            &copy.range(vk::WHOLE_SIZE),
        );
        let words = Vec::from_iter(100..100 + count);
        gpu.name(kernel.pipeline, "other");
        kernel.run(&gpu, 1);
        gpu.run(|commands| {
            gpu.cmd_push_constants(
                commands,
                layout,
                Stages::COMPUTE,
                0,
                bytemuck::cast_slice(&words),
            );
            gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, pipeline);
            gpu.cmd_bind_descriptor_sets(
                commands,
                PipelineBindPoint::COMPUTE,
                layout,
                0,
                &[set],
                &[],
            );
            gpu.cmd_dispatch(commands, count + variant().parse::<u32>().unwrap(), 1, 1);
        });
        assert_eq!(copy.words(), words);
    });
    app.exec_as("0", &[])
        .expect("", json!([]))
        .expect_notices(&[]);
    app.exec_as("1", &[])
        .expect("/check", json!(["buffer-bounds"]));
    app.exec_as("1", &["--only=other"]).expect("", json!([]));
    app.exec_as("0", &["--checks=debug-break"])
        .expect("", json!([]));
}

#[test]
fn each_bind_point_keeps_its_own_and_a_stage_with_nothing_to_check_keeps_the_last_bytes() {
    require!(feature("vertexPipelineStoresAndAtomics"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (kernel, last) = (Kernel::new(&gpu), push_bytes(&gpu) - 4);
        let compute = layout(&gpu, &[kernel.set_layout], &[(Stages::COMPUTE, 0, 4)]);
        let graphics = layout(
            &gpu,
            &[],
            &[(Stages::VERTEX, 0, 4), (Stages::FRAGMENT, last, 4)],
        );
        let vertex = "layout(push_constant) uniform Push { uint value; };
            void main() { if (value != 21) debugBreak(); gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }";
        let fragment = format!(
            "layout(push_constant) uniform Push {{ layout(offset = {last}) uint value; }};
            void main() {{ if (value != 22) gl_SampleMask[0] = 0; else gl_SampleMask[0] = 1; }}"
        );
        let stages = vec![
            gpu.stage(Stages::VERTEX, vertex),
            gpu.stage(Stages::FRAGMENT, &fragment),
        ];
        let points = Graphics {
            layout: graphics,
            stages,
            ..Graphics::default()
        }
        .build(&gpu);
        let adder = gpu.compute(compute, kernel.stage);
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::OCCLUSION)
            .query_count(1);
        let pool = gpu.create_query_pool(&info, None).unwrap();
        gpu.run(|commands| {
            let push = |layout, stages, offset, value: u32| {
                gpu.cmd_push_constants(commands, layout, stages, offset, &value.to_ne_bytes())
            };
            gpu.cmd_reset_query_pool(commands, pool, 0, 1);
            push(graphics, Stages::VERTEX, 0, variant().parse().unwrap());
            push(graphics, Stages::FRAGMENT, last, 22);
            push(compute, Stages::COMPUTE, 0, 5);
            gpu.bind_points(commands, points);
            gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, adder);
            gpu.cmd_bind_descriptor_sets(
                commands,
                PipelineBindPoint::COMPUTE,
                compute,
                0,
                &[kernel.set],
                &[],
            );
            gpu.cmd_dispatch(commands, 1, 1, 1);
            gpu.cmd_begin_query(commands, pool, 0, Default::default());
            gpu.rendering(commands, Default::default(), || {
                gpu.cmd_draw(commands, 1, 1, 0, 0)
            });
            gpu.cmd_end_query(commands, pool, 0);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        let mut samples = [0u32];
        gpu.get_query_pool_results(pool, 0, &mut samples, vk::QueryResultFlags::WAIT)
            .unwrap();
        assert!(samples != [0] && kernel.sum.words() == [10], "{samples:?}");
        gpu.destroy_query_pool(pool, None);
    });
    app.exec_as("21", &[])
        .expect("", json!([]))
        .expect_notices(&[]);
    app.exec_as("20", &[]).expect("/stage", json!(["vertex"]));
}
