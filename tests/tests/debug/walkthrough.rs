//! The walk-through in docs/debugging.md goes as the page says.

use spv_instrument_tests::{Project, current_tools, require};

const PAGE: &str = include_str!("../../../docs/debugging.md");

fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    let fenced = PAGE.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| Some(block.strip_prefix(language)?.trim_start()))
}

#[test]
fn the_transcripts_are_real_and_the_fix_works() {
    require!(current_tools());
    let project = Project::new();
    let shader = blocks("glsl").next().unwrap();
    project.write("scan.comp", shader);
    project.write("scan.toml", blocks("toml").next().unwrap());
    assert_eq!(blocks("console").count(), 4);
    for transcript in blocks("console") {
        let mut lines = transcript.lines();
        let args: Vec<_> = lines.next().unwrap().split(' ').skip(2).collect();
        let outcome = project.cli(&args);
        outcome
            .expect_status(1)
            .expect_stdout(&Vec::from_iter(lines));
        assert!(!outcome.stdout.contains("`scan.comp:14` was reached"));
    }
    assert!(project.read_text("scan.info").contains("DA:14,14\n"));

    project.write("scan.comp", shader.replace("id > reach", "id >= reach"));
    project.cli(&["run", "scan.toml"]).expect_status(0);
}
