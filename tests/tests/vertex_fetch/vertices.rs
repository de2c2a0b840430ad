//! How many elements a binding holds, and which vertex a draw fetches.

use serde_json::json;
use spv_instrument_tests::{DriverBug, free_of, satisfied};

use crate::*;

fn four() -> String {
    uints(0, 16, "stride = 4")
}

#[test]
fn the_finding_names_everything_that_set_the_limit() {
    let bench = Bench::new("layout(location = 3) in uint weight;", "weight");
    let buffer = binding(32, "binding = 2, stride = 8", &[(3, "R32_UINT", 4)]);
    let finding = bench.overruns((&buffer, "count = 5"), 4, 4);
    assert_eq!(
        finding["values"],
        json!({ "index": 4, "limit": 4, "binding": 2, "location": 3, "format": "R32_UINT",
                "offset": 4, "stride": 8, "size": 32 })
    );
    assert_eq!(
        finding["message"],
        "vertex 4 was fetched from a buffer of 4 vertices"
    );
    assert_eq!(
        finding["notes"][0],
        "`weight` at location 3 is R32_UINT at offset 4"
    );
    assert_eq!(finding["vuid"], "VUID-vkCmdDraw-None-02721");
    assert_eq!(finding["invocation"], json!([4, 0]));
    assert_eq!(finding["source"]["line"], 5);
    bench.fits((&buffer, "count = 4"), 0b1010_1010);
}

#[test]
fn the_last_element_needs_its_own_bytes_and_the_size_is_not_rounded() {
    let bench = Bench::new(ONE_UINT, "a");
    bench.overruns((&uints(0, 35, "stride = 16"), "count = 3"), 2, 2);
    bench.fits((&uints(0, 36, "stride = 16"), "count = 3"), 0x111);
}

#[test]
fn a_range_shorter_than_one_attribute_holds_nothing() {
    let bench = Bench::new(ONE_UINT, "a");
    let buffer = |size| binding(size, "stride = 12", &[(0, "R32_UINT", 8)]);
    bench.overruns((&buffer(11), "count = 1"), 0, 0);
    bench.fits((&buffer(12), "count = 1"), 0b100);
}

#[test]
fn a_stride_of_zero_holds_every_element_or_none() {
    let bench = Bench::new(ONE_UINT, "a");
    let draw = "count = 1, first_vertex = 1000000";
    bench.overruns((&uints(0, 3, "stride = 0"), draw), 1_000_000, 0);
    bench.fits((&uints(0, 4, "stride = 0"), draw), 1);
}

#[test]
fn the_range_starts_at_the_bound_offset() {
    let bench = Bench::new(ONE_UINT, "a");
    let last_two = "{ buffer = 'bits', offset = 120, stride = 4, attributes = [{ location = 0, format = 'R32_UINT' }] }";
    bench.overruns((last_two, "count = 3"), 2, 2);
    bench.fits((last_two, "count = 2"), 0b11 << 30);
}

#[test]
fn the_index_includes_the_first_vertex() {
    let bench = Bench::new(ONE_UINT, "a");
    bench.overruns((&four(), "count = 2, first_vertex = 3"), 4, 4);
    bench.fits((&four(), "count = 2, first_vertex = 2"), 0b1100);
}

#[test]
fn the_index_includes_the_vertex_offset_and_is_unsigned() {
    let bench = Bench::new(ONE_UINT, "a").with_buffers("indices = { u16 = [2, 1] }");
    let draw = |offset| format!("indices = 'indices', vertex_offset = {offset}");
    let finding = bench.overruns((&four(), &draw(2)), 4, 4);
    assert_eq!(finding["vuid"], "VUID-vkCmdDrawIndexed-None-02721");
    bench.fits((&four(), &draw(1)), 0b1100);
    bench.overruns((&four(), &draw(-2)), u32::MAX, 4);
    bench.fits((&four(), &draw(-1)), 0b11);
}

#[test]
fn a_restart_index_is_no_vertex() {
    for (ty, restart) in [("u16", 0xffff), ("u32", u32::MAX)] {
        let indices = format!("indices = {{ {ty} = [0, 1, {restart}, 2, 3] }}");
        let bench = Bench::new(ONE_UINT, "a").with_buffers(&indices);
        let draw =
            |on| format!("indices = 'indices', topology = 'line-strip', primitive_restart = {on}");
        if restart != u32::MAX || satisfied(free_of(DriverBug::LargestIndex)) {
            bench.overruns((&four(), &draw(false)), restart, 4);
        }
        bench.fits((&four(), &draw(true)), 0b1111);
    }
}

#[test]
fn indirect_draws_are_checked() {
    let bench = Bench::new(ONE_UINT, "a").with_buffers(
        "indices = { u32 = [0, 1] }
        plain = { u32 = [2, 1, 2, 0,  2, 1, 3, 0] }
        indexed = { u32 = [2, 1, 0, 2, 0,  2, 1, 0, 3, 0] }",
    );
    for (draw, second, name) in [
        ("indirect = 'plain'", 16, "vkCmdDrawIndirect"),
        (
            "indirect = 'indexed', indices = 'indices'",
            20,
            "vkCmdDrawIndexedIndirect",
        ),
    ] {
        let finding = bench.overruns((&four(), &format!("{draw}, offset = {second}")), 4, 4);
        assert_eq!(finding["command"]["name"], name);
        bench.fits((&four(), draw), 0b1100);
    }
}

#[test]
fn every_spirv_version_is_checked() {
    for target in Target::ALL {
        let bench = Bench::targeting(target, ONE_UINT, "a");
        bench.overruns((&four(), "count = 5"), 4, 4);
        bench.fits((&four(), "count = 4"), 0b1111);
    }
}

#[test]
fn a_million_failing_vertices_give_one_finding_for_each_draw() {
    let bench = Bench::new(ONE_UINT, "a");
    let many = "count = 1000, instances = 1004";
    let outcome = bench.run(&[
        (&four(), many),
        (&four(), "count = 4"),
        (&four(), "count = 6"),
    ]);
    let findings = outcome.expect_status(1).findings();
    let commands: Vec<_> = findings
        .iter()
        .map(|finding| &finding["command"]["index"])
        .collect();
    assert_eq!(commands, [0, 2]);
    assert!(findings[0]["hits"].as_u64().unwrap() >= 996 * 1004);
}
