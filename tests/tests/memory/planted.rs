//! Runs a shader whose index comes from a buffer: just in bounds, then out of them.

use serde_json::Value;
use spv_instrument_tests::{Build, Project, Shader};

/// Every kernel gets its index from `args.i`, and may leave a value in `result`.
pub const GLSL_HEAD: &str = "#version 450
#extension GL_EXT_nonuniform_qualifier : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
layout(binding = 0) buffer Args { int i; uint result; } args;
";
pub const SLANG_HEAD: &str = "struct Args { int i; uint result; };
[[vk::binding(0)]] RWStructuredBuffer<Args> args;
";
pub const WGSL_HEAD: &str = "struct Args { i: i32, result: u32 }
@group(0) @binding(0) var<storage, read_write> args: Args;
";

#[derive(Clone, Copy)]
pub struct Planted<'a> {
    pub check: &'a str,
    /// The scenario's buffers besides `args`, and any tables that follow them.
    pub buffers: &'a str,
    /// Its bindings besides 0.
    pub bindings: &'a str,
    /// The step's other lines.
    pub command: &'a str,
    /// The last valid index, with the `result` and other expectations that it gives.
    pub good: (i32, u32, &'a str),
    /// Indices that fail. Each leaves `result` 0 and meets `unharmed`.
    pub bad: &'a [i32],
    pub unharmed: &'a str,
    /// The end of the headline, in which `#` is the index.
    pub message: &'a str,
}

impl Default for Planted<'_> {
    fn default() -> Self {
        Self {
            check: "",
            buffers: "",
            bindings: "",
            command: "dispatch = [1, 1, 1]",
            good: (0, 0, ""),
            bad: &[],
            unharmed: "",
            message: "",
        }
    }
}

impl Planted<'_> {
    /// Verifies a compute shader in each of glslang's builds, and gives the last finding of the
    /// one with debug info.
    #[track_caller]
    pub fn glsl(&self, source: &str) -> Value {
        let (project, source) = (Project::new(), format!("{GLSL_HEAD}{source}"));
        let findings = [Build::Plain, Build::Optimised, Build::DebugInfo]
            .map(|build| self.verify(&project, &[project.glsl_as(build, "bug.comp", &source)]));
        let [.., described] = findings;
        described
    }

    #[track_caller]
    pub fn slang(&self, source: &str) -> Value {
        let project = Project::new();
        self.verify(
            &project,
            &[project.slang("bug.slang", &format!("{SLANG_HEAD}{source}"))],
        )
    }

    /// Leaves spirv-val out, which refuses naga's own local arrays for their strides.
    #[track_caller]
    pub fn wgsl(&self, enables: &str, source: &str) -> Value {
        let project = Project::new();
        self.run(
            &project,
            &[project.wgsl("bug.wgsl", &format!("{enables}{WGSL_HEAD}{source}"))],
        )
    }

    #[track_caller]
    pub fn verify(&self, project: &Project, shaders: &[Shader<'_>]) -> Value {
        for shader in shaders {
            shader.instrument(&[]).validate();
        }
        self.run(project, shaders)
    }

    /// The bad indices go first: they must leave the buffers fit for the good one.
    #[track_caller]
    fn run(&self, project: &Project, shaders: &[Shader<'_>]) -> Value {
        project
            .run_scenario_with(&self.scenario(shaders, &[self.good]), &["--checks", "none"])
            .expect_clean();

        let expect = format!("{{ check = '{}' }}, {}", self.check, self.unharmed);
        let steps: Vec<_> = self
            .bad
            .iter()
            .map(|&index| (index, 0, &*expect))
            .chain([self.good])
            .collect();
        let outcome = project.run_scenario(&self.scenario(shaders, &steps));
        let mut findings = outcome.expect_status(0).findings();
        assert_eq!(findings.len(), self.bad.len(), "{outcome}");
        for (finding, index) in findings.iter().zip(self.bad) {
            let ending = self.message.replace('#', &index.to_string());
            assert!(
                finding["message"].as_str().unwrap().ends_with(&ending),
                "{outcome}"
            );
        }
        findings.pop().unwrap()
    }

    /// A step for each index, with its result and other expectations.
    pub fn scenario(&self, shaders: &[Shader<'_>], steps: &[(i32, u32, &str)]) -> String {
        let Self {
            buffers,
            bindings,
            command,
            ..
        } = self;
        let names: Vec<_> = shaders.iter().map(Shader::name).collect();
        let (mut args, mut tables) = (String::new(), String::new());
        for (step, (index, result, expect)) in steps.iter().enumerate() {
            args += &format!("args{step} = {{ i32 = [{index}, 0] }}\n");
            tables += &format!(
                "[[step]]\nshaders = {names:?}\n{command}\n\
                 bindings = [{{ set = 0, binding = 0, buffer = 'args{step}' }}, {bindings}]\n\
                 expect = [{{ buffer = 'args{step}', offset = 4, u32 = [{result}] }}, {expect}]\n"
            );
        }
        format!("[buffers]\n{args}{buffers}\n{tables}")
    }
}
