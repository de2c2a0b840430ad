//! `buffer-race`, and `uninitialized` for buffers. Shaders only log the memory that they touch. The host
//! knows what descriptors hold and which barriers lie between commands, so it does the judging.

mod order;
mod places;
mod runs;
mod touches;

use order::Order;
use rustc_hash::FxHashSet;
use spv_instrument_ir::{Id, spirv::Op};
use spv_instrument_report::{
    Check, Message,
    trace::{Access, Filter, Operation, Target},
};
use touches::Touch;

use super::{
    descriptor::DescriptorWords,
    uninitialized::{self, Usage},
};
use crate::emit::Context;

/// Each keeps its run in variables of its own, and SPIR-V allows 65,535.
const MAX_ACCESSES: usize = 4096;

pub(super) fn run(context: &mut Context<'_>) {
    if !context.options.checks.needs_shadow() {
        return;
    }
    let Some(descriptors) = &context.options.descriptors else {
        return touches::skip_without_host(context);
    };
    let mut touches = touches::find(context);
    for touch in touches.split_off(touches.len().min(MAX_ACCESSES)) {
        touch.skip(
            context,
            "the shader has more than 4,096 accesses to buffers and images",
        );
    }
    if touches.is_empty() {
        return;
    }
    let (order, usages) = (
        Order::new(context, &touches),
        follow_uses(context, &touches),
    );
    let written: FxHashSet<Id> = touches
        .iter()
        .filter(|touch| touch.operation.writes())
        .map(|touch| touch.owner)
        .collect();
    let mut words = DescriptorWords::new(context, descriptors, leading_check(context));
    for call in context
        .program
        .instructions()
        .filter(|inst| inst.op() == Op::FunctionCall)
    {
        words.pass(context, call.inst());
    }
    order.start(context);

    let mut runs = Vec::new();
    for (touch, usage) in touches.iter().zip(usages) {
        let place = match places::find(context, touch, &mut words) {
            Ok(Some(place)) => place,
            Ok(None) => continue,
            Err(reason) => {
                touch.skip(context, reason);
                continue;
            }
        };
        let filter = match written.contains(&touch.owner) {
            true => Filter::None,
            false if touch.is_shared => Filter::Repeats,
            false => Filter::Sample,
        };
        let is_consumed = usage.is_some()
            || touch.operation == Operation::AtomicUpdate && touch.target != Target::Image;
        let mut site = |check: Check, applies: bool| {
            (applies && context.is_on(check)).then(|| {
                context.site(
                    check,
                    touch.inst,
                    Message::new(check.severity(), check.summary()),
                )
            })
        };
        let access = Access {
            target: place.target,
            operation: touch.operation,
            filter,
            pieces: touch.pieces.clone(),
            scalars: touch.scalars.clone(),
            race_site: site(Check::BufferRace, true),
            unwritten_site: site(Check::Uninitialized, is_consumed),
            may_release: order.may_release(touch.inst),
            may_acquire: order.may_acquire(touch.inst),
            element: place.element.clone(),
        };
        runs.push(runs::log(context, touch, &place, (filter, usage), &order));
        context.manifest.trace.accesses.push(access);
    }
    runs::flush_at_exits(context, &runs);
}

/// The check under which a place that cannot be logged is listed.
fn leading_check(context: &Context<'_>) -> Check {
    if context.is_on(Check::BufferRace) {
        Check::BufferRace
    } else {
        Check::Uninitialized
    }
}

/// One for each of `touches`. Storage buffers go first, in case there is no room for all.
fn follow_uses(context: &mut Context<'_>, touches: &[Touch]) -> Vec<Option<Usage>> {
    let mut usages = vec![None; touches.len()];
    if !context.is_on(Check::Uninitialized) {
        return usages;
    }
    let loads = touches
        .iter()
        .enumerate()
        .filter(|(_, touch)| !touch.operation.writes() && touch.is_in_buffer());
    let (mut followed, mut left): (Vec<_>, Vec<_>) =
        loads.partition(|(_, touch)| touch.loaded.is_some() && !touch.scalars.is_empty());
    followed.sort_by_key(|(_, touch)| touch.is_shared);
    let results = followed
        .iter()
        .filter_map(|(_, touch)| Some((touch.loaded?, touch.scalars.len() as u32)));
    let found = uninitialized::follow_loads(context, &Vec::from_iter(results));
    left.extend(followed.split_off(found.len()));
    for (_, touch) in left {
        let reason =
            "it is a copy, has more than 32 scalars, or comes after the 512 that are followed";
        context.skip(Check::Uninitialized, touch.inst, reason);
    }
    followed
        .into_iter()
        .zip(found)
        .for_each(|((index, _), usage)| usages[index] = Some(usage));
    usages
}
