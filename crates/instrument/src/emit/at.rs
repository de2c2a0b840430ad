//! A place at which a check writes code, with the operations that checks have in common.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;
use spv_instrument_ir::{
    Block, Cursor, Id, Inst, Linker,
    spirv::{MemorySemantics, Op, Scope},
};

use spv_instrument_report::Input;

use super::Context;

/// The semantics that order workgroup memory.
pub(crate) const ORDERED: MemorySemantics =
    MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::WORKGROUP_MEMORY);

/// A cursor with the whole context at hand. Numbers are 32-bit unsigned unless a method says
/// otherwise, and operations on constants are folded, so that a check need not treat them apart.
pub(crate) struct At<'c, 'm> {
    context: &'c mut Context<'m>,
    position: Inst,
}

impl<'m> Deref for At<'_, 'm> {
    type Target = Context<'m>;

    fn deref(&self) -> &Context<'m> {
        self.context
    }
}

impl<'m> DerefMut for At<'_, 'm> {
    fn deref_mut(&mut self) -> &mut Context<'m> {
        self.context
    }
}

impl<'c, 'm> At<'c, 'm> {
    pub(super) fn new(context: &'c mut Context<'m>, position: Inst) -> Self {
        Self { context, position }
    }

    /// The instruction before which code goes.
    pub fn position(&self) -> Inst {
        self.position
    }

    pub fn cursor(&mut self) -> Cursor<'_> {
        self.context.module.before(self.position)
    }

    pub fn value(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        self.cursor().value(op, ty, operands)
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.module.uint(value)
    }

    /// An operation whose result is a number.
    pub fn number(&mut self, op: Op, operands: &[Id]) -> Id {
        let uint = self.module.uint_type();
        self.value(op, uint, operands)
    }

    /// An operation whose result is a boolean.
    pub fn test(&mut self, op: Op, operands: &[Id]) -> Id {
        let boolean = self.module.bool_type();
        self.value(op, boolean, operands)
    }

    pub fn add(&mut self, a: Id, b: Id) -> Id {
        match self.known(a, b) {
            (Some(a), Some(b)) => self.uint(a.wrapping_add(b)),
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.number(Op::IAdd, &[a, b]),
        }
    }

    pub fn mul(&mut self, a: Id, b: Id) -> Id {
        match self.known(a, b) {
            (Some(a), Some(b)) => self.uint(a.wrapping_mul(b)),
            (Some(1), _) => b,
            (_, Some(1)) => a,
            _ => self.number(Op::IMul, &[a, b]),
        }
    }

    pub fn less(&mut self, a: Id, b: Id) -> Id {
        match self.known(a, b) {
            (Some(a), Some(b)) => self.module.boolean(a < b),
            _ => self.test(Op::ULessThan, &[a, b]),
        }
    }

    pub fn is_zero(&mut self, value: Id) -> Id {
        let zero = self.uint(0);
        self.test(Op::IEqual, &[value, zero])
    }

    pub fn not(&mut self, a: Id) -> Id {
        match self.module.constant(a) {
            Some(a) => self.module.boolean(a == 0),
            None => self.test(Op::LogicalNot, &[a]),
        }
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        match self.known(a, b) {
            (Some(0), _) | (_, Some(1)) => a,
            (Some(_), _) | (_, Some(_)) => b,
            _ => self.test(Op::LogicalAnd, &[a, b]),
        }
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        match self.known(a, b) {
            (Some(1), _) | (_, Some(0)) => a,
            (Some(_), _) | (_, Some(_)) => b,
            _ => self.test(Op::LogicalOr, &[a, b]),
        }
    }

    /// Chooses between scalars or vectors of any type, by a boolean or a vector of them.
    pub fn select(&mut self, mut condition: Id, then: Id, otherwise: Id) -> Id {
        if let Some(condition) = self.module.constant(condition) {
            return if condition != 0 { then } else { otherwise };
        }
        let ty = self.module.type_of(then);
        let count = self.module.components(ty).map_or(1, |(_, count)| count);
        let boolean = self.module.bool_type();
        // Before SPIR-V 1.4 a vector needs a vector of conditions.
        if count > 1 && self.module.type_of(condition) == boolean && self.module.version() < (1, 4)
        {
            let conditions = self.module.vector_type(boolean, count);
            condition = self.value(
                Op::CompositeConstruct,
                conditions,
                &vec![condition; count as usize],
            );
        }
        self.value(Op::Select, ty, &[condition, then, otherwise])
    }

    /// Part `index` of a composite, whose type is `ty`.
    pub fn extract(&mut self, ty: Id, composite: Id, index: u32) -> Id {
        self.cursor()
            .value_of_words(Op::CompositeExtract, ty, &[composite.0, index])
    }

    pub fn load(&mut self, pointer: Id) -> Id {
        let (_, ty) = self.module.pointee_of(pointer).unzip();
        self.value(Op::Load, ty.unwrap_or_default(), &[pointer])
    }

    pub fn store(&mut self, pointer: Id, value: Id) {
        self.cursor().emit(Op::Store, &[pointer.0, value.0]);
    }

    /// Stores `value` if `condition` holds, without a branch.
    pub fn store_if(&mut self, condition: Id, pointer: Id, value: Id) {
        let old = self.load(pointer);
        let value = self.select(condition, value, old);
        self.store(pointer, value);
    }

    /// Waits for the invocations in `scope`, and orders their workgroup memory.
    pub fn barrier(&mut self, scope: Scope) {
        let operands = [scope as u32, scope as u32, ORDERED.bits()].map(|word| self.uint(word).0);
        self.cursor().emit(Op::ControlBarrier, &operands);
    }

    /// The word that the host gives for `input` with each command.
    pub fn read_input(&mut self, input: Input) -> Id {
        let number = self.host_input(input);
        let number = self.uint(number);
        self.call_helper("input", &[number])
    }

    /// Calls a function of shaders/.
    pub fn call_helper(&mut self, name: &str, arguments: &[Id]) -> Id {
        let helper = self.helper(name);
        self.call(helper, arguments)
    }

    /// Calls an added function, which may use the draw block.
    pub fn call(&mut self, function: Id, arguments: &[Id]) -> Id {
        if let Some(caller) = self.module.function_of(self.position)
            && let Some(touched) = self.touched.get_mut(caller.index())
        {
            *touched = true;
        }
        let operands: SmallVec<[Id; 8]> = [function].iter().chain(arguments).copied().collect();
        self.value(Op::FunctionCall, self.module.type_of(function), &operands)
    }

    /// Runs what `build` writes only if `condition` holds. A derivative, subgroup operation or
    /// barrier inside sees only the invocations for which it does.
    pub fn when(&mut self, condition: Id, build: impl FnOnce(&mut At<'_, 'm>)) {
        let mut cursor = self.cursor();
        let selection = cursor.selection(condition);
        self.position = cursor.position();
        build(&mut self.at_end(selection.then));
    }

    /// Like [`when`](Self::when), but gives what `build` gave, or else `otherwise`.
    pub fn when_value(
        &mut self,
        condition: Id,
        otherwise: Id,
        build: impl FnOnce(&mut At<'_, 'm>) -> Id,
    ) -> Id {
        let mut cursor = self.cursor();
        let selection = cursor.selection(condition);
        self.position = cursor.position();
        let mut inside = self.at_end(selection.then);
        let (value, end) = (build(&mut inside), inside.position);
        let module = &mut self.module;
        let (result, last) = (
            module.fresh_id(),
            module.block_of(end).unwrap_or(selection.then),
        );
        let incoming = [(value, last), (otherwise, selection.otherwise)];
        module.add_phi(selection.merge, module.type_of(value), result, &incoming);
        result
    }

    pub(super) fn known(&self, a: Id, b: Id) -> (Option<u32>, Option<u32>) {
        let known = |id| self.module.constant(id).map(|bits| bits as u32);
        (known(a), known(b))
    }
}

impl<'m> Context<'m> {
    pub fn before(&mut self, inst: Inst) -> At<'_, 'm> {
        let position = self.module.before(inst).position();
        At::new(self, position)
    }

    pub fn after(&mut self, inst: Inst) -> At<'_, 'm> {
        let position = self.module.after(inst).position();
        At::new(self, position)
    }

    /// Ahead of all code in the block, but for its phis and variables.
    pub fn at_start_of(&mut self, block: Block) -> At<'_, 'm> {
        let position = self.module.at_start(block).position();
        At::new(self, position)
    }

    pub fn at_end(&mut self, block: Block) -> At<'_, 'm> {
        let position = self.module.at_end(block).position();
        At::new(self, position)
    }

    /// A new function that returns nothing, whose body `build` writes from its parameters.
    pub fn function(
        &mut self,
        name: &str,
        parameters: &[Id],
        build: impl FnOnce(&mut At<'_, 'm>, &[Id]),
    ) -> Id {
        let (function, block) = self.module.add_function(parameters);
        let id = self.module.function_id(function);
        self.module
            .set_name(id, &format!("{}{name}", Linker::PREFIX));
        let parameters: Vec<_> = self.module.parameters(function).collect();
        build(&mut self.at_end(block), &parameters);
        id
    }
}
