//! The variables and parameters in which an address can be followed.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Section,
    spirv::{Op, StorageClass},
};

use super::flow::Form;
use crate::analysis::passed;

/// A way in which a value gets into a place.
#[derive(Clone, Copy)]
pub(super) enum Write {
    /// `value` is stored, passed or returned by the instruction.
    Value(Inst, Id),
    /// The call hands the cell `from` to this parameter.
    Lent { call: Inst, from: Id },
    /// The call hands this cell to the parameter `to`, which may write it.
    Returned { call: Inst, to: Id },
}

/// A place is a cell, a parameter that holds a value, or a function, which stands for its result.
/// A cell is a local variable, or a parameter that points to one, whose every use is known.
#[derive(Default)]
pub(super) struct Places {
    /// The cell that each pointer reaches. A chain to a `uvec2`'s low word counts as the whole.
    cells: FxHashMap<Id, Id>,
    writes: FxHashMap<Id, SmallVec<[Write; 2]>>,
    escaped: FxHashSet<Id>,
    /// The parameters of the functions that cooperative matrix operations call.
    callback_parameters: FxHashSet<Id>,
}

impl Places {
    pub fn new(module: &Module) -> Self {
        let mut places = Self::default();
        let bodies = module
            .functions()
            .flat_map(|function| module.body(function));
        let definitions = module.section(Section::Globals).chain(bodies);
        let cells = definitions.filter_map(|def| cell(module, def));
        places.cells = cells.map(|cell| (cell, cell)).collect();
        for function in module.functions() {
            let id = module.function_id(function);
            let body = module.body(function);
            body.filter(|inst| !module.is_debug(inst.inst()))
                .for_each(|inst| places.note(module, id, inst));
        }
        places.spread_escapes();
        places
    }

    /// The cell that a load through `pointer` reads.
    pub fn cell(&self, pointer: Id) -> Option<Id> {
        let cell = self.cells.get(&pointer).copied();
        cell.filter(|cell| !self.escaped.contains(cell))
    }

    /// Whether the driver passes `value` to a callback, so that no write is seen.
    pub fn is_from_driver(&self, value: Id) -> bool {
        self.callback_parameters.contains(&value)
    }

    pub fn writes(&self, place: Id) -> &[Write] {
        self.writes.get(&place).map_or(&[], |writes| writes)
    }

    fn note(&mut self, module: &Module, function: Id, inst: Instruction<'_>) {
        if inst.op() != Op::FunctionCall {
            for callback in inst.callees() {
                self.callback_parameters.extend(module.parameters(callback));
            }
        }
        let cell = self.cells.get(&inst.id(0)).copied();
        match (inst.op(), cell) {
            (Op::Load, _) => {}
            (Op::Store, Some(cell)) => self.write(cell, Write::Value(inst.inst(), inst.id(1))),
            (Op::ReturnValue, None) => self.write(function, Write::Value(inst.inst(), inst.id(0))),
            (Op::FunctionCall, _) => self.call(module, inst),
            (Op::AccessChain | Op::InBoundsAccessChain, Some(cell)) => {
                match module.constant(inst.id(1)) {
                    Some(0) => self.cells.extend(inst.result().map(|low| (low, cell))),
                    Some(_) => {}
                    None => _ = self.escaped.insert(cell),
                }
            }
            // The grammar is slow, so it is asked only after a word matches.
            _ if inst.ids_from(0).any(|id| self.cells.contains_key(&id)) => {
                let used = inst
                    .id_operands()
                    .filter_map(|index| self.cells.get(&inst.id(index)));
                self.escaped.extend(used);
            }
            _ => {}
        }
    }

    fn call(&mut self, module: &Module, inst: Instruction<'_>) {
        let (call, mut lent) = (inst.inst(), FxHashSet::default());
        for (parameter, argument) in passed(module, inst) {
            let cells = [parameter, argument].map(|id| self.cells.get(&id).copied());
            match cells {
                [None, None] => self.write(parameter, Write::Value(call, argument)),
                // The callee works on a copy of the window, so it must have no other way to the cell.
                [Some(to), Some(from)] if is_function_class(module, from) && lent.insert(from) => {
                    self.write(to, Write::Lent { call, from });
                    self.write(from, Write::Returned { call, to });
                }
                _ => self.escaped.extend(cells.into_iter().flatten()),
            }
        }
    }

    fn write(&mut self, place: Id, write: Write) {
        self.writes.entry(place).or_default().push(write);
    }

    fn spread_escapes(&mut self) {
        let mut pending: Vec<_> = self.escaped.iter().copied().collect();
        while let Some(cell) = pending.pop() {
            for &write in self.writes.get(&cell).into_iter().flatten() {
                if let Write::Lent { from: other, .. } | Write::Returned { to: other, .. } = write
                    && self.escaped.insert(other)
                {
                    pending.push(other);
                }
            }
        }
    }
}

fn cell(module: &Module, def: Instruction<'_>) -> Option<Id> {
    let has_initializer = def.operands().len() > 1;
    if !matches!(def.op(), Op::Variable | Op::FunctionParameter) || has_initializer {
        return None;
    }
    let (class, ty) = module.pointee_of(def.result()?)?;
    let is_local = matches!(class, StorageClass::Function | StorageClass::Private);
    Form::of_type(module, ty)
        .filter(|_| is_local)
        .and(def.result())
}

fn is_function_class(module: &Module, pointer: Id) -> bool {
    matches!(
        module.pointee_of(pointer),
        Some((StorageClass::Function, _))
    )
}
