//! The calls that give the bytes of descriptors for descriptor buffers and heaps.

use std::ffi::c_void;

use ash::vk::{self, DescriptorType as Type};

use super::declare::{on_success, with_device};
use crate::{
    ffi::{array, newer},
    state::{Descriptor, Details, Held, Object, Sampler, State, updates},
};

const fn is_addressed(ty: Type) -> bool {
    matches!(
        ty,
        Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_TEXEL_BUFFER
            | Type::STORAGE_TEXEL_BUFFER
    )
}

/// # Safety
/// `info` is valid.
unsafe fn for_buffer(state: &State, info: &vk::DescriptorGetInfoEXT<'_>) -> Descriptor {
    // SAFETY: the member that the type selects is null or valid. All but a structure's are pointers.
    unsafe {
        match info.ty {
            ty if is_addressed(ty) => {
                let range = info
                    .data
                    .p_storage_buffer
                    .as_ref()
                    .copied()
                    .unwrap_or_default();
                state.describe_range(ty, range.address, range.range, range.format)
            }
            ty @ (Type::SAMPLER
            | Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT) => updates::read(
                &state.objects,
                ty,
                Some(info.data.p_sampler.cast::<c_void>()).filter(|data| !data.is_null()),
            ),
            ty => updates::read(&state.objects, ty, None),
        }
    }
}

/// With the most bytes that its kind of descriptor has.
///
/// # Safety
/// `info` is valid.
unsafe fn for_heap(state: &State, info: &newer::ResourceDescriptorInfo) -> (Descriptor, u64) {
    let ([_, image, buffer], ty) = (state.context.limits.heap_descriptor_bytes, info.ty);
    // SAFETY: `data` is null, or points at the structure that the type selects.
    let descriptor = unsafe {
        match ty {
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => {
                let [address, bytes] = info
                    .data
                    .cast::<[u64; 2]>()
                    .as_ref()
                    .copied()
                    .unwrap_or_default();
                return (
                    state.describe_range(ty, address, bytes, vk::Format::UNDEFINED),
                    buffer,
                );
            }
            _ if is_addressed(ty) => {
                let texels = info.data.cast::<newer::TexelDescriptorInfo>().as_ref();
                texels.map(|texels| {
                    state.describe_range(ty, texels.range[0], texels.range[1], texels.format)
                })
            }
            Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => info
                .data
                .cast::<newer::ImageDescriptorInfo>()
                .as_ref()
                .map(|image| Descriptor {
                    layout: image.layout,
                    ..state.describe_view(ty, &*image.view)
                }),
            _ => None,
        }
    };
    (
        descriptor.unwrap_or(Descriptor {
            ty,
            resource: Held::Unknown,
            ..Descriptor::default()
        }),
        image,
    )
}

hooks! {
    Opaque, with_device(|device, state|), report_panic, next, forward, own;

    c"vkGetDescriptorEXT" => fn get_descriptor(handle: vk::Device, info: *const vk::DescriptorGetInfoEXT<'_>, size: usize, bytes: *mut c_void) {
        forward();
        if state.context.reads_descriptors() {
            state.opaque.add(array(bytes.cast(), size as u32), for_buffer(state, &*info));
        }
    }

    c"vkWriteSamplerDescriptorsEXT" => fn write_samplers(handle: vk::Device, count: u32, infos: *const vk::SamplerCreateInfo<'_>, targets: *const newer::HostRange) -> vk::Result {
        on_success(forward(), || {
            for (info, target) in array(infos, count).iter().zip(array(targets, count)).filter(|_| state.context.captures()) {
                let sampler = Held::Object(Object::new(vk::ObjectType::SAMPLER, 0, Details::Sampler(Sampler::new(info))));
                let bytes = state.context.limits.heap_descriptor_bytes[0].min(target.bytes as u64);
                state.opaque.add(array(target.start, bytes as u32), Descriptor { sampler, ..Descriptor::default() });
            }
        })
    }

    c"vkWriteResourceDescriptorsEXT" => fn write_resources(handle: vk::Device, count: u32, infos: *const newer::ResourceDescriptorInfo, targets: *const newer::HostRange) -> vk::Result {
        on_success(forward(), || {
            for (info, target) in array(infos, count).iter().zip(array(targets, count)).filter(|_| state.context.reads_descriptors()) {
                let (descriptor, most) = for_heap(state, info);
                state.opaque.add(array(target.start, most.min(target.bytes as u64) as u32), descriptor);
            }
        })
    }
}
