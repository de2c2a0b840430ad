//! A descriptor set layout. Its descriptors are numbered through all its bindings in order, which is
//! also how a write or a copy runs over into the next binding.

use ash::vk::{self, DescriptorSetLayoutCreateFlags as Flags, DescriptorType as Type};
use spv_instrument_core::Placement;

use super::{descriptor::Held, objects::Objects};
use crate::{
    context::Context,
    ffi::{array, chain},
    limits::saturate,
};

#[derive(Clone)]
pub struct SetBinding {
    pub number: u32,
    pub ty: Type,
    /// Its descriptors, or an inline uniform block's bytes.
    pub count: u32,
    pub flags: vk::DescriptorBindingFlags,
    /// The number in the set of its first descriptor, and of its first dynamic offset.
    pub first: u32,
    pub first_dynamic: u32,
    pub immutable_samplers: Box<[Held]>,
    /// `None` where its descriptors are not checked.
    pub placement: Option<Placement>,
}

#[derive(Default)]
pub struct SetLayout {
    /// By number.
    pub bindings: Vec<SetBinding>,
    flags: Flags,
    /// How many dynamic offsets it takes.
    pub dynamic_count: u32,
}

impl SetBinding {
    pub const fn has_variable_count(&self) -> bool {
        self.flags
            .contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)
    }

    pub const fn is_dynamic(&self) -> bool {
        matches!(
            self.ty,
            Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC
        )
    }

    /// How many descriptors it has in a set where its `count` is this.
    pub fn descriptors(&self, count: u32) -> u32 {
        if self.ty == Type::INLINE_UNIFORM_BLOCK {
            1
        } else {
            count
        }
    }
}

impl SetLayout {
    /// # Safety
    /// `handle` was just made from `info`.
    pub unsafe fn new(
        context: &Context,
        objects: &Objects,
        info: &vk::DescriptorSetLayoutCreateInfo<'_>,
        handle: vk::DescriptorSetLayout,
    ) -> Self {
        let mut layout = Self {
            flags: info.flags,
            ..Self::default()
        };
        // SAFETY: a valid structure has a valid chain, and arrays as long as it says. Samplers are
        // read only for the types that have them.
        unsafe {
            let flags =
                chain::find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_>>(info.p_next)
                    .map_or(&[][..], |all| array(all.p_binding_flags, all.binding_count));
            let mut given: Vec<_> = array(info.p_bindings, info.binding_count)
                .iter()
                .enumerate()
                .filter(|(_, given)| given.descriptor_count > 0)
                .collect();
            given.sort_unstable_by_key(|(_, given)| given.binding);
            let mut first = 0;
            for (index, given) in given {
                let (ty, count) = (given.descriptor_type, given.descriptor_count);
                let samplers = array(
                    given.p_immutable_samplers,
                    if matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER) {
                        count
                    } else {
                        0
                    },
                );
                let placement = match layout.is_for_descriptor_buffers() {
                    // These are valid without ever being pushed or written.
                    _ if ty == Type::SAMPLER && !samplers.is_empty() && !layout.is_allocated() => {
                        None
                    }
                    true => place_in_buffer(context, (info, handle), index, given),
                    false => Some(Placement::Table { first }),
                };
                let binding = SetBinding {
                    number: given.binding,
                    ty,
                    count,
                    first,
                    placement,
                    flags: flags.get(index).copied().unwrap_or_default(),
                    first_dynamic: layout.dynamic_count,
                    immutable_samplers: samplers
                        .iter()
                        .map(|&sampler| objects.get(sampler).map_or(Held::Unknown, Held::Object))
                        .collect(),
                };
                first = first.saturating_add(binding.descriptors(count));
                layout.dynamic_count = layout
                    .dynamic_count
                    .saturating_add(if binding.is_dynamic() { count } else { 0 });
                layout.bindings.push(binding);
            }
        }
        layout
    }

    #[inline]
    pub fn binding(&self, number: u32) -> Option<&SetBinding> {
        let index = self
            .bindings
            .binary_search_by_key(&number, |binding| binding.number);
        self.bindings.get(index.ok()?)
    }

    /// The binding that has the descriptor of this number.
    #[inline]
    pub fn binding_at(&self, descriptor: u32) -> Option<&SetBinding> {
        self.bindings[..self
            .bindings
            .partition_point(|binding| binding.first <= descriptor)]
            .last()
    }

    /// Whether the two have the same descriptors in the same places.
    pub fn is_like(&self, other: &Self) -> bool {
        let shape = |binding: &SetBinding| (binding.number, binding.ty, binding.count);
        std::ptr::eq(self, other)
            || self
                .bindings
                .iter()
                .map(shape)
                .eq(other.bindings.iter().map(shape))
    }

    pub fn is_for_descriptor_buffers(&self) -> bool {
        self.flags.contains(Flags::DESCRIPTOR_BUFFER_EXT) && !self.is_pushed()
    }

    pub fn is_pushed(&self) -> bool {
        self.flags.contains(Flags::PUSH_DESCRIPTOR_KHR)
    }

    /// Each binding's number with where its descriptors lie, if they are checked.
    pub fn placements(&self) -> impl Iterator<Item = (u32, Placement)> {
        self.bindings
            .iter()
            .filter_map(|binding| Some((binding.number, binding.placement?)))
    }

    fn is_allocated(&self) -> bool {
        !self
            .flags
            .intersects(Flags::DESCRIPTOR_BUFFER_EXT | Flags::PUSH_DESCRIPTOR_KHR)
    }
}

/// Where `given`, the binding at `index` of `info`, lies in a descriptor buffer.
///
/// # Safety
/// `handle` was made from `info`, for descriptor buffers.
unsafe fn place_in_buffer(
    context: &Context,
    (info, handle): (
        &vk::DescriptorSetLayoutCreateInfo<'_>,
        vk::DescriptorSetLayout,
    ),
    index: usize,
    given: &vk::DescriptorSetLayoutBinding<'_>,
) -> Option<Placement> {
    let (size_of, mut offset) = (|&ty: &Type| context.limits.descriptor_size(ty), 0);
    // SAFETY: the layout has this binding, and a valid structure has a valid chain and arrays.
    let mutable = unsafe {
        context.binding_offset?(context.ash.handle(), handle, given.binding, &mut offset);
        let lists = chain::find::<vk::MutableDescriptorTypeCreateInfoEXT<'_>>(info.p_next);
        let list = lists.and_then(|all| {
            array(
                all.p_mutable_descriptor_type_lists,
                all.mutable_descriptor_type_list_count,
            )
            .get(index)
        });
        list.map_or(&[][..], |list| {
            array(list.p_descriptor_types, list.descriptor_type_count)
        })
    };
    let (size, range) = match given.descriptor_type {
        // A variable count makes a block shorter by an amount that is not known.
        Type::INLINE_UNIFORM_BLOCK => (1, given.descriptor_count),
        Type::MUTABLE_EXT => (mutable.iter().map(size_of).max()?, u32::MAX),
        ty => (size_of(&ty), u32::MAX),
    };
    Some(Placement::Buffer {
        offset: saturate(offset),
        size,
        range,
    })
}
