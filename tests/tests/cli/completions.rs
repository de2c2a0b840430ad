//! `completions`. The installed scripts are tried in the `install` area.

use spv_instrument_tests::{Outcome, Project};

#[test]
fn a_reader_that_left_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let project = Project::new();
    let mut command = project.command();
    Outcome::of(command.args(["completions", "bash"]).stdout(writer)).expect_status(0);
}
