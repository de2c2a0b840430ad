//! Keeps each access's current run in private variables, and logs what is left at the exits.

use spv_instrument_ir::{
    Id, Type,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::{
    Check,
    trace::{ACCESS_SHIFT, EPOCH_SHIFT, Filter, LAST_TIME, TIME_SHIFT},
};

use super::{
    order::Order,
    places::{self, Place},
    touches::Touch,
};
use crate::{
    analysis::{Exit, Leaves},
    checks::uninitialized::Usage,
    emit::{At, Context},
};

pub(super) struct Run {
    /// The second word of its records.
    access: Id,
    /// Each word of its key: a constant, or else the variable that holds it.
    key: [Id; 4],
    state: Id,
    usage: Option<Usage>,
}

/// Adds the code for the access that the manifest is about to list.
pub(super) fn log(
    context: &mut Context<'_>,
    touch: &Touch,
    place: &Place,
    (filter, usage): (Filter, Option<Usage>),
    order: &Order,
) -> Run {
    let at = &mut places::cursor(context, touch);
    let (zero, uint, number) = (
        at.uint(0),
        at.module.uint_type(),
        at.manifest.trace.accesses.len() as u32,
    );
    // Only `uninitialized` asks whether a load came before the invocation's own store.
    let is_timed = filter == Filter::None && at.is_on(Check::Uninitialized) && touch.is_in_buffer();
    let value = touch
        .stored
        .filter(|_| at.is_on(Check::BufferRace))
        .map_or(zero, |value| hash(at, value));
    let key = [
        place.descriptor,
        place.high,
        value,
        clock(at, order.has_barriers(), is_timed),
    ];
    let triple = at.module.vector_type(uint, 3);
    let empty = at.module.null(triple);
    let run = Run {
        access: at.uint(number << ACCESS_SHIFT | filter as u32),
        key: key.map(|word| {
            if at.module.constant(word).is_some() {
                word
            } else {
                at.private_variable("run_key", zero)
            }
        }),
        state: at.private_variable("run", empty),
        usage,
    };
    let (old_key, used) = (run.key_words(at), run.used(at));
    let arguments = [
        run.access,
        quad(at, old_key),
        quad(at, key),
        at.load(run.state),
        place.low,
        used,
    ];
    let state = at.call_helper("extend_run", &arguments);
    at.store(run.state, state);
    for (variable, word) in run
        .key
        .into_iter()
        .zip(key)
        .filter(|(variable, word)| variable != word)
    {
        at.store(variable, word);
    }
    if is_timed && touch.operation.writes() {
        at.call_helper("count_store", &[]);
    }
    run
}

impl Run {
    fn key_words(&self, at: &mut At<'_, '_>) -> [Id; 4] {
        self.key.map(|word| {
            if at.module.constant(word).is_some() {
                word
            } else {
                at.load(word)
            }
        })
    }

    fn used(&self, at: &mut At<'_, '_>) -> Id {
        match self.usage {
            Some(usage) => usage.mask(at),
            None => at.uint(0),
        }
    }
}

fn quad(at: &mut At<'_, '_>, words: [Id; 4]) -> Id {
    let uint = at.module.uint_type();
    let ty = at.module.vector_type(uint, 4);
    at.value(Op::CompositeConstruct, ty, &words)
}

/// An access that is not timed comes after every store.
fn clock(at: &mut At<'_, '_>, has_barriers: bool, is_timed: bool) -> Id {
    const { assert!((LAST_TIME as u32 + 1) << TIME_SHIFT == 1 << EPOCH_SHIFT) };
    let last_time = at.uint(u32::from(LAST_TIME) << TIME_SHIFT);
    if !has_barriers && !is_timed {
        return last_time;
    }
    let variable = at.helper("trace_clock");
    let clock = at.load(variable);
    if is_timed {
        clock
    } else {
        at.number(Op::BitwiseOr, &[clock, last_time])
    }
}

/// A hash of the first 64 scalars of `value`.
fn hash(at: &mut At<'_, '_>, value: Id) -> Id {
    let (input, leaves) = (at.input, Leaves::new(at.input));
    let value = crate::checks::before_logical_copies(input, value);
    let (mut open, mut words) = (vec![(value, input.type_of(value))], Vec::new());
    while let Some((value, ty)) = open.pop().filter(|_| words.len() < 64) {
        let parts: Vec<Id> = match (input.ty(ty), leaves.elements(ty)) {
            (Type::Struct { members }, _) => members.iter().copied().map(Id).collect(),
            (Type::Array { .. } | Type::Matrix { .. }, Some((element, length))) => {
                vec![element; length.min(64) as usize]
            }
            _ => {
                words.extend(at.words(value));
                continue;
            }
        };
        open.extend(
            parts
                .into_iter()
                .zip(0..)
                .map(|(ty, index)| (at.extract(ty, value, index), ty)),
        );
    }
    let hash = words.into_iter().reduce(|hash, word| {
        let zero = at.uint(0);
        let stirred = at.call_helper("stir", &[zero, hash]);
        at.number(Op::BitwiseXor, &[stirred, word])
    });
    hash.unwrap_or_else(|| at.uint(0))
}

pub(super) fn flush_at_exits(context: &mut Context<'_>, runs: &[Run]) {
    if runs.is_empty() {
        return;
    }
    let (flush, program) = (
        context.function("log_runs", &[], |at, _| log_all(at, runs)),
        context.program,
    );
    for entry in program.entries() {
        context.epilogue(entry).call(flush, &[]);
    }
    for exit in program
        .instructions()
        .filter(|&inst| Exit::of(inst).is_some())
    {
        context.before(exit.inst()).call(flush, &[]);
    }
}

/// Drivers inline the writer at each use, so the runs go into an array and one loop logs them.
fn log_all(at: &mut At<'_, '_>, runs: &[Run]) {
    let (uint, [zero, one, two, end]) = (
        at.module.uint_type(),
        [0, 1, 2, 2 * runs.len() as u32].map(|word| at.uint(word)),
    );
    let [triple, quad_type] = [3, 4].map(|count| at.module.vector_type(uint, count));
    let ty = at
        .module
        .add_global(Op::TypeArray, None, &[quad_type.0, end.0]);
    let (array, pointer) = (
        at.module.add_variable(StorageClass::Private, ty, None),
        at.module.pointer_type(StorageClass::Private, quad_type),
    );
    let element = |at: &mut At<'_, '_>, index| at.value(Op::AccessChain, pointer, &[array, index]);
    for (run, first) in runs.iter().zip((0..).step_by(2)) {
        let (mut key, used, state) = (run.key_words(at), run.used(at), at.load(run.state));
        key[2] = at.number(Op::BitwiseOr, &[key[2], used]);
        let quads = [
            quad(at, key),
            at.value(Op::CompositeConstruct, quad_type, &[state, run.access]),
        ];
        for (value, index) in quads.into_iter().zip(first..) {
            let index = at.uint(index);
            let place = element(at, index);
            at.store(place, value);
        }
        // An invocation that is demoted, or reports a hit, has another exit.
        let empty = at.module.null(triple);
        at.store(run.state, empty);
    }
    at.repeat([zero, end, two], |at, index| {
        let [key, rest] = [index, at.add(index, one)].map(|index| {
            let place = element(at, index);
            at.load(place)
        });
        let words = at.words(rest);
        let (state, has_run) = (
            at.value(Op::CompositeConstruct, triple, &words[..3]),
            at.less(zero, words[2]),
        );
        at.when(has_run, |at| {
            _ = at.call_helper("log_run", &[words[3], key, state])
        });
    });
}
