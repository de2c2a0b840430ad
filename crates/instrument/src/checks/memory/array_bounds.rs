//! `array-bounds`: an index past a sized array, vector or matrix.

use smallvec::smallvec;
use spv_instrument_ir::{Id, Instruction, Module, Type, spirv::Op};
use spv_instrument_report::{Check, Message};

use super::{Test, TestKey, Use, indices};
use crate::{
    analysis::{Count, StepKind},
    emit::{At, Context, Remedy},
    record::Report,
};

pub(super) fn report(module: &Module, used: Use<'_, '_>, step: usize) -> Report {
    let name = used.path.name(module, Some(step));
    let text = format!(
        "{} {}, but {}",
        used.phrase(),
        name.text,
        size(module, used.path.steps[step].container)
    );
    Report::new(Check::ArrayBounds, used.inst, text).element(&name)
}

fn size(module: &Module, container: Id) -> &'static str {
    match module.ty(container) {
        Type::Array { .. } => "the array has {limit} {limit:element:elements}",
        Type::Matrix { .. } => "the matrix has {limit} columns",
        Type::CooperativeMatrix { .. } => {
            "each invocation holds {limit} of the matrix's components"
        }
        _ => "the vector has {limit} components",
    }
}

/// A component of a vector value, chosen at run time.
pub(super) fn vector(context: &mut Context<'_>, instruction: Instruction<'_>) {
    let (input, inst, vector) = (context.input, instruction.inst(), instruction.id(0));
    let is_write = instruction.op() == Op::VectorInsertDynamic;
    let (operand, ty) = (1 + usize::from(is_write), input.type_of(vector));
    let (index, count) = (instruction.id(operand), Count::of(input, ty));
    if !context.is_on(Check::ArrayBounds) {
        return;
    } else if context.program.ranges.is_below(index, count, inst) {
        return context.proven(Check::ArrayBounds);
    }
    let mut at = context.before(inst);
    let Some(limit) = indices::limit(&mut at, count, ty) else {
        return;
    };
    let (word, first) = (at.index_word(index), at.uint(0));
    let valid = at.less(word, limit);
    let clamped = at.select(valid, word, first);
    at.module.set_operand(inst, operand, clamped.0);

    let variable = input
        .def(vector)
        .filter(|def| def.op() == Op::Load)
        .map_or(vector, |load| load.id(0));
    let name = match input.name(variable) {
        Some(name) => format!("{}[{{index}}]", Message::literal(&name)),
        None => "a vector's component [{index}]".to_owned(),
    };
    let verb = if is_write { "write" } else { "read" };
    let text = format!("{verb} of {name}, but {}", size(input, ty));
    let report = Report::new(Check::ArrayBounds, inst, text)
        .value("index", index)
        .value("limit", limit);
    if is_write {
        // Writing the first component back leaves the vector as it was.
        let old = at.extract(input.type_of(instruction.id(1)), vector, 0);
        let component = at.select(valid, instruction.id(1), old);
        at.module.set_operand(inst, 1, component.0);
        at.require(valid, report);
    } else {
        at.protect(valid, Remedy::Zero, report);
    }
}

/// A cooperative matrix covers many elements of the sized array that its pointer points into.
pub(super) fn spread_key(context: &Context<'_>, used: Use<'_, '_>) -> Option<TestKey> {
    let (access, last) = (used.access?, used.path.steps.last()?);
    let applies = matches!(context.input.ty(access.ty), Type::CooperativeMatrix { .. })
        && access.is_spread()
        && matches!(
            last.kind,
            StepKind::Element(Count::Fixed(_) | Count::Specialized(_))
        );
    (applies && context.is_on(Check::ArrayBounds))
        .then(|| (Check::ArrayBounds, smallvec![used.inst.number()]))
}

pub(super) fn spread(at: &mut At<'_, '_>, used: Use<'_, '_>) -> Option<Test> {
    let (input, step) = (at.input, used.path.steps.len().checked_sub(1)?);
    let last = used.path.steps[step];
    // In an array of arrays the rows go on into the next inner array, as kernels expect.
    let is_nested = used.path.steps[..step]
        .last()
        .is_some_and(|outer| matches!(outer.kind, StepKind::Element(_)));
    let unit = input
        .components(last.part.ty)
        .map(|(scalar, count)| scalar.width() / 8 * count)
        .filter(|_| !is_nested);
    let Some((unit, bytes)) = unit.zip(at.access_bytes(used.access?, used.path)) else {
        at.skip(
            Check::ArrayBounds,
            used.inst,
            "the extent of the cooperative matrix is not known",
        );
        return None;
    };
    let limit = indices::limit(at, Count::of(input, last.container), last.container)?;
    let (index, all) = (
        at.bounded(last.index, u32::MAX),
        at.bounded(limit, u32::MAX),
    );
    let (end, size) = (at.scaled_sum(index, unit, bytes), at.scaled(all, unit));
    let overruns = at.less(size.id, end.id);

    let name = used.path.name(input, Some(step));
    let text = format!(
        "{} a matrix that spans {{bytes}} bytes from {}, but {}",
        used.phrase(),
        name.text,
        self::size(input, last.container)
    );
    let report = Report::new(Check::ArrayBounds, used.inst, text).element(&name);
    Some(Test {
        valid: at.not(overruns),
        report: report.value("limit", limit).value("bytes", bytes.id),
    })
}
