//! Reports an operation only where the shader goes on to choose its result.

use spv_instrument_ir::{Id, Inst};

use super::Report;
use crate::{analysis::Uses, emit::Context};

/// How many nested selections are followed.
const MAX_GATES: usize = 8;

impl Context<'_> {
    /// Reports unless `valid`, a condition computed before `inst`, holds for each component of the
    /// result that no selection drops.
    pub fn require_where_used(
        &mut self,
        uses: &Uses<'_>,
        inst: Inst,
        mut valid: Id,
        report: Report,
    ) {
        let mut place = inst;
        let gates = std::iter::successors(uses.gate(inst), |gate| uses.gate(gate.inst));
        for gate in gates.take(MAX_GATES) {
            place = gate.inst;
            let mut condition = self.input.get(place).id(0);
            let mut at = self.before(place);
            if gate.opens_on {
                condition = at.negate(condition);
            }
            if !gate.componentwise || at.component_count(valid) != at.component_count(condition) {
                (valid, condition) = (at.all(valid), at.any(condition));
            }
            valid = at.either(valid, condition);
        }
        let mut at = self.before(place);
        let valid = at.all(valid);
        at.require(valid, report);
    }
}
