//! Coverage as an lcov tracefile and as a table.

use std::{collections::HashSet, fmt};

use lcov::Record;
use serde_json::{Value as Json, json};

use super::{Coverage, FileCoverage, ModuleCounts};
use crate::{Summary, printable, table};

/// How many things of one kind there are, and how many of them ran.
#[derive(Clone, Copy, Default)]
struct Tally {
    hit: u32,
    found: u32,
}

/// The lines, functions and branches of a row of the table.
type Tallies = [Tally; 3];

impl Coverage {
    /// The text of an lcov tracefile.
    pub fn to_lcov(&self) -> String {
        let files = self.files();
        let with_code = files.iter().filter(|(_, file)| !file.lines.is_empty());
        let records = with_code.flat_map(|(path, file)| file.records(path));
        records.map(|record| format!("{record}\n")).collect()
    }

    /// Heads `summary` with a table, unless nothing was counted. Each source file has a row, as has
    /// each module without line information. The field `coverage` holds the totals.
    #[doc(hidden)]
    pub fn summarise(&self, mut summary: Summary) -> Summary {
        if self.is_empty() {
            return summary;
        }
        let files = self.files();
        let mut rows: Vec<_> = (files.iter())
            .map(|(path, file)| (printable(path).into_owned(), file.tallies()))
            .chain(self.0.values().filter_map(ModuleCounts::unmapped_row))
            .collect();
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        let total = [0, 1, 2].map(|kind| rows.iter().map(|row| row.1[kind]).sum::<Tally>());
        rows.push(("total".to_owned(), total));

        let cells = rows.into_iter().map(|(name, tallies)| {
            let [lines, functions, branches] = tallies.map(|tally| tally.to_string());
            [name, lines, functions, branches]
        });
        let heading = ["coverage", "lines", "functions", "branches"].map(String::from);
        let [lines, functions, branches] = total.map(Tally::to_json);
        let totals = json!({"lines": lines, "functions": functions, "branches": branches});
        let table = table(&Vec::from_iter([heading].into_iter().chain(cells)), 1);
        summary.message = format!("{table}\n\n{}", summary.message);
        summary.with("coverage", totals)
    }
}

impl ModuleCounts {
    fn unmapped_row(&self) -> Option<(String, Tallies)> {
        let functions = self.functions.iter();
        if functions.clone().any(|function| !function.lines.is_empty()) {
            return None;
        }
        let branches = functions.clone().flat_map(|function| &function.branches);
        let ways = branches.flat_map(|(_, ways)| ways);
        let tallies = [
            Tally::default(),
            Tally::of(functions.map(|function| self.calls(function))),
            Tally::of(ways.map(|&way| self.count(way))),
        ];
        let name = printable(&self.name);
        Some((format!("{name} (no lines: compile with -g)"), tallies))
    }
}

impl FileCoverage {
    fn tallies(&self) -> Tallies {
        [
            Tally::of(self.lines.values().copied()),
            Tally::of(self.functions.values().copied()),
            Tally::of(self.branches.values().flatten().copied()),
        ]
    }

    fn records(&self, path: &str) -> Vec<Record> {
        let [lines, functions, branches] = self.tallies();
        let mut records = vec![
            Record::TestName {
                name: String::new(),
            },
            Record::SourceFile {
                path: printable(path).into_owned().into(),
            },
        ];
        records.extend(self.function_records());
        records.extend([
            Record::FunctionsFound {
                found: functions.found,
            },
            Record::FunctionsHit { hit: functions.hit },
        ]);
        records.extend(self.branch_records());
        records.extend([
            Record::BranchesFound {
                found: branches.found,
            },
            Record::BranchesHit { hit: branches.hit },
        ]);
        records.extend(self.lines.iter().map(|(&line, &count)| Record::LineData {
            line,
            count,
            checksum: None,
        }));
        records.extend([
            Record::LinesFound { found: lines.found },
            Record::LinesHit { hit: lines.hit },
            Record::EndOfRecord,
        ]);
        records
    }

    fn function_records(&self) -> Vec<Record> {
        let mut taken = HashSet::new();
        let (mut names, mut counts) = (Vec::new(), Vec::new());
        for ((line, name), &count) in &self.functions {
            // lcov tells functions apart by name alone, and ends a name at a comma.
            let mut name = printable(name).replace(',', ";");
            if !taken.insert(name.clone()) {
                name = format!("{name}:{line}");
            }
            names.push(Record::FunctionName {
                name: name.clone(),
                start_line: *line,
            });
            counts.push(Record::FunctionData { name, count });
        }
        [names, counts].concat()
    }

    fn branch_records(&self) -> impl Iterator<Item = Record> {
        self.branches.iter().flat_map(|(&(line, block), ways)| {
            let reached = ways.iter().any(|&count| count != 0);
            let record = move |(&count, branch)| Record::BranchData {
                line,
                block,
                branch,
                taken: reached.then_some(count),
            };
            ways.iter().zip(0..).map(record)
        })
    }
}

impl Tally {
    fn of(counts: impl Iterator<Item = u64>) -> Self {
        let one = |count| Self {
            hit: u32::from(count != 0),
            found: 1,
        };
        counts.map(one).sum()
    }

    fn to_json(self) -> Json {
        json!({"hit": self.hit, "found": self.found})
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self {
            hit: a.hit.saturating_add(b.hit),
            found: a.found.saturating_add(b.found),
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounds down, so that 100% means all.
        match (100 * u64::from(self.hit)).checked_div(self.found.into()) {
            Some(percent) => write!(f, "{}/{} {percent:3}%", self.hit, self.found),
            None => f.write_str("-"),
        }
    }
}
