//! A printf format, from the shader that holds it to the printed line.

use spv_instrument_core::{Options, instrument};
use spv_instrument_ir::{spirv::Op, string_words};

use super::fire;

/// The ids of the argument types, in the order of their letters.
const TYPES: std::ops::Range<u32> = 10..20;
/// What is added to a type's id to give a value of it.
const VALUE: u32 = 10;

/// A line with a letter for each argument's type, then the format. From `a` the types are `uint`,
/// `int`, `float`, `uint64_t`, `double`, `bool`, `float16_t`, `uint8_t`, `vec3` and `u64vec2`.
pub fn printf(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    let (letters, format) = text.split_once('\n').unwrap_or(("", &text));
    let argument = |letter: u8| {
        VALUE + TYPES.start + u32::from(letter.wrapping_sub(b'a')) % TYPES.len() as u32
    };
    let arguments: Vec<u32> = letters.bytes().map(argument).collect();
    let manifest = instrument(&shader(format, &arguments), &Options::default())
        .expect("no format makes a module unusable")
        .manifest;
    assert!(
        !manifest.sites.is_empty() || !manifest.skipped.is_empty(),
        "the printf was dropped in silence"
    );
    fire::render(fire::sites(&manifest, bytes.len() as u64));
    !manifest.sites.is_empty()
}

fn shader(format: &str, arguments: &[u32]) -> Vec<u32> {
    let [import, main, string, void, signature, label, call] = [1, 2, 3, 4, 5, 6, 7];
    let mut words = vec![0x0723_0203, 0x0001_0600, 0, TYPES.end + VALUE, 0];
    let mut add = |op: Op, operands: &[u32], text: Option<&str>| {
        let text: Vec<u32> = text.into_iter().flat_map(string_words).collect();
        words.push(((1 + operands.len() + text.len()) as u32) << 16 | op as u32);
        words.extend(operands.iter().chain(&text));
    };
    // Shader, Float16, Float64, Int64 and Int8.
    for capability in [1, 9, 10, 11, 39] {
        add(Op::Capability, &[capability], None);
    }
    add(
        Op::ExtInstImport,
        &[import],
        Some("NonSemantic.DebugPrintf"),
    );
    add(Op::MemoryModel, &[0, 1], None);
    add(Op::EntryPoint, &[5, main], Some("main"));
    add(Op::ExecutionMode, &[main, 17, 1, 1, 1], None);
    add(Op::String, &[string], Some(format));
    add(Op::TypeVoid, &[void], None);
    add(Op::TypeFunction, &[signature, void], None);
    let shapes: [(Op, &[u32]); 10] = [
        (Op::TypeInt, &[32, 0]),
        (Op::TypeInt, &[32, 1]),
        (Op::TypeFloat, &[32]),
        (Op::TypeInt, &[64, 0]),
        (Op::TypeFloat, &[64]),
        (Op::TypeBool, &[]),
        (Op::TypeFloat, &[16]),
        (Op::TypeInt, &[8, 0]),
        (Op::TypeVector, &[TYPES.start + 2, 3]),
        (Op::TypeVector, &[TYPES.start + 3, 2]),
    ];
    for (ty, (op, shape)) in TYPES.zip(shapes) {
        add(op, &[&[ty], shape].concat(), None);
        add(Op::Undef, &[ty, ty + VALUE], None);
    }
    add(Op::Function, &[void, main, 0, signature], None);
    add(Op::Label, &[label], None);
    add(
        Op::ExtInst,
        &[&[void, call, import, 1, string], arguments].concat(),
        None,
    );
    add(Op::Return, &[], None);
    add(Op::FunctionEnd, &[], None);
    words
}
