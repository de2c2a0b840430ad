//! Runs a scenario's steps over its resources, and reads what their shaders reported.

use std::sync::Arc;

use ash::vk;
use spv_instrument_report::{Draw, Notice};
use spv_instrument_runtime::{Binding, Readback, Recording, Runtime, Sizes};

use super::commands::Recorder;
use super::descriptors::Descriptors;
use super::pipeline::Recipe;
use super::rendering::Rendering;
use super::vertices::VertexState;
use super::{Resources, Scope};
use crate::error::Result;
use crate::plan::{Plan, Program};
use crate::scenario::Step;

pub(crate) struct Executor<'a> {
    pub resources: Resources<'a>,
    /// Absent when no shader is instrumented.
    runtime: Option<Arc<Runtime>>,
}

/// What one step left behind, even if it never ended.
pub(crate) struct Executed {
    pub readback: Readback,
    /// The results buffer, if it was asked for.
    pub dump: Vec<u32>,
    pub ended: Result<()>,
}

impl<'a> Executor<'a> {
    pub fn new(scope: &'a Scope<'a>, plan: &'a Plan, mut sizes: Sizes) -> Result<Self> {
        let resources = Resources::new(scope, plan)?;
        if plan
            .programs
            .iter()
            .all(|program| program.reserved_sets.is_empty())
        {
            return Ok(Self {
                resources,
                runtime: None,
            });
        }
        let adapter = scope.device.adapter;
        // Each `free` publishes one more snapshot, and the table must hold two.
        sizes.address_bytes = sizes
            .address_bytes
            .min(256 * (resources.buffers.len() as u32 + 256));
        // SAFETY: the scope drops the last reference before the device goes, or never if it is stuck.
        let runtime =
            unsafe { Runtime::new(scope.device, &adapter.limits, &adapter.memory, sizes) }?;
        let kept = Arc::clone(&runtime);
        scope.defer(move |_| drop(kept));
        for (buffer, spec) in resources
            .buffers
            .iter()
            .zip(&plan.scenario.buffers)
            .filter(|(buffer, _)| buffer.address != 0)
        {
            runtime.addresses().insert(
                buffer.handle(),
                buffer.address..buffer.address + spec.data.size as u64,
                Some(&spec.name),
            );
        }
        Ok(Self {
            resources,
            runtime: Some(runtime),
        })
    }

    pub fn run(&self, index: u32, step: &Step, program: &Program, dump: bool) -> Result<Executed> {
        for &buffer in &step.free {
            self.runtime
                .iter()
                .for_each(|runtime| runtime.addresses().remove(self.resources.handle(buffer)));
            self.resources.buffers[buffer.0].free(self.resources.device);
        }
        let Some(runtime) = self
            .runtime
            .as_ref()
            .filter(|_| !program.reserved_sets.is_empty())
        else {
            let mut readback = Readback::default();
            let ended = self.execute(index, step, program, None, &mut readback.notices);
            return Ok(Executed {
                readback,
                dump: Vec::new(),
                ended,
            });
        };
        let mut recording = Recording::new(runtime);
        let fetches = program.fetch_limits(step);
        let mut draw = Draw::new(step.action.kind(), index, &[]);
        (draw.fetches, draw.first_instance) = (&fetches, step.action.first_instance());
        let modules: Vec<_> = program
            .shaders
            .iter()
            .filter_map(|shader| shader.module.clone())
            .collect();
        let binding = recording.push(draw, &modules, |set, binding| {
            program.descriptor_count(set, binding)
        })?;
        let (_pin, published) = runtime.addresses().pin();
        published?;
        let mut notices = Vec::new();
        let ended = self.execute(index, step, program, Some((runtime, binding)), &mut notices);
        let mut executed = Executed {
            readback: Readback::default(),
            dump: Vec::new(),
            ended,
        };
        if self.resources.device.is_stuck() {
            executed.readback = recording.peek();
            std::mem::forget(recording);
        } else {
            executed.dump.extend(
                recording
                    .raw_words()
                    .next()
                    .filter(|_| dump)
                    .unwrap_or_default(),
            );
            executed.readback = recording.read();
        }
        executed.readback.notices.extend(notices);
        Ok(executed)
    }

    fn execute(
        &self,
        index: u32,
        step: &Step,
        program: &Program,
        reserved: Option<(&Arc<Runtime>, Binding)>,
        notices: &mut Vec<Notice>,
    ) -> Result<()> {
        let (resources, device) = (&self.resources, self.resources.device);
        let scope = Scope::new(device);
        let Descriptors { layout, sets } = Descriptors::new(
            &scope,
            resources,
            program,
            reserved.map(|(runtime, _)| runtime.set_layout()),
        )?;
        let mut vertices = VertexState::new(&scope, resources, step, program)?;
        notices.append(&mut vertices.notices);
        let pipeline = Recipe {
            resources,
            step,
            program,
            vertices: &vertices,
            layout,
        }
        .make(&scope)?;
        let rendering = step
            .raster
            .as_ref()
            .map(|raster| Rendering::new(&scope, resources, raster))
            .transpose()?;
        let mut push_constants = vec![0; program.push_bytes as usize];
        if let Some(data) = &step.push_constants {
            data.write(&mut push_constants, &|buffer| resources.address(buffer));
        }
        // A layer numbers commands within their command buffer. These make that the step's number.
        let empty_commands = if program.is_bare { index } else { 0 };
        // SAFETY: each object was made for this layout and pipeline, and outlives the execution.
        device.execute(step.name.as_deref(), |commands| unsafe {
            device.cmd_bind_pipeline(commands, pipeline.point, pipeline.handle);
            for (number, set, offsets) in &sets {
                device.cmd_bind_descriptor_sets(
                    commands,
                    pipeline.point,
                    layout,
                    *number,
                    &[*set],
                    offsets,
                );
            }
            if let Some((runtime, binding)) = reserved {
                program.reserved_sets.iter().for_each(|&set| {
                    runtime.cmd_bind(commands, pipeline.point, layout, set, binding)
                });
            }
            if !push_constants.is_empty() {
                device.cmd_push_constants(
                    commands,
                    layout,
                    vk::ShaderStageFlags::ALL,
                    0,
                    &push_constants,
                );
            }
            if let Some(rendering) = &rendering {
                device.cmd_begin_rendering(commands, &rendering.info());
            }
            Recorder {
                resources,
                commands,
                vertices: &vertices,
                tables: &pipeline.tables,
            }
            .record(&step.action, empty_commands);
            if rendering.is_some() {
                device.cmd_end_rendering(commands);
            }
        })
    }
}
