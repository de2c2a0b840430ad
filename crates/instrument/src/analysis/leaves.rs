//! The scalars of a type, numbered in order.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Module, Placed, Type,
    spirv::{Decoration, StorageClass},
};

pub(crate) struct Leaves<'m> {
    input: &'m Module,
    counts: RefCell<FxHashMap<Id, Option<u32>>>,
}

impl<'m> Leaves<'m> {
    pub fn new(input: &'m Module) -> Self {
        Self {
            input,
            counts: RefCell::default(),
        }
    }

    /// `None` for a type with an opaque part, or of unknown size. An address is one scalar.
    pub fn count(&self, ty: Id) -> Option<u32> {
        if let Some(&count) = self.counts.borrow().get(&ty) {
            return count;
        }
        let count = match self.input.ty(ty) {
            Type::Scalar(_)
            | Type::Pointer {
                class: StorageClass::PhysicalStorageBuffer,
                ..
            } => Some(1),
            Type::Struct { members } => members.iter().try_fold(0_u32, |sum, &member| {
                sum.checked_add(self.count(Id(member))?)
            }),
            _ => self
                .elements(ty)
                .and_then(|(element, length)| self.count(element)?.checked_mul(length)),
        };
        self.counts.borrow_mut().insert(ty, count);
        count
    }

    /// The element type and length of a vector, a matrix or a sized array.
    pub fn elements(&self, ty: Id) -> Option<(Id, u32)> {
        match self.input.ty(ty) {
            Type::Vector {
                component: element,
                count,
            }
            | Type::Matrix {
                column: element,
                count,
            } => Some((element, count)),
            Type::Array { element, length } => {
                Some((element, self.input.constant(length)?.try_into().ok()?))
            }
            _ => None,
        }
    }

    /// The first scalar of part `index`, and that part's type.
    pub fn part(&self, ty: Id, index: u32) -> Option<(u32, Id)> {
        if let Type::Struct { members } = self.input.ty(ty) {
            let before = members.get(..index as usize)?.iter();
            let first = before.copied().try_fold(0_u32, |sum, member| {
                sum.checked_add(self.count(Id(member))?)
            })?;
            return Some((first, Id(*members.get(index as usize)?)));
        }
        let (element, _) = self.elements(ty).filter(|&(_, length)| index < length)?;
        Some((self.count(element)?.checked_mul(index)?, element))
    }

    /// The same, through the indices of an extraction.
    pub fn nested_part(&self, ty: Id, indices: &[u32]) -> Option<(u32, Id)> {
        indices.iter().try_fold((0_u32, ty), |(first, ty), &index| {
            let (inner, part) = self.part(ty, index)?;
            Some((first.checked_add(inner)?, part))
        })
    }

    /// Adds the byte at which each scalar lies. Call it only for a small type.
    pub fn offsets(&self, placed: Placed, start: u32, offsets: &mut Vec<u32>) {
        if self.count(placed.ty) == Some(0) {
            return;
        }
        if let Type::Struct { members } = self.input.ty(placed.ty) {
            for step in
                (0..members.len() as u32).filter_map(|member| self.input.member(placed.ty, member))
            {
                self.offsets(step.part, start.wrapping_add(step.offset), offsets);
            }
        } else if let Some(((_, length), step)) =
            self.elements(placed.ty).zip(self.input.element(placed))
        {
            for index in 0..length {
                self.offsets(
                    step.part,
                    start.wrapping_add(step.stride.wrapping_mul(index)),
                    offsets,
                );
            }
        } else {
            offsets.push(start);
        }
    }

    /// Where each scalar of a stage's variable lies, as four times its location plus its component. `ty` is the
    /// type for one vertex, and must be small. A built-in has no place.
    pub fn slots(&self, variable: Id, ty: Id) -> Vec<Option<u32>> {
        let value = |decoration| self.input.decoration_value(variable, decoration);
        let mut slots = Vec::new();
        self.add_slots(
            ty,
            &mut value(Decoration::Location),
            value(Decoration::Component).unwrap_or(0),
            &mut slots,
        );
        slots
    }

    fn add_slots(
        &self,
        ty: Id,
        location: &mut Option<u32>,
        component: u32,
        slots: &mut Vec<Option<u32>>,
    ) {
        if self.count(ty) == Some(0) {
            return;
        }
        if let Type::Struct { members } = self.input.ty(ty) {
            for (&member, index) in members.iter().zip(0..) {
                let value = |decoration| {
                    self.input
                        .member_decoration(ty, index, decoration)?
                        .first()
                        .copied()
                };
                *location = value(Decoration::Location).or(*location);
                self.add_slots(
                    Id(member),
                    location,
                    value(Decoration::Component).unwrap_or(0),
                    slots,
                );
            }
        } else if let Some((element, length)) = self
            .elements(ty)
            .filter(|_| self.input.components(ty).is_none())
        {
            for _ in 0..length {
                self.add_slots(element, location, component, slots);
            }
        } else {
            let (words, count) = self.input.components(ty).map_or((2, 1), |(scalar, count)| {
                (scalar.width().div_ceil(32), count)
            });
            slots.extend((0..count).map(|index| {
                location.and_then(|location| {
                    location
                        .checked_mul(4)?
                        .checked_add(component)?
                        .checked_add(words * index)
                })
            }));
            *location =
                location.and_then(|location| location.checked_add((words * count).div_ceil(4)));
        }
    }
}
