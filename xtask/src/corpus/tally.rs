//! Adds up, from manifests, how many places each check covered.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use anyhow::{Context, Result};
use serde::Deserialize;

const MEMORY_CHECKS: [&str; 5] = [
    "buffer-bounds",
    "array-bounds",
    "descriptor-index",
    "device-address",
    "image-bounds",
];

#[derive(Deserialize)]
struct Manifest {
    /// A set, since one access can have a site for each way in which it can fail.
    sites: HashSet<Site>,
    skipped: Vec<Skipped>,
    proven: BTreeMap<String, u64>,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Site {
    check: String,
    instruction: Instruction,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Instruction {
    number: u32,
}

#[derive(Deserialize)]
struct Skipped {
    check: String,
    reason: String,
}

#[derive(Default)]
struct Counts {
    checked: u64,
    proven: u64,
    skipped_by_reason: BTreeMap<String, u64>,
}

impl Counts {
    fn skipped(&self) -> u64 {
        self.skipped_by_reason.values().sum()
    }
}

/// Counts by check. It displays as a table.
#[derive(Default)]
pub struct Tally(BTreeMap<String, Counts>);

impl Tally {
    pub fn of_manifest(json: &str) -> Result<Self> {
        let manifest: Manifest = serde_json::from_str(json).context("bad manifest")?;
        let mut tally = Self::default();
        for site in manifest.sites {
            tally.of(site.check).checked += 1;
        }
        for (check, proven) in manifest.proven {
            tally.of(check).proven += proven;
        }
        for Skipped { check, reason } in manifest.skipped {
            *tally.of(check).skipped_by_reason.entry(reason).or_default() += 1;
        }
        Ok(tally)
    }

    pub fn add(&mut self, other: Self) {
        for (check, counts) in other.0 {
            let sum = self.of(check);
            sum.checked += counts.checked;
            sum.proven += counts.proven;
            for (reason, count) in counts.skipped_by_reason {
                *sum.skipped_by_reason.entry(reason).or_default() += count;
            }
        }
    }

    /// Whether under 1% of the memory accesses were skipped.
    pub fn covers_memory_accesses(&self) -> bool {
        let (skipped, all) = self.memory_accesses();
        skipped == 0 || skipped * 100 < all
    }

    /// How many were skipped, and how many there are.
    fn memory_accesses(&self) -> (u64, u64) {
        let counts = || MEMORY_CHECKS.iter().filter_map(|&check| self.0.get(check));
        let skipped = counts().map(Counts::skipped).sum();
        (
            skipped,
            skipped
                + counts()
                    .map(|counts| counts.checked + counts.proven)
                    .sum::<u64>(),
        )
    }

    fn of(&mut self, check: String) -> &mut Counts {
        self.0.entry(check).or_default()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty() {
            writeln!(
                f,
                "{:18}{:>10}{:>13}{:>10}",
                "check", "checked", "proven safe", "skipped"
            )?;
        }
        for (check, counts) in &self.0 {
            let (checked, proven, skipped) = (counts.checked, counts.proven, counts.skipped());
            writeln!(f, "{check:18}{checked:>10}{proven:>13}{skipped:>10}")?;
            for (reason, count) in &counts.skipped_by_reason {
                writeln!(f, "{count:>51}  {reason}")?;
            }
        }
        if let (skipped, all @ 1..) = self.memory_accesses() {
            let percent = 100.0 * skipped as f64 / all as f64;
            writeln!(
                f,
                "{skipped} of {all} memory accesses were skipped ({percent:.2}%)"
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_skipped(check: &str, proven: u32) -> Tally {
        let site = serde_json::json!({"check": "buffer-bounds", "instruction": {"number": 7}});
        let manifest = serde_json::json!({
            "sites": [site, site],
            "skipped": [{"check": check, "reason": "untraced"}],
            "proven": {"array-bounds": proven},
        });
        Tally::of_manifest(&manifest.to_string()).unwrap()
    }

    #[test]
    fn one_skipped_access_in_a_hundred_is_too_many() {
        assert!(!one_skipped("buffer-bounds", 98).covers_memory_accesses());
        assert!(one_skipped("buffer-bounds", 99).covers_memory_accesses());
        assert!(one_skipped("shared-race", 0).covers_memory_accesses());
    }

    #[test]
    fn modules_add_up_and_an_instruction_counts_once() {
        let mut tally = one_skipped("buffer-bounds", 3);
        tally.add(one_skipped("buffer-bounds", 5));
        assert_eq!(tally.memory_accesses(), (2, 12));
    }
}
