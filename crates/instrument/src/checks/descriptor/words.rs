//! One word by which the host can tell which descriptor an access went through.

use spv_instrument_ir::{
    Id, Inst,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::{
    Check, Input,
    trace::{NOWHERE, SET_SHIFT},
};

use super::{Source, UNTRACED, entries::stands_for_descriptor, heaps, shape};
use crate::{
    Descriptors, Mapping, MappingSource, Placement,
    analysis::{Path, passed},
    emit::{At, Companions, Context},
};

pub(crate) enum Located {
    /// With the first word of its array and the step to the next, where those are fixed.
    Descriptor(Id, Option<(u32, u32)>),
    /// A buffer that a heap mapping binds by this address.
    Address([Id; 2]),
    /// Push data, which is no memory of the application's.
    Pushed,
}

pub(crate) struct DescriptorWords<'m> {
    descriptors: &'m Descriptors,
    companions: Companions,
}

impl<'m> DescriptorWords<'m> {
    pub fn new(context: &mut Context<'m>, descriptors: &'m Descriptors, check: Check) -> Self {
        Self {
            descriptors,
            companions: Companions::new(check, "descriptor", context.module.uint(NOWHERE)),
        }
    }

    /// Tells the callee of each image that `call` passes.
    pub fn pass(&mut self, context: &mut Context<'_>, call: Inst) {
        let input = context.input;
        for (parameter, argument) in passed(input, input.get(call)) {
            if !is_image_parameter(context, parameter) {
                continue;
            }
            let source = Path::trace(input, argument)
                .map(Ok)
                .or_else(|| Path::of_handle(input, argument).into_iter().next());
            let at = &mut context.before(call);
            let word = match source.map(|source| self.locate(at, &source)) {
                Some(Ok(Located::Descriptor(word, _))) => word,
                _ => self.companions.blank,
            };
            self.companions.hand_over(at, parameter, &[word]);
        }
    }

    pub fn locate(
        &mut self,
        at: &mut At<'_, '_>,
        source: &Source,
    ) -> Result<Located, &'static str> {
        let (input, root) = (
            at.input,
            source
                .as_ref()
                .map_or_else(|&value| value, |path| path.root),
        );
        if is_image_parameter(at, root) {
            return Ok(Located::Descriptor(
                self.companions.take_over(at, root, 1)[0],
                None,
            ));
        }
        let path = source.as_ref().map_err(|_| UNTRACED)?;
        let Some(alignments) = self.descriptors.heaps else {
            return self.in_set(at, path).ok_or(UNTRACED);
        };
        match (
            Mapping::source_of(&at.options.mappings, input, root),
            path.binding(input),
        ) {
            (Some(MappingSource::PushData(_)), _) => Ok(Located::Pushed),
            (Some(MappingSource::Address(_)), Some((set, binding))) => {
                Ok(Located::Address([false, true].map(|high| {
                    at.read_input(Input::MappedAddress { set, binding, high })
                })))
            }
            (Some(_), _) => Err("its heap mapping finds the buffer's address in memory"),
            (None, _) => {
                let placed =
                    heaps::place(at, alignments, path, shape(input, path).ok_or(UNTRACED)?)?;
                Ok(Located::Descriptor(placed.ok_or(UNTRACED)?.offset, None))
            }
        }
    }

    fn in_set(&self, at: &mut At<'_, '_>, path: &Path) -> Option<Located> {
        let binding = path.binding(at.input)?;
        let (place, step) = match self.descriptors.placement(binding) {
            Some(Placement::Table { first }) => (first, 1),
            Some(Placement::Buffer {
                range: u32::MAX,
                offset,
                size,
            }) => (offset, size),
            // An inline uniform block.
            Some(Placement::Buffer { .. }) => return Some(Located::Pushed),
            // The code is only being inspected.
            None if self.descriptors.bindings.is_empty() => (binding.1, 1),
            None => return None,
        };
        let first = binding
            .0
            .checked_mul(1 << SET_SHIFT)
            .filter(|_| place < 1 << SET_SHIFT)?
            | place;
        let element = match path.descriptor() {
            Some(step) => at.index_word(step.index),
            None => at.uint(0),
        };
        let [start, stride] = [first, step].map(|word| at.uint(word));
        let distance = at.mul(element, stride);
        Some(Located::Descriptor(
            at.add(start, distance),
            Some((first, step)),
        ))
    }
}

fn is_image_parameter(context: &Context<'_>, id: Id) -> bool {
    let input = context.input;
    input
        .def(id)
        .is_some_and(|def| def.op() == Op::FunctionParameter)
        && stands_for_descriptor(context, input.type_of(id))
        && input
            .pointee_of(id)
            .is_none_or(|(class, _)| class == StorageClass::UniformConstant)
}
