//! Writes the reports of all the program's processes as one.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use spv_instrument_layer_api::{self as layer, Tally};
use spv_instrument_report::{Failure, Gap, Line, Notice};

use super::child::Ending;
use crate::flags::CoverageFlags;
use crate::report::{Fate, Report};

pub struct Collector(Mutex<Option<Open>>);

struct Open {
    report: Report,
    tally: Tally,
    layer_loaded: bool,
    /// A failure to write must not disturb the program, so it waits for the end.
    failure: Option<anyhow::Error>,
}

impl Collector {
    /// `obstacle` is why the layer may not load. It is said at once, as the program may run for long.
    pub fn new(report: Report, obstacle: Option<String>) -> Self {
        let mut open = Open {
            report,
            tally: Tally::default(),
            layer_loaded: false,
            failure: None,
        };
        if let Some(obstacle) = obstacle {
            open.write(Notice::new(obstacle).into());
        }
        Self(Mutex::new(Some(open)))
    }

    /// Says whether it printed a finding that fails the run.
    pub fn receive(&self, report: layer::Report) -> bool {
        self.lock().as_mut().is_some_and(|open| {
            open.layer_loaded = true;
            open.tally.add(&report);
            open.report.add_checks(&report.checks);
            let lines = report.lines.into_iter();
            let fails = lines.fold(false, |fails, line| open.write(line) | fails);
            open.report.add_repeats(&report.repeats);
            fails
        })
    }

    /// Writes the summary, and gives the exit status of the verdict.
    pub fn finish(
        &self,
        ending: &Ending,
        is_outlived: bool,
        coverage: &CoverageFlags,
    ) -> Result<u8> {
        let Some(mut open) = self.lock().take() else {
            return Ok(0);
        };
        if !open.layer_loaded {
            let message = "no process loaded the layer, so nothing was checked";
            open.write(Notice::of_gap(Gap::LayerNotLoaded, message).into());
        }
        if is_outlived {
            let message = "a process that the program started is still running, and what it does from now on is not in this report";
            open.write(Notice::of_gap(Gap::ChildOutlived, message).into());
        }
        let message = format!("the program {ending}");
        match ending {
            Ending::Exited(_) => {}
            Ending::Interrupted(..) => {
                _ = open.write(Notice::of_gap(Gap::Interrupted, &message).into())
            }
            Ending::Crashed(..) => open.report.crash(Failure::new(&message))?,
        }
        let mut summary = open.tally.summary().with("program_status", ending.status());
        if ending.status() != 0 {
            summary.message += &format!("\n  {message}");
        }
        open.report.add_gaps(open.tally.gaps());
        coverage.write(&open.tally.coverage)?;
        let status = open.report.finish(summary, &open.tally.coverage)?;
        open.failure.map_or(Ok(status), Err)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Open>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Open {
    /// Says whether the line fails the run.
    fn write(&mut self, line: Line) -> bool {
        match self.report.line(line.clone()) {
            Ok(Fate::Shown { fails }) => {
                self.tally.add_line(&line);
                return fails;
            }
            Ok(Fate::Repeat) => self.tally.repeats += 1,
            Ok(Fate::Suppressed) => {}
            Err(error) => self.failure = Some(error),
        }
        false
    }
}
