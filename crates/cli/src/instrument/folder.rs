//! Instruments every module under a folder, in parallel.

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use spv_instrument_core::Options;
use spv_instrument_report::{Manifest, Pending};
use walkdir::{DirEntry, WalkDir};

use super::Job;
use super::summary::Summary;
use crate::files::same_file;
use crate::{STATUS_REFUSED, files, print_error};

/// One bad module is reported and does not stop the rest.
pub fn run(input: &Path, output: &Path, options: &Options) -> Result<ExitCode> {
    ensure!(
        !files::is_standard_stream(output) && (output.is_dir() || !output.exists()),
        "{}: OUT must be a folder, since IN is one",
        output.display()
    );
    let jobs = find_jobs(input, output);
    ensure!(
        !jobs.is_empty(),
        "{}: there is no .spv file in this folder",
        input.display()
    );
    files::create_folder(output)?;

    // indicatif draws only on a terminal.
    let style = ProgressStyle::with_template("instrumenting [{bar:30}] {pos}/{len}")?;
    let progress = ProgressBar::new(jobs.len() as u64).with_style(style.progress_chars("=> "));
    let pending = Mutex::new(Pending::new(&options.breakpoints));
    let pending = || pending.lock().unwrap_or_else(PoisonError::into_inner);
    let resolve = |manifest: &Manifest| {
        pending().resolve(manifest);
        Ok(())
    };
    let summary = (jobs.into_par_iter())
        .map(|job| {
            let summary = job.and_then(|job| {
                files::create_folder(job.output.parent().unwrap_or(output))?;
                Ok(Summary::of(&job, &job.run(options, resolve)?))
            });
            progress.inc(1);
            summary.unwrap_or_else(Summary::refused)
        })
        .reduce(Summary::default, Summary::merge);
    progress.finish_and_clear();

    summary.refusals().iter().for_each(print_error);
    summary.print_folder(output, options.checks)?;
    let pending = pending();
    ensure!(pending.is_empty(), "{}: {pending}", input.display());
    Ok(ExitCode::from(if summary.refusals().is_empty() {
        0
    } else {
        STATUS_REFUSED
    }))
}

/// A job for each .spv file in name order, and an error for each place that could hide one.
fn find_jobs(input: &Path, output: &Path) -> Vec<Result<Job>> {
    let is_module = |path: &Path| {
        path.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("spv"))
    };
    // An earlier run's OUT may lie inside IN.
    let is_output = |entry: &DirEntry| {
        entry.depth() > 0 && entry.file_type().is_dir() && same_file(entry.path(), output)
    };
    let walk = WalkDir::new(input)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let job = |entry: walkdir::Result<DirEntry>| match entry {
        Ok(entry) if entry.file_type().is_file() && is_module(entry.path()) => {
            let output = output.join(entry.path().strip_prefix(input).ok()?);
            Some(Ok(Job::new(entry.into_path(), output)))
        }
        Ok(_) => None,
        Err(error) => {
            // A link back up the tree has no I/O error, and leads to nothing new.
            let (path, cause) = (error.path().unwrap_or(input), error.io_error()?);
            let matters = is_module(path) || path.is_dir();
            matters.then(|| Err(anyhow!("{}: cannot read: {cause}", path.display())))
        }
    };
    walk.filter_entry(|entry| !is_output(entry))
        .filter_map(job)
        .collect()
}
