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
    tally: Tally,
}

impl Output {
    pub fn open(settings: &Settings, complaints: &mut Vec<Notice>) -> Self {
        let mut complain = |message| complaints.push(Notice::new(message));
        let relay = env::var(relay::VARIABLE).ok().and_then(|address| {
            let client = relay::Client::connect(&address);
            client
                .map_err(|error| complain(format!("cannot reach `exec`: {error}")))
                .ok()
        });
        let file = settings.output.as_ref().and_then(|path| {
            let cannot = |error| format!("{}: cannot write: {error}", path.display());
            open_file(path)
                .map_err(|error| complain(cannot(error)))
                .ok()
        });
        Self {
            relay,
            file,
            json: settings.json,
            tally: Tally::default(),
        }
    }

    /// `unheard` tells the lines that no messenger will get.
    pub fn write(&mut self, report: &Report, unheard: impl Fn(&Line) -> bool) {
        // A process can outlive `exec`.
        self.relay.take_if(|relay| relay.send(report).is_err());
        self.tally.add_counts(report.counts);
        for line in &report.lines {
            self.tally.add_line(line);
            self.write_line(line, unheard(line));
        }
    }

    pub fn write_summary(&mut self) {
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
