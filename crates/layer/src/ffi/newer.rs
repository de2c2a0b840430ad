//! The parts of Vulkan that the layer reads and that are newer than ash.

use std::ffi::c_void;

use ash::vk::{self, PipelineCreateFlags2KHR as PipelineFlags, StructureType, TaggedStructure};

pub const API_VERSION_1_4: u32 = vk::make_api_version(0, 1, 4, 0);

pub const PIPELINE_CAPTURE_DATA: PipelineFlags = PipelineFlags::from_raw(1 << 31);
pub const PIPELINE_DESCRIPTOR_HEAP: PipelineFlags = PipelineFlags::from_raw(1 << 36);
pub const PIPELINE_INDIRECT_BINDABLE: PipelineFlags = PipelineFlags::from_raw(1 << 38);
pub const SHADER_INDIRECT_BINDABLE: vk::ShaderCreateFlagsEXT =
    vk::ShaderCreateFlagsEXT::from_raw(1 << 7);
pub const SHADER_DESCRIPTOR_HEAP: vk::ShaderCreateFlagsEXT =
    vk::ShaderCreateFlagsEXT::from_raw(1 << 10);

/// The start of `VkPipelineBinaryInfoKHR`.
#[repr(C)]
pub struct PipelineBinaryInfo {
    s_type: StructureType,
    p_next: *const c_void,
    pub binary_count: u32,
}

// SAFETY: it is the start of the structure with this tag.
unsafe impl TaggedStructure for PipelineBinaryInfo {
    const STRUCTURE_TYPE: StructureType = StructureType::from_raw(1_000_483_002);
}

/// `VkPipelineBinaryKeyKHR`.
#[repr(C)]
pub struct PipelineBinaryKey {
    s_type: StructureType,
    p_next: *mut c_void,
    key_size: u32,
    pub key: [u8; 32],
}

/// `VkPhysicalDeviceMaintenance7PropertiesKHR`.
#[repr(C)]
pub struct Maintenance7Properties {
    s_type: StructureType,
    p_next: *mut c_void,
    robust_fragment_shading_rate_attachment_access: vk::Bool32,
    separate_depth_stencil_attachment_access: vk::Bool32,
    /// For plain sets, and then with update-after-bind sets too.
    pub dynamic_buffers: [DynamicBufferLimits; 2],
}

#[repr(C)]
pub struct DynamicBufferLimits {
    pub uniform: u32,
    storage: u32,
    pub total: u32,
}

// SAFETY: it has the layout of the structure with this tag.
unsafe impl TaggedStructure for Maintenance7Properties {
    const STRUCTURE_TYPE: StructureType = StructureType::from_raw(1_000_562_001);
}

/// The start of `VkGeneratedCommandsInfoEXT`.
#[repr(C)]
pub struct GeneratedCommandsInfo {
    s_type: StructureType,
    p_next: *const c_void,
    pub shader_stages: vk::ShaderStageFlags,
}
