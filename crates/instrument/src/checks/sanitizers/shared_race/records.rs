//! What an access leaves in shadow memory, and how it finds the access that it races with.
//!
//! Each access raises two words with an atomic maximum. Records rank by time, then writes above
//! reads, then by invocation: upwards in one word and downwards in the other. So the pair holds the
//! highest and the lowest invocation among the latest and most dangerous accesses. If any came from
//! another invocation then one of these two did, in whatever order they ran.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id,
    spirv::{MemorySemantics, Op},
};

use super::{
    cells::Cells,
    clock::Clock,
    format::{Format, View},
    touches::{self, Kind, Touch},
};
use crate::{
    emit::{At, Context, ORDERED},
    record::NO_SITE,
};

/// The memory of one variable, or of all explicitly laid out blocks.
pub(super) struct Region {
    pub touches: Vec<Touch>,
    cells: Cells,
    /// Atomics do not race with each other, so each kind of them is ranked apart. `Kind::Write`
    /// stands for plain reads too.
    rankings: Vec<Kind>,
    words_per_cell: u32,
}

impl Region {
    pub fn new(touches: Vec<Touch>, cells: Cells, format: Format) -> Self {
        let mut rankings: Vec<_> = touches::kinds(&touches).into_iter().map(ranking).collect();
        rankings.dedup();
        Self {
            words_per_cell: 2 * (rankings.len() * format.views().len()) as u32,
            touches,
            cells,
            rankings,
        }
    }

    pub fn words(&self) -> u64 {
        u64::from(self.cells.count) * u64::from(self.words_per_cell)
    }
}

fn ranking(kind: Kind) -> Kind {
    if kind == Kind::Read {
        Kind::Write
    } else {
        kind
    }
}

/// The private variables in which recording an access leaves the one that it races with.
#[derive(Clone, Copy)]
pub(super) struct Other {
    /// `NO_SITE` if there is none.
    pub site: Id,
    pub invocation: Id,
}

impl Other {
    pub fn new(context: &mut Context<'_>) -> Self {
        let module = &mut context.module;
        let uint = module.uint_type();
        let id = module.vector_type(uint, 3);
        let (none, nobody) = (module.uint(NO_SITE), module.null(id));
        Self {
            site: context.private_variable("other_site", none),
            invocation: context.private_variable("other_invocation", nobody),
        }
    }
}

/// Records the accesses of one region. Each must get one site, in order, and nothing else any.
pub(super) struct Tracker<'r> {
    clock: &'r Clock,
    other: Other,
    region: &'r Region,
    start: u32,
    first_site: u32,
    /// By the kind of access, the cells in its element, and whether it is a matrix's.
    functions: FxHashMap<(Kind, u32, bool), Id>,
}

impl<'r> Tracker<'r> {
    pub fn new(
        context: &Context<'_>,
        clock: &'r Clock,
        other: Other,
        region: &'r Region,
        start: u32,
    ) -> Self {
        Self {
            clock,
            other,
            region,
            start,
            first_site: context.manifest.sites.len() as u32,
            functions: FxHashMap::default(),
        }
    }

    pub fn record(&mut self, at: &mut At<'_, '_>, touch: &Touch) {
        let cells = &self.region.cells;
        let span = cells.span(at.input, &touch.path);
        let access = at.manifest.sites.len() as u32 - self.first_site;
        let mut arguments = vec![
            at.valid_so_far(touch.inst),
            cells.first(at, &touch.path),
            at.uint(access),
        ];
        arguments.extend(
            touch
                .matrix
                .iter()
                .flat_map(|matrix| matrix.shape(at, span)),
        );
        let key = (touch.kind, span, touch.matrix.is_some());
        let function = self.functions.get(&key).copied().unwrap_or_else(|| {
            let types: Vec<_> = arguments.iter().map(|&id| at.module.type_of(id)).collect();
            at.function("record_access", &types, |at, parameters| {
                self.record_cells(at, touch.kind, span, parameters);
            })
        });
        self.functions.insert(key, function);
        at.call(function, &arguments);
    }

    fn record_cells(&self, at: &mut At<'_, '_>, kind: Kind, span: u32, parameters: &[Id]) {
        let &[happens, first, access, ref shape @ ..] = parameters else {
            return;
        };
        let starts = self
            .region
            .cells
            .count
            .saturating_add(1)
            .saturating_sub(span);
        let [none, starts, count, one] = [NO_SITE, starts, span, 1].map(|word| at.uint(word));
        at.store(self.other.site, none);
        let (time, in_range) = (at.load(self.clock.time), at.less(first, starts));
        let checked = at.compare_bits(Op::INotEqual, time, 0);
        let runs = [happens, in_range]
            .into_iter()
            .fold(checked, |a, b| at.and(a, b));
        let record = |at: &mut At<'_, '_>, cell| self.record_cell(at, kind, cell, access);
        at.when(runs, |at| match *shape {
            [lines, length, stride] => self.deal_out(at, first, [lines, length, stride], record),
            _ if span == 1 => record(at, first),
            _ => {
                let end = at.add(first, count);
                at.repeat([first, end, one], record);
            }
        });
    }

    /// Visits this invocation's share of a cooperative matrix's cells.
    fn deal_out(
        &self,
        at: &mut At<'_, '_>,
        first: Id,
        [lines, length, stride]: [Id; 3],
        visit: impl FnOnce(&mut At<'_, '_>, Id),
    ) {
        let [lane, lanes] = self.clock.lane.map(|variable| at.load(variable));
        let count = at.mul(lines, length);
        at.repeat([lane, count, lanes], |at, number| {
            let [line, within] = [Op::UDiv, Op::UMod].map(|op| at.number(op, &[number, length]));
            let (skipped, start) = (at.mul(line, stride), at.add(first, within));
            let cell = at.add(start, skipped);
            let in_range = at.compare_bits(Op::ULessThan, cell, self.region.cells.count.into());
            at.when(in_range, |at| visit(at, cell));
        });
    }

    fn record_cell(&self, at: &mut At<'_, '_>, kind: Kind, cell: Id, access: Id) {
        let (stride, zero) = (at.uint(self.region.words_per_cell), at.uint(0));
        let (cell, mut found) = (at.mul(cell, stride), zero);
        let rankings = &self.region.rankings;
        for (&view, number) in self.clock.format.views().iter().zip(0..) {
            let (record, counts) = self.own_record(at, view, kind, access);
            let mut pairs: Vec<_> = (rankings.iter().copied())
                .zip(number * rankings.len() as u32..)
                .collect();
            // Of two accesses that each leave a record and then look, at least one sees the other.
            pairs.sort_by_key(|&(ranked, _)| ranked != ranking(kind));
            pairs.retain(|&(ranked, _)| ranked == ranking(kind) || ranked.conflicts_with(kind));
            for (ranked, pair) in pairs {
                for half in 0..2 {
                    let word = at.uint(self.start + 2 * pair + half);
                    let slot = Slot {
                        word: at.add(cell, word),
                        view,
                        ranked,
                        descending: half == 1,
                    };
                    let (rival, races) = self.exchange(at, &slot, kind, record);
                    let races = at.and(races, counts);
                    found = at.select(races, rival, found);
                }
            }
        }
        let races = at.compare_bits(Op::INotEqual, found, 0);
        at.when(races, |at| self.blame(at, found));
    }

    /// This access's record, and whether the view can still tell times apart.
    fn own_record(&self, at: &mut At<'_, '_>, view: View, kind: Kind, access: Id) -> (Id, Id) {
        let (clock, format) = (self.clock, self.clock.format);
        let (fields, low) = (format.fields(view), format.access + format.invocation);
        let (time, index) = (at.load(clock.time), at.load(clock.index));
        let mut parts = vec![
            place(at, time, low + 1, fields.time),
            place(at, index, format.access, format.fields(View::SameTime).who),
            at.uint(if kind == Kind::Write { fields.write } else { 0 }),
        ];
        let mut counts = at.module.boolean(true);
        match view {
            View::OtherSubgroup => {
                let subgroup = at.load(clock.subgroup);
                parts.push(place(at, subgroup, low, fields.who));
            }
            View::SameTime if format.phase > 0 => counts = clock.has_phases_left(at, time),
            View::SameTime => {}
        }
        (
            parts
                .into_iter()
                .fold(access, |record, part| at.add(record, part)),
            counts,
        )
    }

    /// Offers the record to a slot of its own ranking, or else only looks. Gives the record that the
    /// slot held, and whether the two race.
    fn exchange(&self, at: &mut At<'_, '_>, slot: &Slot, kind: Kind, record: Id) -> (Id, Id) {
        let fields = self.clock.format.fields(slot.view);
        let flip = |at: &mut At<'_, '_>, record| match slot.descending {
            true => with_constant(at, Op::BitwiseXor, record, fields.who),
            false => record,
        };
        let offered = if slot.ranked == ranking(kind) {
            flip(at, record)
        } else {
            at.uint(0)
        };
        let semantics = if self.region.rankings.len() > 1 {
            ORDERED
        } else {
            MemorySemantics::empty()
        };
        let held = self.clock.shadow.raise(at, slot.word, offered, semantics);
        let rival = flip(at, held);
        if !slot.ranked.conflicts_with(kind) {
            return (rival, at.module.boolean(false));
        }
        // A kind that gets along with plain reads needs a rival whose write bit differs from its own.
        let needs_write = slot.ranked == Kind::Write && !kind.conflicts_with(Kind::Read);
        let write = if needs_write { fields.write } else { 0 };
        let difference = at.number(Op::BitwiseXor, &[rival, record]);
        let when = with_constant(at, Op::BitwiseAnd, difference, fields.time | write);
        let who = with_constant(at, Op::BitwiseAnd, difference, fields.who);
        let unordered = at.compare_bits(Op::IEqual, when, write.into());
        let is_another = at.compare_bits(Op::INotEqual, who, 0);
        (rival, at.and(unordered, is_another))
    }

    fn blame(&self, at: &mut At<'_, '_>, rival: Id) {
        let format = self.clock.format;
        let (access, first_site) = (
            with_constant(at, Op::BitwiseAnd, rival, (1 << format.access) - 1),
            at.uint(self.first_site),
        );
        let site = at.add(first_site, access);
        at.store(self.other.site, site);
        let index = with_constant(at, Op::BitwiseAnd, rival, format.fields(View::SameTime).who);
        let index = with_constant(at, Op::ShiftRightLogical, index, format.access);
        let invocation = self.clock.global_id(at, index);
        at.store(self.other.invocation, invocation);
    }
}

/// One word of a cell's shadow.
struct Slot {
    word: Id,
    view: View,
    ranked: Kind,
    /// Whether lower invocations rank higher.
    descending: bool,
}

fn with_constant(at: &mut At<'_, '_>, op: Op, value: Id, constant: u32) -> Id {
    let constant = at.uint(constant);
    at.number(op, &[value, constant])
}

fn place(at: &mut At<'_, '_>, value: Id, shift: u32, mask: u32) -> Id {
    let shifted = with_constant(at, Op::ShiftLeftLogical, value, shift);
    with_constant(at, Op::BitwiseAnd, shifted, mask)
}
