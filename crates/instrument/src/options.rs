//! What to check, and what the device allows.

use spv_instrument_report::{Breakpoint, Checks, Invocation, Route, Slot, Stage};

use crate::{Components, Descriptors, Mapping};

/// What to check, and what the device allows. Start from `Options::default()`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The checks to add.
    pub checks: Checks,
    /// How the module finds its draw block.
    pub route: Route,
    /// On the set route, the reserved set. The default is the highest free one at or below 7, else the
    /// first free one above.
    pub set: Option<u32>,

    /// The module's row in the draw block. The default is its stage's.
    pub slot: Option<Slot>,
    /// Checks only the code that entry points of this name reach.
    pub entry: Option<String>,
    /// Checks only the code that entry points of this stage reach.
    pub stage: Option<Stage>,
    /// Records each failure where it happens, and not just the first at the invocation's exit.
    pub eager: bool,
    /// The checks whose faults robustness makes legal. They warn, and leave the access as it is.
    pub legal: Checks,
    /// Whether `nullDescriptor` is enabled, so that a descriptor of size 0 may be accessed.
    pub null_descriptors: bool,
    /// Whether shaders may read `BaseInstance`. Without it `firstInstance` comes from the draw
    /// block, which cannot serve an indirect draw with a divisor other than 1.
    pub draw_parameters: bool,
    /// Whether any vertex binding may step per instance.
    pub per_instance_inputs: bool,
    /// Whether a fragment shader may be given `EarlyFragmentTests`, which it needs to keep early depth
    /// tests once it can store. That is so if its pipelines have neither alpha-to-coverage nor a
    /// feedback loop through the depth attachment. A shader that it could change never gets it.
    pub early_tests: bool,
    /// Whether the driver can measure a buffer that a non-uniform index selects. SwiftShader
    /// crashes on that, and without it such accesses are listed as skipped.
    pub non_uniform_lengths: bool,
    /// Whether the driver may run a short branch that no invocation takes, as lavapipe does. A guard
    /// around a barrier, or a load by address or from a uniform buffer, then gets a second branch inside it, which prevents that.
    pub runs_untaken_branches: bool,
    /// The descriptors that the host tracks. They need the address route.
    #[doc(hidden)]
    pub descriptors: Option<Descriptors>,
    /// The ray flags `SkipTrianglesKHR` and `SkipAABBsKHR`, where the pipeline implies them.
    #[doc(hidden)]
    pub implied_ray_flags: u32,
    /// The descriptor heap mappings. They need the address route.
    #[doc(hidden)]
    pub mappings: Vec<Mapping>,
    /// The sets and bindings of the storage buffers that are valid even where the shader does not
    /// reach them, as they are not partially bound. These are measured before a loop and not in it.
    #[doc(hidden)]
    pub valid_buffers: Vec<(u32, u32)>,
    /// The device's `maxComputeSharedMemorySize`.
    pub shared_memory_limit: u32,
    /// Whether the checked stages have subgroup ballots, which `non-uniform` needs. If they do, an older module
    /// may become SPIR-V 1.3. By default compute and fragment shaders of that version or later are taken to.
    pub subgroup_ballots: Option<bool>,
    /// The iterations after which `endless-loop` reports a loop, counting those of the loops within it.
    pub loop_budget: u32,
    /// The components that the next stage reads, where that stage is known.
    #[doc(hidden)]
    pub consumed: Option<Components>,
    /// The pipeline's specialization ids with their bits. The result then fits no other values.
    pub specialization: Option<Vec<(u32, u64)>>,
    /// The places to report from, whatever `checks` says. One that matches nothing is no error:
    /// the manifest says so, and [`Pending`](spv_instrument_report::Pending) gathers that.
    pub breakpoints: Vec<Breakpoint>,
    /// The one invocation for which breakpoints and printf report.
    pub invocation: Option<Invocation>,
}

impl Options {
    /// The default of [`loop_budget`](Self::loop_budget).
    pub const DEFAULT_LOOP_BUDGET: u32 = 1 << 20;
}

impl Default for Options {
    fn default() -> Self {
        Self {
            checks: Checks::default(),
            route: Route::Set,
            set: None,
            slot: None,
            entry: None,
            stage: None,
            eager: false,
            legal: Checks::NONE,
            null_descriptors: false,
            draw_parameters: true,
            per_instance_inputs: true,
            early_tests: false,
            non_uniform_lengths: true,
            runs_untaken_branches: true,
            descriptors: None,
            implied_ray_flags: 0,
            mappings: Vec::new(),
            valid_buffers: Vec::new(),
            // What every desktop driver has.
            shared_memory_limit: 32_768,
            subgroup_ballots: None,
            loop_budget: Self::DEFAULT_LOOP_BUDGET,
            consumed: None,
            specialization: None,
            breakpoints: Vec::new(),
            invocation: None,
        }
    }
}
