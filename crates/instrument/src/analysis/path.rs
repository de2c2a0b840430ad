//! Follows a pointer back through its access chains, and names what it points to.

use std::fmt::Write;

use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Inst, Instruction, Module, Placed, Type,
    spirv::{BuiltIn, Decoration, Op, StorageClass},
};
use spv_instrument_report::Message;

/// A longer run of chains starts a path of its own, so that tracing stays linear.
const MAX_CHAINS: usize = 64;

/// The way from a root pointer to what a pointer points to.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    /// A variable, a parameter, or whatever else made a pointer without an access chain.
    pub root: Id,
    pub class: StorageClass,
    pub steps: SmallVec<[PathStep; 4]>,
    pub target: Placed,
    /// The `OpBufferPointerEXT` on the way, where the root is a descriptor heap.
    pub heap_buffer: Option<Inst>,
}

/// One index of an access chain.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PathStep {
    pub chain: Inst,
    /// Which of the chain's operands the index is.
    pub operand: usize,
    pub index: Id,
    /// The type that is indexed.
    pub container: Id,
    /// What is reached.
    pub part: Placed,
    pub kind: StepKind,
    /// A member's offset, or else the stride; 0 without an explicit layout.
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepKind {
    Member(u32),
    /// Into a descriptor array.
    Descriptor(Count),
    /// Into an array, matrix or vector.
    Element(Count),
    /// The signed first index of an `OpPtrAccessChain`.
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    Fixed(u32),
    /// A specialization constant.
    Specialized(Id),
    Runtime,
    /// A cooperative matrix's share of components, which the driver chooses.
    PerInvocation,
}

impl Count {
    pub fn of(module: &Module, ty: Id) -> Self {
        match module.ty(ty) {
            Type::Vector { count, .. } | Type::Matrix { count, .. } => Self::Fixed(count),
            Type::Array { length, .. } | Type::IdVector { count: length, .. } => {
                let fixed = |count: u64| Self::Fixed(count.try_into().unwrap_or(u32::MAX));
                module
                    .constant(length)
                    .map_or(Self::Specialized(length), fixed)
            }
            Type::CooperativeMatrix { .. } => Self::PerInvocation,
            _ => Self::Runtime,
        }
    }
}

/// Where a chain's base pointer is among its operands, and whether a pointer index follows it.
pub(crate) fn chain_shape(op: Op) -> Option<(usize, bool)> {
    match op {
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => Some((0, false)),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => Some((0, true)),
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => Some((1, false)),
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => Some((1, true)),
        _ => None,
    }
}

impl Path {
    /// Gives `None` if `pointer` is no pointer, or a chain does not fit its types.
    pub fn trace(module: &Module, pointer: Id) -> Option<Self> {
        let mut chains = SmallVec::<[(Instruction<'_>, usize, bool); 4]>::new();
        let mut root = pointer;
        while chains.len() < MAX_CHAINS
            && let Some(def) = module.def(root)
            && let Some((base, offsets)) =
                chain_shape(def.op()).or((def.op() == Op::BufferPointerEXT).then_some((0, false)))
        {
            chains.push((def, base, offsets));
            root = def.id(base);
        }
        let Type::Pointer { class, pointee } = module.ty(module.type_of(root)) else {
            return None;
        };
        let start = pointee
            .or_else(|| Some(module.variable_type(root)?.1))
            .unwrap_or_default();
        let mut path = Self {
            root,
            class,
            steps: SmallVec::new(),
            target: start.into(),
            heap_buffer: None,
        };
        for &(chain, base, offsets) in chains.iter().rev() {
            if chain.op() == Op::BufferPointerEXT {
                path.enter_heap_buffer(module, chain)?;
                continue;
            }
            if base == 1 && chain.id(0) != path.target.ty {
                path.target = chain.id(0).into();
            }
            if offsets && module.constant(chain.id(base + 1)) != Some(0) {
                let stride = module
                    .decoration_value(module.type_of(chain.id(base)), Decoration::ArrayStride);
                path.push(
                    chain,
                    base + 1,
                    StepKind::Pointer,
                    path.target,
                    stride.unwrap_or(0),
                );
            }
            for operand in base + 1 + usize::from(offsets)..chain.operands().len() {
                path.index(module, chain, operand)?;
            }
        }
        Some(path)
    }

    /// The paths to the descriptors behind an image, sampler, sampled image, acceleration structure
    /// or texel pointer, or else the parameters and other values that they come from.
    pub fn of_handle(module: &Module, handle: Id) -> SmallVec<[Result<Self, Id>; 2]> {
        let (mut found, mut open) = (SmallVec::new(), SmallVec::<[Id; 2]>::from_slice(&[handle]));
        for _ in 0..MAX_CHAINS {
            let Some(def) = open.pop().and_then(|id| module.def(id)) else {
                break;
            };
            match def.op() {
                Op::SampledImage => open.extend([def.id(1), def.id(0)]),
                Op::Image | Op::CopyObject => open.push(def.id(0)),
                Op::Load | Op::ImageTexelPointer => {
                    found.extend(Self::trace(module, def.id(0)).map(Ok))
                }
                _ => found.extend(def.result().map(Err)),
            }
        }
        found
    }

    /// The set and binding of the root, if it is a descriptor's variable.
    pub fn binding(&self, module: &Module) -> Option<(u32, u32)> {
        module
            .decoration_value(self.root, Decoration::DescriptorSet)
            .zip(module.decoration_value(self.root, Decoration::Binding))
    }

    /// The descriptor heap that the root is, if it is one.
    pub fn heap(&self, module: &Module) -> Option<BuiltIn> {
        let built_in = BuiltIn::from_u32(module.decoration_value(self.root, Decoration::BuiltIn)?)?;
        matches!(built_in, BuiltIn::ResourceHeapEXT | BuiltIn::SamplerHeapEXT).then_some(built_in)
    }

    /// The step into the descriptor array, if the root is one.
    pub fn descriptor(&self) -> Option<&PathStep> {
        self.steps
            .first()
            .filter(|step| matches!(step.kind, StepKind::Descriptor(_)))
    }

    /// The type of the buffer that it leads into or, past a parameter, of what that points to.
    pub fn block(&self, module: &Module) -> Id {
        let whole = || {
            module
                .variable_type(self.root)
                .or(module.pointee_of(self.root))
                .map(|(_, ty)| ty)
        };
        self.descriptor()
            .map(|step| step.part.ty)
            .or_else(whole)
            .unwrap_or_default()
    }

    /// The target in the user's terms, such as `particles[{index}].velocity`. The index of step
    /// `blamed` is the value `index`.
    pub fn name(&self, module: &Module, blamed: Option<usize>) -> ElementName {
        const OTHERS: [&str; 2] = ["other_index", "third_index"];
        let mut name = ElementName {
            text: String::with_capacity(64),
            indices: SmallVec::new(),
            binding: self.binding(module),
        };
        let mut others = OTHERS.into_iter();
        let text = &mut name.text;
        text.extend(module.name(self.root).as_deref().map(Message::literal));
        let mut is_named = !text.is_empty();
        for (number, step) in self.steps.iter().enumerate() {
            let member = match step.kind {
                StepKind::Member(member) => {
                    Some((member, module.member_name(step.container, member)))
                }
                _ => None,
            };
            // An anonymous block's members stand alone.
            is_named |= text.is_empty() && matches!(member, Some((_, Some(_))));
            let constant = module
                .constant(step.index)
                .filter(|_| Some(number) != blamed);
            _ = match (member, constant) {
                (Some((_, member)), _) if is_wrapper(module, step.container, member.as_deref()) => {
                    is_named &= !text.is_empty();
                    Ok(())
                }
                (Some((_, Some(member))), _) => {
                    write!(
                        text,
                        "{}{}",
                        if text.is_empty() { "" } else { "." },
                        Message::literal(&member)
                    )
                }
                (Some((member, None)), _) => write!(text, ".{member}"),
                (None, Some(index @ 0..4))
                    if matches!(module.ty(step.container), Type::Vector { .. }) =>
                {
                    write!(text, ".{}", ["x", "y", "z", "w"][index as usize])
                }
                (None, Some(index)) => write!(text, "[{}]", index as i32),
                (None, None) => match if Some(number) == blamed {
                    Some("index")
                } else {
                    others.next()
                } {
                    Some(value) => {
                        name.indices.push((value, step.index));
                        write!(text, "[{{{value}}}]")
                    }
                    None => write!(text, "[_]"),
                },
            };
        }
        if !is_named {
            let whole = self.describe_root(module);
            *text = match text.chars().next() {
                None => whole.to_owned(),
                Some('[') => format!("{whole}'s element {text}"),
                Some(_) => format!("{whole}'s member {text}"),
            };
        }
        name
    }

    /// What to call a root that has no name.
    fn describe_root(&self, module: &Module) -> &'static str {
        use StorageClass as Class;
        let ty = module.pointee_of(self.root).map(|(_, ty)| module.ty(ty));
        match (
            self.class,
            matches!(ty, Some(Type::Array { .. } | Type::RuntimeArray { .. })),
        ) {
            (Class::Function, true) => "a local array",
            (Class::Function, false) => "a local variable",
            (Class::Private, true) => "a private array",
            (Class::Private, false) => "a private variable",
            (Class::Workgroup, true) => "a workgroup array",
            (Class::Workgroup, false) => "a workgroup variable",
            (Class::Input, _) => "a stage input",
            (Class::Output, _) => "a stage output",
            (Class::PushConstant, _) => "the push-constant block",
            (Class::PhysicalStorageBuffer, _) => "a buffer reference",
            (Class::Uniform | Class::StorageBuffer, true) => "a buffer array",
            (Class::Uniform | Class::StorageBuffer, false) => "a buffer",
            (Class::UniformConstant, true) => "a descriptor array",
            (Class::UniformConstant, false) => "a descriptor",
            (Class::Image, _) => "an image",
            _ => "a payload",
        }
    }

    fn index(&mut self, module: &Module, chain: Instruction<'_>, operand: usize) -> Option<()> {
        let container = self.target.ty;
        if let Type::Struct { .. } = module.ty(container) {
            let member = u32::try_from(module.constant(chain.id(operand))?).ok()?;
            let step = module.member(container, member)?;
            self.push(
                chain,
                operand,
                StepKind::Member(member),
                step.part,
                step.offset,
            );
        } else {
            let (step, count) = (module.element(self.target)?, Count::of(module, container));
            let is_descriptor = self.steps.is_empty() && self.is_descriptor_array(module);
            let kind = if is_descriptor {
                StepKind::Descriptor(count)
            } else {
                StepKind::Element(count)
            };
            self.push(chain, operand, kind, step.part, step.stride);
        }
        Some(())
    }

    /// Of the steps within the heap, only a plain index into it is kept.
    fn enter_heap_buffer(&mut self, module: &Module, pointer: Instruction<'_>) -> Option<()> {
        let Type::Pointer { class, pointee } = module.ty(pointer.result_type()?) else {
            return None;
        };
        if self.steps.len() != 1 || self.descriptor().is_none() {
            self.steps.clear();
        }
        (self.class, self.target) = (class, pointee.unwrap_or_default().into());
        self.heap_buffer = Some(pointer.inst());
        Some(())
    }

    fn is_descriptor_array(&self, module: &Module) -> bool {
        match self.class {
            _ if self.heap_buffer.is_some() => false,
            StorageClass::UniformConstant => true,
            StorageClass::Uniform | StorageClass::StorageBuffer => module
                .variable_type(self.root)
                .is_some_and(|(_, ty)| ty == self.target.ty),
            _ => false,
        }
    }

    fn push(
        &mut self,
        chain: Instruction<'_>,
        operand: usize,
        kind: StepKind,
        part: Placed,
        bytes: u32,
    ) {
        let (index, container) = (chain.id(operand), self.target.ty);
        self.steps.push(PathStep {
            chain: chain.inst(),
            operand,
            index,
            container,
            part,
            kind,
            bytes,
        });
        self.target = part;
    }
}

/// Slang, DXC and naga put a buffer's contents in a struct that the user never wrote.
fn is_wrapper(module: &Module, ty: Id, member: Option<&str>) -> bool {
    matches!(module.ty(ty), Type::Struct { members: [_] })
        && matches!(member, None | Some("__member0"))
}

/// A name for a headline, with the values that its braces stand for.
#[derive(Clone, Debug, Default)]
pub(crate) struct ElementName {
    pub text: String,
    pub indices: SmallVec<[(&'static str, Id); 3]>,
    pub binding: Option<(u32, u32)>,
}
