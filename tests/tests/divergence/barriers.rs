//! `divergent-barrier`.

use serde_json::{Value, json};
use spv_instrument_tests::{Build, DriverBug, Project, Twins, free_of, require, slang};

use crate::{DISPATCH, OUT, kernel, push};

const CHECK: &str = "divergent-barrier";
const SAYS: &str = "this barrier is not reached together with invocation";

/// With `n` at 32 all agree. With 11 a subgroup is split, and with 16 only the workgroup is.
fn twins(run: impl FnOnce(Twins<'_>) -> Vec<Value>) -> Vec<Value> {
    run(Twins {
        resources: OUT,
        step: DISPATCH,
        good: &[&push(32)],
        bad: &[(&push(11), CHECK, SAYS), (&push(16), CHECK, SAYS)],
    })
}

#[track_caller]
fn planted(code: &str) -> Vec<Value> {
    twins(|twins| twins.glsl(&[("bug.comp", &kernel(32, code))]))
}

#[test]
fn an_early_return_shows_the_barrier_both_invocations_and_the_branch() {
    for (finding, n) in
        planted("void main() {\nif (id >= n) return;\nresult[id] = 1;\nbarrier();\n}")
            .iter()
            .zip([11, 16])
    {
        let [own, other] = [
            &finding["invocation"],
            &finding["values"]["other_invocation"],
        ];
        assert!(
            own.to_string().contains("0,0") && other[0].as_u64().unwrap() >= n,
            "{finding}"
        );
        assert_eq!(
            (
                &finding["source"]["line"],
                &finding["values"]["parting_line"]
            ),
            (&json!(9), &json!(7)),
            "{finding}"
        );
    }
}

#[test]
fn every_way_of_parting_is_found() {
    for code in [
        "void main() { if (id < n) barrier(); }",
        "void main() { if (id < n) { result[0] = 1; barrier(); } else { result[1] = 2; } }",
        "void main() { for (uint i = 0; i < 4; i++) { if (i == 2 && id >= n) continue; barrier(); } }",
        "void main() { switch (id / n) { case 0: barrier(); break; case 1: result[0] = 1; break; default: result[1] = 1; } }",
        "void wait() { barrier(); } void main() { wait(); if (id < n) wait(); }",
        "bool isPast() { return id >= n; } void main() { if (isPast()) return; barrier(); }",
        "void main() { if (id >= 8) { result[id] = 1; if (id >= n) return; } barrier(); }",
        "void main() { for (uint i = 0; i < id; i++) if (i + 1 == n) return; barrier(); }",
    ] {
        planted(code);
    }
}

#[test]
fn loops_of_unequal_length_are_found() {
    require!(free_of(DriverBug::EarlyWorkgroupEnd));
    planted("void main() { for (uint i = id; i < n + 32; i += 32) barrier(); }");
    planted("void main() { uint i = 0; do barrier(); while (i++ < id / n); }");
}

#[test]
fn invocations_that_meet_again_are_silent_and_still_synchronised() {
    for code in [
        "if (id < n) result[64] = 1;",
        "if (id < n) { if (result[64] == 7) return; }",
        "for (uint i = 0; i < id; i++) if (result[i + 64] == 7) return;",
        "for (uint i = 0; i < 3; i++) { if (id < n) { if (result[64] == 7) barrier(); } if (result[65] == 7) return; }",
        "for (uint i = 0; i < 3; i++) { if (id < n) { if (id > 3) continue; if (result[64] == 7) return; } }",
        "leave();",
    ] {
        let source = format!(
            "shared uint row[32]; void leave() {{ if (id < n) return; result[66] = 1; }}
            void main() {{ row[id] = id; {code} barrier(); result[id] = row[31 - id]; }}"
        );
        let good = format!(
            "{}\nexpect = {{ buffer = 'out', u32 = {:?} }}",
            push(11),
            Vec::from_iter((0..32).rev())
        );
        Twins {
            resources: OUT,
            step: DISPATCH,
            good: &[&good],
            bad: &[],
        }
        .glsl(&[("fine.comp", &kernel(32, &source))]);
    }
}

#[test]
fn barriers_under_uniform_control_get_no_code() {
    let code = "shared uint row[32];
        void reduce(uint first) { for (uint step = first; step > 0; step /= 2) { if (id < step) row[id] += row[id + step]; barrier(); } }
        void main() {
            if (gl_WorkGroupID.x >= n) return;
            for (uint i = 0; i < n; i++) { for (uint j = id; j < n; j += 32) row[id] = j; barrier(); reduce(16); }
        }";
    let project = Project::new();
    for build in Build::ALL {
        let shader = project.glsl_as(
            build,
            "a.comp",
            &format!("#version 460\n{}", kernel(32, code)),
        );
        let manifest = shader.instrument(&["--checks", CHECK]).manifest();
        assert_eq!(
            (&manifest["sites"], &manifest["proven"][CHECK]),
            (&json!([]), &json!(2)),
            "{build:?}"
        );
    }
}

#[test]
fn slang_and_naga_are_checked() {
    require!(slang());
    let project = Project::new();
    let slang = "[[vk::binding(0)]] RWStructuredBuffer<uint> result;
        [shader(\"compute\")] [numthreads(32, 1, 1)] void main(uint id : SV_GroupIndex, uniform uint n) {
            if (id >= n) return;
            GroupMemoryBarrierWithGroupSync();
            result[id] = 1;
        }";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> result: array<u32>;
        var<immediate> n: u32;
        @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) id: u32) {
            for (var i = id; i < n + 32; i += 32) { workgroupBarrier(); }
            result[id] = 1;
        }";
    twins(|twins| twins.run(&project, &[project.slang("bug.slang", slang)]));
    require!(free_of(DriverBug::EarlyWorkgroupEnd));
    twins(|twins| twins.run(&project, &[project.wgsl("bug.wgsl", wgsl)]));
}
