//! `vertex-fetch` on a device. Each overrun stands beside a twin that is just in bounds.

mod inputs;
mod instances;
mod vertices;

use serde_json::Value;
use spv_instrument_tests::{Outcome, Project, Target};

const ONE_UINT: &str = "layout(location = 0) in uint a;";

/// A vertex shader that ORs what it fetched into the buffer `seen`. Word n of the buffer `bits` is
/// bit n, so `seen` tells which words were fetched.
struct Bench {
    project: Project,
    buffers: String,
}

/// A step's vertex buffers, and the keys of its draw.
type Step<'a> = (&'a str, &'a str);

impl Bench {
    fn new(inputs: &str, fetched: &str) -> Self {
        Self::targeting(Target::Vulkan12, inputs, fetched)
    }

    fn targeting(target: Target, inputs: &str, fetched: &str) -> Self {
        let project = Project::targeting(target);
        let source = format!(
            "#version 450
            {inputs}
            layout(binding = 0) buffer Seen {{ uint seen; }};
            void main() {{
                atomicOr(seen, {fetched});
                gl_Position = vec4(0, 0, 0, 1);
                gl_PointSize = 1;
            }}"
        );
        project
            .glsl("points.vert", &source)
            .instrument(&[])
            .validate();
        project.glsl(
            "points.frag",
            "#version 450\nlayout(location = 0) out vec4 c;\nvoid main() { c = vec4(1); }",
        );
        let bits: Vec<u32> = (0..32).map(|bit| 1 << bit).collect();
        let buffers = format!("bits = {{ u32 = {bits:?} }}\nseen = {{ size = 4 }}");
        Self { project, buffers }
    }

    fn with_buffers(mut self, buffers: &str) -> Self {
        self.buffers += &format!("\n{buffers}");
        self
    }

    fn scenario(&self, steps: &[Step<'_>]) -> String {
        let step = |(vertex_buffers, draw): &Step<'_>| {
            let topology = if draw.contains("topology") {
                ""
            } else {
                ", topology = 'point-list'"
            };
            format!(
                "[[step]]
                shaders = ['points.vert.spv', 'points.frag.spv']
                bindings = [{{ set = 0, binding = 0, buffer = 'seen' }}]
                vertex_buffers = [{vertex_buffers}]
                draw = {{ {draw}{topology} }}\n"
            )
        };
        let steps: String = steps.iter().map(step).collect();
        format!("[buffers]\n{}\n{steps}", self.buffers)
    }

    fn run(&self, steps: &[Step<'_>]) -> Outcome {
        self.project.run_scenario(&self.scenario(steps))
    }

    /// The step's one finding, which must give this `index` and `limit`.
    #[track_caller]
    fn overruns(&self, step: Step<'_>, index: u32, limit: u32) -> Value {
        let finding = self
            .run(&[step])
            .expect_status(1)
            .expect_finding("vertex-fetch");
        let values = &finding["values"];
        assert!(
            values["index"] == index && values["limit"] == limit,
            "{finding}"
        );
        finding
    }

    /// The step reports nothing and fetches the words in `seen`, with and without instrumentation.
    #[track_caller]
    fn fits(&self, step: Step<'_>, seen: u32) {
        let scenario =
            self.scenario(&[step]) + &format!("expect = [{{ buffer = 'seen', u32 = [{seen}] }}]");
        for checks in ["default", "none"] {
            self.project
                .run_scenario_with(&scenario, &["--checks", checks])
                .expect_clean();
        }
    }
}

/// A binding of the first `size` bytes of `bits`, with more `keys` and one `uint` at `location`.
fn uints(location: u32, size: u32, keys: &str) -> String {
    binding(size, keys, &[(location, "R32_UINT", 0)])
}

/// The same with attributes, each a location, format and offset.
fn binding(size: u32, keys: &str, attributes: &[(u32, &str, u32)]) -> String {
    let attribute = |(location, format, offset): &(u32, &str, u32)| {
        format!("{{ location = {location}, format = '{format}', offset = {offset} }}")
    };
    let attributes: Vec<_> = attributes.iter().map(attribute).collect();
    format!(
        "{{ buffer = 'bits', size = {size}, {keys}, attributes = [{}] }}",
        attributes.join(", ")
    )
}
