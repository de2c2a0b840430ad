//! What a host that tracks descriptors knows of a pipeline's.

use spv_instrument_ir::{Interface, Module};

/// Where a stage's descriptors lie. With it come `descriptor`, and `buffer-bounds` on uniform buffers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Descriptors {
    /// By set and binding, in order. Any other binding passes every test.
    pub bindings: Vec<((u32, u32), Placement)>,
    /// Present for a stage that uses descriptor heaps.
    pub heaps: Option<HeapAlignments>,
    /// What becomes of an access past a uniform buffer's range.
    pub uniform_overruns: Overruns,
}

/// Where the descriptors of one binding lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// In their set's table.
    Table {
        /// The index of the first.
        first: u32,
    },
    /// In a descriptor buffer.
    Buffer {
        /// The bytes from the set's start to the first.
        offset: u32,
        /// The bytes of each.
        size: u32,
        /// The bytes that it holds if it is an inline uniform block, or else `u32::MAX`.
        range: u32,
    },
}

/// What offsets in heaps, and the addresses of mapped buffers, must be multiples of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct HeapAlignments {
    pub sampler: u32,
    pub image: u32,
    pub buffer: u32,
    pub uniform_address: u32,
    pub storage_address: u32,
}

/// What becomes of an access past a range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Overruns {
    /// It is an error, and is made harmless.
    #[default]
    Guarded,
    /// Robustness makes it legal, so it is a warning.
    Legal,
    /// It is legal, and the user wants no warning.
    Unchecked,
}

impl Descriptors {
    /// A table for each set that `words` declares, so that the code which the layer adds can be
    /// inspected without a device.
    pub fn assumed(words: &[u32]) -> Option<Self> {
        let module = Module::parse(words).ok()?;
        let entries = module.entry_points();
        let resources = entries
            .iter()
            .flat_map(|entry| Interface::of(&module, entry).resources);
        let mut bindings: Vec<_> = resources
            .map(|resource| {
                (
                    (resource.set, resource.binding),
                    Placement::Table {
                        first: resource.binding,
                    },
                )
            })
            .collect();
        bindings.sort_unstable_by_key(|&(place, _)| place);
        Some(Self {
            bindings,
            ..Self::default()
        })
    }

    pub(crate) fn placement(&self, binding: (u32, u32)) -> Option<Placement> {
        let index = self
            .bindings
            .binary_search_by_key(&binding, |&(known, _)| known);
        Some(self.bindings[index.ok()?].1)
    }
}
