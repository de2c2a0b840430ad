//! What the memory checks need from the layer: descriptor counts and the live buffers.

use ash::vk::{
    self, DescriptorType as Type, PipelineBindPoint, PipelineStageFlags2 as After,
    ShaderStageFlags as Stages,
};
use serde_json::json;
use spv_instrument_tests::{feature, require};

use crate::support::*;

#[test]
fn a_runtime_array_is_as_long_as_its_layout_or_its_set_says() {
    require!(
        feature("runtimeDescriptorArray"),
        feature("descriptorBindingVariableDescriptorCount")
    );
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let source = "#extension GL_EXT_nonuniform_qualifier : require
            layout(push_constant) uniform Push { uint value; };
            layout(binding = 0) buffer B { uint word; } buffers[];
            void main() { buffers[value].word = 1; }";
        let stage = gpu.stage(Stages::COMPUTE, source);
        let variable = vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT;
        for (name, flags, most, count) in [
            ("fixed", Default::default(), 2, 2),
            ("variable", variable, 8, 3),
        ] {
            let binding = vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(Type::STORAGE_BUFFER)
                .stage_flags(Stages::COMPUTE);
            let (bindings, flags) = ([binding.descriptor_count(most)], [flags]);
            let mut flags =
                vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
            let set_layout = gpu.set_layout_of(
                &vk::DescriptorSetLayoutCreateInfo::default()
                    .bindings(&bindings)
                    .push_next(&mut flags),
            );
            let (layout, sum) = (gpu.layout(&[set_layout]), gpu.buffer(&[0]));
            let set = gpu.set(
                set_layout,
                Type::STORAGE_BUFFER,
                &sum.range(4).repeat(count as usize),
            );
            let kernel = Kernel {
                stage,
                set_layout,
                layout,
                pipeline: gpu.name(gpu.compute(layout, stage), name),
                set,
                sum,
            };
            gpu.run(|commands| {
                (count - 1..=count).for_each(|index| kernel.dispatch(&gpu, commands, index))
            });
        }
    });
    app.exec()
        .expect("/command/index", json!([1, 1]))
        .expect("/values/index", json!([2, 3]));
}

#[test]
fn a_buffer_is_measured_once_and_before_its_loop_unless_it_is_partially_bound() {
    require!(feature("descriptorBindingPartiallyBound"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let source = "layout(push_constant) uniform Push { uint value; };
            layout(binding = 0) buffer B { uint words[]; };
            void main() {
                for (uint i = 0; i < 2; i++) for (uint j = 0; j < value; j++) words[j] += words[i];
            }";
        let (ty, stage) = (Type::STORAGE_BUFFER, gpu.stage(Stages::COMPUTE, source));
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(ty);
        let bindings = [binding.descriptor_count(1).stage_flags(Stages::COMPUTE)];
        let flags = match variant().as_str() {
            "partial" => [vk::DescriptorBindingFlags::PARTIALLY_BOUND],
            _ => Default::default(),
        };
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let set_layout = gpu.set_layout_of(&info.push_next(&mut flags));
        let (layout, sum) = (gpu.layout(&[set_layout]), gpu.buffer(&[1, 0, 0, 9]));
        let kernel = Kernel {
            stage,
            set_layout,
            layout,
            pipeline: gpu.compute(layout, stage),
            set: gpu.set(set_layout, ty, &sum.range(12)),
            sum,
        };
        gpu.run(|commands| (3..=4).for_each(|count| kernel.dispatch(&gpu, commands, count)));
        assert_eq!(sum.words()[3], 9);
    });
    for (variant, loops_before) in [("whole", 0), ("partial", 2)] {
        let report = app.exec_as(variant, &["--dump=shaders"]);
        report
            .expect("/command/index", json!([1]))
            .expect("/values/index", json!([3]))
            .expect("/values/limit", json!([3]));
        let hash = report.findings()[0]["shader"]["hash"].as_str().unwrap();
        let shader = app.project.shader(&format!("shaders/{hash}.spv"));
        let text = shader.validate().disassemble();
        let parts: Vec<_> = text.split("OpArrayLength").collect();
        assert_eq!(parts.len(), 2, "{text}");
        assert_eq!(
            parts[0].matches("OpLoopMerge").count(),
            loops_before,
            "{text}"
        );
    }
}

#[test]
fn addresses_follow_buffers_made_after_the_submit_and_freed_before_it() {
    require!(feature("bufferDeviceAddress"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let source = "#extension GL_EXT_buffer_reference : require
            layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
            layout(binding = 0) buffer Root { Words root; uint index; };
            void main() { root.words[index] = 7; }";
        let (kernel, root) = (Kernel::new(&gpu), gpu.buffer(&[0; 4]));
        let pipeline = gpu.compute(kernel.layout, gpu.stage(Stages::COMPUTE, source));
        let set = gpu.set(kernel.set_layout, Type::STORAGE_BUFFER, &root.range(16));
        let aim = |address: u64, index| {
            root.words()
                .copy_from_slice(&[address as u32, (address >> 32) as u32, index, 0])
        };
        let record = || {
            gpu.record(|commands| {
                Kernel { set, ..kernel }.bind(&gpu, commands, 0);
                gpu.cmd_bind_pipeline(commands, PipelineBindPoint::COMPUTE, pipeline);
                gpu.cmd_dispatch(commands, 1, 1, 1);
            })
        };
        let expect_note = |name, note| {
            gpu.name(pipeline, name);
            gpu.finish(&[record()]);
            let heard = gpu.heard();
            assert!(heard.len() == 1 && heard[0].contains(note), "{heard:?}");
        };

        let semaphore = gpu.timeline();
        gpu.submit_between(record(), semaphore, [1, 2], After::ALL_COMMANDS);
        let late = gpu.loose_buffer(&[0; 4], Default::default());
        let address = gpu.address(late);
        gpu.name(late.handle, "nodes");
        aim(address, 3);
        gpu.signal(semaphore, 1);
        gpu.wait_for(semaphore, 2);
        assert_eq!((late.words()[3], gpu.heard()), (7, vec![]));

        aim(address, 4);
        expect_note("overrun", "offset 16 of buffer `nodes`");
        aim(address, 0);
        gpu.free_memory(late.memory, None);
        expect_note("dangling", "which has been freed");
        gpu.destroy_buffer(late.handle, None);
    });
    app.exec()
        .expect("/check", json!(["device-address", "device-address"]));
}
