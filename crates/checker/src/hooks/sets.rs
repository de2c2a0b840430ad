//! Descriptor set layouts, and the sets' lives and contents.

use std::{ffi::c_void, sync::Arc};

use ash::vk::{self, DescriptorPool, DescriptorSet, DescriptorUpdateTemplate, Device};
use spv_instrument_report::{Gap, Notice};

use super::declare::{Allocator, on_success, with_device};
use crate::{
    ffi::{array, chain},
    state::{
        Set, SetLayout,
        updates::{self, Template},
    },
};

hooks! {
    Sets, with_device(|device, state|), report_panic, next, forward, own;

    c"vkCreateDescriptorSetLayout" => fn create_layout(
        handle: Device, info: *const vk::DescriptorSetLayoutCreateInfo<'_>, allocator: Allocator<'_>, created: *mut vk::DescriptorSetLayout,
    ) -> vk::Result {
        on_success(forward(), || {
            let layout = SetLayout::new(&state.context, &state.objects, &*info, *created);
            state.layouts.set_layouts.insert(*created, Arc::new(layout));
        })
    }

    c"vkDestroyDescriptorSetLayout" => fn destroy_layout(handle: Device, layout: vk::DescriptorSetLayout, allocator: Allocator<'_>) {
        state.layouts.set_layouts.remove(layout);
        forward();
    }

    c"vkAllocateDescriptorSets" => fn allocate(handle: Device, info: *const vk::DescriptorSetAllocateInfo<'_>, sets: *mut DescriptorSet) -> vk::Result {
        let (info, count) = (&*info, (*info).descriptor_set_count);
        let counts = chain::find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo<'_>>(info.p_next);
        let counts = counts.map_or(&[][..], |all| array(all.p_descriptor_counts, all.descriptor_set_count));
        on_success(forward(), || {
            for (index, (&set, &layout)) in array(sets, count).iter().zip(array(info.p_set_layouts, count)).enumerate() {
                let Some(layout) = state.layouts.set_layouts.get(layout) else { continue };
                state.sets.add(info.descriptor_pool, set, Set::new(&state.context, layout, counts.get(index).copied().unwrap_or(0)));
            }
        })
    }

    c"vkFreeDescriptorSets" => fn free(handle: Device, pool: DescriptorPool, count: u32, sets: *const DescriptorSet) -> vk::Result {
        state.sets.free(pool, array(sets, count));
        forward()
    }

    c"vkResetDescriptorPool" => fn reset_pool(handle: Device, pool: DescriptorPool, flags: vk::DescriptorPoolResetFlags) -> vk::Result {
        state.sets.free_pool(pool);
        forward()
    }

    c"vkDestroyDescriptorPool" => fn destroy_pool(handle: Device, pool: DescriptorPool, allocator: Allocator<'_>) {
        state.sets.free_pool(pool);
        forward();
    }

    c"vkUpdateDescriptorSets" => fn update(
        handle: Device, write_count: u32, writes: *const vk::WriteDescriptorSet<'_>, copy_count: u32, copies: *const vk::CopyDescriptorSet<'_>,
    ) {
        forward();
        for writes in array(writes, write_count).chunk_by(|a, b| a.dst_set == b.dst_set) {
            state.sets.get(writes[0].dst_set).inspect(|set| updates::write_all(&state.objects, set, writes));
        }
        for copy in array(copies, copy_count) {
            if let Some((from, to)) = state.sets.get(copy.src_set).zip(state.sets.get(copy.dst_set)) {
                updates::copy(&from, &to, copy);
            }
        }
    }

    c"vkCreateDescriptorUpdateTemplateKHR" | c"vkCreateDescriptorUpdateTemplate" => fn create_template(
        handle: Device, info: *const vk::DescriptorUpdateTemplateCreateInfo<'_>, allocator: Allocator<'_>, created: *mut DescriptorUpdateTemplate,
    ) -> vk::Result {
        let entries = array((*info).p_descriptor_update_entries, (*info).descriptor_update_entry_count).to_vec();
        let template = Template { entries, point: (*info).pipeline_bind_point };
        on_success(forward(), || state.layouts.templates.insert(*created, Arc::new(template)))
    }

    c"vkDestroyDescriptorUpdateTemplateKHR" | c"vkDestroyDescriptorUpdateTemplate"
    => fn destroy_template(handle: Device, template: DescriptorUpdateTemplate, allocator: Allocator<'_>) {
        state.layouts.templates.remove(template);
        forward();
    }

    c"vkUpdateDescriptorSetWithTemplateKHR" | c"vkUpdateDescriptorSetWithTemplate"
    => fn update_with_template(handle: Device, set: DescriptorSet, template: DescriptorUpdateTemplate, data: *const c_void) {
        forward();
        state.layouts.templates.get(template)?.apply(&state.objects, &state.sets.get(set)?, data);
    }

    c"vkGetDescriptorSetHostMappingVALVE" => fn map(handle: Device, set: DescriptorSet, mapped: *mut *mut c_void) {
        forward();
        state.sets.get(set)?.stop_tracking();
        let message = "the descriptors of some sets are not checked: the application maps their memory";
        state.context.observer.notice(Notice::of_gap(Gap::CheckOff, message));
    }
}
