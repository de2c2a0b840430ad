//! One bug, one message: which findings repeat a site that people have been shown, and how often.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use spv_instrument_report::{Check, Finding, ModuleHash, Severity, Summary, printable, table};

/// Past this many rows, further pipelines share one for each site, so that names which never
/// repeat cannot fill memory.
const MAX_ROWS: usize = 10_000;

/// A site in one pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SiteKey {
    module: ModuleHash,
    site: u32,
    severity: Severity,
    pipeline: Option<String>,
    scenario: Option<String>,
}

impl SiteKey {
    /// `None` for printf lines and breakpoints, each of which the user asked to see.
    pub fn of(finding: &Finding) -> Option<Self> {
        (finding.severity != Severity::Info).then(|| Self {
            module: finding.shader.instrumented_hash,
            site: finding.site,
            severity: finding.severity,
            pipeline: finding.pipeline.clone(),
            scenario: finding.scenario.clone(),
        })
    }
}

/// A row of the closing table.
#[derive(Clone, Debug, Serialize)]
pub struct SiteRow {
    severity: Severity,
    check: Check,
    place: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pipeline: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scenario: Option<String>,
    /// The executions of commands in which it fired.
    commands: u64,
}

/// The sites that have fired, in the order in which they first did.
#[derive(Debug, Default)]
pub struct Sites {
    rows: Vec<SiteRow>,
    numbers: HashMap<SiteKey, usize>,
}

impl Sites {
    /// Counts `finding`, and says whether it repeats a site.
    pub fn add(&mut self, finding: &Finding) -> bool {
        let Some(key) = SiteKey::of(finding).map(|key| self.bounded(key)) else {
            return false;
        };
        if let Some(&number) = self.numbers.get(&key) {
            self.rows[number].commands += 1;
            return true;
        }
        self.rows.push(SiteRow {
            severity: finding.severity,
            check: finding.check,
            place: place(finding),
            pipeline: key.pipeline.clone(),
            scenario: key.scenario.clone(),
            commands: 1,
        });
        self.numbers.insert(key, self.rows.len() - 1);
        false
    }

    /// Counts findings that the layer held back, if their site is in the table.
    pub fn add_repeats(&mut self, repeats: &[(SiteKey, u64)]) {
        for (key, count) in repeats {
            if let Some(&number) = self.numbers.get(&self.bounded(key.clone())) {
                let row = &mut self.rows[number];
                row.commands = row.commands.saturating_add(*count);
            }
        }
    }

    /// In how many commands the site of `finding` fired.
    pub fn commands(&self, finding: &Finding) -> Option<u64> {
        let number = self.numbers.get(&self.bounded(SiteKey::of(finding)?))?;
        Some(self.rows[*number].commands)
    }

    /// The table's heading and rows, or nothing if no site fired.
    pub fn cells(&self) -> Vec<[String; 4]> {
        let heading = ["finding", "site", "pipeline", "commands"].map(String::from);
        let rows = self.rows.iter().map(|row| {
            let owners: Vec<_> = row
                .pipeline
                .iter()
                .chain(&row.scenario)
                .map(String::as_str)
                .collect();
            let owner = if owners.is_empty() {
                "-".to_owned()
            } else {
                owners.join(" in ")
            };
            let cells = [
                format!("{} {}", row.check, row.severity),
                row.place.clone(),
                owner,
                row.commands.to_string(),
            ];
            cells.map(|cell| printable(&cell).into_owned())
        });
        let heading = (!self.rows.is_empty()).then_some(heading);
        heading.into_iter().chain(rows).collect()
    }

    /// The table as text.
    pub fn table(&self) -> String {
        table(&self.cells(), 3)
    }

    /// Heads `summary` with the table, which its field `sites` holds too.
    pub fn summarise(&self, mut summary: Summary) -> Summary {
        if self.rows.is_empty() {
            return summary;
        }
        summary.message = format!("{}\n\n{}", self.table(), summary.message);
        summary.with("sites", serde_json::json!(self.rows))
    }

    fn bounded(&self, mut key: SiteKey) -> SiteKey {
        if self.rows.len() >= MAX_ROWS && !self.numbers.contains_key(&key) {
            key.pipeline = None;
        }
        key
    }
}

fn place(finding: &Finding) -> String {
    let shader = &finding.shader;
    match &finding.source {
        Some(source) => source.to_string(),
        None if !finding.has_shader() => finding.command.name.clone().unwrap_or_default(),
        None => {
            let name = shader
                .name
                .clone()
                .unwrap_or_else(|| shader.hash.to_string());
            format!("{name}, instruction {}", finding.instruction.number)
        }
    }
}
