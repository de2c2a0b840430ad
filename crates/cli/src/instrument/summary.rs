//! Tells the user, on standard error, what was added to the modules and what could not be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Error, Result};
use spv_instrument_report::{self as report, Check, Checks, Instruction, Manifest, Notice, Source};

use super::Job;
use crate::files::input_name;
use crate::flags::Format;
use crate::sink::{Sink, Stream};
use crate::wording::count;

/// How many places a list names before it only counts.
const LISTED: usize = 5;

/// The facts about any number of modules.
#[derive(Default)]
pub struct Summary {
    modules: usize,
    unchanged: usize,
    refusals: Vec<Error>,
    sites: BTreeMap<Check, usize>,
    proven: usize,
    breaks: Places,
    skipped: BTreeMap<(Check, String), Places>,
    /// What the host must bind or push.
    routes: BTreeSet<String>,
    features: BTreeSet<String>,
}

impl Summary {
    pub fn of(job: &Job, manifest: &Manifest) -> Self {
        let changed = !manifest.entry_points.is_empty();
        let mut summary = Self {
            modules: 1,
            unchanged: usize::from(!changed),
            proven: manifest
                .proven
                .values()
                .map(|&proven| proven as usize)
                .sum(),
            routes: BTreeSet::from_iter(changed.then(|| match manifest.route.push_offset() {
                Some(offset) => format!("an address at byte {offset} of the push constants"),
                None => format!("descriptor set {}", manifest.set),
            })),
            features: manifest.requires.iter().cloned().collect(),
            ..Self::default()
        };
        for site in &manifest.sites {
            *summary.sites.entry(site.check).or_default() += 1;
            if site.check == Check::DebugBreak {
                summary
                    .breaks
                    .add(job, site.source.as_ref(), &site.instruction);
            }
        }
        for skipped in &manifest.skipped {
            let places = summary
                .skipped
                .entry((skipped.check, skipped.reason.clone()))
                .or_default();
            places.add(job, skipped.source.as_ref(), &skipped.instruction);
        }
        summary
    }

    pub fn refused(error: Error) -> Self {
        Self {
            refusals: vec![error],
            ..Self::default()
        }
    }

    pub fn merge(mut self, later: Self) -> Self {
        self.modules += later.modules;
        self.unchanged += later.unchanged;
        self.refusals.extend(later.refusals);
        for (check, sites) in later.sites {
            *self.sites.entry(check).or_default() += sites;
        }
        self.proven += later.proven;
        self.breaks.merge(later.breaks);
        for (cause, places) in later.skipped {
            self.skipped.entry(cause).or_default().merge(places);
        }
        self.routes.extend(later.routes);
        self.features.extend(later.features);
        self
    }

    pub fn refusals(&self) -> &[Error] {
        &self.refusals
    }

    pub fn print_single(job: &Job, manifest: &Manifest, checks: Checks) -> Result<()> {
        let summary = Self::of(job, manifest);
        let input = input_name(&job.input);
        let headline = match (summary.unchanged, &job.manifest) {
            (1.., _) => format!("left {input} unchanged: it has nothing to check"),
            (0, Some(path)) => format!("instrumented {input}; the manifest is {}", path.display()),
            (0, None) => format!("instrumented {input}; add --manifest FILE to decode its results"),
        };
        summary.print(headline, checks)
    }

    pub fn print_folder(&self, output: &Path, checks: Checks) -> Result<()> {
        let headline = format!(
            "wrote {} to {}: {} instrumented, {} with nothing to check, {} failed",
            count(self.modules, "module"),
            output.display(),
            self.modules - self.unchanged,
            self.unchanged,
            self.refusals.len()
        );
        self.print(headline, checks)
    }

    fn print(&self, headline: String, checks: Checks) -> Result<()> {
        let mut sink = Sink::stream(Stream::Stderr, Format::Text);
        for ((check, reason), places) in &self.skipped {
            let message = format!("skipped {}: {reason}", places.describe("place"));
            let mut notice = Notice::new(message);
            notice.check = Some(*check);
            sink.write(&notice.into())?;
        }
        let lines = [
            Some(headline),
            self.sites_line(),
            Some(self.breaks_line(checks)),
            self.host_line(),
        ];
        let text = lines.into_iter().flatten().collect::<Vec<_>>().join("\n  ");
        sink.write(&report::Summary::new(text).into())
    }

    fn sites_line(&self) -> Option<String> {
        let checked: usize = self.sites.values().sum();
        let skipped: usize = self.skipped.values().map(|places| places.count).sum();
        let each = list(
            self.sites
                .iter()
                .map(|(check, sites)| format!("{sites} {check}")),
        );
        let each = if checked == 0 {
            each
        } else {
            format!(" ({each})")
        };
        let (sites, proven) = (count(checked, "site"), self.proven);
        (checked + proven + skipped > 0)
            .then(|| format!("{sites}{each}, {proven} proven safe, {skipped} skipped"))
    }

    fn breaks_line(&self, checks: Checks) -> String {
        match self.breaks.count {
            0 if checks.contains(Check::DebugBreak) => "no debug break found".to_owned(),
            0 => "debug breaks were not looked for".to_owned(),
            _ => format!("found {}", self.breaks.describe("debug break")),
        }
    }

    fn host_line(&self) -> Option<String> {
        let needs = list(self.routes.iter().chain(&self.features).cloned());
        (!needs.is_empty()).then(|| format!("the host must provide {needs}"))
    }
}

/// A count of places, and the first few.
#[derive(Default)]
struct Places {
    count: usize,
    first: Vec<String>,
}

impl Places {
    fn add(&mut self, job: &Job, source: Option<&Source>, instruction: &Instruction) {
        self.count += 1;
        if self.first.len() < LISTED {
            self.first.push(match source {
                Some(source) => source.to_string(),
                None => format!(
                    "{} instruction {}",
                    input_name(&job.input),
                    instruction.number
                ),
            });
        }
    }

    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.first.extend(later.first);
        self.first.truncate(LISTED);
    }

    fn describe(&self, noun: &str) -> String {
        let rest = if self.count > self.first.len() {
            ", ..."
        } else {
            ""
        };
        format!(
            "{} ({}{rest})",
            count(self.count, noun),
            self.first.join(", ")
        )
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
