//! Builds acceleration structures.

use ash::vk::{self, AccelerationStructureTypeKHR as Level, BufferUsageFlags as Usage};

use super::Scope;
use super::memory::Reader;
use crate::error::Result;
use crate::scenario::{Primitive, Structure};

type Geometry = vk::AccelerationStructureGeometryKHR<'static>;

/// A top-level structure whose one instance is the geometry, as it stands.
pub(super) fn build(scope: &Scope<'_>, spec: &Structure) -> Result<vk::AccelerationStructureKHR> {
    let count = (spec.coordinates.len() / spec.primitive.floats()) as u32;
    let data = input(scope, bytemuck::cast_slice(&spec.coordinates))?;
    let mut geometry = Geometry::default();
    if spec.opaque {
        geometry.flags = vk::GeometryFlagsKHR::OPAQUE;
    }
    match spec.primitive {
        Primitive::Triangle => {
            geometry.geometry_type = vk::GeometryTypeKHR::TRIANGLES;
            geometry.geometry.triangles =
                vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(vk::Format::R32G32B32_SFLOAT)
                    .vertex_data(data)
                    .vertex_stride(12)
                    .max_vertex(3 * count - 1)
                    .index_type(vk::IndexType::NONE_KHR);
        }
        Primitive::Box => {
            geometry.geometry_type = vk::GeometryTypeKHR::AABBS;
            geometry.geometry.aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
                .data(data)
                .stride(24);
        }
    }
    let (_, bottom) = build_level(scope, Level::BOTTOM_LEVEL, geometry, count)?;

    // A VkAccelerationStructureInstanceKHR: the identity, a full mask, no offset and the address.
    let identity: [f32; 12] = std::array::from_fn(|index| if index % 5 == 0 { 1.0 } else { 0.0 });
    let instance = [
        bytemuck::cast_slice(&identity),
        &[0, 0, 0, 0xff, 0, 0, 0, 0][..],
        &bottom.to_le_bytes(),
    ]
    .concat();
    let mut geometry = Geometry::default().geometry_type(vk::GeometryTypeKHR::INSTANCES);
    geometry.geometry.instances =
        vk::AccelerationStructureGeometryInstancesDataKHR::default().data(input(scope, &instance)?);
    Ok(build_level(scope, Level::TOP_LEVEL, geometry, 1)?.0)
}

fn input(scope: &Scope<'_>, bytes: &[u8]) -> Result<vk::DeviceOrHostAddressConstKHR> {
    let device_address = scope.aligned(
        bytes,
        16,
        Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR,
    )?;
    Ok(vk::DeviceOrHostAddressConstKHR { device_address })
}

/// Gives the structure and its address.
fn build_level(
    scope: &Scope<'_>,
    level: Level,
    geometry: Geometry,
    count: u32,
) -> Result<(vk::AccelerationStructureKHR, u64)> {
    let device = scope.device;
    let api = device.extension(ash::khr::acceleration_structure::Device::new);
    let limits: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'_> =
        device.adapter.properties();
    let geometries = [geometry];
    let mut info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
        .ty(level)
        .geometries(&geometries);
    let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
    // SAFETY: the extension is enabled, the buffers have the sizes that the driver asked for, and
    // the scope destroys the structure before its buffer.
    unsafe {
        api.get_acceleration_structure_build_sizes(
            vk::AccelerationStructureBuildTypeKHR::DEVICE,
            &info,
            &[count],
            &mut sizes,
        );
        let size = sizes.acceleration_structure_size;
        let storage = scope.buffer(
            size,
            0,
            Usage::ACCELERATION_STRUCTURE_STORAGE_KHR | Usage::SHADER_DEVICE_ADDRESS,
            Reader::Device,
        )?;
        let description = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(storage.handle())
            .size(size)
            .ty(level);
        let structure = api.create_acceleration_structure(&description, None)?;
        let owner = api.clone();
        scope.defer(move |_| owner.destroy_acceleration_structure(structure, None));
        let scratch = vec![0; sizes.build_scratch_size as usize];
        info.scratch_data.device_address = scope.aligned(
            &scratch,
            limits.min_acceleration_structure_scratch_offset_alignment,
            Usage::STORAGE_BUFFER,
        )?;
        info.dst_acceleration_structure = structure;
        let ranges = [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count)];
        device.execute(|commands| {
            api.cmd_build_acceleration_structures(commands, &[info], &[&ranges])
        })?;
        let query = vk::AccelerationStructureDeviceAddressInfoKHR::default()
            .acceleration_structure(structure);
        Ok((
            structure,
            api.get_acceleration_structure_device_address(&query),
        ))
    }
}
