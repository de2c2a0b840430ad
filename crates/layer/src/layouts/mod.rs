//! Pipeline layouts, and the layer's twin of each with the reserved set added.
//!
//! The application keeps its own layouts. A twin is compatible with its layout for every set and
//! push constant of the application's, and lives as long as any pipeline that needs it.

pub mod limits;
mod set;
mod variable_counts;

use std::{
    hash::BuildHasher,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use ash::vk::{self, DescriptorSetLayoutCreateFlags as SetFlags};
pub use limits::Limits;
use rustc_hash::FxBuildHasher;
pub use set::{SetBinding, SetLayout};
use spv_instrument_runtime::{Error, Runtime};
use variable_counts::VariableCounts;

use crate::{ffi::array, pipelines::Unchecked, registry::Registry};

/// Equal for two layouts only where they are compatible for the set that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compatibility(u64);

/// One set of a pipeline layout.
pub struct LayoutSet {
    pub layout: Arc<SetLayout>,
    pub compatibility: Compatibility,
}

pub struct Layout {
    pub sets: Vec<LayoutSet>,
    /// Null only if the driver would not make one.
    pub twin: vk::PipelineLayout,
    /// With independent sets: the twin again, but padded with null handles and not empty sets.
    pub gapped_twin: Option<vk::PipelineLayout>,
    /// Whether it leaves a set to another library.
    has_gaps: bool,
    /// Whether the twin has the reserved set.
    pub extended: Result<(), Unchecked>,
    /// Whether it also has an index set, just below that.
    pub has_index_set: bool,
    device: Arc<ash::Device>,
}

impl Layout {
    /// The sets and bindings of the storage buffers that must be valid if a shader so much as names them.
    pub fn valid_buffers(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(&self.sets).flat_map(|(number, set)| {
            let bindings = set.layout.bindings.iter();
            let valid = bindings.filter(|binding| binding.is_valid_buffer());
            valid.map(move |binding| (number, binding.number))
        })
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: no record outlives its device, and no command buffer is recording with this one.
        unsafe {
            for twin in self.gapped_twin.into_iter().chain([self.twin]) {
                self.device.destroy_pipeline_layout(twin, None);
            }
        }
    }
}

/// The set layouts that extend a layout.
struct Padding {
    empty: vk::DescriptorSetLayout,
    index: Option<vk::DescriptorSetLayout>,
    reserved: vk::DescriptorSetLayout,
}

pub struct Layouts {
    pub set_layouts: Registry<vk::DescriptorSetLayout, Arc<SetLayout>>,
    pub variable_counts: VariableCounts,
    /// The entries of each template for push descriptors.
    pub templates: Registry<vk::DescriptorUpdateTemplate, Arc<Template>>,
    pub limits: Limits,
    layouts: Registry<vk::PipelineLayout, Arc<Layout>>,
    destroyed: AtomicU64,
    /// The most sets that a layout with independent sets has had.
    longest_independent: AtomicUsize,
    padding: Result<Padding, Error>,
    descriptor_heaps: bool,
    device: Arc<ash::Device>,
}

/// A template for push descriptors.
pub struct Template {
    pub point: vk::PipelineBindPoint,
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
}

impl Layouts {
    pub fn new(
        device: &Arc<ash::Device>,
        limits: Limits,
        runtime: &Result<Arc<Runtime>, Error>,
        descriptor_heaps: bool,
    ) -> Self {
        let padding = runtime.clone().and_then(|runtime| {
            // SAFETY: an empty description is valid.
            let empty = unsafe { device.create_descriptor_set_layout(&Default::default(), None) };
            Ok(Padding {
                empty: empty
                    .map_err(|result| Error::Vulkan("vkCreateDescriptorSetLayout", result))?,
                index: runtime.index_layout(),
                reserved: runtime.set_layout(),
            })
        });
        Self {
            set_layouts: Registry::new(),
            variable_counts: VariableCounts::default(),
            templates: Registry::new(),
            limits,
            layouts: Registry::new(),
            destroyed: AtomicU64::new(0),
            longest_independent: AtomicUsize::new(0),
            padding,
            descriptor_heaps,
            device: Arc::clone(device),
        }
    }

    pub fn get(&self, handle: vk::PipelineLayout) -> Option<Arc<Layout>> {
        self.layouts.get(handle)
    }

    pub fn add(&self, handle: vk::PipelineLayout, layout: Layout) {
        self.layouts.insert(handle, Arc::new(layout));
    }

    pub fn remove(&self, handle: vk::PipelineLayout) {
        self.destroyed.fetch_add(1, Relaxed);
        self.layouts.remove(handle);
    }

    /// While this stays the same, so does what each handle means.
    pub fn generation(&self) -> u64 {
        self.destroyed.load(Relaxed)
    }

    /// Describes a layout and makes its twin.
    ///
    /// # Safety
    /// `info` is valid.
    pub unsafe fn describe(&self, info: &vk::PipelineLayoutCreateInfo<'_>) -> Layout {
        // SAFETY: the caller's promise. The extended list fits the device's limits.
        unsafe {
            let create = |info| self.device.create_pipeline_layout(&info, None);
            let handles = array(info.p_set_layouts, info.set_layout_count);
            let (mut gapped_twin, mut has_index_set) = (None, false);
            let extended = self.extend(handles).and_then(|sets| {
                let index = self.padding.as_ref().ok().and_then(|padding| padding.index);
                has_index_set = index.is_some_and(|index| sets.contains(&index));
                let failed =
                    |result| Unchecked::from(Error::Vulkan("vkCreatePipelineLayout", result));
                let create = |sets: &[_]| {
                    self.device
                        .create_pipeline_layout(&info.set_layouts(sets), None)
                };
                if info
                    .flags
                    .contains(vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT)
                {
                    self.longest_independent.fetch_max(handles.len(), Relaxed);
                    let mut gapped = sets.clone();
                    let end = sets.len() - 1 - usize::from(has_index_set);
                    gapped[handles.len()..end].fill(vk::DescriptorSetLayout::null());
                    gapped_twin = Some(create(&gapped).map_err(failed)?);
                }
                create(&sets).map_err(failed)
            });
            let ranges = array(info.p_push_constant_ranges, info.push_constant_range_count);
            let ranges = ranges
                .iter()
                .map(|range| (range.stage_flags, range.offset, range.size));
            let mut so_far = FxBuildHasher.hash_one((info.flags, ranges.collect::<Vec<_>>()));
            let sets = handles.iter().map(|&handle| {
                let layout = self.set_layouts.get(handle).unwrap_or_default();
                so_far = FxBuildHasher.hash_one((so_far, layout.identity));
                let compatibility = Compatibility(so_far);
                LayoutSet {
                    layout,
                    compatibility,
                }
            });
            Layout {
                sets: sets.collect(),
                twin: extended
                    .clone()
                    .or_else(|_| create(*info))
                    .unwrap_or_default(),
                gapped_twin,
                has_gaps: handles.contains(&vk::DescriptorSetLayout::null()),
                has_index_set: has_index_set && extended.is_ok(),
                extended: extended.map(drop),
                device: Arc::clone(&self.device),
            }
        }
    }

    /// The twin for a library with one half of a pipeline's shaders, if not the usual one.
    ///
    /// Where the other half has a set, this one's padding must be null (VUID 06616), but the two
    /// may not both be null (06681). So the half that looks the longer takes empty sets.
    pub fn gapped_twin_for(
        &self,
        layout: &Layout,
        is_fragment: bool,
    ) -> Option<vk::PipelineLayout> {
        let is_longest = layout.sets.len() == self.longest_independent.load(Relaxed);
        layout
            .gapped_twin
            .filter(|_| !(is_longest && (is_fragment || layout.has_gaps)))
    }

    /// `handles`, padding, an index set where the driver needs one and it fits, and the reserved set.
    pub fn extend(
        &self,
        handles: &[vk::DescriptorSetLayout],
    ) -> Result<Vec<vk::DescriptorSetLayout>, Unchecked> {
        let padding = self.padding.as_ref().map_err(|&error| error)?;
        let sets: Vec<_> = handles
            .iter()
            .filter_map(|&handle| self.set_layouts.get(handle))
            .collect();
        let mut sets: Vec<_> = sets.iter().map(Arc::as_ref).collect();
        let reserved = self.limits.reserved_set() as usize;
        if sets
            .iter()
            .any(|set| set.flags.contains(SetFlags::DESCRIPTOR_BUFFER_EXT))
        {
            return Err(Unchecked::DescriptorBuffers);
        }
        // Binding a set unbinds the heaps, which only an application that binds sets expects.
        if self.descriptor_heaps && sets.iter().all(|set| set.bindings.is_empty()) {
            return Err(Unchecked::DescriptorHeaps);
        }
        if handles.len() > reserved {
            return Err(Unchecked::NoFreeSet);
        }
        if !self.limits.have_room(&sets) {
            return Err(Unchecked::NoFreeDescriptors);
        }

        let mut extended = handles.to_vec();
        extended.resize(reserved, padding.empty);
        let index_set = SetLayout::of_index_set();
        sets.push(&index_set);
        let index = padding.index.filter(|_| self.limits.have_room(&sets));
        if let (Some(index), Some(last)) = (index, extended[handles.len()..].last_mut()) {
            *last = index;
        }
        extended.push(padding.reserved);
        Ok(extended)
    }
}

impl Drop for Layouts {
    fn drop(&mut self) {
        if let Ok(padding) = &self.padding {
            // SAFETY: no record outlives its device.
            unsafe {
                self.device
                    .destroy_descriptor_set_layout(padding.empty, None)
            };
        }
    }
}
