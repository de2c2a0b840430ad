//! The library crates' examples, on a device.

use spv_instrument_tests::{Outcome, Project, Target, api_version, example, require};

#[test]
fn the_rust_host_finds_a_planted_bug_and_passes_its_twin() {
    require!(api_version(1, 3));
    let (project, host) = (Project::new(), example("host"));
    let run = |length: u32| {
        let source = format!(
            "#version 450
            layout(push_constant) uniform Push {{ uint index; }};
            shared uint tile[{length}];
            void main() {{ tile[index] = 1; }}"
        );
        let shader = project.glsl("tile.comp", &source);
        let mut host = project.tool(&host);
        host.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
        Outcome::of(host.arg(shader.name()))
    };
    assert_eq!(run(5).expect_status(0).stdout, "");
    let outcome = run(4);
    outcome.expect_status(1).expect_stdout(&[
        "write of tile[4]",
        "tile.comp:4",
        "vkCmdDispatch #0",
    ]);
    assert!(!outcome.stdout.contains("Validation Error"), "{outcome}");
}

#[test]
fn the_custom_check_counts_bad_conversions() {
    let check = example("custom_check");
    let source = "#version 450
        layout(binding = 0) buffer Data { uint sum; float values[]; };
        void main() {
            for (uint i = 0; i < 4; i++) {
                sum += uint(values[i]);
            }
        }";
    for target in [Target::Vulkan10, Target::Vulkan12] {
        let project = Project::targeting(target);
        let shader = project.glsl("sum.comp", source);
        Outcome::of(project.tool(&check).args([shader.name(), "out.spv"])).expect_status(0);
        project.shader("out.spv").validate();
        for (values, tally) in [
            ("[0, -0.5, 7, 4e9]", "[0, 0]"),
            ("[-1, 2, 5e9, nan]", "[3, 5]"),
        ] {
            let scenario = format!(
                "[buffers]
                data = [{{ u32 = 0 }}, {{ f32 = {values} }}]
                tally = {{ size = 8 }}
                [[step]]
                shaders = ['out.spv']
                bindings = [{{ binding = 0, buffer = 'data' }}, {{ set = 1, binding = 0, buffer = 'tally' }}]
                dispatch = [1]
                expect = [{{ buffer = 'tally', u32 = {tally} }}]"
            );
            project
                .run_scenario_with(&scenario, &["--checks", "none"])
                .expect_status(0);
        }
    }
}
