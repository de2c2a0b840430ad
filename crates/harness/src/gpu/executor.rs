//! Runs a scenario's steps over its resources, and reads what their shaders reported.

use ash::vk;
use spv_instrument_checker::Results;
use spv_instrument_report::Notice;

use super::commands::StepCommands;
use super::descriptors::Descriptors;
use super::pipeline::{Pipeline, Recipe};
use super::rendering::Rendering;
use super::vertices::VertexState;
use super::{Resources, Scope};
use crate::error::Result;
use crate::plan::{Plan, StepPlan};
use crate::scenario::{Action, Step};

pub(crate) struct Executor<'a> {
    pub resources: Resources<'a>,
}

pub(crate) struct Numbered<'a> {
    pub index: u32,
    pub step: &'a Step,
    pub planned: &'a StepPlan,
}

/// What a step's command needs.
struct Prepared {
    descriptors: Descriptors,
    vertices: VertexState,
    pipeline: Pipeline,
    rendering: Option<Rendering>,
    push_constants: Vec<u8>,
}

/// What some steps left behind, even if they never ended.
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

    /// Runs `batch` in one command buffer, with no barrier between its steps.
    pub fn run(&self, batch: &[Numbered<'_>]) -> Executed {
        let (device, mut notices) = (self.resources.device, Vec::new());
        let mut executed = Executed {
            ended: self.execute(batch, &mut notices),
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

    fn execute(&self, batch: &[Numbered<'_>], notices: &mut Vec<Notice>) -> Result<()> {
        let device = self.resources.device;
        let scope = Scope::new(device);
        let mut prepared: Vec<_> = batch
            .iter()
            .map(|each| self.prepare(&scope, each.step, each.planned))
            .collect::<Result<_>>()?;
        prepared
            .iter_mut()
            .for_each(|each| notices.append(&mut each.vertices.notices));
        // SAFETY: the command buffer is recording on this thread, and `scope` keeps all that was prepared until it has run.
        device.execute(|commands| unsafe {
            for (each, prepared) in batch.iter().zip(&prepared) {
                device.checking.iter().for_each(|checking| {
                    checking.checker.number_commands_from(commands, each.index)
                });
                device.cmd_labelled(commands, each.step.name.as_deref(), || {
                    self.record(commands, &each.step.action, prepared)
                });
            }
        })
    }

    fn prepare(&self, scope: &Scope<'_>, step: &Step, planned: &StepPlan) -> Result<Prepared> {
        let (resources, checker) = (
            &self.resources,
            self.resources
                .device
                .checking
                .as_ref()
                .map(|checking| &checking.checker),
        );
        step.free
            .iter()
            .for_each(|buffer| resources.buffers[buffer.0].free(resources.device));
        checker.inspect(|checker| checker.set_options(planned.options.clone()));
        let descriptors = Descriptors::new(
            scope,
            resources,
            planned,
            checker.map(|checker| checker.reserved_set_layout()),
        )?;
        let vertices = VertexState::new(scope, resources, step, planned)?;
        let pipeline = Recipe {
            resources,
            step,
            planned,
            vertices: &vertices,
            layout: descriptors.layout,
        }
        .make(scope)?;
        let rendering = step
            .raster
            .as_ref()
            .map(|raster| Rendering::new(scope, resources, raster))
            .transpose()?;
        let mut push_constants = vec![0; planned.push_bytes as usize];
        if let Some(data) = &step.push_constants {
            data.write(&mut push_constants, &|buffer| resources.address(buffer));
            resources.relocate(&mut push_constants);
        }
        Ok(Prepared {
            descriptors,
            vertices,
            pipeline,
            rendering,
            push_constants,
        })
    }

    /// # Safety
    /// `commands` is recording, and `prepared` was made for the step of `action`.
    unsafe fn record(&self, commands: vk::CommandBuffer, action: &Action, prepared: &Prepared) {
        let (resources, device) = (&self.resources, self.resources.device);
        let Prepared {
            descriptors: Descriptors { layout, sets },
            vertices,
            pipeline,
            rendering,
            push_constants,
        } = prepared;
        // SAFETY: the pipeline, its sets and its constants share one layout, and a draw is inside its render pass.
        unsafe {
            device.cmd_bind_pipeline(commands, pipeline.point, pipeline.handle);
            for (number, set, offsets) in sets {
                device.cmd_bind_descriptor_sets(
                    commands,
                    pipeline.point,
                    *layout,
                    *number,
                    &[*set],
                    offsets,
                );
            }
            if !push_constants.is_empty() {
                device.cmd_push_constants(
                    commands,
                    *layout,
                    vk::ShaderStageFlags::ALL,
                    0,
                    push_constants,
                );
            }
            if let Some(rendering) = rendering {
                device.cmd_begin_rendering(commands, &rendering.info());
            }
            StepCommands {
                resources,
                commands,
                vertices,
                tables: &pipeline.tables,
            }
            .record(action);
            if rendering.is_some() {
                device.cmd_end_rendering(commands);
            }
        }
    }
}
