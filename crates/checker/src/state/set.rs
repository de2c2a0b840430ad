//! A descriptor set's contents, and the table in which shaders read them.
//!
//! An entry is written when its descriptor is, and again when what that rests on is destroyed. So
//! nothing is scanned at a bind or a submission, and update-after-bind needs no care.

use std::sync::Arc;

use ash::vk::DescriptorType as Type;
use parking_lot::Mutex;
use spv_instrument_report::{
    Gap, Memory, Notice,
    descriptor::{ENTRY_WORDS, SetRow, Traits},
};
use spv_instrument_runtime::Scratch;

use super::{
    descriptor::{Descriptor, Held},
    details::Details,
    objects::{Dependent, Object},
    set_layout::{SetBinding, SetLayout},
};
use crate::{context::Context, names::Name};

/// An allocated set, or the state of a pushed one.
pub struct Set {
    pub layout: Arc<SetLayout>,
    pub name: Arc<Name>,
    /// The count of its last binding, which can be variable.
    last_count: u32,
    /// How many descriptors it has. Its table ends in one more entry, which stays empty.
    len: u32,
    /// Its table's, unless there is none.
    address: Option<u64>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    table: Option<Scratch>,
    /// Up to the last that was written.
    descriptors: Vec<Descriptor>,
    status: Status,
    /// The bytes of inline uniform blocks, by binding.
    inline: std::collections::BTreeMap<u32, Vec<u8>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Live,
    Freed,
    /// The application writes its memory itself.
    Unseen,
}

impl Set {
    /// A set with only what its layout gives it. `variable_count` counts only if the layout has one.
    pub fn new(context: &Context, layout: Arc<SetLayout>, variable_count: u32) -> Arc<Self> {
        let last = layout.bindings.last();
        let last_count = last.map_or(0, |last| {
            if last.has_variable_count() {
                variable_count
            } else {
                last.count
            }
        });
        let len = last.map_or(0, |last| {
            last.first.saturating_add(last.descriptors(last_count))
        });
        let table = context.runtime().and_then(|runtime| {
            let report = |error: &_| {
                let message = format!("the descriptors of some sets are not checked: {error}");
                context
                    .observer
                    .notice(Notice::of_gap(Gap::CheckOff, message));
            };
            runtime
                .scratch((len as usize).saturating_add(1).saturating_mul(ENTRY_WORDS))
                .inspect_err(report)
                .ok()
        });
        let address = table.as_ref().map(Scratch::address);
        let set = Arc::new(Self {
            layout,
            name: Arc::default(),
            last_count,
            len,
            address,
            contents: Mutex::new(Contents {
                table,
                ..Contents::default()
            }),
        });
        for binding in &set.layout.bindings {
            if binding.ty == Type::INLINE_UNIFORM_BLOCK {
                let bytes = set.count(binding).into();
                set.write(
                    binding.first,
                    Descriptor {
                        ty: binding.ty,
                        resource: Held::Unknown,
                        bytes,
                        ..Descriptor::default()
                    },
                );
            }
            for index in (binding.first..).take(binding.immutable_samplers.len()) {
                set.write(
                    index,
                    Descriptor {
                        ty: binding.ty,
                        ..Descriptor::default()
                    },
                );
            }
        }
        set
    }

    /// Another set with the same contents and name.
    pub fn duplicate(&self, context: &Context, layout: Arc<SetLayout>) -> Arc<Self> {
        let copy = Self::new(context, layout, self.last_count);
        let descriptors = self.contents.lock().descriptors.clone();
        (0..)
            .zip(descriptors)
            .for_each(|(index, descriptor)| copy.write(index, descriptor));
        copy.name.set(&self.name.get().unwrap_or_default(), None);
        copy
    }

    /// What a draw block says of it, where the command buffer knows it by `tag`.
    #[inline]
    pub fn row(&self, tag: u32) -> SetRow {
        self.address
            .map_or(SetRow::of_bytes(u32::MAX, tag), |address| {
                SetRow::of_table(address, self.len, tag)
            })
    }

    /// The count of one of its bindings.
    pub fn count(&self, binding: &SetBinding) -> u32 {
        if binding.has_variable_count() {
            self.last_count
        } else {
            binding.count
        }
    }

    pub fn is_freed(&self) -> bool {
        self.contents.lock().status == Status::Freed
    }

    pub fn get(&self, index: u32) -> Descriptor {
        self.contents
            .lock()
            .descriptors
            .get(index as usize)
            .cloned()
            .unwrap_or_default()
    }

    /// How many descriptors there are up to the last that was written.
    pub fn written(&self) -> u32 {
        self.contents.lock().descriptors.len() as u32
    }

    pub fn inline(&self, binding: u32) -> Vec<u8> {
        self.contents
            .lock()
            .inline
            .get(&binding)
            .cloned()
            .unwrap_or_default()
    }

    pub fn write_inline(&self, binding: &SetBinding, offset: u32, bytes: &[u8]) {
        let mut contents = self.contents.lock();
        let block = contents
            .inline
            .entry(binding.number)
            .or_insert_with(|| vec![0; self.count(binding).min(1 << 20) as usize]);
        block
            .iter_mut()
            .skip(offset as usize)
            .zip(bytes)
            .for_each(|(old, &new)| *old = new);
    }

    /// A descriptor where the set is bound with these dynamic offsets.
    pub fn get_as_bound(&self, index: u32, offsets: &[u32]) -> Descriptor {
        let (mut descriptor, binding) = (
            self.get(index),
            self.layout
                .binding_at(index)
                .filter(|binding| binding.is_dynamic()),
        );
        let dynamic = binding.and_then(|binding| {
            offsets.get(binding.first_dynamic as usize + (index - binding.first) as usize)
        });
        descriptor.offset = descriptor
            .offset
            .saturating_add(dynamic.copied().unwrap_or(0).into());
        descriptor
    }

    /// An immutable sampler takes the place of the descriptor's own.
    pub fn write(self: &Arc<Self>, index: u32, mut descriptor: Descriptor) {
        let Some(binding) = self.layout.binding_at(index).filter(|_| index < self.len) else {
            return;
        };
        if let Some(sampler) = binding
            .immutable_samplers
            .get((index - binding.first) as usize)
        {
            descriptor.sampler = sampler.clone();
        }
        let mut contents = self.contents.lock();
        if contents.descriptors.len() <= index as usize {
            contents
                .descriptors
                .resize_with(index as usize + 1, Descriptor::default);
        }
        let old = &mut contents.descriptors[index as usize];
        let added = [
            (&descriptor.resource, &old.resource),
            (&descriptor.sampler, &old.sampler),
        ]
        .map(|(new, old)| new.object().filter(|new| !old.is(new)).cloned());
        *old = descriptor;
        contents.publish(index);
        drop(contents);
        added
            .iter()
            .flatten()
            .for_each(|object| object.add_dependent(self, index));
    }

    /// A copy whose uniform ranges end with their buffers, if these dynamic offsets push any past that.
    pub fn shortened(&self, context: &Context, offsets: &[u32]) -> Option<Arc<Self>> {
        let (mut cut, contents) = (Vec::new(), self.contents.lock());
        for binding in self
            .layout
            .bindings
            .iter()
            .filter(|binding| binding.ty == Type::UNIFORM_BUFFER_DYNAMIC)
        {
            let descriptors = (binding.first..)
                .zip(contents.descriptors.iter().skip(binding.first as usize))
                .take(binding.count as usize);
            for ((index, descriptor), &offset) in
                descriptors.zip(offsets.iter().skip(binding.first_dynamic as usize))
            {
                if let Some(Details::Buffer { size }) =
                    descriptor.resource.object().map(|buffer| buffer.details)
                {
                    let bytes = size
                        .saturating_sub(descriptor.offset)
                        .saturating_sub(offset.into());
                    cut.extend((bytes < descriptor.bytes).then(|| {
                        (
                            index,
                            Descriptor {
                                bytes,
                                ..descriptor.clone()
                            },
                        )
                    }));
                }
            }
        }
        drop(contents);
        let copy = (!cut.is_empty()).then(|| self.duplicate(context, Arc::clone(&self.layout)))?;
        cut.into_iter()
            .for_each(|(index, descriptor)| copy.write(index, descriptor));
        Some(copy)
    }

    /// Makes any use by the command buffers that still hold it fail.
    pub fn free(self: Arc<Self>) {
        if Arc::strong_count(&self) > 1 {
            let mut contents = self.contents.lock();
            contents.status = Status::Freed;
            (0..contents.descriptors.len() as u32).for_each(|index| contents.publish(index));
        }
    }

    /// Makes any use pass from now on.
    pub fn stop_tracking(&self) {
        let mut contents = self.contents.lock();
        contents.status = Status::Unseen;
        (0..self.len).for_each(|index| contents.publish(index));
    }
}

impl Contents {
    fn publish(&mut self, index: u32) {
        let entry = match (self.status, self.descriptors.get(index as usize)) {
            (Status::Unseen, _) => [Traits::ALL.0; ENTRY_WORDS],
            (Status::Live, Some(descriptor)) => descriptor.entry(),
            _ => [Traits::NONE.0; ENTRY_WORDS],
        };
        if let Some(table) = &mut self.table {
            table.store(index as usize * ENTRY_WORDS, &entry);
        }
    }
}

impl Dependent for Set {
    fn rests_on(&self, place: u32, object: &Object) -> bool {
        let contents = self.contents.lock();
        contents
            .descriptors
            .get(place as usize)
            .is_some_and(|held| held.resource.is(object) || held.sampler.is(object))
    }

    fn refresh(&self, place: u32) {
        self.contents.lock().publish(place);
    }
}
