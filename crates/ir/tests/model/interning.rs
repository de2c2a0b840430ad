//! Types and constants are shared where that is safe.

use spv_instrument_ir::{
    Id, Module,
    spirv::{Decoration, StorageClass},
};

use super::*;

fn module(globals: &[Vec<u32>]) -> Module {
    Module::parse(&shader(globals, &[])).unwrap()
}

#[test]
fn what_the_module_has_is_reused() {
    let mut module = module(&[]);
    assert_eq!(
        (module.void_type(), module.uint_type()),
        (Id(VOID), Id(UINT))
    );
    assert_eq!(module.uint(7), Id(SEVEN));
    assert_eq!(module.finish().unwrap(), shader(&[], &[]));
}

#[test]
fn what_is_new_is_added_once() {
    let mut module = module(&[]);
    let make = |module: &mut Module| {
        let int = module.int_type(32, true);
        let vector = module.vector_type(int, 3);
        let pointer = module.pointer_type(StorageClass::Private, vector);
        [
            int,
            vector,
            pointer,
            module.splat(int, 7),
            module.splat(vector, 7),
        ]
    };
    let ids = make(&mut module);
    assert_eq!(ids, [0, 1, 2, 3, 4].map(|count| Id(BOUND + count)));
    assert_eq!(make(&mut module), ids);
}

#[test]
fn specialization_constants_and_decorated_ids_are_not_shared() {
    let mut module = module(&[
        inst(Op::SpecConstant, &[UINT, 10, 8]),
        inst(Op::Constant, &[UINT, 11, 9]),
        inst(Op::Decorate, &[11, Decoration::RelaxedPrecision as u32]),
        inst(
            Op::TypePointer,
            &[12, StorageClass::StorageBuffer as u32, UINT],
        ),
        inst(Op::Decorate, &[12, Decoration::ArrayStride as u32, 4]),
    ]);
    assert_eq!(module.constant(Id(10)), None);
    assert_eq!([module.uint(8), module.uint(9)], [Id(BOUND), Id(BOUND + 1)]);
    assert_ne!(
        module.pointer_type(StorageClass::StorageBuffer, Id(UINT)),
        Id(12)
    );
}

#[test]
fn literals_are_extended_as_their_type_says() {
    let mut module = module(&[]);
    for (width, signed, words) in [
        (8, true, &[u32::MAX][..]),
        (8, false, &[0xff]),
        (16, false, &[0xffff]),
        (64, true, &[u32::MAX, u32::MAX]),
    ] {
        let ty = module.int_type(width, signed);
        let ones = module.splat(ty, u64::MAX);
        assert_eq!(module.def(ones).unwrap().operands(), words);
        assert_eq!(module.constant(ones), Some(u64::MAX >> (64 - width)));
    }
}

#[test]
fn expressions_of_specialization_constants_follow_their_values() {
    let module = module(&[
        inst(Op::Decorate, &[10, Decoration::SpecId as u32, 3]),
        inst(Op::SpecConstant, &[UINT, 10, 2]),
        inst(Op::SpecConstantOp, &[UINT, 11, Op::UDiv as u32, SEVEN, 10]),
    ]);
    assert_eq!(module.specialize(&[])(Id(11)), Some(3));
    assert_eq!(module.specialize(&[(3, 7)])(Id(11)), Some(1));
    assert_eq!(module.specialize(&[(3, 0)])(Id(11)), None);
}
