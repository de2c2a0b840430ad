//! Turns a recording's chunks into findings.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_report::{Coverage, Decoded, Finding, Gap, ModuleRef, Notice, layout::header};

use crate::{AddressTable, chunk::Chunk, printf::Loan};

/// What the commands of a recording reported.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Readback {
    /// The findings, command by command.
    pub findings: Vec<Finding>,
    /// What was lost or damaged.
    pub notices: Vec<Notice>,
    /// How often each block ran.
    pub coverage: Coverage,
}

/// What tells one record from another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct RecordKey {
    origin: Option<ModuleRef>,
    instruction: u32,
    invocation: Option<Vec<u32>>,
    message: String,
}

#[derive(Default)]
pub(crate) struct Reader {
    /// How many records of each kind were given out since their chunk was last cleared.
    given: FxHashMap<RecordKey, u32>,
    /// The counts that were given out since then.
    counted: Coverage,
}

impl Reader {
    pub fn take(
        &mut self,
        chunks: &mut [Chunk],
        log: Option<&Loan>,
        addresses: &AddressTable,
    ) -> Readback {
        let mut readback = Readback::default();
        for chunk in chunks.iter_mut().filter(|chunk| chunk.results.is_dirty()) {
            let decoded = decode(chunk, log);
            readback.findings.extend(decoded.findings);
            readback.notices.extend(decoded.notices);
            readback.coverage.merge(decoded.coverage);
            chunk.results.clear();
        }
        if !self.given.is_empty() {
            drop_given(&mut readback.findings, std::mem::take(&mut self.given));
        }
        readback.coverage = readback.coverage.since(&std::mem::take(&mut self.counted));
        addresses.explain(&mut readback.findings);
        readback
    }

    pub fn peek(
        &mut self,
        chunks: &[Chunk],
        log: Option<&Loan>,
        addresses: &AddressTable,
    ) -> Readback {
        let (mut findings, mut counted) = (Vec::new(), Coverage::default());
        for chunk in chunks.iter().filter(|chunk| chunk.results.is_dirty()) {
            let mut found = decode(chunk, log).findings;
            // A record that is being written reads differently a moment later.
            let later = decode(chunk, log);
            let settled: FxHashSet<_> = later.findings.iter().map(key).collect();
            found.retain(|found| found.invocation.is_some() && settled.contains(&key(found)));
            findings.append(&mut found);
            counted.merge(later.coverage);
        }
        let coverage = counted.clone().since(&self.counted);
        self.counted = counted;
        drop_given(&mut findings, self.given.clone());
        for finding in &findings {
            *self.given.entry(key(finding)).or_default() += 1;
        }
        addresses.explain(&mut findings);
        Readback {
            findings,
            coverage,
            ..Readback::default()
        }
    }
}

/// A results buffer of just what has been written to the chunk, and for it to `log`.
pub(crate) fn copy(chunk: &Chunk, log: Option<&Loan>) -> Vec<u32> {
    let tags = chunk.log_tag..chunk.log_tag.saturating_add(block_words(chunk));
    chunk
        .results
        .copy(&log.map(|log| log.lines(tags)).unwrap_or_default())
}

/// The words at the start of the chunk in which its blocks lie.
pub(crate) fn block_words(chunk: &Chunk) -> u32 {
    header::ADDRESS_ROUTE_WORDS as u32 + chunk.results.capacity().commands
}

fn decode(chunk: &Chunk, log: Option<&Loan>) -> Decoded {
    let damage = |what: &dyn std::fmt::Display| {
        Notice::of_gap(
            Gap::ResultsLost,
            format!(
                "findings may be missing, as an unchecked write damaged a results buffer: {what}"
            ),
        )
    };
    let mut decoded = chunk
        .results
        .decode(&copy(chunk, log))
        .unwrap_or_else(|error| {
            let mut nothing = Decoded::default();
            nothing.notices.push(damage(&error));
            nothing
        });
    if !decoded.unknown_modules.is_empty() {
        decoded
            .notices
            .push(damage(&"it names a module that never ran"));
    }
    decoded
}

fn key(finding: &Finding) -> RecordKey {
    RecordKey {
        origin: finding.origin,
        instruction: finding.instruction.number,
        invocation: finding.invocation.clone(),
        message: finding.message.clone(),
    }
}

fn drop_given(findings: &mut Vec<Finding>, mut given: FxHashMap<RecordKey, u32>) {
    findings.retain(|finding| match given.get_mut(&key(finding)) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    });
}
