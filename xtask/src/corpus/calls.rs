//! Runs `info` on every module, and compares its call counts with those in spirv-dis's text.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Deserialize;

use super::{Module, pass};
use crate::process;
use crate::setup::Stack;

/// One defined function's calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Calls {
    direct_calls: u64,
    direct_calls_to_defined_functions: u64,
    indirect_calls: u64,
    extended_instruction_calls: u64,
    inline_assembly_calls: u64,
    debug_breaks: u64,
}

/// Prints what the comparison found, and returns whether every module agreed.
pub fn compare(binary: &Path, dir: &Path, modules: &[Module], stack: &Stack) -> bool {
    println!("\n{} info", binary.display());
    let judge = |module: &Module| {
        let file = dir.join(pass::INPUT).join(&module.name);
        let text = process::capture(
            stack
                .command("spirv-dis")?
                .args(["--raw-id", "--no-color"])
                .arg(&file),
        )?;
        let (found, expected) = (reported(binary, &file)?, counted(&text));
        ensure!(
            found == expected,
            "info gives {found:?}, but spirv-dis shows {expected:?}"
        );
        Ok(found)
    };
    let verdicts: Vec<Result<_>> = modules.par_iter().map(judge).collect();
    for (module, verdict) in modules.iter().zip(&verdicts) {
        if let Err(error) = verdict {
            println!("FAILED {}: {error:#}", module.name.display());
        }
    }
    let agreed = verdicts.iter().flatten().count();
    let total =
        |count: fn(&Calls) -> u64| verdicts.iter().flatten().flatten().map(count).sum::<u64>();
    println!(
        "{agreed} of {} modules have spirv-dis's call counts: {} direct, {} indirect, {} extended",
        modules.len(),
        total(|calls| calls.direct_calls),
        total(|calls| calls.indirect_calls),
        total(|calls| calls.extended_instruction_calls),
    );
    agreed == modules.len()
}

fn reported(binary: &Path, file: &Path) -> Result<Vec<Calls>> {
    #[derive(Deserialize)]
    struct Line {
        properties: Option<Calls>,
    }
    let text = process::capture(
        Command::new(binary)
            .args(["info", "--format", "json"])
            .arg(file),
    )?;
    let lines = text
        .lines()
        .map(|line| Ok(serde_json::from_str::<Line>(line)?.properties));
    lines.filter_map(Result::transpose).collect()
}

fn counted(disassembly: &str) -> Vec<Calls> {
    let lines: Vec<Vec<&str>> = disassembly
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    let (mut sets, mut defined, mut function) = (HashMap::new(), HashSet::new(), "");
    for line in &lines {
        match line[..] {
            [id, "=", "OpExtInstImport", name] => _ = sets.insert(id, name),
            [id, "=", "OpFunction", ..] => function = id,
            [_, "=", "OpLabel"] => _ = defined.insert(function),
            _ => {}
        }
    }
    let is_set = |id, part| sets.get(id).is_some_and(|name| name.contains(part));
    let (mut functions, mut calls) = (Vec::new(), Calls::default());
    for line in &lines {
        match line[..] {
            [id, "=", "OpFunction", ..] => (function, calls) = (id, Calls::default()),
            ["OpFunctionEnd"] if defined.contains(function) => functions.push(calls),
            [_, "=", "OpFunctionCall", _, callee, ..] => {
                calls.direct_calls += 1;
                calls.direct_calls_to_defined_functions += u64::from(defined.contains(callee));
            }
            [_, "=", "OpExtInst", _, set, ..] if !is_set(set, "DebugInfo") => {
                calls.extended_instruction_calls += 1;
                calls.debug_breaks += u64::from(is_set(set, "NonSemantic.DebugBreak"));
            }
            [_, "=", "OpAsmCallINTEL", ..] => calls.inline_assembly_calls += 1,
            [_, "=", "OpFunctionPointerCallINTEL", ..] => calls.indirect_calls += 1,
            [opcode, ..]
                if opcode.starts_with("Op")
                    && (opcode.contains("Trace") || opcode.contains("Execute")) =>
            {
                calls.indirect_calls += 1;
            }
            _ => {}
        }
    }
    functions
}
