//! Ray-tracing pipelines and their shader binding tables.

use ash::khr::ray_tracing_pipeline::Device as Api;
use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupType, SHADER_UNUSED_KHR as UNUSED};
use spv_instrument_report::Stage;

use super::pipeline::Made;
use super::{Device, Scope};
use crate::error::Result;
use crate::plan::StepPlan;

/// The ray generation, miss, hit and callable tables.
pub(super) type Tables = [vk::StridedDeviceAddressRegionKHR; 4];

type Group = vk::RayTracingShaderGroupCreateInfoKHR<'static>;

/// The groups of each table. Hit group n has the nth shader of each of its three stages.
fn groups(planned: &StepPlan) -> [Vec<Group>; 4] {
    let of = |stage| {
        (0..)
            .zip(&planned.shaders)
            .filter(move |(_, shader)| shader.stage == stage)
            .map(|(index, _)| index)
    };
    let group = |ty,
                 [
        general_shader,
        closest_hit_shader,
        any_hit_shader,
        intersection_shader,
    ]: [u32; 4]| Group {
        ty,
        general_shader,
        closest_hit_shader,
        any_hit_shader,
        intersection_shader,
        ..Group::default()
    };
    let general = |stage| {
        of(stage)
            .map(|index| group(GroupType::GENERAL, [index, UNUSED, UNUSED, UNUSED]))
            .collect()
    };
    let hit_stages = [Stage::ClosestHit, Stage::AnyHit, Stage::Intersection];
    let hit = |number| {
        let [closest, any, intersection] =
            hit_stages.map(|stage| of(stage).nth(number).unwrap_or(UNUSED));
        let ty = if intersection == UNUSED {
            GroupType::TRIANGLES_HIT_GROUP
        } else {
            GroupType::PROCEDURAL_HIT_GROUP
        };
        group(ty, [UNUSED, closest, any, intersection])
    };
    let hit_groups = hit_stages
        .into_iter()
        .map(|stage| of(stage).count())
        .fold(0, usize::max);
    [
        general(Stage::RayGeneration),
        general(Stage::Miss),
        (0..hit_groups).map(hit).collect(),
        general(Stage::Callable),
    ]
}

pub(super) fn pipeline(
    device: &Device<'_>,
    planned: &StepPlan,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: vk::PipelineLayout,
) -> Made {
    const RECURSION: u32 = 8;
    let limits: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'_> = device.adapter.properties();
    let groups = groups(planned).concat();
    let info = vk::RayTracingPipelineCreateInfoKHR::default()
        .stages(stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(limits.max_ray_recursion_depth.min(RECURSION))
        .layout(layout);
    // SAFETY: the extension is enabled, and each group names shaders of the right stages.
    unsafe {
        device.extension(Api::new).create_ray_tracing_pipelines(
            Default::default(),
            Default::default(),
            &[info],
            None,
        )
    }
}

pub(super) fn tables(
    scope: &Scope<'_>,
    pipeline: vk::Pipeline,
    planned: &StepPlan,
) -> Result<Tables> {
    let limits: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'_> =
        scope.device.adapter.properties();
    let size = limits.shader_group_handle_size as usize;
    let stride = size.next_multiple_of(limits.shader_group_handle_alignment as usize);
    let counts = groups(planned).map(|groups| groups.len());
    let total: usize = counts.iter().sum();
    // SAFETY: the pipeline has this many groups.
    let handles = unsafe {
        scope
            .device
            .extension(Api::new)
            .get_ray_tracing_shader_group_handles(pipeline, 0, total as u32, total * size)
    }?;
    let mut handles = handles.chunks_exact(size);
    let mut tables = Tables::default();
    for (table, count) in tables.iter_mut().zip(counts) {
        // An empty table gets one null record, which runs nothing.
        let mut bytes = vec![0; count.max(1) * stride];
        for (record, handle) in bytes
            .chunks_exact_mut(stride)
            .zip(handles.by_ref().take(count))
        {
            record[..size].copy_from_slice(handle);
        }
        let device_address = scope.aligned(
            &bytes,
            limits.shader_group_base_alignment,
            vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR,
        )?;
        *table = vk::StridedDeviceAddressRegionKHR {
            device_address,
            stride: stride as u64,
            size: bytes.len() as u64,
        };
    }
    Ok(tables)
}
