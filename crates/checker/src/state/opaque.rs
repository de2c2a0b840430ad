//! What the descriptors in descriptor buffers and heaps hold. Their bytes mean nothing to the checker,
//! so it remembers what the application asked for when it was given them.

use std::{collections::BTreeSet, sync::Arc};

use ash::vk::{self, DescriptorType as Type, Handle};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Descriptor, Details, Held, Object, Place, State, View};

/// Past this many, the half that was asked for longest ago is forgotten.
const MOST_KEPT: usize = 1 << 20;

#[derive(Default)]
pub struct Opaque(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Each with the count of calls when it was last given.
    descriptors: FxHashMap<Box<[u8]>, (Descriptor, usize)>,
    lengths: BTreeSet<usize>,
    calls: usize,
}

impl Opaque {
    pub fn add(&self, bytes: &[u8], descriptor: Descriptor) {
        let known = &mut *self.0.lock();
        known.calls += 1;
        known.lengths.insert(bytes.len());
        known
            .descriptors
            .insert(bytes.into(), (descriptor, known.calls));
        if known.descriptors.len() > MOST_KEPT {
            known
                .descriptors
                .retain(|_, (_, call)| known.calls - *call < MOST_KEPT / 2);
        }
    }
}

impl State {
    /// The descriptor at `address`, if the host can read it and has seen it made.
    pub fn opaque_descriptor(&self, address: u64) -> Option<Descriptor> {
        let ((buffer, offset), longest) = (
            self.locate(Place::Address(address))?,
            *self.opaque.0.lock().lengths.last()?,
        );
        let bytes = self
            .memories
            .read(&self.context.ash, &buffer, offset, longest as u64)?;
        let known = self.opaque.0.lock();
        Some(
            known
                .lengths
                .iter()
                .rev()
                .find_map(|&length| known.descriptors.get(bytes.get(..length)?))?
                .0
                .clone(),
        )
    }

    /// A descriptor of `bytes` at `address`, which has a format if it is a texel buffer.
    pub fn describe_range(
        &self,
        ty: Type,
        address: u64,
        bytes: u64,
        format: vk::Format,
    ) -> Descriptor {
        let mut descriptor = Descriptor {
            ty,
            resource: Held::Unknown,
            bytes,
            ..Descriptor::default()
        };
        if let Some((buffer, offset)) = self.locate(Place::Address(address)) {
            descriptor.offset = offset;
            descriptor.resource = Held::Object(match ty {
                Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                    let info = vk::BufferViewCreateInfo::default()
                        .format(format)
                        .offset(offset)
                        .range(bytes);
                    view_without_handle(
                        vk::BufferView::TYPE,
                        View::of_buffer(&self.context, &info, u64::MAX),
                        Some(buffer),
                    )
                }
                _ => buffer,
            });
        }
        descriptor
    }

    /// A descriptor of a view that is only described.
    ///
    /// # Safety
    /// `info` is valid.
    pub unsafe fn describe_view(&self, ty: Type, info: &vk::ImageViewCreateInfo<'_>) -> Descriptor {
        let image = self.objects.get(info.image);
        // SAFETY: `info` is valid, as this function requires.
        let view = unsafe {
            View::of_image(
                &self.context,
                info,
                image.as_ref().and_then(|image| image.details.image()),
            )
        };
        Descriptor {
            ty,
            resource: Held::Object(view_without_handle(vk::ImageView::TYPE, view, image)),
            ..Descriptor::default()
        }
    }
}

fn view_without_handle(ty: vk::ObjectType, view: View, parent: Option<Arc<Object>>) -> Arc<Object> {
    let object = Object::new(ty, 0, Details::View(view));
    parent.into_iter().for_each(|parent| object.rest_on(parent));
    object
}
