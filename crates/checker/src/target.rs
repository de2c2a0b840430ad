//! What instrumented code must suit on one device.

use ash::vk;
use spv_instrument_core::{Error, Instrumented, Options, instrument};
use spv_instrument_report::{Route, Stage};
use spv_instrument_runtime::Quirks;

/// The bytes of the pushed address.
pub(crate) const ADDRESS_BYTES: u32 = 8;

/// What instrumented code must suit on one device.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub quirks: Quirks,
    /// Whether `shaderDrawParameters` is enabled.
    pub draw_parameters: bool,
    pub(crate) null_descriptors: bool,
    /// Where the address is pushed.
    pub(crate) push_offset: u32,
    shared_memory_limit: u32,
}

impl Target {
    pub fn of(properties: &vk::PhysicalDeviceProperties) -> Self {
        Self {
            quirks: Quirks::of(properties),
            draw_parameters: false,
            null_descriptors: false,
            push_offset: last_slot(properties.limits.max_push_constants_size),
            shared_memory_limit: properties.limits.max_compute_shared_memory_size,
        }
    }

    /// What checking one entry point with the user's `options` would give, before there is a device.
    pub fn preview(
        &self,
        words: &[u32],
        options: &Options,
        entry: (&str, Stage),
        constants: &[(u32, u64)],
    ) -> Result<Instrumented, Error> {
        let mut options = self.complete(options.clone(), entry, constants);
        // Accesses are logged only for a host that tracks descriptors.
        options.descriptors = options.checks.needs_shadow().then(Default::default);
        instrument(words, &options)
    }

    /// The user's options, completed for one entry point with these specialization constants.
    pub(crate) fn complete(
        &self,
        mut options: Options,
        (entry, stage): (&str, Stage),
        constants: &[(u32, u64)],
    ) -> Options {
        options.route = Route::Address {
            push_offset: self.push_offset,
        };
        (options.entry, options.stage) = (Some(entry.to_owned()), Some(stage));
        options.null_descriptors = self.null_descriptors;
        options.draw_parameters = self.draw_parameters;
        options.non_uniform_lengths = !self.quirks.no_non_uniform_lengths;
        options.runs_untaken_branches = self.quirks.runs_untaken_branches;
        options.shared_memory_limit = self.shared_memory_limit;
        options.specialization = Some(constants.to_vec());
        options
    }
}

/// The last place for an address in so many bytes.
pub(crate) fn last_slot(bytes: u32) -> u32 {
    (bytes.saturating_sub(ADDRESS_BYTES) & !(ADDRESS_BYTES - 1)).min(Route::MAX_PUSH_OFFSET)
}
