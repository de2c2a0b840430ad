//! Accesses through one root that share a closer look, and loops that are tested once.

use spv_instrument_tests::Project;

use crate::{BUILDS, at, fault, kernel, require_addresses, result, run, runnable, step, warning};

#[test]
fn each_access_of_a_long_run_is_judged_for_itself() {
    require_addresses!();
    let reads =
        |root: &str| String::from_iter((0..40).map(|k| format!("sum += {root}.at[n + {k}];")));
    let bodies = [
        format!("uint sum = 0; {} result = sum;", reads("p")),
        format!(
            "uint sum = 0; Words own = n < 999 ? p : q; {} result = sum;",
            reads("own")
        ),
        "uint sum = 0; for (int k = 0; k < 40; k++) sum += p.at[n + k]; result = sum;".to_owned(),
    ];
    let sum = |range: std::ops::Range<u32>| range.sum::<u32>();
    for (build, body) in BUILDS
        .into_iter()
        .zip(&bodies)
        .chain(BUILDS.into_iter().rev().zip(&bodies))
    {
        let project = Project::new();
        let shader = project.glsl_as(runnable(build), "k.comp", &kernel("", body));
        shader.instrument(&["--route=address"]).validate();
        let steps = [
            (at("a", 0), 24, result(sum(124..164))),
            // The last lands in `b`, and is carried out.
            (
                at("a", 0),
                25,
                format!("{}, {}", warning(), result(sum(125..164) + 200)),
            ),
            (
                at("b", 4),
                -3,
                format!("{}, {}", warning(), result(162 + 163 + sum(200..238))),
            ),
            (
                "{ u64 = 0 }".to_owned(),
                7,
                format!(
                    "{}, {}",
                    fault("at[7] goes through a null pointer"),
                    result(0)
                ),
            ),
        ];
        run(
            &project,
            &String::from_iter(
                steps
                    .iter()
                    .map(|(p, n, expect)| step(shader.name(), p, *n, expect)),
            ),
        );
    }
}

#[test]
fn a_run_ends_where_its_pointer_or_an_index_changes() {
    require_addresses!();
    let body = "Words own = p; int i = n;
        uint sum = own.at[i] + own.at[i + 1] + own.at[i + 2];
        own = q; sum += own.at[i] + own.at[1] + own.at[2];
        i = int(own.at[0]) - 200 + 20 * n; sum += own.at[i] + own.at[i + 1] + own.at[i + 2];
        own.at[3] = 1; own.at[4] = 2; own.at[i] = 3;
        result = sum;";
    for build in BUILDS.map(runnable) {
        let project = Project::new();
        let shader = project.glsl_as(build, "k.comp", &kernel("", body));
        let stored =
            "{ buffer = 'b', offset = 12, u32 = [1, 2] }, { buffer = 'b', offset = 80, u32 = [3] }";
        let steps = step(
            shader.name(),
            &at("a", 0),
            1,
            &format!("{}, {stored}", result(306 + 604 + 663)),
        ) + &step(shader.name(), &at("a", 0), 1 << 20, &fault("at[1048576]"));
        run(&project, &steps);
    }
}

#[test]
fn a_module_that_was_instrumented_for_the_set_route_is_checked_too() {
    require_addresses!();
    let project = Project::new();
    let body = "result = p.at[n] + p.at[n + 1] + p.at[n + 2];";
    let shader = project
        .glsl("k.comp", &kernel("", body))
        .instrument(&["--set=1"]);
    let steps = step(shader.name(), &at("short", 0), 0, &result(6))
        + &step(
            shader.name(),
            &at("short", 0),
            1,
            &format!("{}, {}", fault("at[3] is out of the bounds"), result(5)),
        );
    run(&project, &steps);
}
