//! The buffer format from both sides, with no device.
#![allow(clippy::unwrap_used, clippy::panic)]

mod fetch_limits;
mod results;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
