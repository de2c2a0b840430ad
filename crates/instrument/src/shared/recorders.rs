//! The functions through which sites write records.
//!
//! A record writer at every site would make drivers compile several times more slowly. So a failing
//! check only keeps its site and values in private variables, and each exit writes what was kept.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spv_instrument_ir::{Function, Id, spirv::Op};
use spv_instrument_report::{Check, SiteId};

use super::{At, Context, Exit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Recorder {
    /// Writes the site's record, once for each command.
    Now,
    /// Writes a printf line, every time.
    Line,
    /// Like `Now`, unless its condition holds.
    Eager,
    /// Keeps the invocation's first error. Later ones may only follow from it.
    FirstError,
    /// Keeps the first of a check's warnings apart, so that it hides nothing.
    FirstOf(Check),
}

/// The variables that keep one failure.
#[derive(Clone)]
struct Kept {
    /// `NO_SITE` until something fails.
    site: Id,
    values: Vec<Id>,
}

pub(crate) const NO_SITE: u32 = u32::MAX;
const PASSED_WORDS: usize = 8;

#[derive(Default)]
pub(super) struct Recorders {
    /// The function for each recorder and number of values.
    functions: FxHashMap<(Recorder, usize), Id>,
    kept: BTreeMap<Recorder, Kept>,
    /// The functions with a site that keeps its failure.
    keepers: FxHashSet<Function>,
}

impl At<'_, '_> {
    /// Like [`require`](Self::require), for an error whose site and values come at run time from
    /// what [`lay_out`](Self::lay_out) gave elsewhere.
    pub fn require_error_at(&mut self, valid: Id, site: Id, words: &[Id]) {
        let recorder = if self.options.eager {
            Recorder::Eager
        } else {
            Recorder::FirstError
        };
        self.call_recorder(recorder, Some(valid), site, words);
    }

    pub(super) fn record(
        &mut self,
        recorder: Recorder,
        valid: Option<Id>,
        site: SiteId,
        words: &[Id],
    ) {
        let site = self.uint(site.0);
        self.call_recorder(recorder, valid, site, words);
    }

    fn call_recorder(&mut self, recorder: Recorder, valid: Option<Id>, site: Id, words: &[Id]) {
        let function = self.recorder(recorder, words.len());
        let arguments: SmallVec<[Id; 8]> = valid
            .into_iter()
            .chain([site])
            .chain(words.iter().copied())
            .collect();
        self.call(function, &arguments);
        if recorder >= Recorder::FirstError {
            let function = self.module.function_of(self.position());
            self.recorders.keepers.extend(function);
        }
    }

    /// The helper takes the first values as two vectors, and gives the place for the rest.
    fn write_record(&mut self, helper: &str, site: Id, words: &[Id]) {
        let (count, zero, uint) = (
            self.uint(words.len() as u32),
            self.uint(0),
            self.module.uint_type(),
        );
        let quad = self.module.vector_type(uint, 4);
        let [low, high] = [0, 4].map(|first| {
            let parts = [0, 1, 2, 3].map(|index| words.get(first + index).copied().unwrap_or(zero));
            self.value(Op::CompositeConstruct, quad, &parts)
        });
        let start = self.call_helper(helper, &[site, count, low, high]);
        if words.len() <= PASSED_WORDS {
            return;
        }
        // One store in a loop compiles much faster than a store for each word.
        let (first, one, granted) = (
            self.uint(PASSED_WORDS as u32),
            self.uint(1),
            self.less(zero, start),
        );
        let end = self.select(granted, count, zero);
        self.repeat([first, end, one], |at, index| {
            let value =
                words
                    .iter()
                    .zip(0..)
                    .skip(PASSED_WORDS)
                    .fold(zero, |other, (&word, number)| {
                        let number = at.uint(number);
                        let is_due = at.test(Op::IEqual, &[index, number]);
                        at.select(is_due, word, other)
                    });
            let offset = at.add(start, index);
            at.call_helper("put", &[offset, value]);
        });
    }

    fn keep(&mut self, recorder: Recorder, valid: Id, site: Id, words: &[Id]) {
        let kept = self.kept(recorder, words.len());
        let (earlier, none) = (self.load(kept.site), self.uint(NO_SITE));
        let has_earlier = self.less(earlier, none);
        let stays = self.or(valid, has_earlier);
        for (&variable, &new) in [kept.site]
            .iter()
            .chain(&kept.values)
            .zip([site].iter().chain(words))
        {
            let old = self.load(variable);
            let value = self.select(stays, old, new);
            self.store(variable, value);
        }
    }

    fn flush(&mut self, kept: &Kept) {
        let (site, none) = (self.load(kept.site), self.uint(NO_SITE));
        let failed = self.less(site, none);
        self.when(failed, |at| {
            let words: Vec<_> = kept
                .values
                .iter()
                .map(|&variable| at.load(variable))
                .collect();
            at.write_record("record", site, &words);
            // Some exits are not the last: a demoted invocation goes on to another.
            at.store(kept.site, none);
        });
    }
}

impl Context<'_> {
    /// Writes what was kept at each exit of the entry points that can keep something.
    pub(super) fn flush_at_exits(&mut self) {
        let kept = std::mem::take(&mut self.recorders.kept);
        if kept.is_empty() {
            return;
        }
        let flush = self.function("flush", &[], |at, _| {
            kept.values().for_each(|kept| at.flush(kept))
        });
        let program = self.program;
        let mut functions = Vec::new();
        for entry in &program.all_entries {
            let wrapper = self.entries.wrapper_function(entry);
            if entry
                .functions
                .iter()
                .chain(&wrapper)
                .any(|function| self.recorders.keepers.contains(function))
            {
                self.epilogue(entry).call(flush, &[]);
                functions.extend(&entry.functions);
            }
        }
        functions.sort_unstable();
        functions.dedup();
        for exit in program
            .instructions_of(&functions)
            .filter(|&inst| Exit::of(inst).is_some())
        {
            self.before(exit.inst()).call(flush, &[]);
        }
    }

    fn recorder(&mut self, recorder: Recorder, count: usize) -> Id {
        if let Some(&function) = self.recorders.functions.get(&(recorder, count)) {
            return function;
        }
        let condition = (recorder >= Recorder::Eager).then(|| self.module.bool_type());
        let parameters: Vec<_> = condition
            .into_iter()
            .chain(vec![self.module.uint_type(); 1 + count])
            .collect();
        let function = self.function("report", &parameters, |at, parameters| {
            match (recorder, parameters) {
                (Recorder::Now, [site, words @ ..]) => at.write_record("record", *site, words),
                (Recorder::Line, [site, words @ ..]) => {
                    at.write_record("record_line", *site, words)
                }
                (Recorder::Eager, [valid, site, words @ ..]) => {
                    let failed = at.not(*valid);
                    at.when(failed, |at| at.write_record("record", *site, words));
                }
                (_, [valid, site, words @ ..]) => at.keep(recorder, *valid, *site, words),
                _ => {}
            }
        });
        self.recorders.functions.insert((recorder, count), function);
        function
    }

    /// The recorder's variables, with room for at least `count` values.
    fn kept(&mut self, recorder: Recorder, count: usize) -> Kept {
        let (none, zero) = (self.module.uint(NO_SITE), self.module.uint(0));
        let known = self.recorders.kept.remove(&recorder);
        let mut kept = known.unwrap_or_else(|| Kept {
            site: self.private_variable("site", none),
            values: Vec::new(),
        });
        while kept.values.len() < count {
            kept.values.push(self.private_variable("value", zero));
        }
        self.recorders.kept.insert(recorder, kept.clone());
        kept
    }
}
