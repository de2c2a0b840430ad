//! Names and decorations.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Decoration, Op};

use crate::{Id, Inst, Instruction, Module, Section, string_words};

/// An id, or one member of the struct that it names.
type Target = (Id, Option<u32>);

#[derive(Clone, Default)]
pub(crate) struct Annotations {
    names: FxHashMap<Target, Inst>,
    /// A group's decorations are listed under each of the group's targets.
    decorations: FxHashMap<Target, SmallVec<[Inst; 2]>>,
    /// The imported sets that hold debug info.
    pub debug_sets: Vec<Id>,
}

impl Module {
    /// The `OpName` of `id`, unless that is missing or empty.
    pub fn name(&self, id: Id) -> Option<String> {
        let name = self
            .get(*self.annotations.names.get(&(id, None))?)
            .string(1);
        Some(name).filter(|name| !name.is_empty())
    }

    /// The `OpMemberName` of a struct's member, unless that is missing or empty.
    pub fn member_name(&self, ty: Id, member: u32) -> Option<String> {
        let name = self
            .get(*self.annotations.names.get(&(ty, Some(member)))?)
            .string(2);
        Some(name).filter(|name| !name.is_empty())
    }

    /// Gives `id` an `OpName`.
    pub fn set_name(&mut self, id: Id, name: &str) {
        self.append(
            Section::Names,
            Op::Name,
            &[vec![id.0], string_words(name)].concat(),
        );
    }

    /// The parameters of a decoration, if `id` has it.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<&[u32]> {
        self.find_decoration((id, None), decoration)
    }

    /// The first parameter of a decoration, if `id` has it.
    pub fn decoration_value(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decoration(id, decoration)?.first().copied()
    }

    /// The parameters of a decoration, if a struct's member has it.
    pub fn member_decoration(&self, ty: Id, member: u32, decoration: Decoration) -> Option<&[u32]> {
        self.find_decoration((ty, Some(member)), decoration)
    }

    /// Decorates `id`.
    pub fn decorate(&mut self, id: Id, decoration: Decoration, parameters: &[u32]) {
        self.append(
            Section::Decorations,
            Op::Decorate,
            &[&[id.0, decoration as u32], parameters].concat(),
        );
    }

    /// Decorates a struct's member.
    pub fn decorate_member(
        &mut self,
        ty: Id,
        member: u32,
        decoration: Decoration,
        parameters: &[u32],
    ) {
        let words = [&[ty.0, member, decoration as u32], parameters].concat();
        self.append(Section::Decorations, Op::MemberDecorate, &words);
    }

    /// Gives `to` each decoration that `from` has.
    #[doc(hidden)]
    pub fn copy_decorations(&mut self, from: Id, to: Id) {
        for inst in self
            .annotations
            .decorations
            .get(&(from, None))
            .cloned()
            .unwrap_or_default()
        {
            let decoration = self.get(inst);
            let (op, words) = (
                decoration.op(),
                [&[to.0], decoration.operands_from(1)].concat(),
            );
            self.append(Section::Decorations, op, &words);
        }
    }

    /// Gives member `member` of the struct `to` each decoration of that member of `from`.
    #[doc(hidden)]
    pub fn copy_member_decorations(&mut self, from: Id, to: Id, member: u32) {
        let found = self.decorations_of((from, Some(member)));
        let own = found.filter(|decoration| decoration.id(0) == from);
        let copies: Vec<_> = own
            .map(|own| (own.op(), [&[to.0], own.operands_from(1)].concat()))
            .collect();
        for (op, words) in copies {
            self.append(Section::Decorations, op, &words);
        }
    }

    /// Takes a decoration from `id`, unless it comes through a group.
    pub fn undecorate(&mut self, id: Id, decoration: Decoration) {
        let own = |inst: &Instruction<'_>| inst.id(0) == id && inst.literal(1) == decoration as u32;
        let found = self
            .decorations_of((id, None))
            .find(own)
            .map(Instruction::inst);
        found.into_iter().for_each(|inst| self.remove(inst));
    }

    pub(crate) fn decorations_of(&self, target: Target) -> impl Iterator<Item = Instruction<'_>> {
        let insts = self
            .annotations
            .decorations
            .get(&target)
            .into_iter()
            .flatten();
        insts
            .filter(|&&inst| !self.is_removed(inst))
            .map(|&inst| self.get(inst))
    }

    fn find_decoration(&self, target: Target, decoration: Decoration) -> Option<&[u32]> {
        self.decorations_of(target).find_map(|inst| {
            let at = if is_member_decoration(inst.op()) {
                2
            } else {
                1
            };
            (inst.literal(at) == decoration as u32).then(|| inst.operands_from(at + 1))
        })
    }

    pub(crate) fn index_annotations(&mut self) {
        let annotations = self
            .section(Section::Names)
            .chain(self.section(Section::Decorations));
        let annotations: Vec<_> = annotations.map(Instruction::inst).collect();
        self.annotations.decorations.reserve(annotations.len());
        for inst in annotations {
            self.index_annotation(inst);
        }
        let sets = [
            "NonSemantic.Shader.DebugInfo",
            "OpenCL.DebugInfo",
            "DebugInfo",
        ];
        self.annotations.debug_sets = sets.iter().flat_map(|name| self.imports(name)).collect();
    }

    pub(crate) fn index_annotation(&mut self, inst: Inst) {
        let instruction = self.get(inst);
        let (whole, member) = (
            (instruction.id(0), None),
            (instruction.id(0), Some(instruction.literal(1))),
        );
        match instruction.op() {
            Op::Name => _ = self.annotations.names.insert(whole, inst),
            Op::MemberName => _ = self.annotations.names.insert(member, inst),
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                self.annotations
                    .decorations
                    .entry(whole)
                    .or_default()
                    .push(inst);
            }
            op if is_member_decoration(op) => self
                .annotations
                .decorations
                .entry(member)
                .or_default()
                .push(inst),
            Op::GroupDecorate => self.apply_group(
                whole.0,
                instruction.ids_from(1).map(|id| (id, None)).collect(),
            ),
            Op::GroupMemberDecorate => {
                let pairs = instruction.operands_from(1).chunks_exact(2);
                self.apply_group(
                    whole.0,
                    pairs.map(|pair| (Id(pair[0]), Some(pair[1]))).collect(),
                );
            }
            _ => {}
        }
    }

    fn apply_group(&mut self, group: Id, targets: Vec<Target>) {
        // A group has a handful of decorations. The cap keeps a malformed one from multiplying.
        let own: Vec<_> = self
            .decorations_of((group, None))
            .take(16)
            .map(Instruction::inst)
            .collect();
        for target in targets {
            self.annotations
                .decorations
                .entry(target)
                .or_default()
                .extend_from_slice(&own);
        }
    }

    pub(crate) fn remove_annotations(&mut self, id: Id) {
        let name = self.annotations.names.remove(&(id, None));
        let decorations = self
            .annotations
            .decorations
            .remove(&(id, None))
            .unwrap_or_default();
        for inst in name.into_iter().chain(decorations) {
            if self.get(inst).id(0) == id {
                self.remove(inst);
            }
        }
    }
}

fn is_member_decoration(op: Op) -> bool {
    matches!(
        op,
        Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT
    )
}
