//! Tells new findings from those that come again in every frame.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_layer_api::SiteKey;
use spv_instrument_report::{Finding, Notice, Temporaries};

/// Labels may never repeat, so past this many findings the earlier ones are forgotten.
pub const MAX_KEPT: usize = 1 << 20;

#[derive(Default)]
pub struct Repeats {
    /// How many findings of each identity one submission has had at most.
    findings: FxHashMap<u64, u32>,
    notices: FxHashSet<u64>,
    temporaries: Temporaries,
}

impl Repeats {
    /// Removes the repeats from one submission's results, and counts the findings among them.
    pub fn remove(
        &mut self,
        findings: &mut Vec<Finding>,
        notices: &mut Vec<Notice>,
    ) -> Vec<(SiteKey, u64)> {
        self.temporaries.filter(findings);
        if self.findings.len() > MAX_KEPT {
            self.findings.clear();
        }
        let mut in_submission = FxHashMap::<_, u32>::default();
        let mut repeats = FxHashMap::<_, u64>::default();
        findings.retain(|finding| {
            let Some((place, site)) = place(finding).zip(SiteKey::of(finding)) else {
                return true;
            };
            let identity = hash((place, &finding.command.name, finding.command.index));
            let ordinal = in_submission.entry(identity).or_default();
            *ordinal += 1;
            let shown = self.findings.entry(identity).or_default();
            let is_new = *ordinal > *shown;
            *shown = (*shown).max(*ordinal);
            if !is_new {
                *repeats.entry(site).or_default() += 1;
            }
            is_new
        });
        // A loss of records is told once, whatever its size.
        notices.retain(|notice| {
            let message = match notice.lost {
                Some(_) => without_numbers(&notice.message),
                None => notice.message.clone(),
            };
            self.notices.insert(hash(message))
        });
        repeats.into_iter().collect()
    }
}

/// A hash of the finding's site, pipeline, labels and command buffer, or `None` if it is never a
/// repeat. Values and invocations change from frame to frame, and so do the numbers in names.
pub fn place(finding: &Finding) -> Option<u64> {
    let context = finding.command.labels.iter().chain(&finding.command.buffer);
    let context: Vec<_> = context.map(|text| without_numbers(text)).collect();
    Some(hash((SiteKey::of(finding)?, context)))
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// `text` without each run of hexadecimal digits that holds a decimal one, as an address does.
fn without_numbers(text: &str) -> String {
    let is_hex = |c: char| c.is_ascii_hexdigit();
    let text = text.replace("0x", "0");
    let runs = text.split_inclusive(|c| !is_hex(c));
    runs.map(|run| match run.contains(|c: char| c.is_ascii_digit()) {
        true => run.trim_start_matches(is_hex),
        false => run,
    })
    .collect()
}
