//! Descriptors that lie outside a heap or a descriptor buffer, or in the wrong part of one.

use ash::ext::descriptor_buffer;
use ash::vk::{self, DescriptorType as Type, PipelineBindPoint, ShaderStageFlags as Stages};
use serde_json::json;
use spv_instrument_tests::{extension, require};

use crate::support::*;

const COMPUTE: PipelineBindPoint = PipelineBindPoint::COMPUTE;

/// Adds 7 to the buffer whose index is pushed.
fn adder(place: &str) -> String {
    let extension = if place == "descriptor_heap" {
        "#extension GL_EXT_descriptor_heap : require"
    } else {
        ""
    };
    format!(
        "{extension}
        #extension GL_EXT_nonuniform_qualifier : require
        layout(push_constant) uniform Push {{ uint i; }};
        layout({place}) buffer Sum {{ uint sum; }} all[];
        void main() {{ all[i].sum += 7; }}"
    )
}

#[test]
fn a_descriptor_must_lie_in_its_heap_before_the_reserved_range() {
    require!(extension("VK_EXT_descriptor_heap"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with_heaps();
        let sums = [0; 2].map(|_| gpu.buffer(&[0]));
        let (heap, variant) = (gpu.heap(&sums, 4), variant());
        let (stride, holder) = (heap.stride, gpu.buffer(&[0; 8]));
        gpu.name(heap.buffer.handle, "everything");
        // Each reaches descriptor `index`: by the shader's own, by a pushed one or by one in memory.
        let (place, mapping) = match variant.as_str() {
            "direct" => (
                "descriptor_heap",
                Mapping::new(0, Mapping::CONSTANT_OFFSET, &[0, stride]),
            ),
            "mapped" => (
                "binding = 0",
                Mapping::new(0, Mapping::CONSTANT_OFFSET, &[0, stride]),
            ),
            "pushed" => (
                "binding = 0",
                Mapping::new(0, Mapping::PUSH_INDEX, &[0, 0, stride, 0]),
            ),
            _ => (
                "binding = 0",
                Mapping::new(0, Mapping::INDIRECT_INDEX, &[0, 8, 4, stride, 0]),
            ),
        };
        let pipeline = gpu.heap_pipeline(&adder(place), &[mapping]);
        gpu.run(|commands| {
            gpu.bind_heap(commands, &heap);
            gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            for (number, index) in [1, 2, 1 << 20].into_iter().enumerate() {
                holder.words()[2 * number + 1] = index;
                gpu.push_data(commands, 0, if variant == "indirect" { 0 } else { index });
                gpu.push_data(commands, 8, gpu.address(holder) + 8 * number as u64);
                gpu.cmd_dispatch(commands, 1, 1, 1);
            }
        });
        assert_eq!(sums.map(|sum| sum.words()[0]), [0, 7]);
    });
    for variant in ["direct", "mapped", "pushed", "indirect"] {
        let report = app.exec_as(variant, &[]);
        report
            .expect("/check", json!(["descriptor", "descriptor"]))
            .expect("/vuid", json!(vec!["VUID-vkCmdDispatch-None-11309"; 2]))
            .expect_notices(&[]);
        for (finding, text) in report.findings().iter().zip([
            "heap `everything`, in the",
            "heap `everything`, which holds",
        ]) {
            assert!(
                finding["message"].as_str().unwrap().contains(text),
                "{finding}"
            );
        }
    }
}

#[test]
fn a_pushed_index_or_address_must_be_aligned() {
    require!(extension("VK_EXT_descriptor_heap"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with_heaps();
        let sum = gpu.buffer(&[0; 2]);
        let heap = gpu.heap(&[sum, sum], 4);
        let source = "layout(binding = 0) buffer Sum { uint sum; }; void main() { sum += 7; }";
        gpu.run(|commands| {
            gpu.bind_heap(commands, &heap);
            for (mapping, good) in [
                (
                    Mapping::new(0, Mapping::PUSH_INDEX, &[0, 0, 1, 0]),
                    heap.stride.into(),
                ),
                (
                    Mapping::new(0, Mapping::PUSH_ADDRESS, &[0]),
                    gpu.address(sum),
                ),
            ] {
                gpu.cmd_bind_pipeline(commands, COMPUTE, gpu.heap_pipeline(source, &[mapping]));
                for pushed in [good, good + 1] {
                    gpu.push_data::<u64>(commands, 0, pushed);
                    gpu.cmd_dispatch(commands, 1, 1, 1);
                }
            }
        });
        assert_eq!(sum.words(), [14, 0]);
    });
    app.exec().expect("/command/index", json!([1, 3])).expect(
        "/vuid",
        json!([
            "VUID-vkCmdDispatch-None-11297",
            "VUID-vkCmdDispatch-None-11442"
        ]),
    );
}

#[test]
fn a_uniform_buffer_that_is_mapped_by_address_ends_with_its_buffer() {
    require!(extension("VK_EXT_descriptor_heap"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with_heaps();
        let (sum, uniforms) = (gpu.buffer(&[0]), gpu.buffer(&[7; 8]));
        let heap = gpu.heap(&[sum], 4);
        let source = "layout(push_constant) uniform Push { uint i; };
            layout(binding = 0) buffer Sum { uint sum; };
            layout(binding = 1) uniform U { uvec4 all[4]; };
            void main() { sum += all[i].x; }";
        let pipeline = gpu.heap_pipeline(
            source,
            &[
                Mapping::new(0, Mapping::CONSTANT_OFFSET, &[0]),
                Mapping::new(1, Mapping::PUSH_ADDRESS, &[8]),
            ],
        );
        gpu.run(|commands| {
            gpu.bind_heap(commands, &heap);
            gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            for i in [1, 2] {
                gpu.push_data(commands, 0, [i, gpu.address(uniforms)]);
                gpu.cmd_dispatch(commands, 1, 1, 1);
            }
        });
        assert_eq!(sum.words(), [7]);
    });
    app.exec()
        .expect("/values/index", json!([2]))
        .expect("/vuid", json!(["VUID-vkCmdDispatch-None-11398"]));
}

#[test]
fn a_descriptor_must_end_within_its_descriptor_buffer() {
    require!(extension("VK_EXT_descriptor_buffer"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            extensions: &["VK_EXT_descriptor_buffer"],
            validation: false,
            ..Config::default()
        });
        let buffers = descriptor_buffer::Device::new(&gpu.instance, &gpu.device);
        let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
        gpu.instance.get_physical_device_properties2(
            gpu.physical,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut sizes),
        );
        let (size, sum, bindings) = (
            sizes.storage_buffer_descriptor_size,
            gpu.buffer(&[0]),
            [Probe::binding(0, Type::STORAGE_BUFFER, 1000)],
        );
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT);
        let layout = gpu.layout(&[gpu.set_layout_of(&info.bindings(&bindings))]);
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT)
            .layout(layout);
        let pipeline =
            gpu.compute_of(info.stage(gpu.stage(Stages::COMPUTE, &adder("binding = 0"))));

        // After 256 bytes it has room for two descriptors, and most of a third.
        let usage = vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT;
        let descriptors = gpu.loose_buffer(&vec![0; (256 + 3 * size) / 4 - 1], usage);
        gpu.name(descriptors.handle, "table");
        let range = vk::DescriptorAddressInfoEXT::default()
            .address(gpu.address(sum))
            .range(4);
        let info = vk::DescriptorGetInfoEXT::default()
            .ty(Type::STORAGE_BUFFER)
            .data(vk::DescriptorDataEXT {
                p_storage_buffer: &range,
            });
        buffers.get_descriptor(
            &info,
            &mut bytemuck::cast_slice_mut(descriptors.words())[256 + size..][..size],
        );
        gpu.run(|commands| {
            buffers.cmd_bind_descriptor_buffers(
                commands,
                &[vk::DescriptorBufferBindingInfoEXT::default()
                    .address(gpu.address(descriptors))
                    .usage(usage)],
            );
            gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            for (offset, index) in [(256, 1), (256, 2), (255, 1)] {
                buffers.cmd_set_descriptor_buffer_offsets(
                    commands,
                    COMPUTE,
                    layout,
                    0,
                    &[0],
                    &[offset],
                );
                gpu.push(commands, layout, index);
                gpu.cmd_dispatch(commands, 1, 1, 1);
            }
        });
        assert_eq!(sum.words(), [7]);
        gpu.destroy(descriptors);
    });
    let report = app.exec();
    report.expect("/values/index", json!([2, 1]));
    for (finding, text) in report.findings().iter().zip([
        "ends past the descriptor buffer `table`",
        "starts at offset 255",
    ]) {
        assert!(
            finding["message"].as_str().unwrap().contains(text),
            "{finding}"
        );
    }
}
