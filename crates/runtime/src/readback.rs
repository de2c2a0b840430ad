//! Turns a recording's chunks into findings.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_report::{Coverage, Decoded, Finding, Gap, ModuleRef, Notice, decode, is_clean};

use crate::{
    AddressTable,
    chunk::{Chunk, Residents},
};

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
    pub fn take(&mut self, chunks: &mut [Chunk], addresses: &AddressTable) -> Readback {
        let mut readback = Readback::default();
        for chunk in chunks {
            let words = &*chunk.buffer.words();
            if !is_clean(words) {
                let decoded = decode_with(words, &chunk.residents);
                readback.findings.extend(decoded.findings);
                readback.notices.extend(decoded.notices);
                readback.coverage.merge(decoded.coverage);
                chunk.clear();
            }
        }
        if !self.given.is_empty() {
            drop_given(&mut readback.findings, std::mem::take(&mut self.given));
        }
        readback.coverage = readback.coverage.since(&std::mem::take(&mut self.counted));
        addresses.explain(&mut readback.findings);
        readback
    }

    pub fn peek(&mut self, chunks: &[Chunk], addresses: &AddressTable) -> Readback {
        let (mut findings, mut counted) = (Vec::new(), Coverage::default());
        for chunk in chunks.iter().filter(|chunk| chunk.is_dirty()) {
            let mut found = decode_with(&chunk.sample(), &chunk.residents).findings;
            // A record that is being written reads differently a moment later.
            let later = decode_with(&chunk.sample(), &chunk.residents);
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

fn decode_with(words: &[u32], residents: &Residents) -> Decoded {
    let manifest_of = |row: ModuleRef| {
        let resident = residents.get(&(row.id, row.slot))?;
        Some(&**resident.module.manifest())
    };
    let damage = |what: &dyn std::fmt::Display| {
        Notice::of_gap(
            Gap::ResultsLost,
            format!(
                "findings may be missing, as an unchecked write damaged a results buffer: {what}"
            ),
        )
    };
    let mut decoded = decode(words, manifest_of).unwrap_or_else(|error| {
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
