//! `buffer-bounds`: an access past a storage or uniform buffer's bound range. A shader measures a
//! storage buffer itself, and only a host that tracks descriptors knows a uniform buffer's range.

use smallvec::{SmallVec, smallvec};
use spv_instrument_ir::{
    Id, Inst, Module, Type,
    spirv::{Decoration, ExecutionMode, Op, StorageClass},
};
use spv_instrument_report::{Check, Elements};

use super::{Memory, Test, TestKey, Use, lengths};
use crate::{
    MappingSource, Overruns,
    analysis::{Count, Entry, Path, PathStep, StepKind},
    emit::{At, Bounded, Context, Reach},
    record::Report,
};

/// Where a path's root lies in its bound range.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: Bounded,
    /// The length of the range, in units.
    pub length: Id,
    pub unit: u32,
}

pub(super) fn is_storage_buffer(module: &Module, path: &Path) -> bool {
    path.class == StorageClass::StorageBuffer
        || path.class == StorageClass::Uniform
            && module
                .decoration(path.block(module), Decoration::BufferBlock)
                .is_some()
}

/// What becomes of an overrun, if `path` leads into a uniform buffer whose range the host gives.
fn uniform_overruns(context: &Context<'_>, path: &Path) -> Option<Overruns> {
    let is_uniform = path.class == StorageClass::Uniform && !is_storage_buffer(context.input, path);
    Some(
        context
            .options
            .descriptors
            .as_ref()
            .filter(|_| is_uniform)?
            .uniform_overruns,
    )
}

pub(super) fn applies(context: &Context<'_>, path: &Path) -> bool {
    context.is_on(Check::BufferBounds)
        && (is_storage_buffer(context.input, path)
            || uniform_overruns(context, path)
                .is_some_and(|overruns| overruns != Overruns::Unchecked))
}

/// What decides the test, or `None` if the use needs none or is listed as skipped.
pub(super) fn key(context: &mut Context<'_>, used: Use<'_, '_>) -> Option<TestKey> {
    let input = context.input;
    if !applies(context, used.path) {
        return None;
    }
    let Some(access) = used.access else {
        if !matches!(
            input.get(used.inst).op(),
            Op::ArrayLength | Op::UntypedArrayLengthKHR
        ) {
            context.skip(
                Check::BufferBounds,
                used.inst,
                "the extent of this kind of access is not known",
            );
        }
        return None;
    };
    let spread = if access.is_spread() {
        used.inst.number()
    } else {
        0
    };
    let buffer = used.path.heap_buffer.map_or(0, Inst::number);
    let mut key: SmallVec<_> = smallvec![
        used.path.root.0,
        buffer,
        access.placed(used.path).ty.0,
        spread
    ];
    key.extend(used.path.steps.iter().flat_map(|step| {
        [
            step.container.0,
            context.program.ranges.origin(step.index, used.inst).0,
        ]
    }));
    Some((Check::BufferBounds, key))
}

impl Memory<'_> {
    pub(super) fn buffer_test(&mut self, at: &mut At<'_, '_>, used: Use<'_, '_>) -> Option<Test> {
        let Test { valid, mut report } = self.range_test(at, used)?;
        report = match uniform_overruns(at, used.path) {
            Some(overruns) => report
                .vuid("VUID-{command}-uniformBuffers-06935")
                .legal(overruns == Overruns::Legal),
            None => report.vuid("VUID-{command}-storageBuffers-06936"),
        };
        // By these the host finds the buffer to name.
        if let Some(descriptors) = &mut self.descriptors {
            report = match used.path.descriptor() {
                Some(step) => report.value("descriptor", step.index),
                None => descriptors.locate_parameter(at, used.path.root, report),
            };
        }
        Some(Test { valid, report })
    }

    fn range_test(&mut self, at: &mut At<'_, '_>, used: Use<'_, '_>) -> Option<Test> {
        let Some(bytes) = at.access_bytes(used.access?, used.path) else {
            at.skip(
                Check::BufferBounds,
                used.inst,
                "the extent of this kind of access is not known",
            );
            return None;
        };
        if let Some(test) = self.index_test(at, used, bytes) {
            return Some(test);
        }
        let span = self.span(at, used)?;
        let unit = at.uint(span.unit);
        let size = at.mul(span.length, unit);
        let array = array(at.input, used).filter(|_| span.start.most == 0);
        let (mut valid, end) =
            match array.and_then(|(step, _)| element_test(at, used, step, bytes, size)) {
                Some(valid) => (valid, None),
                None => {
                    let end = end(at, used, span.start, bytes);
                    let overruns = at.less(size, end.id);
                    (at.not(overruns), Some(end.id))
                }
            };
        if let Some((step, _)) = array {
            expect_within(at, used, step, bytes, size, valid);
        }
        if at.options.null_descriptors && is_storage_buffer(at.input, used.path) {
            let is_null = at.is_zero(span.length);
            valid = at.or(valid, is_null);
        }
        let report = match array {
            Some((step, first)) => {
                let elements = Elements {
                    unit: span.unit,
                    first,
                    stride: used.path.steps[step].bytes,
                };
                element_report(at.input, used, step).elements("limit", span.length, elements)
            }
            None => {
                let name = used.path.name(at.input, None);
                let text = format!(
                    "{} {} needs {{end}} bytes, but the bound range holds {{size}}",
                    used.phrase(),
                    name.text
                );
                Report::new(Check::BufferBounds, used.inst, text)
                    .element(&name)
                    .value("end", end?)
                    .value("size", size)
            }
        };
        Some(Test { valid, report })
    }

    /// Where the path starts and how long its range is, or `None` after listing the use as skipped.
    pub(super) fn span(&mut self, at: &mut At<'_, '_>, used: Use<'_, '_>) -> Option<Span> {
        let path = used.path;
        if let Some(span) = self.calls.span(at, path.root) {
            return Some(span);
        } else if uniform_overruns(at, path).is_some() && !is_mapped_by_address(at, path) {
            let length = self
                .descriptors
                .as_mut()?
                .uniform_range(at, used.inst, path)?;
            return Some(Span {
                start: at.exactly(0),
                length,
                unit: 1,
            });
        } else if let Some(reason) = unmeasurable(at, path) {
            at.skip(Check::BufferBounds, used.inst, reason);
            return None;
        }
        let (ty, unit) = unit(at, used);
        let descriptor = path.descriptor().map(|step| self.indices.current(step));
        Some(Span {
            start: at.exactly(0),
            length: self.lengths.scalars(at, used, descriptor, ty),
            unit,
        })
    }

    /// The usual case needs one comparison: an access that ends where an element of the trailing
    /// array ends is in range just if that element is.
    fn index_test(
        &mut self,
        at: &mut At<'_, '_>,
        used: Use<'_, '_>,
        bytes: Bounded,
    ) -> Option<Test> {
        let (input, path) = (at.input, used.path);
        let array = usize::from(path.descriptor().is_some()) + 1;
        let [member, element, inner @ ..] = path.steps.get(array - 1..)? else {
            return None;
        };
        let (StepKind::Member(number), StepKind::Element(Count::Runtime)) =
            (member.kind, element.kind)
        else {
            return None;
        };
        let mut end = at.module.constant(bytes.id)?;
        for step in inner {
            let count = if let StepKind::Member(_) = step.kind {
                1
            } else {
                input.constant(step.index)?
            };
            end = end.checked_add(count.checked_mul(step.bytes.into())?)?;
        }
        let is_plain = input.def(path.root)?.op() == Op::Variable
            && is_storage_buffer(input, path)
            && unmeasurable(at, path).is_none()
            && lengths::mapping(at, path).is_none();
        if end != u64::from(element.bytes) || !is_plain || at.options.null_descriptors {
            return None;
        }
        let descriptor = path.descriptor().map(|step| self.indices.current(step));
        let limit = self
            .lengths
            .elements(at, used, descriptor, member.container, number);
        let valid = at.below(used.inst, element.index, limit);
        Some(Test {
            valid,
            report: element_report(input, used, array).value("limit", limit),
        })
    }
}

/// Where `step` has the only index that varies, that is compared with the number of elements that
/// fit. The number is the same for every invocation, and each time round a loop.
fn element_test(
    at: &mut At<'_, '_>,
    used: Use<'_, '_>,
    step: usize,
    bytes: Bounded,
    size: Id,
) -> Option<Id> {
    let PathStep {
        index,
        bytes: stride,
        ..
    } = used.path.steps[step];
    let is_fixed = |other: &PathStep| at.input.constant(other.index).is_some();
    let applies = stride > 0
        && at.input.constant(index).is_none()
        && used.path.steps[step + 1..].iter().all(is_fixed);
    let first = u32::try_from(first_end(at, used, step, bytes))
        .ok()
        .filter(|_| applies)?;
    let [first, stride, zero, one] = [first, stride, 0, 1].map(|word| at.uint(word));
    let spare = at.number(Op::ISub, &[size, first]);
    let further = at.number(Op::UDiv, &[spare, stride]);
    let (count, has_none) = (at.add(further, one), at.less(size, first));
    let (index, count) = (at.index_word(index), at.select(has_none, zero, count));
    Some(at.less(index, count))
}

fn expect_within(
    at: &mut At<'_, '_>,
    used: Use<'_, '_>,
    step: usize,
    bytes: Bounded,
    size: Id,
    valid: Id,
) {
    let PathStep {
        index,
        bytes: stride,
        ..
    } = used.path.steps[step];
    if let Ok(extent) = first_end(at, used, step, bytes).try_into() {
        at.reaches.insert(
            valid,
            Reach {
                place: used.inst,
                index,
                stride,
                extent,
                size,
            },
        );
    }
}

/// The furthest that the access can end if the index of `step` is 0.
fn first_end(context: &Context<'_>, used: Use<'_, '_>, step: usize, bytes: Bounded) -> u64 {
    let others = used
        .path
        .steps
        .iter()
        .enumerate()
        .filter(|&(number, _)| number != step);
    others.fold(bytes.most.into(), |end: u64, (_, other)| {
        let count = match other.kind {
            StepKind::Member(_) => 1,
            StepKind::Element(_) => most_index(context, used, other),
            _ => 0,
        };
        end.saturating_add(u64::from(count) * u64::from(other.bytes))
    })
}

fn most_index(context: &Context<'_>, used: Use<'_, '_>, step: &PathStep) -> u32 {
    let most = context.program.ranges.most(step.index, used.inst);
    match step.kind {
        // A larger index has failed array-bounds, which then is the finding.
        StepKind::Element(Count::Fixed(count)) if context.is_on(Check::ArrayBounds) => {
            most.min(count.saturating_sub(1))
        }
        _ => most,
    }
}

fn is_mapped_by_address(context: &Context<'_>, path: &Path) -> bool {
    lengths::mapping(context, path)
        .is_some_and(|source| !matches!(source, MappingSource::PushData(_)))
}

/// Why the range of the path's root cannot be measured, if it cannot.
fn unmeasurable(context: &Context<'_>, path: &Path) -> Option<&'static str> {
    let input = context.input;
    let is_wide = |entry: &Entry| {
        input
            .execution_mode(&entry.point, ExecutionMode::Shader64BitIndexingEXT)
            .is_some()
    };
    if path.binding(input).is_none() && path.heap_buffer.is_none() {
        Some("the pointer cannot be traced to its descriptor")
    } else if lengths::mapping(context, path) == Some(MappingSource::ShaderRecordAddress) {
        Some("the buffer is mapped by an address in the shader record")
    } else if context.program.entries().any(is_wide) {
        Some("the shader uses 64-bit indexing")
    } else if !context.options.non_uniform_lengths && lengths::is_non_uniform(input, path) {
        Some("the driver cannot measure a buffer that a non-uniform index selects")
    } else {
        None
    }
}

/// The offset just past `bytes` at the end of the path, from a root that is at `start`.
pub(super) fn end(
    at: &mut At<'_, '_>,
    used: Use<'_, '_>,
    start: Bounded,
    bytes: Bounded,
) -> Bounded {
    let mut end = at.sum(start, bytes);
    let steps = &used.path.steps;
    let members = steps
        .iter()
        .filter(|step| matches!(step.kind, StepKind::Member(_)));
    let offset = at.exactly(members.fold(0, |sum: u32, step| sum.saturating_add(step.bytes)));
    end = at.sum(end, offset);
    for step in steps.iter().rev() {
        if !matches!(step.kind, StepKind::Element(_)) {
            continue;
        }
        let most = most_index(at, used, step);
        let index = at.bounded(step.index, most);
        end = at.scaled_sum(index, step.bytes, end);
    }
    for step in steps.iter().filter(|step| step.kind == StepKind::Pointer) {
        end = moved(at, end, step.index, step.bytes);
    }
    end
}

/// `offset` after a signed number of steps. One that goes below zero or far away ends out of range.
fn moved(at: &mut At<'_, '_>, offset: Bounded, steps: Id, stride: u32) -> Bounded {
    let steps = at.words(steps).first().copied().unwrap_or_default();
    let reach = (1 << 30) / stride.max(1);
    let [stride, reach, span, most] =
        [stride, reach, 2 * reach, u32::MAX].map(|value| at.uint(value));
    let (distance, shifted) = (at.mul(steps, stride), at.add(steps, reach));
    let (is_near, is_inside) = (at.less(shifted, span), at.less(offset.id, most));
    let (is_exact, moved) = (at.and(is_near, is_inside), at.add(offset.id, distance));
    let is_nothing = at.is_zero(moved);
    let moved = at.select(is_nothing, most, moved);
    Bounded {
        id: at.select(is_exact, moved, most),
        most: u32::MAX,
    }
}

/// The outermost array on the path, and the bytes from the range's start to its first element's end.
fn array(module: &Module, used: Use<'_, '_>) -> Option<(usize, u32)> {
    let steps = &used.path.steps;
    let number = steps
        .iter()
        .position(|step| matches!(step.kind, StepKind::Element(_)))?;
    let is_simple = matches!(
        module.ty(steps[number].container),
        Type::Array { .. } | Type::RuntimeArray { .. }
    ) && !used.access?.is_spread()
        && steps.iter().all(|step| step.kind != StepKind::Pointer);
    let before: u64 = steps[..number]
        .iter()
        .filter(|step| matches!(step.kind, StepKind::Member(_)))
        .map(|step| u64::from(step.bytes))
        .sum();
    let first = module
        .extent(steps[number].part, &|length| module.constant(length))?
        .checked_add(before)?;
    Some((number, u32::try_from(first).ok()?)).filter(|_| is_simple)
}

fn element_report(module: &Module, used: Use<'_, '_>, step: usize) -> Report {
    let name = used.path.name(module, Some(step));
    let text = format!(
        "{} {}, but the bound range holds {{limit}} {{limit:element:elements}}",
        used.phrase(),
        name.text
    );
    Report::new(Check::BufferBounds, used.inst, text).element(&name)
}

/// The scalar type, with its bytes, to measure the range in. A range need not be whole words, so an
/// access that can end inside a word is measured in its own narrow scalars.
fn unit(at: &mut At<'_, '_>, used: Use<'_, '_>) -> (Id, u32) {
    let input = at.input;
    let mut part = used.path.target;
    if let Some(access) = used.access.filter(|access| !access.is_spread()) {
        part = access.placed(used.path);
    }
    loop {
        let step = match input.ty(part.ty) {
            Type::Scalar(scalar) if scalar.width() < 32 => {
                return (part.ty, (scalar.width() / 8).max(1));
            }
            Type::Struct { members } => (0..members.len() as u32)
                .filter_map(|member| input.member(part.ty, member))
                .max_by_key(|step| step.offset),
            _ => input.element(part),
        };
        match step {
            Some(step) => part = step.part,
            None => return (at.module.uint_type(), 4),
        }
    }
}
