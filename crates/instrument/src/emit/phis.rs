//! Phis that carry a check's own value beside one of the shader's.

use spv_instrument_ir::{Id, Inst};

use super::Context;

impl Context<'_> {
    /// Adds a phi with the same parents as `phi`, in the same order. Each of its values is
    /// `placeholder` until it is set, since some come from code that is not written yet.
    pub fn phi_beside(&mut self, phi: Inst, placeholder: Id) -> Option<Id> {
        let module = &mut self.module;
        let block = module.block_of(phi)?;
        let parents = module.get(phi).ids_from(1).step_by(2);
        let incoming: Vec<_> = parents
            .filter_map(|label| Some((placeholder, module.block(label)?)))
            .collect();
        let result = module.fresh_id();
        module.add_phi(block, module.type_of(placeholder), result, &incoming);
        Some(result)
    }
}
