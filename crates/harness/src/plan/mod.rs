//! Matches a scenario to its shaders and to the device, so that mistakes show before anything runs.

mod bindings;
mod constants;
mod declared;
mod graphics;
mod layouts;
mod library;
mod planner;
mod shaders;
mod step;

use ash::vk;
pub(crate) use bindings::{Bound, LayoutBinding};
pub(crate) use declared::Declared;
pub(crate) use graphics::default_format;
pub(crate) use layouts::layouts_of;
pub use library::MAX_MANIFEST_BYTES;
pub(crate) use library::{Library, Loaded};
use planner::Planner;
pub(crate) use shaders::{Shader, stages_of};
use spv_instrument_core::Options;
use spv_instrument_report::{Check, Checks, Pending, Route};
pub(crate) use step::StepPlan;

use crate::Settings;
use crate::error::{Result, Stop, ensure};
use crate::gpu::{Adapter, Needs};
use crate::scenario::{Action, Expect, Grid, Launch, Scenario, Step};

pub(crate) struct Plan {
    pub scenario: Scenario,
    /// One for each step.
    pub steps: Vec<StepPlan>,
    /// One for each image.
    pub image_usage: Vec<vk::ImageUsageFlags>,
    pub needs: Needs,
}

impl Plan {
    /// Calls `alive` before each step, whose shaders may take a while to compile.
    pub fn new(
        mut scenario: Scenario,
        adapter: &Adapter,
        settings: &Settings,
        library: &mut Library,
        mut alive: impl FnMut(),
    ) -> Result<Self> {
        let mut needs = Needs::default();
        // A device can have an extension that is newer than this release.
        for (name, place) in scenario
            .requires
            .iter()
            .filter(|(name, _)| !adapter.support.has(name))
        {
            let nearest = Needs::nearest(name);
            ensure!(
                nearest == name,
                place,
                "expected a Vulkan feature or device extension, but `{name}` is not one that this release knows; did you mean `{nearest}`?"
            );
        }
        for (name, _) in &scenario.requires {
            if !adapter.support.has(name) {
                return Err(Stop::Lacks(name.clone()));
            }
            needs.add(name);
        }
        needs.add_if(
            !scenario.objects.structures.is_empty(),
            "accelerationStructure",
        );
        needs.add_if(
            scenario
                .objects
                .buffers
                .iter()
                .any(|buffer| buffer.data.has_address() || buffer.old_address.is_some()),
            "bufferDeviceAddress",
        );

        needs.add_robustness(scenario.robust, &adapter.support);
        let image_usage = vec![Default::default(); scenario.objects.images.len()];
        let mut planner = Planner {
            adapter,
            settings,
            library,
            objects: &mut scenario.objects,
            image_usage,
            needs,
        };
        let planned: Vec<_> = scenario
            .steps
            .iter_mut()
            .inspect(|_| alive())
            .map(|step| planner.step(step))
            .collect::<Result<_>>()?;
        let Planner {
            image_usage, needs, ..
        } = planner;
        if settings.options.checks != Checks::NONE {
            check_breakpoints(&scenario.steps, &planned)?;
        }
        scenario.objects.check_size()?;
        Ok(Self {
            scenario,
            steps: planned,
            image_usage,
            needs,
        })
    }
}

/// A breakpoint that several steps share needs to match in only one of them.
fn check_breakpoints(steps: &[Step], planned: &[StepPlan]) -> Result<()> {
    let mut breakpoints: Vec<_> = steps
        .iter()
        .flat_map(|step| &step.options.breakpoints)
        .collect();
    breakpoints.sort_by_key(|(_, place)| place.0);
    breakpoints.dedup();
    for (breakpoint, place) in breakpoints {
        let mut pending = Pending::new(std::slice::from_ref(breakpoint));
        planned
            .iter()
            .flat_map(StepPlan::manifests)
            .for_each(|manifest| pending.resolve(manifest));
        ensure!(pending.is_empty(), place, "{pending}");
    }
    Ok(())
}

impl Planner<'_> {
    fn step(&mut self, step: &mut Step) -> Result<StepPlan> {
        let options = self.options(step);
        let shaders = self.shaders(step, &options)?;
        let stored = shaders.iter().filter_map(Shader::stored_manifest);
        let mut reserved_sets: Vec<_> = stored
            .filter(|manifest| manifest.route == Route::Set)
            .map(|manifest| manifest.set)
            .collect();
        reserved_sets.sort_unstable();
        reserved_sets.dedup();
        let mut names: Vec<_> = shaders.iter().map(|shader| shader.name.as_str()).collect();
        names.dedup();
        let planned = StepPlan {
            name: step.name.clone().unwrap_or_else(|| names.join(" + ")),
            bindings: self.bindings(step, &shaders)?,
            reserved_sets,
            push_bytes: self.push_bytes(step, &shaders)?,
            checks: options.checks.without(Check::Coverage),
            options,
            shaders,
        };
        if let Some(raster) = &mut step.raster {
            self.targets(raster, &planned.shaders, step.place)?;
        }
        match &step.action {
            Action::Draw(draw) => self.check_draw(step, draw, &planned)?,
            Action::Launch(Launch::Dispatch, grid) => {
                self.check_dispatch(*grid, &planned.shaders[0])?
            }
            Action::Launch(launch, grid) => self.needs.add_if(
                matches!((launch, grid), (Launch::Rays, Grid::Indirect(_))),
                "rayTracingPipelineTraceRaysIndirect",
            ),
        }
        let first_target = step
            .raster
            .as_ref()
            .and_then(|raster| raster.colors.first());
        let first_target =
            first_target.map(|color| color.resolve.unwrap_or(color.target).range.image);
        for expectation in &mut step.expect {
            if let Expect::Image(expected) = &mut expectation.what {
                expected.image = expected.image.or(first_target);
                expected.check(self.objects, expectation.place)?;
            }
        }
        Ok(planned)
    }

    fn options(&self, step: &Step) -> Options {
        let mut options = self.settings.options.clone();
        if options.checks != Checks::NONE {
            let skip = self.settings.skip.unwrap_or(Checks::NONE);
            options.checks = step
                .options
                .checks
                .map_or(options.checks, |checks| checks.without(skip));
            options.breakpoints.extend(
                step.options
                    .breakpoints
                    .iter()
                    .map(|(breakpoint, _)| breakpoint.clone()),
            );
        }
        if self.settings.coverage {
            options.checks = options.checks.with(Check::Coverage);
        }
        if self.settings.after_hang {
            options.checks = options.checks.with(Check::EndlessLoop);
        }
        options.eager |= self.settings.after_hang || step.options.eager.unwrap_or(false);
        options
    }

    /// The length of the push constant range. What the data leaves out is zero.
    fn push_bytes(&mut self, step: &Step, shaders: &[Shader]) -> Result<u32> {
        let declared = shaders
            .iter()
            .map(|shader| shader.interface.push_constant_bytes)
            .max()
            .unwrap_or(0);
        ensure!(
            declared == 0 || step.push_constants.is_some(),
            step.place,
            "`push_constants` is missing: the shaders have {declared} bytes of them"
        );
        self.needs.add_if(
            step.push_constants
                .as_ref()
                .is_some_and(|data| data.has_address()),
            "bufferDeviceAddress",
        );
        let bytes = step
            .push_constants
            .as_ref()
            .map_or(0, |data| data.size as u32)
            .max(declared);
        if bytes > self.adapter.limits.max_push_constants_size {
            return Err(Stop::Lacks(format!("{bytes} bytes of push constants")));
        }
        Ok(bytes.next_multiple_of(4))
    }

    fn check_dispatch(&self, grid: Grid, shader: &Shader) -> Result<()> {
        let limits = &self.adapter.limits;
        let within = |values: [u32; 3], most: [u32; 3]| {
            values
                .into_iter()
                .zip(most)
                .all(|(value, most)| value <= most)
        };
        let size = shader.interface.workgroup_size.unwrap_or([1; 3]);
        let invocations = size.into_iter().fold(1, u32::saturating_mul);
        let shared = shader.interface.shared_bytes;
        Err(Stop::Lacks(match grid {
            Grid::Direct(count) if !within(count, limits.max_compute_work_group_count) => {
                format!(
                    "dispatches of {count:?} workgroups (its limit is {:?})",
                    limits.max_compute_work_group_count
                )
            }
            _ if !within(size, limits.max_compute_work_group_size)
                || invocations > limits.max_compute_work_group_invocations =>
            {
                format!("workgroups of {size:?} invocations")
            }
            _ if shared > limits.max_compute_shared_memory_size.into() => {
                format!("{shared} bytes of workgroup memory")
            }
            _ => return Ok(()),
        }))
    }
}
