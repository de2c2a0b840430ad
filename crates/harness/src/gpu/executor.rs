//! Runs a scenario's steps over its resources, and reads what their shaders reported.

use ash::vk;
use spv_instrument_checker::Results;
use spv_instrument_report::Notice;

use super::commands::StepCommands;
use super::descriptors::Descriptors;
use super::pipeline::Recipe;
use super::rendering::Rendering;
use super::vertices::VertexState;
use super::{Resources, Scope};
use crate::error::Result;
use crate::plan::{Plan, StepPlan};
use crate::scenario::Step;

pub(crate) struct Executor<'a> {
    pub resources: Resources<'a>,
}

/// What one step left behind, even if it never ended.
pub(crate) struct Executed {
    pub results: Results,
    pub ended: Result<()>,
}

impl<'a> Executor<'a> {
    pub fn new(scope: &'a Scope<'a>, plan: &'a Plan) -> Result<Self> {
        Ok(Self {
            resources: Resources::new(scope, plan)?,
        })
    }

    pub fn run(&self, step: &Step, planned: &StepPlan) -> Executed {
        let (device, mut notices) = (self.resources.device, Vec::new());
        for &buffer in &step.free {
            self.resources.buffers[buffer.0].free(device);
        }
        if let Some(checking) = &device.checking {
            checking.checker.set_options(planned.options.clone());
        }
        let mut executed = Executed {
            ended: self.execute(step, planned, &mut notices),
            results: Results::default(),
        };
        if let Some(checking) = &device.checking {
            if device.is_stuck() {
                checking.checker.read_pending();
            }
            executed.results = checking.take_results();
            executed.ended = executed.ended.and(checking.ensure_checked());
        }
        executed.results.notices.extend(notices);
        executed
    }

    fn execute(&self, step: &Step, planned: &StepPlan, notices: &mut Vec<Notice>) -> Result<()> {
        let (resources, device) = (&self.resources, self.resources.device);
        let scope = Scope::new(device);
        let Descriptors { layout, sets } = Descriptors::new(
            &scope,
            resources,
            planned,
            (device.checking.as_ref()).map(|checking| checking.checker.reserved_set_layout()),
        )?;
        let mut vertices = VertexState::new(&scope, resources, step, planned)?;
        notices.append(&mut vertices.notices);
        let pipeline = Recipe {
            resources,
            step,
            planned,
            vertices: &vertices,
            layout,
        }
        .make(&scope)?;
        let rendering = step
            .raster
            .as_ref()
            .map(|raster| Rendering::new(&scope, resources, raster))
            .transpose()?;
        let mut push_constants = vec![0; planned.push_bytes as usize];
        if let Some(data) = &step.push_constants {
            data.write(&mut push_constants, &|buffer| resources.address(buffer));
        }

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
            StepCommands {
                resources,
                commands,
                vertices: &vertices,
                tables: &pipeline.tables,
            }
            .record(&step.action);
            if rendering.is_some() {
                device.cmd_end_rendering(commands);
            }
        })
    }
}
