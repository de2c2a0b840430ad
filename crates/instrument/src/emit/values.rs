//! Turns the shader's values into 32-bit words, and makes zeros of any type.

use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Module, Scalar, Type,
    spirv::{Capability, Op, StorageClass},
};
use spv_instrument_report::ValueType;

use super::At;

pub(crate) type Words = SmallVec<[Id; 4]>;

/// How a record holds a value of type `ty`, with its number of components, if it can.
pub(crate) fn record_type(module: &Module, ty: Id) -> Option<(ValueType, u32)> {
    if is_address(module, ty) {
        return Some((ValueType::Address, 1));
    }
    let (scalar, count) = module.components(ty)?;
    let component = match scalar {
        Scalar::Bool => ValueType::Bool,
        Scalar::Int {
            width: 64,
            signed: true,
        } => ValueType::I64,
        Scalar::Int { width: 64, .. } => ValueType::U64,
        Scalar::Int { signed: true, .. } => ValueType::I32,
        Scalar::Int { .. } => ValueType::U32,
        Scalar::Float { width: 64 } => ValueType::F64,
        _ => ValueType::F32,
    };
    Some((component, count))
}

pub(super) fn is_address(module: &Module, ty: Id) -> bool {
    matches!(
        module.ty(ty),
        Type::Pointer {
            class: StorageClass::PhysicalStorageBuffer,
            ..
        }
    )
}

/// Whether the module may only load, store and convert values of this 8- or 16-bit type.
pub(crate) fn is_storage_only(module: &Module, ty: Id) -> bool {
    let arithmetic = match module.components(ty) {
        Some((Scalar::Int { width: 8, .. }, _)) => Capability::Int8,
        Some((Scalar::Int { width: 16, .. }, _)) => Capability::Int16,
        Some((Scalar::Float { width: 16 }, _)) => Capability::Float16,
        _ => return false,
    };
    !module.has_capability(arithmetic)
}

impl At<'_, '_> {
    /// The words that a record holds for `value`, as [`record_type`] describes them.
    pub fn words(&mut self, value: Id) -> Words {
        if is_address(&self.module, self.module.type_of(value)) {
            return self.address_words(value).into_iter().collect();
        }
        let value = self.widen(value);
        let mut words = Words::new();
        match self.module.ty(self.module.type_of(value)) {
            Type::Vector { component, count } => {
                for index in 0..count {
                    let part = self.extract(component, value, index);
                    words.extend(self.words(part));
                }
            }
            Type::Scalar(Scalar::Bool) => {
                let (one, zero) = (self.uint(1), self.uint(0));
                words.push(self.select(value, one, zero));
            }
            Type::Scalar(scalar) if scalar.width() == 64 => words.extend(self.halves(value)),
            Type::Scalar(_) => words.push(self.bits(value)),
            _ => {}
        }
        words
    }

    /// A 32-bit scalar as an unsigned number.
    pub fn bits(&mut self, value: Id) -> Id {
        let uint = self.module.uint_type();
        match self.module.constant(value) {
            Some(bits) => self.uint(bits as u32),
            None if self.module.type_of(value) == uint => value,
            None => self.number(Op::Bitcast, &[value]),
        }
    }

    /// The low and high words of a 64-bit scalar.
    pub fn halves(&mut self, value: Id) -> [Id; 2] {
        let uint = self.module.uint_type();
        let pair = self.module.vector_type(uint, 2);
        let pair = self.value(Op::Bitcast, pair, &[value]);
        [self.extract(uint, pair, 0), self.extract(uint, pair, 1)]
    }

    /// The low and high words of a physical pointer.
    pub fn address_words(&mut self, pointer: Id) -> [Id; 2] {
        let convertible = self
            .address_carrier()
            .map(|wide| self.value(Op::ConvertPtrToU, wide, &[pointer]));
        self.halves(convertible.unwrap_or(pointer))
    }

    /// A scalar or vector of under 32 bits converted to 32, and any other value as it is.
    pub fn widen(&mut self, value: Id) -> Id {
        match self.widened_type(self.module.type_of(value)) {
            Some((convert, wide)) => self.value(convert, wide, &[value]),
            None => value,
        }
    }

    /// The operation that converts between a narrow type and its 32-bit like, and that type.
    pub(super) fn widened_type(&mut self, ty: Id) -> Option<(Op, Id)> {
        let (scalar, count) = self
            .module
            .components(ty)
            .filter(|(scalar, _)| scalar.width() < 32)?;
        let (convert, component) = match scalar {
            Scalar::Int { signed: true, .. } => (Op::SConvert, self.module.int_type(32, true)),
            Scalar::Int { .. } => (Op::UConvert, self.module.uint_type()),
            _ => (Op::FConvert, self.module.float_type(32)),
        };
        Some((convert, self.module.vector_type(component, count)))
    }

    /// The zero of `ty`, or an undefined value for a type that has none.
    pub fn zero(&mut self, ty: Id) -> Id {
        self.zero_within(ty, &mut 4096)
            .unwrap_or_else(|| self.value(Op::Undef, ty, &[]))
    }

    /// A physical pointer has no null constant, so whatever holds one is built part by part.
    fn zero_within(&mut self, ty: Id, budget: &mut u32) -> Option<Id> {
        *budget = budget.checked_sub(1)?;
        let parts: Vec<_> = match self.module.ty(ty) {
            _ if is_address(&self.module, ty) => return Some(self.null_address(ty)),
            Type::Struct { members } => {
                let members: Vec<_> = members.iter().copied().map(Id).collect();
                members
                    .into_iter()
                    .map(|member| self.zero_within(member, budget))
                    .collect::<Option<_>>()?
            }
            Type::Array { element, length } => {
                let element = self.zero_within(element, budget)?;
                let count = if self.is_null(element) {
                    1
                } else {
                    self.module.constant(length)?
                };
                vec![
                    element;
                    usize::try_from(count)
                        .ok()
                        .filter(|&count| count < 65_000)?
                ]
            }
            Type::Image(_)
            | Type::SampledImage { .. }
            | Type::Sampler
            | Type::AccelerationStructure => return None,
            _ => Vec::new(),
        };
        let is_nullable = parts.iter().all(|&part| self.is_null(part));
        Some(if is_nullable {
            self.module.null(ty)
        } else {
            self.value(Op::CompositeConstruct, ty, &parts)
        })
    }

    fn is_null(&self, value: Id) -> bool {
        self.module
            .def(value)
            .is_some_and(|def| def.op() == Op::ConstantNull)
    }

    /// The operation that gives a physical pointer's bits, their type, and the operation back.
    pub(super) fn address_casts(&mut self) -> (Op, Id, Op) {
        let uint = self.module.uint_type();
        match self.address_carrier() {
            Some(wide) => (Op::ConvertPtrToU, wide, Op::ConvertUToPtr),
            None => (Op::Bitcast, self.module.vector_type(uint, 2), Op::Bitcast),
        }
    }

    /// The physical `pointer` if `condition` holds, or else one of its type at the address in a `uvec2`.
    pub fn select_address(&mut self, condition: Id, pointer: Id, otherwise: Id) -> Id {
        let ((there, carrier, back), ty) = (self.address_casts(), self.module.type_of(pointer));
        let bits = self.value(there, carrier, &[pointer]);
        let otherwise = match self.module.type_of(otherwise) == carrier {
            true => otherwise,
            false => self.value(Op::Bitcast, carrier, &[otherwise]),
        };
        let chosen = self.select(condition, bits, otherwise);
        self.value(back, ty, &[chosen])
    }

    fn null_address(&mut self, ty: Id) -> Id {
        let (_, carrier, convert) = self.address_casts();
        let zero = self.module.null(carrier);
        self.value(convert, ty, &[zero])
    }

    /// The 64-bit integer type if the module has it. Without it, addresses go through `uvec2`.
    fn address_carrier(&mut self) -> Option<Id> {
        if self.module.has_capability(Capability::Int64) {
            return Some(self.module.int_type(64, false));
        }
        if self.module.version() < (1, 5) {
            self.module
                .require_extension("SPV_KHR_physical_storage_buffer");
        }
        None
    }
}
