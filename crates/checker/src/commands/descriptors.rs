//! Follows the sets, descriptor buffers and heaps that a command buffer binds.

use std::{ffi::c_void, sync::Arc};

use ash::vk;
use spv_instrument_report::descriptor::SetRow;

use super::recorder::Recorder;
use crate::{
    ffi::{array, chain},
    state::{DescriptorBuffer, Heap, Mode, Point, Set},
};

impl Recorder {
    #[inline]
    pub fn bind_sets(
        &mut self,
        point: Point,
        first: u32,
        sets: &[vk::DescriptorSet],
        offsets: &[u32],
    ) {
        self.bound.enter(Mode::Sets);
        self.bound.sets.bind(
            (&self.state.context, &self.state.sets),
            &mut self.contents.log.sets,
            (point, first),
            sets,
            offsets,
        );
    }

    /// The set into which a push writes, unless its layout is not known. Where `layout` is null,
    /// `chain` describes it.
    ///
    /// # Safety
    /// `chain` is valid.
    pub unsafe fn pushed_set(
        &mut self,
        point: Point,
        (layout, chain): (vk::PipelineLayout, *const c_void),
        number: u32,
    ) -> Option<Arc<Set>> {
        self.bound.enter(Mode::Sets);
        let (layouts, context) = (&self.state.layouts, &self.state.context);
        // SAFETY: a valid chain has arrays as long as it says.
        let described = || unsafe {
            let info = chain::find::<vk::PipelineLayoutCreateInfo<'_>>(chain)?;
            layouts
                .set_layouts
                .get(*array(info.p_set_layouts, info.set_layout_count).get(number as usize)?)
        };
        let named = layouts
            .pipeline_layouts
            .read(layout, |layout| layout.sets.get(number as usize).cloned());
        let Some(layout) = named.flatten().or_else(described) else {
            self.bound
                .sets
                .set_row(context, point, number as usize, SetRow::UNKNOWN);
            return None;
        };
        Some(self.bound.sets.push(
            context,
            &mut self.contents.log.sets,
            (point, number),
            &layout,
            self.contents.next_command,
        ))
    }

    pub fn bind_descriptor_buffers(&mut self, infos: &[vk::DescriptorBufferBindingInfoEXT<'_>]) {
        self.bound.enter(Mode::Sets);
        let buffers = infos.iter().map(|info| DescriptorBuffer {
            address: info.address,
            bytes: self.state.buffers.bytes_after(info.address),
        });
        self.bound.sets.buffers = buffers.collect();
    }

    pub fn set_descriptor_buffer_offsets(
        &mut self,
        point: Point,
        first: u32,
        indices: &[u32],
        offsets: &[u64],
    ) {
        self.bound.enter(Mode::Sets);
        self.bound.sets.point_into_buffers(
            &self.state.context,
            &mut self.contents.log.sets,
            (point, first),
            indices,
            offsets,
        );
    }

    pub fn bind_heap(&mut self, samplers: bool, heap: Heap) {
        self.bound.enter(Mode::Heaps);
        self.bound.heaps[usize::from(samplers)] = Some(heap);
        self.contents
            .log
            .heaps
            .push((self.contents.next_command, (samplers, heap)));
    }
}
