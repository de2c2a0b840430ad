//! Fetch limits from vertex input state.

use ash::vk;
use smallvec::SmallVec;
use spv_instrument_report::{FetchLimit, Format, InputRate, VertexAttribute, VertexBinding};

/// The bindings and attributes of a pipeline, or of `vkCmdSetVertexInputEXT`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VertexInput {
    /// Their sizes are not known yet.
    bindings: Vec<VertexBinding>,
    attributes: Vec<(u32, VertexAttribute)>,
}

impl VertexInput {
    /// Forgets every description, and keeps the memory.
    pub fn clear(&mut self) {
        self.bindings.clear();
        self.attributes.clear();
    }

    /// Describes a binding. `divisor` matters only at instance rate, and is 1 by default.
    pub fn add_binding(&mut self, description: vk::VertexInputBindingDescription, divisor: u32) {
        self.bindings.push(VertexBinding {
            binding: description.binding,
            rate: match description.input_rate {
                vk::VertexInputRate::INSTANCE => InputRate::Instance { divisor },
                _ => InputRate::Vertex,
            },
            stride: description.stride,
            size: 0,
        });
    }

    /// Describes an attribute.
    pub fn add_attribute(&mut self, description: vk::VertexInputAttributeDescription) {
        let attribute = VertexAttribute {
            location: description.location,
            format: Format(description.format.as_raw() as u32),
            offset: description.offset,
        };
        self.attributes.push((description.binding, attribute));
    }

    /// Each attribute with its binding, whose size is not known.
    #[doc(hidden)]
    pub fn attributes(&self) -> impl Iterator<Item = (VertexBinding, VertexAttribute)> {
        self.attributes.iter().filter_map(|&(number, attribute)| {
            Some((
                *self
                    .bindings
                    .iter()
                    .find(|binding| binding.binding == number)?,
                attribute,
            ))
        })
    }

    /// Whether any binding steps per instance.
    pub fn steps_per_instance(&self) -> bool {
        self.bindings
            .iter()
            .any(|binding| binding.rate != InputRate::Vertex)
    }

    /// What a shader with inputs at these `locations` fetches.
    pub fn plan(&self, locations: &[u32]) -> FetchPlan {
        let fetched = self.bindings.iter().filter_map(|&binding| {
            let read = self.attributes.iter().filter(|(from, attribute)| {
                *from == binding.binding && locations.contains(&attribute.location)
            });
            let last = read.max_by_key(|(_, attribute)| attribute.end())?;
            Some((binding, last.1))
        });
        FetchPlan(fetched.collect())
    }
}

/// What is bound to a vertex binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundRange {
    /// The bytes of the range.
    pub size: u64,
    /// The stride, where it is dynamic.
    pub stride: Option<u32>,
}

/// The bindings that a vertex shader reads, each with the attribute that ends last.
#[derive(Clone, Debug, Default)]
pub struct FetchPlan(SmallVec<[(VertexBinding, VertexAttribute); 8]>);

impl FetchPlan {
    /// The limits of one draw. `bound` gives `None` for a null buffer, from which any fetch is legal.
    #[inline]
    pub fn limits(
        &self,
        bound: impl Fn(u32) -> Option<BoundRange>,
    ) -> impl Iterator<Item = FetchLimit> {
        self.0.iter().filter_map(move |&(binding, attribute)| {
            let range = bound(binding.binding)?;
            let binding = VertexBinding {
                size: range.size,
                stride: range.stride.unwrap_or(binding.stride),
                ..binding
            };
            FetchLimit::new(binding, [attribute])
        })
    }
}
