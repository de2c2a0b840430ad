//! The fuzz targets, on seeded mutants of real inputs.

use std::fs;
use std::panic::catch_unwind;
use std::path::PathBuf;

use fastrand::Rng;
use spv_instrument_tests::{Build, Project, repository};

use crate::{mutate, targets};

type Target = fn(&[u8]) -> bool;

fn files(folder: &str, suffix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join(folder)).unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.to_string_lossy().ends_with(suffix));
    files.sort();
    assert!(!files.is_empty(), "{folder} has no *{suffix}");
    files
}

fn seeds(folder: &str, suffix: &str) -> Vec<Vec<u8>> {
    files(folder, suffix)
        .iter()
        .map(|file| fs::read(file).unwrap())
        .collect()
}

/// Runs `target` on `count` mutants of each seed. The seeds and some mutants must be accepted, or
/// nothing past the parser would be tested.
fn check(target: Target, mutate: fn(&[u8], &mut Rng) -> Vec<u8>, seeds: &[Vec<u8>], count: u64) {
    for (index, seed) in seeds.iter().enumerate() {
        assert!(target(seed), "seed {index} is refused");
        let accepted = (0..count).filter(|&number| {
            let mutant = mutate(seed, &mut Rng::with_seed(number));
            catch_unwind(|| target(&mutant)).unwrap_or_else(|_| {
                let saved = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
                    .join(format!("mutant-{index}-{number}"));
                fs::write(&saved, &mutant).unwrap();
                panic!("a mutant failed; it is saved as {}", saved.display());
            })
        });
        assert!(
            accepted.count() as u64 > count / 20,
            "few mutants of seed {index} are accepted"
        );
    }
}

#[test]
fn modules() {
    let project = Project::new();
    let source = fs::read_to_string(repository().join("tests/data/format-1/faults.comp")).unwrap();
    let mut modules = seeds("fuzz/seeds/module", ".spv");
    modules.push(
        project
            .glsl_as(Build::Optimised, "faults.comp", &source)
            .bytes(),
    );
    check(targets::module, mutate::module, &modules, 100);
}

#[test]
fn results() {
    check(
        targets::results,
        mutate::results,
        &seeds("tests/data/format-1", ".bin"),
        400,
    );
}

#[test]
fn manifests() {
    check(
        targets::manifest,
        mutate::text,
        &seeds("tests/data/format-1", ".spv.json"),
        300,
    );
}

#[test]
fn printf_formats() {
    check(
        targets::printf,
        mutate::text,
        &seeds("fuzz/seeds/printf", ""),
        150,
    );
}

#[test]
fn scenarios() {
    check(
        targets::scenario,
        mutate::text,
        &seeds("fuzz/seeds/scenario", ".toml"),
        1000,
    );
}
