//! The outputs of vertex, tessellation evaluation and fragment shaders. They are judged as the invocation
//! ends, since a shader may store a part of one, or copy its unset parts, before it sets the rest.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Inst,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::Stage;

use super::{CHECK, UNWRITTEN, any, memory::Shadows, with_origin};
use crate::{
    analysis::{Leaves, Path, Program, pointer_class},
    emit::{At, Context},
    record::Report,
};

/// Each store is a site. Further ones are shown as the last of these.
const MAX_STORES: usize = 64;

#[derive(Default)]
pub(super) struct Outputs {
    variables: FxHashMap<Id, Output>,
    /// Whether any is loaded from.
    pub are_read: bool,
}

struct Output {
    /// The entry point's last instruction, and then the stores.
    places: Vec<Inst>,
    /// The private variable that holds the number of the last place that ran.
    last: Option<Id>,
}

impl Outputs {
    pub fn new(program: &Program<'_>) -> Self {
        let (input, mut variables) = (program.input, FxHashMap::default());
        let is_output = |id: &&Id| pointer_class(input, **id) == Some(StorageClass::Output);
        for entry in program.entries().filter(|entry| {
            matches!(
                entry.stage,
                Stage::Vertex | Stage::TessellationEvaluation | Stage::Fragment
            )
        }) {
            let end = input
                .blocks(entry.point.function)
                .last()
                .map(|block| input.terminator(block).inst());
            let outputs = entry.point.interface.iter().filter(is_output);
            variables.extend(outputs.map(|&variable| {
                (
                    variable,
                    Output {
                        places: Vec::from_iter(end),
                        last: None,
                    },
                )
            }));
        }
        let are_read = program
            .instructions()
            .any(|inst| inst.op() == Op::Load && is_output(&&inst.id(0)));
        Self {
            variables,
            are_read,
        }
    }

    pub fn is_judged_at_exit(&self, variable: Id) -> bool {
        self.variables.contains_key(&variable)
    }

    pub fn judged_at_exit(&self) -> impl Iterator<Item = (Id, Inst)> {
        self.variables
            .iter()
            .filter_map(|(&variable, output)| Some((variable, *output.places.first()?)))
    }

    pub fn note_store(&mut self, context: &mut Context<'_>, inst: Inst, pointer: Id) {
        let Some(output) =
            Path::trace(context.input, pointer).and_then(|path| self.variables.get_mut(&path.root))
        else {
            return;
        };
        output
            .places
            .extend(Some(inst).filter(|_| output.places.len() <= MAX_STORES));
        let (mut at, number) = (context.before(inst), output.places.len() as u32 - 1);
        let [zero, number] = [0, number].map(|word| at.uint(word));
        let last = *output
            .last
            .get_or_insert_with(|| at.private_variable("last_store", zero));
        at.store(last, number);
    }

    pub fn check_at_exits(
        &self,
        context: &mut Context<'_>,
        leaves: &Leaves<'_>,
        shadows: &Shadows,
    ) {
        for entry in context.program.entries() {
            for (&variable, output) in entry
                .point
                .interface
                .iter()
                .filter_map(|variable| self.variables.get_key_value(variable))
            {
                output.check(&mut context.epilogue(entry), variable, leaves, shadows);
            }
        }
    }
}

impl Output {
    fn check(
        &self,
        at: &mut At<'_, '_>,
        variable: Id,
        leaves: &Leaves<'_>,
        shadows: &Shadows,
    ) -> Option<()> {
        let (input, zero) = (at.input, at.uint(0));
        let origins = shadows
            .place(at, leaves, variable)
            .filter(|place| place.is_small())?
            .read(at);
        let (mut faults, mut component) = (Vec::new(), zero);
        let slots = leaves.slots(variable, input.variable_type(variable)?.1);
        let consumed = at
            .options
            .consumed
            .as_ref()
            .filter(|_| slots.iter().any(Option::is_some));
        for (leaf, (origin, slot)) in origins.into_iter().zip(slots).enumerate().rev() {
            let fault = match consumed
                .zip(slot)
                .map(|(consumed, slot)| consumed.contains(slot))
            {
                Some(true) => origin,
                Some(false) => continue,
                // It is no fault to leave a component alone, unless something is known to read it.
                None => {
                    let is_written = at.compare_bits(Op::ULessThan, origin, UNWRITTEN.into());
                    at.select(is_written, origin, zero)
                }
            };
            let (is_set, leaf) = (at.is_zero(fault), at.uint(leaf as u32));
            component = at.select(is_set, component, leaf);
            faults.insert(0, fault);
        }
        faults.first()?;
        let (origin, name) = (
            any(at, &faults),
            Path::trace(input, variable)?.name(input, None),
        );
        let text = match consumed {
            Some(_) => format!(
                "component {{component}} of {} was never set, and the next stage reads it",
                name.text
            ),
            None => format!(
                "a value that was never set was written to component {{component}} of {}",
                name.text
            ),
        };
        let report = with_origin(
            at,
            Report::new(CHECK, *self.places.first()?, text).value("component", component),
            origin,
        );
        let (first, words) = at.lay_out(report.clone());
        self.places
            .iter()
            .skip(1)
            .for_each(|&store| _ = at.lay_out(report.clone().at(store)));
        let (first, last) = (
            at.uint(first.0),
            self.last.map_or(zero, |last| at.load(last)),
        );
        let (site, valid) = (at.add(first, last), at.is_zero(origin));
        at.require_at((CHECK, CHECK.severity()), valid, site, &words);
        Some(())
    }
}
