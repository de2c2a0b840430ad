//! The report of `run` and `exec`, in any of its formats.

mod case;
mod flags;
mod github;
mod html;
mod junit;
mod sarif;
mod suppressions;
mod text;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
pub use case::{Case, Status};
use case::{Item, Standing};
pub use flags::ReportFlags;
use flags::Style;
use spv_instrument_harness::Entry;
use spv_instrument_report::{Coverage, Line, Notice, Summary};
use suppressions::Suppressions;

use crate::files;
use crate::flags::Format;
use crate::sink::{Sink, Stream};

pub struct Report {
    style: Style,
    /// Gets each line as it comes.
    live: Option<Sink>,
    /// Gets JUnit or SARIF at the end.
    document: Option<Sink>,
    /// Whether `live` is a stream, which drops colours that its terminal does not want.
    colour: bool,
    html: Option<PathBuf>,
    suppressions: Suppressions,
    cases: Vec<Case>,
    /// The lines that belong to no scenario.
    loose: Case,
    start: Instant,
}

impl Report {
    /// Writes words that only people need.
    pub fn say(&mut self, text: &str) -> Result<()> {
        match &mut self.live {
            Some(sink) if self.style != Style::Json => sink.print(text),
            _ => Ok(()),
        }
    }

    /// Reports a line that belongs to no scenario. Gives false if it was suppressed.
    pub fn line(&mut self, line: Line) -> Result<bool> {
        let item = self.judge(line.into(), &Case::default());
        self.write(&item, &Case::default())?;
        let counts = item.is_shown();
        if self.keeps_items() {
            self.loose.push(item);
        }
        Ok(counts)
    }

    /// Reports a scenario, and gives its status once suppressions are applied.
    pub fn case(&mut self, mut case: Case, entries: Vec<Entry>) -> Result<Status> {
        for entry in entries {
            let item = self.judge(entry, &case);
            case.push(item);
        }
        self.say(&text::status_line(&case, self.colour))?;
        case.items
            .iter()
            .try_for_each(|item| self.write(item, &case))?;
        if let (Status::Skipped(reason), Style::Json | Style::Github) = (&case.status, self.style) {
            let mut notice = Notice::new(format!("{} was skipped: {reason}", case.name));
            notice.scenario = Some(case.name.clone());
            self.write(
                &Item {
                    line: notice.into(),
                    standing: Standing::Plain,
                },
                &case,
            )?;
        }
        if let Status::Refused(failure) = &case.status {
            let item = Item {
                line: failure.clone().into(),
                standing: Standing::Plain,
            };
            Sink::stream(Stream::Stderr, Format::Text).write(&item.line)?;
            if matches!(self.style, Style::Json | Style::Github) {
                self.write(&item, &case)?;
            }
            case.items.push(item);
        }
        let status = case.status.clone();
        if self.keeps_items() {
            self.cases.push(case);
        }
        Ok(status)
    }

    pub fn finish(mut self, mut summary: Summary, coverage: &Coverage) -> Result<()> {
        for notice in self.suppressions.finish()? {
            self.line(notice.into())?;
        }
        if let suppressed @ 1.. = self.suppressions.hidden() {
            summary.message += &format!("; {suppressed} suppressed");
            summary = summary.with("suppressed", suppressed);
        }
        // A program under the layer is one test. Notices beside scenarios are none.
        let tests = self.cases.len().max(1);
        if self.cases.is_empty() || !self.loose.items.is_empty() {
            self.loose.time = self.start.elapsed();
            self.cases.push(self.loose);
        }
        if let Some(sink) = &mut self.document {
            sink.print(&if self.style == Style::Junit {
                junit::document(&self.cases[..tests])?
            } else {
                sarif::document(&self.cases)
            })?;
        }
        if let Some(path) = &self.html {
            files::write_all(&[(path, html::page(&self.cases, &summary, coverage).as_bytes())])?;
        }
        self.live
            .map_or(Ok(()), |mut sink| sink.write(&summary.into()))
    }

    fn keeps_items(&self) -> bool {
        self.document.is_some() || self.html.is_some()
    }

    fn judge(&mut self, entry: Entry, case: &Case) -> Item {
        let standing = match &entry.line {
            _ if entry.expected => Standing::Expected,
            Line::Finding(finding) => self
                .suppressions
                .reason(finding, case)
                .map_or(Standing::Plain, Standing::Suppressed),
            _ => Standing::Plain,
        };
        Item {
            line: entry.line,
            standing,
        }
    }

    fn write(&mut self, item: &Item, case: &Case) -> Result<()> {
        let Some(sink) = self.live.as_mut().filter(|_| item.is_shown()) else {
            return Ok(());
        };
        match self.style {
            Style::Github => {
                github::annotation(item, case).map_or(Ok(()), |annotation| sink.print(&annotation))
            }
            Style::Json if item.standing == Standing::Expected => {
                let mut json = serde_json::to_value(&item.line)?;
                json["expected"] = true.into();
                sink.print(&json.to_string())
            }
            Style::Json => sink.write(&item.line),
            _ => sink.write(&text::annotated(item)),
        }
    }
}
