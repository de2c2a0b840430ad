//! `selftest`.

use spv_instrument_tests::{DriverBug, Outcome, Project, extension, free_of};

#[test]
fn every_row_works_or_says_what_the_device_lacks() {
    let project = Project::new();
    let mut command = project.command();
    // Neither a compiler nor the user's settings may matter.
    command
        .args(["selftest", "--format=json"])
        .env("PATH", "")
        .env("VK_SPV_INSTRUMENT_ONLY", "nothing");
    let outcome = Outcome::of(&mut command);
    let (failing, rows): (Vec<_>, Vec<_>) = outcome
        .of_kind("row")
        .into_iter()
        .partition(|row| row["status"] == "fails");
    // A driver's crash fails its own row and no other.
    let crashing = Vec::from_iter(
        free_of(DriverBug::UntakenDescriptor)
            .is_err()
            .then_some("descriptor"),
    );
    assert_eq!(
        Vec::from_iter(failing.iter().map(|row| &row["check"])),
        crashing,
        "{outcome}"
    );
    outcome.expect_status(crashing.len() as i32);
    let (works, others): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row["status"] == "works");
    assert!(works.len() >= 30, "{outcome}");
    for row in &others {
        assert!(
            row["status"] == "unsupported"
                && row["reason"]
                    .as_str()
                    .is_some_and(|reason| !reason.is_empty()),
            "{row}"
        );
    }
    assert_eq!(
        others.is_empty(),
        extension("VK_KHR_ray_tracing_pipeline").is_ok(),
        "{outcome}"
    );
    assert!(outcome.of_kind("device")[0]["driver"].is_string());
    assert_eq!(outcome.of_kind("summary")[0]["works"], works.len());
}

#[test]
fn a_layer_that_does_nothing_fails_its_own_rows_only() {
    let project = Project::new();
    let outcome = Outcome::of(
        project
            .command()
            .arg("selftest")
            .env("VK_LOADER_LAYERS_DISABLE", "*SPV_instrument*"),
    );
    let rows = |route| {
        outcome
            .stdout
            .lines()
            .filter(move |row| row.contains(route))
    };
    outcome.expect_status(1).expect_stdout(&["verdict: failed"]);
    assert!(
        rows(" address  ").all(|row| !row.ends_with("works")),
        "{outcome}"
    );
    assert!(
        rows(" set  ").all(|row| !row.contains("FAILS")),
        "{outcome}"
    );
}

#[test]
fn an_unknown_device_is_refused() {
    Project::new()
        .cli(&["selftest", "--device=abacus"])
        .expect_refusal(&["abacus"]);
}
