//! What the user calls an image.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Module,
    spirv::{Decoration, Op},
};
use spv_instrument_report::Message;

use crate::{
    analysis::{Program, passed},
    record::Report,
};

/// An image, as far as it can be traced towards its descriptor.
pub(super) struct Subject {
    /// Ready for a message, in which `{element}` is its index in a descriptor array.
    pub name: String,
    element: Option<Id>,
    place: Option<(u32, u32)>,
}

/// The argument of each parameter, or `None` where calls differ.
pub(super) struct Arguments(FxHashMap<Id, Option<Id>>);

impl Arguments {
    pub fn new(program: &Program<'_>) -> Self {
        let (input, mut arguments) = (program.input, FxHashMap::default());
        for call in program
            .instructions()
            .filter(|inst| inst.op() == Op::FunctionCall)
        {
            for (parameter, argument) in passed(input, call) {
                let (origin, _) = trace(input, argument);
                let known = arguments.entry(parameter).or_insert(Some(origin));
                *known = known.filter(|&known| known == origin);
            }
        }
        Self(arguments)
    }
}

impl Subject {
    pub fn of(input: &Module, arguments: &Arguments, image: Id, noun: &str) -> Self {
        let (nearest, element) = trace(input, image);
        let callers = std::iter::successors(Some(nearest), |origin| *arguments.0.get(origin)?);
        let place_of = |variable| {
            let set = input.decoration_value(variable, Decoration::DescriptorSet)?;
            Some((set, input.decoration_value(variable, Decoration::Binding)?))
        };
        let origin = callers
            .take(MAX_STEPS)
            .find(|&origin| place_of(origin).is_some());
        let subscript = if element.is_some() { "[{element}]" } else { "" };
        let name = match input.name(origin.unwrap_or(nearest)) {
            Some(name) => format!("{}{subscript}", Message::literal(&name)),
            None => noun.to_owned(),
        };
        Self {
            name,
            element,
            place: origin.and_then(place_of),
        }
    }

    /// Adds the descriptor to `report`.
    pub fn locate(&self, mut report: Report) -> Report {
        if let Some(element) = self.element {
            report = report.value("element", element);
        }
        let Some((set, binding)) = self.place else {
            return report;
        };
        report
            .constant("set", set)
            .constant("binding", binding)
            .note("set {set}, binding {binding}")
    }
}

/// No real shader needs more, and a corrupt one can go round for ever.
const MAX_STEPS: usize = 32;

/// The variable or parameter from which `image` comes within its function, and its index there.
fn trace(input: &Module, mut image: Id) -> (Id, Option<Id>) {
    let mut element = None;
    for _ in 0..MAX_STEPS {
        let Some(def) = input.def(image) else { break };
        match def.op() {
            Op::AccessChain | Op::InBoundsAccessChain => {
                element = def.ids_from(1).next().or(element)
            }
            Op::Load | Op::Image | Op::SampledImage | Op::CopyObject => {}
            _ => break,
        }
        image = def.id(0);
    }
    (image, element)
}
