//! Turns a recording's chunks into findings.

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_report::{
    Coverage, Decoded, Finding, ModuleRef, Notice, decode, is_clean, layout::header,
};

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
        addresses.explain(&mut readback.findings);
        readback
    }

    pub fn peek(&mut self, chunks: &[Chunk], addresses: &AddressTable) -> Readback {
        let mut findings = Vec::new();
        for chunk in chunks {
            let start: Vec<_> = chunk.buffer.sample(header::WORDS).collect();
            if !is_clean(&start) {
                let words: Vec<_> = chunk.buffer.sample(usize::MAX).collect();
                let mut found = decode_with(&words, &chunk.residents).findings;
                // A record that is being written reads differently a moment later.
                let words: Vec<_> = chunk.buffer.sample(usize::MAX).collect();
                let later = decode_with(&words, &chunk.residents).findings;
                let later: FxHashSet<_> = later.iter().map(key).collect();
                found.retain(|found| found.invocation.is_some() && later.contains(&key(found)));
                findings.append(&mut found);
            }
        }
        drop_given(&mut findings, self.given.clone());
        for finding in &findings {
            *self.given.entry(key(finding)).or_default() += 1;
        }
        addresses.explain(&mut findings);
        Readback {
            findings,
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
        Notice::new(format!(
            "findings may be missing, as an unchecked write damaged a results buffer: {what}"
        ))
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
