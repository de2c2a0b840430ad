//! Which buffer an access belongs to, however its pointer got there.

use spv_instrument_tests::{Project, require, slang};

use crate::{
    BUILDS, at, buffers, fault, kernel, require_addresses, result, run, runnable, step, warning,
};

/// Functions and a body that read word `n` of `p`.
const GLSL_READS: &[(&str, &str)] = &[
    ("", "result = p.at[n];"),
    ("", "Words own = p; result = own.at[n];"),
    ("", "result = (Word(p) + n).value;"),
    (
        "",
        "uint64_t bits = uint64_t(p); bits += 4 * n; result = Word(bits).value;",
    ),
    ("", "result = Word(4ul * uint64_t(n) + uint64_t(p)).value;"),
    ("", "result = Word(plus(uvec2(p), 4 * n)).value;"),
    ("", "result = Word(uvec2(p) + uvec2(4 * n, 0)).value;"),
    (
        "",
        "Word w = Word(p); for (int i = 0; i < n; i++) w += 1; result = w.value;",
    ),
    (
        "",
        "Word w = n > 0 ? Word(p) + n : Word(q); result = w.value;",
    ),
    (
        "",
        "Words x = q, y = p; for (int i = 0; i < n / 16 * 2 + 1; i++) { Words t = x; x = y; y = t; } result = x.at[n];",
    ),
    (
        "uint get(Word w) { return w.value; }",
        "get(Word(q)); result = get(Word(p) + n);",
    ),
    (
        "Word nth(Words w, int i) { return Word(w) + i; }",
        "nth(q, 0); result = nth(p, n).value;",
    ),
    (
        "void skip(inout Word w) { w += n; }",
        "Word w = Word(p); skip(w); result = w.value;",
    ),
    (
        "Word cursor; void seek() { cursor = Word(p) + n; }",
        "seek(); result = cursor.value;",
    ),
    (
        "struct Span { uint first; Words words; };",
        "Span s = Span(n, p); result = s.words.at[s.first];",
    ),
    (
        "",
        "int i = n; for (result = 0; p.at[i] > result; result = p.at[i]) { if (p.at[i] == 0) break; }",
    ),
];

/// Word 63 is the last of `a`, and word 64 the first of `b`.
fn overrun_and_twin(shader: &str) -> String {
    let overrun = format!("{}, {}", warning(), result(200));
    step(shader, &at("a", 0), 63, &result(163)) + &step(shader, &at("a", 0), 64, &overrun)
}

#[test]
fn an_overrun_into_the_neighbour_is_found_from_glslang() {
    require_addresses!();
    for build in BUILDS.map(runnable) {
        let (project, mut steps) = (Project::new(), String::new());
        for (number, (functions, body)) in GLSL_READS.iter().enumerate() {
            let shader =
                project.glsl_as(build, &format!("{number}.comp"), &kernel(functions, body));
            shader.instrument(&[]).validate();
            steps += &overrun_and_twin(shader.name());
        }
        run(&project, &steps).expect_stdout(&["it lands in buffer `b`"]);
    }
}

fn slang_kernel(functions: &str, body: &str) -> String {
    format!(
        "struct Push {{ uint* p; uint* q; int n; }};
[[vk::push_constant]] ConstantBuffer<Push> push;
[[vk::binding(0)]] RWStructuredBuffer<uint> result;
{functions}
[shader(\"compute\")] [numthreads(1, 1, 1)]
void main() {{ uint* p = push.p; uint* q = push.q; int n = push.n; {body} }}"
    )
}

#[test]
fn an_overrun_into_the_neighbour_is_found_from_slang() {
    require_addresses!();
    require!(slang());
    let reads = [
        ("", "result[0] = p[n];"),
        (
            "",
            "uint* w = p; for (int i = 0; i < n; i++) w++; result[0] = *w;",
        ),
        ("", "uint* w = n > 0 ? p + n : q; result[0] = *w;"),
        ("", "result[0] = *(uint*)(uint64_t(p) + 4 * n);"),
        (
            "uint get(uint* w) { return *w; }",
            "result[0] = get(q); result[0] = get(p + n);",
        ),
        (
            "uint* nth(uint* w, int i) { return w + i; }",
            "result[0] = *nth(p, n);",
        ),
    ];
    for debug_info in ["-g0", "-g2"] {
        let (project, mut steps) = (Project::new(), String::new());
        for (number, (functions, body)) in reads.into_iter().enumerate() {
            let source = slang_kernel(functions, body);
            let shader = project.slang_with(&[debug_info], &format!("{number}.slang"), &source);
            shader.instrument(&[]).validate();
            steps += &overrun_and_twin(shader.name());
        }
        let rebased = slang_kernel("", "result[0] = p[(int64_t(q) - int64_t(p)) / 4 + n];");
        let rebased = project.slang_with(&[debug_info], "rebased.slang", &rebased);
        run(
            &project,
            &(steps + &step(rebased.name(), &at("a", 0), 1, &result(201))),
        );
    }
}

#[test]
fn a_root_read_from_memory_is_looked_up_again_when_it_changes() {
    require_addresses!();
    let functions = "layout(buffer_reference) buffer Table { Words rows[2]; };";
    let body = "result = 0; for (int i = 0; i < 4; i++) result += Table(p).rows[i & 1].at[i == 2 ? n : 0];";
    for build in BUILDS.map(runnable) {
        let project = Project::new();
        let shader = project.glsl_as(build, "rows.comp", &kernel(functions, body));
        let overrun = format!("{}, {}", warning(), result(700));
        let steps = [
            format!("table = {{ data = [{}, {}] }}\n", at("a", 0), at("b", 0)),
            step(shader.name(), &at("table", 0), 63, &result(663)),
            step(shader.name(), &at("table", 0), 64, &overrun),
        ];
        run(&project, &steps.concat());
    }
}

#[test]
fn a_root_that_says_nothing_certain_raises_no_alarm() {
    require_addresses!();
    let read = "result = p.at[n];";
    let far = 1 << 28;
    let cases = [
        // One past the end of `a` is also the start of `b`.
        (read, at("a", 256), -1, 163),
        (read, at("short", 12), -3, 1),
        (read, at("b", -4 * far), far as i32 + 2, 202),
        (
            "result = Words(uint64_t(p) - 4096).at[n];",
            at("b", 0),
            1024,
            200,
        ),
        (
            "result = Word(uint64_t(p) + (uint64_t(q) - uint64_t(p))).value;",
            at("a", 0),
            0,
            200,
        ),
        (
            "int gap = int(uint64_t(q) - uint64_t(p)); result = p.at[gap / 4 + n];",
            at("a", 0),
            3,
            203,
        ),
        (
            "uvec2 gap = uvec2(q) - uvec2(p); result = Word(uvec2(p) + gap).value;",
            at("a", 0),
            0,
            200,
        ),
        (
            "result = Word(uint64_t(p) + uint64_t(q)).value;",
            "{ u64 = [8] }".to_owned(),
            0,
            202,
        ),
        (
            "Word w = Word(p); uvec2 v = uvec2(w); v[n] = uvec2(q)[n]; v.y = uvec2(q).y; result = Word(v).value;",
            at("a", 0),
            0,
            200,
        ),
    ];
    for build in BUILDS.map(runnable) {
        let (project, mut steps) = (Project::new(), String::new());
        for (number, (body, p, n, value)) in cases.iter().enumerate() {
            let shader = project.glsl_as(build, &format!("{number}.comp"), &kernel("", body));
            steps += &step(shader.name(), p, *n, &result(*value));
        }
        run(&project, &steps).expect_clean();
    }
}

#[test]
fn an_offset_from_the_host_can_lead_to_another_buffer() {
    require_addresses!();
    let project = Project::new();
    let functions = "layout(buffer_reference) buffer Gap { uint64_t bytes; };";
    let body = "result = Word(uint64_t(q) + Gap(p).bytes).value;";
    let shader = project.glsl("gap.comp", &kernel(functions, body));
    let steps = step(shader.name(), &at("gap", 0), 0, &result(101));
    let scenario = buffers() + "gap = { i64 = [-252] }\n" + &steps;
    project.run_scenario(&scenario).expect_clean();
}

#[test]
fn a_root_past_the_end_cannot_reach_the_gap_that_follows() {
    require_addresses!();
    let project = Project::new();
    let shader = project.glsl("end.comp", &kernel("", "result = p.at[n];"));
    let lost = format!("{}, {}", fault("is in no live buffer"), result(0));
    let steps = step(shader.name(), &at("short", 12), -1, &result(3))
        + &step(shader.name(), &at("short", 12), 0, &lost);
    run(&project, &steps).expect_stdout(&["0 bytes past the end of buffer `short`"]);
}

#[test]
fn an_integer_that_is_an_address_on_one_path_only_is_looked_up() {
    require_addresses!();
    let body = "uint64_t bits = 0; if (n > 0) bits = uint64_t(p); result = Word(bits + 4).value;";
    for build in BUILDS.map(runnable) {
        let project = Project::new();
        let shader = project.glsl_as(build, "either.comp", &kernel("", body));
        let steps = step(shader.name(), &at("a", 0), 1, &result(101))
            + &step(shader.name(), &at("a", 0), 0, &fault("null pointer"));
        run(&project, &steps);
    }
}

#[test]
fn a_base_that_the_host_offsets_into_another_buffer_still_writes() {
    require_addresses!();
    let project = Project::new();
    let shader = project.glsl("biased.comp", &kernel("", "p.at[n] = 7;"));
    let buffers = "wide = { size = 20000 }\ntarget = { size = 16 }\n";
    let written = format!("{}, {{ buffer = 'target', u32 = [7, 0] }}", warning());
    let steps = step(shader.name(), &at("target", -16384), 4096, &written);
    run(&project, &(buffers.to_owned() + &steps))
        .expect_stdout(&["of buffer `wide`", "it lands in buffer `target`"]);
}

#[test]
fn a_root_between_buffers_cannot_reach_past_one() {
    require_addresses!();
    let project = Project::new();
    let shader = project.glsl("biased.comp", &kernel("", "result = p.at[n];"));
    let (far, lost) = (
        1 << 28,
        format!("{}, {}", fault("is in no live buffer"), result(0)),
    );
    let root = at("short", -4 * i64::from(far));
    let steps = step(shader.name(), &root, far + 2, &result(3))
        + &step(shader.name(), &root, far + 3, &lost);
    run(&project, &steps).expect_finding("device-address");
}
