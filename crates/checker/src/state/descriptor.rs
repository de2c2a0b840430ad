//! What one descriptor holds, and the entry by which shaders know that.

use std::sync::Arc;

use ash::vk::DescriptorType as Type;
use spv_instrument_report::descriptor::{ENTRY_WORDS, Traits};

use super::{details::Details, objects::Object};
use crate::limits::saturate;

/// A descriptor's resource or its sampler.
#[derive(Clone, Default)]
pub enum Held {
    #[default]
    Nothing,
    /// A null descriptor, or an object that the checker did not see made. Any use passes.
    Unknown,
    Object(Arc<Object>),
}

impl Held {
    pub const fn object(&self) -> Option<&Arc<Object>> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn is(&self, object: &Object) -> bool {
        self.object()
            .is_some_and(|held| std::ptr::eq(&**held, object))
    }
}

#[derive(Clone, Default)]
pub struct Descriptor {
    /// The type with which it was written, which in a mutable binding can be any.
    pub ty: Type,
    pub resource: Held,
    pub sampler: Held,
    /// A buffer's range. An inline uniform block has only bytes.
    pub offset: u64,
    pub bytes: u64,
    /// An image's.
    pub layout: ash::vk::ImageLayout,
}

impl Descriptor {
    pub fn entry(&self) -> [u32; ENTRY_WORDS] {
        let of_sampler = Traits::SAMPLER | Traits::COMPARES | Traits::DOES_NOT_COMPARE;
        let resource = match &self.resource {
            Held::Unknown => Traits::ALL.without(of_sampler),
            Held::Object(object) if !object.is_lost() => match object.details {
                Details::View(view) => self.kind() | view.traits,
                _ => self.kind(),
            },
            _ => Traits::NONE,
        };
        let (sampler, needs) = match &self.sampler {
            Held::Unknown => (of_sampler, Traits::NONE),
            Held::Object(object) if !object.is_lost() => match object.details {
                Details::Sampler(sampler) if sampler.compares => {
                    (Traits::SAMPLER | Traits::COMPARES, sampler.needs)
                }
                Details::Sampler(sampler) => {
                    (Traits::SAMPLER | Traits::DOES_NOT_COMPARE, sampler.needs)
                }
                _ => (of_sampler, Traits::NONE),
            },
            _ => (Traits::NONE, Traits::NONE),
        };
        let detail = if self.kind() == Traits::UNIFORM_BUFFER {
            saturate(self.bytes)
        } else {
            !needs.0
        };
        [(Traits::PLACED | resource | sampler).0, detail]
    }

    /// The kind of its resource.
    pub const fn kind(&self) -> Traits {
        match self.ty {
            Type::SAMPLER => Traits::NONE,
            Type::COMBINED_IMAGE_SAMPLER | Type::SAMPLED_IMAGE => Traits::SAMPLED_IMAGE,
            Type::STORAGE_IMAGE => Traits::STORAGE_IMAGE,
            Type::UNIFORM_TEXEL_BUFFER => Traits::UNIFORM_TEXELS,
            Type::STORAGE_TEXEL_BUFFER => Traits::STORAGE_TEXELS,
            Type::UNIFORM_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC | Type::INLINE_UNIFORM_BLOCK => {
                Traits::UNIFORM_BUFFER
            }
            Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC => Traits::STORAGE_BUFFER,
            Type::INPUT_ATTACHMENT => Traits::INPUT_ATTACHMENT,
            _ => Traits::STRUCTURE,
        }
    }
}
