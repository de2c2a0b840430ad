//! What is read, and what is refused with which words.

use proptest::{collection::vec, prelude::*, sample::Index};
use spv_instrument_ir::{
    Error, Id, Interface, MAX_ID_BOUND, MAX_MODULE_BYTES, MAX_TYPE_DEPTH, Module, SourceMap,
    native_words, words,
};

use super::*;

#[track_caller]
fn refused(words: &[u32], expected: &str) {
    let message = Module::parse(words).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

fn with_word(index: usize, word: u32) -> Vec<u32> {
    let mut words = shader(&[], &[]);
    words[index] = word;
    words
}

fn swapped(words: &[u32]) -> Vec<u32> {
    words.iter().map(|word| word.swap_bytes()).collect()
}

#[test]
fn files_that_are_not_spirv_are_told_apart() {
    assert_eq!(words(b""), Err(Error::Empty));
    assert_eq!(words(b"#version 450\r\nvoid main() {}"), Err(Error::Text));
    assert_eq!(words("\u{feff}; SPIR-V\n".as_bytes()), Err(Error::Text));
    assert_eq!(words(b"DXBC\0\x01\x02\x03"), Err(Error::Magic));
    assert_eq!(words(&vec![0; MAX_MODULE_BYTES + 4]), Err(Error::TooLarge));
    assert!(matches!(
        words(b"\x03\x02\x23\x07\0"),
        Err(Error::Truncated(_))
    ));
}

#[test]
fn versions_1_0_to_1_6_come_back_unchanged_in_either_byte_order() {
    for minor in 0..=6 {
        let native = with_word(1, 0x1_0000 | minor << 8);
        for input in [swapped(&native), native.clone()] {
            let module = Module::parse(&input).unwrap();
            assert_eq!(module.version(), (1, minor as u8));
            assert_eq!(module.entry_points()[0].name, "main");
            assert_eq!(module.finish().unwrap(), input);
            assert_eq!(native_words(&input), native);
        }
    }
}

#[test]
fn an_edited_module_keeps_its_byte_order() {
    let edit = |words: &[u32]| {
        let mut module = Module::parse(words).unwrap();
        let nine = module.uint(9);
        module.set_name(nine, "nine");
        module.finish().unwrap()
    };
    let input = shader(&[], &[]);
    assert_ne!(edit(&input), input);
    assert_eq!(edit(&swapped(&input)), swapped(&edit(&input)));
}

#[test]
fn a_bad_header_is_named() {
    refused(&with_word(0, 1), "magic number");
    refused(&with_word(1, 0x1_0700), "version 1.7 is not supported");
    refused(&with_word(1, 0x2_0000), "version 2.0 is not supported");
    refused(&with_word(3, MAX_ID_BOUND + 1), "id bound of 4194304");
    refused(
        &with_word(3, 3),
        "(OpTypeInt) defines %3, outside the id bound of 3",
    );
}

#[test]
fn a_module_cut_at_any_word_is_refused_or_has_no_code() {
    let whole = shader(&[], &[inst(Op::CopyObject, &[UINT, 10, SEVEN])]);
    for length in 1..whole.len() {
        match Module::parse(&whole[..length]) {
            Err(error) => assert!(error.to_string().contains("truncated"), "{error}"),
            Ok(module) => assert!(module.entry_points().is_empty() && length == 10),
        }
    }
}

#[test]
fn a_corrupt_instruction_is_named_with_its_number() {
    for (body, expected) in [
        (vec![0], "instruction 9 (OpNop) has 0 words but needs 1"),
        (
            inst(Op::Load, &[UINT, 10]),
            "(OpLoad) has 3 words but needs 4",
        ),
        (inst(Op::Undef, &[UINT, SEVEN]), "defines %4 a second time"),
        (
            inst(Op::Undef, &[UINT, 0]),
            "defines %0, outside the id bound",
        ),
        (
            inst(Op::Undef, &[SEVEN, 10]),
            "has the type %4, which is no type",
        ),
        (inst(Op::Label, &[10]), "ends a block but is no terminator"),
        (
            inst(Op::SelectionMerge, &[SEVEN, 0]),
            "names %4, which is no block",
        ),
        (
            inst(Op::FunctionCall, &[VOID, 10, 999]),
            "names %999, which is no function",
        ),
        (
            inst(Op::Function, &[VOID, 10, 0, SIGNATURE]),
            "inside another function",
        ),
    ] {
        refused(&shader(&[], &[body]), expected);
    }
    refused(
        &shader(&[inst(Op::Label, &[10])], &[]),
        "outside any function",
    );
}

#[test]
fn types_must_be_finite() {
    refused(
        &shader(&[inst(Op::TypeStruct, &[10, 10])], &[]),
        "contains %10 before it is defined",
    );
    let nested = |depth: u32| {
        let inner = |id| if id == 10 { UINT } else { id - 1 };
        let types = (10..10 + depth).map(|id| inst(Op::TypeStruct, &[id, inner(id)]));
        shader(&types.collect::<Vec<_>>(), &[])
    };
    assert!(Module::parse(&nested(MAX_TYPE_DEPTH)).is_ok());
    refused(&nested(MAX_TYPE_DEPTH + 1), "nested deeper than the limit");
}

#[test]
fn unknown_instructions_pass_through_an_edit() {
    let unknown = vec![3 << 16 | 0xfff0, 10, 11];
    let mut module = Module::parse(&shader(&[], std::slice::from_ref(&unknown))).unwrap();
    let inst = module.numbered(9).unwrap();
    assert_eq!(module.get(inst).name(), "Op65520");
    module.before(inst).split();
    assert!(
        module
            .finish()
            .unwrap()
            .windows(3)
            .any(|words| words == unknown)
    );
}

#[test]
fn look_ups_from_outside_are_checked() {
    let module = Module::parse(&shader(&[], &[])).unwrap();
    assert_eq!(
        module.numbered(11).unwrap_err().to_string(),
        "the module has no instruction 11: it has 11 instructions"
    );
    for id in [0, 999, u32::MAX].map(Id) {
        assert!(module.def(id).is_none() && module.function(id).is_none());
        assert!(module.block(id).is_none() && module.constant(id).is_none());
    }
}

#[test]
fn an_edit_past_a_limit_fails_at_the_end() {
    let mut module = Module::parse(&with_word(3, MAX_ID_BOUND)).unwrap();
    module.uint(8);
    assert_eq!(module.finish(), Err(Error::IdBound(MAX_ID_BOUND + 1)));

    let mut module = Module::parse(&shader(&[], &[])).unwrap();
    module.add_global(Op::TypeStruct, None, &[UINT; 70_000]);
    assert_eq!(
        module.finish(),
        Err(Error::InstructionLength("OpTypeStruct".into()))
    );
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn whatever_is_read_can_be_walked_and_written_back(
        damage in vec((any::<Index>(), 0..32u32), 1..4),
    ) {
        let mut words = shader(
            &[inst(Op::TypeArray, &[10, UINT, SEVEN]), inst(Op::TypePointer, &[11, 4, 10]),
              inst(Op::Variable, &[11, 12, 4]), inst(Op::Decorate, &[12, 30, 0])],
            &[inst(Op::Load, &[10, 13, 12]), inst(Op::Branch, &[14]), inst(Op::Label, &[14]),
              inst(Op::Phi, &[UINT, 15, SEVEN, FIRST_LABEL]), inst(Op::Line, &[1, 2, 3])],
        );
        for (place, bit) in damage {
            *place.get_mut(&mut words) ^= 1 << bit;
        }
        if let Ok(module) = Module::parse(&words) {
            prop_assert_eq!(format!("{module:?}").lines().count(), module.input_instructions().len());
            SourceMap::new(&module).texts();
            for entry in module.entry_points() {
                Interface::of(&module, &entry);
            }
            prop_assert_eq!(module.finish().unwrap(), words);
        }
    }
}
