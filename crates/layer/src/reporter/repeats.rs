//! Tells new findings from those that come again in every frame.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_checker::SubmissionId;
use spv_instrument_layer_api::SiteKey;
use spv_instrument_report::{Finding, Notice, Temporaries};

/// Labels may never repeat, so past this many findings the earlier ones are forgotten.
pub const MAX_KEPT: usize = 1 << 20;

/// The findings of one identity.
#[derive(Default)]
struct Seen {
    /// How many one submission has had at most.
    most: u32,
    latest: SubmissionId,
    in_latest: u32,
}

#[derive(Default)]
pub struct Repeats {
    findings: FxHashMap<u64, Seen>,
    notices: FxHashSet<u64>,
    temporaries: Temporaries,
}

impl Repeats {
    /// Removes the repeats from all or some of a submission's findings, and counts them.
    pub fn remove(
        &mut self,
        submission: SubmissionId,
        findings: &mut Vec<Finding>,
    ) -> Vec<(SiteKey, u64)> {
        self.temporaries.filter(findings);
        if self.findings.len() > MAX_KEPT {
            self.findings.clear();
        }

        let mut repeats = FxHashMap::<_, u64>::default();
        findings.retain(|finding| {
            let Some((place, site)) = place(finding).zip(SiteKey::of(finding)) else {
                return true;
            };
            let identity = hash((place, &finding.command.name, finding.command.index));
            let seen = self.findings.entry(identity).or_default();
            if seen.latest != submission {
                (seen.latest, seen.in_latest) = (submission, 0);
            }
            seen.in_latest += 1;
            let is_new = seen.in_latest > seen.most;
            seen.most = seen.most.max(seen.in_latest);
            if !is_new {
                *repeats.entry(site).or_default() += 1;
            }
            is_new
        });
        repeats.into_iter().collect()
    }

    pub fn remove_notices(&mut self, notices: &mut Vec<Notice>) {
        // A loss of records is told once, whatever its size.
        notices.retain(|notice| {
            let message = match notice.lost {
                Some(_) => without_numbers(&notice.message),
                None => notice.message.clone(),
            };
            self.notices.insert(hash(message))
        });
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
