//! The parts of Vulkan that the checker uses and that are newer than ash.

use std::ffi::c_void;

use ash::vk::{self, PipelineCreateFlags2KHR as PipelineFlags, StructureType, TaggedStructure};

pub const PIPELINE_CAPTURE_DATA: PipelineFlags = PipelineFlags::from_raw(1 << 31);
pub const PIPELINE_DESCRIPTOR_HEAP: PipelineFlags = PipelineFlags::from_raw(1 << 36);
pub const PIPELINE_INDIRECT_BINDABLE: PipelineFlags = PipelineFlags::from_raw(1 << 38);
pub const SHADER_INDIRECT_BINDABLE: vk::ShaderCreateFlagsEXT =
    vk::ShaderCreateFlagsEXT::from_raw(1 << 7);
pub const SHADER_DESCRIPTOR_HEAP: vk::ShaderCreateFlagsEXT =
    vk::ShaderCreateFlagsEXT::from_raw(1 << 10);

pub const IMAGE_ALIAS_SINGLE_LAYER: vk::ImageCreateFlags = vk::ImageCreateFlags::from_raw(1 << 22);

/// The types of generated commands' tokens that push constants or the sequence's index, and push data.
pub const PUSH_CONSTANT_TOKENS: [u32; 2] = [1, 2];
pub const PUSH_DATA_TOKENS: [u32; 2] = [1_000_135_000, 1_000_135_001];
pub const EXECUTION_SET_OF_SHADERS: u32 = 1;

pub type PushData = unsafe extern "system" fn(vk::CommandBuffer, *const PushDataInfo);

/// Declares structures by their `sType` and their members after `pNext`.
macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident = $tag:literal { $($member:ident: $ty:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            s_type: StructureType,
            pub p_next: *const c_void,
            $(pub $member: $ty,)*
        }

        impl $name {
            #[allow(dead_code, reason = "some structures are only read")]
            pub const fn new() -> Self {
                // SAFETY: every member is a number or a raw pointer.
                Self { s_type: Self::STRUCTURE_TYPE, ..unsafe { std::mem::zeroed() } }
            }
        }

        // SAFETY: it has the layout of the structure with this tag.
        unsafe impl TaggedStructure for $name {
            const STRUCTURE_TYPE: StructureType = StructureType::from_raw($tag);
        }
    )*};
}

structures! {
    /// `VkPipelineBinaryInfoKHR`.
    PipelineBinaryInfo = 1_000_483_002 { binary_count: u32, binaries: *const u64 }
    /// `VkPipelineBinaryKeyKHR`.
    PipelineBinaryKey = 1_000_483_003 { key_size: u32, key: [u8; 32] }
    /// `VkBindVertexBuffer3InfoKHR`.
    BindVertexBufferInfo = 1_000_318_008 { set_stride: vk::Bool32, address: u64, size: u64, stride: u64, flags: u32 }
    /// `VkBindIndexBuffer3InfoKHR`.
    BindIndexBufferInfo = 1_000_318_007 { address: u64, size: u64, flags: u32, ty: vk::IndexType }
    /// `VkDrawIndirect2InfoKHR`.
    DrawIndirectInfo = 1_000_318_009 { address: u64, size: u64, stride: u64, flags: u32, draws: u32 }
    /// `VkDrawIndirectCount2InfoKHR`.
    DrawIndirectCountInfo = 1_000_318_010 { address: u64, size: u64, stride: u64, flags: u32, count_address: u64, count_size: u64, count_flags: u32, most: u32 }
    /// `VkDispatchIndirect2InfoKHR`.
    DispatchIndirectInfo = 1_000_318_011 { address: u64, size: u64, flags: u32 }
    /// `VkConditionalRenderingBeginInfo2EXT`.
    ConditionInfo = 1_000_318_012 { address: u64, size: u64, address_flags: u32, flags: vk::ConditionalRenderingFlagsEXT }
    /// `VkTexelBufferDescriptorInfoEXT`.
TexelDescriptorInfo = 1_000_135_000 { format: vk::Format, range: [u64; 2] }
/// `VkImageDescriptorInfoEXT`.
ImageDescriptorInfo = 1_000_135_001 { view: *const vk::ImageViewCreateInfo<'static>, layout: vk::ImageLayout }
/// `VkResourceDescriptorInfoEXT`.
ResourceDescriptorInfo = 1_000_135_002 { ty: vk::DescriptorType, data: *const c_void }
/// `VkBindHeapInfoEXT`.
    BindHeapInfo = 1_000_135_003 { address: u64, size: u64, reserved_offset: u64, reserved_size: u64 }
    /// `VkPushDataInfoEXT`.
    PushDataInfo = 1_000_135_004 { offset: u32, data: *const c_void, size: usize }
    /// `VkDescriptorSetAndBindingMappingEXT`.
    Mapping = 1_000_135_005 { set: u32, first_binding: u32, binding_count: u32, resources: u32, source: u32, data: MappingData }
    /// `VkShaderDescriptorSetAndBindingMappingInfoEXT`.
    MappingInfo = 1_000_135_006 { count: u32, mappings: *const Mapping }
    /// `VkPhysicalDeviceDescriptorHeapPropertiesEXT`.
    DescriptorHeapProperties = 1_000_135_008 { sizes: [u64; 10], descriptor_alignments: [u64; 3], max_push_data_size: u64, replay_size: usize, rest: [u32; 4] }
    /// `VkPhysicalDeviceDescriptorHeapFeaturesEXT`.
    DescriptorHeapFeatures = 1_000_135_009 { descriptor_heap: vk::Bool32, capture_replay: vk::Bool32 }
    /// `VkCommandBufferInheritanceDescriptorHeapInfoEXT`.
    InheritedHeaps = 1_000_135_010 { samplers: *const BindHeapInfo, resources: *const BindHeapInfo }
    /// `VkPushConstantBankInfoNV`.
    PushConstantBank = 1_000_580_000 { bank: u32 }
    /// `VkGeneratedCommandsInfoEXT`.
    GeneratedCommandsInfo = 1_000_572_004 { stages: vk::ShaderStageFlags, execution_set: u64, layout: u64, ranges: [u64; 4], max_sequences: u32, count_address: u64, max_draws: u32 }
    /// `VkGeneratedCommandsPipelineInfoEXT`.
    GeneratedPipelineInfo = 1_000_572_013 { pipeline: u64 }
    /// `VkGeneratedCommandsShaderInfoEXT`.
    GeneratedShaderInfo = 1_000_572_014 { count: u32, shaders: *const u64 }
    /// `VkIndirectCommandsLayoutCreateInfoEXT`.
    GeneratedLayoutInfo = 1_000_572_006 { flags: u32, stages: u32, stride: u32, layout: vk::PipelineLayout, token_count: u32, tokens: *const Token }
    /// `VkIndirectCommandsLayoutTokenEXT`, as the tokens that push have it.
    Token = 1_000_572_007 { ty: u32, range: *const vk::PushConstantRange, offset: u32 }
    /// `VkIndirectExecutionSetCreateInfoEXT`, as a set of shader objects has it.
    ExecutionSetInfo = 1_000_572_003 { ty: u32, shaders: *const ExecutionSetShaders }
    /// `VkIndirectExecutionSetShaderInfoEXT`.
    ExecutionSetShaders = 1_000_572_011 { count: u32, initial: *const u64, layouts: *const c_void, max_count: u32, range_count: u32, ranges: *const vk::PushConstantRange }
}

/// `VkHostAddressRangeEXT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct HostRange {
    pub start: *const u8,
    pub bytes: usize,
}

/// `VkDescriptorMappingSourceDataEXT`. The members that are left out have plain words.
#[repr(C)]
#[derive(Clone, Copy)]
pub union MappingData {
    pub words: [u32; 4],
    pub constant_offset: ConstantOffset,
    pub push_index: PushIndex,
    pub indirect_index: IndirectIndex,
    pub indirect_array: IndirectIndexArray,
}

/// `VkDescriptorMappingSourceConstantOffsetEXT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ConstantOffset {
    pub heap_offset: u32,
    pub array_stride: u32,
    pub embedded_sampler: *const c_void,
    pub sampler_heap_offset: u32,
    pub sampler_array_stride: u32,
}

/// `VkDescriptorMappingSourcePushIndexEXT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PushIndex {
    pub heap_offset: u32,
    pub push_offset: u32,
    pub strides: [u32; 2],
    pub embedded_sampler: *const c_void,
    pub is_combined: vk::Bool32,
    pub sampler_heap_offset: u32,
    pub sampler_push_offset: u32,
    pub sampler_strides: [u32; 2],
}

/// `VkDescriptorMappingSourceIndirectIndexEXT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct IndirectIndex {
    pub heap_offset: u32,
    pub push_offset: u32,
    pub address_offset: u32,
    pub strides: [u32; 2],
    pub embedded_sampler: *const c_void,
    pub is_combined: vk::Bool32,
    pub sampler_heap_offset: u32,
    pub sampler_push_offset: u32,
    pub sampler_address_offset: u32,
    pub sampler_strides: [u32; 2],
}

/// The start of `VkDescriptorMappingSourceIndirectIndexArrayEXT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct IndirectIndexArray {
    pub words: [u32; 4],
    pub embedded_sampler: *const c_void,
    pub is_combined: vk::Bool32,
    pub sampler_heap_offset: u32,
    pub sampler_push_offset: u32,
}

/// With no offsets from an address.
impl From<PushIndex> for IndirectIndex {
    fn from(given: PushIndex) -> Self {
        let PushIndex {
            heap_offset,
            push_offset,
            strides,
            embedded_sampler,
            is_combined,
            sampler_heap_offset,
            sampler_push_offset,
            sampler_strides,
        } = given;
        Self {
            heap_offset,
            push_offset,
            address_offset: 0,
            strides,
            embedded_sampler,
            is_combined,
            sampler_heap_offset,
            sampler_push_offset,
            sampler_address_offset: 0,
            sampler_strides,
        }
    }
}
