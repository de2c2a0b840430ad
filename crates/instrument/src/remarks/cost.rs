//! Static counts of an entry point's instructions and sites.

use serde::Serialize;
use spv_instrument_ir::{EntryPoint, Module, Unit};
use spv_instrument_report::{Check, Checks, Manifest};

use super::as_object;
use crate::{Options, analysis::stage_of, edit};

/// The most instructions that are instrumented over all of a module's entry points.
const MAX_WORK: usize = 1 << 25;

/// Instruments for one entry point at a time, since a manifest's counts are of a whole module.
pub(super) struct Costs<'m> {
    options: &'m Options,
    /// The instrumented module, if it has just one entry point.
    only: Option<(&'m Module, &'m Manifest)>,
}

impl<'m> Costs<'m> {
    /// Fails with the reason where there is nothing to count, or it would take too long.
    pub fn new(
        input: &Module,
        options: &'m Options,
        whole: (&'m Module, &'m Manifest),
    ) -> Result<Self, String> {
        let (entries, instructions) =
            (input.entry_points().len(), input.input_instructions().len());
        if entries == 0 {
            return Err("the module has no entry point".to_owned());
        }
        if entries.saturating_mul(instructions) > MAX_WORK {
            return Err(format!(
                "{entries} entry points times {instructions} instructions is past the limit of {MAX_WORK}"
            ));
        }
        Ok(Self {
            options,
            only: (entries == 1).then_some(whole),
        })
    }

    fn after(
        &self,
        input: &Module,
        entry: &EntryPoint,
    ) -> Option<(Instructions, Vec<(Check, Sites)>)> {
        let count = |module: &Module, manifest: &Manifest| {
            let mut entries = module.entry_points().into_iter();
            let entry = entries.find(|edited| edited.inst == entry.inst)?;
            Some((
                Instructions::of(module, &entry),
                Sites::of(manifest, self.options.checks),
            ))
        };
        if let Some((module, manifest)) = self.only {
            return count(module, manifest);
        }
        let mut options = self.options.clone();
        (options.entry, options.stage) = (Some(entry.name.clone()), Some(stage_of(entry.model?)?));
        let (mut module, manifest) = edit(input, &options).ok()?;
        module.complete_edits();
        count(&module, &manifest)
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Cost {
    before: Instructions,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Instructions>,
    #[serde(serialize_with = "as_object", skip_serializing_if = "Vec::is_empty")]
    checks: Vec<(Check, Sites)>,
}

impl Cost {
    pub fn new(input: &Module, entry: &EntryPoint, costs: Option<&Costs<'_>>) -> Self {
        let (after, checks) = costs.and_then(|costs| costs.after(input, entry)).unzip();
        Self {
            before: Instructions::of(input, entry),
            after,
            checks: checks.unwrap_or_default(),
        }
    }

    pub fn table(&self) -> Vec<String> {
        let columns = || {
            [("before", &self.before)]
                .into_iter()
                .chain(self.after.iter().map(|after| ("after", after)))
        };
        let mut lines = vec![row("instructions", columns().map(|(heading, _)| heading))];
        for (index, (unit, _)) in self.before.0.iter().enumerate() {
            lines.push(row(unit, columns().map(|(_, counts)| counts.0[index].1)));
        }
        if !self.checks.is_empty() {
            lines.push(row("sites", ["checked", "proven safe", "skipped"]));
        }
        let sites = self.checks.iter();
        lines.extend(
            sites.map(|(check, sites)| {
                row(check.name(), [sites.checked, sites.proven, sites.skipped])
            }),
        );
        lines
    }
}

fn row(heading: &str, cells: impl IntoIterator<Item: std::fmt::Display>) -> String {
    let cells: String = cells
        .into_iter()
        .map(|cell| format!("{cell:>13}"))
        .collect();
    format!("    {heading:16}{cells}")
}

/// The count for each unit, and then the total.
#[derive(Clone, Debug, Serialize)]
struct Instructions(#[serde(serialize_with = "as_object")] Vec<(&'static str, usize)>);

impl Instructions {
    /// Each function that the entry point can reach counts once.
    fn of(module: &Module, entry: &EntryPoint) -> Self {
        let mut counts: Vec<_> = Unit::ALL.iter().map(|unit| (unit.name(), 0)).collect();
        for function in module.reachable(entry.function) {
            for unit in module
                .body(function)
                .filter_map(|instruction| instruction.unit())
            {
                counts[unit as usize].1 += 1;
            }
        }
        counts.push(("total", counts.iter().map(|(_, count)| count).sum()));
        Self(counts)
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Sites {
    checked: usize,
    proven: usize,
    skipped: usize,
}

impl Sites {
    fn of(manifest: &Manifest, chosen: Checks) -> Vec<(Check, Self)> {
        let count = |check| Self {
            checked: manifest
                .sites
                .iter()
                .filter(|site| site.check == check)
                .count(),
            proven: manifest
                .proven
                .get(&check)
                .map_or(0, |&count| count as usize),
            skipped: manifest
                .skipped
                .iter()
                .filter(|skipped| skipped.check == check)
                .count(),
        };
        // Breakpoints are asked for by an option of their own.
        let checks = chosen.with(
            manifest
                .sites
                .iter()
                .map(|site| site.check)
                .collect::<Checks>(),
        );
        checks.iter().map(|check| (check, count(check))).collect()
    }
}
