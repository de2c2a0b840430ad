//! The report as text or JSON: for `exec` where there is one, else for a file and standard error.

use std::{
    env,
    fs::{File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
};

use spv_instrument_layer_api::{Report, Sites, Tally, Work, relay, user_file};
use spv_instrument_report::{Gaps, Line, Notice, Verdict};

use crate::settings::Settings;

pub struct Output {
    relay: Option<relay::Client>,
    file: Option<File>,
    json: bool,
    coverage_file: Option<PathBuf>,
    tally: Tally,
    sites: Sites,
    /// The executions whose results are still to be read. One thread can read what another has
    /// yet to count, so this can be negative for a moment.
    unread: i64,
    work: Work,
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
            sites: Sites::default(),
            unread: 0,
            work: Work::Read,
        }
    }

    pub const fn is_relayed(&self) -> bool {
        self.relay.is_some()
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
            let is_repeat = matches!(line, Line::Finding(finding) if self.sites.add(finding));
            if is_repeat && !self.json {
                self.tally.repeats += 1;
            } else {
                self.tally.add_line(line);
                self.write_line(line, unheard(line));
            }
        }
        self.sites.add_repeats(&report.repeats);
        relayed.unwrap_or(self.tally.errors > errors)
    }

    /// Counts executions that start or, if negative, that were read. `exec` hears only of changes.
    pub fn add_work(&mut self, executions: i64, mut gaps: Gaps) {
        self.unread += executions;
        if !gaps.is_empty() {
            gaps = &gaps - &self.tally.gaps();
        }
        let work = match &self.work {
            _ if self.unread <= 0 => Work::Read,
            Work::Stalled(_) if executions >= 0 => self.work.clone(),
            _ => Work::Pending,
        };
        self.change_work(work, gaps);
    }

    pub fn stall(&mut self, submission: String) {
        if self.unread > 0 {
            self.change_work(Work::Stalled(submission), Gaps::new());
        }
    }

    fn change_work(&mut self, work: Work, gaps: Gaps) {
        if work != self.work || !gaps.is_empty() {
            self.work.clone_from(&work);
            let report = Report {
                work: Some(work),
                gaps,
                ..Report::default()
            };
            self.write(&report, |_| true);
        }
    }

    /// Writes a line to standard error, unless `exec` has printed it.
    pub fn print(&self, line: &Line) {
        if self.relay.is_none() {
            // There is nowhere left to report a closed standard error.
            let _ = anstream::stderr().write_all(self.render(line, true).as_bytes());
        }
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
        if let Some(line) = self.work.final_notice().map(Line::from) {
            self.tally.add_line(&line);
            self.write_line(&line, true);
        }
        let gaps = self.tally.gaps();
        let verdict = Verdict::of(self.tally.errors > 0, &gaps);
        let summary = self.sites.summarise(self.tally.summary());
        self.write_line(&summary.conclude(verdict, &gaps).into(), true);
    }

    fn write_line(&self, line: &Line, unheard: bool) {
        // One write for each line keeps those of several processes apart.
        let filed = self
            .file
            .as_ref()
            .map(|mut file| file.write_all(self.render(line, false).as_bytes()));
        if unheard || matches!(filed, Some(Err(_))) {
            self.print(line);
        }
    }

    fn render(&self, line: &Line, colour: bool) -> String {
        let text = if self.json {
            line.to_json()
        } else {
            line.to_text(colour)
        };
        let end = if text.contains('\n') { "\n\n" } else { "\n" };
        text + end
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Notice {
    Notice::new(format!("{}: cannot write: {error}", path.display()))
}

/// Other processes may share the file, at once or in turn, so it is only ever added to.
fn open_file(path: &Path) -> io::Result<File> {
    if let Some(what) = user_file(path) {
        return Err(io::Error::other(format!("it is {what}")));
    }
    OpenOptions::new().create(true).append(true).open(path)
}
