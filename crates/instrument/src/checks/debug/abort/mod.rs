//! `debug-break`: an `OpAbortKHR` that was reached, which then ends only its own invocation.

mod go_on;
mod message;

use spv_instrument_ir::{Block, Function, Inst, Instruction, OP_ABORT, Section, spirv::Op};
use spv_instrument_report::{Check, Stage};

use super::{
    calls::Effect,
    flow::{Flow, Flows},
};
use crate::{
    analysis::{CAPABILITY_ABORT, Entry, functions_of},
    emit::{At, Context},
};
use message::Messages;

pub(super) fn run<'m>(context: &mut Context<'m>, flows: &Flows<'m>) {
    let program = context.program;
    let input = program.input;
    let declared = capability(context, CAPABILITY_ABORT);
    if !context.is_on(Check::DebugBreak) || declared.is_empty() {
        return;
    }
    let aborts = Effect::new(input, is_abort);
    if !program
        .functions
        .iter()
        .any(|&function| aborts.is_in(function))
    {
        return;
    }
    // Entry points that were not chosen can share the functions that change, so they change too.
    let entries = program.all_entries.iter();
    let entries: Vec<_> = entries
        .filter(|entry| aborts.is_in(entry.point.function))
        .collect();
    let functions = functions_of(&entries);

    let mut messages = Messages::new(input);
    let (live, dead): (Vec<_>, Vec<_>) = (input.section(Section::Functions))
        .filter(|&instruction| is_abort(instruction))
        .partition(|abort| {
            let home = input.function_of(abort.inst());
            home.is_some_and(|home| functions.binary_search(&home).is_ok())
        });
    for abort in &live {
        let mut at = context.before(abort.inst());
        let report = messages.report(&mut at, *abort);
        at.report(report);
        at.call_helper("set_aborted", &[]);
    }
    for abort in dead {
        context.module.replace(abort.inst(), Op::Unreachable, &[]);
    }

    let calls = program
        .instructions_of(&functions)
        .filter(|&call| aborts.is_in_call(call));
    let calls: Vec<_> = calls.map(Instruction::inst).collect();
    let live: Vec<_> = live.into_iter().map(Instruction::inst).collect();
    if program.instructions_of(&functions).any(go_on::is_barrier) {
        go_on::run(context, flows, &functions, &live, &calls);
    } else {
        unwind(context, flows, &functions, &live, &calls);
    }
    entries.into_iter().for_each(|entry| finish(context, entry));
    messages.drop_constant_data(context);
    retract(context, declared, "SPV_KHR_abort");
}

fn is_abort(instruction: Instruction<'_>) -> bool {
    instruction.opcode() == OP_ABORT
}

/// Each abort returns from its function, and then from each caller.
fn unwind<'m>(
    context: &mut Context<'m>,
    flows: &Flows<'m>,
    functions: &[Function],
    aborts: &[Inst],
    calls: &[Inst],
) {
    let mut deferred = Vec::<(&Flow<'_>, Block)>::new();
    for &call in calls {
        let Some(flow) = flows.around(call) else {
            continue;
        };
        match flow
            .block_of(call)
            .and_then(|block| flow.nesting(block).continuing)
        {
            None => context.after(call).return_if_aborted(flow.function),
            Some(header) => {
                context.after(call).call_helper("silence_if_aborted", &[]);
                deferred.push((flow, header));
            }
        }
    }
    // A loop's continue construct may not return, so the invocation runs harmlessly to its end.
    if !deferred.is_empty() {
        go_on::suppress_writes(context, functions);
    }
    for (flow, header) in deferred {
        for block in [header].into_iter().chain(flow.merge_block(header)) {
            context.at_start(block).return_if_aborted(flow.function);
        }
    }
    aborts.iter().for_each(|&abort| make_return(context, abort));
}

/// What an aborted invocation leaves in its outputs is no result.
fn finish(context: &mut Context<'_>, entry: &Entry) {
    let mut at = context.epilogue(entry);
    at.call_helper("silence_if_aborted", &[]);
    if entry.stage == Stage::Fragment {
        let aborted = at.call_helper("has_aborted", &[]);
        at.when(aborted, |at| {
            let end = at.position();
            at.module.replace(end, Op::Kill, &[]);
        });
    }
}

fn make_return(context: &mut Context<'_>, terminator: Inst) {
    if let Some(function) = context.input.function_of(terminator) {
        context.before(terminator).leave(function, terminator);
    }
}

impl<'m> Context<'m> {
    fn at_start(&mut self, block: Block) -> At<'_, 'm> {
        let first = self.module.at_start(block).position();
        self.before(first)
    }
}

impl At<'_, '_> {
    fn return_if_aborted(&mut self, function: Function) {
        let aborted = self.call_helper("has_aborted", &[]);
        self.when(aborted, |at| at.leave(function, at.position()));
    }

    /// Turns `terminator`, before which this stands, into a return with zero as the result.
    fn leave(&mut self, function: Function, terminator: Inst) {
        let ty = self
            .input
            .definition(function)
            .result_type()
            .unwrap_or_default();
        if ty == self.module.void_type() {
            self.module.replace(terminator, Op::Return, &[]);
        } else {
            let zero = self.zero(ty);
            self.module.replace(terminator, Op::ReturnValue, &[zero.0]);
        }
    }
}

/// The declarations of a capability that the `spirv` crate lacks.
fn capability(context: &Context<'_>, number: u32) -> Vec<Inst> {
    let declared = context.input.section(Section::Capabilities);
    let wanted = declared.filter(|declaration| declaration.literal(0) == number);
    wanted.map(Instruction::inst).collect()
}

/// Removes a capability and its extension, so that the module runs on devices without them.
fn retract(context: &mut Context<'_>, declarations: Vec<Inst>, extension: &str) {
    let extension = context.module.extension(extension);
    (declarations.into_iter().chain(extension)).for_each(|inst| context.module.remove(inst));
}
