//! Random damage that keeps enough of an input's shape to get deep into its reader.

use fastrand::Rng;

const HEADER_WORDS: usize = 5;
const EDGES: [u32; 12] = [
    0,
    1,
    2,
    3,
    8,
    32,
    64,
    0xffff,
    0x4000_0000,
    0x7fff_ffff,
    0x8000_0000,
    u32::MAX,
];
const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "3",
    "-1",
    "255",
    "65536",
    "2147483648",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "1e308",
];
const SIGNS: [&str; 10] = ["", "%", "{", "}", "[]", "é", "字", "\x1b", "\\u001b", "\t"];

/// Changes one to three instructions of a SPIR-V file, or the word that picks the options.
pub fn module(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut words = to_words(bytes);
    if words.len() <= HEADER_WORDS {
        return bytes.to_vec();
    }
    let mut instructions = split(&words.split_off(HEADER_WORDS));
    if rng.u8(..4) == 0 {
        words[super::targets::OPTIONS_WORD] = rng.u32(..);
    }
    for _ in 0..rng.u8(1..=3) {
        change_instruction(&mut instructions, rng);
    }
    for mut instruction in instructions {
        instruction[0] = (instruction.len() as u32) << 16 | instruction[0] & 0xffff;
        words.extend(instruction);
    }
    bytemuck::cast_slice(&words).to_vec()
}

/// Changes a few words of a results buffer, at or beside those that are not zero.
pub fn results(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut words = to_words(bytes);
    let used: Vec<usize> = (0..words.len()).filter(|&at| words[at] != 0).collect();
    for _ in 0..rng.usize(1..=4).min(used.len()) {
        let at = (used[rng.usize(..used.len())] + rng.usize(..3)) % words.len();
        words[at] = match rng.u8(..4) {
            0 => edge(rng),
            1 => words[used[rng.usize(..used.len())]],
            2 => words[at] ^ 1 << rng.u32(..32),
            _ => words[at].wrapping_add_signed(rng.i32(-8..=8)),
        };
    }
    bytemuck::cast_slice(&words).to_vec()
}

/// Replaces one to three words or signs of a text by others from it, or by awkward ones.
pub fn text(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte > 0x7f;
    let mut tokens: Vec<&[u8]> = bytes.chunk_by(|a, b| is_word(a) && is_word(b)).collect();
    for _ in 0..rng.usize(1..=3).min(tokens.len()) {
        let is_number = |token: &[u8]| token.first().is_some_and(u8::is_ascii_digit);
        // Changing a number keeps the syntax whole, so those get several draws.
        let draws = [(); 4].map(|()| rng.usize(..tokens.len()));
        let at = draws
            .into_iter()
            .find(|&at| is_number(tokens[at]))
            .unwrap_or(draws[0]);
        tokens[at] = match rng.u8(..4) {
            1.. if is_number(tokens[at]) => NUMBERS[rng.usize(..NUMBERS.len())].as_bytes(),
            0 => SIGNS[rng.usize(..SIGNS.len())].as_bytes(),
            _ => tokens[rng.usize(..tokens.len())],
        };
    }
    tokens.concat()
}

/// The whole words of `bytes`.
pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    let mut words = vec![0; bytes.len() / 4];
    let length = 4 * words.len();
    bytemuck::cast_slice_mut(&mut words).copy_from_slice(&bytes[..length]);
    words
}

/// A value at which arithmetic tends to go wrong.
pub fn edge(rng: &mut Rng) -> u32 {
    EDGES[rng.usize(..EDGES.len())]
}

fn split(mut words: &[u32]) -> Vec<Vec<u32>> {
    let mut instructions = Vec::new();
    while let Some(first) = words.first() {
        let (instruction, rest) = words.split_at((*first as usize >> 16).clamp(1, words.len()));
        instructions.push(instruction.to_vec());
        words = rest;
    }
    instructions
}

fn change_instruction(instructions: &mut Vec<Vec<u32>>, rng: &mut Rng) {
    let count = instructions.len();
    let at = rng.usize(..count);
    // A neighbour's operands are the likeliest to be of the right kind, and to close a cycle.
    let other = match rng.bool() {
        true => rng.usize(at.saturating_sub(6)..count.min(at + 6)),
        false => rng.usize(..count),
    };
    let donor = instructions[other].clone();
    let borrowed = donor[rng.usize(..donor.len())];
    let target = &mut instructions[at];
    let operand = rng.usize(1..target.len().max(2));
    match (rng.u8(..16), target.get(operand).copied()) {
        (0..=5, Some(_)) => target[operand] = borrowed,
        (6, Some(_)) => target[operand] = *donor.get(operand).unwrap_or(&borrowed),
        (7 | 8, Some(_)) => target[operand] = edge(rng),
        (9, Some(old)) => target[operand] = old.wrapping_add_signed(rng.i32(-3..=3)),
        (10, Some(_)) => target.truncate(operand),
        (11, _) => target.push(borrowed),
        (12, _) => target[0] = donor[0],
        (13, _) => instructions.swap(at, other),
        (14, _) if count > 1 => drop(instructions.remove(at)),
        _ => instructions.insert(at, donor),
    }
}
