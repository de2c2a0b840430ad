//! Follows each NaN or infinity from the instruction that made it.
//!
//! Every value that holds floats gets a companion number: the site that made its NaN, else the one
//! that made its infinity, else that its infinity was given, else none. The numbers rise in that
//! order, so the least of several operands' is inherited, and a NaN that is dropped is never blamed.

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use spv_instrument_ir::{
    Id, Inst, Instruction, Module,
    spirv::{GlslStd450Op, Op, StorageClass},
};
use spv_instrument_report::Message;

use super::{CHECK, floats::Floats};
use crate::{
    analysis::passed,
    emit::{At, Companions, Context, classify_constant},
    record::NO_SITE,
};

/// A larger value is not tested as a whole, only once a part is taken from it.
const MAX_TESTED_PARTS: u32 = 16;

/// Marks the site of an infinity.
const INFINITE: u32 = 1 << 31;
/// An infinity that was read or is a constant, as in an attention mask. It is there on purpose.
const GIVEN: u32 = NO_SITE - 1;

/// Whether `origin` has a site.
pub(super) fn is_made(at: &mut At<'_, '_>, origin: Id) -> Id {
    at.compare_bits(Op::ULessThan, origin, GIVEN.into())
}

/// The site of `origin`, or a number that is no site.
pub(super) fn site(at: &mut At<'_, '_>, origin: Id) -> Id {
    let mask = at.uint(!INFINITE);
    at.number(Op::BitwiseAnd, &[origin, mask])
}

pub(super) struct Origins<'m> {
    floats: Floats<'m>,
    none: Id,
    companions: Companions,
    /// The variable or parameter that each access chain starts from.
    roots: FxHashMap<Id, Id>,
}

impl<'m> Origins<'m> {
    pub fn trace(context: &mut Context<'m>) -> Self {
        let mut origins = Self {
            floats: Floats::new(context.input),
            none: context.module.uint(NO_SITE),
            companions: Companions::new(CHECK, "origin", context.module.uint(NO_SITE)),
            roots: FxHashMap::default(),
        };
        let program = context.program;
        for instruction in program.instructions() {
            origins.follow_memory(context, instruction);
            if let Some((result, ty)) = instruction.result().zip(instruction.result_type())
                && origins.floats.count(ty) > 0
            {
                let origin = origins.follow_value(context, instruction, result);
                origins.companions.set(result, smallvec![origin]);
            }
        }
        for phi in program.instructions().filter(|inst| inst.op() == Op::Phi) {
            origins
                .companions
                .complete_phi(context, phi, |context, value| {
                    smallvec![origins.of(context, value, phi.inst())]
                });
        }
        origins
    }

    /// The origin of `value`. A constant has no place of its own, so its NaN is blamed on `user`.
    pub fn of(&self, context: &mut Context<'_>, value: Id, user: Inst) -> Id {
        if let Some(origin) = self.companions.get(value) {
            return origin[0];
        }
        match classify_composite(context.input, value) {
            [true, _] => add_site(context, user, "it is a constant here")[0],
            [_, true] => context.module.uint(GIVEN),
            _ => self.none,
        }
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
            Op::Store if self.companion_behind(context, first).is_some() => {
                let origin = self.of(context, second, inst);
                self.assign(&mut context.before(inst), first, origin);
            }
            Op::CopyMemory => self.copy(&mut context.before(inst), first, second),
            Op::FunctionCall => self.pass_arguments(context, instruction),
            Op::ReturnValue => {
                if let Some(function) = context.input.function_of(inst) {
                    let id = context.input.function_id(function);
                    self.hand_over(&mut context.before(inst), id, first, inst);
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
        let (op, inst, first) = (instruction.op(), instruction.inst(), instruction.id(0));
        let mut at = context.after(instruction.inst());
        let inherited = match op {
            Op::Undef => return self.none,
            Op::Phi => return self.companions.start_phi(&mut at, instruction, 1)[0],
            Op::FunctionParameter => return self.companions.take_over(&mut at, result, 1)[0],
            Op::FunctionCall => return self.companions.take_over(&mut at, first, 1)[0],
            Op::Load => self.behind(&mut at, first),
            Op::Select if at.component_count(first) == 1 => {
                let [then, otherwise] =
                    [1, 2].map(|index| self.of(&mut at, instruction.id(index), inst));
                at.select(first, then, otherwise)
            }
            _ => instruction.id_operands().fold(self.none, |earlier, index| {
                let own = self.of(&mut at, instruction.id(index), inst);
                self.least(&mut at, earlier, own)
            }),
        };
        let given = at.uint(GIVEN);
        let [own_nan, own_infinity] = match Role::of(at.input, instruction) {
            Role::Moves => [self.none, given],
            Role::Reads => [
                add_site(&mut at, inst, "it was already NaN when it was read here")[0],
                given,
            ],
            Role::Spells => [add_site(&mut at, inst, MADE_HERE)[0], given],
            Role::Computes => add_site(&mut at, inst, MADE_HERE),
        };

        if self.floats.count(at.input.type_of(result)) > MAX_TESTED_PARTS {
            let is_known = at.less(inherited, self.none);
            return at.select(
                is_known,
                inherited,
                if op == Op::Load { own_nan } else { self.none },
            );
        }
        let [has_nan, not_finite] = self.floats.classify(&mut at, result);
        let mut origin = at.select(has_nan, own_nan, own_infinity);
        if inherited != self.none {
            // A NaN inherits only from a NaN.
            let [zero, infinite] = [0, INFINITE].map(|word| at.uint(word));
            let (mark, limit) = (
                at.select(has_nan, zero, infinite),
                at.select(has_nan, infinite, self.none),
            );
            let marked = at.number(Op::BitwiseOr, &[inherited, mark]);
            let inherits = at.less(marked, limit);
            origin = at.select(inherits, marked, origin);
        }
        at.select(not_finite, origin, self.none)
    }

    /// A pointer's companion is copied in before the call and out after it.
    fn pass_arguments(&mut self, context: &mut Context<'_>, call: Instruction<'_>) {
        let input = context.input;
        for (parameter, argument) in passed(input, call) {
            if input.pointee_of(parameter).is_some() {
                self.copy(&mut context.before(call.inst()), parameter, argument);
                self.copy(&mut context.after(call.inst()), argument, parameter);
            } else {
                self.hand_over(
                    &mut context.before(call.inst()),
                    parameter,
                    argument,
                    call.inst(),
                );
            }
        }
    }

    fn hand_over(&mut self, at: &mut At<'_, '_>, owner: Id, value: Id, user: Inst) {
        if self.floats.count(at.input.type_of(value)) > 0 {
            let origin = self.of(at, value, user);
            self.companions.hand_over(at, owner, &[origin]);
        }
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
            origin = self.least(at, origin, earlier);
        }
        at.store(companion, origin);
    }

    fn least(&self, at: &mut At<'_, '_>, a: Id, b: Id) -> Id {
        if b == self.none || a == b {
            return a;
        } else if a == self.none {
            return b;
        }
        let is_less = at.less(a, b);
        at.select(is_less, a, b)
    }

    fn companion_behind(&mut self, context: &mut Context<'_>, pointer: Id) -> Option<Id> {
        use StorageClass::{Function, Output, Private};
        let (class, ty) = context.input.pointee_of(pointer)?;
        if !matches!(class, Function | Private | Output) || self.floats.count(ty) == 0 {
            return None;
        }
        self.companions.variable(context, self.root(pointer), 0)
    }

    fn root(&self, pointer: Id) -> Id {
        self.roots.get(&pointer).copied().unwrap_or(pointer)
    }
}

const MADE_HERE: &str = "it was made here";

/// What an instruction has to do with a NaN or infinity that no operand of it has.
enum Role {
    /// It takes it from a larger value.
    Moves,
    Reads,
    /// It is a way to write a constant, such as `1.0 / 0.0`, or it takes bits as they are.
    Spells,
    Computes,
}

impl Role {
    fn of(input: &Module, instruction: Instruction<'_>) -> Self {
        let op = instruction.op();
        let image_reads = Op::ImageSampleImplicitLod as u32..=Op::ImageRead as u32;
        let is_constant = |index| {
            input
                .def(instruction.id(index))
                .is_none_or(|def| input.function_of(def.inst()).is_none())
        };
        let unpacks = |(_, number)| number == GlslStd450Op::UnpackHalf2x16 as u32;
        match op {
            Op::CompositeExtract | Op::VectorShuffle | Op::CopyObject | Op::CopyLogical => {
                Self::Moves
            }
            _ if op == Op::Load || image_reads.contains(&(op as u32)) => Self::Reads,
            Op::Bitcast | Op::Select | Op::CompositeConstruct | Op::CompositeInsert => Self::Spells,
            _ if instruction.extended().is_some_and(unpacks)
                || instruction.id_operands().all(is_constant) =>
            {
                Self::Spells
            }
            _ => Self::Computes,
        }
    }
}

/// The origins of a NaN and of an infinity that appear at `inst`.
fn add_site(context: &mut Context<'_>, inst: Inst, label: &'static str) -> [Id; 2] {
    let mut message = Message::new(CHECK.severity(), label);
    message.label = Some(label.into());
    let site = context.site(CHECK, inst, message);
    [site.0, site.0 | INFINITE].map(|origin| context.module.uint(origin))
}

/// Whether a constant of any type holds a NaN, and whether it holds a NaN or an infinity.
fn classify_composite(input: &Module, value: Id) -> [bool; 2] {
    const MAX_PARTS: usize = 1024;
    let (mut classes, mut open) = ([false; 2], vec![value]);
    for _ in 0..MAX_PARTS {
        let Some(def) = open.pop().and_then(|part| input.def(part)) else {
            break;
        };
        if def.op() == Op::ConstantComposite {
            open.extend(def.ids_from(0).take(MAX_PARTS));
        } else if let Some(own) = def.result().and_then(|part| classify_constant(input, part)) {
            classes = [0, 1].map(|class| classes[class] || own[class]);
        }
    }
    classes
}
