//! Line, function and branch counts, against the same program run on the CPU.

use std::collections::BTreeMap;
use std::process::Command;

use spv_instrument_tests::{
    Build, Outcome, Project, Target, current_tools, require, satisfied, slang,
};

use crate::{Host, dispatch, draw, kernel, line_of, step};

/// Valid as GLSL and as Slang, with an entry point that calls `work`.
pub const PROGRAM: &str = "\
uint twice(uint v) {
    if (v > 5) return 1;                    // early
    return v * 2;                           // double
}
void work(uint id) {
    uint sum = id;                          // start
    for (uint i = 0; i < id; i++) {         // for
        if (i == 2)                         // skip?
            continue;                       // skip
        if (i == 9)                         // stop?
            break;                          // stop
        sum += twice(i);                    // add
    }
    if (id > 2 &&                           // left
        twice(id) > 1) {                    // right
        sum += 1;                           // both
    } else if (id == 0) {                   // zero?
        return;                             // zero
    }
    switch (id) {                           // switch
    case 3: case 4:
        sum += 2;                           // small
        break;
    case 99:
        sum = 0;                            // never
        break;
    default:
        sum += 3;                           // other
        break;
    }
    sum += id > 6                           // choose
        ? twice(0)                          // high
        : twice(1);                         // low
    while (sum > 9) sum -= 3;               // while
    do {
        sum += 4;                           // do
    } while (sum < 14);                     // until
    o[id] = sum;                            // end
}
";

/// Slang puts the whole of an expression on one line.
const SLANG_LACKS: [&str; 3] = ["right", "high", "low"];

/// How often each marked line of [`PROGRAM`] runs for the ids below `count`, and its output.
pub fn model(count: u32) -> (BTreeMap<&'static str, u64>, Vec<u32>) {
    let counts = std::cell::RefCell::new(BTreeMap::from([("never", 0), ("stop", 0)]));
    let hit = |line| {
        *counts.borrow_mut().entry(line).or_default() += 1;
        true
    };
    let twice = |v: u32| {
        hit("early");
        if v > 5 {
            return 1;
        }
        hit("double");
        v * 2
    };
    let work = |id: u32| {
        hit("start");
        let mut sum = id;
        for i in (0..).take_while(|&i| hit("for") && i < id) {
            if hit("skip?") && i == 2 && hit("skip") {
                continue;
            }
            if hit("stop?") && i == 9 && hit("stop") {
                break;
            }
            hit("add");
            sum += twice(i);
        }
        if hit("left") && id > 2 && hit("right") && twice(id) > 1 && hit("both") {
            sum += 1;
        } else if hit("zero?") && id == 0 && hit("zero") {
            return 0;
        }
        hit("switch");
        let is_small = matches!(id, 3 | 4);
        hit(if is_small { "small" } else { "other" });
        sum += if is_small { 2 } else { 3 };
        hit("choose");
        hit(if id > 6 { "high" } else { "low" });
        sum += twice(u32::from(id <= 6));
        while hit("while") && sum > 9 {
            sum -= 3;
        }
        while hit("do") {
            sum += 4;
            if hit("until") && sum >= 14 {
                break;
            }
        }
        hit("end");
        sum
    };
    let output = (0..count).map(work).collect();
    (counts.into_inner(), output)
}

/// Builds [`PROGRAM`] with each compiler and kind of debug info, and gives `test` the file's name.
pub fn for_each_build(test: impl Fn(&Project, &str)) {
    let glsl = "#version 450\n#extension GL_GOOGLE_include_directive : require
        layout(local_size_x = 8) in; layout(binding = 0) buffer Out { uint o[]; };
        #include \"work.h\"\nvoid main() { work(gl_GlobalInvocationID.x); }";
    for build in [Build::Lines, Build::DebugInfo] {
        println!("{build:?}");
        let project = Project::new();
        project.write("work.h", PROGRAM);
        project.glsl_as(build, "k.comp", glsl);
        test(&project, "k.comp");
    }
    let source = "RWStructuredBuffer<uint> o;\n#include \"work.h\"
        [shader(\"compute\")] [numthreads(8, 1, 1)] void main(uint3 id : SV_DispatchThreadID) { work(id.x); }";
    for level in ["-g1", "-g2"].into_iter().filter(|_| satisfied(slang())) {
        println!("Slang {level}");
        let project = Project::new();
        project.write("work.h", PROGRAM);
        project.slang_with(&[level], "k.slang", source);
        test(&project, "k.slang");
    }
}

/// The fields of each record of one kind, in the section of the file whose path ends in `file`.
fn records<'a>(lcov: &'a str, file: &str, kind: &str) -> Vec<Vec<&'a str>> {
    let is_wanted = |line: &str| line.starts_with("SF:") && line.ends_with(file);
    let section = lcov.lines().skip_while(|line| !is_wanted(line));
    let section = section.take_while(|&line| line != "end_of_record");
    let fields = section.filter_map(|line| line.strip_prefix(kind)?.strip_prefix(':'));
    fields.map(|fields| fields.split(',').collect()).collect()
}

fn line_counts(lcov: &str, file: &str) -> BTreeMap<u32, u64> {
    let parse = |fields: Vec<&str>| (fields[0].parse().unwrap(), fields[1].parse().unwrap());
    records(lcov, file, "DA").into_iter().map(parse).collect()
}

/// How often the branches on a line went each way, in rising order.
fn ways(lcov: &str, file: &str, line: u32) -> Vec<u64> {
    let branches = records(lcov, file, "BRDA").into_iter();
    let on_line = branches.filter(|fields| fields[0] == line.to_string());
    let mut ways: Vec<_> = on_line.map(|fields| fields[3].parse().unwrap()).collect();
    ways.sort_unstable();
    ways
}

#[test]
fn lines_functions_and_branches_have_the_counts_of_the_cpu() {
    require!(current_tools());
    let (counts, output) = model(16);
    for_each_build(|project, name| {
        let scenario =
            dispatch(name, 2) + &format!("expect = {{ buffer = 'out', u32 = {output:?} }}");
        project
            .run_scenario_with(&scenario, &["--coverage", "out.info"])
            .expect_clean();
        let lcov = project.read_text("out.info");
        let lines = line_counts(&lcov, "work.h");
        let mut counts = counts.clone();
        counts.retain(|mark, _| !SLANG_LACKS.contains(mark) || name.ends_with(".comp"));
        let found = counts
            .keys()
            .map(|&mark| (mark, lines.get(&line_of(PROGRAM, mark)).copied()));
        let wanted = counts.iter().map(|(&mark, &count)| (mark, Some(count)));
        assert_eq!(
            found.collect::<Vec<_>>(),
            wanted.collect::<Vec<_>>(),
            "{lcov}"
        );

        let calls = records(&lcov, "work.h", "FNDA");
        assert_eq!(
            calls,
            [[&counts["early"].to_string(), "twice"], ["16", "work"]]
        );
        for (line, taken) in [
            ("skip?", "skip"),
            ("zero?", "zero"),
            ("early", "double"),
            ("for", "skip?"),
        ] {
            let mut wanted = [counts[taken], counts[line] - counts[taken]];
            wanted.sort_unstable();
            assert_eq!(
                ways(&lcov, "work.h", line_of(PROGRAM, line)),
                wanted,
                "{line}: {lcov}"
            );
        }
        let cases = ways(&lcov, "work.h", line_of(PROGRAM, "switch"));
        assert_eq!(cases, [0, counts["small"], counts["other"]], "{lcov}");
    });
}

#[test]
fn a_run_merges_its_commands_and_modules() {
    let code =
        "void main() {\n if (gl_GlobalInvocationID.x < LIMIT) // test\n  o[0] = 1; // then\n}";
    for host in Host::BOTH {
        let project = Project::new();
        // Two variants of one file.
        for limit in ["3", "100"] {
            let shader = project.glsl("k.comp", &kernel(&[], &code.replace("LIMIT", limit)));
            project.write(&format!("k{limit}.spv"), shader.bytes());
        }
        let scenario = dispatch("k3", 1) + &step("k3", 2) + &step("k100", 4);
        let outcome = host.run(&project, &scenario, &["--coverage", "out.info"]);
        let lcov = project.read_text("out.info");
        let lines = line_counts(&lcov, "k.comp");
        assert_eq!([lines[&12], lines[&13]], [56, 3 + 3 + 32], "{host:?}");
        assert_eq!(ways(&lcov, "k.comp", 12), [5 + 13, 3 + 3 + 32]);
        let summary = outcome.expect_clean().of_kind("summary").pop().unwrap();
        assert_eq!(
            summary["coverage"]["branches"],
            serde_json::json!({"hit": 2, "found": 2})
        );
    }
}

#[test]
fn lines_after_a_discard_do_not_count_it() {
    let source = "#version 450
        layout(location = 0) out vec4 colour;
        void clip() { if (gl_FragCoord.x < 3) discard; }
        void main() {
            clip();            // call
            colour = vec4(1);  // after
        }";
    for target in [Target::Vulkan10, Target::Vulkan13] {
        let project = Project::targeting(target);
        project.glsl("clip.frag", source);
        let scenario = draw(&project, "clip.frag");
        project
            .run_scenario_with(&scenario, &["--coverage", "out.info"])
            .expect_clean();
        let lines = line_counts(&project.read_text("out.info"), "clip.frag");
        assert_eq!(
            ["call", "after"].map(|mark| lines[&line_of(source, mark)]),
            [64, 40]
        );
    }
}

#[test]
fn genhtml_accepts_the_file_and_agrees_with_the_table() {
    let found = Command::new("genhtml").arg("--version").output();
    require!(
        found.map(drop).map_err(|_| "needs genhtml".to_owned()),
        current_tools()
    );
    for_each_build(|project, name| {
        project.write("scenario.toml", dispatch(name, 1));
        let run = project.cli(&["run", "scenario.toml", "--coverage", "out.info"]);
        let args = [
            "out.info",
            "--branch-coverage",
            "--output-directory",
            "html",
        ];
        let html = Outcome::of(project.tool("genhtml").args(args));
        assert_eq!(html.expect_status(0).stderr, "");
        let total = run
            .stdout
            .lines()
            .find(|line| line.starts_with("total"))
            .unwrap();
        let ratios = total.split_whitespace().filter(|word| word.contains('/'));
        let told = ratios.zip(["lines", "functions", "branches"]);
        let told: Vec<_> = told
            .map(|(ratio, kind)| format!("({} {kind})", ratio.replace('/', " of ")))
            .collect();
        html.expect_stdout(&[&told[0], &told[1], &told[2]]);
    });
}

#[test]
fn decode_reads_coverage_from_a_dump() {
    let project = Project::new();
    let shader = project.glsl("k.comp", &kernel(&[], "void main() {\n o[0] = 1;\n}"));
    shader
        .instrument(&["--checks", "coverage", "--set", "1"])
        .validate();
    let scenario = dispatch("k.comp.out", 5);
    project
        .run_scenario_with(&scenario, &["--dump-results", "."])
        .expect_clean();
    let args = [
        "decode",
        "scenario.0.bin",
        "k.comp.out.spv.json",
        "--coverage",
        "out.info",
    ];
    // glslang 12 gives the closing brace no line.
    let lines = current_tools().map_or("1/1 100%", |()| "2/2 100%");
    project
        .cli(&args)
        .expect_status(0)
        .expect_stdout(&["k.comp", lines]);
    assert_eq!(
        line_counts(&project.read_text("out.info"), "k.comp")[&12],
        40
    );
}

#[test]
fn a_module_without_lines_is_named_in_the_table() {
    let project = Project::new();
    let code = "void main() { if (o[0] == 7) o[1] = 1; }";
    project.glsl_as(Build::Plain, "k.comp", &kernel(&[], code));
    project.write("scenario.toml", dispatch("k.comp", 1));
    let outcome = project.cli(&["run", "scenario.toml", "--coverage", "out.info"]);
    outcome
        .expect_status(0)
        .expect_stdout(&["compile with -g", "1/1 100%", "1/2  50%"]);
}
