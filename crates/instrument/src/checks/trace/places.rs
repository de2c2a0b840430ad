//! Where an access lands, as the three words of its record.

use spv_instrument_ir::{
    Id, Module,
    spirv::{BuiltIn, Op},
};
use spv_instrument_report::trace::{Element, NOWHERE, Target};

use super::touches::{Touch, Way};
use crate::{
    analysis::{ElementName, Path, PathStep, StepKind},
    checks::{
        descriptor::{DescriptorWords, Located},
        device_address,
        image_bounds::Texel,
    },
    emit::{At, Context},
};

pub(super) struct Place {
    pub target: Target,
    pub descriptor: Id,
    pub low: Id,
    pub high: Id,
    pub element: Element,
}

/// Where the code for `touch` goes. A vertex is fetched before its shader runs.
pub(super) fn cursor<'c, 'm>(context: &'c mut Context<'m>, touch: &Touch) -> At<'c, 'm> {
    match (&touch.way, context.program.entries().next()) {
        (Way::Fetch, Some(entry)) => context.prologue(entry),
        _ => context.before(touch.inst),
    }
}

/// `Ok(None)` where it touches no memory of the application's.
pub(super) fn find(
    context: &mut Context<'_>,
    touch: &Touch,
    words: &mut DescriptorWords<'_>,
) -> Result<Option<Place>, &'static str> {
    let at = &mut cursor(context, touch);
    let (input, zero) = (at.input, at.uint(0));
    let mut place = Place {
        target: touch.target,
        descriptor: zero,
        low: zero,
        high: zero,
        element: Element::default(),
    };
    match &touch.way {
        Way::Fetch => {
            let built_in = if touch.target == Target::Vertices {
                BuiltIn::VertexIndex
            } else {
                BuiltIn::InstanceIndex
            };
            let entry = at
                .program
                .entries()
                .next()
                .ok_or("there is no entry point")?;
            place.low = at.built_in(entry, built_in)[0];
            return Ok(Some(place));
        }
        Way::Pointer(pointer, path) if touch.target == Target::Address => {
            let (address, uint) = (device_address::address(at, *pointer), at.module.uint_type());
            [place.low, place.high] = [0, 1].map(|half| at.extract(uint, address, half));
            let template =
                without_indices(device_address::element_name(input, path.clone())).template;
            place.element = Element {
                template,
                ..element(input, path, None)
            };
        }
        Way::Pointer(_, path) => match words.locate(at, &Ok(path.clone()))? {
            Located::Pushed => return Ok(None),
            Located::Descriptor(word, array) => {
                (place.descriptor, place.low, place.element) =
                    (word, offset(at, path), element(input, path, array));
            }
            Located::Address(start) => {
                let offset = offset(at, path);
                [place.low, place.high] = device_address::sum(at, start, [offset, zero]);
                (place.target, place.element) =
                    (Target::Address, without_indices(path.name(input, None)));
            }
        },
        Way::Texel(texel, source) => {
            let Located::Descriptor(word, array) = words.locate(at, source)? else {
                return Ok(None);
            };
            let is_representable;
            ([place.low, place.high], is_representable) = coordinates(at, texel, touch.target);
            let nowhere = at.uint(NOWHERE);
            place.descriptor = at.select(is_representable, word, nowhere);
            place.element = match source {
                Ok(path) => element(input, path, array),
                Err(_) => Element {
                    template: "an image".to_owned(),
                    ..Element::default()
                },
            };
        }
    }
    let (happens, nowhere) = (at.valid_so_far(touch.inst), at.uint(NOWHERE));
    place.descriptor = at.select(happens, place.descriptor, nowhere);
    Ok(Some(place))
}

fn steps_in_buffer(path: &Path) -> &[PathStep] {
    &path.steps[path.descriptor().iter().len()..]
}

fn offset(at: &mut At<'_, '_>, path: &Path) -> Id {
    steps_in_buffer(path)
        .iter()
        .fold(at.uint(0), |offset, step| {
            let mut bytes = at.uint(step.bytes);
            if !matches!(step.kind, StepKind::Member(_)) {
                let index = at.index_word(step.index);
                bytes = at.mul(index, bytes);
            }
            at.add(offset, bytes)
        })
}

/// Each coordinate of an image gets 16 bits: x and y, then the layer or z, and the level or sample.
fn coordinates(at: &mut At<'_, '_>, texel: &Texel, target: Target) -> ([Id; 2], Id) {
    let (mut given, zero) = (at.words(texel.coordinate).into_vec(), at.uint(0));
    let offsets = texel
        .offset
        .map(|offset| at.words(offset))
        .unwrap_or_default();
    given
        .iter_mut()
        .zip(offsets)
        .for_each(|(coordinate, offset)| *coordinate = at.add(*coordinate, offset));
    given.resize(3, zero);
    if target == Target::TexelBuffer {
        return ([given[0], zero], at.module.boolean(true));
    }
    let dimensions = texel.dimensions().unwrap_or(2);
    let has_layers = texel.ty.arrayed || texel.ty.dim == spv_instrument_ir::spirv::Dim::DimCube;
    let y = if dimensions > 1 { given[1] } else { zero };
    let z = if dimensions == 3 || has_layers {
        given[dimensions.min(2)]
    } else {
        zero
    };
    let level = texel
        .sample
        .or(texel.level)
        .map_or(zero, |level| at.index_word(level));
    let all = [y, z, level]
        .into_iter()
        .fold(given[0], |all, more| at.number(Op::BitwiseOr, &[all, more]));
    let unit = at.uint(1 << 16);
    let words = [(given[0], y), (z, level)].map(|(low, high)| {
        let high = at.mul(high, unit);
        at.add(low, high)
    });
    (words, at.less(all, unit))
}

/// The host cannot work indices back from an address, as it does not know where the pointer began.
fn without_indices(name: ElementName) -> Element {
    let template = name.indices.iter().fold(name.text, |text, (index, _)| {
        text.replace(&format!("[{{{index}}}]"), "[_]")
    });
    Element {
        template,
        ..Element::default()
    }
}

fn element(input: &Module, path: &Path, array: Option<(u32, u32)>) -> Element {
    let varies = |step: &PathStep| input.constant(step.index).is_none();
    let name = path.name(input, path.steps.iter().rposition(varies));
    let (mut unclaimed, mut element) = (
        name.indices.to_vec(),
        Element {
            template: name.text,
            ..Element::default()
        },
    );
    for step in &path.steps {
        let named = unclaimed
            .iter()
            .position(|&(_, index)| index == step.index && varies(step));
        let named = named.map(|position| unclaimed.remove(position).0);
        let count = match (step.kind, input.constant(step.index)) {
            (StepKind::Descriptor(_), _) => {
                element.descriptor = named
                    .zip(array)
                    .map(|(name, (first, step))| (name, first, step));
                0
            }
            (StepKind::Member(_), _) => 1,
            (_, Some(count)) => count as u32,
            (_, None) => {
                element.indices.push((step.bytes, named));
                0
            }
        };
        element.fixed = element.fixed.wrapping_add(count.wrapping_mul(step.bytes));
    }
    element
        .indices
        .sort_by_key(|&(stride, _)| std::cmp::Reverse(stride));
    element
}
