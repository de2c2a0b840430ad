//! The other tests' applications on a driver that compiles and records but runs nothing.
//!
//! An application goes as far as its first look at a result. Until then the Khronos layer must have
//! nothing to say, and neither the driver nor this layer may crash.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

use spv_instrument_tests::Outcome;

use crate::support::{RECORD_ONLY, RECORDED, launcher};

/// These crash, hang or fail calls on purpose, need results, or start their application themselves.
const LEFT_OUT: [&str; 13] = [
    "captures::the_commands_of_scenarios",
    "coverage_of_commands::",
    "descriptor_model::",
    "endings::",
    "exec::",
    "faults::",
    "panics::",
    "readback::",
    "recorded::",
    "reports::",
    "scale::",
    "scenarios::",
    "verdicts::a_child",
];
const LEAST_RECORDED: usize = 40;

#[test]
#[ignore = "`cargo xtask test --driver radv` runs it, and so does nvk"]
fn the_applications_are_recorded_validly() {
    let this = env::current_exe().unwrap();
    let list = Outcome::of(Command::new(&this).args(["--list", "--format=terse"])).stdout;
    let tests = list.lines().filter_map(|line| line.strip_suffix(": test"));
    let tests =
        Vec::from_iter(tests.filter(|test| !LEFT_OUT.iter().any(|area| test.starts_with(area))));
    let recorded = AtomicUsize::new(0);
    let record = |test: &&str| {
        let words = launcher();
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .arg(&this)
            .args(["--exact", test, "--nocapture"]);
        let outcome = Outcome::of(
            command
                .env(RECORD_ONLY, "1")
                .env_remove("SPV_INSTRUMENT_TEST_SKIPS"),
        );
        recorded.fetch_add(usize::from(outcome.stdout.contains(RECORDED)), Relaxed);
        (outcome.status != Some(0)).then(|| format!("{test}: {outcome}"))
    };
    let failures: Vec<_> = thread::scope(|scope| {
        let halves = tests.chunks(tests.len().div_ceil(2));
        let threads = Vec::from_iter(
            halves.map(|half| scope.spawn(|| Vec::from_iter(half.iter().filter_map(record)))),
        );
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    eprintln!("{recorded:?} of {} were recorded", tests.len());
    assert!(recorded.into_inner() >= LEAST_RECORDED);
}
