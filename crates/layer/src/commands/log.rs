//! What is kept of a recording so that its findings can be put in the application's terms.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashSet;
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

    /// The first few pipelines that it runs, each with the labels around its first command.
    pub fn describe_programs(&self, outer: LabelStack) -> Vec<String> {
        const LISTED: usize = 4;
        let (mut labels_at, mut seen) = (self.labels.replay(outer), FxHashSet::default());
        let distinct = self
            .programs
            .iter()
            .filter(|(_, program)| seen.insert(Arc::as_ptr(program)));
        let describe =
            |(number, (command, program)): (usize, &(u32, Arc<Program>))| match labels_at(*command)
            {
                _ if number == LISTED => "more".to_owned(),
                labels if labels.is_empty() => program.describe(),
                labels => format!("{} in \"{}\"", program.describe(), labels.join("\" > \"")),
            };
        distinct
            .take(LISTED + 1)
            .enumerate()
            .map(describe)
            .collect()
    }

    fn name_program(&self, finding: &mut Finding) -> Option<()> {
        let (program, index) =
            latest_first(&self.programs, finding.command.index).find_map(|program| {
                let mut modules = program.modules.iter();
                let index = modules.position(|module| {
                    module.manifest().hash == finding.shader.instrumented_hash
                })?;
                Some((program, index))
            })?;
        finding.shader.name = program.module_names.get(index)?.get();
        if program.kind == Kind::ShaderObject {
            // The specification states these rules again for shader objects, under other numbers.
            let vuid = finding
                .vuid
                .take()?
                .replace("uniformBuffers-06935", "None-08612");
            finding.vuid = Some(vuid.replace("storageBuffers-06936", "None-08613"));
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
