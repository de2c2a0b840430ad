//! Finds out, in the shader, what holds for the descriptor behind a pointer or a handle.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Inst, Type,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::descriptor::{NO_SET, Traits};

use super::{heaps, needs::Shape};
use crate::{
    Descriptors, Placement,
    analysis::Path,
    emit::{At, Context},
};

/// One descriptor, as numbers in the shader.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub traits: Id,
    /// A uniform buffer's range, or the complement of what a sampler needs of a view.
    pub detail: Id,
    pub set: Id,
    pub binding: Id,
    pub element: Id,
    /// Its byte offset in a heap, or from its set's start in a descriptor buffer.
    pub offset: Id,
}

impl Entry {
    pub const WORDS: usize = 6;

    pub const fn words(self) -> [Id; Self::WORDS] {
        [
            self.traits,
            self.detail,
            self.set,
            self.binding,
            self.element,
            self.offset,
        ]
    }

    pub const fn from_words(
        [traits, detail, set, binding, element, offset]: [Id; Self::WORDS],
    ) -> Self {
        Self {
            traits,
            detail,
            set,
            binding,
            element,
            offset,
        }
    }

    /// One that passes every test.
    pub fn unknown(context: &mut Context<'_>) -> Self {
        Self::from_words(
            [Traits::ALL.0, u32::MAX, NO_SET, 0, 0, 0].map(|word| context.module.uint(word)),
        )
    }
}

/// A descriptor's variable, and what else decides which descriptor is meant.
pub(super) type Key = SmallVec<[u32; 4]>;

pub(super) fn key(context: &Context<'_>, path: &Path, inst: Inst) -> Key {
    let is_buffer = path.class != StorageClass::UniformConstant;
    let steps = path.steps.iter().take(if is_buffer {
        path.descriptor().iter().len()
    } else {
        usize::MAX
    });
    let indices = steps.flat_map(|step| {
        [
            step.container.0,
            context.program.ranges.origin(step.index, inst).0,
        ]
    });
    [
        path.root.0,
        path.heap_buffer.map_or(0, Inst::number),
        if is_buffer { 0 } else { path.target.ty.0 },
    ]
    .into_iter()
    .chain(indices)
    .collect()
}

pub(super) struct Entries<'m> {
    descriptors: &'m Descriptors,
    /// The private variable that holds each set's row.
    rows: FxHashMap<u32, Id>,
    /// The latest reading of each descriptor, with the instruction before which it was made.
    read: FxHashMap<Key, (Inst, Entry)>,
}

impl<'m> Entries<'m> {
    pub fn new(descriptors: &'m Descriptors) -> Self {
        Self {
            descriptors,
            rows: FxHashMap::default(),
            read: FxHashMap::default(),
        }
    }

    /// Whether the host knows only where descriptors lie, and not what they hold.
    pub const fn are_opaque(&self) -> bool {
        self.descriptors.heaps.is_some()
    }

    /// `Ok(None)` where the host does not track it, and the reason where it cannot be found.
    pub fn of(
        &mut self,
        context: &mut Context<'_>,
        inst: Inst,
        path: &Path,
        shape: Shape,
    ) -> Result<Option<Entry>, &'static str> {
        let (input, ranges, key) = (
            context.input,
            &context.program.ranges,
            key(context, path, inst),
        );
        if let Some(&(earlier, entry)) = self.read.get(&key)
            && (earlier == inst || ranges.precedes(earlier, inst))
        {
            return Ok(Some(entry));
        } else if path.binding(input).is_none() && path.heap(input).is_none() {
            return Err(super::UNTRACED);
        }
        // The host's tables can always be read, so a fixed element is read ahead of any loop.
        let is_fixed = path.heap(input).is_none()
            && path
                .descriptor()
                .is_none_or(|step| input.constant(step.index).is_some());
        let place = if is_fixed {
            ranges.ahead_of(inst)
        } else {
            inst
        };
        let entry = self.read(&mut context.before(place), path, shape)?;
        self.read.extend(entry.map(|entry| (key, (place, entry))));
        Ok(entry)
    }

    fn read(
        &mut self,
        at: &mut At<'_, '_>,
        path: &Path,
        shape: Shape,
    ) -> Result<Option<Entry>, &'static str> {
        let (mut entry, binding) = (Entry::unknown(at), path.binding(at.input));
        if let Some((set, binding)) = binding {
            (entry.set, entry.binding) = (at.uint(set), at.uint(binding));
        }
        if let Some(step) = path.descriptor() {
            entry.element = at.index_word(step.index);
        }
        if let Some(alignments) = self.descriptors.heaps {
            let Some(placed) = heaps::place(at, alignments, path, shape)? else {
                return Ok(None);
            };
            (entry.traits, entry.offset) = (at.number(Op::Not, &[placed.missing]), placed.offset);
            return Ok(Some(entry));
        }
        let Some(((set, _), placement)) =
            binding.and_then(|binding| Some((binding, self.descriptors.placement(binding)?)))
        else {
            return Ok(None);
        };
        let (row, uint) = (self.row(at, set), at.module.uint_type());
        match placement {
            Placement::Table { first } => {
                let first = at.uint(first);
                let index = at.add(first, entry.element);
                let pair = at.call_helper("descriptor_entry", &[row, index]);
                [entry.traits, entry.detail] = [0, 1].map(|word| at.extract(uint, pair, word));
            }
            Placement::Buffer {
                offset,
                size,
                range,
            } => {
                let (element, first, size_id) = (
                    at.bounded(entry.element, u32::MAX),
                    at.exactly(offset),
                    at.exactly(size),
                );
                let start = at.scaled_sum(element, size, first);
                let (end, not_bytes) = (at.sum(start, size_id), at.extract(uint, row, 2));
                let bytes = at.number(Op::Not, &[not_bytes]);
                let (is_outside, outside) = (
                    at.less(bytes, end.id),
                    at.uint(Traits::ALL.without(Traits::IN_RANGE).0),
                );
                (entry.traits, entry.detail, entry.offset) = (
                    at.select(is_outside, outside, entry.traits),
                    at.uint(range),
                    start.id,
                );
            }
        }
        Ok(Some(entry))
    }

    /// Each invocation reads a set's row once, as it starts.
    fn row(&mut self, at: &mut At<'_, '_>, set: u32) -> Id {
        let variable = *self.rows.entry(set).or_insert_with(|| {
            let uint = at.module.uint_type();
            let ty = at.module.vector_type(uint, 3);
            let (unknown, set) = (at.module.null(ty), at.uint(set));
            let variable = at.private_variable("set", unknown);
            for entry in at.program.entries() {
                let mut at = at.prologue(entry);
                let row = at.call_helper("set_row", &[set]);
                at.store(variable, row);
            }
            variable
        });
        at.load(variable)
    }
}

/// Whether a value of this type is a descriptor's handle, or points at or into one descriptor.
pub(super) fn stands_for_descriptor(context: &Context<'_>, ty: Id) -> bool {
    let input = context.input;
    match input.ty(ty) {
        Type::Pointer {
            class: StorageClass::UniformConstant,
            pointee,
        } => pointee.is_some_and(|ty| Shape::of_handle(input, ty).is_some()),
        Type::Pointer { class, .. } => {
            matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer)
        }
        _ => Shape::of_handle(input, ty).is_some(),
    }
}
