//! `debug-break`: a NonSemantic.DebugBreak that was reached.

use spv_instrument_ir::{Instruction, spirv::NonsemanticDebugbreakOp};
use spv_instrument_report::{Check, Source};

use super::{flow::Flows, replace_calls};
use crate::{emit::Context, record::Report};

const SET: &str = "NonSemantic.DebugBreak";
/// The file in include/ whose `shaderAssert` passes its caller's line to the break.
const SLANG_HEADER: &str = "spv_instrument.hlsli";
/// How far before such a break its caller's file is looked for.
const LOOK_BACK: usize = 4096;

pub(super) fn run<'m>(context: &mut Context<'m>, flows: &Flows<'m>) {
    if !context.is_on(Check::DebugBreak) {
        return;
    }
    let number = NonsemanticDebugbreakOp::DebugBreak as u32;
    replace_calls(context, SET, number, |context, call| {
        let inst = call.inst();
        let report = Report::new(Check::DebugBreak, inst, "a DebugBreak was reached");
        let mut at = context.before(inst);
        let report = at.show_variables(flows, inst, report);
        let site = at.report(report);
        if let Some(caller) = caller_of_assert(context, call) {
            context.manifest.sites[site.0 as usize].source = Some(caller);
        }
    });
}

fn caller_of_assert(context: &Context<'_>, call: Instruction<'_>) -> Option<Source> {
    let (input, sources) = (context.input, &context.program.sources);
    let line = u32::try_from(input.constant(call.id(2))?).ok()?;
    let earlier = (0..=call.inst().number()).rev().take(LOOK_BACK);
    let mut files = earlier.filter_map(|number| {
        Some(
            &sources
                .file(sources.location(input.numbered(number).ok()?)?.file)
                .name,
        )
    });
    files.next().filter(|file| file.ends_with(SLANG_HEADER))?;
    let file = files.find(|file| !file.ends_with(SLANG_HEADER))?;
    Some(Source::new(file.clone(), line, 0))
}
