//! `printf`: the output of NonSemantic.DebugPrintf.

use spv_instrument_ir::{
    Instruction,
    spirv::{NonsemanticDebugprintfOp, Op},
};
use spv_instrument_report::Check;

use super::{format, replace_calls, report_if_chosen};
use crate::{emit::Context, record::Report};

const SET: &str = "NonSemantic.DebugPrintf";

pub(super) fn run(context: &mut Context<'_>) {
    if !context.is_on(Check::Printf) {
        return;
    }
    let number = NonsemanticDebugprintfOp::DebugPrintf as u32;
    replace_calls(context, SET, number, print);
}

fn print(context: &mut Context<'_>, call: Instruction<'_>) {
    let (input, inst) = (context.input, call.inst());
    let Some(string) = input.def(call.id(2)).filter(|def| def.op() == Op::String) else {
        return context.skip(
            Check::Printf,
            inst,
            "its format is no string, so nothing is printed",
        );
    };
    let (text, arguments) = (string.string(0), call.ids_from(3).collect::<Vec<_>>());
    let mismatch = |flaw: &str, outcome: &str| {
        format!("the format {text:?} does not match its arguments: {flaw}; {outcome}")
    };
    match format::translate(input, &text, &arguments) {
        Err(flaw) => context.skip(Check::Printf, inst, mismatch(&flaw, "nothing is printed")),
        Ok(template) => {
            if !template.flaws.is_empty() {
                let reason = mismatch(&template.flaws.join(", "), "the line is still printed");
                context.skip(Check::Printf, inst, reason);
            }
            let report = Report::new(Check::Printf, inst, template.text);
            let report = format::with_arguments(report, &template.arguments);
            report_if_chosen(context, inst, None, |_| report);
        }
    }
}
