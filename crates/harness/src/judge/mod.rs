//! Holds what a step did against what it expects.

mod findings;
mod images;
mod snapshot;
mod values;

pub use findings::is_in_file;
pub(crate) use snapshot::Snapshot;
use spv_instrument_report::{Check, Finding};

use crate::error::Result;
use crate::gpu::Resources;
use crate::plan::StepPlan;
use crate::scenario::{Expect, Expectation, Objects};
use crate::{Outcome, Settings};

/// What is wrong, or nothing for an expectation that is met.
type Verdict = Option<String>;

pub(crate) struct Judge<'a> {
    pub objects: &'a Objects,
    pub planned: &'a StepPlan,
    pub resources: &'a Resources<'a>,
    pub findings: &'a [Finding],
    pub settings: &'a Settings,
    pub outcome: &'a mut Outcome,
}

impl Judge<'_> {
    pub fn judge(&mut self, expectation: &Expectation) -> Result<Verdict> {
        let (check, verdict) = match &expectation.what {
            Expect::Buffer {
                range,
                data,
                tolerance,
            } => {
                let address_of = |buffer| self.resources.address(buffer);
                let differences = values::compare(
                    data,
                    self.resources.contents(range.buffer),
                    range.offset as usize,
                    *tolerance,
                    &address_of,
                );
                return Ok(differences.message(
                    &format!("buffer `{}`", self.objects[range.buffer].name),
                    "values",
                ));
            }
            Expect::Image(expected) => {
                return expected.image.map_or(Ok(None), |image| {
                    self.image(image, expected, expectation.place)
                });
            }
            Expect::Finding(pattern) => (pattern.check, pattern.judge(self.findings)),
            Expect::Line(line) => (Check::Printf, findings::line(line, self.findings)),
            Expect::Lines(lines) => (Check::Printf, findings::lines(lines, self.findings)),
        };
        Ok(verdict
            .filter(|_| self.planned.is_judged_on(check))
            .map(|message| message + self.hint(check)))
    }

    fn hint(&self, check: Check) -> &'static str {
        let shaders = &self.planned.shaders;
        if self
            .planned
            .manifests()
            .any(|manifest| manifest.uses(check))
        {
            ""
        } else if self.planned.checks.contains(check)
            || check == Check::Breakpoint
            || shaders
                .iter()
                .any(|shader| shader.stored_manifest().is_some())
        {
            "\nthe shaders have no site of this check"
        } else {
            "\nthis check is off; switch it on with `checks` in the scenario, or with --checks"
        }
    }
}
