//! A SPIR-V file in a project.

use std::path::PathBuf;

use serde_json::Value;

use crate::{Outcome, Project};

/// A SPIR-V file in a project.
#[derive(Clone)]
pub struct Shader<'p> {
    project: &'p Project,
    name: String,
}

impl Project {
    /// The SPIR-V file `name`.
    pub fn shader(&self, name: &str) -> Shader<'_> {
        Shader {
            project: self,
            name: name.to_owned(),
        }
    }

    /// Writes `words` as the SPIR-V file `name`.
    pub fn write_words(&self, name: &str, words: &[u32]) -> Shader<'_> {
        self.write(name, bytemuck::cast_slice::<u32, u8>(words));
        self.shader(name)
    }
}

impl Shader<'_> {
    /// The file's name in its project, such as `quad.vert.spv`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's full path.
    pub fn path(&self) -> PathBuf {
        self.project.path(&self.name)
    }

    /// The file's contents.
    pub fn bytes(&self) -> Vec<u8> {
        self.project.read(&self.name)
    }

    /// The file's contents as words.
    pub fn words(&self) -> Vec<u32> {
        self.bytes()
            .chunks_exact(4)
            .map(bytemuck::pod_read_unaligned)
            .collect()
    }

    /// The manifest beside an instrumented file.
    pub fn manifest(&self) -> Value {
        serde_json::from_slice(&self.project.read(&format!("{}.json", self.name))).unwrap()
    }

    /// Instruments `NAME.spv` to `NAME.out.spv` with the CLI, which must succeed.
    #[track_caller]
    pub fn instrument(&self, args: &[&str]) -> Self {
        let output = format!("{}.out.spv", self.name.trim_end_matches(".spv"));
        self.project
            .cli(&[&[&*self.name, &output], args].concat())
            .expect_status(0);
        self.project.shader(&output)
    }

    /// Fails the test unless spirv-val accepts the file for the project's target, scalar block
    /// layout allowed.
    #[track_caller]
    pub fn validate(&self) -> &Self {
        let target = self.project.target.flag();
        self.spirv_tool(
            "spirv-val",
            &["--target-env", &target, "--scalar-block-layout"],
        );
        self
    }

    /// The text that spirv-dis prints.
    #[track_caller]
    pub fn disassemble(&self) -> String {
        self.spirv_tool("spirv-dis", &["--no-color"])
    }

    /// Optimises the file in place with `spirv-opt -O`.
    #[track_caller]
    pub fn optimise(self) -> Self {
        let target = format!("--target-env={}", self.project.target.flag());
        self.spirv_tool(
            "spirv-opt",
            &["-O", &target, "--scalar-block-layout", "-o", &self.name],
        );
        self
    }

    #[track_caller]
    fn spirv_tool(&self, tool: &str, args: &[&str]) -> String {
        let outcome = Outcome::of(self.project.tool(tool).args(args).arg(&self.name));
        assert!(
            outcome.status == Some(0),
            "{tool} {} gave {outcome}",
            self.name
        );
        outcome.stdout
    }
}
