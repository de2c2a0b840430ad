//! Tells new findings from those that come again in every frame.

use std::hash::{BuildHasher, RandomState};

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_report::{Check, Finding, Notice, Temporaries};

#[derive(Default)]
pub struct Repeats {
    /// How many findings of each identity one submission has had at most.
    findings: FxHashMap<u64, u32>,
    notices: FxHashSet<u64>,
    temporaries: Temporaries,
    hasher: RandomState,
}

impl Repeats {
    /// Removes the repeats from one submission's results, and counts those that were findings.
    pub fn remove(&mut self, findings: &mut Vec<Finding>, notices: &mut Vec<Notice>) -> u64 {
        self.temporaries.filter(findings);
        let before = findings.len();
        let mut in_submission = FxHashMap::<_, u32>::default();
        findings.retain(|finding| {
            if matches!(finding.check, Check::Printf | Check::Breakpoint) {
                return true;
            }
            let identity = self.identity(finding);
            let ordinal = in_submission.entry(identity).or_default();
            *ordinal += 1;
            let shown = self.findings.entry(identity).or_default();
            let is_new = *ordinal > *shown;
            *shown = (*shown).max(*ordinal);
            is_new
        });
        // A loss of records is told once, whatever its size.
        notices.retain(|notice| {
            let message = match notice.lost {
                Some(_) => without_numbers(&notice.message),
                None => notice.message.clone(),
            };
            self.notices.insert(self.hasher.hash_one(message))
        });
        (before - findings.len()) as u64
    }

    /// Values and invocations change from frame to frame, and so do the numbers in labels.
    fn identity(&self, finding: &Finding) -> u64 {
        let command = &finding.command;
        let context = command.labels.iter().chain(&command.buffer);
        self.hasher.hash_one((
            (
                finding.shader.hash,
                finding.instruction.number,
                finding.check,
            ),
            (&finding.pipeline, &command.name, command.index),
            context
                .map(|text| without_numbers(text))
                .collect::<Vec<_>>(),
        ))
    }
}

fn without_numbers(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}
