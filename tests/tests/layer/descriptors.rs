//! `descriptor` and uniform ranges, for each way in which a set gets or loses its contents.

use std::mem::take;

use ash::khr::push_descriptor;
use ash::vk::{
    self, DescriptorSetLayoutCreateFlags as LayoutFlags, DescriptorType as Type, PipelineBindPoint,
};
use serde_json::json;
use spv_instrument_tests::{DriverBug, extension, feature, free_of, require};

use crate::support::*;

const UNIFORMS: &str = "layout(set = 1, binding = 0) uniform U { uvec4 all[4]; };";

/// The Khronos layer would object to what these applications do wrong on purpose.
unsafe fn unvalidated(extensions: &'static [&'static str]) -> Gpu {
    Gpu::of(Config {
        extensions,
        validation: false,
        ..Config::default()
    })
}

fn write(set: vk::DescriptorSet, element: u32, ty: Type) -> vk::WriteDescriptorSet<'static> {
    vk::WriteDescriptorSet::default()
        .dst_set(set)
        .dst_array_element(element)
        .descriptor_type(ty)
        .descriptor_count(1)
}

#[test]
fn whatever_a_texture_rests_on_is_named_when_it_is_destroyed_after_recording() {
    require!(feature("descriptorBindingSampledImageUpdateAfterBind"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let ty = Type::COMBINED_IMAGE_SAMPLER;
        let probe = Probe::new(
            &gpu,
            &[(0, ty, 8)],
            "layout(set = 1, binding = 0) uniform usampler2D all[];",
            "textureLod(all[i], vec2(0), 0).x",
        );
        let set = gpu.name(probe.allocate(&gpu), "materials");
        let commands = gpu.record(|commands| {
            probe.bind(&gpu, commands, set, &[]);
            probe.dispatch(&gpu, commands, 0..5);
        });
        let mut textures =
            ["good", "bark", "moss", "rock", "sand"].map(|name| Texture::new(&gpu, name));
        gpu.update_descriptor_sets(
            &[write(set, 0, ty).image_info(&textures.map(Texture::info))],
            &[],
        );
        gpu.finish(&[commands]);
        assert_eq!(probe.out.words()[..5], [7; 5]);

        gpu.destroy_image_view(gpu.name(take(&mut textures[1].view), "bark view"), None);
        gpu.destroy_image(take(&mut textures[2].image), None);
        gpu.free_memory(gpu.name(take(&mut textures[3].memory), "pool"), None);
        gpu.destroy_sampler(gpu.name(take(&mut textures[4].sampler), "tiled"), None);
        gpu.finish(&[commands]);
        assert_eq!(probe.out.words()[..5], [7, 0, 0, 0, 0]);

        // The same commands are silent once the slots are written again.
        gpu.update_descriptor_sets(
            &[write(set, 1, ty).image_info(&[textures[0].info(); 4])],
            &[],
        );
        assert_eq!(probe.read(&gpu, set, 5), [7; 5]);
        textures.iter().for_each(|texture| texture.destroy(&gpu));
    });
    let messages = [
        "use of all[1], but image view `bark view` was destroyed",
        "use of all[2], but image `moss` was destroyed",
        "use of all[3], but memory `pool` behind the view of image `rock` was freed",
        "use of all[4], but sampler `tiled` was destroyed",
    ];
    let report = app.exec();
    report
        .expect("/message", json!(messages))
        .expect("/notes/1", json!(vec!["the bound set is `materials`"; 4]));
    assert_eq!(report.summary()["repeats"], 0);
}

/// The memory is large, so that freeing it unmaps it, and a driver that still read it would crash.
#[test]
fn a_buffer_whose_memory_is_gone_is_never_read() {
    require!(
        free_of(DriverBug::UntakenAccess),
        free_of(DriverBug::UntakenDescriptor)
    );
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let (declaration, ty) = match variant() {
            name if name == "uniform" => (name, Type::UNIFORM_BUFFER),
            name => (name, Type::STORAGE_BUFFER),
        };
        let bindings = [Probe::binding(0, ty, 1)];
        let declaration =
            format!("layout(set = 1, binding = 0) {declaration} B {{ uint first; }};");
        let probe = Probe::of(
            &gpu,
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            &declaration,
            "first",
        );
        let (set, buffer) = (
            probe.allocate(&gpu),
            gpu.loose_buffer(&vec![7; 16 << 20], Default::default()),
        );
        gpu.name(buffer.handle, "gone");
        gpu.update_descriptor_sets(&[write(set, 0, ty).buffer_info(&buffer.range(16))], &[]);
        assert_eq!(probe.read(&gpu, set, 1), [7]);
        gpu.destroy(buffer);
        assert_eq!(probe.read(&gpu, set, 1), [0]);
    });
    for variant in ["buffer", "uniform"] {
        app.exec_as(variant, &[]).expect(
            "/message",
            json!(["read of first, but buffer `gone` was destroyed"]),
        );
    }
}

#[test]
fn a_buffer_view_and_an_acceleration_structure_go_with_their_buffers() {
    require!(extension("VK_KHR_ray_query"));
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[
            "VK_KHR_acceleration_structure",
            "VK_KHR_deferred_host_operations",
            "VK_KHR_ray_query",
        ]);
        let structures = ash::khr::acceleration_structure::Device::new(&gpu.instance, &gpu.device);
        let declarations = "#extension GL_EXT_ray_query : require
            layout(set = 1, binding = 0) uniform usamplerBuffer texels;
            layout(set = 1, binding = 1) uniform accelerationStructureEXT scene;
            uint cast_ray() { rayQueryEXT q; rayQueryInitializeEXT(q, scene, 0, 0xff, vec3(0), 0.0, vec3(1), 1.0); return uint(rayQueryProceedEXT(q)); }";
        let bindings = [
            (0, Type::UNIFORM_TEXEL_BUFFER, 1),
            (1, Type::ACCELERATION_STRUCTURE_KHR, 1),
        ];
        let probe = Probe::new(
            &gpu,
            &bindings,
            declarations,
            "i == 0 ? texelFetch(texels, 0).x : cast_ray()",
        );
        let usage = vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER
            | vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR;
        let (set, buffer) = (probe.allocate(&gpu), gpu.loose_buffer(&[7; 1024], usage));
        let view = vk::BufferViewCreateInfo::default()
            .buffer(gpu.name(buffer.handle, "store"))
            .format(vk::Format::R32_UINT)
            .range(16);
        let views = [gpu.name(gpu.create_buffer_view(&view, None).unwrap(), "table")];
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(buffer.handle)
            .size(4096);
        let scenes = [gpu.name(
            structures
                .create_acceleration_structure(&info, None)
                .unwrap(),
            "city",
        )];
        let mut scene = vk::WriteDescriptorSetAccelerationStructureKHR::default()
            .acceleration_structures(&scenes);
        gpu.update_descriptor_sets(
            &[
                write(set, 0, bindings[0].1).texel_buffer_view(&views),
                write(set, 0, bindings[1].1)
                    .dst_binding(1)
                    .push_next(&mut scene),
            ],
            &[],
        );
        assert_eq!(probe.read(&gpu, set, 1), [7]);
        if variant() == "buffer" {
            gpu.destroy(buffer);
        } else {
            gpu.destroy_buffer_view(views[0], None);
            structures.destroy_acceleration_structure(scenes[0], None);
        }
        assert_eq!(probe.read(&gpu, set, 2), [0, 0]);
    });
    let messages = [
        "use of texels, but buffer view `table` was destroyed",
        "use of scene, but acceleration structure `city` was destroyed",
    ];
    app.exec().expect("/message", json!(messages));
    let messages = [
        "use of texels, but buffer `store` behind buffer view `table` was destroyed",
        "use of scene, but buffer `store` behind acceleration structure `city` was destroyed",
    ];
    app.exec_as("buffer", &[])
        .expect("/message", json!(messages));
}

#[test]
fn immutable_samplers_need_no_write_and_outlast_writes_and_copies() {
    require!(feature("descriptorBindingPartiallyBound"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let (texture, mut other) = (Texture::new(&gpu, "kept"), Texture::new(&gpu, "other"));
        let (samplers, ty) = ([texture.sampler; 3], Type::COMBINED_IMAGE_SAMPLER);
        let bindings = [
            Probe::binding(0, ty, 3).immutable_samplers(&samplers),
            Probe::binding(1, Type::SAMPLER, 1).immutable_samplers(&samplers[..1]),
        ];
        let flags = [vk::DescriptorBindingFlags::PARTIALLY_BOUND; 2];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let declarations = "layout(set = 1, binding = 0) uniform usampler2D all[3];
            layout(set = 1, binding = 0) uniform utexture2D bare[3];
            layout(set = 1, binding = 1) uniform sampler alone;";
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .bindings(&bindings)
            .push_next(&mut flags);
        let probe = Probe::of(
            &gpu,
            &info,
            declarations,
            "textureLod(all[i], vec2(0), 0).x + textureLod(usampler2D(bare[0], alone), vec2(0), 0).x",
        );
        let set = probe.allocate(&gpu);
        let copy = vk::CopyDescriptorSet::default()
            .src_set(set)
            .dst_set(set)
            .dst_array_element(1)
            .descriptor_count(1);
        gpu.update_descriptor_sets(&[write(set, 0, ty).image_info(&[other.info()])], &[copy]);
        gpu.destroy_sampler(take(&mut other.sampler), None);
        assert_eq!(probe.read(&gpu, set, 3), [14, 14, 7]);
        gpu.clean_up();
        [texture, other]
            .iter()
            .for_each(|texture| texture.destroy(&gpu));
    });
    app.exec().expect(
        "/message",
        json!(["use of all[2], but that descriptor was never written"]),
    );
}

#[test]
fn a_mutable_descriptor_is_what_was_last_written_and_a_null_one_is_anything() {
    require!(
        extension("VK_EXT_mutable_descriptor_type"),
        extension("VK_EXT_robustness2")
    );
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_EXT_mutable_descriptor_type", "VK_EXT_robustness2"]);
        let types = [Type::STORAGE_BUFFER, Type::SAMPLED_IMAGE];
        let lists = [vk::MutableDescriptorTypeListEXT::default().descriptor_types(&types)];
        let mut mutable =
            vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
        let (bindings, flags) = (
            [Probe::binding(0, Type::MUTABLE_EXT, 4)],
            [vk::DescriptorBindingFlags::PARTIALLY_BOUND],
        );
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .bindings(&bindings)
            .push_next(&mut mutable)
            .push_next(&mut flags);
        let probe = Probe::of(
            &gpu,
            &info,
            "layout(set = 1, binding = 0) buffer B { uint x; } all[];",
            "all[i].x",
        );
        let (set, buffer, texture) = (
            probe.allocate(&gpu),
            gpu.buffer(&[7]),
            Texture::new(&gpu, "bark"),
        );
        let ranges = [
            buffer.range(4)[0],
            buffer.range(4)[0],
            vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE),
        ];
        gpu.update_descriptor_sets(
            &[
                write(set, 0, types[0]).buffer_info(&ranges),
                write(set, 1, types[1]).image_info(&[texture.info()]),
            ],
            &[],
        );
        assert_eq!(probe.read(&gpu, set, 3), [7, 0, 0]);
        texture.destroy(&gpu);
    });
    app.exec().expect("/message", json!(["read of all[1].x, but it holds the view of image `bark` as a sampled image, not a storage buffer"]));
}

#[test]
fn each_command_keeps_the_descriptors_that_were_pushed_before_it() {
    require!(extension("VK_KHR_push_descriptor"));
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&["VK_KHR_push_descriptor"]);
        let (pusher, ty) = (
            push_descriptor::Device::new(&gpu.instance, &gpu.device),
            Type::UNIFORM_BUFFER,
        );
        let bindings = [Probe::binding(0, ty, 1), Probe::binding(1, ty, 1)];
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(LayoutFlags::PUSH_DESCRIPTOR_KHR)
            .bindings(&bindings);
        let probe = Probe::of(
            &gpu,
            &info,
            &format!("{UNIFORMS} layout(set = 1, binding = 1) uniform V {{ uint other; }};"),
            "i < 4 ? all[i].x : other",
        );
        let buffer = gpu.buffer(&[7; 16]);
        gpu.name(buffer.handle, "pushed");
        let entries = [vk::DescriptorUpdateTemplateEntry::default()
            .descriptor_type(ty)
            .descriptor_count(1)];
        let template = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR);
        let template = template
            .pipeline_bind_point(PipelineBindPoint::COMPUTE)
            .pipeline_layout(probe.layout)
            .set(1);
        let template = gpu
            .create_descriptor_update_template(&template, None)
            .unwrap();
        gpu.run(|commands| {
            let push = |binding, bytes| {
                let range = buffer.range(bytes);
                let writes = [write(vk::DescriptorSet::null(), 0, ty)
                    .dst_binding(binding)
                    .buffer_info(&range)];
                pusher.cmd_push_descriptor_set(
                    commands,
                    PipelineBindPoint::COMPUTE,
                    probe.layout,
                    1,
                    &writes,
                );
            };
            push(0, 16);
            probe.dispatch(&gpu, commands, [0, 1, 4]);
            push(1, 4);
            pusher.cmd_push_descriptor_set_with_template(
                commands,
                template,
                probe.layout,
                1,
                buffer.range(48).as_ptr().cast(),
            );
            probe.dispatch(&gpu, commands, [2, 3, 5]);
        });
        assert_eq!(probe.out.words()[..6], [7, 0, 7, 0, 0, 7]);
        gpu.destroy_descriptor_update_template(template, None);
    });
    let range = |bytes| format!("the bound range is {bytes} bytes at offset 0 of buffer `pushed`");
    app.exec()
        .expect(
            "/check",
            json!(["buffer-bounds", "descriptor", "buffer-bounds"]),
        )
        .expect("/command/index", json!([1, 2, 4]))
        .expect("/notes/1", json!([range(16), null, range(48)]));
}

#[test]
fn a_dynamic_offset_shortens_a_range_that_it_pushes_past_its_buffer() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let (ty, buffer) = (Type::UNIFORM_BUFFER_DYNAMIC, gpu.buffer(&[7; 136]));
        gpu.name(buffer.handle, "frames");
        let bindings = [Probe::binding(0, ty, 1)];
        let probe = Probe::of(
            &gpu,
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            UNIFORMS,
            "all[i].x",
        );
        let set = probe.allocate(&gpu);
        gpu.update_descriptor_sets(&[write(set, 0, ty).buffer_info(&buffer.range(64))], &[]);
        gpu.run(|commands| {
            for (offset, indices) in [(512, 1..3), (256, 3..4), (0, 3..4)] {
                probe.bind(&gpu, commands, set, &[offset]);
                probe.dispatch(&gpu, commands, indices);
            }
        });
        assert_eq!(probe.out.words()[1..4], [7, 0, 7]);
    });
    app.exec().expect("/command/index", json!([1])).expect("/notes/1", json!(["the bound range is 32 bytes at offset 512 of buffer `frames`, with a dynamic offset of 512"]));
}

#[test]
fn an_inline_block_is_as_long_as_its_binding() {
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let bindings = [Probe::binding(0, Type::INLINE_UNIFORM_BLOCK, 32)];
        let probe = Probe::of(
            &gpu,
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            UNIFORMS,
            "all[i].x",
        );
        let set = probe.allocate(&gpu);
        let mut bytes = vk::WriteDescriptorSetInlineUniformBlock::default()
            .data(bytemuck::cast_slice(&[7u32; 8]));
        gpu.update_descriptor_sets(
            &[write(set, 0, Type::INLINE_UNIFORM_BLOCK)
                .descriptor_count(32)
                .push_next(&mut bytes)],
            &[],
        );
        assert_eq!(probe.read(&gpu, set, 3), [7, 7, 0]);
    });
    app.exec().expect("/values/index", json!([2])).expect(
        "/notes/1",
        json!(["it is an inline uniform block of 32 bytes"]),
    );
}

#[test]
fn robustness_makes_a_uniform_overrun_a_warning_but_not_an_unwritten_descriptor() {
    require!(feature("descriptorBindingPartiallyBound"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::of(Config {
            robust: true,
            ..Config::default()
        });
        let (bindings, flags) = (
            [Probe::binding(0, Type::UNIFORM_BUFFER, 1)],
            [vk::DescriptorBindingFlags::PARTIALLY_BOUND],
        );
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let probe = Probe::of(
            &gpu,
            &vk::DescriptorSetLayoutCreateInfo::default()
                .bindings(&bindings)
                .push_next(&mut flags),
            UNIFORMS,
            "all[i].x",
        );
        let (set, buffer) = (probe.allocate(&gpu), gpu.buffer(&[7; 16]));
        gpu.update_descriptor_sets(
            &[write(set, 0, Type::UNIFORM_BUFFER).buffer_info(&buffer.range(16))],
            &[],
        );
        assert_eq!(probe.read(&gpu, set, 2)[0], 7);
        assert_eq!(probe.read(&gpu, probe.allocate(&gpu), 1), [0]);
    });
    app.exec()
        .expect("/check", json!(["buffer-bounds", "descriptor"]))
        .expect("/severity", json!(["warning", "error"]));
    app.exec_as("", &["--strict=false"])
        .expect("/check", json!(["descriptor"]));
}

#[test]
fn a_set_that_is_unbound_or_shorter_than_the_shaders_array_is_found() {
    require!(
        free_of(DriverBug::UntakenDescriptor),
        feature("descriptorBindingVariableDescriptorCount")
    );
    let app = App::new(|| unsafe {
        let gpu = unvalidated(&[]);
        let (ty, flags) = (
            Type::STORAGE_BUFFER,
            [vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT],
        );
        let (bindings, mut flags) = (
            [Probe::binding(0, ty, 8)],
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags),
        );
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .bindings(&bindings)
            .push_next(&mut flags);
        let probe = Probe::of(
            &gpu,
            &info,
            "layout(set = 1, binding = 0) buffer B { uint x; } all[8];",
            "all[i].x",
        );
        gpu.run(|commands| probe.dispatch(&gpu, commands, [0]));
        let set = gpu.set(probe.set_layout, ty, &[gpu.buffer(&[7]).range(4)[0]; 2]);
        assert_eq!(probe.read(&gpu, set, 3), [7, 7, 0]);
    });
    app.exec().expect(
        "/message",
        json!([
            "read of all[0].x, but nothing is bound to set 1",
            "read of all[2].x, but the bound set has only 2 there"
        ]),
    );
}
