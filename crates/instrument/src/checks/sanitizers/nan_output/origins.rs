//! Follows each NaN or infinity from the instruction that made it.
//!
//! Every value that holds floats gets a companion number: the site at which it stopped being finite,
//! or none. The companion is inherited from operands, so a NaN that is dropped is never blamed.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Instruction,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::Message;

use super::{CHECK, floats::Floats};
use crate::shared::{At, Context, NO_SITE, passed};

/// A larger value is not tested as a whole, only once a part is taken from it.
const MAX_TESTED_PARTS: u32 = 16;
/// SPIR-V allows 65,535 global variables, and the shader needs its own.
const MAX_COMPANION_VARIABLES: usize = 16_384;

pub(super) struct Origins<'m> {
    floats: Floats<'m>,
    none: Id,
    of_values: FxHashMap<Id, Id>,
    /// The private variable that accompanies a variable, a parameter, or a function's result.
    companions: FxHashMap<Id, Id>,
    /// The variable or parameter that each access chain starts from.
    roots: FxHashMap<Id, Id>,
}

impl<'m> Origins<'m> {
    pub fn trace(context: &mut Context<'m>) -> Self {
        let mut origins = Self {
            floats: Floats::new(context.input),
            none: context.module.uint(NO_SITE),
            of_values: FxHashMap::default(),
            companions: FxHashMap::default(),
            roots: FxHashMap::default(),
        };
        let program = context.program;
        for instruction in program.instructions() {
            origins.follow_memory(context, instruction);
            if let Some((result, ty)) = instruction.result().zip(instruction.result_type())
                && origins.floats.count(ty) > 0
            {
                let origin = origins.follow_value(context, instruction, result);
                origins.of_values.insert(result, origin);
            }
        }
        for phi in program.instructions().filter(|inst| inst.op() == Op::Phi) {
            origins.complete_phi(context, phi);
        }
        origins
    }

    pub fn of(&self, value: Id) -> Id {
        self.of_values.get(&value).copied().unwrap_or(self.none)
    }

    /// The origin of what `pointer` points to, if that is the invocation's own.
    pub fn behind(&mut self, at: &mut At<'_, '_>, pointer: Id) -> Id {
        let companion = self.companion_behind(at, pointer);
        companion.map_or(self.none, |companion| at.load(companion))
    }

    fn follow_memory(&mut self, context: &mut Context<'_>, instruction: Instruction<'_>) {
        let (inst, first, second) = (instruction.inst(), instruction.id(0), instruction.id(1));
        match instruction.op() {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let root = self.root(first);
                self.roots
                    .extend(instruction.result().map(|result| (result, root)));
            }
            Op::Store => self.assign(&mut context.before(inst), first, self.of(second)),
            Op::CopyMemory => self.copy(&mut context.before(inst), first, second),
            Op::FunctionCall => self.pass_arguments(context, instruction),
            Op::ReturnValue => {
                if let Some(function) = context.input.function_of(inst) {
                    let id = context.input.function_id(function);
                    self.hand_over(&mut context.before(inst), id, first);
                }
            }
            _ => {}
        }
    }

    fn follow_value(
        &mut self,
        context: &mut Context<'_>,
        instruction: Instruction<'_>,
        result: Id,
    ) -> Id {
        let (op, first) = (instruction.op(), instruction.id(0));
        let mut at = context.after(instruction.inst());
        let inherited = match op {
            Op::Undef => return self.none,
            Op::Phi => {
                let companion = at.phi_beside(instruction.inst(), self.none);
                return companion.unwrap_or(self.none);
            }
            Op::FunctionParameter => return self.take_over(&mut at, result),
            Op::FunctionCall => return self.take_over(&mut at, first),
            Op::Load => self.behind(&mut at, first),
            Op::Select if at.component_count(first) == 1 => at.select(
                first,
                self.of(instruction.id(1)),
                self.of(instruction.id(2)),
            ),
            _ => instruction.id_operands().fold(self.none, |earlier, index| {
                self.first_of(&mut at, earlier, self.of(instruction.id(index)))
            }),
        };
        let mut origin = inherited;
        if let Some(label) = label(op) {
            let mut message = Message::new(CHECK.severity(), label);
            message.label = Some(label.into());
            let site = at.site(CHECK, instruction.inst(), message);
            let site = at.uint(site.0);
            origin = self.first_of(&mut at, inherited, site);
        }
        if self.floats.count(at.input.type_of(result)) > MAX_TESTED_PARTS {
            return if op == Op::Load { origin } else { inherited };
        }
        let finite = self.floats.are_finite(&mut at, result);
        at.select(finite, self.none, origin)
    }

    fn complete_phi(&self, context: &mut Context<'_>, phi: Instruction<'_>) {
        let companion = phi
            .result()
            .and_then(|result| context.module.def(self.of(result)));
        if let Some(companion) = companion
            .filter(|def| def.op() == Op::Phi)
            .map(Instruction::inst)
        {
            for (index, value) in phi.ids_from(0).enumerate().step_by(2) {
                context
                    .module
                    .set_operand(companion, index, self.of(value).0);
            }
        }
    }

    /// A pointer's companion is copied in before the call and out after it.
    fn pass_arguments(&mut self, context: &mut Context<'_>, call: Instruction<'_>) {
        let input = context.input;
        for (parameter, argument) in passed(input, call) {
            if input.pointee_of(parameter).is_some() {
                self.copy(&mut context.before(call.inst()), parameter, argument);
                self.copy(&mut context.after(call.inst()), argument, parameter);
            } else {
                self.hand_over(&mut context.before(call.inst()), parameter, argument);
            }
        }
    }

    fn hand_over(&mut self, at: &mut At<'_, '_>, owner: Id, value: Id) {
        if self.floats.count(at.input.type_of(value)) > 0
            && let Some(companion) = self.companion(at, owner)
        {
            at.store(companion, self.of(value));
        }
    }

    fn take_over(&mut self, at: &mut At<'_, '_>, owner: Id) -> Id {
        let companion = self.companion(at, owner);
        companion.map_or(self.none, |companion| at.load(companion))
    }

    fn copy(&mut self, at: &mut At<'_, '_>, target: Id, source: Id) {
        let origin = self.behind(at, source);
        self.assign(at, target, origin);
    }

    /// A variable has one companion, so a finite store to a part must not clear it.
    fn assign(&mut self, at: &mut At<'_, '_>, pointer: Id, mut origin: Id) {
        let Some(companion) = self.companion_behind(at, pointer) else {
            return;
        };
        if self.root(pointer) != pointer {
            let earlier = at.load(companion);
            origin = self.first_of(at, origin, earlier);
        }
        at.store(companion, origin);
    }

    fn first_of(&self, at: &mut At<'_, '_>, a: Id, b: Id) -> Id {
        if b == self.none || a == b {
            return a;
        }
        let is_set = at.less(a, self.none);
        at.select(is_set, a, b)
    }

    fn companion_behind(&mut self, context: &mut Context<'_>, pointer: Id) -> Option<Id> {
        use StorageClass::{Function, Output, Private};
        let (class, ty) = context.input.pointee_of(pointer)?;
        if !matches!(class, Function | Private | Output) || self.floats.count(ty) == 0 {
            return None;
        }
        self.companion(context, self.root(pointer))
    }

    fn companion(&mut self, context: &mut Context<'_>, owner: Id) -> Option<Id> {
        if self.companions.len() < MAX_COMPANION_VARIABLES {
            let add = || context.private_variable("origin", self.none);
            self.companions.entry(owner).or_insert_with(add);
        }
        self.companions.get(&owner).copied()
    }

    fn root(&self, pointer: Id) -> Id {
        self.roots.get(&pointer).copied().unwrap_or(pointer)
    }
}

/// What to call an instruction at which a NaN appears, or `None` if it only moves values.
fn label(op: Op) -> Option<&'static str> {
    let image_reads = Op::ImageSampleImplicitLod as u32..=Op::ImageRead as u32;
    match op {
        Op::CompositeExtract | Op::VectorShuffle | Op::CopyObject | Op::CopyLogical => None,
        _ if op == Op::Load || image_reads.contains(&(op as u32)) => {
            Some("it was already NaN or infinite when it was read here")
        }
        _ => Some("it first became NaN or infinite here"),
    }
}
