//! `shared-race`: two invocations use the same workgroup memory, at least one of them to write, and
//! no barrier comes between. docs/sanitizers.md gives the method.

mod barriers;
mod cells;
mod clock;
mod format;
mod matrices;
mod plan;
mod records;

mod touches;

use spv_instrument_ir::spirv::Op;
use spv_instrument_report::{Check, ValueType};

use super::element_name;
use crate::{
    analysis::Uses,
    emit::{At, Context},
    record::{NO_SITE, Report},
};
use clock::Clock;
use plan::Plan;
use records::{Other, Tracker};
use touches::Touch;

const CHECK: Check = Check::SharedRace;

pub(super) fn run(context: &mut Context<'_>, uses: &Uses<'_>) {
    if !context.is_on(CHECK) {
        return;
    }
    let Some(plan) = Plan::new(context, uses) else {
        return;
    };
    let clock = Clock::start(context, &plan);
    let other = Other::new(context);
    for (region, start) in &plan.regions {
        let mut tracker = Tracker::new(context, &clock, other, region, *start);
        for touch in &region.touches {
            if context.within_limit().is_err() {
                return;
            }
            let mut at = context.before(touch.inst);
            tracker.record(&mut at, touch);
            require_no_race(&mut at, touch, other);
        }
    }
}

fn require_no_race(at: &mut At<'_, '_>, touch: &Touch, other: Other) {
    let (site, invocation) = (at.load(other.site), at.load(other.invocation));
    let alone = at.compare_bits(Op::IEqual, site, NO_SITE.into());
    let (kind, name) = (touch.kind.noun(), element_name(at.input, &touch.path));
    let text = format!(
        "{kind} of {} races with invocation {{other_invocation}}",
        name.text
    );
    let report = Report::new(CHECK, touch.inst, text)
        .note("that invocation accesses it at line {other_line}")
        .note("no barrier on workgroup memory comes between the two accesses")
        .label(format!("the other invocation's {kind}"))
        .element(&name)
        .value("other_invocation", invocation)
        .value_as("other", site, ValueType::Site);
    at.require(alone, report);
}
