//! Gives each pointer the window of the root that it came from. See shaders/addresses.wgsl.
//!
//! A root is looked up where it is made, or at the entry point if it is a push constant. Its window
//! then travels beside the pointer, as its companion.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use spv_instrument_ir::{Function, Id, Inst, Instruction, Module, spirv::Op};
use spv_instrument_report::Check;

use super::{
    bits::address,
    flow::{Derivation, Flow, Form},
    home::Home,
    places::{Places, Write},
};
use crate::{
    analysis::chain_shape,
    emit::{At, Companions, Context},
};

/// A decode function's block can lie in a descriptor's buffer, which the address table need not have.
const FROM_THE_DRIVER: &str =
    "the driver passes this pointer to a cooperative matrix's callback, so its buffer is not known";

/// Where a value's window comes from.
enum Origin<'m> {
    /// It is that of another value.
    Value(Id),
    /// The phi or select chooses among those of its operands.
    Choice(Instruction<'m>),
    /// It is in a place's variable when the instruction has run.
    Place(Instruction<'m>, Id),
    /// The instruction's result is a root.
    Root(Instruction<'m>),
    /// The driver passed the parameter, so nothing can be said of it.
    Lost(Instruction<'m>),
    /// The value is undefined, or half an address. Its window is empty, so each access is searched for.
    Unknown,
}

/// Work that is put off, so that cycles end and the stack stays shallow.
enum Pending<'m> {
    Choice {
        original: Instruction<'m>,
        window: Id,
    },
    Place(Id),
}

struct PushedRoot {
    variable: Id,
    users: BTreeSet<Function>,
    /// The variable that holds the count for each [`Shape`].
    counts: BTreeMap<Shape, Id>,
}

/// The last arguments of `elements_in_window`: size, low bits, start and stride.
pub(super) type Shape = [Id; 4];

pub(super) struct Windows<'m> {
    input: &'m Module,
    flow: Flow,
    places: Places,
    /// Their blank is the empty window, which is that of no root.
    companions: Companions,
    /// The places whose windows are used.
    followed: FxHashSet<Id>,
    /// The variables that hold the window last found for a root from each home.
    caches: BTreeMap<Home, Id>,
    pushed: BTreeMap<Home, PushedRoot>,
    /// The latest root from each home in a uniform buffer, with its window.
    uniform: BTreeMap<Home, (Inst, Id)>,
    /// The values that are listed as skipped.
    lost: FxHashSet<Inst>,
    pending: Vec<Pending<'m>>,
}

impl<'m> Windows<'m> {
    pub fn new(context: &mut Context<'m>) -> Self {
        let uint = context.module.uint_type();
        let window = context.module.vector_type(uint, 4);
        let empty = context.module.null(window);
        Self {
            input: context.input,
            flow: Flow::new(context.input),
            places: Places::new(context.input),
            companions: Companions::new(Check::DeviceAddress, "window", empty),
            followed: FxHashSet::default(),
            caches: BTreeMap::new(),
            pushed: BTreeMap::new(),
            uniform: BTreeMap::new(),
            lost: FxHashSet::default(),
            pending: Vec::new(),
        }
    }

    /// The window of `value`, which can be used wherever the value can.
    pub fn of(&mut self, context: &mut Context<'m>, mut value: Id) -> Id {
        let mut passed = SmallVec::<[Id; 8]>::new();
        let window = loop {
            if let Some(window) = self.known(value) {
                break window;
            }
            // In a corrupt module the walk can come back here.
            self.companions.set(value, smallvec![self.companions.blank]);
            passed.push(value);
            match self.origin(value) {
                Origin::Value(earlier) => value = earlier,
                Origin::Choice(original) => break self.begin_choice(context, original),
                Origin::Place(def, place) => {
                    break self.load(&mut context.after(def.inst()), place);
                }
                Origin::Root(def) => break self.look_up(context, def, value),
                Origin::Lost(def) => {
                    self.list_lost(context, def);
                    break context.after(def.inst()).call_helper("open_window", &[]);
                }
                Origin::Unknown => break self.companions.blank,
            }
        };
        for value in passed {
            self.companions.set(value, smallvec![window]);
        }
        window
    }

    fn known(&self, value: Id) -> Option<Id> {
        self.companions.get(value)?.first().copied()
    }

    /// Whether `pointer` plainly comes from a value of which nothing can be said, so that an access
    /// needs no code. That value is then listed as skipped.
    pub fn is_lost(&mut self, context: &mut Context<'m>, mut pointer: Id) -> bool {
        const MAX_STEPS: usize = 8;
        for _ in 0..MAX_STEPS {
            match self.origin(pointer) {
                Origin::Value(earlier) => pointer = earlier,
                Origin::Lost(def) => {
                    self.list_lost(context, def);
                    return true;
                }
                _ => break,
            }
        }
        false
    }

    fn list_lost(&mut self, context: &mut Context<'m>, def: Instruction<'m>) {
        if self.lost.insert(def.inst()) {
            context.skip(Check::DeviceAddress, def.inst(), FROM_THE_DRIVER);
        }
    }

    /// How many elements behind `pointer` lie in `window`. For a push constant that is worked out
    /// once, since not every driver takes it out of a loop.
    pub fn elements(&mut self, at: &mut At<'_, 'm>, window: Id, pointer: Id, shape: Shape) -> Id {
        let is_fixed =
            self.known(pointer) == Some(window) && at.module.constant(shape[0]).is_some();
        let pushed = self.pushed.get_mut(&Home::of(self.input, pointer));
        let Some(pushed) = pushed.filter(|_| is_fixed) else {
            let address = address(at, pointer);
            return count_elements(at, window, address, shape);
        };
        let none = at.uint(0);
        let variable = pushed
            .counts
            .entry(shape)
            .or_insert_with(|| at.private_variable("elements", none));
        at.settled.insert(*variable);
        at.load(*variable)
    }

    /// Writes the code that the windows given so far rely on.
    pub fn finish(mut self, context: &mut Context<'m>) {
        while let Some(pending) = self.pending.pop() {
            match pending {
                Pending::Choice { original, window } => {
                    self.finish_choice(context, original, window)
                }
                Pending::Place(place) => self.finish_place(context, place),
            }
        }
        for entry in &context.program.all_entries {
            for (home, root) in &self.pushed {
                if entry
                    .functions
                    .iter()
                    .any(|function| root.users.contains(function))
                {
                    let mut at = context.prologue(entry);
                    let value = home.load_pushed(&mut at);
                    let address = address(&mut at, value);
                    let window = at.call_helper("find_window", &[address]);
                    let window = at.call_helper("rooted_window", &[window, address]);
                    at.store(root.variable, window);
                    for (shape, &variable) in &root.counts {
                        let count = count_elements(&mut at, window, address, *shape);
                        at.store(variable, count);
                    }
                }
            }
        }
    }

    fn origin(&self, value: Id) -> Origin<'m> {
        let (input, flow) = (self.input, &self.flow);
        let def = input
            .def(value)
            .filter(|def| input.function_of(def.inst()).is_some());
        let Some((def, form)) = def.zip(Form::of(input, value)) else {
            return Origin::Unknown;
        };
        let is_traceable = |value| {
            Form::of(input, value).is_some() && flow.may_be_address(value) && !flow.is_mixed(value)
        };
        let followed = match (def.op(), Derivation::of(def)) {
            _ if def.op() == Op::Undef => Some(Origin::Unknown),
            (Op::Phi, _) => Some(Origin::Choice(def)),
            (Op::Select, _) => self.is_chosen_whole(def).then_some(Origin::Choice(def)),
            (Op::Load, _) => self
                .places
                .cell(def.id(0))
                .map(|cell| Origin::Place(def, cell)),
            _ if self.places.is_from_driver(value) => return Origin::Lost(def),
            (Op::FunctionParameter, _) => Some(Origin::Place(def, value)),
            (Op::FunctionCall, _) => Some(Origin::Place(def, def.id(0))),
            (_, Derivation::Same(earlier)) => {
                is_traceable(earlier).then_some(Origin::Value(earlier))
            }
            (_, Derivation::Sum(a, b)) => [a, b]
                .into_iter()
                .find(|&part| is_traceable(part))
                .map(Origin::Value),
            (_, Derivation::Other) => self.chain_base(def).map(Origin::Value),
        };
        match followed.filter(|_| !flow.is_mixed(value)) {
            Some(origin) => origin,
            None if form == Form::LowWord => Origin::Unknown,
            None => Origin::Root(def),
        }
    }

    fn is_chosen_whole(&self, select: Instruction<'_>) -> bool {
        let condition = self.input.type_of(select.id(0));
        self.input
            .components(condition)
            .is_some_and(|(_, count)| count == 1)
    }

    /// The base of an access chain, unless an index may be the distance to another buffer.
    fn chain_base(&self, chain: Instruction<'_>) -> Option<Id> {
        let (base, _) = chain_shape(chain.op())?;
        let is_distance = |index| {
            self.flow.is_mixed(index)
                || (self.flow.may_be_address(index)
                    && Form::of(self.input, index) == Some(Form::Bits)
                    && self.steps_by_bytes(chain))
        };
        (!chain.ids_from(base + 1).any(is_distance)).then(|| chain.id(base))
    }

    fn steps_by_bytes(&self, chain: Instruction<'_>) -> bool {
        let pointee = chain
            .result()
            .and_then(|result| self.input.pointee_of(result));
        let components = pointee.and_then(|(_, ty)| self.input.components(ty));
        components.is_some_and(|(scalar, count)| scalar.width() * count == 8)
    }

    fn look_up(&mut self, context: &mut Context<'m>, def: Instruction<'m>, root: Id) -> Id {
        let (home, empty) = (Home::of(self.input, root), self.companions.blank);
        let mut at = context.after(def.inst());
        if home.is_pushed(self.input) {
            let pushed = self.pushed.entry(home).or_insert_with(|| PushedRoot {
                variable: at.private_variable("pushed_window", empty),
                users: BTreeSet::new(),
                counts: BTreeMap::new(),
            });
            pushed.users.extend(self.input.function_of(def.inst()));
            at.settled.insert(pushed.variable);
            return at.load(pushed.variable);
        }
        if let Some(&(earlier, window)) = self.uniform.get(&home)
            && at.program.ranges.precedes(earlier, def.inst())
        {
            return window;
        }
        let cache = self.caches.entry(home.clone());
        let cache = *cache.or_insert_with(|| at.private_variable("last_window", empty));
        let (last, address) = (at.load(cache), address(&mut at, root));
        let window = at.call_helper("move_window", &[last, address]);
        at.store(cache, window);
        let window = at.call_helper("rooted_window", &[window, address]);
        if home.is_uniform(self.input) {
            self.uniform.insert(home, (def.inst(), window));
        }
        window
    }

    /// Adds a phi or select of empty windows, whose operands are put in later.
    fn begin_choice(&mut self, context: &mut Context<'m>, original: Instruction<'m>) -> Id {
        let window = if original.op() == Op::Select {
            let mut at = context.after(original.inst());
            let (ty, boolean) = (
                at.module.type_of(self.companions.blank),
                at.module.bool_type(),
            );
            let conditions = at.module.vector_type(boolean, 4);
            let conditions = at.value(Op::CompositeConstruct, conditions, &[original.id(0); 4]);
            at.value(
                Op::Select,
                ty,
                &[conditions, self.companions.blank, self.companions.blank],
            )
        } else {
            self.companions.start_phi(context, original, 1)[0]
        };
        if window != self.companions.blank {
            self.pending.push(Pending::Choice { original, window });
        }
        window
    }

    fn finish_choice(&mut self, context: &mut Context<'m>, original: Instruction<'m>, window: Id) {
        let Some(choice) = context.module.def(window).map(Instruction::inst) else {
            return;
        };
        let (first, step) = if original.op() == Op::Select {
            (1, 1)
        } else {
            (0, 2)
        };
        for index in (first..original.operands().len()).step_by(step) {
            let operand = self.of(context, original.id(index));
            context.module.set_operand(choice, index, operand.0);
        }
    }

    fn load(&mut self, at: &mut At<'_, 'm>, place: Id) -> Id {
        if self.followed.insert(place) {
            self.pending.push(Pending::Place(place));
        }
        self.companions.take_over(at, place, 1)[0]
    }

    fn finish_place(&mut self, context: &mut Context<'m>, place: Id) {
        for write in self.places.writes(place).to_vec() {
            let (mut at, window);
            match write {
                Write::Value(inst, value) => {
                    window = self.of(context, value);
                    at = context.before(inst);
                }
                Write::Lent { call, from } => {
                    at = context.before(call);
                    window = self.load(&mut at, from);
                }
                Write::Returned { call, to } => {
                    at = context.after(call);
                    window = self.load(&mut at, to);
                }
            }
            self.companions.hand_over(&mut at, place, &[window]);
        }
    }
}

fn count_elements(at: &mut At<'_, '_>, window: Id, address: Id, shape: Shape) -> Id {
    let helper = at.helper("elements_in_window");
    at.settled.insert(helper);
    at.call(helper, &[&[window, address], &shape[..]].concat())
}
