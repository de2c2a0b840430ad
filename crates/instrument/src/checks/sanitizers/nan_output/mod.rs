//! `nan-output`: a NaN, or an infinity that the shader made, written to a stage output, a storage
//! buffer or an image.

mod final_outputs;
mod floats;
mod origins;
mod writes;

use spv_instrument_ir::Id;
use spv_instrument_report::{Check, ValueType};

use crate::{
    emit::{At, Context},
    record::Report,
};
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
        let (judged, happens) = (
            Judged::new(&mut at, &mut floats, value, origin),
            at.valid_so_far(write.inst),
        );
        let dropped = at.not(happens);
        let valid = at.or(judged.valid, dropped);
        if !outputs.defer(&mut at, write, valid, origin) {
            judged.require(&mut at, write, valid);
        }
    }
    outputs.check_at_exits(context, &mut floats);
}

/// A value on its way out of the shader.
struct Judged {
    value: Id,
    origin: Id,
    has_nan: Id,
    valid: Id,
}

impl Judged {
    fn new(at: &mut At<'_, '_>, floats: &mut Floats<'_>, value: Id, origin: Id) -> Self {
        let ([has_nan, not_finite], is_made) =
            (floats.classify(at, value), origins::is_made(at, origin));
        let has_made_infinity = at.and(not_finite, is_made);
        let fails = at.or(has_nan, has_made_infinity);
        Self {
            value,
            origin,
            has_nan,
            valid: at.not(fails),
        }
    }

    /// Reports the value unless `valid` holds.
    fn require(&self, at: &mut At<'_, '_>, write: &Write, valid: Id) {
        let report = Report::new(CHECK, write.inst, "")
            .note("the value is {value}")
            .note("it comes from line {origin_line}")
            .element(&write.name)
            .value("value", self.value)
            .value_as("origin", origins::site(at, self.origin), ValueType::Site);
        let wordings = ["NaN", "infinity"].map(|what| {
            (
                format!("{what} was written to {}", write.name.text),
                None::<&str>,
            )
        });
        let [first, second] = [0, 1].map(|choice| at.uint(choice));
        let choice = at.select(self.has_nan, first, second);
        at.require_one_of(valid, choice, report, wordings);
    }
}
