//! The planted bugs, each of which is a scenario whose first step is its correct twin.

use std::fmt::Write;

use anyhow::Result;
use serde::Deserialize;
use spv_instrument_report::{Check, Stage};

pub const TWIN: &str = "twin";
pub const BUG: &str = "bug";
/// The steps, each with its name and the shaders' `n`.
const STEPS: [(&str, u32); 2] = [(TWIN, 3), (BUG, 4)];

/// `data` comes last, so that an access by address past it lands in no other.
const BUFFERS: &str = "[buffers]
result = { size = 4 }
three = { u32 = [0, 0, 0] }
draw3 = { u32 = [3, 1, 0, 0, 0] }
draw4 = { u32 = [4, 1, 0, 0, 0] }
zeros = { size = 4096 }
data = { u32 = [10, 11, 12, 13] }
";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub check: Check,
    /// What sets it apart from the check's other cases in its stage.
    pub of: Option<String>,
    pub stage: Stage,
    /// A part of the finding's message, or of the coverage file.
    pub says: String,
    pub shaders: Vec<String>,
    /// Whether the check has to see the application's calls, and so has no set route.
    #[serde(default)]
    pub needs_layer: bool,
    /// The shaders' first push constant.
    #[serde(default)]
    argument: u32,
    /// Parts of the scenario. `{n}` in the command is the step's `n`.
    command: Option<String>,
    resources: Option<String>,
    binding: Option<String>,
    /// What the steps leave in `result`, as far as that is defined.
    #[serde(default = "harmless_results")]
    results: Vec<u32>,
}

/// One more than the last of `data`, and then than the zero that a failing read gives.
fn harmless_results() -> Vec<u32> {
    vec![14, 1]
}

pub fn all() -> Result<Vec<Case>> {
    #[derive(Deserialize)]
    struct File {
        case: Vec<Case>,
    }
    Ok(toml::from_str::<File>(include_str!("../../selftest/cases.toml"))?.case)
}

impl Case {
    /// Its shaders are `NAME.spv` beside it.
    pub fn scenario(&self) -> Result<String> {
        let mut text = format!(
            "{BUFFERS}{}\n",
            self.resources.as_deref().unwrap_or_default()
        );
        let shaders = Vec::from_iter(self.shaders.iter().map(|name| format!("{name}.spv")));
        let command = self.command.as_deref().unwrap_or("dispatch = 1");
        let binding = self.binding.as_deref().unwrap_or_default();
        let address = if self.check == Check::DeviceAddress {
            "{ address = 'data' }"
        } else {
            "{ size = 8 }"
        };
        for (step, (name, n)) in STEPS.into_iter().enumerate() {
            writeln!(
                text,
                "[[step]]\nname = '{name}'\nshaders = {shaders:?}\n{}",
                command.replace("{n}", &n.to_string())
            )?;
            writeln!(
                text,
                "bindings = [{{ binding = 0, buffer = 'data' }}, {{ binding = 1, buffer = 'result' }}, {binding}]"
            )?;
            if self
                .shaders
                .iter()
                .any(|name| name != "fetch.vert" && name != "white.frag")
            {
                writeln!(
                    text,
                    "push_constants = [{{ u32 = [{}, {n}] }}, {address}]",
                    self.argument
                )?;
            }
            if let Some(result) = self.results.get(step) {
                writeln!(text, "expect = {{ buffer = 'result', u32 = [{result}] }}")?;
            }
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_check_and_every_stage_has_a_case() -> Result<()> {
        let cases = all()?;
        for check in Check::ALL {
            assert!(cases.iter().any(|case| case.check == *check), "{check}");
        }
        for stage in Stage::ALL {
            assert!(cases.iter().any(|case| case.stage == *stage), "{stage}");
        }
        Ok(())
    }
}
