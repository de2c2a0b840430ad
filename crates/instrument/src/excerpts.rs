//! A few lines of disassembly for each site that has no source line.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};
use spv_instrument_ir::{Disassembler, Inst, Module, spirv::Op};
use spv_instrument_report::{Check, Manifest};

const LINES: usize = 3;
/// A composite or a call can have thousands of operands.
const MAX_OPERANDS: usize = 32;

/// The lines by the number of the instruction that they end in.
pub(crate) fn of_sites(input: &Module, manifest: &Manifest) -> BTreeMap<u32, String> {
    let (mut excerpts, mut disassembler) = (BTreeMap::new(), None);
    let sites = manifest.sites.iter();
    for site in sites.filter(|site| site.source.is_none() && site.check != Check::Printf) {
        let Ok(inst) = input.numbered(site.instruction.number) else {
            continue;
        };
        let disassembler = disassembler.get_or_insert_with(|| Disassembler::new(input));
        excerpts.entry(inst.number()).or_insert_with(|| {
            let lines = with_operands(input, inst).into_iter();
            let lines: Vec<_> = lines.map(|inst| disassembler.line(inst)).collect();
            lines.join("\n")
        });
    }
    excerpts
}

/// `last` after the instructions that made its first computed operand, and that one's in turn.
/// For an access, those are its access chain and an index.
fn with_operands(input: &Module, last: Inst) -> SmallVec<[Inst; LINES]> {
    let is_short = |&inst: &Inst| input.get(inst).operands().len() <= MAX_OPERANDS;
    let is_computed = |&inst: &Inst| {
        input.function_of(inst).is_some()
            && !matches!(
                input.get(inst).op(),
                Op::Function | Op::Label | Op::Variable
            )
    };
    let mut chain: SmallVec<_> = smallvec![last];
    chain.retain(|inst| is_short(inst));
    while let Some(&user) = chain.first().filter(|_| chain.len() < LINES) {
        let user = input.get(user);
        let operands = user
            .id_operands()
            .filter_map(|index| input.def(user.id(index)));
        match operands
            .map(|def| def.inst())
            .find(is_computed)
            .filter(is_short)
        {
            Some(operand) => chain.insert(0, operand),
            None => break,
        }
    }
    chain
}
