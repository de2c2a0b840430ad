//! What is kept of a recording so that its findings can be put in the application's terms.

use std::sync::Arc;

use ash::vk;
use spv_instrument_report::{Check, Finding};
use spv_instrument_runtime::Recording;

use super::labels::{LabelStack, Labels};
use crate::{
    buffers::Buffers,
    pipelines::{Kind, Program},
};

/// Each list holds changes, with the index of the first command that they apply to.
#[derive(Default)]
pub struct Log {
    /// `None` until a command is checked.
    pub recording: Option<Recording>,
    pub labels: Labels,
    pub programs: Vec<(u32, Arc<Program>)>,
    pub vertex_buffers: Vec<(u32, (u32, vk::Buffer))>,
}

impl Log {
    /// Fills in the names. `findings` are in command order, and `outer` was open at the start.
    pub fn explain(&self, findings: &mut [Finding], outer: LabelStack, buffers: &Buffers) {
        let mut labels_at = self.labels.replay(outer);
        for finding in findings {
            finding.command.labels = labels_at(finding.command.index);
            self.name_program(finding);
            if finding.check == Check::VertexFetch {
                finding
                    .notes
                    .extend(self.vertex_buffer_note(finding, buffers));
            }
        }
    }

    fn name_program(&self, finding: &mut Finding) -> Option<()> {
        let (program, index) =
            latest_first(&self.programs, finding.command.index).find_map(|program| {
                let mut modules = program.modules.iter();
                let index =
                    modules.position(|module| module.manifest().hash == finding.shader.hash)?;
                Some((program, index))
            })?;
        finding.shader.name = program.module_names.get(index)?.get();
        if program.kind == Kind::ShaderObject {
            // The specification states this rule again for shader objects, under another number.
            finding.vuid = Some(
                finding
                    .vuid
                    .take()?
                    .replace("storageBuffers-06936", "None-08613"),
            );
        } else {
            finding.pipeline = program.name.get();
        }
        Some(())
    }

    fn vertex_buffer_note(&self, finding: &Finding, buffers: &Buffers) -> Option<String> {
        let binding = finding.values.get("binding")?.as_u64()?;
        let mut binds = latest_first(&self.vertex_buffers, finding.command.index);
        let &(_, buffer) = binds.find(|(bound, _)| u64::from(*bound) == binding)?;
        Some(format!(
            "binding {binding} is buffer `{}`",
            buffers.name(buffer)?
        ))
    }
}

/// The changes up to `command`.
fn latest_first<T>(changes: &[(u32, T)], command: u32) -> impl Iterator<Item = &T> {
    let end = changes.partition_point(|&(first, _)| first <= command);
    changes[..end].iter().rev().map(|(_, change)| change)
}
