//! Entry points and their execution modes.

use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op};

use crate::{Function, Id, Inst, Instruction, Module, Section};

/// An `OpEntryPoint`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The instruction.
    pub inst: Inst,
    /// Its stage, or `None` for one that the grammar lacks.
    pub model: Option<ExecutionModel>,
    /// Its function.
    pub function: Function,
    /// The name that pipelines ask for.
    pub name: String,
    /// The variables that it lists.
    pub interface: Vec<Id>,
}

impl Module {
    /// The entry points as they now stand.
    pub fn entry_points(&self) -> Vec<EntryPoint> {
        let entries = self
            .section(Section::EntryPoints)
            .filter(|inst| inst.op() == Op::EntryPoint);
        let read = |inst: Instruction<'_>| {
            Some(EntryPoint {
                inst: inst.inst(),
                model: ExecutionModel::from_u32(inst.literal(0)),
                function: self.function(inst.id(1))?,
                name: inst.string(2),
                interface: inst.ids_from(3 + inst.string_bytes(2).len() / 4).collect(),
            })
        };
        entries.filter_map(read).collect()
    }

    /// The parameters of an execution mode, if the entry point has it.
    pub fn execution_mode(&self, entry: &EntryPoint, mode: ExecutionMode) -> Option<&[u32]> {
        self.modes(entry.function)
            .find(|inst| inst.literal(1) == mode as u32)
            .map(|inst| inst.operands_from(2))
    }

    /// An entry point's workgroup size, each part `None` where `value` does not know its constant.
    pub fn workgroup_size(
        &self,
        entry: &EntryPoint,
        value: impl Fn(Id) -> Option<u64>,
    ) -> Option<[Option<u32>; 3]> {
        use ExecutionModel::{GLCompute, Kernel, MeshEXT, MeshNV, TaskEXT, TaskNV};
        entry.model.filter(|model| {
            matches!(
                model,
                GLCompute | Kernel | TaskNV | MeshNV | TaskEXT | MeshEXT
            )
        })?;
        // A constant that is decorated as the built-in overrides every execution mode.
        let built_in = self.section(Section::Globals).find(|inst| {
            matches!(inst.op(), Op::ConstantComposite | Op::SpecConstantComposite)
                && inst
                    .result()
                    .and_then(|id| self.decoration_value(id, Decoration::BuiltIn))
                    == Some(BuiltIn::WorkgroupSize as u32)
        });
        match built_in
            .map(Instruction::operands)
            .or(self.execution_mode(entry, ExecutionMode::LocalSizeId))
        {
            Some(ids) => Some(
                ids.first_chunk()?
                    .map(|id| u32::try_from(value(Id(id))?).ok()),
            ),
            None => Some(
                self.execution_mode(entry, ExecutionMode::LocalSize)?
                    .first_chunk()?
                    .map(Some),
            ),
        }
    }

    /// Makes `function` the entry point's function, with the same execution modes.
    #[doc(hidden)]
    pub fn redirect_entry_point(&mut self, entry: &EntryPoint, function: Function) {
        let (old, new) = (self.function_id(entry.function), self.function_id(function));
        self.set_operand(entry.inst, 1, new.0);
        let is_shared = self
            .section(Section::EntryPoints)
            .any(|other| other.id(1) == old);
        for mode in self
            .modes(entry.function)
            .map(Instruction::inst)
            .collect::<Vec<_>>()
        {
            if is_shared {
                let words = [&[new.0], self.get(mode).operands_from(1)].concat();
                self.append(Section::ExecutionModes, self.get(mode).op(), &words);
            } else {
                self.set_operand(mode, 0, new.0);
            }
        }
    }

    fn modes(&self, function: Function) -> impl Iterator<Item = Instruction<'_>> {
        let id = self.function_id(function);
        self.section(Section::ExecutionModes)
            .filter(move |inst| inst.id(0) == id)
    }
}
