//! Makes a failing instruction harmless. All checks on one instruction share one guard.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spv_instrument_ir::{
    Id, Inst, Module, Type,
    spirv::{Decoration, Op, StorageClass},
};

use super::{
    At, Context, Remedy,
    values::{is_address, is_storage_only},
};

/// For each guarded instruction, the value or label with which its guard ends.
pub(crate) type GuardEnds = FxHashMap<Inst, Id>;

impl At<'_, '_> {
    /// Applies `remedy` to `inst` unless `valid`, which is computed before it, holds.
    pub fn guard(&mut self, inst: Inst, valid: Id, remedy: Remedy) {
        let guard = match self.guards.0.get(&inst).copied() {
            Some((earlier, stronger)) => (self.and(earlier, valid), remedy.max(stronger)),
            None => (valid, remedy),
        };
        self.guards.0.insert(inst, guard);
        self.expected.push((inst, valid));
        self.count_places();
    }

    /// Whether no guard has replaced `value`, or what it was plainly computed from, by zero. Such a
    /// zero is a consequence of an error that is already reported. `user` is the instruction here.
    pub fn is_intact(&mut self, value: Id, user: Inst) -> Id {
        const MAX_STEPS: usize = 12;
        let (input, mut intact) = (self.input, self.module.boolean(true));
        let mut open: SmallVec<[Id; 8]> = smallvec![value];
        for _ in 0..if self.options.eager { 0 } else { MAX_STEPS } {
            let Some(value) = open.pop() else { break };
            let def = input.def(self.program.ranges.origin(value, user));
            let Some(def) = def.filter(|def| self.program.ranges.precedes(def.inst(), user)) else {
                continue;
            };
            let valid = self.valid_so_far(def.inst());
            intact = self.and(intact, valid);
            if !matches!(def.op(), Op::Phi | Op::Select | Op::Load | Op::FunctionCall) {
                let operands = def.id_operands().map(|index| def.id(index));
                let operands: SmallVec<[Id; 4]> = operands.take(4).collect();
                open.extend(operands.into_iter().rev());
            }
        }
        intact
    }

    /// Whether `inst` has passed the checks that guard it so far.
    pub fn valid_so_far(&mut self, inst: Inst) -> Id {
        let guard = self.guards.0.get(&inst).copied();
        guard.map_or_else(|| self.module.boolean(true), |(valid, _)| valid)
    }
}

impl Context<'_> {
    pub fn is_guarded(&self, inst: Inst) -> bool {
        self.guards.0.contains_key(&inst)
    }

    pub fn apply_guards(&mut self) -> GuardEnds {
        let mut ends = GuardEnds::default();
        for (inst, (valid, remedy)) in std::mem::take(&mut self.guards.0) {
            let instruction = self.module.get(inst);
            let result = instruction.result().zip(instruction.result_type());
            match (
                result.filter(|&(_, ty)| self.module.ty(ty) != Type::Void),
                remedy,
            ) {
                _ if self.module.is_removed(inst) => {}
                (None, _) => {
                    let selection = self.module.before(inst).selection(valid);
                    if self.options.runs_untaken_branches
                        && self.module.get(inst).op() == Op::ControlBarrier
                    {
                        self.at_end(selection.then).call_helper("keep_branch", &[]);
                    }
                    self.module.at_end(selection.then).take(inst);
                    ends.insert(inst, self.module.label(selection.merge));
                }
                (Some((result, ty)), _) => {
                    self.guard_value(inst, valid, remedy, result, ty);
                    ends.insert(inst, result);
                }
            }
        }
        ends
    }

    /// The guarded value takes over the id `result`, so that its users need no change.
    fn guard_value(&mut self, inst: Inst, valid: Id, remedy: Remedy, result: Id, ty: Id) {
        let Some(raw) = self.module.rename_result(inst) else {
            return;
        };
        let mut at = self.after(inst);
        // Without the capability for its arithmetic, a narrow value can be chosen only once widened.
        let widened = is_storage_only(&at.module, ty)
            .then(|| at.widened_type(ty))
            .flatten();
        // SwiftShader crashes on a phi of pointers, so an address is chosen by its bits.
        let bits = is_address(&at.module, ty).then(|| at.address_casts());
        let casts = bits.or(widened.map(|(convert, wide)| (convert, wide, convert)));
        let chosen_type = casts.map_or(ty, |(_, chosen_type, _)| chosen_type);
        let widen = |at: &mut At<'_, '_>| {
            casts.map_or(raw, |(there, ..)| at.value(there, chosen_type, &[raw]))
        };
        let zero = at.zero(chosen_type);
        let mut chosen = if remedy == Remedy::Zero && at.module.components(ty).is_some() {
            let value = widen(&mut at);
            at.select(valid, value, zero)
        } else {
            at.when_value(valid, zero, |at| {
                if remedy == Remedy::Skip {
                    let pointer = at.module.type_of(at.module.get(inst).id(0));
                    if at.options.runs_untaken_branches && is_read_unmasked(&at.module, pointer) {
                        at.call_helper("keep_branch", &[]);
                    }
                    at.cursor().take(inst);
                }
                widen(at)
            })
        };
        if let Some((.., back)) = casts {
            chosen = at.value(back, ty, &[chosen]);
        }
        at.cursor()
            .emit(Op::CopyObject, &[ty.0, result.0, chosen.0]);
        // These describe the operation, and are illegal on a copy.
        for decoration in OPERATION_DECORATIONS {
            self.module.undecorate(result, decoration);
        }
    }
}

/// Whether lavapipe loads through such a pointer even for invocations that are not running.
fn is_read_unmasked(module: &Module, pointer: Id) -> bool {
    use StorageClass::{PhysicalStorageBuffer, Uniform};
    matches!(
        module.ty(pointer),
        Type::Pointer {
            class: PhysicalStorageBuffer | Uniform,
            ..
        }
    )
}

const OPERATION_DECORATIONS: [Decoration; 4] = [
    Decoration::NoSignedWrap,
    Decoration::NoUnsignedWrap,
    Decoration::NoContraction,
    Decoration::FPFastMathMode,
];
