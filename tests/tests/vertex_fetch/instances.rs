//! Instance rate, with every kind of divisor.

use proptest::{collection::vec, prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::json;
use spv_instrument_tests::{extension, feature, require};

use crate::*;

const DIVISORS: &str = "VK_EXT_vertex_attribute_divisor";

fn four(divisor: u32) -> String {
    uints(
        0,
        16,
        &format!("stride = 4, rate = 'instance', divisor = {divisor}"),
    )
}

fn instances(first: u32, count: u32) -> String {
    format!("count = 1, first_instance = {first}, instances = {count}")
}

#[test]
fn the_element_includes_the_first_instance() {
    let bench = Bench::new(ONE_UINT, "a");
    let finding = bench.overruns((&four(1), &instances(2, 3)), 4, 4);
    assert_eq!(
        finding["message"],
        "instance element 4 was fetched from a buffer of 4 elements"
    );
    bench.fits((&four(1), &instances(2, 2)), 0b1100);
}

#[test]
fn only_the_instances_after_the_first_are_divided() {
    require!(extension(DIVISORS));
    let bench = Bench::new(ONE_UINT, "a");
    let finding = bench.overruns((&four(2), &instances(3, 3)), 4, 4);
    assert_eq!(finding["invocation"], json!([0, 5]));
    bench.fits((&four(2), &instances(3, 2)), 0b1000);
}

#[test]
fn a_divisor_of_zero_reads_the_first_instance_alone() {
    require!(extension(DIVISORS));
    let bench = Bench::new(ONE_UINT, "a");
    bench.overruns((&four(0), &instances(4, 9)), 4, 4);
    bench.fits((&four(0), &instances(3, 9)), 0b1000);
}

#[test]
fn each_indirect_draw_has_its_own_first_instance() {
    require!(
        extension(DIVISORS),
        feature("multiDrawIndirect"),
        feature("drawIndirectFirstInstance")
    );
    let bench = Bench::new(ONE_UINT, "a").with_buffers(
        "over = { u32 = [1, 8, 0, 0,  1, 3, 0, 3] }
        within = { u32 = [1, 8, 0, 0,  1, 2, 0, 3] }",
    );
    let finding = bench.overruns((&four(2), "indirect = 'over', draw_count = 2"), 4, 4);
    assert_eq!(finding["invocation"], json!([0, 5]));
    bench.fits((&four(2), "indirect = 'within', draw_count = 2"), 0b1111);
}

#[test]
fn each_binding_is_judged_by_its_own_rate() {
    let bench = Bench::new(
        "layout(location = 0) in uint a; layout(location = 1) in uint b;",
        "a | b << 8",
    );
    let buffers = format!(
        "{}, {}",
        uints(0, 8, "stride = 4, rate = 'instance'"),
        uints(1, 16, "stride = 4")
    );
    let finding = bench.overruns((&buffers, "count = 4, instances = 3"), 2, 2);
    assert_eq!(finding["values"]["binding"], 0);
    let finding = bench.overruns((&buffers, "count = 5, instances = 2"), 4, 4);
    assert_eq!(finding["values"]["binding"], 1);
    assert_eq!(
        bench
            .run(&[(&buffers, "count = 5, instances = 3")])
            .findings()
            .len(),
        2
    );
    bench.fits((&buffers, "count = 4, instances = 2"), 0xf03);
}

#[test]
fn random_draws_agree_with_the_address_formula() {
    require!(extension(DIVISORS));
    let draw = (1..48u32, 0..4u32, 0..4u32, 0..5u32, 1..7u32);
    let draws = vec(draw, 60)
        .new_tree(&mut TestRunner::deterministic())
        .unwrap()
        .current();
    let (mut steps, mut expected) = (Vec::new(), Vec::new());
    for (index, (size, words, divisor, first, count)) in draws.into_iter().enumerate() {
        let stride = 4 * words;
        let keys = format!("stride = {stride}, rate = 'instance', divisor = {divisor}");
        steps.push((uints(0, size, &keys), instances(first, count)));
        let mut elements = (0..count).map(|n| first + n.checked_div(divisor).unwrap_or(0));
        if elements.any(|element| element * stride + 4 > size) {
            expected.push(json!(index));
        }
    }
    assert!(
        (15..45).contains(&expected.len()),
        "the draws should go both ways"
    );
    let steps: Vec<Step<'_>> = steps
        .iter()
        .map(|(buffers, draw)| (&**buffers, &**draw))
        .collect();
    let findings = Bench::new(ONE_UINT, "a")
        .run(&steps)
        .expect_status(1)
        .findings();
    let found: Vec<_> = findings
        .iter()
        .map(|finding| finding["command"]["index"].clone())
        .collect();
    assert_eq!(found, expected);
}
