//! `descriptor`: says why a descriptor lacked what an access needs.

mod contents;
mod places;

use spv_instrument_report::{
    Finding,
    descriptor::{self, Traits, UNUSABLE},
};

use super::subject::{Command, Origin};
use crate::{
    limits::saturate,
    state::{BoundSet, Mode},
};

/// The end of a finding's headline, and the rule that was broken.
struct Fault {
    reason: String,
    /// A whole VUID, or the part after the command's name.
    rule: Option<&'static str>,
}

impl Fault {
    fn new(rule: &'static str, reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            rule: Some(rule),
        }
    }
}

/// The start or the `bytes` of a heap's reserved range.
pub fn reserved_range(command: &Command<'_>, samplers: bool, bytes: bool) -> Option<u32> {
    let heap = command.bound.heaps[usize::from(samplers)]?;
    Some(saturate(if bytes {
        heap.reserved_bytes
    } else {
        heap.reserved_start
    }))
}

pub fn explain(finding: &mut Finding, origin: &Origin<'_>) -> Option<()> {
    let traits = |name| finding.number(name).map(|bits| Traits(bits as u32));
    let (needs, missing) = (traits("needs"), traits("missing").or(traits("needs")));
    let (bound, has_heaps) = (
        finding
            .number("set_tag")
            .and_then(|tag| origin.log.sets.get(tag as u32)),
        origin.shaders.mode == Mode::Heaps,
    );
    let is_placed = has_heaps || matches!(bound, Some(BoundSet::Buffer { .. }));
    finding.values.retain(|name, _| {
        !matches!(name.as_str(), "needs" | "missing") && (is_placed || name != "offset")
    });

    // A function's parameter has no place of its own, so the shader recorded its argument's.
    if finding.number("set") == Some(descriptor::NO_SET.into()) {
        finding
            .values
            .retain(|name, _| !matches!(name.as_str(), "set" | "binding"));
    } else if let Some((set, binding)) = finding.number("set").zip(finding.number("binding"))
        && !finding.notes.iter().any(|note| note.starts_with("set "))
    {
        finding.notes.insert(
            0,
            format!(
                "set {set}, binding {binding}, element {}",
                finding.number("index").unwrap_or(0)
            ),
        );
    }

    let fault = match bound {
        Some(BoundSet::Table(set, _)) => contents::explain(finding, set, needs.zip(missing))?,
        Some(&BoundSet::Buffer { buffer, offset }) => {
            places::in_buffer(origin, buffer, offset, finding.number("offset")?)
        }
        None if has_heaps => places::in_heap(finding, origin, needs?, missing?)?,
        None => Fault::new(
            "None-08600",
            format!("nothing is bound to set {}", finding.number("set")?),
        ),
    };
    finding.message = format!(
        "{}{}",
        finding.message.strip_suffix(UNUSABLE)?,
        fault.reason
    );
    finding.vuid = fault
        .rule
        .zip(finding.command.name.as_ref())
        .map(|(rule, command)| match rule.starts_with("VUID-") {
            true => rule.to_owned(),
            false => format!("VUID-{command}-{rule}"),
        });
    Some(())
}
