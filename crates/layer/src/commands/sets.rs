//! The application's descriptor sets at one bind point.
//!
//! Binding the reserved set disturbs each set that was bound with an incompatible layout, such as
//! one bound early for a later pipeline. Such a set is bound again only before a command whose
//! layout has a place for it.

use ash::vk;
use spv_instrument_runtime::Binding;

use super::push::{Push, Pushed};
use crate::{
    device::Device,
    layouts::{Compatibility, Layout, LayoutSet},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Content {
    #[default]
    Nothing,
    Set(vk::DescriptorSet),
    Pushed,
    /// A descriptor buffer's index, and an offset in it.
    BufferOffset(u32, u64),
    EmbeddedSamplers,
}

#[derive(Default)]
struct Bound {
    content: Content,
    dynamic_offsets: Vec<u32>,
    pushed: Pushed,
    /// The shape of its set layout.
    shape: u64,
    /// How the application bound it.
    intended: Option<Compatibility>,
    /// How it is bound now, or `None` if it was disturbed.
    actual: Option<Compatibility>,
}

/// Where a command goes.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub device: &'a Device,
    pub commands: vk::CommandBuffer,
    pub point: vk::PipelineBindPoint,
}

#[derive(Default)]
pub struct Sets {
    bound: Vec<Bound>,
    /// Whether some set may not be bound as the application intended.
    meddled: bool,
    /// The reserved set and the layout that it was bound with, while that surely stands.
    pub reserved: Option<(Binding, vk::PipelineLayout)>,
}

impl Sets {
    pub fn clear(&mut self) {
        self.bound.clear();
        self.reserved = None;
        self.meddled = false;
    }

    pub fn set_at(&self, number: u32) -> Option<vk::DescriptorSet> {
        match self.bound.get(number as usize)?.content {
            Content::Set(set) => Some(set),
            _ => None,
        }
    }

    /// Notes that the application bound `contents` from set number `first` on.
    #[inline]
    pub fn bind(
        &mut self,
        layout: &Layout,
        first: u32,
        contents: impl Iterator<Item = Content>,
        mut offsets: &[u32],
    ) {
        for ((bound, place), content) in self.places(layout, first).zip(contents) {
            bound.take_place(place, content);
            if matches!(content, Content::Set(_)) && !offsets.is_empty() {
                let own;
                (own, offsets) = offsets
                    .split_at_checked(place.layout.dynamic_offsets)
                    .unwrap_or_default();
                bound.dynamic_offsets.extend_from_slice(own);
            }
        }
    }

    /// # Safety
    /// `push` is valid for set `number` of `layout`.
    pub unsafe fn push(&mut self, layout: &Layout, number: u32, push: Push<'_>) {
        let Some((bound, place)) = self.places(layout, number).next() else {
            return;
        };
        if bound.content != Content::Pushed || bound.shape != place.layout.shape {
            bound.take_place(place, Content::Pushed);
            bound.pushed.clear();
        } else if bound.actual == bound.intended {
            bound.take_place(place, Content::Pushed);
        } else {
            // A push may leave out descriptors that the layer made the driver forget.
            (bound.intended, bound.actual) = (Some(place.compatibility), None);
        }
        // SAFETY: the caller's promise.
        unsafe { bound.pushed.update(&place.layout, push) };
    }

    /// Notes that descriptor buffers were bound, by the layer or else by the application.
    pub fn drop_buffer_offsets(&mut self, by_layer: bool) {
        for bound in &mut self.bound {
            match bound.content {
                Content::BufferOffset(..) if by_layer => {
                    (bound.actual, self.meddled) = (None, true)
                }
                Content::BufferOffset(..) => *bound = Bound::default(),
                _ => {}
            }
        }
    }

    /// Notes that the layer bound something with the twin of `layout`.
    #[inline]
    pub fn disturb(&mut self, layout: &Layout) {
        self.meddled = false;
        for (number, bound) in self.bound.iter_mut().enumerate() {
            if bound.actual != layout.sets.get(number).map(|set| set.compatibility) {
                bound.actual = None;
            }
            self.meddled |= bound.actual != bound.intended;
        }
    }

    /// Binds again whatever a command with `layout` may use and the layer disturbed.
    ///
    /// # Safety
    /// The target is recording, and is the one that these sets were bound in.
    #[inline]
    pub unsafe fn restore(&mut self, target: Target<'_>, layout: &Layout) {
        if self.meddled && layout.twin != vk::PipelineLayout::null() {
            // SAFETY: the caller's promise.
            unsafe { self.replay_lost(target, layout) };
        }
    }

    /// # Safety
    /// As for [`Self::restore`], and `layout` has a twin.
    #[inline(never)]
    unsafe fn replay_lost(&mut self, target: Target<'_>, layout: &Layout) {
        let mut restored = false;
        for (number, (bound, place)) in (0..).zip(self.bound.iter_mut().zip(&layout.sets)) {
            let is_lost =
                bound.actual != bound.intended && bound.actual != Some(place.compatibility);
            // Binding a set anew can disturb those above it.
            if bound.content != Content::Nothing
                && bound.shape == place.layout.shape
                && (is_lost || restored)
            {
                // SAFETY: the caller's promise, and the layout has a set of this shape here.
                unsafe { bound.replay(target, layout.twin, number) };
                bound.actual = Some(place.compatibility);
                restored = true;
            }
        }
        if restored {
            self.reserved = None;
            self.disturb(layout);
        }
    }

    #[inline]
    fn places<'a>(
        &mut self,
        layout: &'a Layout,
        first: u32,
    ) -> impl Iterator<Item = (&mut Bound, &'a LayoutSet)> {
        self.reserved = None;
        if self.bound.len() < layout.sets.len() {
            self.bound.resize_with(layout.sets.len(), Bound::default);
        }
        let bound = self.bound.get_mut(first as usize..).unwrap_or_default();
        let places = layout.sets.get(first as usize..).unwrap_or_default();
        bound.iter_mut().zip(places)
    }
}

impl Bound {
    #[inline]
    fn take_place(&mut self, place: &LayoutSet, content: Content) {
        self.content = content;
        self.dynamic_offsets.clear();
        self.shape = place.layout.shape;
        self.intended = Some(place.compatibility);
        self.actual = self.intended;
    }

    /// # Safety
    /// The target is recording, and `layout` has a set of this shape at `number`.
    unsafe fn replay(
        &self,
        target: Target<'_>,
        layout: vk::PipelineLayout,
        number: u32,
    ) -> Option<()> {
        let Target {
            device,
            commands,
            point,
        } = target;
        let next = &device.next.binds;
        // SAFETY: the caller's promise. The application made the same call in this command buffer.
        unsafe {
            match self.content {
                Content::Nothing => {}
                Content::Set(set) => {
                    device.ash.cmd_bind_descriptor_sets(
                        commands,
                        point,
                        layout,
                        number,
                        &[set],
                        &self.dynamic_offsets,
                    );
                }
                Content::Pushed => {
                    let push = next.push_descriptor_set?;
                    self.pushed
                        .replay(|write| push(commands, point, layout, number, 1, write));
                }
                Content::BufferOffset(buffer, offset) => {
                    next.set_descriptor_buffer_offsets?(
                        commands, point, layout, number, 1, &buffer, &offset,
                    );
                }
                Content::EmbeddedSamplers => {
                    next.bind_embedded_samplers?(commands, point, layout, number)
                }
            }
        }
        Some(())
    }
}
