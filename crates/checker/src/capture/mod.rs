//! `--capture`. It is not known which command will have a finding, so all that each can reach is copied
//! as it runs. One that has a new finding is then written as a scenario.

mod bindings;
mod candidate;
mod command;
mod copies;
mod resources;
mod scenario;
mod words;

use std::sync::{Arc, LazyLock};

pub use candidate::{Candidate, Work};
pub use copies::{Copies, Copy, record};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use spv_instrument_report::{Check, Finding, ModuleHash, Notice, Severity};

use crate::{host::Results, state::State};

/// What tells the findings of a pipeline apart: their place in a shader, or their rule and the command's shaders.
type Identity = (Check, Severity, ModuleHash, u32);

/// Each with its pipeline's name.
type Captured = FxHashSet<(Identity, Option<String>)>;

static CAPTURED: LazyLock<Mutex<Captured>> = LazyLock::new(Mutex::default);

/// Writes the commands that `results` has ready, and tells the user where they are.
pub fn write(state: &State, results: &mut Results) {
    let mut ready = std::mem::take(&mut results.to_capture);
    ready.retain(|(_, finding)| finding.check != Check::Printf);
    ready.sort_by_key(|(candidate, _)| (candidate.index, Arc::as_ptr(candidate)));
    for group in ready.chunk_by(|a, b| Arc::ptr_eq(&a.0, &b.0)) {
        let (candidate, findings) = (
            &group[0].0,
            Vec::from_iter(group.iter().map(|(_, finding)| finding)),
        );
        let identity = |finding: &Finding| match finding.has_shader() {
            true => (
                finding.check,
                finding.severity,
                finding.shader.hash,
                finding.instruction.number,
            ),
            false => (
                finding.check,
                finding.severity,
                candidate
                    .originals
                    .first()
                    .map(|first| ModuleHash::of(&first.words))
                    .unwrap_or_default(),
                finding.site,
            ),
        };
        let new = Vec::from_iter(findings.iter().filter(|finding| {
            CAPTURED
                .lock()
                .insert((identity(finding), candidate.pipeline.clone()))
        }));
        let Some(first) = new.first() else { continue };
        let kept = scenario::write(state, candidate, &findings).and_then(|(text, files)| {
            state
                .context
                .observer
                .capture(&words::title(first), &text, &files)
                .map_err(|error| format!("it cannot be written: {error}"))
        });
        match (
            kept,
            results
                .findings
                .iter_mut()
                .find(|finding| **finding == ***first),
        ) {
            (Ok(path), Some(finding)) => finding
                .notes
                .push(format!("captured as {}", path.display())),
            (Ok(path), None) => results.notices.push(Notice::new(format!(
                "{} is captured as {}",
                first.command,
                path.display()
            ))),
            (Err(why), _) => results.notices.push(Notice::new(format!(
                "{} cannot be captured: {why}",
                first.command
            ))),
        }
    }
}
