//! The device's limits that checks hold the application to.

use std::ptr;

use ash::vk::{self, DescriptorType as Type, TaggedStructure};
use spv_instrument_core::HeapAlignments;

use crate::{features::Enabled, ffi::newer};

/// Limits on three counts, and on their product.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grid {
    pub axes: [u64; 3],
    pub total: u64,
}

/// Those of an extension that is not enabled are zeros.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub dispatch: Grid,
    pub trace: Grid,
    pub task: Grid,
    pub mesh: Grid,
    pub nv_tasks: u32,
    pub indirect_draws: u32,
    pub heaps: HeapAlignments,
    pub push_data_bytes: u32,
    /// The bytes in a heap of a sampler's descriptor, an image's and a buffer's.
    pub heap_descriptor_bytes: [u64; 3],
    /// The stages that have subgroup ballots.
    pub ballot_stages: vk::ShaderStageFlags,
    pub descriptor_buffer_alignment: u64,
    /// The bytes in a descriptor buffer of each core type, by its number, and of an acceleration structure.
    descriptor_sizes: ([usize; 11], usize),
}

impl Limits {
    /// # Safety
    /// `physical` is one of `instance`'s, which is of Vulkan 1.1, and has all that is `enabled`.
    pub unsafe fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        core: &vk::PhysicalDeviceLimits,
        enabled: &Enabled,
    ) -> Self {
        // SAFETY: each structure is asked only of a device that has its extension.
        let (mesh, nv, rays, buffers, heaps) = unsafe {
            let device = (instance, physical);
            (
                properties(
                    device,
                    enabled.mesh_shaders,
                    vk::PhysicalDeviceMeshShaderPropertiesEXT::default(),
                ),
                properties(
                    device,
                    enabled.nv_mesh_shaders,
                    vk::PhysicalDeviceMeshShaderPropertiesNV::default(),
                ),
                properties(
                    device,
                    enabled.ray_tracing,
                    vk::PhysicalDeviceRayTracingPipelinePropertiesKHR::default(),
                ),
                properties(
                    device,
                    enabled.descriptor_buffers,
                    vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default(),
                ),
                properties(
                    device,
                    enabled.descriptor_heaps,
                    newer::DescriptorHeapProperties::new(),
                ),
            )
        };
        // SAFETY: Vulkan 1.1 has this structure.
        let subgroups = unsafe {
            properties(
                (instance, physical),
                enabled.no_addresses.is_none(),
                vk::PhysicalDeviceSubgroupProperties::default(),
            )
        };
        let has_ballots = subgroups
            .supported_operations
            .contains(vk::SubgroupFeatureFlags::BALLOT);
        let grid = |axes: [u32; 3], total: u32| Grid {
            axes: axes.map(u64::from),
            total: total.into(),
        };
        let [sampler, image, buffer] = heaps.descriptor_alignments.map(saturate);
        let invocations = |axis: usize| {
            u64::from(core.max_compute_work_group_count[axis])
                * u64::from(core.max_compute_work_group_size[axis])
        };
        Self {
            dispatch: Grid {
                total: u64::MAX,
                ..grid(core.max_compute_work_group_count, 0)
            },
            trace: Grid {
                axes: [0, 1, 2].map(invocations),
                total: rays.max_ray_dispatch_invocation_count.into(),
            },
            task: grid(
                mesh.max_task_work_group_count,
                mesh.max_task_work_group_total_count,
            ),
            mesh: grid(
                mesh.max_mesh_work_group_count,
                mesh.max_mesh_work_group_total_count,
            ),
            ballot_stages: if has_ballots {
                subgroups.supported_stages
            } else {
                Default::default()
            },
            nv_tasks: nv.max_draw_mesh_tasks_count,
            indirect_draws: core.max_draw_indirect_count,
            heaps: HeapAlignments {
                sampler,
                image,
                buffer,
                uniform_address: saturate(core.min_uniform_buffer_offset_alignment),
                storage_address: saturate(core.min_storage_buffer_offset_alignment),
            },
            heap_descriptor_bytes: [7, 8, 9].map(|member| heaps.sizes[member]),
            push_data_bytes: saturate(heaps.max_push_data_size),
            descriptor_buffer_alignment: buffers.descriptor_buffer_offset_alignment,
            descriptor_sizes: (
                descriptor_sizes(&buffers, enabled.robust_descriptors),
                buffers.acceleration_structure_descriptor_size,
            ),
        }
    }

    /// The bytes from one descriptor of this type to the next in a descriptor buffer, or else 0.
    pub fn descriptor_size(&self, ty: Type) -> u32 {
        let (core, structure) = &self.descriptor_sizes;
        let size = match ty {
            Type::ACCELERATION_STRUCTURE_KHR | Type::ACCELERATION_STRUCTURE_NV => Some(structure),
            _ => core.get(ty.as_raw() as usize),
        };
        size.map_or(0, |&size| saturate(size as u64))
    }
}

/// `value`, or the most that a word holds.
pub fn saturate(value: u64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

fn descriptor_sizes(
    all: &vk::PhysicalDeviceDescriptorBufferPropertiesEXT<'_>,
    is_robust: bool,
) -> [usize; 11] {
    let either = |plain, robust| if is_robust { robust } else { plain };
    [
        all.sampler_descriptor_size,
        // Otherwise all the images come first, and then all the samplers.
        if all.combined_image_sampler_descriptor_single_array != 0 {
            all.combined_image_sampler_descriptor_size
        } else {
            all.sampled_image_descriptor_size
        },
        all.sampled_image_descriptor_size,
        all.storage_image_descriptor_size,
        either(
            all.uniform_texel_buffer_descriptor_size,
            all.robust_uniform_texel_buffer_descriptor_size,
        ),
        either(
            all.storage_texel_buffer_descriptor_size,
            all.robust_storage_texel_buffer_descriptor_size,
        ),
        either(
            all.uniform_buffer_descriptor_size,
            all.robust_uniform_buffer_descriptor_size,
        ),
        either(
            all.storage_buffer_descriptor_size,
            all.robust_storage_buffer_descriptor_size,
        ),
        0,
        0,
        all.input_attachment_descriptor_size,
    ]
}

/// `empty`, filled in if `is_enabled`.
///
/// # Safety
/// If so, the device knows `T` as an extension of its properties, and the instance is of Vulkan 1.1.
unsafe fn properties<T: TaggedStructure>(
    (instance, physical): (&ash::Instance, vk::PhysicalDevice),
    is_enabled: bool,
    mut empty: T,
) -> T {
    if is_enabled {
        let mut all = vk::PhysicalDeviceProperties2 {
            p_next: ptr::from_mut(&mut empty).cast(),
            ..Default::default()
        };
        // SAFETY: the chain holds one structure that the device knows.
        unsafe { instance.get_physical_device_properties2(physical, &mut all) };
    }
    empty
}
