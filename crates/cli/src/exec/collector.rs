//! Writes the reports of all the program's processes as one.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use spv_instrument_layer_api::{Report, Tally};
use spv_instrument_report::{Line, Notice};

use crate::sink::Sink;

pub struct Collector(Mutex<Option<Open>>);

struct Open {
    sink: Sink,
    tally: Tally,
    layer_loaded: bool,
    /// A failure to write must not disturb the program, so it waits for the end.
    written: Result<()>,
}

impl Collector {
    pub fn new(sink: Sink) -> Self {
        Self(Mutex::new(Some(Open {
            sink,
            tally: Tally::default(),
            layer_loaded: false,
            written: Ok(()),
        })))
    }

    pub fn receive(&self, report: Report) {
        if let Some(open) = &mut *self.lock() {
            open.layer_loaded = true;
            open.tally.add_counts(report.counts);
            report.lines.iter().for_each(|line| open.write(line));
        }
    }

    /// Writes the summary, and says whether an error was found.
    pub fn finish(&self) -> Result<bool> {
        let Some(mut open) = self.lock().take() else {
            return Ok(false);
        };
        if !open.layer_loaded {
            let notice = "no process loaded the layer, so nothing was checked: the program did not \
                          use Vulkan, dropped its environment, or has another word size";
            open.write(&Notice::new(notice).into());
        }
        open.write(&open.tally.summary().into());
        open.written.map(|()| open.tally.errors > 0)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Open>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Open {
    fn write(&mut self, line: &Line) {
        self.tally.add_line(line);
        if self.written.is_ok() {
            self.written = self.sink.write(line);
        }
    }
}
