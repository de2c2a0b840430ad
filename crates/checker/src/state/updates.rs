//! Reads the application's writes, templates and copies into sets.

use std::{ffi::c_void, sync::Arc};

use ash::vk::{self, DescriptorType as Type, Handle};

use super::{
    descriptor::{Descriptor, Held},
    details::Details,
    objects::Objects,
    set::Set,
};
use crate::ffi::chain;

/// A descriptor update template.
pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Where it pushes, if it does.
    pub point: vk::PipelineBindPoint,
}

impl Template {
    /// # Safety
    /// `data` is valid for the template and `set`.
    pub unsafe fn apply(&self, objects: &Objects, set: &Arc<Set>, data: *const c_void) {
        for entry in &self.entries {
            // SAFETY: the data has a structure for each descriptor of each entry.
            unsafe { write_entry(objects, set, entry, data) };
        }
    }
}

/// # Safety
/// `write` is valid for `set`.
unsafe fn write(objects: &Objects, set: &Arc<Set>, write: &vk::WriteDescriptorSet<'_>) {
    fn listed<T>(first: *const T) -> (*const c_void, usize) {
        (first.cast(), size_of::<T>())
    }
    // SAFETY: a valid structure has a valid chain, and the array that its type calls for.
    unsafe {
        let (data, stride) = match write.descriptor_type {
            ty if is_buffer(ty) => listed(write.p_buffer_info),
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                listed(write.p_texel_buffer_view)
            }
            Type::INLINE_UNIFORM_BLOCK => (
                chain::find::<vk::WriteDescriptorSetInlineUniformBlock<'_>>(write.p_next)
                    .map_or(std::ptr::null(), |block| block.p_data),
                1,
            ),
            Type::ACCELERATION_STRUCTURE_KHR => {
                let structures =
                    chain::find::<vk::WriteDescriptorSetAccelerationStructureKHR<'_>>(write.p_next);
                listed(structures.map_or(std::ptr::null(), |all| all.p_acceleration_structures))
            }
            Type::ACCELERATION_STRUCTURE_NV => {
                let structures =
                    chain::find::<vk::WriteDescriptorSetAccelerationStructureNV<'_>>(write.p_next);
                listed(structures.map_or(std::ptr::null(), |all| all.p_acceleration_structures))
            }
            _ => listed(write.p_image_info),
        };
        let &vk::WriteDescriptorSet {
            dst_binding,
            dst_array_element,
            descriptor_count,
            descriptor_type,
            ..
        } = write;
        let entry = vk::DescriptorUpdateTemplateEntry {
            dst_binding,
            dst_array_element,
            descriptor_count,
            descriptor_type,
            offset: 0,
            stride,
        };
        write_entry(objects, set, &entry, data);
    }
}

/// # Safety
/// `writes` are valid for `set`.
pub unsafe fn write_all(objects: &Objects, set: &Arc<Set>, writes: &[vk::WriteDescriptorSet<'_>]) {
    // SAFETY: each is valid.
    writes
        .iter()
        .for_each(|each| unsafe { write(objects, set, each) });
}

/// A copy of an undefined descriptor is undefined too.
pub fn copy(from: &Set, to: &Arc<Set>, copy: &vk::CopyDescriptorSet<'_>) -> Option<()> {
    if let Some(block) = to
        .layout
        .binding(copy.dst_binding)
        .filter(|binding| binding.ty == Type::INLINE_UNIFORM_BLOCK)
    {
        let bytes = from.inline(copy.src_binding);
        let given = bytes.get(copy.src_array_element as usize..)?;
        to.write_inline(
            block,
            copy.dst_array_element,
            &given[..given.len().min(copy.descriptor_count as usize)],
        );
    }
    let sources = run(
        from,
        copy.src_binding,
        copy.src_array_element,
        copy.descriptor_count,
    )?;
    let targets = run(
        to,
        copy.dst_binding,
        copy.dst_array_element,
        copy.descriptor_count,
    )?;
    sources
        .zip(targets)
        .for_each(|(source, target)| to.write(target, from.get(source)));
    Some(())
}

/// The numbers of `count` descriptors from this element on. An inline uniform block is always valid,
/// and has none.
fn run(set: &Set, binding: u32, element: u32, count: u32) -> Option<std::ops::Range<u32>> {
    let binding = set
        .layout
        .binding(binding)
        .filter(|binding| binding.ty != Type::INLINE_UNIFORM_BLOCK)?;
    let first = binding.first.checked_add(element)?;
    Some(first..first.saturating_add(count))
}

/// # Safety
/// `data` has what `entry` says.
unsafe fn write_entry(
    objects: &Objects,
    set: &Arc<Set>,
    entry: &vk::DescriptorUpdateTemplateEntry,
    data: *const c_void,
) -> Option<()> {
    let (ty, binding) = (
        entry.descriptor_type,
        set.layout.binding(entry.dst_binding)?,
    );
    if ty == Type::INLINE_UNIFORM_BLOCK {
        // SAFETY: the entry's count is that of the bytes at its offset.
        let bytes = unsafe {
            crate::ffi::array(
                if data.is_null() {
                    data
                } else {
                    data.wrapping_byte_add(entry.offset)
                }
                .cast(),
                entry.descriptor_count,
            )
        };
        set.write_inline(binding, entry.dst_array_element, bytes);
    }
    // The data for an immutable sampler is ignored, and need not exist.
    if ty == Type::SAMPLER && !binding.immutable_samplers.is_empty() {
        return None;
    }
    for (number, index) in run(
        set,
        entry.dst_binding,
        entry.dst_array_element,
        entry.descriptor_count,
    )?
    .enumerate()
    {
        let place =
            data.wrapping_byte_add(entry.offset.wrapping_add(entry.stride.wrapping_mul(number)));
        // SAFETY: the structure for this descriptor lies there, unless there is no data.
        set.write(index, unsafe {
            read(objects, ty, Some(place).filter(|_| !data.is_null()))
        });
    }
    Some(())
}

/// # Safety
/// `place` holds the structure or handle that describes a descriptor of this type.
pub unsafe fn read(objects: &Objects, ty: Type, place: Option<*const c_void>) -> Descriptor {
    fn held(objects: &Objects, handle: impl Handle) -> Held {
        objects.get(handle).map_or(Held::Unknown, Held::Object)
    }
    let mut descriptor = Descriptor {
        ty,
        resource: Held::Unknown,
        bytes: u64::MAX,
        ..Descriptor::default()
    };
    let Some(place) = place else {
        return descriptor;
    };
    // SAFETY: each type reads its own structure, and only the members that it does not ignore.
    unsafe {
        let image = place.cast::<vk::DescriptorImageInfo>();
        descriptor.resource = match ty {
            Type::SAMPLER => Held::Nothing,
            Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT => {
                descriptor.layout = (&raw const (*image).image_layout).read_unaligned();
                held(objects, (&raw const (*image).image_view).read_unaligned())
            }
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                held(objects, place.cast::<vk::BufferView>().read_unaligned())
            }
            Type::ACCELERATION_STRUCTURE_KHR => held(
                objects,
                place
                    .cast::<vk::AccelerationStructureKHR>()
                    .read_unaligned(),
            ),
            Type::ACCELERATION_STRUCTURE_NV => held(
                objects,
                place.cast::<vk::AccelerationStructureNV>().read_unaligned(),
            ),
            _ if is_buffer(ty) => {
                let info = place.cast::<vk::DescriptorBufferInfo>().read_unaligned();
                let buffer = held(objects, info.buffer);
                if let Some(Details::Buffer { size }) = buffer.object().map(|buffer| buffer.details)
                {
                    (descriptor.offset, descriptor.bytes) = (
                        info.offset,
                        info.range.min(size.saturating_sub(info.offset)),
                    );
                }
                buffer
            }
            _ => Held::Unknown,
        };
        if matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER) {
            descriptor.sampler = held(objects, (&raw const (*image).sampler).read_unaligned());
        }
    }
    descriptor
}

const fn is_buffer(ty: Type) -> bool {
    matches!(
        ty,
        Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_BUFFER_DYNAMIC
            | Type::STORAGE_BUFFER_DYNAMIC
    )
}
