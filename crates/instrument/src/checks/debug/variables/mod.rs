//! The named scalars and vectors that are in scope at a place.
//!
//! Showing one must add no access that could be invalid. So only whole variables of the
//! invocation's own are read, and only values that are defined on every way there.

mod described;
mod named;

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Section,
    spirv::{Decoration, NonsemanticShaderDebuginfo100Op as Debug, Op, StorageClass},
};
use spv_instrument_report::Message;

use super::flow::{Flow, Flows};
use crate::{
    analysis::{Program, passed},
    emit::{At, record_type},
    record::Report,
};

/// Each variable adds code to the site, and so time to the driver's compile.
const MAX_SHOWN: usize = 30;
/// How many of the variables nearest to a place are considered, so that sites cost a bounded time.
const MAX_CONSIDERED: usize = 256;
const VALUES_PER_NOTE: usize = 3;

/// What holds a variable's value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Memory(Id),
    Value(Id),
}

struct Visible<'a> {
    name: &'a str,
    holder: Holder,
}

/// The module's variables, each part worked out when it is first asked for.
pub(super) struct Variables<'m> {
    program: &'m Program<'m>,
    shared: OnceCell<Shared>,
    locals: Vec<OnceCell<Box<Locals>>>,
}

/// What all functions need to know.
struct Shared {
    globals: Vec<(Id, String)>,
    /// The parameters for which some caller passes other than a variable, such as a bad element.
    unsafe_parameters: FxHashSet<Id>,
}

struct Locals {
    uses: Uses,
    described: described::Described,
    named: named::Named,
}

/// The instructions of one function that use each variable, in the module's order.
struct Uses(FxHashMap<Id, Vec<Inst>>);

impl<'m> Variables<'m> {
    pub fn new(program: &'m Program<'m>) -> Self {
        Self {
            program,
            shared: OnceCell::new(),
            locals: program.input.functions().map(|_| OnceCell::new()).collect(),
        }
    }

    /// The nearest come first, and hide later ones of the same name.
    fn at(&self, flow: &Flow<'_>, place: Inst) -> Vec<Visible<'_>> {
        let input = self.program.input;
        let shared = self.shared.get_or_init(|| Shared::new(self.program));
        let locals = self.locals[flow.function.index()].get_or_init(|| Box::new(Locals::new(flow)));
        let mut visible = if locals.described.is_empty() {
            locals.named.at(flow, &locals.uses, place)
        } else {
            locals.described.at(flow, &locals.uses, place)
        };
        let globals = shared.globals.iter().filter(|&&(id, _)| {
            let is_private = matches!(input.pointee_of(id), Some((StorageClass::Private, _)));
            let is_input = matches!(input.pointee_of(id), Some((StorageClass::Input, _)));
            // Any other use could change the stage's interface.
            is_private
                || is_input && !locals.uses.of(id).is_empty()
                || !locals.uses.before(id, place).is_empty()
        });
        visible.extend(globals.map(|(id, name)| Visible {
            name,
            holder: Holder::Memory(*id),
        }));
        let mut names = FxHashSet::default();
        visible.retain(|Visible { name, holder }| {
            names.insert(*name)
                && !name.contains(['{', '}', '%'])
                && shared.can_show(input, *holder)
        });
        visible
    }
}

impl Shared {
    fn new(program: &Program<'_>) -> Self {
        let input = program.input;
        let mut described = FxHashMap::default();
        for global in input.section(Section::Globals) {
            if program.sources.debug_op(global) == Some(Debug::DebugGlobalVariable) {
                described.extend(debug_name(input, global).map(|name| (global.id(9), name)));
            }
        }
        let named = |id: Id| Some((id, described.remove(&id).or_else(|| input.name(id))?));
        let variables = input
            .section(Section::Globals)
            .filter(|def| def.op() == Op::Variable);
        let own = variables
            .filter_map(Instruction::result)
            .filter(|&id| is_own_global(input, id));

        let mut unsafe_parameters = FxHashSet::default();
        for call in input
            .section(Section::Functions)
            .filter(|at| at.op() == Op::FunctionCall)
        {
            let is_whole = |id| input.def(id).is_some_and(|def| def.op() == Op::Variable);
            let pairs = passed(input, call);
            unsafe_parameters.extend(pairs.filter(|pair| !is_whole(pair.1)).map(|pair| pair.0));
        }
        Self {
            globals: own.filter_map(named).take(MAX_CONSIDERED).collect(),
            unsafe_parameters,
        }
    }

    fn can_show(&self, input: &Module, holder: Holder) -> bool {
        match holder {
            Holder::Value(id) => is_showable(input, input.type_of(id)),
            Holder::Memory(id) => input.pointee_of(id).is_some_and(|(class, ty)| {
                let is_own = matches!(class, StorageClass::Function | StorageClass::Private);
                let is_safe = match input.def(id).map(Instruction::op) {
                    Some(Op::Variable) => is_own || is_own_global(input, id),
                    Some(Op::FunctionParameter) => is_own && !self.unsafe_parameters.contains(&id),
                    _ => false,
                };
                is_safe && is_showable(input, ty)
            }),
        }
    }
}

impl Locals {
    fn new(flow: &Flow<'_>) -> Self {
        let uses = Uses::new(flow);
        Self {
            described: described::Described::new(flow),
            named: named::Named::new(flow, &uses),
            uses,
        }
    }
}

impl Uses {
    fn new(flow: &Flow<'_>) -> Self {
        let input = flow.program.input;
        let mut uses = FxHashMap::<_, Vec<_>>::default();
        for user in input
            .body(flow.function)
            .filter(|user| !input.is_debug(user.inst()))
        {
            let (first, count) = match user.op() {
                Op::Load | Op::Store | Op::AccessChain | Op::InBoundsAccessChain => (0, 1),
                Op::CopyMemory => (0, 2),
                Op::FunctionCall => (1, usize::MAX),
                Op::ExtInst => (2, usize::MAX),
                _ => continue,
            };
            for pointer in user.ids_from(first).take(count) {
                uses.entry(pointer).or_default().push(user.inst());
            }
        }
        Self(uses)
    }

    fn of(&self, variable: Id) -> &[Inst] {
        self.0.get(&variable).map_or(&[], Vec::as_slice)
    }

    fn before(&self, variable: Id, place: Inst) -> &[Inst] {
        let uses = self.of(variable);
        &uses[..uses.partition_point(|&user| user < place)]
    }
}

/// Whether a global is a showable one of which each invocation has its own.
fn is_own_global(input: &Module, id: Id) -> bool {
    let has = |decoration| input.decoration(id, decoration).is_some();
    input.pointee_of(id).is_some_and(|(class, ty)| {
        let is_stage = matches!(class, StorageClass::Input | StorageClass::Output);
        let is_varying = is_stage && has(Decoration::Location) && !has(Decoration::Patch);
        (class == StorageClass::Private || is_varying) && is_showable(input, ty)
    })
}

fn is_showable(input: &Module, ty: Id) -> bool {
    record_type(input, ty).is_some_and(|(_, components)| components <= 4)
}

/// Whether a variable has a value from its declaration on.
fn starts_set(def: Instruction<'_>) -> bool {
    def.op() == Op::FunctionParameter || def.operands().len() > 1
}

/// The name in a `DebugLocalVariable` or `DebugGlobalVariable`.
fn debug_name(input: &Module, variable: Instruction<'_>) -> Option<String> {
    Some(input.def(variable.id(2))?.string(0)).filter(|name| !name.is_empty())
}

impl<'m> At<'_, 'm> {
    /// Adds to `report` the variables in scope before the input's `place`, where this must stand.
    pub(super) fn show_variables(
        &mut self,
        flows: &Flows<'m>,
        place: Inst,
        mut report: Report,
    ) -> Report {
        let Some(flow) = flows.around(place) else {
            return report;
        };
        let mut visible = flows.variables().at(flow, place);
        let left_out = visible.len().saturating_sub(MAX_SHOWN);
        visible.truncate(MAX_SHOWN);
        visible.reverse();
        for variable in &visible {
            let value = match variable.holder {
                Holder::Memory(pointer) => self.load(pointer),
                Holder::Value(value) => value,
            };
            report = report.value(variable.name.to_owned(), value);
        }
        for row in visible.chunks(VALUES_PER_NOTE) {
            let shown = |v: &Visible<'_>| format!("{} = {{{}}}", Message::literal(v.name), v.name);
            report = report.note(row.iter().map(shown).collect::<Vec<_>>().join(", "));
        }
        if left_out > 0 {
            report = report.note(format!("only the {MAX_SHOWN} nearest variables are shown"));
        }
        report
    }
}
