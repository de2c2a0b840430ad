//! The report of `run`, `exec` and `decode`, in any of its formats.

mod case;
mod findings;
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
use findings::Findings;
pub use flags::ReportFlags;
use flags::Style;
use spv_instrument_harness::Entry;
use spv_instrument_layer_api::{SiteKey, Sites};
use spv_instrument_report::{Check, Coverage, Failure, Gap, Gaps, Line, Notice, Summary, Verdict};
use suppressions::Suppressions;

use crate::files;
use crate::flags::{Format, VerdictFlags};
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
    verdict: VerdictFlags,
    findings: Findings,
    cases: Vec<Case>,
    /// The lines that belong to no scenario.
    loose: Case,
    start: Instant,
}

/// What became of a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Suppressed,
    /// Only counted, as people have been shown its site.
    Repeat,
    Shown {
        fails: bool,
    },
}

/// What JUnit, SARIF and HTML say of the run as a whole.
struct Conclusion<'a> {
    verdict: Verdict,
    gaps: &'a Gaps,
    /// Whether the run is incomplete, and that is not allowed.
    is_unchecked: bool,
    sites: &'a Sites,
}

impl Conclusion<'_> {
    fn explanation(&self) -> String {
        let lines: Vec<_> = self.gaps.iter().map(|gap| gap.explanation()).collect();
        lines.join("\n")
    }
}

impl Report {
    /// Writes words that only people need.
    pub fn say(&mut self, text: &str) -> Result<()> {
        match &mut self.live {
            Some(sink) if self.style != Style::Json => sink.print(text),
            _ => Ok(()),
        }
    }

    /// Reports a line that belongs to no scenario.
    pub fn line(&mut self, line: Line) -> Result<Fate> {
        let mut loose = std::mem::take(&mut self.loose);
        let item = self.judge(line.into(), &mut loose);
        let fate = self.add(item, &mut loose);
        self.loose = loose;
        fate
    }

    /// Reports that the program crashed.
    pub fn crash(&mut self, failure: Failure) -> Result<()> {
        self.loose.status = Status::Crashed(failure.message.clone());
        self.line(failure.into()).map(drop)
    }

    /// Fails the run for a reason that the caller gives after the report.
    pub const fn fail(&mut self) {
        self.findings.has_failed = true;
    }

    pub fn add_gaps(&mut self, gaps: impl IntoIterator<Item = Gap>) {
        self.findings.gaps.extend(gaps);
    }

    /// Notes checks that were on, and whose suppressions so had their chance.
    pub fn add_checks(&mut self, checks: &[Check]) {
        self.suppressions.add_checks(checks);
    }

    /// Counts findings that the layer held back.
    pub fn add_repeats(&mut self, repeats: &[(SiteKey, u64)]) {
        self.findings.sites.add_repeats(repeats);
    }

    /// The verdict, were the run to end now.
    pub fn verdict(&self) -> Verdict {
        self.findings.verdict()
    }

    /// Reports a scenario, and gives its status once suppressions are applied.
    pub fn case(&mut self, mut case: Case, entries: Vec<Entry>) -> Result<Status> {
        let items: Vec<_> = entries
            .into_iter()
            .map(|entry| self.judge(entry, &mut case))
            .collect();
        self.say(&text::status_line(&case, self.colour))?;
        for item in items {
            self.add(item, &mut case)?;
        }
        if let (Status::Skipped(reason), Style::Json | Style::Github) = (&case.status, self.style) {
            let mut notice = Notice::new(format!("{} was skipped: {reason}", case.name));
            notice.scenario = Some(case.name.clone());
            self.write(&Item::plain(notice), &case)?;
        }
        if let Status::Refused(failure) = &case.status {
            let item = Item::plain(failure.clone());
            self.fail();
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

    /// Closes the report, and gives the exit status of its verdict.
    pub fn finish(mut self, mut summary: Summary, coverage: &Coverage) -> Result<u8> {
        for notice in self.suppressions.finish()? {
            self.line(notice.into())?;
        }
        if let suppressed @ 1.. = self.suppressions.hidden() {
            summary.message += &format!("; {suppressed} suppressed");
            summary = summary.with("suppressed", suppressed);
        }
        let (verdict, Findings { gaps, sites, .. }) = (self.verdict(), &self.findings);
        let status = self.verdict.status(verdict);
        let is_unchecked = verdict == Verdict::Incomplete && status != 0;
        let conclusion = Conclusion {
            verdict,
            gaps,
            is_unchecked,
            sites,
        };
        let mut summary = summary.conclude(verdict, gaps);
        if is_unchecked {
            summary.message += "\n  --allow-unchecked accepts a run that is incomplete";
        }

        // A program under the layer is one test, and so is a gap that no scenario accounts for.
        // Notices beside scenarios are none.
        let is_told = self
            .cases
            .iter()
            .any(|case| case.status == Status::Incomplete);
        if verdict == Verdict::Incomplete && !is_told {
            self.loose.status = Status::Incomplete;
        }
        let is_test = self.cases.is_empty() || self.loose.status != Status::Passed;
        let tests = self.cases.len() + usize::from(is_test);
        if is_test || !self.loose.items.is_empty() {
            self.loose.time = self.start.elapsed();
            self.cases.push(self.loose);
        }
        if let Some(sink) = &mut self.document {
            sink.print(&if self.style == Style::Junit {
                junit::document(&self.cases[..tests], &conclusion)?
            } else {
                sarif::document(&self.cases, &conclusion)
            })?;
        }
        if let Some(path) = &self.html {
            let page = html::page(&self.cases, &conclusion, &summary, coverage);
            files::write_all(&[(path, page.as_bytes())])?;
        }
        if let Some(sink) = &mut self.live {
            if self.style == Style::Github && verdict == Verdict::Incomplete {
                sink.print(&github::incomplete(&conclusion))?;
            }
            sink.write(&sites.summarise(summary).into())?;
        }
        Ok(status)
    }

    fn keeps_items(&self) -> bool {
        self.document.is_some() || self.html.is_some()
    }

    /// Decides how an entry stands, and with that the status of its case.
    fn judge(&mut self, mut entry: Entry, case: &mut Case) -> Item {
        self.findings.complete(&mut entry.line, case);
        let standing = match &entry.line {
            _ if entry.expected => Standing::Expected,
            Line::Finding(finding) => match self.suppressions.reason(finding, case) {
                Some(reason) => Standing::Suppressed(reason),
                None if self.verdict.denies(finding) => Standing::Denied,
                None => Standing::Plain,
            },
            _ => Standing::Plain,
        };
        let item = Item {
            line: entry.line,
            standing,
        };
        case.status.add(&item);
        item
    }

    /// JSON has every line. The formats for people have each site once, and those that are built
    /// in memory or annotate a page have only so many lines of other kinds.
    fn add(&mut self, item: Item, case: &mut Case) -> Result<Fate> {
        let is_repeat = self.findings.add(&item);
        let has_room = !is_repeat && case.make_room(&item);
        let fate = match self.style {
            _ if !item.is_shown() => Fate::Suppressed,
            style if is_repeat && style != Style::Json => Fate::Repeat,
            _ => Fate::Shown {
                fails: item.fails(),
            },
        };
        match fate {
            Fate::Shown { .. } if has_room || self.style != Style::Github => {
                self.write(&item, case)?
            }
            Fate::Shown { .. } => self.say(&item.line.to_text(false))?,
            _ => {}
        }
        if has_room && self.keeps_items() {
            case.items.push(item);
        }
        Ok(fate)
    }

    fn write(&mut self, item: &Item, case: &Case) -> Result<()> {
        let Some(sink) = &mut self.live else {
            return Ok(());
        };
        let mark = match item.standing {
            Standing::Expected => Some("expected"),
            Standing::Denied => Some("denied"),
            _ => None,
        };
        match (self.style, mark) {
            (Style::Github, _) => {
                github::annotation(item, case).map_or(Ok(()), |annotation| sink.print(&annotation))
            }
            (Style::Json, Some(mark)) => {
                let mut json = serde_json::to_value(&item.line)?;
                json[mark] = true.into();
                sink.print(&json.to_string())
            }
            (Style::Json, None) => sink.write(&item.line),
            _ => sink.write(&text::annotated(item)),
        }
    }
}
