//! Values that travel with the shader's own values: through phis, into functions and out of them.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{Id, Inst, Instruction, spirv::Op};
use spv_instrument_report::Check;

use super::{At, Context, Words};

/// SPIR-V allows 65,535 global variables, and the shader needs its own.
const MAX_VARIABLES: usize = 16_384;

/// One check's companions. A value has any number of them.
pub(crate) struct Companions {
    check: Check,
    /// What its variables are called.
    name: &'static str,
    /// The constant that says nothing of a value. It gives them all their type.
    pub blank: Id,
    of_values: FxHashMap<Id, Words>,
    /// The private variables of each variable, parameter or function's result. Vulkan has no
    /// recursion, so one set is enough.
    variables: FxHashMap<(Id, usize), Option<Id>>,
}

impl Companions {
    pub fn new(check: Check, name: &'static str, blank: Id) -> Self {
        Self {
            check,
            name,
            blank,
            of_values: FxHashMap::default(),
            variables: FxHashMap::default(),
        }
    }

    pub fn get(&self, value: Id) -> Option<&Words> {
        self.of_values.get(&value)
    }

    pub fn set(&mut self, value: Id, companions: Words) {
        self.of_values.insert(value, companions);
    }

    /// The variable for companion `index` of `owner`, unless there are too many, which is listed.
    pub fn variable(&mut self, context: &mut Context<'_>, owner: Id, index: usize) -> Option<Id> {
        let has_room = self.variables.len() < MAX_VARIABLES;
        *self.variables.entry((owner, index)).or_insert_with(|| {
            if let Some(def) = context.input.def(owner)
                && !has_room
                && index == 0
                && context.is_on(self.check)
            {
                context.skip(
                    self.check,
                    def.inst(),
                    "there are too many variables and parameters to follow",
                );
            }
            has_room.then(|| context.private_variable(self.name, self.blank))
        })
    }

    /// Leaves the companions of an argument for its parameter, or of a returned value for its function.
    pub fn hand_over(&mut self, at: &mut At<'_, '_>, owner: Id, companions: &[Id]) {
        for (index, &companion) in companions.iter().enumerate() {
            if let Some(variable) = self.variable(at, owner, index) {
                at.store(variable, companion);
            }
        }
    }

    pub fn take_over(&mut self, at: &mut At<'_, '_>, owner: Id, count: usize) -> Words {
        let take = |index| {
            self.variable(at, owner, index)
                .map_or(self.blank, |variable| at.load(variable))
        };
        (0..count).map(take).collect()
    }

    /// Companions for a phi's result. They stay blank until [`complete_phi`](Self::complete_phi).
    pub fn start_phi(
        &self,
        context: &mut Context<'_>,
        phi: Instruction<'_>,
        count: usize,
    ) -> Words {
        (0..count)
            .map(|_| {
                context
                    .phi_beside(phi.inst(), self.blank)
                    .unwrap_or(self.blank)
            })
            .collect()
    }

    /// Call it once every value has its companions. `of` gives those of one that comes in.
    pub fn complete_phi(
        &self,
        context: &mut Context<'_>,
        phi: Instruction<'_>,
        mut of: impl FnMut(&mut Context<'_>, Id) -> Words,
    ) {
        let Some(companions) = phi.result().and_then(|result| self.get(result)) else {
            return;
        };
        for (index, value) in phi.ids_from(0).enumerate().step_by(2) {
            for (&companion, incoming) in companions.iter().zip(of(context, value)) {
                let own = context
                    .module
                    .def(companion)
                    .filter(|def| def.op() == Op::Phi)
                    .map(Instruction::inst);
                own.into_iter()
                    .for_each(|own| context.module.set_operand(own, index, incoming.0));
            }
        }
    }
}

impl Context<'_> {
    /// Adds a phi with the same parents as `phi`, in the same order. Each of its values is
    /// `placeholder` until it is set, since some come from code that is not written yet.
    fn phi_beside(&mut self, phi: Inst, placeholder: Id) -> Option<Id> {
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
