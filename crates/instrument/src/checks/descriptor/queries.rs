//! A ray query or hit object whose trace was dropped holds garbage, so it must not be followed.

use spv_instrument_ir::{Id, Inst, spirv::Op};

use crate::emit::{At, Context, Remedy};

#[derive(Default)]
pub(super) struct Queries {
    /// A private variable: whether every query of the invocation so far was initialized.
    are_initialized: Option<Id>,
}

impl Queries {
    /// Call it once the descriptors of `inst` are checked.
    pub fn note(&mut self, at: &mut At<'_, '_>, inst: Inst) {
        let (instruction, valid) = (at.input.get(inst), at.valid_so_far(inst));
        let record_empty = match instruction.op() {
            _ if at.module.constant(valid).is_some() => return,
            Op::RayQueryInitializeKHR => return self.note_query(at, valid),
            Op::HitObjectTraceRayNV | Op::HitObjectTraceRayMotionNV => Op::HitObjectRecordEmptyNV,
            Op::HitObjectTraceRayEXT | Op::HitObjectTraceRayMotionEXT => {
                Op::HitObjectRecordEmptyEXT
            }
            _ => return,
        };
        let is_dropped = at.not(valid);
        at.when(is_dropped, |at| {
            _ = at.cursor().emit(record_empty, &[instruction.id(0).0])
        });
    }

    fn note_query(&mut self, at: &mut At<'_, '_>, valid: Id) {
        let yes = at.module.boolean(true);
        let variable = *self
            .are_initialized
            .get_or_insert_with(|| at.private_variable("queries", yes));
        let earlier = at.load(variable);
        let all = at.and(earlier, valid);
        at.store(variable, all);
    }

    /// After one is dropped, the invocation's queries find nothing.
    pub fn guard(&self, context: &mut Context<'_>) {
        let Some(variable) = self.are_initialized else {
            return;
        };
        let instructions = context.program.instructions();
        for step in instructions.filter(|step| {
            matches!(
                step.op(),
                Op::RayQueryProceedKHR | Op::RayQueryGetIntersectionTypeKHR
            )
        }) {
            let mut at = context.before(step.inst());
            let valid = at.load(variable);
            at.guard(step.inst(), valid, Remedy::Skip);
        }
    }
}
