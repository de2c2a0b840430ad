//! The functions through which sites write records.
//!
//! A record writer at every site would make drivers compile several times more slowly. So a failing
//! check only keeps its site and values in private variables, and each exit writes what was kept.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spv_instrument_ir::{Function, Id, spirv::Op};
use spv_instrument_report::{Check, Severity, SiteId};

use super::{At, Context, Exit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Recorder {
    /// Writes the site's record, once for each command.
    Now,
    /// Writes a printf line, every time.
    Line,
    /// Like `Now`, unless its condition holds.
    Eager,
    /// Keeps the invocation's first failure of this check and severity, so that it hides no other's.
    First(Check, Severity),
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
    /// Like [`require`](Self::require), where the site and values come at run time from what
    /// [`lay_out`](Self::lay_out) gave elsewhere.
    pub fn require_at(
        &mut self,
        (check, severity): (Check, Severity),
        valid: Id,
        site: Id,
        words: &[Id],
    ) {
        let recorder = match self.options.eager {
            true => Recorder::Eager,
            false => Recorder::First(check, severity),
        };
        self.call_recorder(recorder, Some(valid), site, words);
    }

    pub(super) fn record(&mut self, recorder: Recorder, site: SiteId, words: &[Id]) {
        let site = self.uint(site.0);
        self.call_recorder(recorder, None, site, words);
    }

    fn call_recorder(&mut self, recorder: Recorder, valid: Option<Id>, site: Id, words: &[Id]) {
        let function = self.recorder(recorder, words.len());
        let arguments: SmallVec<[Id; 8]> = valid
            .into_iter()
            .chain([site])
            .chain(words.iter().copied())
            .collect();
        self.call(function, &arguments);
        if let Recorder::First(..) = recorder {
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

    /// Drivers inline a record writer at each use, so one in a loop serves all that is kept.
    fn flush(&mut self, all: &[Kept]) {
        let [zero, one, none] = [0, 1, NO_SITE].map(|word| self.uint(word));
        let mut count = zero;
        for kept in all {
            let site = self.load(kept.site);
            let failed = self.less(site, none);
            let failures = self.select(failed, one, zero);
            count = self.add(count, failures);
        }
        if let [_] = all {
            let failed = self.less(zero, count);
            self.when(failed, |at| at.write_first(all));
        } else {
            self.repeat([zero, count, one], |at, _| at.write_first(all));
        }
    }

    /// Writes the first failure that is kept, and forgets it: a demoted invocation has another exit.
    fn write_first(&mut self, all: &[Kept]) {
        let (mut site, mut words, none) = (self.uint(NO_SITE), Vec::new(), self.uint(NO_SITE));
        for kept in all {
            let (has_earlier, own) = (self.less(site, none), self.load(kept.site));
            site = self.select(has_earlier, site, own);
            let left = self.select(has_earlier, own, none);
            self.store(kept.site, left);
            for (index, &variable) in kept.values.iter().enumerate() {
                let value = self.load(variable);
                match words.get_mut(index) {
                    Some(word) => *word = self.select(has_earlier, *word, value),
                    None => words.push(value),
                }
            }
        }
        self.write_record("record", site, &words);
    }
}

impl Context<'_> {
    /// Writes what was kept at each exit of the entry points that can keep something.
    pub(super) fn flush_at_exits(&mut self) {
        let kept = Vec::from_iter(std::mem::take(&mut self.recorders.kept).into_values());
        if kept.is_empty() {
            return;
        }
        let flush = self.function("flush", &[], |at, _| at.flush(&kept));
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
