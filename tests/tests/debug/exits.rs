//! `--break exit`, and going on past a kernel's end.

use serde_json::{Value, json};
use spv_instrument_tests::{Project, Target, extension, require};

use crate::{Host, dispatch, draw, kernel, step};

/// Three ways out, one of which is only a function's.
const FIRST: &str = "
    void mark(uint id) { if (id % 2 == 0) return; atomicAdd(o[0], 1); }
    void main() {
        uint id = gl_GlobalInvocationID.x;
        if (id % 5 == 0) return;
        mark(id);
        for (uint i = 0; i < 4; i++) if (id % 7 == i) return;
    }";
const SECOND: &str = "void main() { atomicAdd(o[1], 1); }";

#[test]
fn every_invocation_is_counted_once_under_its_own_dispatch() {
    let project = Project::new();
    project.glsl("first.comp", &kernel(&[], FIRST));
    project.glsl("second.comp", &kernel(&[], SECOND));
    let marked = (0..80).filter(|id| id % 5 != 0 && id % 2 != 0).count();
    for host in Host::BOTH {
        for has_second in [false, true] {
            let mut scenario = dispatch("first.comp", 10);
            let mut kernels = vec![(0, 80)];
            if has_second {
                scenario += &step("second.comp", 3);
                kernels.push((host.index_of_step(1), 24));
            }
            let sums = [marked, if has_second { 24 } else { 0 }];
            scenario += &format!("expect = {{ buffer = 'out', u32 = {sums:?} }}");
            let cases: [(&[_], &[_]); 3] = [
                (&[], &[]),
                (&["--tbreak", "exit"], &kernels[..1]),
                (&["--break", "exit"], &kernels),
            ];
            for (args, wanted) in cases {
                let outcome = host.run(&project, &scenario, args);
                let found: Vec<_> = outcome
                    .expect_status(0)
                    .findings()
                    .iter()
                    .map(command_and_hits)
                    .collect();
                assert_eq!(found, wanted, "{host:?} {args:?}: {outcome}");
                assert!(outcome.of_kind("notice").is_empty(), "{outcome}");
            }
        }
    }
}

/// Also checks that the invocation is one of those counted.
fn command_and_hits(finding: &Value) -> (u64, u64) {
    let hits = finding["hits"].as_u64().unwrap();
    let mut possible = (0..hits).map(|x| json!([x, 0, 0]));
    assert!(
        possible.any(|invocation| finding["invocation"] == invocation),
        "{finding}"
    );
    (finding["command"]["index"].as_u64().unwrap(), hits)
}

#[test]
fn discards_terminations_and_demotions_each_count_once() {
    for (statement, needed) in [
        ("discard", None),
        (
            "terminateInvocation",
            Some("VK_KHR_shader_terminate_invocation"),
        ),
        (
            "demote; demote",
            Some("VK_EXT_shader_demote_to_helper_invocation"),
        ),
    ] {
        require!(needed.map_or(Ok(()), extension));
        // The derivative brings helper invocations to the triangle's edge.
        let source = format!(
            "#version 450
            #extension GL_EXT_terminate_invocation : enable
            #extension GL_EXT_demote_to_helper_invocation : enable
            layout(location = 0) out vec4 colour;
            void clip() {{ if (gl_FragCoord.x < 3) {{ {statement}; }} }}
            void main() {{
                colour = vec4(dFdx(gl_FragCoord.x));
                clip();
                if (gl_FragCoord.y < 2) return;
                colour.g = 0;
            }}"
        );
        let project = Project::targeting(Target::Vulkan12);
        project
            .glsl("clip.frag", &source)
            .instrument(&["--break", "exit"])
            .validate();
        let scenario = draw(&project, "clip.frag").replace("[8, 8]", "[7, 5]");
        let findings = project
            .run_scenario_with(&scenario, &["--break", "exit"])
            .findings();
        let stages: Vec<_> = findings.iter().map(|finding| &finding["stage"]).collect();
        assert_eq!(stages, ["vertex", "fragment"]);
        assert_eq!(findings[1]["hits"], 35, "{statement}");
    }
}
