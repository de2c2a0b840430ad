//! Adds the address to each entry point's push constants.
//!
//! An entry point can have only one push block, so a new one takes the place of the shader's own.
//! Where the shader's members end before the address, the new block has them and one more.
//! Otherwise it is an array of words, from which each load is rebuilt.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Function, Id, Inst, Instruction, Linker, Module, Section, Type,
    spirv::{Capability, Decoration, Op, StorageClass},
};

use super::{Context, push_loads::PushedWords};
use crate::{
    Error, Mapping, MappingSource,
    analysis::{Entry, Path, chain_shape},
};

/// A push block that holds the address.
#[derive(Clone, Copy)]
enum PushBlock {
    /// The address is the member of this number.
    Extended {
        variable: Id,
        member: u32,
    },
    Words(PushedWords),
}

pub(crate) struct PushBlocks {
    offset: u32,
    /// By `OpEntryPoint`.
    of_entries: FxHashMap<Inst, PushBlock>,
    /// For the entry points with no push constants of their own.
    bare: Option<PushBlock>,
}

/// A variable that push data backs.
#[derive(Clone, Copy)]
struct Pushed {
    variable: Id,
    /// The byte of the push data at which it starts.
    start: u32,
    /// Where it ends, unless a specialization constant decides that.
    end: Option<u64>,
}

impl Context<'_> {
    /// Replaces the push blocks of the entry points that need the address. One that reads the bytes
    /// which the address displaces needs it even with nothing to check. Gives `None` on the set route.
    pub fn make_room_for_address(&mut self) -> Result<Option<PushBlocks>, Error> {
        let Some(offset) = self.options.route.push_offset() else {
            return Ok(None);
        };
        let (program, input) = (self.program, self.input);
        let mut variables = Vec::new();
        for entry in &program.all_entries {
            let pushed = self.pushed_variables(entry);
            if entry.chosen && pushed.iter().any(|pushed| pushed.reaches(offset)) {
                self.touched[entry.point.function.index()] = true;
            }
            variables.push(pushed);
        }

        // Entry points that share a push block share the one that replaces it.
        let mut groups = BTreeMap::<Option<Id>, (Vec<Inst>, Vec<Pushed>, bool)>::new();
        for (entry, pushed) in program.all_entries.iter().zip(variables) {
            let own = pushed
                .iter()
                .map(|pushed| pushed.variable)
                .filter(|&id| is_push_block(input, id));
            let own = Vec::from_iter(own);
            if own.len() > 1 || input.has_capability(Capability::PushConstantBanksNV) {
                return Err(Error::PushConstants("it has several push blocks or banks"));
            }
            let (entries, all, is_needed) = groups.entry(own.first().copied()).or_default();
            entries.push(entry.point.inst);
            all.extend(pushed);
            *is_needed |= self.is_instrumented(entry);
        }

        let mut blocks = PushBlocks {
            offset,
            of_entries: FxHashMap::default(),
            bare: None,
        };
        for (own, (entries, pushed, is_needed)) in groups {
            let has_mapped = pushed
                .iter()
                .any(|pushed| Some(pushed.variable) != own && pushed.reaches(offset));
            let block = match own {
                _ if !is_needed => continue,
                None if !has_mapped => continue,
                Some(own) if !has_mapped && self.can_extend(own, offset) => {
                    self.extend_block(Some(own), offset)
                }
                _ => self.replace_by_words(&pushed, offset)?,
            };
            blocks
                .of_entries
                .extend(entries.iter().map(|&entry| (entry, block)));
            own.into_iter().for_each(|own| self.unlist(own));
        }
        Ok(Some(blocks))
    }

    /// Makes an entry point's `wrapper` start by reading the address.
    pub(super) fn read_block_address(
        &mut self,
        blocks: &mut PushBlocks,
        entry: &Entry,
        wrapper: Function,
    ) {
        let own = blocks.of_entries.get(&entry.point.inst).copied();
        let block = own.unwrap_or_else(|| {
            *blocks
                .bare
                .get_or_insert_with(|| self.extend_block(None, blocks.offset))
        });
        let Some(first) = self.module.blocks(wrapper).next() else {
            return;
        };
        let (start, uint) = (
            self.module.at_start(first).position(),
            self.module.uint_type(),
        );
        let (pair, mut at) = (self.module.vector_type(uint, 2), self.before(start));
        let address = match block {
            PushBlock::Extended { variable, member } => {
                let (ty, member) = (
                    at.module.pointer_type(StorageClass::PushConstant, pair),
                    at.uint(member),
                );
                let pointer = at.value(Op::AccessChain, ty, &[variable, member]);
                at.load(pointer)
            }
            PushBlock::Words(words) => {
                let halves = [0, 1].map(|half| {
                    let index = at.uint(blocks.offset / 4 + half);
                    words.raw(&mut at, index)
                });
                at.value(Op::CompositeConstruct, pair, &halves)
            }
        };
        let variable = at.helper("block_address");
        at.store(variable, address);
    }

    fn is_instrumented(&self, entry: &Entry) -> bool {
        self.entries.wrapper_function(entry).is_some()
            || entry
                .functions
                .iter()
                .any(|function| self.touched[function.index()])
    }

    fn pushed_variables(&self, entry: &Entry) -> Vec<Pushed> {
        let input = self.input;
        let describe = |variable| {
            let start = match Mapping::source_of(&self.options.mappings, input, variable) {
                Some(MappingSource::PushData(start)) => start,
                _ => is_push_block(input, variable).then_some(0)?,
            };
            let extent = input.extent(input.variable_type(variable)?.1.into(), &|length| {
                input.constant(length)
            });
            Some(Pushed {
                variable,
                start,
                end: extent.and_then(|extent| extent.checked_add(start.into())),
            })
        };
        input
            .used_variables(&entry.point)
            .into_iter()
            .filter_map(describe)
            .collect()
    }

    /// Whether a member at `offset` can follow those of `variable`, whose every use then still holds.
    fn can_extend(&self, variable: Id, offset: u32) -> bool {
        let module = &self.module;
        let has_room = module
            .pointee_of(variable)
            .and_then(|(_, ty)| padded_end(module, ty))
            .is_some_and(|end| end <= offset.into());
        has_room
            && self.uses_of(variable).all(|(user, operand)| {
                module.is_debug(user.inst())
                    || operand == 0
                        && user.operands().len() > 1
                        && matches!(user.op(), Op::AccessChain | Op::InBoundsAccessChain)
            })
    }

    fn uses_of(&self, variable: Id) -> impl Iterator<Item = (Instruction<'_>, usize)> {
        let code = self.module.section(Section::Functions);
        code.filter(move |user| user.ids_from(0).any(|id| id == variable))
            .flat_map(move |user| {
                let operands = user
                    .id_operands()
                    .filter(move |&operand| user.id(operand) == variable);
                operands.map(move |operand| (user, operand))
            })
    }

    fn extend_block(&mut self, own: Option<Id>, offset: u32) -> PushBlock {
        let module = &mut self.module;
        let old = own.and_then(|own| module.pointee_of(own)).map(|(_, ty)| ty);
        let mut members = match old.map(|old| module.ty(old)) {
            Some(Type::Struct { members }) => members.to_vec(),
            _ => Vec::new(),
        };
        let (member, uint) = (members.len() as u32, module.uint_type());
        members.push(module.vector_type(uint, 2).0);
        let (ty, variable) = add_block(module, &members, offset);
        if let Some((own, old)) = own.zip(old) {
            (0..member).for_each(|member| module.copy_member_decorations(old, ty, member));
            let uses = Vec::from_iter(
                self.uses_of(own)
                    .map(|(user, operand)| (user.inst(), user.op(), operand)),
            );
            for (user, op, operand) in uses {
                // Rewriting it, unlike setting an operand, puts the new variable in the interfaces.
                let mut words = self.module.get(user).words()[1..].to_vec();
                words[2 + operand] = variable.0;
                self.module.replace(user, op, &words);
            }
        }
        PushBlock::Extended { variable, member }
    }

    fn replace_by_words(&mut self, pushed: &[Pushed], offset: u32) -> Result<PushBlock, Error> {
        let ends = pushed
            .iter()
            .filter_map(|pushed| u32::try_from(pushed.end?).ok());
        let module = &mut self.module;
        let (uint, count) = (
            module.uint_type(),
            module.uint(ends.fold(offset + 8, u32::max).div_ceil(4)),
        );
        let array = module.add_global(Op::TypeArray, None, &[uint.0, count.0]);
        module.decorate(array, Decoration::ArrayStride, &[4]);
        let words = PushedWords {
            variable: add_block(module, &[array.0], 0).1,
            address: offset / 4,
        };

        let mut starts: FxHashMap<_, _> = pushed
            .iter()
            .map(|pushed| (pushed.variable, pushed.start))
            .collect();
        let (mut chains, mut readers) = (Vec::new(), Vec::new());
        for user in module.section(Section::Functions) {
            let start = user
                .ids_from(0)
                .any(|id| starts.contains_key(&id))
                .then(|| {
                    user.id_operands()
                        .find_map(|operand| starts.get(&user.id(operand)).copied())
                });
            match (start.flatten(), user.result()) {
                (None, _) => {}
                (Some(start), Some(result)) if chain_shape(user.op()).is_some() => {
                    starts.insert(result, start);
                    chains.push(user.inst());
                }
                (Some(_), _) if module.is_debug(user.inst()) => chains.push(user.inst()),
                (Some(start), _) => readers.push((user.inst(), start)),
            }
        }
        for (reader, start) in readers {
            let reason = "a push constant is used in a way that cannot be rebuilt from words";
            self.rebuild_read(words, reader, start)
                .ok_or(Error::PushConstants(reason))?;
        }
        chains
            .into_iter()
            .for_each(|chain| self.module.remove(chain));
        Ok(PushBlock::Words(words))
    }

    fn rebuild_read(&mut self, words: PushedWords, inst: Inst, start: u32) -> Option<()> {
        let reader = self.module.get(inst);
        let (op, result, first) = (reader.op(), reader.result(), reader.id(0));
        let (pointer, ty) = match op {
            Op::Load => (first, reader.result_type()?),
            Op::CopyMemory => (reader.id(1), self.module.pointee_of(first)?.1),
            _ => return None,
        };
        let path = Path::trace(&self.module, pointer)?;
        let value = words.load(&mut self.before(inst), start, &path, ty)?;
        match result {
            Some(result) => self
                .module
                .replace(inst, Op::CopyObject, &[ty.0, result.0, value.0]),
            None => self.module.replace(inst, Op::Store, &[first.0, value.0]),
        }
        Some(())
    }

    /// Takes a variable that nothing uses any more out of the entry points' interfaces.
    fn unlist(&mut self, variable: Id) {
        for entry in self.module.entry_points() {
            let operands = self.module.get(entry.inst).operands();
            let head = &operands[..operands.len() - entry.interface.len()];
            let others = entry.interface.iter().filter(|&&other| other != variable);
            let words = Vec::from_iter(head.iter().copied().chain(others.map(|id| id.0)));
            self.module.replace(entry.inst, Op::EntryPoint, &words);
        }
    }
}

impl Pushed {
    /// Whether it may have bytes where the address lies.
    fn reaches(&self, offset: u32) -> bool {
        self.start < offset + 8 && self.end.is_none_or(|end| end > offset.into())
    }
}

fn is_push_block(module: &Module, variable: Id) -> bool {
    matches!(
        module.variable_type(variable),
        Some((StorageClass::PushConstant, _))
    )
}

/// Where a block's members end. No member may lie in the padding after an array, matrix or struct.
fn padded_end(module: &Module, block: Id) -> Option<u64> {
    const WIDEST_ALIGNMENT: u64 = 32;
    let Type::Struct { members } = module.ty(block) else {
        return None;
    };
    let members = (0..members.len() as u32).filter_map(|member| module.member(block, member));
    let last = members.max_by_key(|member| member.offset)?;
    let end = module.extent(block.into(), &|length| module.constant(length))?;
    match module.ty(last.part.ty) {
        Type::Scalar(_) | Type::Vector { .. } | Type::Pointer { .. } => Some(end),
        Type::Array { length, .. } => {
            let bytes = module
                .constant(length)?
                .checked_mul(module.element(last.part)?.stride.into())?;
            bytes
                .checked_add(last.offset.into())?
                .checked_next_multiple_of(WIDEST_ALIGNMENT)
        }
        _ => end.checked_next_multiple_of(WIDEST_ALIGNMENT),
    }
}

/// A push block whose last member is at `offset`, and its variable.
fn add_block(module: &mut Module, members: &[u32], offset: u32) -> (Id, Id) {
    let ty = module.add_global(Op::TypeStruct, None, members);
    module.decorate(ty, Decoration::Block, &[]);
    module.decorate_member(ty, members.len() as u32 - 1, Decoration::Offset, &[offset]);
    let variable = module.add_variable(StorageClass::PushConstant, ty, None);
    module.set_name(variable, &format!("{}push_constants", Linker::PREFIX));
    (ty, variable)
}
