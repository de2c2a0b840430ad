//! Which integers carry an address, and which arithmetic has lost track of one.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Instruction, Module, Scalar, Type,
    spirv::{Op, StorageClass},
};

use crate::analysis::passed;

/// How a value comes from others, as far as addresses go. An address in a `uvec2` is followed
/// through its low word.
#[derive(Clone, Copy)]
pub(super) enum Derivation {
    /// The same address in another form.
    Same(Id),
    /// A sum or difference.
    Sum(Id, Id),
    Other,
}

impl Derivation {
    pub fn of(def: Instruction<'_>) -> Self {
        let is_low = |index| def.operands_from(index) == [0];
        match def.op() {
            Op::CopyObject | Op::Bitcast | Op::ConvertPtrToU | Op::ConvertUToPtr => {
                Self::Same(def.id(0))
            }
            Op::CompositeConstruct if def.operands().len() == 2 => Self::Same(def.id(0)),
            Op::CompositeExtract if is_low(1) => Self::Same(def.id(0)),
            Op::CompositeInsert => Self::Same(def.id(if is_low(2) { 0 } else { 1 })),
            Op::IAdd | Op::ISub | Op::IAddCarry | Op::ISubBorrow => Self::Sum(def.id(0), def.id(1)),
            _ => Self::Other,
        }
    }
}

/// The forms that an address takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Pointer,
    /// A 64-bit integer or a `uvec2`.
    Bits,
    LowWord,
}

impl Form {
    pub fn of_type(module: &Module, ty: Id) -> Option<Self> {
        if let Type::Pointer { class, .. } = module.ty(ty) {
            return (class == StorageClass::PhysicalStorageBuffer).then_some(Self::Pointer);
        }
        let (Scalar::Int { width, signed }, count) = module.components(ty)? else {
            return None;
        };
        match (width, count, signed) {
            (64, 1, _) | (32, 2, false) => Some(Self::Bits),
            (32, 1, false) => Some(Self::LowWord),
            _ => None,
        }
    }

    pub fn of(module: &Module, value: Id) -> Option<Self> {
        let def = module.def(value)?;
        match def.op() {
            Op::IAddCarry | Op::ISubBorrow => Some(Self::LowWord),
            _ => Self::of_type(module, def.result_type()?),
        }
    }
}

/// A set of ids.
#[derive(Default)]
struct Marks(Vec<bool>);

impl Marks {
    fn has(&self, id: Id) -> bool {
        self.0.get(id.0 as usize) == Some(&true)
    }

    /// `pending` and all that `edges` lead to from it.
    fn spread(mut pending: Vec<Id>, mut edges: Vec<(Id, Id)>) -> Self {
        if !pending.is_empty() {
            edges.sort_unstable();
        }
        let mut marks = Self::default();
        while let Some(id) = pending.pop() {
            let index = id.0 as usize;
            marks.0.resize(marks.0.len().max(index + 1), false);
            if !std::mem::replace(&mut marks.0[index], true) {
                let first = edges.partition_point(|&(from, _)| from < id);
                let own = edges[first..].iter().take_while(|&&(from, _)| from == id);
                pending.extend(own.map(|&(_, to)| to));
            }
        }
        marks
    }
}

/// What may reach each value, whatever the control flow.
pub(super) struct Flow {
    addresses: Marks,
    mixtures: Marks,
}

impl Flow {
    pub fn new(module: &Module) -> Self {
        let mut graph = Graph {
            module,
            holders: FxHashMap::default(),
            sources: Vec::new(),
            carries: Vec::new(),
            feeds: Vec::new(),
            sums: Vec::new(),
            moves: Vec::new(),
        };
        for function in module.functions() {
            let id = module.function_id(function);
            module.body(function).for_each(|inst| graph.add(id, inst));
        }
        let addresses = Marks::spread(graph.sources, graph.carries);
        let sums = graph.sums.into_iter();
        let mixed = sums.filter(|&[_, a, b]| addresses.has(a) && addresses.has(b));
        let is_undefined = |id| module.def(id).is_some_and(|def| def.op() == Op::Undef);
        let moves = graph.moves.into_iter();
        let diluted = moves
            .filter(|&(from, to)| addresses.has(to) && !addresses.has(from) && !is_undefined(from));
        let seeds = mixed.map(|[sum, ..]| sum).chain(diluted.map(|(_, to)| to));
        let mixtures = Marks::spread(seeds.collect(), graph.feeds);
        Self {
            addresses,
            mixtures,
        }
    }

    /// Whether `value` may be an address: a pointer, or 64 bits from memory, plus offsets.
    pub fn may_be_address(&self, value: Id) -> bool {
        self.addresses.has(value)
    }

    /// Whether `value` depends on a sum or difference of two possible addresses, as `b - a` does, or
    /// on an integer that is an address only some of the time.
    pub fn is_mixed(&self, value: Id) -> bool {
        self.mixtures.has(value)
    }
}

/// Values, local variables and functions' results, with an edge wherever one flows into another.
struct Graph<'m> {
    module: &'m Module,
    /// The variable or parameter into which each access chain points.
    holders: FxHashMap<Id, Id>,
    sources: Vec<Id>,
    /// The edges along which an address stays one.
    carries: Vec<(Id, Id)>,
    /// All edges but those into pointers, which make a fresh start.
    feeds: Vec<(Id, Id)>,
    sums: Vec<[Id; 3]>,
    /// The edges along which a whole value moves.
    moves: Vec<(Id, Id)>,
}

impl Graph<'_> {
    fn add(&mut self, function: Id, inst: Instruction<'_>) {
        match (inst.op(), inst.result()) {
            (Op::Store, _) if is_local(self.module, inst.id(0)) => {
                let (value, holder) = (inst.id(1), self.holder(inst.id(0)));
                if self.is_followed(inst.id(0)) {
                    self.copy(value, holder);
                } else {
                    self.feed(value, holder);
                }
            }
            (Op::ReturnValue, _) => self.copy(inst.id(0), function),
            (Op::AccessChain | Op::InBoundsAccessChain, Some(chain))
                if is_local(self.module, chain) =>
            {
                self.holders.insert(chain, self.holder(inst.id(0)));
            }
            (Op::FunctionCall, Some(result)) => self.call(inst, result),
            (_, Some(result)) if !self.module.is_debug(inst.inst()) => self.value(inst, result),
            _ => {}
        }
    }

    fn value(&mut self, inst: Instruction<'_>, result: Id) {
        let form = Form::of(self.module, result);
        let has_form = |value| form.is_some() && Form::of(self.module, value).is_some();
        match (inst.op(), Derivation::of(inst)) {
            _ if form == Some(Form::Pointer) => self.sources.push(result),
            (Op::Load, _) if is_local(self.module, inst.id(0)) => self.load(inst.id(0), result),
            (Op::Phi, _) => inst
                .ids_from(0)
                .step_by(2)
                .for_each(|value| self.copy(value, result)),
            (Op::Select, _) => inst.ids_from(1).for_each(|value| self.copy(value, result)),
            (Op::FunctionParameter, _) => {}
            (_, Derivation::Same(value)) if has_form(value) => self.copy(value, result),
            (_, Derivation::Sum(a, b)) => {
                for part in [a, b] {
                    self.carries.push((part, result));
                    self.feed(part, result);
                }
                self.sums.push([result, a, b]);
            }
            (op, _) => {
                if form == Some(Form::Bits) && !makes_offset(op) {
                    self.sources.push(result);
                }
                // A literal that looks like an id can only make the analysis more careful.
                let count = if matches!(op, Op::Load | Op::CompositeExtract) {
                    1
                } else {
                    usize::MAX
                };
                self.feeds.extend(
                    inst.ids_from(0)
                        .take(count)
                        .map(|operand| (operand, result)),
                );
            }
        }
    }

    fn load(&mut self, pointer: Id, result: Id) {
        let holder = self.holder(pointer);
        if self.is_followed(pointer) {
            self.carries.push((holder, result));
        } else if Form::of(self.module, result) == Some(Form::Bits) {
            self.sources.push(result);
        }
        self.feed(holder, result);
    }

    /// Whether a local pointer reaches a whole address or its low word. The parts of a struct or
    /// array are not told apart, so a load from one starts afresh.
    fn is_followed(&self, pointer: Id) -> bool {
        let (module, holder) = (self.module, self.holder(pointer));
        let is_high_word = holder != pointer
            && module
                .def(pointer)
                .is_some_and(|chain| module.constant(chain.id(1)) == Some(1));
        let contents = module.pointee_of(holder);
        !is_high_word && contents.is_some_and(|(_, ty)| Form::of_type(module, ty).is_some())
    }

    fn call(&mut self, call: Instruction<'_>, result: Id) {
        let module = self.module;
        for (parameter, argument) in passed(module, call) {
            self.copy(self.holder(argument), parameter);
            if is_local(module, argument) {
                self.copy(parameter, self.holder(argument));
            }
        }
        self.copy(call.id(0), result);
    }

    fn copy(&mut self, from: Id, to: Id) {
        self.carries.push((from, to));
        if self.feed(from, to) {
            self.moves.push((from, to));
        }
    }

    /// Whether the edge was added.
    fn feed(&mut self, from: Id, to: Id) -> bool {
        let is_fresh = Form::of(self.module, to) == Some(Form::Pointer);
        self.feeds.extend((!is_fresh).then_some((from, to)));
        !is_fresh
    }

    fn holder(&self, pointer: Id) -> Id {
        self.holders.get(&pointer).copied().unwrap_or(pointer)
    }
}

fn is_local(module: &Module, pointer: Id) -> bool {
    matches!(
        module.pointee_of(pointer),
        Some((StorageClass::Function | StorageClass::Private, _))
    )
}

/// Whether the result of `op` is a number of bytes or elements, and never an address.
fn makes_offset(op: Op) -> bool {
    matches!(
        op,
        Op::UConvert
            | Op::SConvert
            | Op::ConvertFToU
            | Op::ConvertFToS
            | Op::IMul
            | Op::UDiv
            | Op::SDiv
            | Op::UMod
            | Op::SMod
            | Op::SRem
            | Op::SNegate
            | Op::ShiftLeftLogical
            | Op::ShiftRightLogical
            | Op::ShiftRightArithmetic
            | Op::VectorShuffle
            | Op::Undef
    )
}
