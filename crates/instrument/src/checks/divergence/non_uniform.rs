//! `non-uniform`: a descriptor index that differs within a subgroup, on an access without `NonUniform`.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{
    Function, Id, Inst, Instruction, Module, Section, Type,
    spirv::{BuiltIn, Capability, Decoration, Op, Scope, SourceLanguage},
};
use spv_instrument_report::{Check, Stage};

use super::LazyUniformity;
use crate::{
    analysis::{Access, Path, StepKind, Variation, chain_shape},
    emit::{At, Context},
    record::Report,
};

const CHECK: Check = Check::NonUniform;
/// The most instructions between an access and its descriptor array.
const MAX_STEPS: usize = 64;

pub(super) fn run<'m>(context: &mut Context<'m>, uniformity: &LazyUniformity<'_, 'm>) {
    let (program, input) = (context.program, context.input);
    let is_array = |def: Instruction<'_>| {
        let variable = def
            .result()
            .filter(|&id| input.decoration(id, Decoration::Binding).is_some());
        variable
            .and_then(|id| input.variable_type(id))
            .is_some_and(|(_, ty)| {
                matches!(input.ty(ty), Type::Array { .. } | Type::RuntimeArray { .. })
            })
    };
    if !context.is_on(CHECK) || !input.section(Section::Globals).any(is_array) {
        return;
    }
    let marking =
        program.holding(|inst| inst.result().is_some_and(|result| is_marked(input, result)));
    let (mut checker, mut tested) = (Checker::default(), FxHashMap::default());
    for instruction in program.instructions() {
        for path in unmarked(input, instruction, &marking) {
            let Some(index) = path
                .descriptor()
                .map(|step| step.index)
                .filter(|&index| input.constant(index).is_none())
            else {
                continue;
            };
            let (inst, origin) = (
                instruction.inst(),
                program.ranges.origin(index, instruction.inst()),
            );
            // Invocations that agreed before still do, unless they have left a loop at different times.
            let block = program
                .ranges
                .dominators(inst)
                .and_then(|tree| tree.block_of(inst));
            let is_repeat = tested.insert(origin, block) == Some(block) && !context.options.eager;
            if is_repeat || uniformity.of(index) <= Variation::Subgroups {
                context.proven(CHECK);
            } else {
                checker.check(context, inst, &path, index);
            }
        }
    }
}

fn is_marked(input: &Module, value: Id) -> bool {
    input.decoration(value, Decoration::NonUniform).is_some()
}

/// The ways to the descriptors that `instruction` accesses, where nothing on the way has `NonUniform`.
/// Compilers differ in where they put it, and drivers take it from anywhere.
fn unmarked(
    input: &Module,
    instruction: Instruction<'_>,
    marking: &FxHashSet<Function>,
) -> Vec<Path> {
    let is_handle = |&id: &Id| {
        matches!(
            input.ty(input.type_of(id)),
            Type::Image(_) | Type::SampledImage { .. } | Type::Sampler
        )
    };
    let mut open = Vec::new();
    match instruction.op() {
        Op::Load
            if instruction.result().is_some_and(|result| {
                is_handle(&result) || input.ty(input.type_of(result)) == Type::AccelerationStructure
            }) => {}
        Op::SampledImage | Op::Image | Op::CopyObject | Op::Store
            if is_handle(&instruction.id(usize::from(instruction.op() == Op::Store))) => {}
        // The callee may mark what it is given.
        Op::FunctionCall
            if instruction
                .callees()
                .any(|callee| marking.contains(&callee)) => {}
        Op::FunctionCall => open.extend(instruction.ids_from(1)),
        Op::ArrayLength => open.push(instruction.id(0)),
        _ if instruction.id_operands().next() == Some(0) && is_handle(&instruction.id(0)) => {
            open.push(instruction.id(0))
        }
        _ => open.extend(
            Access::of(input, instruction)
                .iter()
                .map(|access| access.pointer),
        ),
    }
    let mut found = Vec::new();
    for _ in 0..MAX_STEPS {
        let Some(value) = open.pop() else { break };
        let Some(def) = input.def(value).filter(|_| !is_marked(input, value)) else {
            continue;
        };
        match (def.op(), chain_shape(def.op())) {
            (Op::SampledImage, _) => open.extend([def.id(0), def.id(1)]),
            (Op::Image | Op::CopyObject | Op::ImageTexelPointer, _) => open.push(def.id(0)),
            (Op::Load, _) if is_handle(&value) => open.push(def.id(0)),
            (_, Some((base, _))) if input.variable_type(def.id(base)).is_none() => {
                open.push(def.id(base))
            }
            (_, Some(_)) => found.extend(Path::trace(input, value).filter(|path| {
                // Any index into a heap may vary.
                path.binding(input).is_some()
                    && path
                        .descriptor()
                        .is_some_and(|step| !is_marked(input, step.index))
            })),
            _ => {}
        }
    }
    found
}

#[derive(Default)]
struct Checker {
    /// The stage of each function that has an access, or why it cannot be checked.
    stages: FxHashMap<Option<Function>, Result<Stage, &'static str>>,
    /// The private variable that says whether a fragment shader's invocation began as a helper.
    is_helper: Option<Id>,
}

impl Checker {
    fn check(&mut self, context: &mut Context<'_>, inst: Inst, path: &Path, index: Id) {
        let stage = *self
            .stages
            .entry(context.input.function_of(inst))
            .or_insert_with(|| stage_around(context, inst));
        let stage = match stage {
            Ok(stage) => stage,
            Err(reason) => return context.skip(CHECK, inst, reason),
        };
        context.module.require_version((1, 3));
        context
            .module
            .require_capability(Capability::GroupNonUniformBallot);
        let mut path = path.clone();
        path.steps
            .retain(|step| matches!(step.kind, StepKind::Descriptor(_)));
        let compare = |at: &mut At<'_, '_>| {
            let (scope, own, invocation) = (
                at.uint(Scope::Subgroup as u32),
                at.index_word(index),
                at.invocation(),
            );
            let uint = at.module.uint_type();
            let coordinates = Vec::from_iter(
                (0..stage.coordinates() as u32).map(|axis| at.extract(uint, invocation, axis)),
            );
            let mut firsts = [own]
                .iter()
                .chain(&coordinates)
                .map(|&word| at.number(Op::GroupNonUniformBroadcastFirst, &[scope, word]))
                .collect::<Vec<_>>();
            let (first, ty) = (
                firsts.remove(0),
                at.module.vector_type(uint, coordinates.len() as u32),
            );
            let other = match firsts[..] {
                [only] => only,
                _ => at.value(Op::CompositeConstruct, ty, &firsts),
            };
            let (valid, name) = (
                at.test(Op::IEqual, &[own, first]),
                path.name(at.input, Some(0)),
            );
            let text = format!(
                "use of {} while another invocation has the index {{other_index}}, and the index is not marked as non-uniform",
                name.text
            );
            let report = Report::new(CHECK, inst, text)
                .note(format!(
                    "the other invocation is {} {{other_invocation}}",
                    match stage {
                        Stage::Fragment => "pixel",
                        Stage::Vertex => "vertex and instance",
                        _ => "invocation",
                    }
                ))
                .note(fix(at.input))
                .vuid("VUID-RuntimeSpirv-subgroupSize-10149")
                .element(&name)
                .value("other_index", first)
                .value("other_invocation", other);
            at.require(valid, report);
        };
        match stage {
            // A helper's index comes from outside the primitive, and nothing that it reads is shown.
            Stage::Fragment => {
                let is_real = self.is_real(context, inst);
                context.before(inst).when(is_real, compare);
            }
            _ => compare(&mut context.before(inst)),
        }
    }

    fn is_real(&mut self, context: &mut Context<'_>, inst: Inst) -> Id {
        let is_helper = if context
            .input
            .has_capability(Capability::DemoteToHelperInvocation)
        {
            context.before(inst).test(Op::IsHelperInvocationEXT, &[])
        } else {
            let variable = *self.is_helper.get_or_insert_with(|| {
                let (program, no) = (context.program, context.module.boolean(false));
                let variable = context.private_variable("is_helper", no);
                for entry in program
                    .entries()
                    .filter(|entry| entry.stage == Stage::Fragment)
                {
                    let mut at = context.prologue(entry);
                    for word in at.built_in(entry, BuiltIn::HelperInvocation) {
                        let is_helper = at.compare_bits(Op::INotEqual, word, 0);
                        at.store(variable, is_helper);
                    }
                }
                variable
            });
            context.before(inst).load(variable)
        };
        context.before(inst).not(is_helper)
    }
}

/// The one stage that reaches `inst`, if it may have subgroup operations.
fn stage_around(context: &Context<'_>, inst: Inst) -> Result<Stage, &'static str> {
    let entries = context.program.reaching([inst].into_iter());
    let stage = entries
        .iter()
        .find(|entry| entry.chosen)
        .map_or(Stage::Compute, |entry| entry.stage);
    let has_ballots = context.options.subgroup_ballots.unwrap_or_else(|| {
        // Vulkan 1.4 asks this of every device, and nearly all of Vulkan 1.1 have it.
        context.input.version() >= (1, 3) && matches!(stage, Stage::Compute | Stage::Fragment)
    });
    // Asking whether an invocation is a helper would make another stage invalid, even one that is not checked.
    let demotes = stage == Stage::Fragment
        && context
            .input
            .has_capability(Capability::DemoteToHelperInvocation);
    if !has_ballots {
        Err("comparing the indices needs subgroup ballots, which this stage may lack")
    } else if entries
        .iter()
        .any(|entry| (entry.chosen || demotes) && entry.stage != stage)
    {
        Err("its function is shared by several stages")
    } else {
        Ok(stage)
    }
}

fn fix(input: &Module) -> &'static str {
    let source = input
        .section(Section::Sources)
        .find(|inst| inst.op() == Op::Source);
    match source.and_then(|source| SourceLanguage::from_u32(source.literal(0))) {
        Some(SourceLanguage::GLSL | SourceLanguage::ESSL) => {
            "put nonuniformEXT() around the index, within the brackets"
        }
        Some(SourceLanguage::HLSL | SourceLanguage::Slang) => {
            "put NonUniformResourceIndex() around the index, within the brackets"
        }
        _ => {
            "put nonuniformEXT() around the index in GLSL, or NonUniformResourceIndex() in HLSL and Slang"
        }
    }
}
