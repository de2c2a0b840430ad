//! Rewrites of a module that change nothing on a sound driver, and avoid SwiftShader's faults.

use spv_instrument_ir::{
    Id, Instruction, Module, Type,
    spirv::{Capability, Decoration, Op, Scope, StorageClass},
};

/// The header's version word for SPIR-V 1.3, the first with subgroup operations.
const SUBGROUP_VERSION: u32 = 0x0001_0300;

/// `None` if the module needs no change.
pub(super) fn rewrite(words: &[u32]) -> Option<Vec<u32>> {
    let mut module = Module::parse(words).ok()?;
    let had_debug_info = remove_debug_info(&mut module);
    let needs_subgroups = fill_idle_lanes(&mut module);
    if !had_debug_info && !needs_subgroups {
        return None;
    }
    let mut words = module.finish().ok()?;
    if needs_subgroups {
        let version = words.get_mut(1)?;
        *version = SUBGROUP_VERSION.max(*version);
    }
    Some(words)
}

/// It crashes on a function call in a module with NonSemantic.Shader.DebugInfo, and instrumenting
/// adds calls to a shader that had none.
fn remove_debug_info(module: &mut Module) -> bool {
    let sets = module.imports("NonSemantic.Shader.DebugInfo");
    for inst in module.input_instructions() {
        let instruction = module.get(inst);
        let set = instruction.extended().map(|(set, _)| set);
        if set
            .or(instruction.result())
            .is_some_and(|id| sets.contains(&id))
        {
            module.remove(inst);
        }
    }
    !sets.is_empty()
}

/// It takes a descriptor's index from lanes that are not running, where the branch around a checked
/// load leaves garbage. So those lanes get the index of one that is.
fn fill_idle_lanes(module: &mut Module) -> bool {
    let chains: Vec<_> = module
        .instructions()
        .filter_map(|chain| Some((chain.inst(), descriptor_index(module, chain)?)))
        .collect();
    for &(chain, index) in &chains {
        module.require_capability(Capability::GroupNonUniformBallot);
        let (ty, boolean, word) = (
            module.type_of(index),
            module.bool_type(),
            module.uint_type(),
        );
        let mask = module.vector_type(word, 4);
        let (scope, yes) = (module.uint(Scope::Subgroup as u32), module.boolean(true));
        let mut at = module.before(chain);
        let running = at.value(Op::GroupNonUniformBallot, mask, &[scope, yes]);
        let is_running = at.value(Op::GroupNonUniformInverseBallot, boolean, &[scope, running]);
        let first = at.value(Op::GroupNonUniformBroadcastFirst, ty, &[scope, index]);
        let filled = at.value(Op::Select, ty, &[is_running, index, first]);
        if module.decoration(index, Decoration::NonUniform).is_some() {
            module.decorate(filled, Decoration::NonUniform, &[]);
        }
        module.set_operand(chain, 1, filled.0);
    }
    !chains.is_empty()
}

/// The run-time index with which `chain` selects from an array of descriptors, if it does.
fn descriptor_index(module: &Module, chain: Instruction<'_>) -> Option<Id> {
    if !matches!(chain.op(), Op::AccessChain | Op::InBoundsAccessChain) {
        return None;
    }
    let (class, array) = module.pointee_of(chain.id(0))?;
    let (Type::Array { element, .. } | Type::RuntimeArray { element }) = module.ty(array) else {
        return None;
    };
    let is_block = [Decoration::Block, Decoration::BufferBlock]
        .into_iter()
        .any(|block| module.decoration(element, block).is_some());
    let is_descriptor = match class {
        StorageClass::Uniform | StorageClass::StorageBuffer => is_block,
        class => class == StorageClass::UniformConstant,
    };
    let index = chain.ids_from(1).next()?;
    (is_descriptor && module.constant(index).is_none()).then_some(index)
}
