//! Graphics pipeline libraries.

use ash::vk::{
    self, GraphicsPipelineLibraryFlagsEXT as Parts, PipelineCreateFlags as Flags,
    ShaderStageFlags as Stages,
};
use serde_json::json;
use spv_instrument_tests::{bound_sets, extension, require, usable_sets};

use crate::support::*;

const EXTENSIONS: &[&str] = &[
    "VK_KHR_pipeline_library",
    "VK_EXT_graphics_pipeline_library",
];

/// Links four libraries, whose shaders use the first and the last of `count` sets, and draws five
/// vertices and then four that break.
unsafe fn link_and_draw(count: usize, independent: bool, flags: Flags, before_link: impl FnOnce()) {
    let gpu = Gpu::of(Config {
        extensions: EXTENSIONS,
        faulty: true,
        ..Config::default()
    });
    let ty = vk::DescriptorType::STORAGE_BUFFER;
    let [early, late] = [Stages::VERTEX, Stages::FRAGMENT].map(|stage| {
        let binding = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(ty)
            .descriptor_count(1)
            .stage_flags(stage);
        gpu.set_layout_of(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&[binding]))
    });
    let whole = [vec![early], vec![late; count - 1]].concat();
    let gapped = [&[Default::default()], &whole[1..]].concat();
    let layouts = [&whole[..1], &gapped, &whole].map(|sets| match independent {
        true => gpu.layout_with(vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT, sets),
        false => gpu.layout(&whole),
    });
    let fragment = &format!(
        "layout(set = {}, binding = 0) readonly buffer B {{ uint limit; }};
        layout(push_constant) uniform Push {{ uint value; }};
        void main() {{ if (value == limit) debugBreak(); }}",
        count - 1
    );
    let libraries = [
        (Parts::VERTEX_INPUT_INTERFACE, Default::default(), vec![]),
        (
            Parts::PRE_RASTERIZATION_SHADERS,
            layouts[0],
            vec![gpu.stage(Stages::VERTEX, VERTEX)],
        ),
        (
            Parts::FRAGMENT_SHADER,
            layouts[1],
            vec![gpu.stage(Stages::FRAGMENT, fragment)],
        ),
        (Parts::FRAGMENT_OUTPUT_INTERFACE, Default::default(), vec![]),
    ]
    .map(|(parts, layout, stages)| {
        Graphics {
            parts,
            layout,
            stages,
            ..Graphics::default()
        }
        .build(&gpu)
    });

    before_link();
    let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
    let mut rendering = vk::PipelineRenderingCreateInfo::default();
    let info = vk::GraphicsPipelineCreateInfo::default()
        .flags(flags)
        .layout(layouts[2])
        .push_next(&mut linked)
        .push_next(&mut rendering);
    let pipeline = gpu.name(
        gpu.own(gpu.create_graphics_pipelines(Default::default(), &[info], None)),
        "linked",
    );
    assert_eq!(linked.p_libraries, libraries.as_ptr());
    let set = |&layout| gpu.set(layout, ty, &gpu.buffer(&[BREAKS]).range(4));
    let sets: Vec<_> = whole.iter().map(set).collect();
    gpu.draw(|commands| {
        gpu.bind_points(commands, pipeline);
        gpu.cmd_bind_descriptor_sets(
            commands,
            vk::PipelineBindPoint::GRAPHICS,
            layouts[2],
            0,
            &sets,
            &[],
        );
        for (vertices, value) in [(5, 0), (4, BREAKS)] {
            gpu.push(commands, layouts[2], value);
            gpu.cmd_draw(commands, vertices, 1, 0, 0);
        }
    });
}

#[test]
fn linked_libraries_are_checked_as_one_pipeline() {
    require!(extension("VK_EXT_graphics_pipeline_library"), bound_sets(3));
    let app = App::new(|| unsafe {
        let flags = if variant().contains("optimized") {
            Flags::LINK_TIME_OPTIMIZATION_EXT
        } else {
            Flags::empty()
        };
        link_and_draw(2, variant().contains("independent"), flags, || {});
    });
    for variant in ["", "optimized", "independent", "independent optimized"] {
        app.exec_as(variant, &[])
            .expect("/stage", json!(["vertex", "fragment"]))
            .expect("/command/index", json!([0, 1]))
            .expect("/pipeline", json!(["linked", "linked"]))
            .expect_pipelines(1, 0);
    }
}

#[test]
fn libraries_that_use_every_set_are_checked() {
    require!(extension("VK_EXT_graphics_pipeline_library"), bound_sets(4));
    let app = App::new(|| unsafe {
        let variant = variant();
        let (count, independent) = variant.split_once(' ').unwrap();
        let independent = independent.parse().unwrap();
        link_and_draw(count.parse().unwrap(), independent, Flags::empty(), || {});
    });
    for independent in [false, true] {
        app.exec_as(&format!("{} {independent}", usable_sets()), &[])
            .expect("/stage", json!(["vertex", "fragment"]))
            .expect_pipelines(1, 0);
    }
}

#[test]
fn a_link_that_the_driver_refuses_is_made_from_the_original_libraries() {
    require!(extension("VK_EXT_graphics_pipeline_library"));
    let app = App::new(|| unsafe {
        link_and_draw(2, true, Flags::empty(), || {
            fail_call("vkCreateGraphicsPipelines", 0, vk::Result::ERROR_UNKNOWN)
        });
    });
    app.exec()
        .expect("", json!([]))
        .expect_notices(&["`linked` is not checked: the driver refused"])
        .expect_pipelines(0, 1);
}

#[test]
fn a_library_gives_back_all_that_it_took_from_the_applications_allocator() {
    require!(extension("VK_EXT_graphics_pipeline_library"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(EXTENSIONS);
        let library = Graphics {
            parts: Parts::PRE_RASTERIZATION_SHADERS,
            allocator: Some(allocator::counting()),
            ..Graphics::new(&gpu)
        };
        library.build(&gpu);
        gpu.clean_up();
        assert_eq!(allocator::live_blocks(), 0);
    });
    app.exec().expect_notices(&[]);
}
