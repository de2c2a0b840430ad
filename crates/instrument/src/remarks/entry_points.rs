//! What each entry point needs, and how deep its calls go.

use serde::Serialize;
use spv_instrument_ir::{
    EntryPoint, Interface, Module, Resource, ResourceKind, spirv::ExecutionModel,
};
use spv_instrument_report::{Source, Stage};

use super::{
    Kind, Subject,
    cost::{Cost, Costs},
    prefix,
};
use crate::analysis::stage_of;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Entry {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    stage: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    workgroup_size: Option<[u32; 3]>,
    shared_memory_bytes: u64,
    descriptors: Vec<Descriptor>,
    vertex_inputs: Vec<VertexInput>,
    /// `None` where the calls are recursive.
    call_depth: Option<u32>,
    #[serde(flatten)]
    cost: Cost,
}

#[derive(Clone, Debug, Serialize)]
struct Descriptor {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    set: u32,
    binding: u32,
    #[serde(rename = "type")]
    ty: &'static str,
    /// `None` for a runtime-sized array.
    count: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
struct VertexInput {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    location: u32,
    locations: u32,
}

impl Entry {
    pub fn lines(&self) -> Vec<String> {
        let mut facts = vec![format!("Stage = {}", self.stage)];
        facts.extend(
            self.workgroup_size
                .map(|[x, y, z]| format!("WorkgroupSize = {x}x{y}x{z}")),
        );
        facts.push(format!("SharedMemoryBytes = {}", self.shared_memory_bytes));
        facts.push(format!("Descriptors = {}", self.descriptors.len()));
        facts.extend(self.descriptors.iter().map(Descriptor::text));
        facts.push(format!("VertexInputs = {}", self.vertex_inputs.len()));
        facts.extend(self.vertex_inputs.iter().map(VertexInput::text));
        let depth = self.call_depth.map(|depth| depth.to_string());
        facts.push(format!(
            "CallDepth = {}",
            depth.as_deref().unwrap_or("unbounded (recursive)")
        ));
        facts.push("static counts, not cycles:".to_owned());
        let start = format!(
            "{}: remark: in entry point '{}'",
            prefix(self.source.as_ref()),
            self.name
        );
        facts
            .iter()
            .map(|fact| format!("{start}, {fact}"))
            .chain(self.cost.table())
            .collect()
    }
}

impl Descriptor {
    fn new(resource: Resource) -> Self {
        let ty = match resource.kind {
            ResourceKind::Sampler => "sampler",
            ResourceKind::CombinedImageSampler => "combined image sampler",
            ResourceKind::SampledImage => "sampled image",
            ResourceKind::StorageImage => "storage image",
            ResourceKind::UniformTexelBuffer => "uniform texel buffer",
            ResourceKind::StorageTexelBuffer => "storage texel buffer",
            ResourceKind::UniformBuffer => "uniform buffer",
            ResourceKind::StorageBuffer => "storage buffer",
            ResourceKind::InputAttachment => "input attachment",
            ResourceKind::AccelerationStructure => "acceleration structure",
            _ => "descriptor",
        };
        let Resource {
            name,
            set,
            binding,
            count,
            ..
        } = resource;
        Self {
            name,
            set,
            binding,
            ty,
            count,
        }
    }

    fn text(&self) -> String {
        let Self {
            name,
            set,
            binding,
            ty,
            count,
        } = self;
        let array = match count {
            Some(1) => String::new(),
            Some(count) => format!(", an array of {count}"),
            None => ", a runtime-sized array".to_owned(),
        };
        format!(
            "{ty}{} at set {set}, binding {binding}{array}",
            quoted(name.as_deref())
        )
    }
}

impl VertexInput {
    fn text(&self) -> String {
        let (name, first) = (quoted(self.name.as_deref()), self.location);
        match self.locations {
            0 | 1 => format!("vertex input{name} at location {first}"),
            count => format!(
                "vertex input{name} at locations {first} to {}",
                first + (count - 1)
            ),
        }
    }
}

fn quoted(name: Option<&str>) -> String {
    name.map(|name| format!(" '{name}'")).unwrap_or_default()
}

pub(super) fn describe(subject: &Subject<'_>, costs: Option<&Costs<'_>>) -> Vec<Kind> {
    let module = subject.module;
    let depths = call_depths(module);
    let describe = |point: EntryPoint| {
        let mut interface = Interface::of(module, &point);
        let stage = point.model.and_then(stage_of);
        interface.inputs.retain(|_| stage == Some(Stage::Vertex));
        let vertex_inputs = interface.inputs.into_iter().map(|input| VertexInput {
            name: input.name,
            location: input.locations.start,
            locations: input.locations.len() as u32,
        });
        let other = if point.model == Some(ExecutionModel::Kernel) {
            "kernel"
        } else {
            "unknown"
        };
        Kind::EntryPoint(Box::new(Entry {
            source: subject.scope(point.function).source.clone(),
            stage: stage.map_or(other, Stage::name),
            workgroup_size: interface.workgroup_size,
            shared_memory_bytes: interface.shared_bytes,
            descriptors: interface
                .resources
                .into_iter()
                .map(Descriptor::new)
                .collect(),
            vertex_inputs: vertex_inputs.collect(),
            call_depth: depths[point.function.index()],
            cost: Cost::new(module, &point, costs),
            name: point.name,
        }))
    };
    module.entry_points().into_iter().map(describe).collect()
}

/// The longest chain of calls from each function. Depths settle from the leaves up, so a function
/// that reaches a cycle never gets one.
fn call_depths(module: &Module) -> Vec<Option<u32>> {
    let count = module.functions().len();
    let (mut callers, mut open_calls) = (vec![Vec::new(); count], vec![0u32; count]);
    for caller in module.functions() {
        for callee in module.callees(caller) {
            callers[callee.index()].push(caller.index());
            open_calls[caller.index()] += 1;
        }
    }
    let mut depths = vec![0; count];
    let mut settled: Vec<_> = (0..count)
        .filter(|&function| open_calls[function] == 0)
        .collect();
    while let Some(callee) = settled.pop() {
        for &caller in &callers[callee] {
            depths[caller] = depths[caller].max(depths[callee] + 1);
            open_calls[caller] -= 1;
            settled.extend((open_calls[caller] == 0).then_some(caller));
        }
    }
    depths
        .into_iter()
        .zip(open_calls)
        .map(|(depth, open)| (open == 0).then_some(depth))
        .collect()
}
