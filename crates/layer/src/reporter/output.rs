//! The report as text or JSON: for `exec` where there is one, else for a file and standard error.

use std::{
    env,
    fs::{File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use spv_instrument_layer_api::{Report, Tally, relay};
use spv_instrument_report::{Line, Notice};

use crate::settings::Settings;

pub struct Output {
    relay: Option<relay::Client>,
    file: Option<File>,
    json: bool,
    coverage_file: Option<PathBuf>,
    tally: Tally,
}

impl Output {
    pub fn open(settings: &Settings, complaints: &mut Vec<Notice>) -> Self {
        let relay = env::var(relay::VARIABLE).ok().and_then(|address| {
            let client = relay::Client::connect(&address);
            client
                .map_err(|error| {
                    complaints.push(Notice::new(format!("cannot reach `exec`: {error}")))
                })
                .ok()
        });
        let file = settings.output.as_ref().and_then(|path| {
            open_file(path)
                .map_err(|error| complaints.push(cannot_write(path, &error)))
                .ok()
        });
        Self {
            relay,
            file,
            json: settings.json,
            coverage_file: settings.coverage.clone(),
            tally: Tally::default(),
        }
    }

    /// `unheard` tells the lines that no messenger will get. Says whether there was an error that
    /// `exec` did not suppress.
    pub fn write(&mut self, report: &Report, unheard: impl Fn(&Line) -> bool) -> bool {
        let relayed = self
            .relay
            .as_mut()
            .and_then(|relay| relay.send(report).ok());
        // A process can outlive `exec`.
        self.relay.take_if(|_| relayed.is_none());
        let errors = self.tally.errors;
        self.tally.add(report);
        for line in &report.lines {
            self.tally.add_line(line);
            self.write_line(line, unheard(line));
        }
        relayed.unwrap_or(self.tally.errors > errors)
    }

    pub fn write_summary(&mut self) {
        if let Some(path) = self.coverage_file.as_ref().filter(|_| self.relay.is_none()) {
            // An lcov file may give one source file several times, as several instances would.
            let lcov = self.tally.coverage.to_lcov();
            if let Err(error) = open_file(path).and_then(|mut file| file.write_all(lcov.as_bytes()))
            {
                self.write_line(&cannot_write(path, &error).into(), true);
            }
        }
        self.write_line(&self.tally.summary().into(), true);
    }

    fn write_line(&mut self, line: &Line, unheard: bool) {
        let render = |colour| {
            let text = if self.json {
                line.to_json()
            } else {
                line.to_text(colour)
            };
            let end = if text.contains('\n') { "\n\n" } else { "\n" };
            text + end
        };
        // One write for each line keeps those of several processes apart.
        let filed = self
            .file
            .as_ref()
            .map(|mut file| file.write_all(render(false).as_bytes()));
        if self.relay.is_none() && (unheard || matches!(filed, Some(Err(_)))) {
            // There is nowhere left to report a closed standard error.
            let _ = anstream::stderr().write_all(render(true).as_bytes());
        }
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Notice {
    Notice::new(format!("{}: cannot write: {error}", path.display()))
}

/// The first instance of a process empties the file, and later ones add to it.
fn open_file(path: &Path) -> io::Result<File> {
    static EMPTIED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut emptied = EMPTIED.lock();
    if !emptied.iter().any(|known| known == path) {
        File::create(path)?;
        emptied.push(path.to_owned());
    }
    OpenOptions::new().create(true).append(true).open(path)
}
