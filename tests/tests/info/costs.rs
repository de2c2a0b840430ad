//! The cost table, `--sites` and `--diff`.

use serde_json::json;
use spv_instrument_tests::{Build, GLSL_DEBUG_BREAK};

use crate::*;

const SOURCE: &str = "#version 450
    layout(binding = 0) buffer B { uint n; uint v[]; };
    layout(binding = 1, r32ui) uniform uimage2D picture;
    void main() {
        v[n] = imageLoad(picture, ivec2(0)).x;
        barrier();
        atomicAdd(n, 1);
    }";

#[test]
fn instructions_are_counted_by_unit_and_debug_info_is_not() {
    let project = Project::new();
    for build in [Build::Plain, Build::Lines, Build::DebugInfo] {
        let shader = project.glsl_as(build, "k.comp", SOURCE);
        let entry = &json(&project, &shader, &["--checks", "none"]).of_kind("entry-point")[0];
        // Three access chains and an extraction, two loads and a store, and the return.
        let expected = json!({ "arithmetic": 4, "memory": 3, "atomic": 1, "image": 1, "barrier": 1, "control": 1, "total": 11 });
        assert_eq!((&entry["before"], &entry["after"]), (&expected, &expected));
        let table = "    instructions           before        after\n    arithmetic                  4            4\n";
        info(&project, &shader, &["--checks", "none"])
            .expect_stdout(&["counts, not cycles", table]);
    }
}

#[test]
fn the_figures_after_are_those_of_the_instrumented_module() {
    let project = Project::new();
    let shader = project.glsl("k.comp", SOURCE);
    for args in [&[][..], &["--checks", "all", "--eager"]] {
        let output = shader.instrument(args);
        let manifest = output.manifest();
        let outcome = json(&project, &shader, &[args, &["--sites"]].concat());
        let entry = &outcome.of_kind("entry-point")[0];
        let instrumented = &json(&project, &output, &[]).of_kind("entry-point")[0];
        assert_eq!(entry["after"], instrumented["before"]);
        assert!(entry["after"] != entry["before"] && instrumented.get("after").is_none());

        let (listed, sites) = (
            outcome.of_kind("site"),
            manifest["sites"].as_array().unwrap(),
        );
        let place = |site: &serde_json::Value| {
            json!([site["check"], site["instruction"], site["source"]["line"]])
        };
        assert_eq!(
            Vec::from_iter(listed.iter().map(place)),
            Vec::from_iter(sites.iter().map(place))
        );
        for (check, counts) in entry["checks"].as_object().unwrap() {
            assert_eq!(
                counts["checked"],
                sites.iter().filter(|site| site["check"] == **check).count()
            );
            assert_eq!(
                counts["proven"],
                manifest["proven"][check].as_u64().unwrap_or(0)
            );
        }
    }
}

#[test]
fn each_entry_point_has_its_own_table() {
    let project = Project::new();
    let source = "@group(0) @binding(0) var<storage, read_write> v: array<u32, 4>;
        @compute @workgroup_size(1) fn halves() { v[0] = v[1] / 2u; }
        @compute @workgroup_size(1) fn divides() { v[0] = v[1] / v[2] / v[3]; }";
    let outcome = json(
        &project,
        &project.wgsl("two.wgsl", source),
        &["--checks", "divide-by-zero"],
    );
    let entries = outcome.of_kind("entry-point");
    let counts = |checked, proven| json!({ "divide-by-zero": { "checked": checked, "proven": proven, "skipped": 0 } });
    assert_eq!(
        (&entries[0]["checks"], &entries[1]["checks"]),
        (&counts(0, 1), &counts(2, 0))
    );
    assert!(
        entries[0]["after"] == entries[0]["before"] && entries[1]["after"] != entries[1]["before"]
    );
}

#[test]
fn a_site_is_listed_with_its_instruction_and_line() {
    let project = Project::new();
    let source =
        format!("#version 450\n{GLSL_DEBUG_BREAK}\nvoid main() {{\n    debugBreak(); // here\n}}");
    let shader = project.glsl("k.comp", &source);
    let number = &shader.instrument(&[]).manifest()["sites"][0]["instruction"]["number"];
    let expected = format!(
        "k.comp:5:1: remark: in function 'main', site 0, debug-break at instruction {number} (OpExtInst)\n    debugBreak(); // here\n"
    );
    info(&project, &shader, &["--sites"]).expect_stdout(&[&expected]);
    assert!(!info(&project, &shader, &[]).stdout.contains("site 0"));
}

#[test]
fn the_diff_shows_what_is_removed_and_added() {
    let project = Project::new();
    let source = format!("#version 450\n{GLSL_DEBUG_BREAK}\nvoid main() {{\ndebugBreak();\n}}");
    let outcome = info(&project, &project.glsl("k.comp", &source), &["--diff"]);
    outcome.expect_stdout(&["k.comp:5:1: remark: in function 'main', before (-) and after (+):"]);
    let has = |sign: char, text: &str| {
        outcome
            .stdout
            .lines()
            .any(|line| line.starts_with(sign) && line.contains(text))
    };
    assert!(has('-', "DebugBreak ; site 0, debug-break"), "{outcome}");
    assert!(
        has('+', "OpFunctionCall %void %spv_instrument_report %uint_0"),
        "{outcome}"
    );
    assert!(
        has(' ', "OpReturn") && has('+', "OpFunctionCall %void %main"),
        "{outcome}"
    );
}

#[test]
fn the_diffs_sides_are_the_two_modules() {
    let project = Project::new();
    // Optimised, the loop is a header with accesses, so instructions move as well as change.
    let source = "#version 450
        layout(binding = 0) buffer B { uint v[]; };
        void main() { uint i = 0; do { v[i] = v[i + 1] / v[0]; } while (++i < v[1]); }";
    let shader = project.glsl_as(Build::Optimised, "k.comp", source);
    let hunks = json(&project, &shader, &["--diff"]).of_kind("diff");
    let output = shader.instrument(&[]);
    for (other, module) in [('+', &shader), ('-', &output)] {
        let text = module.disassemble();
        let code: Vec<_> = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.contains("Line"))
            .collect();
        for hunk in hunks.iter().filter(|hunk| hunk["function"] == "main") {
            let lines = hunk["lines"]
                .as_array()
                .unwrap()
                .iter()
                .map(|line| line.as_str().unwrap());
            let side: Vec<_> = lines
                .filter(|line| !line.starts_with(other))
                .map(|line| line[4..].split(" ; ").next().unwrap())
                .collect();
            assert!(
                code.windows(side.len()).any(|window| window == side),
                "{side:#?} is not in {text}"
            );
        }
    }
    let shown: usize = hunks
        .iter()
        .map(|hunk| hunk["sites"].as_array().unwrap().len())
        .sum();
    assert_eq!(shown, output.manifest()["sites"].as_array().unwrap().len());
}
