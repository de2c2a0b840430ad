//! Push descriptors, kept so that they can be pushed again.

use std::{ffi::c_void, ptr, slice};

use ash::vk::{self, DescriptorType as Type};

use crate::{ffi::chain, layouts::SetLayout};

/// The descriptors of one push command.
#[derive(Clone, Copy)]
pub enum Push<'a> {
    Writes(&'a [vk::WriteDescriptorSet<'a>]),
    Template(&'a [vk::DescriptorUpdateTemplateEntry], *const c_void),
}

#[derive(Clone, Copy)]
enum Descriptor {
    Image(vk::DescriptorImageInfo),
    Buffer(vk::DescriptorBufferInfo),
    Texels(vk::BufferView),
    Structure(vk::AccelerationStructureKHR),
    StructureNv(vk::AccelerationStructureNV),
}

/// Consecutive descriptors, as both kinds of push give them.
struct Span {
    binding: u32,
    element: u32,
    count: u32,
    ty: Type,
    first: *const u8,
    stride: usize,
}

/// The descriptors of a set, each under its binding and element.
#[derive(Default)]
pub struct Pushed(Vec<((u32, u32), Type, Descriptor)>);

impl Pushed {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// # Safety
    /// `push` is valid for `layout`.
    pub unsafe fn update(&mut self, layout: &SetLayout, push: Push<'_>) {
        // SAFETY: the caller's promise.
        unsafe {
            match push {
                Push::Writes(writes) => {
                    writes
                        .iter()
                        .filter_map(|write| Span::of_write(write))
                        .for_each(|span| self.store(layout, &span));
                }
                Push::Template(entries, data) => {
                    entries
                        .iter()
                        .for_each(|entry| self.store(layout, &Span::of_entry(entry, data)));
                }
            }
        }
    }

    /// # Safety
    /// `span` points at its descriptors.
    unsafe fn store(&mut self, layout: &SetLayout, span: &Span) {
        let places = layout
            .elements_from(span.binding, span.element)
            .take(span.count as usize);
        for (index, place) in places.enumerate() {
            // SAFETY: the caller's promise.
            let Some(descriptor) = (unsafe { span.descriptor(index) }) else {
                return;
            };
            match self.0.iter_mut().find(|known| known.0 == place) {
                Some(known) => *known = (place, span.ty, descriptor),
                None => self.0.push((place, span.ty, descriptor)),
            }
        }
    }

    /// Gives `push` a write for each descriptor in turn.
    pub fn replay(&self, push: impl Fn(&vk::WriteDescriptorSet<'_>)) {
        for ((binding, element), ty, descriptor) in &self.0 {
            let write = vk::WriteDescriptorSet::default()
                .dst_binding(*binding)
                .dst_array_element(*element)
                .descriptor_type(*ty)
                .descriptor_count(1);
            match descriptor {
                Descriptor::Image(info) => push(&write.image_info(slice::from_ref(info))),
                Descriptor::Buffer(info) => push(&write.buffer_info(slice::from_ref(info))),
                Descriptor::Texels(view) => push(&write.texel_buffer_view(slice::from_ref(view))),
                Descriptor::Structure(handle) => push(
                    &write.push_next(
                        &mut vk::WriteDescriptorSetAccelerationStructureKHR::default()
                            .acceleration_structures(slice::from_ref(handle)),
                    ),
                ),
                Descriptor::StructureNv(handle) => push(
                    &write.push_next(
                        &mut vk::WriteDescriptorSetAccelerationStructureNV::default()
                            .acceleration_structures(slice::from_ref(handle)),
                    ),
                ),
            }
        }
    }
}

/// Which member of a write holds descriptors of a type.
enum Class {
    Image,
    Buffer,
    Texels,
    Structure,
    StructureNv,
}

impl Class {
    fn of(ty: Type) -> Option<Self> {
        Some(match ty {
            Type::SAMPLER
            | Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT
            | Type::SAMPLE_WEIGHT_IMAGE_QCOM
            | Type::BLOCK_MATCH_IMAGE_QCOM => Self::Image,
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => Self::Buffer,
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => Self::Texels,
            Type::ACCELERATION_STRUCTURE_KHR => Self::Structure,
            Type::ACCELERATION_STRUCTURE_NV => Self::StructureNv,
            _ => return None,
        })
    }
}

impl Span {
    /// # Safety
    /// `write` is valid.
    unsafe fn of_write(write: &vk::WriteDescriptorSet<'_>) -> Option<Self> {
        fn packed<T>(first: *const T) -> (*const u8, usize) {
            (first.cast(), size_of::<T>())
        }
        // SAFETY: the caller's promise.
        let (first, stride) = unsafe {
            match Class::of(write.descriptor_type)? {
                Class::Image => packed(write.p_image_info),
                Class::Buffer => packed(write.p_buffer_info),
                Class::Texels => packed(write.p_texel_buffer_view),
                Class::Structure => packed(
                    chain::find::<vk::WriteDescriptorSetAccelerationStructureKHR<'_>>(
                        write.p_next,
                    )?
                    .p_acceleration_structures,
                ),
                Class::StructureNv => packed(
                    chain::find::<vk::WriteDescriptorSetAccelerationStructureNV<'_>>(write.p_next)?
                        .p_acceleration_structures,
                ),
            }
        };
        (!first.is_null()).then_some(Self {
            binding: write.dst_binding,
            element: write.dst_array_element,
            count: write.descriptor_count,
            ty: write.descriptor_type,
            first,
            stride,
        })
    }

    fn of_entry(entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) -> Self {
        Self {
            binding: entry.dst_binding,
            element: entry.dst_array_element,
            count: entry.descriptor_count,
            ty: entry.descriptor_type,
            first: data.cast::<u8>().wrapping_add(entry.offset),
            stride: entry.stride,
        }
    }

    /// # Safety
    /// The span has a descriptor at `index`.
    unsafe fn descriptor(&self, index: usize) -> Option<Descriptor> {
        let at = self.first.wrapping_add(index.wrapping_mul(self.stride));
        // SAFETY: the caller's promise, and the type tells what lies there.
        Some(unsafe {
            match Class::of(self.ty)? {
                Class::Image => Descriptor::Image(ptr::read_unaligned(at.cast())),
                Class::Buffer => Descriptor::Buffer(ptr::read_unaligned(at.cast())),
                Class::Texels => Descriptor::Texels(ptr::read_unaligned(at.cast())),
                Class::Structure => Descriptor::Structure(ptr::read_unaligned(at.cast())),
                Class::StructureNv => Descriptor::StructureNv(ptr::read_unaligned(at.cast())),
            }
        })
    }
}
