//! The functions through which sites write records.
//!
//! A record writer at every site would make drivers compile several times more slowly. So a failing
//! check only keeps its site and values in private variables, and each exit writes what was kept.

use smallvec::SmallVec;
use spv_instrument_ir::{Id, spirv::Op};
use spv_instrument_report::{Check, Severity, SiteId};

use super::batches::COUNT_SHIFT;
use crate::{
    analysis::Exit,
    emit::{At, Context, Delivery, Kept},
};

pub(crate) const NO_SITE: u32 = u32::MAX;
const PASSED_WORDS: usize = 8;
/// The helpers that start a record, and that write each further value.
const FINDING: [&str; 2] = ["record", "put"];
const LINE: [&str; 2] = ["record_line", "put_in_line"];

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
        self.require_as(Delivery::First(check, severity), valid, site, words);
    }

    /// The same, with the choice of what keeps the failure.
    pub fn require_as(&mut self, delivery: Delivery, valid: Id, site: Id, words: &[Id]) {
        let delivery = if self.options.eager {
            Delivery::Eager
        } else {
            delivery
        };
        self.call_writer(delivery, Some(valid), site, words);
    }

    pub(super) fn record(&mut self, delivery: Delivery, site: SiteId, words: &[Id]) {
        let site = self.uint(site.0);
        self.call_writer(delivery, None, site, words);
    }

    fn call_writer(&mut self, delivery: Delivery, valid: Option<Id>, site: Id, words: &[Id]) {
        let function = self.writer(delivery, words.len());
        let arguments: SmallVec<[Id; 8]> = valid
            .into_iter()
            .chain([site])
            .chain(words.iter().copied())
            .collect();
        self.call(function, &arguments);
        if delivery > Delivery::Eager {
            let function = self.module.function_of(self.position());
            self.writers.keepers.extend(function);
        }
    }

    /// The helper takes the first values as two vectors, and gives the place for the rest.
    fn write_record(&mut self, helpers: [&str; 2], site: Id, words: &[Id]) {
        let count = self.uint(words.len() as u32);
        self.write_some(helpers, site, count, words);
    }

    /// Writes the first `count` of `words`.
    fn write_some(&mut self, [helper, put]: [&str; 2], site: Id, count: Id, words: &[Id]) {
        let (zero, uint) = (self.uint(0), self.module.uint_type());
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
            at.call_helper(put, &[offset, value]);
        });
    }

    fn keep(&mut self, delivery: Delivery, valid: Id, site: Id, words: &[Id]) {
        let kept = self.kept(delivery, words.len());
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
    /// `delivery` is that of a batch's slots, and `None` for failures.
    pub(super) fn flush(&mut self, all: &[Kept], delivery: Option<Delivery>) {
        let has_failure = |at: &mut At<'_, '_>| {
            let (none, sites) = (
                at.uint(NO_SITE),
                Vec::from_iter(all.iter().map(|kept| at.load(kept.site))),
            );
            let common = sites
                .into_iter()
                .reduce(|a, b| at.number(Op::BitwiseAnd, &[a, b]));
            at.less(common.unwrap_or(none), none)
        };
        // Mesa can take exponential time over a test at a loop's head that comes from a long chain.
        let failed = has_failure(self);
        self.when(failed, |at| match all {
            [_] => at.write_first(all, delivery),
            _ => at.repeat_while(|at| at.write_first(all, delivery), has_failure),
        });
    }

    /// Writes the first failure that is kept, and forgets it: a demoted invocation has another exit.
    fn write_first(&mut self, all: &[Kept], delivery: Option<Delivery>) {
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
        if delivery.is_none() {
            return self.write_record(FINDING, site, &words);
        }
        let [shift, mask] = [COUNT_SHIFT, (1 << COUNT_SHIFT) - 1].map(|word| self.uint(word));
        let (count, site) = (
            self.number(Op::ShiftRightLogical, &[site, shift]),
            self.number(Op::BitwiseAnd, &[site, mask]),
        );
        self.write_some(
            if delivery == Some(Delivery::Line) {
                LINE
            } else {
                FINDING
            },
            site,
            count,
            &words,
        );
    }
}

impl Context<'_> {
    /// Writes what was kept at each exit of the entry points that can keep something.
    pub fn flush_at_exits(&mut self) {
        let kept = Vec::from_iter(std::mem::take(&mut self.writers.kept).into_values());
        if kept.is_empty() {
            return;
        }
        let flush = self.function("flush", &[], |at, _| at.flush(&kept, None));
        let program = self.program;
        let mut functions = Vec::new();
        for entry in &program.all_entries {
            let wrapper = self.entries.wrapper_function(entry);
            if entry
                .functions
                .iter()
                .chain(&wrapper)
                .any(|function| self.writers.keepers.contains(function))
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

    fn writer(&mut self, delivery: Delivery, count: usize) -> Id {
        if let Some(&function) = self.writers.functions.get(&(delivery, count)) {
            return function;
        }
        let condition = (delivery >= Delivery::Eager).then(|| self.module.bool_type());
        let parameters: Vec<_> = condition
            .into_iter()
            .chain(vec![self.module.uint_type(); 1 + count])
            .collect();
        let function = self.function("report", &parameters, |at, parameters| {
            match (delivery, parameters) {
                (Delivery::Now, [site, words @ ..]) => at.write_record(FINDING, *site, words),
                (Delivery::Line, [site, words @ ..]) => at.write_record(LINE, *site, words),
                (Delivery::Eager, [valid, site, words @ ..]) => {
                    let failed = at.not(*valid);
                    at.when(failed, |at| at.write_record(FINDING, *site, words));
                }
                (_, [valid, site, words @ ..]) => at.keep(delivery, *valid, *site, words),
                _ => {}
            }
        });
        self.writers.functions.insert((delivery, count), function);
        function
    }

    /// The variables that keep its failure, with room for at least `count` values.
    fn kept(&mut self, delivery: Delivery, count: usize) -> Kept {
        let (none, zero) = (self.module.uint(NO_SITE), self.module.uint(0));
        let known = self.writers.kept.remove(&delivery);
        let mut kept = known.unwrap_or_else(|| Kept {
            site: self.private_variable("site", none),
            values: Vec::new(),
        });
        while kept.values.len() < count {
            kept.values.push(self.private_variable("value", zero));
        }
        self.writers.kept.insert(delivery, kept.clone());
        kept
    }
}
