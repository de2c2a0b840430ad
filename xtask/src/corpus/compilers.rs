//! Has AMD's and NVIDIA's compilers take modules as they are, and then with all checks.

use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Module, pass};
use crate::compiler::{Compiler, Job};
use crate::contender::Contender;
use crate::setup::Driver;
use crate::workspace::Profile;

/// With all checks a larger module can take a compiler minutes.
const MOST_BYTES: u64 = 24 << 10;

/// Prints what happened, and returns whether each module compiled instrumented if its original did.
pub fn compile(binary: &Path, dir: &Path, modules: &[Module]) -> Result<bool> {
    let files = modules
        .iter()
        .map(|module| (module, dir.join(pass::INPUT).join(&module.name)));
    let small =
        files.filter(|(_, file)| file.metadata().is_ok_and(|file| file.len() <= MOST_BYTES));
    let jobs = Vec::from_iter(small.map(|(module, file)| Job {
        name: module.name.display().to_string(),
        files: vec![file],
        ..Job::default()
    }));
    let compilers = Driver::COMPILERS
        .map(|driver| Ok((driver, Compiler::new(driver, Profile::Debug, binary)?)));
    let compilers = compilers.into_iter().collect::<Result<Vec<_>>>()?;
    let passes = compilers.par_iter().map(|(driver, compiler)| {
        let originals = compiler.compile(Contender::NoLayer, &jobs)?;
        let taken = jobs
            .iter()
            .zip(originals)
            .filter(|(_, outcome)| outcome.is_ok());
        let taken = Vec::from_iter(taken.map(|(job, _)| job.clone()));
        ensure!(!taken.is_empty(), "{driver:?} compiled no original");
        let mut failed = 0;
        for (job, outcome) in taken
            .iter()
            .zip(compiler.compile(Contender::Ours("all"), &taken)?)
        {
            if let Err(why) = outcome {
                println!("FAILED {} on {driver:?}: {why}", job.name);
                failed += 1;
            }
        }
        println!(
            "{driver:?} compiled {} of {} originals, and {} of those with all checks",
            taken.len(),
            jobs.len(),
            taken.len() - failed
        );
        Ok(failed == 0)
    });
    Ok(passes
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .all(|passed| passed))
}
