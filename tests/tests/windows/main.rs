//! What is particular to Windows, with the archive that `cargo xtask windows` has unpacked under Wine.
//!
//! These tests change the machine's registry, so they are ignored otherwise. Under Wine every process
//! is elevated, and each project's path has a space and accents.
#![cfg(windows)]

mod examples;
mod exec;
mod registry;

use std::process::{self, Command};
use std::{env, thread};

use spv_instrument_harness::{Adapter, Ending, Settings};
use spv_instrument_tests::{Outcome, Project, this_executable};

/// Set in an application's process.
const APPLICATION: &str = "WINDOWS_TEST_APPLICATION";

/// A project in which `N.toml` has N invocations write to 4 elements.
fn kernels() -> Project {
    let project = Project::new();
    assert!(!project.dir().to_str().unwrap().is_ascii());
    let source = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] = 1; }";
    project.write("café.wgsl", source);
    for count in [4, 5] {
        let scenario = format!(
            "buffers.data.size = 16\n[[step]]\nshaders = ['café.wgsl']\n\
             bindings = [{{ binding = 0, buffer = 'data' }}]\ndispatch = [{count}]"
        );
        project.write(&format!("{count}.toml"), scenario);
    }
    project
}

/// In an application: runs a scenario with no checks of its own, on a new instance.
fn play(scenario: &str) -> Adapter {
    let (adapter, mut settings) = (Adapter::open(None).unwrap(), Settings::default());
    settings.options.checks = spv_instrument_report::Checks::NONE;
    let outcome = spv_instrument_harness::run(scenario.as_ref(), &adapter, &settings, &mut |_| {});
    assert!(outcome.ending == Ending::Finished && outcome.entries.is_empty());
    adapter
}

/// In the application's process this runs `main` and exits. In the test it gives the application's
/// command line, which asks this executable for the same test.
fn application(main: impl FnOnce()) -> Vec<String> {
    if env::var_os(APPLICATION).is_some() {
        main();
        process::exit(0);
    }
    let (program, test) = (this_executable(), thread::current());
    let words = [
        program.to_str().unwrap(),
        "--ignored",
        "--nocapture",
        "--exact",
        test.name().unwrap(),
    ];
    words.map(String::from).into()
}

fn exec(project: &Project, application: &[String]) -> Command {
    let mut command = project.command();
    command
        .env(APPLICATION, "1")
        .args(["exec", "--"])
        .args(application);
    command
}

/// The layer is registered until this is dropped.
struct Registered(Project);

impl Registered {
    fn new() -> Self {
        let project = Project::new();
        project.cli(&["register"]).expect_status(0);
        Self(project)
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        Outcome::of(self.0.command().arg("unregister"));
    }
}
