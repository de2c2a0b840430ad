//! The words of workgroup memory that checks add, within what the device has left.

use spv_instrument_ir::{
    Id, Linker, Module, Section,
    spirv::{BuiltIn, Decoration, ExecutionModel, MemorySemantics, Op, Scope, StorageClass},
};

use super::{At, Context};
use crate::analysis::Entry;

/// Drivers may pad each variable to this many bytes.
const ALIGNMENT: u64 = 16;

pub(crate) const UNKNOWN_SIZE: &str = "the size of workgroup memory depends on specialization constants, whose values only a pipeline gives";

/// Every access is atomic, since under the Vulkan memory model a barrier does not cover a plain one.
#[derive(Clone, Copy)]
pub(crate) struct WorkgroupWords {
    variable: Id,
    is_block: bool,
    count: u32,
}

impl WorkgroupWords {
    /// The bytes that can still be added to code that all of `entries` reach.
    pub fn room(context: &Context<'_>, entries: &[&Entry]) -> Result<u64, &'static str> {
        let blocks = blocks(context.input)?.map_or(0, |(_, end)| end.into());
        entries.iter().try_fold(u64::MAX, |room, entry| {
            let taken = taken(context.input, entry).ok_or(UNKNOWN_SIZE)?;
            let taken = taken
                .saturating_add(blocks)
                .saturating_add(context.workgroup_bytes.into());
            Ok(room.min(u64::from(limit(context, entry)).saturating_sub(taken)))
        })
    }

    /// Call it only for so many as [`room`](Self::room) allows.
    pub fn new(context: &mut Context<'_>, name: &str, count: u32) -> Self {
        let (blocks, earlier) = (
            blocks(context.input).ok().flatten(),
            context.workgroup_bytes,
        );
        context.workgroup_bytes =
            earlier.saturating_add(count.div_ceil(4).saturating_mul(ALIGNMENT as u32));
        let module = &mut context.module;
        let (uint, length) = (module.uint_type(), module.uint(count));
        let mut ty = module.add_global(Op::TypeArray, None, &[uint.0, length.0]);
        // Beside blocks every variable must be one, and they all overlap, so this starts past their end.
        if let Some((_, end)) = blocks {
            module.decorate(ty, Decoration::ArrayStride, &[4]);
            ty = module.add_global(Op::TypeStruct, None, &[ty.0]);
            module.decorate(ty, Decoration::Block, &[]);
            module.decorate_member(ty, 0, Decoration::Offset, &[end.saturating_add(earlier)]);
        }
        let variable = module.add_variable(StorageClass::Workgroup, ty, None);
        module.set_name(variable, &format!("{}{name}", Linker::PREFIX));
        if let Some((blocks, _)) = &blocks {
            for &block in blocks.iter().chain([&variable]) {
                if module.decoration(block, Decoration::Aliased).is_none() {
                    module.decorate(block, Decoration::Aliased, &[]);
                }
            }
        }
        Self {
            variable,
            is_block: blocks.is_some(),
            count,
        }
    }

    /// Raises a word to at least `value`, and gives what it held.
    pub fn raise(self, at: &mut At<'_, '_>, word: Id, value: Id, semantics: MemorySemantics) -> Id {
        let ([pointer, scope, _], semantics) = (self.operands(at, word), at.uint(semantics.bits()));
        at.number(Op::AtomicUMax, &[pointer, scope, semantics, value])
    }

    pub fn load(self, at: &mut At<'_, '_>, word: Id) -> Id {
        let operands = self.operands(at, word);
        at.number(Op::AtomicLoad, &operands)
    }

    pub fn store(self, at: &mut At<'_, '_>, word: Id, value: Id) {
        let [pointer, scope, relaxed] = self.operands(at, word);
        at.cursor().emit(
            Op::AtomicStore,
            &[pointer, scope, relaxed, value].map(|id| id.0),
        );
    }

    /// Zeroes every word, of which the invocation `index` of `count` takes its share.
    pub fn clear(self, at: &mut At<'_, '_>, index: Id, count: Id) {
        let [end, zero] = [self.count, 0].map(|word| at.uint(word));
        at.repeat([index, end, count], |at, word| self.store(at, word, zero));
        at.barrier(Scope::Workgroup);
    }

    /// Zeroes every word before the entry point's own code runs.
    pub fn clear_at_start(self, context: &mut Context<'_>, entry: &Entry) {
        let uint = context.module.uint_type();
        let clear = context.function("clear", &[uint; 2], |at, given| {
            self.clear(at, given[0], given[1])
        });
        let mut at = context.prologue(entry);
        let (index, [x, y, z]) = (
            at.built_in(entry, BuiltIn::LocalInvocationIndex),
            at.workgroup_size(entry),
        );
        let plane = at.mul(x, y);
        let count = at.mul(plane, z);
        at.call(clear, &[index.first().copied().unwrap_or(count), count]);
    }

    /// The word's pointer, with the scope and the semantics of a relaxed access.
    fn operands(self, at: &mut At<'_, '_>, word: Id) -> [Id; 3] {
        let (uint, zero) = (at.module.uint_type(), at.uint(0));
        let ty = at.module.pointer_type(StorageClass::Workgroup, uint);
        let pointer = match self.is_block {
            true => at.value(Op::AccessChain, ty, &[self.variable, zero, word]),
            false => at.value(Op::AccessChain, ty, &[self.variable, word]),
        };
        [pointer, at.uint(Scope::Workgroup as u32), zero]
    }
}

impl At<'_, '_> {
    pub fn workgroup_size(&mut self, entry: &Entry) -> [Id; 3] {
        let input = self.input;
        let fixed = input.workgroup_size(&entry.point, |id| input.constant(id));
        // Answering with the id itself shows which specialization constant sets an axis.
        let ids = input.workgroup_size(&entry.point, |id| Some(id.0.into()));
        [0, 1, 2].map(|axis| {
            match (
                fixed.unwrap_or_default()[axis],
                ids.unwrap_or_default()[axis],
            ) {
                (None, Some(id)) => self.index_word(Id(id)),
                (size, _) => self.uint(size.unwrap_or(1)),
            }
        })
    }
}

/// Whether a workgroup variable has an explicit layout, and so overlaps the others.
pub(crate) fn is_block(input: &Module, variable: Id) -> bool {
    (input.variable_type(variable))
        .is_some_and(|(_, ty)| input.decoration(ty, Decoration::Block).is_some())
}

/// Task and mesh shaders have limits of their own, of which these are the least allowed.
fn limit(context: &Context<'_>, entry: &Entry) -> u32 {
    let compute = context.options.shared_memory_limit;
    match entry.point.model {
        Some(ExecutionModel::GLCompute) => compute,
        Some(ExecutionModel::TaskEXT) => compute.min(32_768),
        Some(ExecutionModel::MeshEXT) => compute.min(28_672),
        Some(ExecutionModel::TaskNV | ExecutionModel::MeshNV) => compute.min(16_384),
        _ => 0,
    }
}

/// The bytes of an entry point's payload and of its workgroup variables that are no blocks.
fn taken(input: &Module, entry: &Entry) -> Option<u64> {
    (input.used_variables(&entry.point).into_iter()).try_fold(0u64, |sum, variable| {
        match input.variable_type(variable)? {
            (StorageClass::Workgroup, _) if is_block(input, variable) => Some(sum),
            (StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT, ty) => {
                let (size, _) = input.natural_size(ty, &|id| input.constant(id))?;
                sum.checked_add(size.checked_next_multiple_of(ALIGNMENT)?)
            }
            _ => Some(sum),
        }
    })
}

/// The explicitly laid out variables, and the byte at which they have all ended.
fn blocks(input: &Module) -> Result<Option<(Vec<Id>, u32)>, &'static str> {
    let globals = input
        .section(Section::Globals)
        .filter_map(|def| def.result());
    let shared =
        globals.filter(|&id| matches!(input.variable_type(id), Some((StorageClass::Workgroup, _))));
    let (blocks, others): (Vec<_>, Vec<_>) =
        shared.partition(|&variable| is_block(input, variable));
    if blocks.is_empty() {
        return Ok(None);
    } else if !others.is_empty() {
        return Err("the module has workgroup variables both with and without an explicit layout");
    }
    let end = blocks.iter().try_fold(0, |end: u32, &block| {
        let extent = input.extent(input.variable_type(block)?.1.into(), &|id| {
            input.constant(id)
        })?;
        Some(
            end.max(
                extent
                    .checked_next_multiple_of(ALIGNMENT)?
                    .try_into()
                    .ok()?,
            ),
        )
    });
    Ok(Some((blocks, end.ok_or(UNKNOWN_SIZE)?)))
}
