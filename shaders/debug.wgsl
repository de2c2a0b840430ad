// The GPU's side of --invocation, coverage and aborts.

// The offset of the module's coverage counters, or 0.
var<private> coverage: u32;
var<private> aborted: bool;

// No draw block has this slot, so nothing is reported through it.
const NO_SLOT = 0xffffu;

fn is_invocation(x: u32, y: u32, z: u32) -> bool {
    return all(invocation == vec3(x, y, z));
}

fn begin_coverage(input_number: u32) {
    coverage = input(input_number);
    if coverage != 0u {
        put(DIRTY, 1u);
    }
}

fn count_if(taken: bool, counter: u32) {
    if taken & (coverage != 0u) {
        _ = add_to_word(results_memory(), coverage + counter, 1u);
    }
}

fn set_aborted() {
    aborted = true;
}

fn has_aborted() -> bool {
    return aborted;
}

// What an aborted invocation still runs never happened as far as the user is concerned.
fn silence_if_aborted() {
    slot_and_stage = select(slot_and_stage, NO_SLOT, aborted);
    coverage = select(coverage, 0u, aborted);
}
