//! Reads findings out of a results buffer.

mod buffer;
mod explain;

use std::collections::{HashMap, HashSet};

use buffer::{Buffer, Record, Row};
use explain::Run;
pub(crate) use explain::Texts;

use crate::{
    Check, Coverage, Finding, Gap, Input, Manifest, ModuleId, Notice, SiteId, Slot, layout::header,
};

/// Why a results buffer cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The magic number is missing.
    #[error("not a results buffer: it does not start with the bytes SPVI")]
    NotResults,
    /// A later release wrote it.
    #[error(
        "the results have format {0}, which this release does not know; upgrade spv-instrument"
    )]
    Format(u32),
    /// It is shorter than its header says.
    #[error("the results are cut short: the header gives {expected} words, but there are {found}")]
    #[non_exhaustive]
    Cut {
        /// The length in the header.
        expected: usize,
        /// The length given.
        found: usize,
    },
}

/// One module of one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ModuleRef {
    /// The dynamic offset of the command's block.
    pub block: u32,
    /// The command's index.
    pub command: u32,
    /// The module's slot.
    pub slot: Slot,
    /// The module's short hash.
    pub id: ModuleId,
}

/// What a results buffer held.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Decoded {
    /// The findings, command by command.
    pub findings: Vec<Finding>,
    /// What was lost or damaged.
    pub notices: Vec<Notice>,
    /// How often each block ran, in the modules that count that.
    pub coverage: Coverage,
    /// The modules that ran but that no manifest was given for.
    pub unknown_modules: Vec<ModuleId>,
}

/// Whether no shader has written to the buffer. This reads one word.
pub fn is_clean(words: &[u32]) -> bool {
    words.get(header::DIRTY) == Some(&0)
}

/// Decodes a results buffer, asking `manifest_of` for the manifest of each module in it.
pub fn decode<'a>(
    words: &[u32],
    mut manifest_of: impl FnMut(ModuleRef) -> Option<&'a Manifest>,
) -> Result<Decoded, DecodeError> {
    let mut decoder = Decoder::new(Buffer::new(words)?);
    let mut texts = HashMap::new();
    for block in decoder.buffer.blocks() {
        let Ok(block) = block else {
            decoder.damaged = true;
            continue;
        };
        for row in block.rows() {
            match manifest_of(row.module) {
                Some(manifest) => decoder.row(
                    Run {
                        texts: texts
                            .entry(manifest.hash)
                            .or_insert_with(|| Texts::new(manifest)),
                        manifest,
                        block,
                        module: row.module,
                    },
                    row,
                ),
                None => decoder.unknown(block.offset, row.module),
            }
        }
    }
    Ok(decoder.finish())
}

struct Decoder<'a> {
    buffer: Buffer<'a>,
    /// The records not yet explained, by block and slot, each list in the order written.
    records: HashMap<(u32, Slot), Vec<Record<'a>>>,
    /// The sites already reported, by their bit region, which commands may share.
    reported: HashSet<(u32, SiteId)>,
    /// The sites whose bit is set, as findings without a record.
    unrecorded: Vec<(u32, SiteId, Finding)>,
    /// The offsets of the coverage counters already read, which commands may share.
    counted: HashSet<u32>,
    damaged: bool,
    decoded: Decoded,
}

impl<'a> Decoder<'a> {
    fn new(buffer: Buffer<'a>) -> Self {
        let mut records = HashMap::<_, Vec<_>>::new();
        let mut damaged = false;
        for record in buffer
            .records(header::RECORDS)
            .chain(buffer.records(header::PRINTF))
        {
            match record {
                Ok(record) => records.entry(record.row()).or_default().push(record),
                Err(buffer::Damaged) => damaged = true,
            }
        }
        let (reported, unrecorded, counted, decoded) = Default::default();
        Self {
            buffer,
            records,
            reported,
            unrecorded,
            counted,
            damaged,
            decoded,
        }
    }

    fn row(&mut self, run: Run<'_, '_>, row: Row<'_>) {
        self.count_coverage(run.manifest, row);
        let sites = run.manifest.sites.len();
        let hits = self.buffer.region(row.hits, sites).unwrap_or_default();
        // The sites of one breakpoint count as the first of them.
        let group = |site: SiteId| match run.manifest.placement(site) {
            Some(placement) => placement.sites.clone(),
            None => site.0..site.0.saturating_add(1),
        };
        let leader = |site| SiteId(group(site).start);
        let explain = |site: SiteId, record| {
            let counts = group(site).map_while(|site| hits.get(site as usize));
            let hits = counts.map(|&hits| u64::from(hits)).sum();
            Some(Finding {
                hits: Some(hits).filter(|&hits| hits != 0),
                ..run.finding(site, record)?
            })
        };

        let mut records = self
            .records
            .remove(&(run.block.offset, row.module.slot))
            .unwrap_or_default();
        let mut stopped = HashSet::new();
        records.retain(|record| {
            run.manifest.placement(record.site()).is_none() || stopped.insert(leader(record.site()))
        });
        // Stable, so each invocation's records stay in program order.
        records.sort_by(|a, b| a.invocation().iter().rev().cmp(b.invocation().iter().rev()));
        for record in records {
            self.reported.insert((row.bits, leader(record.site())));
            match explain(record.site(), Some(record)) {
                Some(finding) => self.decoded.findings.push(finding),
                None => self.damaged = true,
            }
        }

        let bits = self.buffer.region(row.bits, sites.div_ceil(32));
        self.damaged |= bits.is_none();
        for site in set_bits(bits.unwrap_or_default()) {
            if self.reported.contains(&(row.bits, leader(site))) {
                continue;
            }
            match explain(site, None) {
                Some(finding) => self.unrecorded.push((row.bits, leader(site), finding)),
                None => self.damaged = true,
            }
        }
    }

    fn count_coverage(&mut self, manifest: &Manifest, row: Row<'_>) {
        for (input, &offset) in manifest.inputs.iter().zip(row.inputs) {
            if let Input::Coverage { counters } = *input
                && offset != 0
                && self.counted.insert(offset)
            {
                match self.buffer.region(offset, counters as usize) {
                    Some(counters) => self.decoded.coverage.add(manifest, counters),
                    None => self.damaged = true,
                }
            }
        }
    }

    fn unknown(&mut self, block: u32, module: ModuleRef) {
        self.records.remove(&(block, module.slot));
        if !self.decoded.unknown_modules.contains(&module.id) {
            self.decoded.unknown_modules.push(module.id);
        }
    }

    fn finish(mut self) -> Decoded {
        for (bits, site, finding) in self.unrecorded {
            if self.reported.insert((bits, site)) {
                self.decoded.findings.push(finding);
            }
        }
        self.decoded
            .findings
            .sort_by_key(|finding| finding.origin.map(|module| module.block));

        let notices = &mut self.decoded.notices;
        if let lost @ 1.. = self.buffer.lost(header::RECORDS) {
            let message = format!(
                "the record area is full: {lost} finding(s) lost their invocation and values; \
                 raise --record-bytes"
            );
            notices.push(Notice {
                lost: Some(lost),
                ..Notice::of_gap(Gap::ResultsLost, message)
            });
        }
        if let lost @ 1.. = self.buffer.lost(header::PRINTF) {
            let message =
                format!("the printf area is full: {lost} line(s) were lost; raise --printf-bytes");
            notices.push(Notice {
                lost: Some(lost),
                check: Some(Check::Printf),
                ..Notice::of_gap(Gap::ResultsLost, message)
            });
        }
        if self.damaged || !self.records.is_empty() {
            notices.push(Notice::of_gap(
                Gap::ResultsLost,
                "part of the results buffer is damaged, so findings may be missing; \
                 an unchecked write may have landed in it",
            ));
        }
        self.decoded
    }
}

fn set_bits(words: &[u32]) -> impl Iterator<Item = SiteId> {
    words
        .iter()
        .zip(0u32..)
        .filter(|(word, _)| **word != 0)
        .flat_map(|(word, index)| {
            (0..32)
                .filter(move |bit| word >> bit & 1 != 0)
                .map(move |bit| SiteId(index * 32 + bit))
        })
}
