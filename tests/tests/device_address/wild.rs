//! Pointers that would crash the process. lavapipe runs a load through a uniform address even when
//! no invocation is active, so a branch around the load does not make it safe.

use spv_instrument_tests::{Build, Project};

use crate::{at, kernel, require_addresses, result, run, step};

/// Debug info changes nothing that the driver sees.
const BUILDS: [Build; 2] = [Build::Plain, Build::Optimised];

const FOUND: &str = "{ check = 'device-address' }";

/// `spread` keeps a pointer's value, but the driver cannot tell that all invocations have the same.
const FUNCTIONS: &str = "layout(local_size_x = 16) in;
#define spread(P) Node(uint64_t(P) + gl_LocalInvocationIndex / 16 * 8 + gl_GlobalInvocationID.y * 8)";

const STARTS: [&str; 2] = ["Node(p)", "spread(p)"];

#[test]
fn null_and_wild_pointers_read_zero() {
    require_addresses!();
    let bodies = [
        "result = node.value;",
        "result = node.next.next.value;",
        "uint sum = 0; for (int i = 0; i < n; i++) sum += Words(node).at[i]; result = sum;",
        "uint sum = 0; for (int i = 0; i < n; i++) { sum += node.value; node = node.next; } result = sum;",
        "node.value = 1; result = atomicAdd(node.value, 1);",
    ];
    let expect = format!("{FOUND}, {}", result(0));
    for build in BUILDS {
        let (project, mut steps) = (Project::new(), String::new());
        let programs = STARTS
            .iter()
            .flat_map(|start| bodies.map(|body| format!("Node node = {start}; {body}")));
        for (number, body) in programs.enumerate() {
            let shader =
                project.glsl_as(build, &format!("{number}.comp"), &kernel(FUNCTIONS, &body));
            for address in [0u64, 0x7123_4567_8900] {
                steps += &step(
                    shader.name(),
                    &format!("{{ u64 = [{address}] }}"),
                    3,
                    &expect,
                );
            }
        }
        run(&project, &steps);
    }
}

#[test]
fn a_list_is_walked_to_its_end_or_to_its_broken_link() {
    require_addresses!();
    let node = |name: &str, next: &str, value: u32| {
        format!("{name} = {{ data = [{next}, {{ u32 = [{value}] }}] }}\n")
    };
    let nodes = [
        node("last", "{ u64 = [0] }", 1),
        node("second", &at("last", 0), 20),
        node("first", &at("second", 0), 300),
        node("broken", "{ u64 = [0x712345678900] }", 4000),
    ];
    let walks = [
        "for (; uint64_t(node) != 0; node = node.next) sum += node.value;",
        "for (int i = 0; i < n; i++) { if (uint64_t(node) == 0) break; sum += node.value; node = node.next; }",
    ];
    for build in BUILDS {
        let (project, mut steps) = (Project::new(), nodes.concat());
        let programs = STARTS.iter().flat_map(|start| {
            walks.map(|walk| format!("Node node = {start}; uint sum = 0; {walk} result = sum;"))
        });
        for (number, body) in programs.enumerate() {
            let shader =
                project.glsl_as(build, &format!("{number}.comp"), &kernel(FUNCTIONS, &body));
            steps += &step(shader.name(), &at("first", 0), 9, &result(321));
            steps += &step(
                shader.name(),
                &at("broken", 0),
                9,
                &format!("{FOUND}, {}", result(4000)),
            );
        }
        run(&project, &steps);
    }
}

#[test]
fn a_pointer_that_another_check_made_null_is_harmless() {
    require_addresses!();
    let source = kernel(
        "layout(binding = 1) buffer Table { Words rows[]; };",
        "uint sum = 0; for (int i = 0; i < n; i++) sum += rows[i].at[0]; result = sum;",
    );
    for build in BUILDS {
        let project = Project::new();
        let shader = project.glsl_as(build, "rows.comp", &source);
        let overrun = format!("{{ check = 'buffer-bounds' }}, {}", result(300));
        let steps = step(shader.name(), &at("a", 0), 2, &result(300))
            + &step(shader.name(), &at("a", 0), 3, &overrun);
        let steps = steps.replace(
            "bindings = [",
            "bindings = [{ binding = 1, buffer = 'table' }, ",
        );
        let table = format!("table = {{ data = [{}, {}] }}\n", at("a", 0), at("b", 0));
        run(&project, &(table + &steps)).expect_finding("buffer-bounds");
    }
}
