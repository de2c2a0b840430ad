//! The linker, and the helpers that it links.

use std::fs;

use spv_instrument_ir::{
    Linker,
    spirv::{Capability, Decoration, Op},
};
use spv_instrument_report::layout::{area, block, fetch, header, record};
use spv_instrument_tests::repository;

use crate::*;

const LIBRARY: &str = "
    @group(0) @binding(0) var<storage, read_write> total: atomic<u32>;
    var<private> spare: f32;
    fn inner(x: u32) -> u32 { return 2u * x; }
    fn outer(x: u32) -> u32 { return inner(x) + inner(1u); }
    fn count() { atomicAdd(&total, inner(1u)); }
    fn unused() { spare = sqrt(spare); }";

fn linked_names(module: &Module) -> Vec<String> {
    let names = module
        .instructions()
        .filter_map(|inst| module.name(inst.result()?));
    let mut names: Vec<_> = names
        .filter_map(|name| Some(name.strip_prefix(Linker::PREFIX)?.to_owned()))
        .collect();
    names.sort();
    names
}

#[test]
fn only_what_is_used_is_linked_and_only_once() {
    let project = Project::new();
    let library = parse(&project.wgsl("library.wgsl", LIBRARY));
    let code = "%value = OpLoad %uint %word\nOpStore %word %value\nOpReturn\nOpFunctionEnd";
    let mut module = parse(&Assembly { code, ..KERNEL }.build(&project));
    let before: Vec<_> = module
        .instructions()
        .map(|inst| (inst.inst(), inst.words().to_vec()))
        .collect();
    let mut linker = Linker::new(&library, 3);

    let outer = linker.link(&mut module, "outer").unwrap();
    assert_eq!(linker.link(&mut module, "outer").unwrap(), outer);
    assert_eq!(linked_names(&module), ["inner", "outer"]);
    assert!(
        module
            .instructions()
            .all(|inst| !matches!(inst.op(), Op::TypeFloat | Op::ExtInstImport))
    );
    assert!(!module.has_capability(Capability::Linkage));
    assert!(
        before
            .iter()
            .all(|(inst, words)| module.get(*inst).words() == words)
    );

    let store = module
        .instructions()
        .find(|inst| inst.op() == Op::Store)
        .unwrap();
    let (store, value, uint) = (store.inst(), store.id(1), module.uint_type());
    let result = module
        .before(store)
        .value(Op::FunctionCall, uint, &[outer, value]);
    module.set_operand(store, 1, result.0);
    let linked = project.write_words("linked.spv", &module.clone().finish().unwrap());
    dispatch(&project, linked.validate(), &[20], &[42], "none");

    linker.link(&mut module, "count").unwrap();
    assert_eq!(linked_names(&module), ["count", "inner", "outer", "total"]);
    let total = linker.link(&mut module, "total").unwrap();
    assert_eq!(
        module.decoration_value(total, Decoration::DescriptorSet),
        Some(3)
    );
    let error = linker.link(&mut module, "absent").unwrap_err();
    assert_eq!(error.to_string(), "the module has no helper named absent");
}

#[test]
fn the_helpers_constants_agree_with_the_hosts_layout() {
    let layout = [
        ("DIRTY", header::DIRTY),
        ("RECORD_AREA", header::RECORDS),
        ("PRINTF_AREA", header::PRINTF),
        ("AREA_START", area::START),
        ("AREA_CAPACITY", area::CAPACITY),
        ("AREA_USED", area::USED),
        ("AREA_LOST", area::LOST),
        ("RECORD_WORDS", record::WORDS),
        (
            "MOST_HITS",
            spv_instrument_report::layout::MOST_HITS as usize,
        ),
        ("BLOCK_OWN_OFFSET", block::OWN_OFFSET),
        ("BLOCK_FIRST_INSTANCE", block::FIRST_INSTANCE),
        ("BLOCK_NOT_VERTEX_LIMIT", block::NOT_VERTEX_LIMIT),
        ("BLOCK_NOT_INSTANCE_LIMIT", block::NOT_INSTANCE_LIMIT),
        ("BLOCK_SLOTS", block::SLOTS),
        ("BLOCK_SLOT_COUNT", block::SLOT_COUNT),
        ("BLOCK_FETCHES", block::FETCHES),
        ("BLOCK_FETCH_COUNT", block::FETCH_COUNT),
        ("BLOCK_DISPLACED", block::DISPLACED),
        ("BLOCK_SET_COUNT", block::SET_COUNT),
        ("BLOCK_SET_ROWS", block::ADDRESS_ROUTE_WORDS),
        ("HEADER_ADDRESS_TABLE", header::ADDRESS_TABLE),
        ("HEADER_PRINTF_LOG", header::PRINTF_LOG),
        ("HEADER_ACCESS_LOG", header::ACCESS_LOG),
        ("HEADER_ACCESS_TAG", header::ACCESS_TAG),
        ("FETCH_LOCATION", fetch::LOCATION),
        ("FETCH_WORDS", fetch::WORDS),
    ];
    let files = fs::read_dir(repository().join("shaders")).unwrap();
    let source: String = files
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    for (name, offset) in layout {
        let declaration = format!("const {name} = {offset}u;");
        assert!(
            source.contains(&declaration),
            "shaders/ lacks {declaration}"
        );
    }
    for name in source
        .lines()
        .filter_map(|line| line.strip_prefix("const ")?.split(' ').next())
    {
        let is_layout = ["AREA_", "BLOCK_", "FETCH_", "HEADER_", "RECORD_"]
            .iter()
            .any(|prefix| name.starts_with(prefix));
        assert!(
            !is_layout || layout.iter().any(|(known, _)| *known == name),
            "{name} is not compared"
        );
    }
    assert!(source.contains(&format!("array<vec4<u32>, {}>", block::MAX_WORDS / 4)));
}
