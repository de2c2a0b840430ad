//! `vertex-fetch`: an attribute fetched past its bound vertex buffer.
//!
//! The fetch is fixed-function, so it cannot be made harmless. The helper compares the vertex and
//! instance with the limits in the draw block, and picks the site of the input that failed.

use spv_instrument_ir::{
    Id, Inst, StageVariable,
    spirv::{BuiltIn, Capability, Op, StorageClass},
};
use spv_instrument_report::{Check, Message, Severity, Stage, Value, ValueType, layout::fetch};

use crate::{
    analysis::Entry,
    emit::{At, Context, Delivery, Rate},
    record::NO_SITE,
};

/// The helper tells inputs apart by a mask of this many locations, which no device exceeds.
const LOCATIONS: u32 = 64;

pub(super) fn run(context: &mut Context<'_>) {
    if context.is_on(Check::VertexFetch) {
        let entries = context
            .program
            .entries()
            .filter(|entry| entry.stage == Stage::Vertex);
        entries.for_each(|entry| check_entry(context, entry));
    }
}

/// Lists the locations that the entry point reads, and gives the variables there.
pub(super) fn list_inputs(context: &mut Context<'_>, entry: &Entry) -> Vec<StageVariable> {
    let inputs = inputs(context, entry);
    let mut locations: Vec<_> = inputs
        .iter()
        .flat_map(|input| input.locations.clone().take(256))
        .collect();
    locations.sort_unstable();
    locations.dedup();
    if !inputs.is_empty() {
        context.listing(entry).vertex_inputs = locations;
    }
    inputs
}

fn check_entry(context: &mut Context<'_>, entry: &Entry) {
    let mut inputs = list_inputs(context, entry);
    inputs.dedup_by_key(|input| input.locations.start.min(LOCATIONS - 1));
    if inputs.is_empty() {
        return;
    }

    let first_site = context.manifest.sites.len() as u32;
    let mut mask = 0u64;
    for input in &inputs {
        mask |= 1 << input.locations.start.min(LOCATIONS - 1);
        let inst = first_use(context, entry, input);
        for text in [
            "vertex {index} was fetched from a buffer of {limit} {limit:vertex:vertices}",
            "instance element {index} was fetched from a buffer of {limit} {limit:element:elements}",
        ] {
            context.site(Check::VertexFetch, inst, message(text, input));
        }
    }

    let mut at = context.prologue(entry);
    let sites = [first_site, mask as u32, (mask >> 32) as u32].map(|word| at.uint(word));
    let zero = at.uint(0);
    check_rate(&mut at, Rate::Vertex, sites, zero);
    if at.options.per_instance_inputs {
        let first_instance = first_instance(&mut at, entry);
        check_rate(&mut at, Rate::Instance, sites, first_instance);
    }
}

/// While nothing fails this is one comparison.
fn check_rate(
    at: &mut At<'_, '_>,
    rate: Rate,
    [first_site, low, high]: [Id; 3],
    first_instance: Id,
) {
    let (number, uint) = (at.uint(rate as u32), at.module.uint_type());
    let may_fail = at.call_helper("may_overfetch", &[number]);
    at.when(may_fail, |at| {
        let found = at.call_helper(
            "find_overfetch",
            &[number, first_site, low, high, first_instance],
        );
        let [site, element, entry] = [0, 1, 2].map(|word| at.extract(uint, found, word));
        let none = at.uint(NO_SITE);
        let valid = at.test(Op::IEqual, &[site, none]);
        at.require_as(Delivery::Fetch(rate), valid, site, &[element, entry]);
    });
}

fn first_instance(at: &mut At<'_, '_>, entry: &Entry) -> Id {
    if at.options.draw_parameters {
        at.module.require_capability(Capability::DrawParameters);
        if at.module.version() < (1, 3) {
            at.module
                .require_extension("SPV_KHR_shader_draw_parameters");
        }
        at.require_feature("shaderDrawParameters");
        at.built_in(entry, BuiltIn::BaseInstance)
            .first()
            .copied()
            .unwrap_or_default()
    } else {
        at.call_helper("recorded_first_instance", &[])
    }
}

/// The entry point's attributes, by location.
fn inputs(context: &Context<'_>, entry: &Entry) -> Vec<StageVariable> {
    let input = context.input;
    let value = input.specialize(
        context
            .options
            .specialization
            .as_deref()
            .unwrap_or_default(),
    );
    let is_input = |&&variable: &&_| {
        matches!(
            input.variable_type(variable),
            Some((StorageClass::Input, _))
        )
    };
    let variables = entry.point.interface.iter().filter(is_input);
    let mut inputs: Vec<_> = variables
        .flat_map(|&variable| input.stage_variables(variable, &value))
        .collect();
    inputs.sort_by_key(|input| input.locations.start);
    inputs
}

/// Where the shader reads `input`, or its function's start if it never does.
pub(super) fn first_use(context: &Context<'_>, entry: &Entry, input: &StageVariable) -> Inst {
    let read = context
        .program
        .instructions_of(&entry.functions)
        .find(|inst| {
            matches!(
                inst.op(),
                Op::Load | Op::AccessChain | Op::InBoundsAccessChain
            ) && inst.id(0) == input.variable
        });
    read.unwrap_or(context.input.definition(entry.point.function))
        .inst()
}

fn message(text: &'static str, input: &StageVariable) -> Message {
    let name = input
        .name
        .as_deref()
        .map(|name| format!("`{}` at ", Message::literal(name)))
        .unwrap_or_default();
    let mut message = Message::new(Severity::Error, text);
    message.notes = vec![
        format!("{name}location {{location}} is {{format}} at offset {{offset}}").into(),
        "binding {binding} has stride {stride} and a bound size of {size} {size:byte:bytes}".into(),
    ];
    message.vuid = Some("VUID-{command}-None-02721".into());
    // The decoder puts the binding's entry after the record's first word.
    let entry = [
        ("limit", ValueType::U32, fetch::LIMIT),
        ("binding", ValueType::U32, fetch::BINDING),
        ("location", ValueType::U32, fetch::LOCATION),
        ("format", ValueType::Format, fetch::FORMAT),
        ("offset", ValueType::U32, fetch::OFFSET),
        ("stride", ValueType::U32, fetch::STRIDE),
        ("size", ValueType::Size, fetch::SIZE),
    ];
    message
        .values
        .push(Value::recorded("index", ValueType::U32, 0));
    message
        .values
        .extend(entry.map(|(name, ty, word)| Value::recorded(name, ty, 1 + word as u32)));
    message
}
