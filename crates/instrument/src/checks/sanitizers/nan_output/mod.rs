//! `nan-output`: NaN or infinity written to a stage output, a storage buffer or an image.

mod final_outputs;
mod floats;
mod origins;
mod writes;

use spv_instrument_ir::Id;
use spv_instrument_report::{Check, ValueType};

use crate::shared::{Context, Report};
use final_outputs::FinalOutputs;
use floats::Floats;
use origins::Origins;
use writes::Write;

const CHECK: Check = Check::NanOutput;

pub(super) fn run(context: &mut Context<'_>) {
    if !context.is_on(CHECK) {
        return;
    }
    let mut floats = Floats::new(context.input);
    let writes = Write::find_all(context, &mut floats);
    if writes.is_empty() {
        return;
    }
    let mut origins = Origins::trace(context);
    let mut outputs = FinalOutputs::new(context.program);
    for write in &writes {
        let mut at = context.before(write.inst);
        let (value, origin) = write.value(&mut at, &mut origins);
        let (finite, happens) = (
            floats.are_finite(&mut at, value),
            at.valid_so_far(write.inst),
        );
        let dropped = at.not(happens);
        let valid = at.or(finite, dropped);
        if !outputs.defer(&mut at, write, valid, origin) {
            at.require(valid, report(write, value, origin));
        }
    }
    outputs.check_at_exits(context, &mut floats);
}

fn report(write: &Write, value: Id, origin: Id) -> Report {
    let text = format!("NaN or infinity was written to {}", write.name.text);
    Report::new(CHECK, write.inst, text)
        .note("the value is {value}")
        .note("it comes from line {origin_line}")
        .element(&write.name)
        .value("value", value)
        .value_as("origin", origin, ValueType::Site)
}
