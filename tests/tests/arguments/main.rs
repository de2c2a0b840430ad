//! `descriptor`, uniform ranges, `indirect-args`, `ray-args` and `mesh-output`, in scenarios.

mod descriptors;
mod indirect;
mod meshes;
mod rays;
mod uniforms;

use serde_json::Value;
use spv_instrument_tests::{Build, Project, Shader};

/// Steps that differ in a few lines, of which some have a bug.
#[derive(Clone, Copy, Default)]
struct Twins<'a> {
    /// The scenario's tables before its steps.
    resources: &'a str,
    /// The lines that every step has.
    step: &'a str,
    /// The further lines of the steps that must be silent.
    good: &'a [&'a str],
    /// Those of the others, each with its check and a part of its headline.
    bad: &'a [(&'a str, &'a str, &'a str)],
}

impl Twins<'_> {
    /// Runs GLSL files, plain and optimised. Gives the findings of the plain ones.
    #[track_caller]
    fn glsl(&self, files: &[(&str, &str)]) -> Vec<Value> {
        let project = Project::new();
        let [_, plain] = [Build::Optimised, Build::Lines].map(|build| {
            let compile = |(name, source): &(&str, &str)| {
                project.glsl_as(build, name, &format!("#version 460\n{source}"))
            };
            self.run(&project, &Vec::from_iter(files.iter().map(compile)))
        });
        plain
    }

    /// The bad steps go first, since the run must go on after them. Every expectation must hold.
    #[track_caller]
    fn run(&self, project: &Project, shaders: &[Shader<'_>]) -> Vec<Value> {
        for shader in shaders {
            shader
                .instrument(&["--route", "address", "--as-layer"])
                .validate();
        }
        let names: Vec<_> = shaders.iter().map(Shader::name).collect();
        let steps = self.bad.iter().map(|(lines, ..)| lines).chain(self.good);
        let steps: String = steps
            .map(|lines| format!("[[step]]\nshaders = {names:?}\n{}\n{lines}\n", self.step))
            .collect();
        let outcome = project.run_scenario(&format!("{}\n{steps}", self.resources));
        let findings = outcome.findings();
        assert!(
            outcome.of_kind("failure").is_empty() && findings.len() == self.bad.len(),
            "{outcome}"
        );
        for (step, (finding, (_, check, text))) in findings.iter().zip(self.bad).enumerate() {
            let is_right = finding["check"] == *check && finding["command"]["index"] == step;
            assert!(
                is_right && finding["message"].as_str().unwrap().contains(text),
                "expected {text:?} in step {step}, got {outcome}"
            );
        }
        outcome.expect_status(
            findings
                .iter()
                .any(|finding| finding["severity"] == "error")
                .into(),
        );
        findings
    }
}
