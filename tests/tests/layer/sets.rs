//! The application's descriptor sets and descriptor buffers, which the layer leaves alone.

use ash::ext::descriptor_buffer;
use ash::khr::{maintenance6, push_descriptor};
use ash::vk::{
    self, DescriptorSetLayoutCreateFlags as SetFlags, DescriptorType as Type, PipelineBindPoint,
    ShaderStageFlags as Stages,
};
use serde_json::json;
use spv_instrument_tests::{bound_sets, extension, require, usable_sets};

use crate::support::*;

const COMPUTE: PipelineBindPoint = PipelineBindPoint::COMPUTE;

/// An instrumented pipeline with no set and no push constants of its own.
unsafe fn intruder(gpu: &Gpu) -> impl Fn(vk::CommandBuffer) {
    let stage = gpu.stage(Stages::COMPUTE, "void main() { debugBreak(); }");
    let pipeline = gpu.name(gpu.compute(gpu.layout(&[]), stage), "intruder");
    move |commands| {
        gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
        gpu.cmd_dispatch(commands, 1, 1, 1);
    }
}

unsafe fn add(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    value: u32,
) {
    gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
    gpu.push(commands, layout, value);
    gpu.cmd_dispatch(commands, 1, 1, 1);
}

#[test]
fn a_set_bound_early_keeps_its_dynamic_offset_and_the_layer_binds_none() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::faulty();
        let (ty, sums, intrude) = (
            Type::STORAGE_BUFFER_DYNAMIC,
            gpu.buffer(&[0; 129]),
            intruder(&gpu),
        );
        let set_layout = gpu.set_layout(SetFlags::empty(), &[ty]);
        let (layout, set) = (
            gpu.layout(&[set_layout; 2]),
            gpu.set(set_layout, ty, &sums.range(4)),
        );
        let source = kernel_source(1, 0).replace("debugBreak()", &variant());
        let pipeline = gpu.compute(layout, gpu.stage(Stages::COMPUTE, &source));
        gpu.run(|commands| {
            gpu.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 0, &[set; 2], &[256, 512]);
            (0..3).for_each(|_| intrude(commands));
            (0..3).for_each(|_| add(&gpu, commands, layout, pipeline, 2));
        });
        assert_eq!([0, 64, 128].map(|word| sums.words()[word]), [0, 0, 6]);
    })
    .env("TRACE", 1);
    let report = app.exec_as("debugBreak()", &[]);
    assert_eq!(
        report
            .outcome
            .stdout
            .matches("vkCmdBindDescriptorSets")
            .count(),
        1
    );
}

#[test]
fn pushed_descriptors_survive_however_they_were_pushed() {
    require!(
        extension("VK_KHR_push_descriptor"),
        extension("VK_KHR_maintenance6")
    );
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_KHR_push_descriptor", "VK_KHR_maintenance6"]);
        let pusher = push_descriptor::Device::new(&gpu.instance, &gpu.device);
        let pusher2 = maintenance6::Device::new(&gpu.instance, &gpu.device);
        let (ty, intrude) = (Type::STORAGE_BUFFER, intruder(&gpu));
        let layout = gpu.layout(&[gpu.set_layout(SetFlags::PUSH_DESCRIPTOR_KHR, &[ty; 2])]);
        let pipeline = gpu.compute(layout, gpu.stage(Stages::COMPUTE, &kernel_source(0, 1)));
        let entries = [vk::DescriptorUpdateTemplateEntry::default()
            .descriptor_type(ty)
            .descriptor_count(2)
            .stride(48)];
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR)
            .descriptor_update_entries(&entries)
            .pipeline_bind_point(COMPUTE)
            .pipeline_layout(layout);
        let template = gpu.create_descriptor_update_template(&info, None).unwrap();
        let sums = [0; 4].map(|_| gpu.buffer(&[0]));
        let ranges = sums.map(|sum| sum.range(4));
        let write = |binding, sum: usize| {
            [vk::WriteDescriptorSet::default()
                .dst_binding(binding)
                .descriptor_type(ty)
                .buffer_info(&ranges[sum])]
        };
        gpu.run(|commands| {
            pusher.cmd_push_descriptor_set(commands, COMPUTE, layout, 0, &write(1, 1));
            intrude(commands);
            pusher.cmd_push_descriptor_set(commands, COMPUTE, layout, 0, &write(0, 0));
            add(&gpu, commands, layout, pipeline, 1);
            pusher.cmd_push_descriptor_set_with_template(
                commands,
                template,
                layout,
                0,
                ranges.as_ptr().cast(),
            );
            intrude(commands);
            add(&gpu, commands, layout, pipeline, 2);
            let writes = write(1, 3);
            let info = vk::PushDescriptorSetInfoKHR::default()
                .stage_flags(Stages::COMPUTE)
                .layout(layout)
                .descriptor_writes(&writes);
            (pusher2.fp().cmd_push_descriptor_set2_khr)(commands, &info);
            intrude(commands);
            add(&gpu, commands, layout, pipeline, 3);
        });
        assert_eq!(sums.map(|sum| sum.words()[0]), [0, 1, 2, 3]);
        gpu.destroy_descriptor_update_template(template, None);
    });
    app.exec().expect("/command/index", json!([0, 2, 4]));
}

#[test]
fn a_layout_with_every_set_is_checked() {
    require!(bound_sets(4));
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (kernel, intrude) = (Kernel::new(&gpu), intruder(&gpu));
        let count: usize = variant().parse().unwrap();
        for (name, value) in [("faulty", BREAKS), ("correct", 1)] {
            let layout = gpu.layout(&vec![kernel.set_layout; count]);
            let stage = gpu.stage(Stages::COMPUTE, &kernel_source(count as u32 - 1, 0));
            let pipeline = gpu.name(gpu.compute(layout, stage), name);
            gpu.run(|commands| {
                gpu.cmd_bind_descriptor_sets(
                    commands,
                    COMPUTE,
                    layout,
                    0,
                    &vec![kernel.set; count],
                    &[],
                );
                intrude(commands);
                add(&gpu, commands, layout, pipeline, value);
            });
        }
        assert_eq!(kernel.sum.words(), [BREAKS + 1]);
    });
    let sets = usable_sets();
    app.exec_as(&sets.to_string(), &[])
        .expect("/pipeline", json!(["intruder", "faulty"]))
        .expect_notices(&[])
        .expect_pipelines(4, 0);
}

#[test]
fn commands_with_different_layouts_are_told_apart() {
    require!(bound_sets(4));
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let sets = vec![kernel.set; variant().parse().unwrap()];
        let layout = gpu.layout(&vec![kernel.set_layout; sets.len()]);
        let stage = gpu.stage(Stages::COMPUTE, &kernel_source(sets.len() as u32 - 1, 0));
        let pipeline = gpu.compute(layout, stage);
        gpu.run(|commands| {
            gpu.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 0, &sets, &[]);
            let value = |index, faulty| if index == faulty { BREAKS } else { 1 };
            for index in 0..300 {
                add(&gpu, commands, layout, pipeline, value(index, 200));
                add(
                    &gpu,
                    commands,
                    kernel.layout,
                    kernel.pipeline,
                    value(index, 299),
                );
            }
        });
        assert_eq!(kernel.sum.words(), [598 + 2 * BREAKS]);
    });
    let sets = usable_sets();
    app.exec_as(&sets.to_string(), &[])
        .expect("/command/index", json!([400, 599]))
        .expect_notices(&[]);
}

#[test]
fn no_limit_is_lowered() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        println!(
            "limits {:?}",
            gpu.instance
                .get_physical_device_properties(gpu.physical)
                .limits
        );
    });
    let limits = |stdout: &str| stdout.split_once("limits").unwrap().1.to_owned();
    assert_eq!(
        limits(&app.exec().outcome.stdout),
        limits(&app.run("", false).expect_status(0).stdout)
    );
}

#[test]
fn descriptor_buffers_are_checked_and_keep_their_offsets() {
    require!(extension("VK_EXT_descriptor_buffer"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_EXT_descriptor_buffer"]);
        let buffers = descriptor_buffer::Device::new(&gpu.instance, &gpu.device);
        let (sum, intrude) = (gpu.buffer(&[0; 3]), intruder(&gpu));
        let source = "layout(push_constant) uniform Push { uint index; };
            layout(binding = 0) buffer Sums { uint sums[]; };
            void main() { sums[index] += 7; }";
        let layout =
            gpu.layout(&[gpu.set_layout(SetFlags::DESCRIPTOR_BUFFER_EXT, &[Type::STORAGE_BUFFER])]);
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT);
        let pipeline = gpu.compute_of(
            info.layout(layout)
                .stage(gpu.stage(Stages::COMPUTE, source)),
        );

        let usage = vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT;
        let descriptors = gpu.loose_buffer(&[0; 256], usage);
        let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
        gpu.instance.get_physical_device_properties2(
            gpu.physical,
            &mut vk::PhysicalDeviceProperties2::default().push_next(&mut sizes),
        );
        let range = vk::DescriptorAddressInfoEXT::default()
            .address(gpu.address(sum))
            .range(8);
        let info = vk::DescriptorGetInfoEXT::default()
            .ty(Type::STORAGE_BUFFER)
            .data(vk::DescriptorDataEXT {
                p_storage_buffer: &range,
            });
        buffers.get_descriptor(
            &info,
            &mut bytemuck::cast_slice_mut(descriptors.words())[256..]
                [..sizes.storage_buffer_descriptor_size],
        );
        gpu.run(|commands| {
            let binding = vk::DescriptorBufferBindingInfoEXT::default()
                .address(gpu.address(descriptors))
                .usage(usage);
            buffers.cmd_bind_descriptor_buffers(commands, &[binding]);
            buffers.cmd_set_descriptor_buffer_offsets(commands, COMPUTE, layout, 0, &[0], &[256]);
            intrude(commands);
            for index in [1, 2] {
                add(&gpu, commands, layout, gpu.name(pipeline, "modern"), index);
            }
        });
        assert_eq!(sum.words(), [0, 7, 0]);
        gpu.destroy(descriptors);
    });
    app.exec()
        .expect("/pipeline", json!(["intruder", "modern"]))
        .expect("/check", json!(["debug-break", "buffer-bounds"]))
        .expect("/command/index", json!([0, 2]))
        .expect_pipelines(2, 0);
}
