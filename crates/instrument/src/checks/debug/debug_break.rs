//! `debug-break`: a NonSemantic.DebugBreak that was reached.

use spv_instrument_ir::spirv::NonsemanticDebugbreakOp;
use spv_instrument_report::Check;

use crate::shared::{Context, Report};

const SET: &str = "NonSemantic.DebugBreak";

pub(super) fn run(context: &mut Context<'_>) {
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
            context.before(inst).report(Report::new(
                Check::DebugBreak,
                inst,
                "a DebugBreak was reached",
            ));
            context.module.remove(inst);
        }
    }
    context.drop_unused_imports(SET);
}
