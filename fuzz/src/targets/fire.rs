//! Plays the GPU's part, so that a manifest's messages are put to use.

use fastrand::Rng;
use spv_instrument_report::layout::{area, block, header, record, slot};
use spv_instrument_report::{
    Capacity, CommandKind, Decoded, Draw, Line, Manifest, ModuleUse, Slot, Summary, Temporaries,
    Writer, decode,
};

use super::super::mutate::edge;

const MOST_RECORDS: usize = 8;
const RECORD_WORDS: usize = 80;
const COUNTERS: u32 = 256;

/// Decodes a buffer in which the first and some other sites have records of random values.
pub fn sites(manifest: &Manifest, seed: u64) -> Decoded {
    let mut rng = Rng::with_seed(seed);
    let sites = manifest.sites.len();
    let room = 2 * sites as u32 + COUNTERS + 512;
    let capacity = Capacity::new(room, (MOST_RECORDS * RECORD_WORDS) as u32, 0);
    let mut words = vec![0; capacity.words() as usize];
    let mut writer = Writer::new(&mut words, capacity, 16).unwrap();
    let counters = writer.reserve(&mut words, COUNTERS).unwrap();
    words[counters as usize..][..COUNTERS as usize].fill_with(|| edge(&mut rng));

    let inputs = [counters; 4];
    let mut module = ModuleUse::new(manifest, Slot(0));
    module.inputs = &inputs;
    let modules = [module];
    let draw = Draw::new(CommandKind::Draw, 0, &modules);
    let block_offset = writer.push(&mut words, &draw).unwrap() / 4;
    let slots = block_offset + words[block_offset as usize + block::SLOTS];
    let bits = words[slots as usize + slot::BITS] as usize;

    for index in 0..sites.min(MOST_RECORDS) {
        let site = if index == 0 { 0 } else { rng.usize(..sites) };
        words[bits + site / 32] |= 1 << (site % 32);
        let start = words[header::RECORDS + area::START] as usize + index * RECORD_WORDS;
        let out = &mut words[start..][..RECORD_WORDS];
        out.fill_with(|| {
            if rng.bool() {
                edge(&mut rng)
            } else {
                rng.u32(..)
            }
        });
        out[record::LENGTH] = RECORD_WORDS as u32;
        out[record::BLOCK] = block_offset;
        out[record::SLOT_AND_STAGE] = rng.u32(..14) << 16;
        out[record::SITE] = site as u32;
        words[header::RECORDS + area::USED] += RECORD_WORDS as u32;
    }
    decode(&words, |_| Some(manifest)).expect("the writer's buffer can be decoded")
}

/// Puts what was decoded into every form that it is shown in.
pub fn render(mut decoded: Decoded) {
    Temporaries::default().filter(&mut decoded.findings);
    decoded.coverage.to_lcov();
    let summary = decoded.coverage.summarise(Summary::new(""));
    let findings = decoded.findings.into_iter().map(Line::from);
    let notices = decoded.notices.into_iter().map(Line::from);
    for line in findings.chain(notices).chain([summary.into()]) {
        assert!(
            !line.to_text(false).contains('\x1b'),
            "an escape got through"
        );
        assert!(!line.to_json().contains('\n'), "a JSON line is broken");
    }
}
