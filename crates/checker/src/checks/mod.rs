//! The host's side of the checks that have one, each in its own file: what it gives a command,
//! what it does at a submission, and what it adds to a finding.

mod buffer_bounds;
mod descriptor;
mod descriptor_index;
pub mod device_address;
pub mod indirect_args;
pub mod shadow;
mod subject;
pub mod vertex_fetch;

use spv_instrument_report::{Check, Finding, Input, Module};
pub use subject::{Command, Origin};

use crate::limits::saturate;

/// The word that `module` reads for `input` in this command. Zero switches its use off.
pub fn input(command: &Command<'_>, module: &Module, input: Input) -> u32 {
    let stage = || command.shaders().stage_of(module);
    let word = match input {
        Input::DescriptorCount { set, binding } => {
            stage().and_then(|stage| descriptor_index::count(command, stage, set, binding))
        }
        Input::HeapBytes { samplers } => descriptor_index::heap_bytes(command, samplers),
        Input::MappedAddress { set, binding, high } => stage()
            .and_then(|stage| buffer_bounds::mapped_address(command, stage, set, binding, high)),
        Input::HeapReserved { samplers, bytes } => {
            descriptor::reserved_range(command, samplers, bytes)
        }
        Input::Pushed { offset } => Some(u32::from_ne_bytes(
            command.bound.constants.read(command.point, offset),
        )),
        // Generated commands push constants of their own, and some command buffers inherit them.
        Input::Unpushed { part } => {
            let enabled = &command.state.context.enabled;
            let is_known = !enabled.generated_commands && !enabled.inherits_bindings;
            let words = !command.bound.constants.pushed_words(command.point);
            words
                .checked_shr(part.saturating_mul(32))
                .filter(|_| is_known)
                .map(|words| words as u32)
        }
        Input::TraceNumber => command.trace_number(module),
        Input::MeshGroupLimit { axis } => {
            let limits = command.state.context.limits.mesh;
            Some(saturate(
                *limits.axes.get(axis as usize).unwrap_or(&limits.total),
            ))
        }
        _ => None,
    };
    word.unwrap_or(0)
}

/// Adds to a finding what only the host knows.
pub fn explain(finding: &mut Finding, origin: &Origin<'_>) -> Option<()> {
    match finding.check {
        Check::Descriptor => descriptor::explain(finding, origin),
        Check::VertexFetch => vertex_fetch::explain(finding, origin),
        Check::BufferBounds | Check::ImageBounds => buffer_bounds::explain(finding, origin),
        _ => None,
    }
}
