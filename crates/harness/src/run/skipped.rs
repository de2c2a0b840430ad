//! Tells of the places that a check could not cover.

use std::collections::HashMap;

use spv_instrument_report::{Manifest, Notice};

/// One notice for each check and reason, with the first place that it applies to.
pub(super) fn notices(manifest: &Manifest, shader: &str) -> Vec<Notice> {
    let mut counts = HashMap::<_, usize>::new();
    for skipped in &manifest.skipped {
        *counts.entry((skipped.check, &skipped.reason)).or_default() += 1;
    }
    let notices = manifest.skipped.iter().filter_map(|first| {
        let others = match counts.remove(&(first.check, &first.reason))? {
            1 => String::new(),
            count => format!(" and {} more", count - 1),
        };
        let place = match &first.source {
            Some(source) => source.to_string(),
            None => format!("instruction {}", first.instruction.number),
        };
        let reason = &first.reason;
        let mut notice = Notice::new(format!(
            "{shader} is not checked at {place}{others}: {reason}"
        ));
        notice.check = Some(first.check);
        Some(notice)
    });
    notices.collect()
}
