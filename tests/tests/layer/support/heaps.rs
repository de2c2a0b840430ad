//! `VK_EXT_descriptor_heap`, which is newer than ash.

use std::ptr;

use ash::vk::{self, CommandBuffer, ShaderStageFlags as Stages};

use super::{Buffer, Config, Gpu};

/// A structure that ash lacks: its `sType`, its `pNext` and its members.
#[repr(C)]
pub struct Newer<T>(pub i32, pub usize, pub T);

/// A `VkDescriptorSetAndBindingMappingEXT` for one binding of set 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Mapping(i32, usize, [u32; 5], Source);

#[repr(C, align(8))]
#[derive(Clone, Copy)]
struct Source([u32; 14]);

impl Mapping {
    pub const CONSTANT_OFFSET: u32 = 0;
    pub const PUSH_INDEX: u32 = 1;
    pub const INDIRECT_INDEX: u32 = 2;
    pub const PUSH_DATA: u32 = 5;
    pub const PUSH_ADDRESS: u32 = 6;
    pub const INDIRECT_ADDRESS: u32 = 7;

    pub fn new(binding: u32, source: u32, data: &[u32]) -> Self {
        let mut words = [0; 14];
        words[..data.len()].copy_from_slice(data);
        Self(
            1_000_135_005,
            0,
            [0, binding, 1, 0x7fff_ffff, source],
            Source(words),
        )
    }

    /// Limits it to these `VkSpirvResourceTypeFlagsEXT`.
    pub const fn only(mut self, resources: u32) -> Self {
        self.2[3] = resources;
        self
    }
}

#[repr(C)]
struct List(u32, *const Mapping);

/// A resource heap of storage buffers.
pub struct Heap {
    pub buffer: Buffer,
    /// The bytes of a descriptor, and of the descriptors together.
    pub stride: u32,
    used: u64,
    reserved: u64,
    /// The bytes of push data.
    pub push_bytes: u32,
}

impl Gpu {
    pub unsafe fn with_heaps() -> Self {
        Self::of(Config {
            extensions: &[
                "VK_KHR_maintenance5",
                "VK_EXT_descriptor_heap",
                "VK_KHR_shader_untyped_pointers",
                "VK_EXT_shader_object",
            ],
            ..Config::default()
        })
    }

    /// A heap with a descriptor for the first `bytes` of each buffer.
    pub unsafe fn heap(&self, buffers: &[Buffer], bytes: u64) -> Heap {
        #[repr(C)]
        struct Resource(vk::DescriptorType, *const [u64; 2]);
        let mut limits = Newer(1_000_135_008, 0, [0u64; 17]);
        let mut all = vk::PhysicalDeviceProperties2 {
            p_next: ptr::from_mut(&mut limits).cast(),
            ..Default::default()
        };
        self.instance
            .get_physical_device_properties2(self.physical, &mut all);
        let [reserved, stride, push_bytes] = [6, 9, 13].map(|member| limits.2[member]);
        // A driver may need none, but an application can reserve more.
        let reserved = reserved.max(4 * stride);
        let used = stride * buffers.len() as u64;
        let buffer = self.loose_buffer(
            &vec![0; (used + reserved) as usize / 4],
            vk::BufferUsageFlags::from_raw(1 << 28),
        );
        self.defer(move |gpu| gpu.destroy(buffer));
        let write: unsafe extern "system" fn(
            vk::Device,
            u32,
            &Newer<Resource>,
            &[usize; 2],
        ) -> vk::Result = self.function(c"vkWriteResourceDescriptorsEXT");
        for (&target, place) in buffers
            .iter()
            .zip(buffer.words().chunks_mut(stride as usize / 4))
        {
            let range = [self.address(target), bytes];
            let info = Newer(
                1_000_135_002,
                0,
                Resource(vk::DescriptorType::STORAGE_BUFFER, &range),
            );
            write(
                self.device.handle(),
                1,
                &info,
                &[place.as_mut_ptr() as usize, stride as usize],
            )
            .result()
            .unwrap();
        }
        Heap {
            buffer,
            stride: stride as u32,
            used,
            reserved,
            push_bytes: push_bytes as u32,
        }
    }

    pub unsafe fn bind_heap(&self, commands: CommandBuffer, heap: &Heap) {
        let bind: unsafe extern "system" fn(CommandBuffer, &Newer<[u64; 4]>) =
            self.function(c"vkCmdBindResourceHeapEXT");
        bind(
            commands,
            &Newer(
                1_000_135_003,
                0,
                [
                    self.address(heap.buffer),
                    heap.used + heap.reserved,
                    heap.used,
                    heap.reserved,
                ],
            ),
        );
    }

    pub unsafe fn push_data<T>(&self, commands: CommandBuffer, offset: u32, data: T) {
        #[repr(C)]
        struct Data(u32, usize, usize);
        let push: unsafe extern "system" fn(CommandBuffer, &Newer<Data>) =
            self.function(c"vkCmdPushDataEXT");
        push(
            commands,
            &Newer(
                1_000_135_004,
                0,
                Data(offset, ptr::from_ref(&data) as usize, size_of::<T>()),
            ),
        );
    }

    pub unsafe fn heap_pipeline(&self, source: &str, mappings: &[Mapping]) -> vk::Pipeline {
        let list = Newer(
            1_000_135_006,
            0,
            List(mappings.len() as u32, mappings.as_ptr()),
        );
        let mut stage = self.stage(Stages::COMPUTE, source);
        stage.p_next = ptr::from_ref(&list).cast();
        let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default()
            .flags(vk::PipelineCreateFlags2KHR::from_raw(1 << 36));
        self.compute_of(
            vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .push_next(&mut flags),
        )
    }

    pub unsafe fn heap_shader(&self, source: &str, mappings: &[Mapping]) -> vk::ShaderEXT {
        let list = Newer(
            1_000_135_006,
            0,
            List(mappings.len() as u32, mappings.as_ptr()),
        );
        let code = self.compile(Stages::COMPUTE, source);
        let mut info = vk::ShaderCreateInfoEXT::default()
            .flags(vk::ShaderCreateFlagsEXT::from_raw(1 << 10))
            .stage(Stages::COMPUTE)
            .code_type(vk::ShaderCodeTypeEXT::SPIRV)
            .code(bytemuck::cast_slice(&code))
            .name(c"main");
        info.p_next = ptr::from_ref(&list).cast();
        let objects = ash::ext::shader_object::Device::new(&self.instance, &self.device);
        let shader = objects.create_shaders(&[info], None).unwrap()[0];
        self.defer(move |_| objects.destroy_shader(shader, None));
        shader
    }
}
