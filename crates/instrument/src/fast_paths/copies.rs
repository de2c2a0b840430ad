//! Makes the copies, and joins the values of the two versions.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Block, Function, Id, Inst, Instruction, Module, Region, Type,
    spirv::{Decoration, Op, StorageClass},
};

use super::rolled;
use crate::{
    analysis::{blocks_in_order, chain_shape},
    emit::{Context, is_storage_only},
};

/// How deep a pointer or a type is followed.
const MOST_DEPTH: u32 = 8;

pub(super) struct Version {
    pub region: Region,
    pub condition: Id,
    /// What is true in the copy.
    pub holding: FxHashSet<Id>,
}

/// The operands outside a region that use each of its values.
type Users = BTreeMap<Id, Vec<(Inst, usize)>>;

pub(super) fn make(context: &mut Context<'_>, function: Function, mut versions: Vec<Version>) {
    let module = &mut context.module;
    let order: FxHashMap<_, _> = module.blocks(function).zip(0u32..).collect();
    let (mut home_of_block, mut home_of_value) = (FxHashMap::default(), FxHashMap::default());
    for (number, version) in versions.iter_mut().enumerate() {
        version.region.blocks.sort_by_key(|block| order.get(block));
        for &block in &version.region.blocks {
            home_of_block.insert(block, number);
            home_of_value.extend(
                module
                    .block_body(block)
                    .filter_map(Instruction::result)
                    .map(|id| (id, number)),
            );
        }
    }
    let mut users = vec![Users::new(); versions.len()];
    for block in blocks_in_order(module, function) {
        for user in module
            .block_body(block)
            .filter(|user| user.ids_from(0).any(|id| home_of_value.contains_key(&id)))
        {
            for index in user.id_operands() {
                let home = home_of_value
                    .get(&user.id(index))
                    .filter(|&home| home_of_block.get(&block) != Some(home));
                if let Some(&home) = home {
                    users[home]
                        .entry(user.id(index))
                        .or_default()
                        .push((user.inst(), index));
                }
            }
        }
    }

    // Every user is changed before any is copied.
    let mut joins = Vec::new();
    for (number, (version, users)) in versions.iter().zip(users).enumerate() {
        let is_inside = |id| home_of_value.get(&id) == Some(&number);
        joins.push(Join::new(module, &version.region, &is_inside, users));
    }
    let keepers: FxHashSet<_> = context.writers.functions.values().copied().collect();
    for (version, join) in versions.into_iter().zip(joins) {
        let Some(join) = join else { continue };
        let (mut replaced, dropped) = fold(module, &version, &keepers);
        module.fork(&version.region, version.condition, &mut replaced, |inst| {
            !dropped.contains(&inst)
        });
        let last = join.last;
        join.finish(module, &replaced);
        rolled::keep(module, &version.region, last);
    }
}

/// The phis after a region.
struct Join {
    last: Block,
    after: Block,
    /// Each value of the region with the phi that stands for it.
    phis: Vec<(Id, Id)>,
}

impl Join {
    /// Gives `None`, and changes nothing, if some value cannot be joined.
    fn new(
        module: &mut Module,
        region: &Region,
        is_inside: &impl Fn(Id) -> bool,
        users: Users,
    ) -> Option<Self> {
        let leaves = |&&block: &&Block| {
            module
                .successors(block)
                .any(|target| target == region.after)
        };
        let mut join = Self {
            last: *region.blocks.iter().find(leaves)?,
            after: region.after,
            phis: Vec::new(),
        };
        users
            .keys()
            .all(|&id| can_join(module, id, is_inside, MOST_DEPTH))
            .then_some(())?;
        let (mut joined, position) = (
            FxHashMap::default(),
            module.at_start(region.after).position(),
        );
        for (value, users) in users {
            let new = join.value(module, value, (is_inside, position), &mut joined);
            users
                .into_iter()
                .for_each(|(user, index)| module.set_operand(user, index, new.0));
        }
        Some(join)
    }

    /// No phi may choose a pointer or a handle, so those are made again.
    fn value(
        &mut self,
        module: &mut Module,
        id: Id,
        outside: (&impl Fn(Id) -> bool, Inst),
        joined: &mut FxHashMap<Id, Id>,
    ) -> Id {
        let Some(def) = module
            .def(id)
            .filter(|_| outside.0(id) && !joined.contains_key(&id))
        else {
            return joined.get(&id).copied().unwrap_or(id);
        };
        let (inst, operands) = (
            def.inst(),
            Vec::from_iter(def.id_operands().map(|index| def.id(index))),
        );
        let new = module.fresh_id();
        joined.insert(id, new);
        if is_plain(module, module.type_of(id), MOST_DEPTH) {
            self.phis.push((id, new));
        } else {
            operands
                .into_iter()
                .for_each(|operand| _ = self.value(module, operand, outside, joined));
            let (op, words) = module.words_with(inst, |id| joined.get(&id).copied().unwrap_or(id));
            module.before(outside.1).emit(op, &words);
        }
        for decoration in [Decoration::NonUniform, Decoration::RelaxedPrecision] {
            if module.decoration(id, decoration).is_some() {
                module.decorate(new, decoration, &[]);
            }
        }
        new
    }

    fn finish(self, module: &mut Module, replaced: &FxHashMap<Id, Id>) {
        let copy = |id| replaced.get(&id).copied().unwrap_or(id);
        let last_of_copy = module
            .block(copy(module.label(self.last)))
            .unwrap_or(self.last);
        for (value, phi) in self.phis {
            let incoming = [(value, self.last), (copy(value), last_of_copy)];
            module.add_phi(self.after, module.type_of(value), phi, &incoming);
        }
    }
}

fn can_join(module: &Module, id: Id, is_inside: &impl Fn(Id) -> bool, depth: u32) -> bool {
    // Mesa gives a logical copy its source's type.
    if is_inside(id)
        && module
            .def(id)
            .is_some_and(|def| def.op() == Op::CopyLogical)
    {
        return false;
    }
    let Some(def) = module
        .def(id)
        .filter(|_| is_inside(id) && !is_plain(module, module.type_of(id), MOST_DEPTH))
    else {
        return true;
    };
    let loads_handle = def.op() == Op::Load
        && matches!(
            module.pointee_of(def.id(0)),
            Some((StorageClass::UniformConstant, _))
        );
    let can_repeat = loads_handle
        || chain_shape(def.op()).is_some()
        || matches!(def.op(), Op::SampledImage | Op::Image);
    depth > 0
        && can_repeat
        && def
            .id_operands()
            .all(|index| can_join(module, def.id(index), is_inside, depth - 1))
}

/// Whether a phi may have this type, on every driver.
fn is_plain(module: &Module, ty: Id, depth: u32) -> bool {
    match module.ty(ty) {
        Type::Scalar(_) | Type::Vector { .. } => !is_storage_only(module, ty),
        Type::Matrix { column: part, .. } | Type::Array { element: part, .. } => {
            depth > 0 && is_plain(module, part, depth - 1)
        }
        Type::Struct { members } => {
            depth > 0
                && members.len() <= 16
                && members
                    .iter()
                    .all(|&member| is_plain(module, Id(member), depth / 2))
        }
        _ => false,
    }
}

/// What stands for the values that the premises settle, and the instructions that the copy can do without.
fn fold(
    module: &mut Module,
    version: &Version,
    keepers: &FxHashSet<Id>,
) -> (FxHashMap<Id, Id>, FxHashSet<Inst>) {
    let (yes, no) = (module.boolean(true), module.boolean(false));
    let mut replaced: FxHashMap<_, _> = version.holding.iter().map(|&valid| (valid, yes)).collect();
    let mut dropped = FxHashSet::default();
    for inst in version
        .region
        .blocks
        .iter()
        .flat_map(|&block| module.block_body(block))
    {
        let [a, b] = [0, 1].map(|index| replaced.get(&inst.id(index)).copied());
        let value = match inst.op() {
            _ if inst
                .result()
                .is_some_and(|id| version.holding.contains(&id)) =>
            {
                Some(yes)
            }
            Op::LogicalNot if a == Some(yes) => Some(no),
            Op::LogicalOr if a == Some(yes) || b == Some(yes) => Some(yes),
            Op::LogicalAnd if a == Some(yes) && b == Some(yes) => Some(yes),
            _ => None,
        };
        replaced.extend(inst.result().zip(value));
        let keeps_nothing =
            inst.op() == Op::FunctionCall && keepers.contains(&inst.id(0)) && b == Some(yes);
        if value.is_some() || keeps_nothing || module.is_debug(inst.inst()) {
            dropped.insert(inst.inst());
        }
    }
    (replaced, dropped)
}
