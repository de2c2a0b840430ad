//! Source files on the page: excerpts beside findings, and whole listings with their coverage.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use spv_instrument_layer_api::read_shader_source;
use spv_instrument_report::{Coverage, FileCoverage, Line, Source};

use super::highlight::{self, escape};

use crate::report::case::{Case, relative};

const CONTEXT_LINES: usize = 3;

#[derive(Default)]
struct File {
    /// Empty when the text cannot be had.
    lines: Vec<String>,
    coverage: FileCoverage,
    /// The lines with a finding that is neither expected nor suppressed.
    marked: BTreeSet<u32>,
}

pub(super) struct Sources(BTreeMap<String, File>);

impl Sources {
    pub fn new(cases: &[Case], coverage: &Coverage) -> Self {
        let covered = coverage.files().into_iter();
        let mut all: BTreeMap<_, _> = covered
            .map(|(path, coverage)| {
                (
                    path.to_string(),
                    File {
                        coverage,
                        ..File::default()
                    },
                )
            })
            .collect();
        for (case, item) in cases
            .iter()
            .flat_map(|case| case.items.iter().map(move |item| (case, item)))
        {
            if let (Line::Finding(_), Some(source)) = (&item.line, item.source()) {
                let file = all.entry(case.path_of(source).to_owned()).or_default();
                file.marked.extend(
                    (!item.is_accepted()
                        && item.severity() > spv_instrument_report::Severity::Info)
                        .then_some(source.line),
                );
            }
        }
        for (path, file) in &mut all {
            let embedded = cases.iter().find_map(|case| case.texts.get(path)).cloned();
            file.lines = highlight::lines(
                &embedded
                    .or_else(|| read_shader_source(Path::new(path)))
                    .unwrap_or_default(),
            );
        }
        Self(all)
    }

    /// The lines around `source`, or the one line that it carries.
    pub fn excerpt(&self, path: &str, source: &Source) -> String {
        let (at, place) = (
            source.line as usize,
            format!("{}:{}", escape(&relative(path)), source.line),
        );
        let known = self
            .0
            .iter()
            .enumerate()
            .find(|(_, (name, file))| *name == path && (1..=file.lines.len()).contains(&at));
        let Some((index, (_, file))) = known else {
            let rows: String = highlight::lines(source.text.as_deref().unwrap_or_default())
                .iter()
                .map(|text| row("class=here", at, "", text))
                .collect();
            return format!(
                "<div class=source><p>{place}</p><div class=scroll><table class=code>{rows}</table></div></div>"
            );
        };
        let around = (1..)
            .zip(&file.lines)
            .filter(|(number, _): &(usize, _)| number.abs_diff(at) <= CONTEXT_LINES);
        let rows: String = around
            .map(|(number, text)| {
                row(
                    if number == at { "class=here" } else { "" },
                    number,
                    "",
                    text,
                )
            })
            .collect();
        format!(
            "<div class=source><p><a href=#f{index}-{at}>{place}</a></p><div class=scroll><table class=code>{rows}</table></div></div>"
        )
    }

    pub fn listings(&self) -> String {
        let listings: String = self
            .0
            .iter()
            .enumerate()
            .map(|(index, (path, file))| file.listing(index, path))
            .collect();
        if listings.is_empty() {
            listings
        } else {
            format!("<h2>Sources and coverage</h2>{listings}")
        }
    }
}

impl File {
    fn listing(&self, index: usize, path: &str) -> String {
        let counts = &self.coverage.lines;
        let line = |(number, text): (u32, &String)| {
            let is_partial = self
                .coverage
                .branches
                .range((number, 0)..=(number, u32::MAX))
                .any(|(_, ways)| ways.contains(&0));
            let class = match counts.get(&number) {
                None => "",
                Some(0) => "missed",
                Some(_) if is_partial => "partial",
                Some(_) => "covered",
            };
            let mark = if self.marked.contains(&number) {
                " here"
            } else {
                ""
            };
            let count = format!(
                "<td class=count>{}</td>",
                counts.get(&number).map(u64::to_string).unwrap_or_default()
            );
            row(
                &format!("id=f{index}-{number} class=\"{class}{mark}\""),
                number as usize,
                &count,
                text,
            )
        };
        let rows: String = (1..).zip(&self.lines).map(line).collect();
        let (run, total) = (
            counts.values().filter(|&&count| count > 0).count(),
            counts.len(),
        );
        let share = match total {
            0 => String::new(),
            _ => format!(
                "<span class=aside>{run} of {total} lines ran <meter value={run} max={total}></meter></span>"
            ),
        };
        let body = match rows.as_str() {
            "" => "<p>The shader does not embed this file's text.</p>".to_owned(),
            rows => format!("<div class=scroll><table class=code>{rows}</table></div>"),
        };
        let open = if self.marked.is_empty() && run == total {
            ""
        } else {
            " open"
        };
        format!(
            "<details class=file{open}><summary>{}{share}</summary>{body}</details>",
            escape(&relative(path))
        )
    }
}

fn row(attributes: &str, number: usize, count: &str, html: &str) -> String {
    format!("<tr {attributes}><td class=line>{number}</td>{count}<td>{html}</td></tr>")
}
