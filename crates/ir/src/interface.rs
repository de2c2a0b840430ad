//! What an entry point needs from a pipeline.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Dim, Op, StorageClass};

use crate::{EntryPoint, Id, ImageType, Instruction, Module, Scalar, Section, Type};

/// The type of descriptor that a variable needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ResourceKind {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
    AccelerationStructure,
}

/// A variable that is bound to a descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// The variable.
    pub variable: Id,
    /// Its name, or else its block's.
    pub name: Option<String>,
    /// Its descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// Its descriptor type.
    pub kind: ResourceKind,
    /// The number of descriptors, or `None` for a runtime-sized array.
    pub count: Option<u32>,
    /// The type of one descriptor's contents.
    pub ty: Id,
    /// Its image type, if it is an image or texel buffer.
    pub image: Option<ImageType>,
}

impl Resource {
    /// Whether its declaration in `module` lets a shader write to it.
    pub fn is_writable(&self, module: &Module) -> bool {
        use ResourceKind::{StorageBuffer, StorageImage, StorageTexelBuffer};
        matches!(self.kind, StorageBuffer | StorageImage | StorageTexelBuffer)
            && module
                .decoration(self.variable, Decoration::NonWritable)
                .is_none()
            && module
                .member_decoration(self.ty, 0, Decoration::NonWritable)
                .is_none()
    }
}

/// A stage input or output that has a location, or one member of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageVariable {
    /// The variable.
    pub variable: Id,
    /// Its name.
    pub name: Option<String>,
    /// The locations that it covers.
    pub locations: Range<u32>,
    /// The scalar and component count of its vectors, unless it is a struct.
    pub components: Option<(Scalar, u32)>,
}

/// A specialization constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// The id that pipelines set it by.
    pub id: u32,
    /// Its name.
    pub name: Option<String>,
    /// Its type.
    pub scalar: Scalar,
}

/// What an entry point needs from a pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// The descriptors that it uses, by set and binding. Aliases appear once each.
    pub resources: Vec<Resource>,
    /// Its inputs, by location.
    pub inputs: Vec<StageVariable>,
    /// Its outputs, by location.
    pub outputs: Vec<StageVariable>,
    /// The end of its push constants.
    pub push_constant_bytes: u32,
    /// Its workgroup size, if its stage has one.
    pub workgroup_size: Option<[u32; 3]>,
    /// The most workgroup memory that its variables can take.
    pub shared_bytes: u64,
    /// The module's specialization constants.
    pub spec_constants: Vec<SpecConstant>,
}

impl Interface {
    /// The interface with each specialization constant at its default.
    pub fn of(module: &Module, entry: &EntryPoint) -> Self {
        Self::specialized(module, entry, &[])
    }

    /// The interface where `overrides` holds specialization ids with their bits.
    pub fn specialized(module: &Module, entry: &EntryPoint, overrides: &[(u32, u64)]) -> Self {
        let value = module.specialize(overrides);
        let size = module.workgroup_size(entry, &value);
        let mut interface = Self {
            workgroup_size: size.map(|size| size.map(|part| part.unwrap_or(1))),
            spec_constants: module
                .section(Section::Globals)
                .filter_map(|def| spec_constant(module, def))
                .collect(),
            ..Self::default()
        };
        for variable in module.used_variables(entry) {
            let Some((class, ty)) = module.variable_type(variable) else {
                continue;
            };
            match class {
                StorageClass::Input => interface
                    .inputs
                    .extend(module.stage_variables(variable, &value)),
                StorageClass::Output => interface
                    .outputs
                    .extend(module.stage_variables(variable, &value)),
                StorageClass::PushConstant => {
                    let end = module
                        .extent(ty.into(), &value)
                        .and_then(|end| u32::try_from(end).ok());
                    interface.push_constant_bytes =
                        interface.push_constant_bytes.max(end.unwrap_or(0));
                }
                StorageClass::Workgroup => interface.add_shared(module, ty, &value),
                _ => interface
                    .resources
                    .extend(module.resource(variable, &value)),
            }
        }
        interface
            .resources
            .sort_by_key(|resource| (resource.set, resource.binding));
        interface.inputs.sort_by_key(|input| input.locations.start);
        interface
            .outputs
            .sort_by_key(|output| output.locations.start);
        interface
    }

    fn add_shared(&mut self, module: &Module, ty: Id, value: &impl Fn(Id) -> Option<u64>) {
        if module.decoration(ty, Decoration::Block).is_some() {
            // Explicitly laid out blocks all alias one another.
            self.shared_bytes = self
                .shared_bytes
                .max(module.extent(ty.into(), value).unwrap_or(0));
        } else if let Some((size, align)) = module.natural_size(ty, value) {
            let start = self.shared_bytes.checked_next_multiple_of(align);
            self.shared_bytes = start.map_or(u64::MAX, |start| start.saturating_add(size));
        }
    }
}

impl Module {
    /// The global variables that an entry point lists or that its functions use.
    pub fn used_variables(&self, entry: &EntryPoint) -> Vec<Id> {
        let globals = self
            .section(Section::Globals)
            .filter_map(Instruction::result);
        let globals: Vec<_> = globals
            .filter(|&id| self.variable_type(id).is_some())
            .collect();
        let mut unused: FxHashSet<_> = globals.iter().copied().collect();
        entry.interface.iter().for_each(|id| _ = unused.remove(id));
        if self.version() < (1, 4) {
            for inst in self
                .reachable(entry.function)
                .into_iter()
                .flat_map(|function| self.body(function))
            {
                if inst.ids_from(0).any(|id| unused.contains(&id)) && !self.is_debug(inst.inst()) {
                    inst.id_operands()
                        .for_each(|index| _ = unused.remove(&inst.id(index)));
                }
            }
        }
        globals
            .into_iter()
            .filter(|id| !unused.contains(id))
            .collect()
    }

    /// The storage class of a variable, and the type of its contents.
    pub fn variable_type(&self, variable: Id) -> Option<(StorageClass, Id)> {
        let def = self.def(variable)?;
        match def.op() {
            Op::Variable => self.pointee_of(variable),
            Op::UntypedVariableKHR => Some((StorageClass::from_u32(def.literal(0))?, def.id(1))),
            _ => None,
        }
    }

    /// The descriptor that `variable` is bound to, with its array length from `value`.
    pub(crate) fn resource(
        &self,
        variable: Id,
        value: &impl Fn(Id) -> Option<u64>,
    ) -> Option<Resource> {
        let (class, whole) = self.variable_type(variable)?;
        let (ty, count) = match self.ty(whole) {
            Type::Array { element, length } => {
                (element, Some(value(length).map_or(1, |count| count as u32)))
            }
            Type::RuntimeArray { element } => (element, None),
            _ => (whole, Some(1)),
        };
        let (shape, combined) = match self.ty(ty) {
            Type::SampledImage { image } => (self.ty(image), true),
            shape => (shape, false),
        };
        let kind = match (class, shape) {
            (StorageClass::StorageBuffer, _) => ResourceKind::StorageBuffer,
            (StorageClass::Uniform, _)
                if self.decoration(ty, Decoration::BufferBlock).is_some() =>
            {
                ResourceKind::StorageBuffer
            }
            (StorageClass::Uniform, _) => ResourceKind::UniformBuffer,
            (_, Type::Sampler) => ResourceKind::Sampler,
            (_, Type::AccelerationStructure) => ResourceKind::AccelerationStructure,
            (_, Type::Image(image)) => match (image.dim, image.storage) {
                (Dim::DimSubpassData, _) => ResourceKind::InputAttachment,
                (Dim::DimBuffer, true) => ResourceKind::StorageTexelBuffer,
                (Dim::DimBuffer, false) => ResourceKind::UniformTexelBuffer,
                (_, true) => ResourceKind::StorageImage,
                _ if combined => ResourceKind::CombinedImageSampler,
                _ => ResourceKind::SampledImage,
            },
            _ => return None,
        };
        Some(Resource {
            variable,
            name: self.name(variable).or_else(|| self.name(ty)),
            set: self.decoration_value(variable, Decoration::DescriptorSet)?,
            binding: self.decoration_value(variable, Decoration::Binding)?,
            kind,
            count,
            ty,
            image: if let Type::Image(image) = shape {
                Some(image)
            } else {
                None
            },
        })
    }

    /// The locations of an input or output, with array lengths from `value`. A struct gives each of
    /// its members, since they can have locations of their own.
    #[doc(hidden)]
    pub fn stage_variables(
        &self,
        variable: Id,
        value: &impl Fn(Id) -> Option<u64>,
    ) -> Vec<StageVariable> {
        let whole = self.variable_type(variable).unzip().1.unwrap_or_default();
        let parts = match self.ty(whole) {
            Type::Struct { members } => members,
            _ => &[whole.0],
        };
        let mut next = self.decoration_value(variable, Decoration::Location);
        let mut known = FxHashMap::default();
        let part = |(&ty, member)| {
            let own = self.member_decoration(whole, member, Decoration::Location);
            let first = own.and_then(|own| own.first().copied()).or(next)?;
            let (count, components) = self.locations_of(Id(ty), value, &mut known);
            next = Some(first.saturating_add(count));
            Some(StageVariable {
                variable,
                name: self
                    .member_name(whole, member)
                    .or_else(|| self.name(variable)),
                locations: first..next?,
                components,
            })
        };
        parts.iter().zip(0..).filter_map(part).collect()
    }

    /// How many locations a type covers, and what its vectors hold.
    fn locations_of(
        &self,
        ty: Id,
        value: &impl Fn(Id) -> Option<u64>,
        known: &mut FxHashMap<Id, u32>,
    ) -> (u32, Option<(Scalar, u32)>) {
        let (part, parts) = match self.ty(ty) {
            Type::Array { element, length } => {
                (element, value(length).map_or(1, |length| length as u32))
            }
            Type::Matrix { column, count } => (column, count),
            Type::Struct { members } => {
                let count = known.get(&ty).copied().unwrap_or_else(|| {
                    let counts = members
                        .iter()
                        .map(|&member| self.locations_of(Id(member), value, known).0);
                    counts.fold(0, u32::saturating_add)
                });
                known.insert(ty, count);
                return (count, None);
            }
            _ => {
                let components = self.components(ty);
                let is_wide =
                    components.is_some_and(|(scalar, count)| scalar.width() == 64 && count > 2);
                return (1 + u32::from(is_wide), components);
            }
        };
        let (count, components) = self.locations_of(part, value, known);
        (count.saturating_mul(parts), components)
    }
}

fn spec_constant(module: &Module, def: Instruction<'_>) -> Option<SpecConstant> {
    let constant = def.result()?;
    let id = module.decoration_value(constant, Decoration::SpecId)?;
    Some(SpecConstant {
        id,
        name: module.name(constant),
        scalar: module.scalar_of(constant)?,
    })
}
