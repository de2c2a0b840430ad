//! Shares scenarios out among workers, and hands their outcomes back in the files' order.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use spv_instrument_harness::{Ending, Outcome};

use super::worker::{Attempt, Worker};

/// Runs `files` on `first` and as many more workers as make `jobs`.
pub fn run(
    files: &[PathBuf],
    first: Worker,
    jobs: usize,
    mut finished: impl FnMut(&Path, Outcome, Duration) -> Result<()>,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let mut first = Some(first);
        for _ in 0..jobs.min(files.len()) {
            let (sender, next, mut worker) = (sender.clone(), &next, first.take());
            scope.spawn(move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(file) = files.get(index) else { break };
                    if sender.send((index, run_one(&mut worker, file))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        let (mut waiting, mut due) = (BTreeMap::new(), 0);
        for (index, result) in results {
            waiting.insert(index, result?);
            while let Some((outcome, time)) = waiting.remove(&due) {
                finished(&files[due], outcome, time)?;
                due += 1;
            }
        }
        Ok(())
    })
}

fn run_one(slot: &mut Option<Worker>, file: &Path) -> Result<(Outcome, Duration)> {
    let mut run = |attempt| {
        let mut worker = slot.take().map_or_else(Worker::start, Ok)?;
        let start = Instant::now();
        let outcome = worker.run(file, attempt);
        *slot = (outcome.ending != Ending::Broken).then_some(worker);
        anyhow::Ok((outcome, start.elapsed()))
    };
    let (mut outcome, mut time) = run(Attempt::First)?;
    if outcome.hung_step.is_some() {
        let (eager, more) = run(Attempt::AfterHang)?;
        outcome.add_findings_before_hang(eager);
        time += more;
    }
    Ok((outcome, time))
}
