//! Tries one planted bug on one route, and judges what came of it.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use spv_instrument_core::{Options, instrument, words};
use spv_instrument_report::{Check, Checks, Slot, Stage};

use super::cases::{BUG, Case, TWIN};
use super::shaders;
use super::trial::{Said, Trial, message};

/// The function that the cases of breakpoints and coverage call only with their bug.
const WATCHED: &str = "wrong";
const COVERAGE_FILE: &str = "coverage.lcov";
/// Every device has four sets.
const RESERVED_SET: u32 = 1;
/// A GPU could be reset before one invocation has used up the default.
const LOOP_BUDGET: u32 = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// The layer's.
    Address,
    /// That of shaders which are instrumented ahead, for a host of the user's own.
    Set,
}

#[derive(Serialize)]
#[serde(tag = "status", content = "reason", rename_all = "lowercase")]
pub enum Status {
    Works,
    Unsupported(String),
    Fails(String),
}

#[derive(Serialize)]
pub struct Row<'c> {
    pub check: Check,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub of: Option<&'c str>,
    pub stage: Stage,
    pub route: Route,
    #[serde(flatten)]
    pub status: Status,
}

impl<'c> Row<'c> {
    pub fn try_out(case: &'c Case, route: Route, device: Option<&str>) -> Self {
        Self {
            check: case.check,
            of: case.of.as_deref(),
            stage: case.stage,
            route,
            status: status(case, route, device)
                .unwrap_or_else(|error| Status::Fails(format!("{error:#}"))),
        }
    }
}

fn status(case: &Case, route: Route, device: Option<&str>) -> Result<Status> {
    let trial = Trial::new(&case.scenario()?, device)?;
    let mut options = Options::default();
    options.set = Some(RESERVED_SET);
    options.loop_budget = LOOP_BUDGET;
    // The default checks stay on, as they must be silent too, but for those that share a shader.
    let noisy = Checks::from_iter([Check::DebugBreak, Check::Printf]);
    options.checks = Checks::from_iter(options.checks.without(noisy).iter().chain([case.check]));
    let names = Vec::from_iter(
        options
            .checks
            .iter()
            .filter(|&check| check != Check::Breakpoint)
            .map(Check::name),
    );
    let (checks, mut flags) = (format!("--checks={}", names.join(",")), Vec::new());
    match case.check {
        Check::Coverage => flags.extend(["--coverage", COVERAGE_FILE]),
        Check::Breakpoint if route == Route::Set => options.breakpoints.push(WATCHED.parse()?),
        Check::Breakpoint => flags.extend(["--break", WATCHED]),
        _ => {}
    }
    for (name, slot) in case.shaders.iter().zip(0..) {
        let (original, file) = (shaders::compiled(name)?, format!("{name}.spv"));
        trial.write(&file, original)?;
        if route == Route::Set {
            options.slot = Some(Slot(slot));
            let instrumented = instrument(&words(original)?, &options)?;
            trial.write(&file, bytemuck::cast_slice(&instrumented.words))?;
            trial.write(
                &format!("{file}.json"),
                &serde_json::to_vec(&instrumented.manifest)?,
            )?;
        }
    }
    let budget = format!("--loop-budget={LOOP_BUDGET}");
    flags.extend([checks.as_str(), &budget]);
    let said = match route {
        Route::Address => trial.under_layer(&flags)?,
        Route::Set => trial.alone(&flags)?,
    };
    let fault = || {
        said.failure()
            .or_else(|| mistake(case, &said, &trial.read(COVERAGE_FILE)))
    };
    Ok(match said.lack() {
        Some(lack) => Status::Unsupported(lack.to_owned()),
        None => fault().map_or(Status::Works, Status::Fails),
    })
}

/// How the findings differ from just one of the planted bug, if they do.
fn mistake(case: &Case, said: &Said, coverage: &str) -> Option<String> {
    let is_planted = |finding: &&Value| {
        finding["pipeline"] == BUG
            && finding["check"] == case.check.name()
            && (finding["stage"].is_null() || finding["stage"] == case.stage.to_string())
            && message(finding).contains(&case.says)
    };
    let (planted, others): (Vec<_>, Vec<_>) = said.of_kind("finding").partition(is_planted);
    match others.first() {
        Some(other) if other["pipeline"] == TWIN => Some(format!(
            "the correct twin gave a finding: {}",
            message(other)
        )),
        Some(other) => Some(format!("the bug gave a wrong finding: {}", message(other))),
        None => (planted.is_empty() && !coverage.contains(&case.says))
            .then(|| "the planted bug was not found".to_owned()),
    }
}
