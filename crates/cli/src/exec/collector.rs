//! Writes the reports of all the program's processes as one.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use spv_instrument_layer_api::{self as layer, Tally};
use spv_instrument_report::{Line, Notice};

use crate::flags::CoverageFlags;
use crate::report::Report;

pub struct Collector(Mutex<Option<Open>>);

struct Open {
    report: Report,
    tally: Tally,
    layer_loaded: bool,
    /// A failure to write must not disturb the program, so it waits for the end.
    failure: Option<anyhow::Error>,
}

impl Collector {
    pub fn new(report: Report) -> Self {
        Self(Mutex::new(Some(Open {
            report,
            tally: Tally::default(),
            layer_loaded: false,
            failure: None,
        })))
    }

    /// Says whether it printed an error.
    pub fn receive(&self, report: layer::Report) -> bool {
        self.lock().as_mut().is_some_and(|open| {
            let errors = open.tally.errors;
            open.layer_loaded = true;
            open.tally.add(&report);
            report.lines.iter().for_each(|line| open.write(line));
            open.tally.errors > errors
        })
    }

    /// Writes the summary, and says whether an error was found.
    pub fn finish(&self, coverage: &CoverageFlags) -> Result<bool> {
        let Some(mut open) = self.lock().take() else {
            return Ok(false);
        };
        if !open.layer_loaded {
            let notice = "no process loaded the layer, so nothing was checked: the program did not \
                          use Vulkan, dropped its environment, or has another word size";
            open.write(&Notice::new(notice).into());
        }
        coverage.write(&open.tally.coverage)?;
        open.report
            .finish(open.tally.summary(), &open.tally.coverage)?;
        open.failure.map_or(Ok(open.tally.errors > 0), Err)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Open>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Open {
    fn write(&mut self, line: &Line) {
        match self.report.line(line.clone()) {
            Ok(true) => self.tally.add_line(line),
            Ok(false) => {}
            Err(error) => self.failure = Some(error),
        }
    }
}
