//! The ways to make a pipeline, and those that must run unchanged.

use ash::vk::{self, Handle, PipelineCreateFlags as Flags, ShaderStageFlags as Stages};
use serde_json::json;
use spv_instrument_core::{Options, instrument};
use spv_instrument_tests::{extension, require};

use crate::support::*;

#[test]
fn a_pipeline_outlives_its_layouts_and_its_module() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let first = Kernel::new(&gpu);
        gpu.name(first.stage.module, "gone.comp");
        let info = vk::ComputePipelineCreateInfo::default()
            .layout(first.layout)
            .stage(first.stage);
        let pipeline = gpu
            .create_compute_pipelines(Default::default(), &[info], None)
            .unwrap()[0];
        gpu.clean_up();
        Kernel {
            pipeline,
            ..Kernel::new(&gpu)
        }
        .run(&gpu, BREAKS);
        gpu.destroy_pipeline(pipeline, None);
    });
    app.exec().expect("/shader/name", json!(["gone.comp"]));
}

#[test]
fn code_given_inline_is_checked_and_named() {
    require!(extension("VK_KHR_maintenance5"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&["VK_KHR_maintenance5"]);
        let (kernel, words) = (
            Kernel::new(&gpu),
            gpu.compile(Stages::COMPUTE, &kernel_source(0, 0)),
        );
        let mut code = vk::ShaderModuleCreateInfo::default().code(&words);
        let mut name = vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(vk::ShaderModule::null())
            .object_name(c"inline");
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(Stages::COMPUTE)
            .name(c"main");
        let pipeline = gpu.compute(
            kernel.layout,
            stage.push_next(&mut code).push_next(&mut name),
        );
        Kernel { pipeline, ..kernel }.run(&gpu, BREAKS);
    });
    app.exec().expect("/shader/name", json!(["inline"]));
}

#[test]
fn derivatives_are_checked_and_a_cache_serves_runs_with_and_without_the_layer() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let saved = std::fs::read("cache.bin").unwrap_or_default();
        let cache = gpu
            .create_pipeline_cache(
                &vk::PipelineCacheCreateInfo::default().initial_data(&saved),
                None,
            )
            .unwrap();
        let info = vk::ComputePipelineCreateInfo::default()
            .layout(kernel.layout)
            .stage(kernel.stage);
        let infos = [
            info.flags(Flags::ALLOW_DERIVATIVES),
            info.flags(Flags::DERIVATIVE).base_pipeline_index(0),
        ];
        for (pipeline, name) in gpu
            .create_compute_pipelines(cache, &infos, None)
            .unwrap()
            .into_iter()
            .zip(["base", "derived"])
        {
            Kernel {
                pipeline: gpu.name(pipeline, name),
                ..kernel
            }
            .run(&gpu, BREAKS);
            gpu.destroy_pipeline(pipeline, None);
        }
        std::fs::write("cache.bin", gpu.get_pipeline_cache_data(cache).unwrap()).unwrap();
        gpu.destroy_pipeline_cache(cache, None);
    });
    for _ in 0..2 {
        app.exec().expect("/pipeline", json!(["base", "derived"]));
        app.run("", false).expect_status(0);
    }
}

#[test]
fn a_module_identifier_is_answered_with_compile_required() {
    let app = App::new(|| unsafe {
        // No software driver has the extension, and the structure never reaches the driver.
        let gpu = Gpu::new();
        let kernel = Kernel::new(&gpu);
        let mut identifier =
            vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default().identifier(&[7; 16]);
        let known = vk::ComputePipelineCreateInfo::default()
            .layout(kernel.layout)
            .stage(kernel.stage);
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(Stages::COMPUTE)
            .name(c"main");
        let named = known
            .flags(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED)
            .stage(stage.push_next(&mut identifier));
        let (pipelines, result) = gpu
            .create_compute_pipelines(Default::default(), &[named, known], None)
            .unwrap_err();
        assert_eq!(
            (result, pipelines[0].is_null()),
            (vk::Result::PIPELINE_COMPILE_REQUIRED, true)
        );
        Kernel {
            pipeline: gpu.own(Ok(vec![pipelines[1]])),
            ..kernel
        }
        .run(&gpu, BREAKS);
    });
    app.exec()
        .expect("/check", json!(["debug-break"]))
        .expect_pipelines(2, 0);
}

#[test]
fn a_module_that_the_instrumenter_refuses_runs_unchanged_with_one_warning() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let mut options = Options::default();
        options.set = Some(0);
        let words = instrument(
            &gpu.compile(Stages::COMPUTE, "void main() { debugBreak(); }"),
            &options,
        )
        .unwrap()
        .words;
        let types = [
            vk::DescriptorType::STORAGE_BUFFER,
            vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
            vk::DescriptorType::STORAGE_BUFFER,
        ];
        let layout = gpu.layout(&[gpu.set_layout(Default::default(), &types)]);
        let pipeline = gpu.name(
            gpu.compute(layout, gpu.stage_of(Stages::COMPUTE, &words)),
            "twice",
        );
        gpu.run(|commands| {
            (0..2).for_each(|_| {
                gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline)
            })
        });
    });
    let notice = "pipeline `twice` is not checked: its compute shader was refused: the module is already instrumented";
    app.exec().expect_notices(&[notice]).expect_pipelines(0, 1);
}

#[test]
fn a_pipeline_that_may_run_protected_gets_no_stores() {
    let app = App::new(|| unsafe {
        let queue_flags = vk::DeviceQueueCreateFlags::PROTECTED;
        let gpu = Gpu::of(Config {
            faulty: true,
            queue_flags,
            ..Config::default()
        });
        Kernel::new(&gpu).run(&gpu, BREAKS);
    });
    app.exec()
        .expect("", json!([]))
        .expect_notices(&["protected command buffer"]);
}

#[test]
fn early_tests_are_kept_only_where_alpha_to_coverage_is_known_to_be_off() {
    let app = App::new(|| unsafe {
        let gpu = Gpu::new();
        let mut graphics = Graphics::new(&gpu);
        let source = format!(
            "layout(location = 0) out vec4 colour; {}",
            FRAGMENT.replace("if (", "colour = vec4(1); if (")
        );
        graphics
            .stages
            .push(gpu.stage(vk::ShaderStageFlags::FRAGMENT, &source));
        graphics.alpha_to_coverage = variant() == "on";
        graphics.build(&gpu);
    });
    // The Khronos layer warns of an output that has no attachment.
    let app = app.env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error").env(
        "VK_KHRONOS_VALIDATION_MESSAGE_ID_FILTER",
        "Undefined-Value-ShaderOutputNotConsumed-DynamicRendering",
    );
    for (variant, count) in [("off", 1), ("on", 0)] {
        app.exec_as(variant, &["--dump", variant])
            .expect_pipelines(1, 0);
        let files = std::fs::read_dir(app.project.path(variant)).unwrap();
        let names = files.map(|file| format!("{variant}/{}", file.unwrap().file_name().display()));
        let texts = names
            .filter(|name| name.ends_with(".spv"))
            .map(|name| app.project.shader(&name).disassemble());
        assert_eq!(
            texts
                .filter(|text| text.contains("EarlyFragmentTests"))
                .count(),
            count
        );
    }
}
