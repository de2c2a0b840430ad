//! `debug-break`: a NonSemantic.DebugBreak that was reached.

use spv_instrument_ir::spirv::NonsemanticDebugbreakOp;
use spv_instrument_report::Check;

use super::flow::Flows;
use crate::shared::{Context, Report};

const SET: &str = "NonSemantic.DebugBreak";

pub(super) fn run<'m>(context: &mut Context<'m>, flows: &Flows<'m>) {
    let sets = context.input.imports(SET);
    if !context.is_on(Check::DebugBreak) || sets.is_empty() {
        return;
    }
    for instruction in context.program.instructions() {
        if let Some((set, number)) = instruction.extended()
            && sets.contains(&set)
            && number == NonsemanticDebugbreakOp::DebugBreak as u32
        {
            let inst = instruction.inst();
            let report = Report::new(Check::DebugBreak, inst, "a DebugBreak was reached");
            let mut at = context.before(inst);
            let report = at.show_variables(flows, inst, report);
            at.report(report);
            context.module.remove(inst);
        }
    }
    context.drop_unused_imports(SET);
}
