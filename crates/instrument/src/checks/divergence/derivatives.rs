//! `divergent-derivative`: a derivative, or sampling at an implicit level, in a quad that has parted.
//!
//! The quad votes by taking the derivative of the branch's condition. That needs no subgroup operation,
//! and counts helper invocations just as the shader's own derivatives do.

use spv_instrument_ir::{
    Id, Instruction, Type,
    spirv::{Capability, Decoration, Op},
};
use spv_instrument_report::{Check, Stage, ValueType};

use super::{
    LazyUniformity,
    partings::{Company, Plan, State},
};
use crate::{
    analysis::{Program, Uses, Variation, may_abort},
    emit::{At, Context},
    record::Report,
};

const CHECK: Check = Check::DivergentDerivative;

fn takes_level(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ImageSampleImplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSparseSampleImplicitLod
            | ImageSparseSampleDrefImplicitLod
            | ImageQueryLod
    )
}

fn needs_quad(_: &Program<'_>, instruction: Instruction<'_>) -> bool {
    takes_level(instruction.op())
        || (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(instruction.op() as u32))
}

pub(super) fn run<'m>(context: &mut Context<'m>, uniformity: &LazyUniformity<'_, 'm>) {
    let program = context.program;
    let plan = context
        .is_on(CHECK)
        .then(|| Plan::new(program, || uniformity, Variation::Invocations, needs_quad));
    let Some(plan) = plan.flatten() else {
        return;
    };
    let is_elsewhere = program
        .reaching(plan.edited(program))
        .iter()
        .any(|entry| entry.stage != Stage::Fragment);
    let obstacle = match may_abort(context.input) {
        true => Some("an abort changes the ways that invocations take"),
        false => is_elsewhere.then_some("only the quads of fragment shaders are followed"),
    };
    if !plan.is_feasible(context, CHECK, obstacle) {
        return;
    }
    let state = State::new(context, &plan);
    context
        .module
        .require_capability(Capability::DerivativeControl);
    for parting in &plan.partings {
        let site = parting.site(context, CHECK, "the quad parted here");
        let mut at = context.before(context.input.terminator(parting.block).inst());
        for ballot in parting.ballots(&mut at) {
            // The second step tells the invocation across the corner.
            let beside = differs_beside(&mut at, ballot);
            let across = differs_beside(&mut at, beside);
            let (is_split, is_together) =
                (at.or(beside, across), state.is(&mut at, Company::Together));
            let parts = at.and(is_split, is_together);
            state.part_if(&mut at, parts, Company::Parted, parting, site);
        }
    }
    let uses = Uses::new(program);
    for &inst in &plan.exposed {
        if !uses.is_used(inst) {
            context.proven(CHECK);
            continue;
        }
        let (instruction, mut at) = (program.input.get(inst), context.before(inst));
        let (mut fails, parting) = (state.is(&mut at, Company::Parted), at.load(state.site));
        let (text, fix) = if takes_level(instruction.op()) {
            fails = has_levels_if(&mut at, fails, instruction);
            (
                "a mip level was chosen",
                "sample before that, or give the gradients or the level",
            )
        } else {
            ("a derivative was taken", "take it before that")
        };
        let report = Report::new(CHECK, inst, format!("{text} in only some pixels of a quad"))
            .note("it parted at line {parting_line}")
            .note(format!("the result is undefined: {fix}"))
            .value_as("parting", parting, ValueType::Site);
        let valid = at.not(fails);
        context.require_where_used(&uses, inst, valid, report);
    }
    state.follow(context, &plan.partings, |_, _| {});
}

/// Whether `condition` differs in the pixel to the side, or in the one above or below.
fn differs_beside(at: &mut At<'_, '_>, condition: Id) -> Id {
    let float = at.module.float_type(32);
    let [zero, one] = [0.0_f32, 1.0].map(|number| at.module.splat(float, number.to_bits().into()));
    let number = at.select(condition, one, zero);
    let change = at.value(Op::FwidthFine, float, &[number]);
    at.compare_number(Op::FOrdGreaterThan, change, 0.5)
}

/// Whether `condition` holds, and the view has levels to choose from. A bad descriptor is not asked.
fn has_levels_if(at: &mut At<'_, '_>, condition: Id, sampling: Instruction<'_>) -> Id {
    let sampled = sampling.id(0);
    let Type::SampledImage { image: ty } = at.input.ty(at.input.type_of(sampled)) else {
        return condition;
    };
    at.module.require_capability(Capability::ImageQuery);
    let (is_valid, no, one) = (
        at.valid_so_far(sampling.inst()),
        at.module.boolean(false),
        at.uint(1),
    );
    let asks = at.and(condition, is_valid);
    at.when_value(asks, no, |at| {
        let image = at.value(Op::Image, ty, &[sampled]);
        if at
            .input
            .decoration(sampled, Decoration::NonUniform)
            .is_some()
        {
            at.module.decorate(image, Decoration::NonUniform, &[]);
        }
        let levels = at.number(Op::ImageQueryLevels, &[image]);
        at.less(one, levels)
    })
}
