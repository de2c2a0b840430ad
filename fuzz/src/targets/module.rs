//! A SPIR-V file, through the parser, every check and the remarks.

use spv_instrument_core::{Detail, Options, instrument, remarks, words};
use spv_instrument_ir::{Interface, Module};
use spv_instrument_report::{Checks, Invocation};

use super::fire;

/// The header word that picks the options. It names the generator, so any module is a seed.
pub const OPTIONS_WORD: usize = 2;
/// The remarks take as long as the rest several times over, so one input in four gets them.
const WITH_REMARKS: u32 = 0b11 << 14;

/// A SPIR-V file.
pub fn module(bytes: &[u8]) -> bool {
    let Ok(words) = words(bytes) else {
        return false;
    };
    let Ok(input) = Module::parse(&words) else {
        return false;
    };
    for entry in input.entry_points() {
        Interface::of(&input, &entry);
    }
    let choices = words[OPTIONS_WORD];
    let options = options(choices);
    if choices & WITH_REMARKS == WITH_REMARKS {
        describe(&words, &options);
    }
    let Ok(instrumented) = instrument(&words, &options) else {
        return false;
    };
    if instrumented.manifest.entry_points.is_empty() {
        assert!(instrumented.words == words, "a module with no site changed");
    }
    fire::render(fire::sites(&instrumented.manifest, choices.into()));
    true
}

fn describe(words: &[u32], options: &Options) {
    let mut detail = Detail::default();
    (detail.sites, detail.diff) = (true, true);
    for remark in remarks(words, options, detail).unwrap_or_default() {
        assert!(
            !remark.to_string().contains('\x1b'),
            "an escape got through"
        );
        serde_json::to_string(&remark).expect("a remark can be written as JSON");
    }
}

fn options(choices: u32) -> Options {
    let chosen = |bit: u32| choices >> bit & 1 != 0;
    let mut options = Options::default();
    options.checks = Checks::ALL;
    options.eager = chosen(0);
    options.null_descriptors = chosen(1);
    options.draw_parameters = chosen(2);
    options.legal = if chosen(3) { Checks::ALL } else { Checks::NONE };
    options.specialization = chosen(4).then(|| vec![(0, 0), (1, u64::MAX), (2, 7)]);
    options.invocation = chosen(5).then_some(Invocation([1, 0, 0]));
    if chosen(7) {
        options.valid_buffers = (0..8).map(|binding| (0, binding)).collect();
    }
    if chosen(6) {
        let (line, instruction) = (1 + (choices >> 8 & 63), choices >> 23);
        let specs = [
            "main".to_owned(),
            "exit".to_owned(),
            format!("faults.comp:{line}"),
            format!("@{instruction}"),
        ];
        options.breakpoints = specs.iter().map(|spec| spec.parse().unwrap()).collect();
    }
    options
}
