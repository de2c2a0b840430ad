//! A step's pipeline layout and descriptor sets.

use ash::vk;

use super::{Resources, Scope, image};
use crate::error::Result;
use crate::plan::{Bound, LayoutBinding, StepPlan};
use crate::scenario::{BufferRange, State};

pub(super) struct Descriptors {
    pub layout: vk::PipelineLayout,
    /// The number, handle and dynamic offsets of each of the shaders' own sets.
    pub sets: Vec<(u32, vk::DescriptorSet, Vec<u32>)>,
}

impl Descriptors {
    pub fn new(
        scope: &Scope<'_>,
        resources: &Resources<'_>,
        planned: &StepPlan,
        reserved: Option<vk::DescriptorSetLayout>,
    ) -> Result<Self> {
        let numbers = planned
            .bindings
            .iter()
            .map(|binding| binding.set)
            .chain(planned.reserved_sets.iter().copied());
        let (mut layouts, mut sets) = (Vec::new(), Vec::new());
        for number in 0..numbers.max().map_or(0, |last| last + 1) {
            let bindings: Vec<_> = planned
                .bindings
                .iter()
                .filter(|binding| binding.set == number)
                .collect();
            let layout = match reserved.filter(|_| planned.reserved_sets.contains(&number)) {
                Some(reserved) => reserved,
                None => set_layout(scope, &bindings)?,
            };
            layouts.push(layout);
            if !bindings.is_empty() {
                let set = allocate(scope, layout, &bindings)?;
                bindings
                    .iter()
                    .try_for_each(|binding| write(scope, resources, set, binding))?;
                sets.push((
                    number,
                    set,
                    bindings
                        .iter()
                        .flat_map(|binding| binding.dynamic_offsets())
                        .collect(),
                ));
            }
        }
        let push = vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(planned.push_bytes);
        let push = Vec::from_iter((push.size > 0).then_some(push));
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(&push);
        // SAFETY: the plan kept the sets and the push constants within the device's limits.
        let layout = unsafe {
            scope.own(
                scope.device.create_pipeline_layout(&info, None)?,
                ash::Device::destroy_pipeline_layout,
            )
        };
        Ok(Self { layout, sets })
    }
}

fn set_layout(scope: &Scope<'_>, bindings: &[&LayoutBinding]) -> Result<vk::DescriptorSetLayout> {
    let describe = |binding: &&LayoutBinding| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding.binding)
            .descriptor_type(binding.ty)
            .descriptor_count(binding.count)
            .stage_flags(binding.stages)
    };
    let described: Vec<_> = bindings.iter().map(describe).collect();
    let flags: Vec<_> = bindings.iter().map(|binding| binding.flags).collect();
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info = vk::DescriptorSetLayoutCreateInfo::default()
        .bindings(&described)
        .push_next(&mut flags);
    // SAFETY: the plan gave each binding once, and asked for the features behind its flags.
    Ok(unsafe {
        scope.own(
            scope.device.create_descriptor_set_layout(&info, None)?,
            ash::Device::destroy_descriptor_set_layout,
        )
    })
}

fn allocate(
    scope: &Scope<'_>,
    layout: vk::DescriptorSetLayout,
    bindings: &[&LayoutBinding],
) -> Result<vk::DescriptorSet> {
    let sizes: Vec<_> = bindings
        .iter()
        .map(|binding| vk::DescriptorPoolSize {
            ty: binding.ty,
            descriptor_count: binding.count,
        })
        .collect();
    let info = vk::DescriptorPoolCreateInfo::default()
        .max_sets(1)
        .pool_sizes(&sizes);
    let counts = [bindings.last().map_or(0, |last| last.length())];
    let mut variable =
        vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&counts);
    let layouts = [layout];
    // SAFETY: the pool is made for this one set. Only the last binding can have a variable count.
    unsafe {
        let pool = scope.own(
            scope.device.create_descriptor_pool(&info, None)?,
            ash::Device::destroy_descriptor_pool,
        );
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts)
            .push_next(&mut variable);
        Ok(scope.device.allocate_descriptor_sets(&info)?[0])
    }
}

fn write(
    scope: &Scope<'_>,
    resources: &Resources<'_>,
    set: vk::DescriptorSet,
    binding: &LayoutBinding,
) -> Result<()> {
    let device = scope.device;
    // SAFETY: the plan matched each descriptor to its binding's type, and the set is not in use.
    let update =
        |write: vk::WriteDescriptorSet<'_>| unsafe { device.update_descriptor_sets(&[write], &[]) };
    for &(given, bound) in &binding.descriptors {
        // What this holds is destroyed as soon as the descriptor is written.
        let doomed = Scope::new(device);
        let (is_doomed, owner) = if given.state == State::Destroyed {
            (true, &doomed)
        } else {
            (false, scope)
        };
        let handle = |range: BufferRange| match is_doomed {
            true => resources.stand_in(owner, range),
            false => Ok(resources.handle(range.buffer)),
        };
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(binding.binding)
            .dst_array_element(given.element)
            .descriptor_type(binding.ty)
            .descriptor_count(1);
        match bound {
            Bound::Buffer {
                range,
                dynamic_offset,
            } => {
                let offset = range.offset - u64::from(dynamic_offset);
                update(write.buffer_info(&[vk::DescriptorBufferInfo {
                    buffer: handle(range)?,
                    offset,
                    range: range.size,
                }]));
            }
            Bound::Texels { range, format } => {
                let info = vk::BufferViewCreateInfo::default()
                    .buffer(handle(range)?)
                    .format(format)
                    .offset(range.offset)
                    .range(range.size);
                // SAFETY: the plan checked the format, and that the range is whole, aligned texels.
                let view = unsafe {
                    scope.own(
                        device.create_buffer_view(&info, None)?,
                        ash::Device::destroy_buffer_view,
                    )
                };
                update(write.texel_buffer_view(&[view]));
            }
            Bound::Image { view, sampler } => {
                let view = view.map(|(range, ty)| {
                    let image = resources.images[range.image.0];
                    image.view(owner, (range, image.spec.texel.aspect()), ty, given.swizzle)
                });
                let sampler = sampler.map(|sampler| image::sampler(scope, sampler));
                update(write.image_info(&[vk::DescriptorImageInfo {
                    sampler: sampler.transpose()?.unwrap_or_default(),
                    image_view: view.transpose()?.unwrap_or_default(),
                    image_layout: vk::ImageLayout::GENERAL,
                }]));
            }
            Bound::Null => {
                let sampler = image::sampler(scope, given.sampler.unwrap_or_default())?;
                let (images, buffers) = (
                    [vk::DescriptorImageInfo::default().sampler(sampler)],
                    [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)],
                );
                // The descriptor's type says which of the three counts.
                update(
                    write
                        .image_info(&images)
                        .buffer_info(&buffers)
                        .texel_buffer_view(&[vk::BufferView::null()]),
                );
            }
            Bound::Structure(id) => {
                let structures = [resources.structures[id.0]];
                let mut info = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                    .acceleration_structures(&structures);
                update(write.push_next(&mut info));
            }
        }
    }
    Ok(())
}
