//! Descriptor heaps, alone and among descriptor sets.

use ash::vk::{self, CommandBuffer, PipelineBindPoint, ShaderStageFlags as Stages};
use serde_json::json;
use spv_instrument_tests::{extension, require};

use crate::support::*;

/// Adds 7 to the word whose index is pushed.
const ADD: &str = "layout(push_constant) uniform Push { uint index; };
    layout(binding = 0) buffer Sums { uint sums[]; };
    void main() { sums[index] += 7; }";
/// It uses no descriptor and no push constant.
const BARE: &str = "void main() { if (gl_WorkGroupID.x == 1) debugBreak(); }";

unsafe fn dispatch(gpu: &Gpu, commands: CommandBuffer, pipeline: vk::Pipeline, groups: u32) {
    gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, pipeline);
    gpu.cmd_dispatch(commands, groups, 1, 1);
}

#[test]
fn every_kind_of_mapping_has_its_buffer_measured() {
    require!(extension("VK_EXT_descriptor_heap"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with_heaps();
        let (other, sums) = (gpu.buffer(&[0; 2]), gpu.buffer(&[0; 2]));
        let heap = gpu.heap(&[other, sums], 8);
        let address = gpu.address(sums);
        let holder = gpu.loose_buffer(
            &[0, 0, address as u32, (address >> 32) as u32],
            vk::BufferUsageFlags::UNIFORM_BUFFER,
        );
        let variant = variant();
        let (kind, place) = variant.split_once(' ').unwrap();
        let offset = if place == "last" {
            heap.push_bytes - 8
        } else {
            8
        };
        let (mapping, pushed) = match kind {
            "constant" => (Mapping::new(0, Mapping::CONSTANT_OFFSET, &[heap.stride]), 0),
            "index" => (
                Mapping::new(0, Mapping::PUSH_INDEX, &[0, offset + 4, heap.stride]),
                1 << 32,
            ),
            "address" => (Mapping::new(0, Mapping::PUSH_ADDRESS, &[offset]), address),
            _ => (
                Mapping::new(0, Mapping::INDIRECT_ADDRESS, &[offset, 8]),
                gpu.address(holder),
            ),
        };
        // The shader writes, so this must not come to apply to what measures its buffer.
        let read_only = Mapping::new(0, Mapping::CONSTANT_OFFSET, &[0]).only(1 << 6);
        let pipeline = gpu.heap_pipeline(ADD, &[read_only, mapping.only(1 << 7)]);
        gpu.run(|commands| {
            gpu.bind_heap(commands, &heap);
            gpu.push_data(commands, offset, pushed);
            for index in if variant == "indirect last" {
                1..2
            } else {
                1..3
            } {
                gpu.push_data::<u32>(commands, 0, index);
                dispatch(&gpu, commands, pipeline, 1);
            }
        });
        assert_eq!(
            (sums.words(), other.words()),
            (&mut [0, 7][..], &mut [0, 0][..])
        );
        gpu.destroy(holder);
    });
    for (variant, rule) in [
        ("constant first", 11373),
        ("index first", 11373),
        ("index last", 11373),
        ("address first", 11398),
        ("address last", 11398),
        ("indirect first", 11398),
    ] {
        app.exec_as(variant, &[])
            .expect("/command/index", json!([1]))
            .expect("/values/limit", json!([2]))
            .expect("/vuid", json!([format!("VUID-vkCmdDispatch-None-{rule}")]))
            .expect_notices(&[]);
    }
    app.exec_as("indirect last", &[])
        .expect_notices(&["last 8 bytes of the push data"])
        .expect_pipelines(0, 1);
}

#[test]
fn a_uniform_buffer_in_push_data_keeps_its_last_bytes() {
    require!(extension("VK_EXT_descriptor_heap"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with_heaps();
        let sums = gpu.buffer(&[0; 4]);
        let heap = gpu.heap(&[sums], 12);
        let source = "layout(binding = 1) uniform Last { uvec4 last; };
            layout(binding = 0) buffer Sums { uint sums[]; };
            void main() { sums[last.w] = last.x + last.z; }";
        let offset = heap.push_bytes - 16;
        let mappings = [
            Mapping::new(0, Mapping::CONSTANT_OFFSET, &[0]),
            Mapping::new(1, Mapping::PUSH_DATA, &[offset]),
        ];
        let pipeline = gpu.heap_pipeline(source, &mappings);
        gpu.run(|commands| {
            gpu.bind_heap(commands, &heap);
            for index in [2, 3] {
                gpu.push_data::<[u32; 4]>(commands, offset, [10, 0, 5, index]);
                dispatch(&gpu, commands, pipeline, 1);
            }
        });
        assert_eq!(sums.words(), [0, 0, 15, 0]);
    });
    app.exec().expect("/values/index", json!([3]));
}

#[test]
fn an_array_of_descriptors_ends_with_its_heap_whether_mapped_or_not() {
    require!(extension("VK_EXT_descriptor_heap"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with_heaps();
        let buffers = [0; 2].map(|_| gpu.buffer(&[0; 3]));
        let heap = gpu.heap(&buffers, 8);
        let (extension, place) = match variant().as_str() {
            "direct" => (
                "#extension GL_EXT_descriptor_heap : require",
                "descriptor_heap",
            ),
            _ => ("", "binding = 0"),
        };
        let source = format!(
            "{extension}
            #extension GL_EXT_nonuniform_qualifier : require
            layout(push_constant) uniform Push {{ uint which; uint index; }};
            layout({place}) buffer Sums {{ uint sums[]; }} buffers[];
            void main() {{ buffers[which].sums[index] += 7; }}"
        );
        let pipeline = gpu.heap_pipeline(
            &source,
            &[Mapping::new(0, Mapping::CONSTANT_OFFSET, &[0, heap.stride])],
        );
        gpu.run(|commands| {
            gpu.bind_heap(commands, &heap);
            for pushed in [[1u32, 1], [1, 2], [1 << 20, 0]] {
                gpu.push_data(commands, 0, pushed);
                dispatch(&gpu, commands, pipeline, 1);
            }
        });
        assert_eq!(
            buffers.map(|buffer| buffer.words().to_vec()),
            [[0; 3], [0, 7, 0]]
        );
    });
    for variant in ["mapped", "direct"] {
        app.exec_as(variant, &[])
            .expect("/check", json!(["buffer-bounds", "descriptor"]));
        let report = app.exec_as(variant, &["--skip", "descriptor"]);
        report
            .expect("/check", json!(["buffer-bounds", "descriptor-index"]))
            .expect("/command/index", json!([1, 2]));
        assert_eq!(report.summary()["places_skipped"], 0);
    }
}

#[test]
fn shaders_that_use_nothing_run_among_heaps_and_among_sets_and_invalidate_neither() {
    require!(extension("VK_EXT_descriptor_heap"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with_heaps();
        let objects = ash::ext::shader_object::Device::new(&gpu.instance, &gpu.device);
        let (kernel, sums) = (Kernel::new(&gpu), gpu.buffer(&[0; 2]));
        let (heap, mappings) = (
            gpu.heap(&[sums], 4),
            [Mapping::new(0, Mapping::CONSTANT_OFFSET, &[0])],
        );
        let bare = [
            gpu.compute(kernel.layout, gpu.stage(Stages::COMPUTE, BARE)),
            gpu.heap_pipeline(BARE, &[]),
        ];
        let (bare_object, add) = (gpu.heap_shader(BARE, &[]), gpu.heap_shader(ADD, &mappings));
        let run_object = |commands, shader, groups| {
            objects.cmd_bind_shaders(commands, &[Stages::COMPUTE], &[shader]);
            gpu.cmd_dispatch(commands, groups, 1, 1);
        };
        let intrude = |commands, groups| {
            bare.iter()
                .for_each(|&pipeline| dispatch(&gpu, commands, pipeline, groups));
            run_object(commands, bare_object, groups);
        };
        gpu.run(|commands| {
            intrude(commands, 1);
            gpu.bind_heap(commands, &heap);
            gpu.push_data(commands, 0, 0u32);
            intrude(commands, 2);
            run_object(commands, add, 1);
            kernel.bind(&gpu, commands, 5);
            intrude(commands, 2);
            dispatch(&gpu, commands, kernel.pipeline, 1);
            gpu.bind_heap(commands, &heap);
            gpu.push_data(commands, 0, 1u32);
            run_object(commands, add, 1);
        });
        assert_eq!(
            (sums.words()[0], sums.words()[1], kernel.sum.words()[0]),
            (7, 0, 5)
        );
    });
    app.exec()
        .expect("/command/index", json!([3, 4, 5, 7, 8, 9, 11]))
        .expect_notices(&[]);
}
