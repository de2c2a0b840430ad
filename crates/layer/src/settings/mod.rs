//! What the user asked of the layer.

mod file;
mod sources;

use std::path::PathBuf;

pub use sources::Sources;
use spv_instrument_core::Options;
use spv_instrument_layer_api::settings::{self as key, List, Switch};
use spv_instrument_report::{Breakpoint, Check, Checks, Gap, Notice};
use spv_instrument_runtime::Sizes;

pub struct Settings {
    pub checker: spv_instrument_checker::Settings,
    pub abort: bool,
    pub dump: Option<PathBuf>,
    pub capture: Option<PathBuf>,
    pub coverage: Option<PathBuf>,

    pub json: bool,
    pub output: Option<PathBuf>,
}

impl Settings {
    pub fn read(sources: &mut Sources) -> Self {
        let mut options = Options::default();
        let checks: Checks = sources.value(key::CHECKS).unwrap_or_default();
        options.checks = checks.without(sources.value(key::SKIP).unwrap_or(Checks::NONE));
        let explicit: Checks = sources.explicit(key::CHECKS).unwrap_or_default();
        let explicit = explicit.without(sources.explicit(key::SKIP).unwrap_or(Checks::NONE));
        if finds_nothing(options.checks) && !finds_nothing(explicit) {
            let message = "the settings `checks` and `skip` leave no check on";
            sources
                .complaints
                .push(Notice::of_gap(Gap::NoChecks, message));
        }
        options.eager = sources.value(key::EAGER) == Some(Switch(true));

        options.loop_budget = sources
            .value(key::LOOP_BUDGET)
            .map_or(options.loop_budget, std::num::NonZero::get);

        let mut breakpoints =
            |setting| sources.value(setting).map_or(Vec::new(), |List(list)| list);
        options.breakpoints = breakpoints(key::BREAK);
        options
            .breakpoints
            .extend(breakpoints(key::TBREAK).into_iter().map(Breakpoint::once));
        options.invocation = sources.value(key::INVOCATION);
        let coverage = sources.value(key::COVERAGE);
        options.checks = match coverage {
            Some(_) => options.checks.with(Check::Coverage),
            None => options.checks.without(Check::Coverage),
        };

        let mut sizes = Sizes::default();
        sizes.record_bytes = sources.value(key::RECORD_BYTES).filter(|&bytes| bytes != 0);
        sizes.printf_bytes = sources
            .value(key::PRINTF_BYTES)
            .unwrap_or(sizes.printf_bytes);

        let capture = sources.value(key::CAPTURE);
        let capture_bytes = sources
            .value(key::CAPTURE_BYTES)
            .unwrap_or(spv_instrument_checker::Settings::DEFAULT_CAPTURE_BYTES);
        let format: Option<String> = sources.value(key::FORMAT);
        Self {
            checker: spv_instrument_checker::Settings {
                options,
                strict: sources.value(key::STRICT) != Some(Switch(false)),
                only: sources.value(key::ONLY),
                shadow_bytes: sources
                    .value(key::SHADOW_BYTES)
                    .unwrap_or(spv_instrument_checker::Settings::DEFAULT_SHADOW_BYTES),
                capture_bytes: capture.is_some().then_some(capture_bytes),
                sizes,
                watches: true,
                ..Default::default()
            },
            abort: sources.value(key::ABORT) == Some(Switch(true)),
            dump: sources.value(key::DUMP),
            capture,
            coverage,
            json: format.is_some_and(|format| format.eq_ignore_ascii_case("json")),
            output: sources.value(key::OUTPUT),
        }
    }
}

/// These two are switched on by settings of their own.
fn finds_nothing(checks: Checks) -> bool {
    checks.without(Check::Breakpoint).without(Check::Coverage) == Checks::NONE
}
