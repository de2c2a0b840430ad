//! The places that are checked, and those that are skipped.

use rustc_hash::FxHashMap;
use serde::Serialize;
use spv_instrument_report::{Check, Instruction, Manifest, Source};

use super::{Kind, Scope, Subject};

#[derive(Clone, Debug, Serialize)]
pub(super) struct Site {
    #[serde(flatten)]
    scope: Scope,
    check: Check,
    instruction: Instruction,
    #[serde(flatten)]
    state: State,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    /// Its number in the manifest.
    Site(usize),
    /// Why it is skipped.
    Reason(String),
}

impl Site {
    pub fn lines(&self) -> Vec<String> {
        let (check, Instruction { number, opcode, .. }) = (self.check, &self.instruction);
        let remark = self.scope.instruction_remark(match &self.state {
            State::Site(site) => format!("site {site}, {check} at instruction {number} ({opcode})"),
            State::Reason(reason) => {
                format!("skipped, {check} at instruction {number} ({opcode}): {reason}")
            }
        });
        let text = self
            .scope
            .source
            .as_ref()
            .and_then(|source| source.text.as_deref());
        [remark]
            .into_iter()
            .chain(text.map(|text| format!("    {text}")))
            .collect()
    }
}

/// A generated source can be one line of megabytes, with thousands of sites.
const MAX_LINE_CHARS: usize = 200;

pub(super) fn describe(subject: &Subject<'_>, manifest: &Manifest) -> Vec<Kind> {
    let files = manifest.sources.iter();
    let lines: FxHashMap<_, Vec<_>> = files
        .map(|file| (&file.file, file.text.lines().collect()))
        .collect();
    let with_text = |mut source: Source| {
        let line = lines
            .get(&source.file)
            .and_then(|lines| lines.get((source.line as usize).checked_sub(1)?));
        source.text = line.map(|line| line.trim().chars().take(MAX_LINE_CHARS).collect());
        source
    };
    let site = |check, instruction: &Instruction, source: &Option<Source>, state| {
        let function = subject
            .module
            .function_of(subject.module.numbered(instruction.number).ok()?);
        // A check can skip something that is declared outside the functions, such as a variable.
        let outside = Scope {
            function: "".into(),
            artificial: false,
            source: None,
        };
        let scope = function.map_or(&outside, |function| subject.scope(function));
        Some(Site {
            scope: scope.at(source.clone().map(with_text)),
            check,
            instruction: instruction.clone(),
            state,
        })
    };
    let checked = manifest
        .sites
        .iter()
        .enumerate()
        .filter_map(|(number, it)| {
            site(it.check, &it.instruction, &it.source, State::Site(number)).map(Kind::Site)
        });
    let skipped = manifest.skipped.iter().filter_map(|it| {
        site(
            it.check,
            &it.instruction,
            &it.source,
            State::Reason(it.reason.clone()),
        )
        .map(Kind::Skipped)
    });
    checked.chain(skipped).collect()
}
