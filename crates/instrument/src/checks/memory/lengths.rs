//! Measures a storage buffer's bound range.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Inst, Linker, Module, Type,
    spirv::{Decoration, Op, StorageClass},
};

use spv_instrument_report::Input;

use super::Use;
use crate::{
    Mapping, MappingSource,
    analysis::Path,
    emit::{At, Context},
    mapping::has_read_only_members,
};

/// `OpArrayLength` sees only a block's trailing array, in whole elements. So the rest is measured
/// through a second variable at the same binding that holds nothing but an array of scalars.
#[derive(Default)]
pub(super) struct Lengths {
    /// By the user's variable and the scalar type.
    aliases: FxHashMap<(Id, Id), Id>,
    /// By the scalar type, and whether the block is read-only.
    blocks: FxHashMap<(Id, bool), Id>,
    /// The latest length of each variable, with the instruction before which it was measured.
    measured: FxHashMap<Id, (Inst, Id)>,
}

impl Lengths {
    /// The whole scalars of type `unit` in the range. `descriptor` indexes a descriptor array.
    pub fn scalars(
        &mut self,
        at: &mut At<'_, '_>,
        used: Use<'_, '_>,
        descriptor: Option<Id>,
        unit: Id,
    ) -> Id {
        if let Some(source) = mapping(at, used.path) {
            return self.mapped_scalars(at, used, source, unit);
        }
        // Heap mappings choose by `NonWritable`, so the alias must have it where the user's block does.
        let is_read_only = has_read_only_members(at.input, used.path.block(at.input));
        let block = *self
            .blocks
            .entry((unit, is_read_only))
            .or_insert_with(|| add_block(&mut at.module, unit, is_read_only));
        if let Some(buffer) = used.path.heap_buffer {
            let ty = at.module.pointer_type(StorageClass::StorageBuffer, block);
            let descriptor = at.input.get(buffer).id(0);
            let pointer = at.value(Op::BufferPointerEXT, ty, &[descriptor]);
            return guarded_length(at, used, pointer, 0);
        }
        let alias = *self
            .aliases
            .entry((used.path.root, unit))
            .or_insert_with(|| add_alias(&mut at.module, used.path, block));
        let pointer = select(at, used.path, alias, block, descriptor);
        self.measure(at, used, pointer, 0)
    }

    /// A buffer that is mapped by address has no range, so it reaches to the end of its `VkBuffer`.
    fn mapped_scalars(
        &mut self,
        at: &mut At<'_, '_>,
        used: Use<'_, '_>,
        source: MappingSource,
        unit: Id,
    ) -> Id {
        let (root, uint) = (used.path.root, at.module.uint_type());
        let earlier = self
            .measured
            .get(&root)
            .filter(|(earlier, _)| at.program.ranges.precedes(*earlier, used.inst));
        let bytes = earlier.map(|&(_, bytes)| bytes).unwrap_or_else(|| {
            let (set, binding) = used.path.binding(at.input).unwrap_or_default();
            let halves = [false, true]
                .map(|high| at.read_input(Input::MappedAddress { set, binding, high }));
            let pair = at.module.vector_type(uint, 2);
            let mut address = at.value(Op::CompositeConstruct, pair, &halves);
            if source == MappingSource::IndirectAddress {
                address = at.call_helper("address_at", &[address]);
            }
            let bytes = at.call_helper("bytes_after", &[address]);
            self.measured.insert(root, (used.inst, bytes));
            bytes
        });
        let unit = scalar_bytes(&at.module, unit);
        let unit = at.uint(unit);
        at.number(Op::UDiv, &[bytes, unit])
    }

    /// The elements of the block's own trailing array, which is its `member`.
    pub fn elements(
        &mut self,
        at: &mut At<'_, '_>,
        used: Use<'_, '_>,
        descriptor: Option<Id>,
        block: Id,
        member: u32,
    ) -> Id {
        let pointer = select(at, used.path, used.path.root, block, descriptor);
        self.measure(at, used, pointer, member)
    }

    /// Not every driver merges equal queries or takes one out of a loop.
    fn measure(&mut self, at: &mut At<'_, '_>, used: Use<'_, '_>, block: Id, member: u32) -> Id {
        if used.path.descriptor().is_some() {
            return guarded_length(at, used, block, member);
        }
        let ranges = &at.program.ranges;
        if let Some(&(earlier, length)) = self.measured.get(&block)
            && ranges.precedes(earlier, used.inst)
        {
            return length;
        }
        // Any other descriptor may be touched only where the shader touches it.
        let is_valid = |binding| at.options.valid_buffers.contains(&binding);
        let may_hoist = used.path.binding(at.input).is_some_and(is_valid);
        let place = if may_hoist {
            ranges.ahead_of(used.inst)
        } else {
            used.inst
        };
        let length = array_length(&mut at.before(place), block, member);
        self.measured.insert(block, (place, length));
        length
    }
}

/// An element of a descriptor array is measured only if the access reaches it.
fn guarded_length(at: &mut At<'_, '_>, used: Use<'_, '_>, block: Id, member: u32) -> Id {
    let (is_reached, nothing) = (at.valid_so_far(used.inst), at.uint(0));
    match at.module.constant(is_reached) {
        Some(_) => array_length(at, block, member),
        None => at.when_value(is_reached, nothing, |at| array_length(at, block, member)),
    }
}

fn array_length(at: &mut At<'_, '_>, block: Id, member: u32) -> Id {
    let uint = at.module.uint_type();
    at.cursor()
        .value_of_words(Op::ArrayLength, uint, &[block.0, member])
}

/// A pointer to one block of `variable`, as non-uniform as the user's own.
fn select(at: &mut At<'_, '_>, path: &Path, variable: Id, block: Id, descriptor: Option<Id>) -> Id {
    let Some((index, (class, _))) = descriptor.zip(at.module.variable_type(variable)) else {
        return variable;
    };
    let ty = at.module.pointer_type(class, block);
    let pointer = at.value(Op::AccessChain, ty, &[variable, index]);
    if is_non_uniform(at.input, path) {
        at.module.decorate(pointer, Decoration::NonUniform, &[]);
    }
    pointer
}

/// Compilers decorate the index, the pointer or both.
pub(super) fn is_non_uniform(module: &Module, path: &Path) -> bool {
    let ids = path
        .steps
        .iter()
        .flat_map(|step| [Some(step.index), module.get(step.chain).result()]);
    path.descriptor().is_some()
        && ids
            .flatten()
            .any(|id| module.decoration(id, Decoration::NonUniform).is_some())
}

/// How a heap mapping binds the path's buffer, if it does so without a descriptor.
pub(super) fn mapping(context: &Context<'_>, path: &Path) -> Option<MappingSource> {
    Mapping::source_of(&context.options.mappings, context.input, path.root)
}

fn scalar_bytes(module: &Module, ty: Id) -> u32 {
    module
        .components(ty)
        .map_or(4, |(scalar, _)| (scalar.width() / 8).max(1))
}

fn add_block(module: &mut Module, unit: Id, is_read_only: bool) -> Id {
    let stride = scalar_bytes(module, unit);
    let array = module.add_global(Op::TypeRuntimeArray, None, &[unit.0]);
    module.decorate(array, Decoration::ArrayStride, &[stride]);
    let block = module.add_global(Op::TypeStruct, None, &[array.0]);
    module.decorate(block, Decoration::Block, &[]);
    module.decorate_member(block, 0, Decoration::Offset, &[0]);
    if is_read_only {
        module.decorate_member(block, 0, Decoration::NonWritable, &[]);
    }
    block
}

fn add_alias(module: &mut Module, path: &Path, block: Id) -> Id {
    let ty = match path.descriptor().map(|step| module.ty(step.container)) {
        Some(Type::Array { length, .. }) => {
            module.add_global(Op::TypeArray, None, &[block.0, length.0])
        }
        Some(_) => module.add_global(Op::TypeRuntimeArray, None, &[block.0]),
        None => block,
    };
    let (set, binding) = path.binding(module).unwrap_or_default();
    let alias = module.add_variable(StorageClass::StorageBuffer, ty, None);
    module.decorate(alias, Decoration::DescriptorSet, &[set]);
    module.decorate(alias, Decoration::Binding, &[binding]);
    if module
        .decoration(path.root, Decoration::NonWritable)
        .is_some()
    {
        module.decorate(alias, Decoration::NonWritable, &[]);
    }
    module.set_name(alias, &format!("{}range", Linker::PREFIX));
    alias
}
