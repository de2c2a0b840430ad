//! Vertex input state, and the fetch limits that follow from it.

use spv_instrument_report::{FetchLimit, Format, InputRate, VertexAttribute, VertexBinding};

use crate::boundary::{SpviStatus, many, one, output, status};

/// What `spvi_fetch_limit` gives where no 32-bit index can fail.
pub const SPVI_UNLIMITED: u64 = 0xffff_ffff_ffff_ffff;

/// A vertex buffer binding as it stands at a draw. Leave out one that has a null buffer.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SpviVertexBinding {
    /// The binding number.
    pub binding: u32,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// A `VkVertexInputRate`.
    pub input_rate: u32,
    /// The instance divisor, which is 1 unless the pipeline says otherwise. 0 is Vulkan's 0.
    pub divisor: u32,
    /// The bytes of the bound range.
    pub size: u64,
}

/// The same fields as `VkVertexInputAttributeDescription`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SpviVertexAttribute {
    /// The shader input's location.
    pub location: u32,
    /// The binding that it is fetched from.
    pub binding: u32,
    /// A `VkFormat`.
    pub format: u32,
    /// The offset within an element.
    pub offset: u32,
}

impl SpviVertexBinding {
    /// The limit that those of `attributes` which come from this binding put on it.
    pub(crate) fn limit<'a>(
        &self,
        attributes: impl Iterator<Item = &'a SpviVertexAttribute>,
    ) -> Option<FetchLimit> {
        let binding = VertexBinding {
            binding: self.binding,
            rate: match self.input_rate {
                0 => InputRate::Vertex,
                _ => InputRate::Instance {
                    divisor: self.divisor,
                },
            },
            stride: self.stride,
            size: self.size,
        };
        let own = attributes.filter(|attribute| attribute.binding == self.binding);
        FetchLimit::new(
            binding,
            own.map(|attribute| VertexAttribute {
                location: attribute.location,
                format: Format(attribute.format),
                offset: attribute.offset,
            }),
        )
    }
}

/// How many elements of a binding hold all of its `attributes`, or `SPVI_UNLIMITED`.
/// `spvi_results_push` works this out itself; it is for a host that checks draws on the CPU too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spvi_fetch_limit(
    binding: *const SpviVertexBinding,
    attributes: *const SpviVertexAttribute,
    attribute_count: usize,
    elements: *mut u64,
) -> SpviStatus {
    status(|| {
        // SAFETY: the host keeps the header's rules for pointers.
        let (elements, binding, attributes) = unsafe {
            (
                output(elements, SPVI_UNLIMITED, "elements")?,
                one(binding, "binding")?,
                many(attributes, attribute_count, "attributes")?,
            )
        };
        if let Some(limit) = binding.limit(attributes.iter()) {
            *elements = limit.elements().into();
        }
        Ok(())
    })
}
