//! `endless-loop`.

use serde_json::{Value, json};
use spv_instrument_tests::{Build, DriverBug, Project, Twins, free_of, require, slang};

use crate::{DISPATCH, OUT, kernel, push};

const CHECK: &str = "endless-loop";
const ON: [&str; 4] = ["--checks", "default,endless-loop", "--loop-budget", "1000"];

/// The loops step by 2 until they are at `n`. What follows them must run either way.
fn twins(run: impl FnOnce(Twins<'_>) -> Vec<Value>) -> Vec<Value> {
    let lines = |n| format!("{}\nexpect = {{ buffer = 'out', u32 = [{n}] }}", push(n));
    run(Twins {
        resources: OUT,
        step: DISPATCH,
        good: &[&lines(100)],
        bad: &[(&lines(101), CHECK, "this loop had not ended after")],
    })
}

#[track_caller]
fn planted(code: &str) -> Value {
    let source = kernel(
        16,
        &format!(
            "void main() {{ uint i = 0;\n{code}\nbarrier(); result[id] = n; result[32] = i; }}"
        ),
    );
    twins(|twins| twins.glsl_with(&ON, &[("bug.comp", &source)])).remove(0)
}

#[test]
fn the_finding_has_the_count_and_the_variables_of_the_condition() {
    let finding = planted("while (i != n) i += 2;");
    assert_eq!(
        (&finding["source"]["line"], &finding["values"]["iterations"]),
        (&json!(7), &json!(1001))
    );
    assert!(
        finding["notes"]
            .to_string()
            .contains("in its condition, i = 2002, n = 101"),
        "{finding}"
    );
}

#[test]
fn every_shape_of_loop_is_left() {
    for code in [
        "do i += 2; while (i != n);",
        "for (;; i += 2) { if (i >= n) { result[64] = i; if (i == n) break; } }",
        "for (bool done = false; !done; i += 2) switch (i - n) { case 0: done = true; break; default: result[64] = i; }",
        "while (i != n) { i += 2; if (id == 3) for (uint j = 0; j != n / 32; j++) result[64]++; barrier(); }",
        "if (id == 5) while (i != n) i += 2;",
    ] {
        planted(code);
    }
}

#[test]
fn the_loop_that_is_blamed_is_the_one_that_does_not_end() {
    let outer =
        planted("while (i != n) { i += 2;\nfor (uint j = 0; j != n / 32; j++) result[64]++; }");
    let inner = planted(
        "for (uint j = 0; j != n / 32; j++) {\nfor (i = 0; i != n; i += 2) result[64]++; }",
    );
    assert_eq!([&outer["source"]["line"], &inner["source"]["line"]], [7, 8]);
}

#[test]
fn a_loop_with_no_way_out_returns_and_the_default_budget_needs_no_flag() {
    require!(free_of(DriverBug::LoopLimit));
    let source = kernel(
        1,
        "void spin() { for (;;) result[64]++; } void main() { if (n == 101) spin(); result[0] = n; }",
    );
    let project = Project::new();
    twins(|twins| {
        twins.run_with(
            &ON[..2],
            &project,
            &[project.glsl("bug.comp", &format!("#version 460\n{source}"))],
        )
    });
}

#[test]
fn loops_that_are_proven_to_end_get_no_code() {
    let code = "void main() {
        for (int i = 0; i < 100; i++) result[i]++;
        for (uint i = id; i < min(n, 64); i += 16) result[i]++;
        uint j = 0; do result[j]++; while (++j < 8);
    }";
    let project = Project::new();
    for build in [Build::Lines, Build::Optimised] {
        let shader = project.glsl_as(
            build,
            "a.comp",
            &format!("#version 460\n{}", kernel(16, code)),
        );
        assert_eq!(
            shader.instrument(&["--checks", CHECK]).manifest()["sites"],
            json!([]),
            "{build:?}"
        );
    }
}

#[test]
fn slang_and_naga_are_checked() {
    require!(slang());
    let project = Project::new();
    let slang = "[[vk::binding(0)]] RWStructuredBuffer<uint> result;
        [shader(\"compute\")] [numthreads(1, 1, 1)] void main(uniform uint n) { for (uint i = 0; i != n; i += 2) result[64]++; result[0] = n; }";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> result: array<u32>; var<immediate> n: u32;
        @compute @workgroup_size(1) fn main() { for (var i = 0u; i != n; i += 2) { result[64]++; } result[0] = n; }";
    for shader in [
        project.slang("bug.slang", slang),
        project.wgsl("bug.wgsl", wgsl),
    ] {
        twins(|twins| twins.run_with(&ON, &project, &[shader]));
    }
}
