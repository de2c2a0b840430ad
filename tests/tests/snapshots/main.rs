//! What the instrumenter emits for a few small shaders, so that a change shows its cost in review.
//!
//! `UPDATE_SNAPSHOTS=1 cargo xtask test --test snapshots` writes them anew.

use std::{env, fs};

use spv_instrument_tests::{Build, Project, current_tools, repository, require};

fn check(name: &str, options: &[&str], suffix: &str) {
    require!(current_tools());
    let folder = repository().join("tests/data/snapshots");
    let source = fs::read_to_string(folder.join(name)).unwrap();
    let project = Project::new();
    let output = project
        .glsl_as(Build::Plain, name, &source)
        .instrument(options);
    let text = output.validate().disassemble();
    let lines = text.lines().filter(|line| !line.starts_with(';'));
    let emitted: String = lines.flat_map(|line| [line.trim(), "\n"]).collect();
    let path = folder.join(format!("{name}.{suffix}.spvasm"));
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, &emitted).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == emitted,
        "{} is out of date; set UPDATE_SNAPSHOTS and review the difference",
        path.display()
    );
}

#[test]
fn the_set_route() {
    for name in ["sum.comp", "point.vert", "pointer.comp"] {
        check(name, &[], "set");
    }
}

#[test]
fn the_address_route() {
    for name in ["sum.comp", "point.vert", "pointer.comp"] {
        check(name, &["--route=address"], "address");
    }
}
