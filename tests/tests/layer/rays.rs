//! Ray tracing pipelines.

use ash::khr::{deferred_host_operations, ray_tracing_pipeline};
use ash::vk::{self, ShaderStageFlags as Stages};
use serde_json::json;
use spv_instrument_tests::{extension, require};

use crate::support::*;

const GENERATION: &str = "#extension GL_EXT_ray_tracing : require
    layout(location = 0) callableDataEXT uint id;
    void main() { id = gl_LaunchIDEXT.x; executeCallableEXT(0, 0); executeCallableEXT(1, 0); }";

fn callable(breaks_at: u32) -> String {
    format!(
        "#extension GL_EXT_ray_tracing : require
        layout(location = 0) callableDataInEXT uint id;
        void main() {{ if (id == {breaks_at}) debugBreak(); }}"
    )
}

#[test]
fn shaders_of_one_stage_are_told_apart_in_pipelines_and_libraries() {
    require!(extension("VK_KHR_ray_tracing_pipeline"));
    let app = App::new(|| unsafe {
        let gpu = Gpu::with(&[
            "VK_KHR_ray_tracing_pipeline",
            "VK_KHR_acceleration_structure",
            "VK_KHR_deferred_host_operations",
            "VK_KHR_pipeline_library",
        ]);
        let rays = ray_tracing_pipeline::Device::new(&gpu.instance, &gpu.device);
        let deferred = deferred_host_operations::Device::new(&gpu.instance, &gpu.device);
        let stages = [
            gpu.stage(Stages::RAYGEN_KHR, GENERATION),
            gpu.stage(Stages::CALLABLE_KHR, &callable(1)),
            gpu.stage(Stages::CALLABLE_KHR, &callable(2)),
        ];
        gpu.name(stages[1].module, "one");
        gpu.name(stages[2].module, "two");
        let unused = vk::RayTracingShaderGroupCreateInfoKHR::default()
            .closest_hit_shader(!0)
            .any_hit_shader(!0)
            .intersection_shader(!0);
        let groups = [0, 1, 2].map(|stage| unused.general_shader(stage));
        let interface = vk::RayTracingPipelineInterfaceCreateInfoKHR::default()
            .max_pipeline_ray_payload_size(4);
        let info = vk::RayTracingPipelineCreateInfoKHR::default()
            .layout(gpu.layout(&[]))
            .library_interface(&interface);
        let create = |info: vk::RayTracingPipelineCreateInfoKHR<'_>| {
            let (operation, mut pipeline) = (
                deferred.create_deferred_operation(None).unwrap(),
                vk::Pipeline::null(),
            );
            let create = rays.fp().create_ray_tracing_pipelines_khr;
            let result = create(
                gpu.device.handle(),
                operation,
                Default::default(),
                1,
                &info,
                std::ptr::null(),
                &mut pipeline,
            );
            assert_eq!(result, vk::Result::OPERATION_NOT_DEFERRED_KHR);
            deferred.destroy_deferred_operation(operation, None);
            gpu.own(Ok(vec![pipeline]))
        };
        let pipeline =
            if variant() == "libraries" {
                let library = info
                    .flags(vk::PipelineCreateFlags::LIBRARY_KHR)
                    .groups(&groups[..1]);
                let libraries = [1, 2].map(|stage| create(library.stages(&stages[stage..=stage])));
                create(info.stages(&stages[..1]).groups(&groups[..1]).library_info(
                    &vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries),
                ))
            } else {
                create(info.stages(&stages).groups(&groups))
            };

        let table = gpu.loose_buffer(&[0; 64], vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR);
        let handles = rays
            .get_ray_tracing_shader_group_handles(pipeline, 0, 3, 96)
            .unwrap();
        for (record, handle) in bytemuck::cast_slice_mut(table.words())
            .chunks_mut(64)
            .zip(handles.chunks(32))
        {
            record[..32].copy_from_slice(handle);
        }
        let region = |offset, size| vk::StridedDeviceAddressRegionKHR {
            device_address: gpu.address(table) + offset,
            stride: 64,
            size,
        };
        gpu.run(|commands| {
            gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::RAY_TRACING_KHR, pipeline);
            for width in [1, 3] {
                rays.cmd_trace_rays(
                    commands,
                    &region(0, 64),
                    &Default::default(),
                    &Default::default(),
                    &region(64, 128),
                    width,
                    1,
                    1,
                );
            }
        });
        gpu.destroy(table);
    });
    for variant in ["", "libraries"] {
        app.exec_as(variant, &[])
            .expect("/shader/name", json!(["one", "two"]))
            .expect("/invocation", json!([[1, 0, 0], [2, 0, 0]]))
            .expect("/command/index", json!([1, 1]))
            .expect_pipelines(1, 0);
    }
}
