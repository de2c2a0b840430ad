//! A planted bug beside its correct twins.

use serde_json::Value;

use crate::{Build, Project, Shader};

/// Steps that differ in a few lines, of which some have a bug.
#[derive(Clone, Copy, Default)]
pub struct Twins<'a> {
    /// The scenario's tables before its steps.
    pub resources: &'a str,
    /// The lines that every step has.
    pub step: &'a str,
    /// The further lines of the steps that must be silent.
    pub good: &'a [&'a str],
    /// Those of the others, each with its check and a part of its headline.
    pub bad: &'a [(&'a str, &'a str, &'a str)],
}

impl Twins<'_> {
    /// Runs GLSL files, plain and optimised. Gives the findings of the plain ones.
    #[track_caller]
    pub fn glsl(&self, files: &[(&str, &str)]) -> Vec<Value> {
        self.glsl_with(&[], files)
    }

    /// [`Self::glsl`] with more arguments for `run`.
    #[track_caller]
    pub fn glsl_with(&self, args: &[&str], files: &[(&str, &str)]) -> Vec<Value> {
        let project = Project::new();
        let [_, plain] = [Build::Optimised, Build::Lines].map(|build| {
            let compile = |(name, source): &(&str, &str)| {
                project.glsl_as(build, name, &format!("#version 460\n{source}"))
            };
            self.run_with(args, &project, &Vec::from_iter(files.iter().map(compile)))
        });
        plain
    }

    /// The bad steps go first, since the run must go on after them. Every expectation must hold.
    #[track_caller]
    pub fn run(&self, project: &Project, shaders: &[Shader<'_>]) -> Vec<Value> {
        self.run_with(&[], project, shaders)
    }

    /// [`Self::run`] with more arguments.
    #[track_caller]
    pub fn run_with(&self, args: &[&str], project: &Project, shaders: &[Shader<'_>]) -> Vec<Value> {
        for shader in shaders {
            shader
                .instrument(&[&["--route", "address", "--as-layer"], args].concat())
                .validate();
        }
        let names: Vec<_> = shaders.iter().map(Shader::name).collect();
        let steps = self.bad.iter().map(|(lines, ..)| lines).chain(self.good);
        let steps: String = steps
            .map(|lines| format!("[[step]]\nshaders = {names:?}\n{}\n{lines}\n", self.step))
            .collect();
        let outcome = project.run_scenario_with(&format!("{}\n{steps}", self.resources), args);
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
