//! Matches a step's bindings to what its shaders declare.

use std::cmp::Reverse;

use ash::vk::{
    self, DescriptorBindingFlags as Flags, DescriptorType, FormatFeatureFlags as Features,
};
use spv_instrument_ir::spirv::Dim;
use spv_instrument_ir::{self as ir, ResourceKind};
use spv_instrument_report::Format;

use super::{Declared, Planner, Shader};
use crate::error::{Place, Result, Stop, ensure};
use crate::scalar::Class;
use crate::scenario::{
    Binding, BufferRange, Descriptor, ImageRange, Resource, Sampler, State, Step, StructureId,
};
use crate::stages;

pub(crate) struct LayoutBinding {
    pub set: u32,
    pub binding: u32,
    pub ty: DescriptorType,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
    pub flags: Flags,
    /// What the scenario gives for each element that is written, and what that comes to.
    pub descriptors: Vec<(Descriptor, Bound)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Bound {
    Buffer {
        range: BufferRange,
        dynamic_offset: u32,
    },
    Texels {
        range: BufferRange,
        format: vk::Format,
    },
    Image {
        view: Option<(ImageRange, vk::ImageViewType)>,
        sampler: Option<Sampler>,
    },
    Structure(StructureId),
    Null,
}

impl LayoutBinding {
    /// How many descriptors the set has here.
    pub fn length(&self) -> u32 {
        if self.flags.contains(Flags::VARIABLE_DESCRIPTOR_COUNT) {
            self.descriptors
                .last()
                .map_or(0, |(last, _)| last.element + 1)
        } else {
            self.count
        }
    }

    fn is_dynamic(&self) -> bool {
        matches!(
            self.ty,
            DescriptorType::STORAGE_BUFFER_DYNAMIC | DescriptorType::UNIFORM_BUFFER_DYNAMIC
        )
    }

    pub fn dynamic_offsets(&self) -> impl Iterator<Item = u32> {
        let count = if self.is_dynamic() { self.count } else { 0 };
        (0..count).map(|element| {
            match self
                .descriptors
                .binary_search_by_key(&element, |(given, _)| given.element)
                .map(|index| self.descriptors[index].1)
            {
                Ok(Bound::Buffer { dynamic_offset, .. }) => dynamic_offset,
                _ => 0,
            }
        })
    }
}

impl Planner<'_> {
    /// Bindings that no shader uses are left out, as a compiler may have removed their variables.
    pub(super) fn bindings(
        &mut self,
        step: &Step,
        shaders: &[Shader],
    ) -> Result<Vec<LayoutBinding>> {
        let parts = shaders.iter().map(|shader| {
            (
                shader.name.as_str(),
                shader.stage,
                &*shader.loaded.module,
                &shader.interface,
            )
        });
        let mut bindings = Vec::<LayoutBinding>::new();
        for declared in Declared::gather(parts, step.place)? {
            let ir::Resource { set, binding, .. } = declared.resource;
            let given = step
                .bindings
                .iter()
                .find(|given| (given.set, given.binding) == (set, binding));
            let given = given.ok_or_else(|| {
                step.place
                    .mistake(format!("a binding is missing: {declared}"))
            })?;
            let follows_variable = bindings.last().is_some_and(|last| {
                last.set == set && last.flags.contains(Flags::VARIABLE_DESCRIPTOR_COUNT)
            });
            ensure!(
                !follows_variable,
                given.place,
                "no binding can come after one with `variable_count` in its set"
            );
            bindings.push(self.binding(&declared, given)?);
        }
        self.check_counts(&bindings, shaders)?;
        Ok(bindings)
    }

    fn check_counts(&self, bindings: &[LayoutBinding], shaders: &[Shader]) -> Result<()> {
        use DescriptorType as Type;
        let limits = &self.adapter.limits;
        #[rustfmt::skip]
        let kinds: [(&str, u32, &[Type]); 5] = [
            ("uniform buffers", limits.max_per_stage_descriptor_uniform_buffers, &[Type::UNIFORM_BUFFER, Type::UNIFORM_BUFFER_DYNAMIC]),
            ("storage buffers", limits.max_per_stage_descriptor_storage_buffers, &[Type::STORAGE_BUFFER, Type::STORAGE_BUFFER_DYNAMIC]),
            ("samplers", limits.max_per_stage_descriptor_samplers, &[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER]),
            ("sampled images", limits.max_per_stage_descriptor_sampled_images, &[Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER, Type::UNIFORM_TEXEL_BUFFER]),
            ("storage images", limits.max_per_stage_descriptor_storage_images, &[Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER]),
        ];
        for (shader, (name, most, types)) in shaders
            .iter()
            .flat_map(|shader| kinds.map(|kind| (shader, kind)))
        {
            let counted = bindings.iter().filter(|each| {
                types.contains(&each.ty) && each.stages.contains(stages::names(shader.stage).flag)
            });
            let count = counted.fold(0, |sum, each| each.count.saturating_add(sum));
            if count > most {
                return Err(Stop::Lacks(format!(
                    "{count} {name} in one stage (its limit is {most})"
                )));
            }
        }
        Ok(())
    }

    fn binding(&mut self, declared: &Declared, given: &Binding) -> Result<LayoutBinding> {
        let (written, sized) = (
            given.descriptors.last().map_or(0, |last| last.element + 1),
            declared.resource.count,
        );
        let has_faults = given.descriptors.len() < written as usize
            || given
                .descriptors
                .iter()
                .any(|each| matches!(each.state, State::Destroyed | State::Unfit));
        let count = given.count.unwrap_or(written.max(sized.unwrap_or(0)));
        if let Some(sized) = sized {
            let is_enough = count >= sized
                && (written >= sized || given.partially_bound || given.variable_count);
            ensure!(
                is_enough,
                given.place,
                "{declared} with {sized} elements, but there are {written}; give them all, or set `partially_bound = true`"
            );
        }
        let mut flags = Flags::empty();
        if given.variable_count {
            flags |= Flags::VARIABLE_DESCRIPTOR_COUNT;
            self.needs.add("descriptorBindingVariableDescriptorCount");
        }
        if given.partially_bound || has_faults || (written < count && !given.variable_count) {
            flags |= Flags::PARTIALLY_BOUND;
            self.needs.add("descriptorBindingPartiallyBound");
        }
        let is_dynamic = |each: &Descriptor| {
            matches!(
                each.resource,
                Some(Resource::Buffer {
                    dynamic_offset: Some(_),
                    ..
                })
            )
        };
        let is_dynamic = given.descriptors.iter().any(is_dynamic);
        ensure!(
            !(is_dynamic && given.variable_count),
            given.place,
            "`dynamic_offset` cannot go with `variable_count`"
        );
        let ty = match (declared.resource.kind, is_dynamic) {
            (ResourceKind::UniformBuffer, true) => DescriptorType::UNIFORM_BUFFER_DYNAMIC,
            (ResourceKind::StorageBuffer, true) => DescriptorType::STORAGE_BUFFER_DYNAMIC,
            (_, true) => {
                return Err(given
                    .place
                    .mistake(format!("{declared}, which takes no `dynamic_offset`")));
            }
            (ResourceKind::UniformBuffer, _) => DescriptorType::UNIFORM_BUFFER,
            (ResourceKind::StorageBuffer, _) => DescriptorType::STORAGE_BUFFER,
            (ResourceKind::UniformTexelBuffer, _) => DescriptorType::UNIFORM_TEXEL_BUFFER,
            (ResourceKind::StorageTexelBuffer, _) => DescriptorType::STORAGE_TEXEL_BUFFER,
            (ResourceKind::Sampler, _) => DescriptorType::SAMPLER,
            (ResourceKind::CombinedImageSampler, _) => DescriptorType::COMBINED_IMAGE_SAMPLER,
            (ResourceKind::SampledImage, _) => DescriptorType::SAMPLED_IMAGE,
            (ResourceKind::StorageImage, _) => DescriptorType::STORAGE_IMAGE,
            (ResourceKind::AccelerationStructure, _) => DescriptorType::ACCELERATION_STRUCTURE_KHR,
            _ => {
                return Err(given.place.mistake(format!(
                    "{declared}, which scenarios cannot bind; sample the image instead"
                )));
            }
        };
        let descriptors = given
            .descriptors
            .iter()
            .map(|descriptor| Ok((*descriptor, self.bound(declared, descriptor)?)))
            .collect::<Result<_>>()?;
        Ok(LayoutBinding {
            set: given.set,
            binding: given.binding,
            ty,
            count,
            stages: declared.stages,
            flags,
            descriptors,
        })
    }

    fn bound(&mut self, declared: &Declared, given: &Descriptor) -> Result<Bound> {
        use ResourceKind::*;
        let (kind, place) = (declared.resource.kind, given.place);
        Ok(match (kind, given.resource) {
            _ if given.state == State::Null => {
                ensure!(
                    !matches!(kind, Sampler | AccelerationStructure),
                    place,
                    "{declared}, which cannot be null"
                );
                self.needs.add("nullDescriptor");
                Bound::Null
            }
            (
                UniformBuffer | StorageBuffer,
                Some(Resource::Buffer {
                    range,
                    dynamic_offset,
                    format,
                }),
            ) => {
                ensure!(
                    format.is_none(),
                    place,
                    "{declared}, which takes no `format`"
                );
                self.buffer(
                    kind == UniformBuffer,
                    range,
                    dynamic_offset.unwrap_or(0),
                    place,
                )?
            }
            (
                UniformTexelBuffer | StorageTexelBuffer,
                Some(Resource::Buffer { range, format, .. }),
            ) => {
                let mut fitting = declared
                    .aliases
                    .iter()
                    .filter_map(|alias| self.texels(alias, range, format, place).ok());
                self.texels(declared, range, format, place)
                    .or_else(|mistake| fitting.next().ok_or(mistake))?
            }
            (CombinedImageSampler | SampledImage | StorageImage, Some(Resource::Image(range))) => {
                let sampler =
                    (kind == CombinedImageSampler).then(|| given.sampler.unwrap_or_default());
                Bound::Image {
                    view: Some(if given.state == State::Unfit {
                        self.unfit_view(kind, range, given)?
                    } else {
                        self.best_view(declared, range, given)?
                    }),
                    sampler,
                }
            }
            (Sampler, None) => Bound::Image {
                view: None,
                sampler: given.sampler,
            },
            (AccelerationStructure, Some(Resource::Structure(id))) => Bound::Structure(id),
            _ => return Err(place.mistake(format!("{declared}, which this is not"))),
        })
    }

    fn buffer(
        &self,
        is_uniform: bool,
        range: BufferRange,
        dynamic_offset: u32,
        place: Place,
    ) -> Result<Bound> {
        let limits = &self.adapter.limits;
        let (alignment, most) = match is_uniform {
            true => (
                limits.min_uniform_buffer_offset_alignment,
                limits.max_uniform_buffer_range,
            ),
            false => (
                limits.min_storage_buffer_offset_alignment,
                limits.max_storage_buffer_range,
            ),
        };
        check_alignment(range.offset | u64::from(dynamic_offset), alignment, place)?;
        if range.size > most.into() {
            return Err(Stop::Lacks(format!(
                "buffer ranges of {} bytes (its limit is {most})",
                range.size
            )));
        }
        Ok(Bound::Buffer {
            range,
            dynamic_offset,
        })
    }

    fn texels(
        &self,
        declared: &Declared,
        mut range: BufferRange,
        given: Option<Format>,
        place: Place,
    ) -> Result<Bound> {
        let format = given
            .or(declared.format())
            .ok_or_else(|| place.mistake(format!("{declared}, which needs a `format`")))?;
        check_format(
            declared,
            format,
            crate::texel::Texel::of(format).map(|texel| texel.class()),
            place,
        )?;
        check_alignment(
            range.offset,
            self.adapter.limits.min_texel_buffer_offset_alignment,
            place,
        )?;
        let bytes = u64::from(format.size().unwrap_or(1));
        range.size -= range.size % bytes;
        ensure!(
            range.size > 0,
            place,
            "this range holds no whole {format} texel"
        );
        let is_storage = declared.resource.kind == ResourceKind::StorageTexelBuffer;
        let wanted = if is_storage {
            Features::STORAGE_TEXEL_BUFFER
        } else {
            Features::UNIFORM_TEXEL_BUFFER
        };
        let (raw, texels) = (vk::Format::from_raw(format.0 as i32), range.size / bytes);
        if !self
            .adapter
            .format_properties(raw)
            .buffer_features
            .contains(wanted)
            || texels > self.adapter.limits.max_texel_buffer_elements.into()
        {
            return Err(Stop::Lacks(format!(
                "texel buffers of {texels} {format} texels"
            )));
        }
        Ok(Bound::Texels { range, format: raw })
    }

    /// The view that the scenario asks for, which needs to suit only the image.
    fn unfit_view(
        &mut self,
        kind: ResourceKind,
        mut range: ImageRange,
        given: &Descriptor,
    ) -> Result<(ImageRange, vk::ImageViewType)> {
        use vk::ImageViewType as View;
        let image = &self.objects[range.image];
        let ty = given.view.unwrap_or(View::from_raw(image.ty.as_raw()));
        let (dimensions, unit) = match ty {
            View::TYPE_1D | View::TYPE_1D_ARRAY => (vk::ImageType::TYPE_1D, 1),
            View::TYPE_3D => (vk::ImageType::TYPE_3D, 1),
            View::CUBE | View::CUBE_ARRAY => (vk::ImageType::TYPE_2D, 6),
            _ => (vk::ImageType::TYPE_2D, 1),
        };
        ensure!(
            dimensions == image.ty && (unit == 1 || image.can_be_cube() && range.layers >= unit),
            given.place,
            "the image can have no such `view`"
        );
        range.layers = if ty.as_raw() >= View::TYPE_1D_ARRAY.as_raw() {
            range.layers - range.layers % unit
        } else {
            unit
        };
        self.image_usage[range.image.0] |= if kind == ResourceKind::StorageImage {
            vk::ImageUsageFlags::STORAGE
        } else {
            vk::ImageUsageFlags::SAMPLED
        };
        Ok((range, ty))
    }

    /// The view for whichever of the binding's variables the image suits, by its layers or by the
    /// scenario's `view`.
    fn best_view(
        &mut self,
        declared: &Declared,
        range: ImageRange,
        given: &Descriptor,
    ) -> Result<(ImageRange, vk::ImageViewType)> {
        let mut views = Vec::new();
        let mut first_mistake = None;
        for variant in declared.variants() {
            match self.view(variant, range, given.place) {
                Ok(view) => views.push(view),
                Err(mistake) => first_mistake = first_mistake.or(Some(mistake)),
            }
        }
        if let Some(mistake) = first_mistake.filter(|_| views.is_empty()) {
            return Err(mistake);
        }
        views.retain(|&(_, ty)| given.view.is_none_or(|wanted| wanted == ty));
        // The most layers, and of those the simplest type: Vulkan numbers them in that order.
        let best = views
            .into_iter()
            .min_by_key(|(range, ty)| (Reverse(range.layers), ty.as_raw()));
        best.ok_or_else(|| {
            given
                .place
                .mistake(format!("{declared}, but not with this `view`"))
        })
    }

    fn view(
        &mut self,
        declared: &Declared,
        mut range: ImageRange,
        place: Place,
    ) -> Result<(ImageRange, vk::ImageViewType)> {
        use vk::{ImageType as Type, ImageViewType as View};
        let image = &self.objects[range.image];
        let mismatch = |what: &str| place.mistake(format!("{declared}, which must be {what}"));
        let wanted = declared
            .resource
            .image
            .ok_or_else(|| mismatch("something else"))?;
        let (fits, what, [single, array], unit) = match wanted.dim {
            Dim::Dim1D => (
                image.ty == Type::TYPE_1D,
                "1D, with one number as its size",
                [View::TYPE_1D, View::TYPE_1D_ARRAY],
                1,
            ),
            Dim::Dim3D => (
                image.ty == Type::TYPE_3D,
                "3D, with three numbers as its size",
                [View::TYPE_3D; 2],
                1,
            ),
            Dim::DimCube => (
                image.can_be_cube() && range.layers >= 6,
                "a cube: square, with 6 layers",
                [View::CUBE, View::CUBE_ARRAY],
                6,
            ),
            _ => (
                image.ty == Type::TYPE_2D,
                "2D, with two numbers as its size",
                [View::TYPE_2D, View::TYPE_2D_ARRAY],
                1,
            ),
        };
        if !fits {
            return Err(mismatch(what));
        }
        if wanted.multisampled != (image.samples > 1) {
            return Err(mismatch(if wanted.multisampled {
                "multisampled"
            } else {
                "of one sample"
            }));
        }
        check_format(
            declared,
            image.texel.format,
            Some(image.texel.class()),
            place,
        )?;
        range.layers = if wanted.arrayed {
            range.layers - range.layers % unit
        } else {
            unit
        };
        if wanted.storage {
            range.levels = 1;
        }
        self.image_usage[range.image.0] |= if wanted.storage {
            vk::ImageUsageFlags::STORAGE
        } else {
            vk::ImageUsageFlags::SAMPLED
        };
        Ok((range, if wanted.arrayed { array } else { single }))
    }
}

fn check_format(
    declared: &Declared,
    format: Format,
    class: Option<Class>,
    place: Place,
) -> Result<()> {
    let wanted = declared.format().unwrap_or(format);
    ensure!(
        wanted == format,
        place,
        "{declared} of format {wanted}, but this one has {format}"
    );
    let agree = declared
        .class
        .zip(class)
        .is_none_or(|(wanted, class)| (wanted == Class::Float) == (class == Class::Float));
    ensure!(
        agree,
        place,
        "{declared} of {}, which {format} does not hold",
        if declared.class == Some(Class::Float) {
            "floats"
        } else {
            "integers"
        }
    );
    Ok(())
}

fn check_alignment(offset: u64, alignment: u64, place: Place) -> Result<()> {
    ensure!(
        offset.is_multiple_of(alignment.max(1)),
        place,
        "this device needs offsets that are multiples of {alignment}; multiples of 256 suit every device"
    );
    Ok(())
}
