//! What the report remembers of all its lines, whichever it shows.

use spv_instrument_layer_api::{Sites, SourceLines};
use spv_instrument_report::{Gaps, Line, Verdict};

use super::case::{Case, Item};

#[derive(Default)]
pub(super) struct Findings {
    /// The sites whose findings stand.
    pub sites: Sites,
    /// Those whose findings are expected or suppressed.
    accepted: Sites,
    sources: SourceLines,
    pub gaps: Gaps,
    pub has_failed: bool,
}

impl Findings {
    /// Gives `line` the source text that its module does not embed.
    pub fn complete(&mut self, line: &mut Line, case: &Case) {
        if let Line::Finding(finding) = line {
            self.sources
                .complete(finding, |source| case.path_of(source).into());
        }
    }

    /// Counts `item`, and says whether it repeats a site that people have been shown.
    pub fn add(&mut self, item: &Item) -> bool {
        self.has_failed |= item.fails();
        self.gaps.extend(item.gap());
        match &item.line {
            Line::Finding(finding) if item.is_accepted() => self.accepted.add(finding),
            Line::Finding(finding) => self.sites.add(finding),
            _ => false,
        }
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.has_failed, &self.gaps)
    }
}
