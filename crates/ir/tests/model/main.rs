//! The module model on modules built word by word. Tests that need a compiler, a validator or a
//! device are in the end-to-end package.
#![allow(clippy::unwrap_used, clippy::panic)]

mod cursors;
mod interning;
mod parsing;

use proptest::test_runner::{Config, RngSeed};
use spv_instrument_ir::{
    spirv::{MAGIC_NUMBER, Op},
    string_words,
};

const VOID: u32 = 1;
const SIGNATURE: u32 = 2;
const UINT: u32 = 3;
const SEVEN: u32 = 4;
const MAIN: u32 = 5;
const FIRST_LABEL: u32 = 6;
const BOUND: u32 = 1000;

fn inst(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

/// A compute shader with these additions to its decorations and globals, and to `main`.
fn shader(globals: &[Vec<u32>], body: &[Vec<u32>]) -> Vec<u32> {
    let (decorations, globals): (Vec<_>, Vec<_>) = (globals.iter().cloned())
        .partition(|words| Op::from_u32(words[0] & 0xffff).is_some_and(Op::is_annotation));
    [
        vec![MAGIC_NUMBER, 0x1_0000, 0, BOUND, 0],
        inst(Op::Capability, &[1]),
        inst(Op::MemoryModel, &[0, 1]),
        inst(
            Op::EntryPoint,
            &[vec![5, MAIN], string_words("main")].concat(),
        ),
        decorations.concat(),
        inst(Op::TypeVoid, &[VOID]),
        inst(Op::TypeFunction, &[SIGNATURE, VOID]),
        inst(Op::TypeInt, &[UINT, 32, 0]),
        inst(Op::Constant, &[UINT, SEVEN, 7]),
        globals.concat(),
        inst(Op::Function, &[VOID, MAIN, 0, SIGNATURE]),
        inst(Op::Label, &[FIRST_LABEL]),
        body.concat(),
        inst(Op::Return, &[]),
        inst(Op::FunctionEnd, &[]),
    ]
    .concat()
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
