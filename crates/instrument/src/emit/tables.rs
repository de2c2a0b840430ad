//! Optimisers leave a constant table with both an initializer and a store of the same value. Beside
//! checks AMD's compiler then fails to see that it is constant, and keeps it in scratch memory.

use std::collections::BTreeMap;

use spv_instrument_ir::{Id, Inst, spirv::Op};

use super::Context;

impl Context<'_> {
    /// Drops the initializer of each local that is given the same value before any other use.
    pub fn drop_repeated_initializers(&mut self) {
        let (program, input) = (self.program, self.input);
        if self.manifest.sites.is_empty() {
            return;
        }
        let mut tables = BTreeMap::<Id, (Id, Option<Inst>)>::new();
        for user in program.instructions() {
            if let (Op::Variable, Some(table), &[_, value]) =
                (user.op(), user.result(), user.operands())
            {
                tables.insert(table, (Id(value), None));
            } else if !tables.is_empty() && !input.is_debug(user.inst()) {
                for id in user.ids_from(0) {
                    match tables.get_mut(&id) {
                        Some((value, store @ None))
                            if user.op() == Op::Store && user.id(1) == *value =>
                        {
                            *store = Some(user.inst())
                        }
                        Some((_, Some(store))) if program.ranges.precedes(*store, user.inst()) => {}
                        _ => _ = tables.remove(&id),
                    }
                }
            }
        }
        let stored = tables.into_iter().filter(|(_, (_, store))| store.is_some());
        for variable in stored.filter_map(|(table, _)| input.def(table)) {
            self.module
                .replace(variable.inst(), Op::Variable, &variable.words()[1..4]);
        }
    }
}
