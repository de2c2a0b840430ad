//! Completes what edits left open, and writes the module out.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, StorageClass};

use crate::{
    Error, Function, Id, Inst, Instruction, MAX_ID_BOUND, Module, Section, module::HEADER_WORDS,
};

/// What one function refers to.
#[derive(Default)]
struct Uses {
    /// The wanted ids that edits made it use.
    variables: Vec<Id>,
    callees: Vec<Function>,
}

impl Module {
    /// Every instruction as the module now stands.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        let end = self.end_of(Section::Functions);
        self.between(end, end)
            .filter(|instruction| !self.is_marker(instruction.inst()))
    }

    /// Completes the edits as [`finish`](Self::finish) does.
    #[doc(hidden)]
    pub fn complete_edits(&mut self) {
        if self.nodes.len() > self.input_count as usize + Section::COUNT {
            self.repeat_sampled_images();
            self.return_function_definitions();
            self.complete_interfaces();
        }
    }

    /// The module's words, in the input's byte order. An unedited module gives its input.
    ///
    /// Variables that added code uses join the entry points' interfaces, and an `OpSampledImage`
    /// that a split parted from a user is repeated beside it. A debug build also fails where an
    /// edit refers to an id that nothing defines.
    pub fn finish(mut self) -> Result<Vec<u32>, Error> {
        self.complete_edits();
        let bound = self.defs.len() as u32;
        if let Some(error) = self.overflow.take() {
            return Err(error);
        } else if bound > MAX_ID_BOUND {
            return Err(Error::IdBound(bound));
        }
        if cfg!(debug_assertions) {
            self.verify_edits()?;
        }
        let mut words = Vec::with_capacity(self.words.len());
        words.extend_from_slice(&self.words[..HEADER_WORDS]);
        words[3] = bound;
        // Neighbours mostly lie side by side in the arena, so they are copied in runs.
        let mut run = 0..0;
        for instruction in self.instructions() {
            let start = instruction.start as usize;
            if start != run.end {
                words.extend_from_slice(&self.words[run]);
                run = start..start;
            }
            run.end += usize::from(instruction.length);
        }
        words.extend_from_slice(&self.words[run]);
        if self.swapped {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        Ok(words)
    }

    /// The input's own ids may come from instructions that the grammar lacks, so they pass.
    fn verify_edits(&self) -> Result<(), Error> {
        let is_missing = |id: &Id| id.0 == 0 || id.0 >= self.words[3] && self.def(*id).is_none();
        for edit in self
            .instructions()
            .filter(|edit| self.is_edited(edit.inst()))
        {
            let operands = edit.id_operands().map(|index| edit.id(index));
            if let Some(id) = operands.chain(edit.result_type()).find(is_missing) {
                return Err(Error::NotFound(format!(
                    "id {id}, to which an added {} refers",
                    edit.name()
                )));
            }
        }
        Ok(())
    }

    fn repeat_sampled_images(&mut self) {
        if !self.nodes.iter().any(|node| node.op == Op::SampledImage) {
            return;
        }
        let mut parted = Vec::new();
        let mut made_in = FxHashMap::default();
        let mut label = None;
        for instruction in self.section(Section::Functions) {
            match (instruction.op(), instruction.result()) {
                (Op::Label, result) => label = result,
                (Op::SampledImage, Some(result)) => _ = made_in.insert(result, label),
                _ => {
                    let is_parted = |id| made_in.get(&id).is_some_and(|&home| home != label);
                    parted.extend(
                        id_uses(instruction, is_parted).map(|index| (instruction.inst(), index)),
                    );
                }
            }
        }
        for (user, index) in parted {
            let old = self.get(user).id(index);
            let Some(def) = self.def(old) else { continue };
            let (ty, operands) = (
                def.result_type().unwrap_or_default(),
                [def.id(0), def.id(1)],
            );
            let new = self.before(user).value(Op::SampledImage, ty, &operands);
            self.copy_decorations(old, new);
            self.set_operand(user, index, new.0);
        }
    }

    /// A `DebugFunctionDefinition` belongs in the first block, from which a split can take it.
    fn return_function_definitions(&mut self) {
        const DEFINITION: u32 =
            spirv::NonsemanticShaderDebuginfo100Op::DebugFunctionDefinition as u32;
        if self.annotations.debug_sets.is_empty() {
            return;
        }
        for function in self.functions() {
            let is_definition = |inst: &Inst| {
                self.is_debug(*inst)
                    && self
                        .get(*inst)
                        .extended()
                        .is_some_and(|(_, op)| op == DEFINITION)
            };
            let first = self.blocks(function).next();
            if let Some((definition, first)) =
                self.input_body(function).find(is_definition).zip(first)
                && self.block_of(definition) != Some(first)
            {
                self.at_end(first).take(definition);
            }
        }
    }

    fn complete_interfaces(&mut self) {
        let lists_every_class = self.version() >= (1, 4);
        let mut is_listed = vec![false; self.defs.len()];
        for variable in self
            .section(Section::Globals)
            .filter(|inst| inst.op() == Op::Variable)
        {
            let class = StorageClass::from_u32(variable.literal(0));
            is_listed[variable.result().unwrap_or_default().0 as usize] = lists_every_class
                || matches!(class, Some(StorageClass::Input | StorageClass::Output));
        }
        let mut uses = FxHashMap::<Function, Uses>::default();
        for entry in self.entry_points() {
            let mut listed: FxHashSet<_> = entry.interface.iter().copied().collect();
            let mut words = self.get(entry.inst).operands().to_vec();
            let (mut seen, mut open) = (FxHashSet::default(), VecDeque::from([entry.function]));
            while let Some(function) = open.pop_front() {
                if seen.insert(function) {
                    let uses = uses
                        .entry(function)
                        .or_insert_with(|| self.uses(function, &is_listed));
                    let variables = uses.variables.iter().filter(|&&id| listed.insert(id));
                    words.extend(variables.map(|id| id.0));
                    open.extend(&uses.callees);
                }
            }
            self.replace(entry.inst, Op::EntryPoint, &words);
        }
    }

    fn uses(&self, function: Function, wanted: &[bool]) -> Uses {
        let (mut seen, mut uses) = (FxHashSet::default(), Uses::default());
        let is_wanted = |id: Id| wanted.get(id.0 as usize) == Some(&true);
        for instruction in self.body(function) {
            if instruction.may_call() {
                uses.callees.extend(instruction.callees());
            }
            if self.is_edited(instruction.inst()) && instruction.ids_from(0).any(is_wanted) {
                let ids = instruction.id_operands().map(|index| instruction.id(index));
                uses.variables
                    .extend(ids.filter(|&id| is_wanted(id) && seen.insert(id)));
            }
        }
        uses
    }

    fn is_edited(&self, inst: Inst) -> bool {
        self.nodes[inst.index()].start > self.nodes[self.input_count as usize].start
    }
}

/// The operands that are matching ids. The grammar is slow, so it is asked only after a word matches.
fn id_uses(
    instruction: Instruction<'_>,
    matches: impl Fn(Id) -> bool,
) -> impl Iterator<Item = usize> {
    let candidates = instruction
        .ids_from(0)
        .any(&matches)
        .then(|| instruction.id_operands());
    candidates
        .into_iter()
        .flatten()
        .filter(move |&index| matches(instruction.id(index)))
}
