//! What is kept of a recording so that its findings can be put in the application's terms.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use spv_instrument_report::Finding;

use super::{
    bound::Heap,
    bound_sets::SetLog,
    labels::{LabelStack, Labels},
    shaders::{CheckedStage, Shaders},
    vertex::VertexBuffer,
};

/// Each list holds changes, with the index of the first command that they apply to.
#[derive(Default)]
pub struct Log {
    pub labels: Labels,
    pub shaders: Vec<(u32, Arc<Shaders>)>,
    pub vertex_buffers: Vec<(u32, (u32, VertexBuffer))>,
    /// With whether each is the sampler heap.
    pub heaps: Vec<(u32, (bool, Heap))>,
    /// This one goes by tags instead.
    pub sets: SetLog,
}

impl Log {
    /// An empty log in the same memory, since a command buffer is mostly recorded much as before.
    pub fn emptied(mut self) -> Self {
        self.shaders.clear();
        self.vertex_buffers.clear();
        self.heaps.clear();
        self.sets.clear();
        Self {
            labels: Labels::default(),
            ..self
        }
    }

    /// The first few pipelines that it runs, each with the labels around its first command.
    pub fn describe_shaders(&self, outer: LabelStack) -> Vec<String> {
        const LISTED: usize = 4;
        let (mut labels_at, mut seen) = (self.labels.replay(outer), FxHashSet::default());
        let distinct = self
            .shaders
            .iter()
            .filter(|(_, shaders)| seen.insert(Arc::as_ptr(shaders)));
        let describe =
            |(number, (command, shaders)): (usize, &(u32, Arc<Shaders>))| match labels_at(*command)
            {
                _ if number == LISTED => "more".to_owned(),
                labels if labels.is_empty() => shaders.describe(),
                labels => format!("{} in \"{}\"", shaders.describe(), labels.join("\" > \"")),
            };
        distinct
            .take(LISTED + 1)
            .enumerate()
            .map(describe)
            .collect()
    }

    /// The pipeline or shader object, and its stage, that a finding came from.
    pub fn origin(&self, finding: &Finding) -> Option<(&Shaders, &CheckedStage)> {
        latest_first(&self.shaders, finding.command.index).find_map(|shaders| {
            let mut stages = shaders.modules.iter().zip(&shaders.stages);
            let (_, stage) = stages
                .find(|(module, _)| module.manifest().hash == finding.shader.instrumented_hash)?;
            Some((&**shaders, stage))
        })
    }

    /// The sampler heap or the resource heap of a command.
    pub fn heap(&self, command: u32, samplers: bool) -> Option<Heap> {
        Some(
            latest_first(&self.heaps, command)
                .find(|(kind, _)| *kind == samplers)?
                .1,
        )
    }

    /// What was bound to a vertex binding at a command.
    pub fn vertex_buffer(&self, command: u32, binding: u32) -> Option<VertexBuffer> {
        Some(
            latest_first(&self.vertex_buffers, command)
                .find(|(bound, _)| *bound == binding)?
                .1,
        )
    }
}

/// The changes up to `command`.
fn latest_first<T>(changes: &[(u32, T)], command: u32) -> impl Iterator<Item = &T> {
    let end = changes.partition_point(|&(first, _)| first <= command);
    changes[..end].iter().rev().map(|(_, change)| change)
}
