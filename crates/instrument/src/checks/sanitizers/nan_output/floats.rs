//! Finds the floats in a value of any type.

use rustc_hash::FxHashMap;
use spv_instrument_ir::{Id, Module, Scalar, Type};

use crate::checks::before_logical_copies;
use crate::emit::{At, is_storage_only};

/// The float scalars and vectors in each type, counted when first asked for.
pub(super) struct Floats<'m> {
    input: &'m Module,
    counts: FxHashMap<Id, u32>,
}

impl<'m> Floats<'m> {
    /// The greatest count that is tested, since each part takes code of its own.
    pub const MAX_PARTS: u32 = 256;
    /// The count of a type whose parts cannot be taken one by one.
    const UNTESTABLE: u32 = u32::MAX;

    pub fn new(input: &'m Module) -> Self {
        let counts = FxHashMap::default();
        Self { input, counts }
    }

    pub fn count(&mut self, ty: Id) -> u32 {
        if let Some(&count) = self.counts.get(&ty) {
            return count;
        }
        let count = match self.input.ty(ty) {
            Type::Scalar(Scalar::Float { .. } | Scalar::OtherFloat { .. }) => 1,
            Type::Vector { component, .. } => self.count(component),
            Type::Matrix { column, .. } if is_storage_only(self.input, column) => Self::UNTESTABLE,
            Type::Matrix { column, count } => self.count(column).saturating_mul(count),
            Type::Array { element, length } => {
                let length = self
                    .input
                    .constant(length)
                    .and_then(|length| length.try_into().ok());
                self.count(element)
                    .saturating_mul(length.unwrap_or(Self::UNTESTABLE))
            }
            Type::Struct { members } => {
                let counts = members.iter().map(|&member| self.count(Id(member)));
                counts.fold(0, u32::saturating_add)
            }
            Type::CooperativeMatrix { component, .. } | Type::IdVector { component, .. } => {
                self.count(component).saturating_mul(Self::UNTESTABLE)
            }
            _ => 0,
        };
        self.counts.insert(ty, count);
        count
    }

    /// Whether some float in `value` is NaN, and whether some is NaN or infinite. Both are false
    /// for a value with too many.
    pub fn classify(&mut self, at: &mut At<'_, '_>, value: Id) -> [Id; 2] {
        let value = before_logical_copies(self.input, value);
        let ty = at.module.type_of(value);
        let parts = match self.input.ty(ty) {
            _ if self.count(ty) > Self::MAX_PARTS => Vec::new(),
            Type::Struct { members } => members.iter().map(|&member| Id(member)).collect(),
            Type::Matrix { column, count } => vec![column; count as usize],
            Type::Array { element, .. } => {
                vec![element; (self.count(ty) / self.count(element).max(1)) as usize]
            }
            _ => return at.classify(value),
        };
        let mut classes = [at.module.boolean(false); 2];
        for (ty, index) in parts.into_iter().zip(0..) {
            if self.count(ty) > 0 {
                let part = at.extract(ty, value, index);
                let part = self.classify(at, part);
                classes = [0, 1].map(|class| at.or(classes[class], part[class]));
            }
        }
        classes
    }
}
