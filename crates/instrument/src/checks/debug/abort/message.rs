//! An abort's message: a composite of strings and values, by convention a format and its arguments.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{Id, Inst, Instruction, Module, Scalar, Section, Type, spirv::Op};
use spv_instrument_report::{Check, Message};

use super::{capability, is_abort, retract};
use crate::{
    checks::debug::format,
    emit::{At, Context, record_type},
    record::Report,
};

const OP_CONSTANT_DATA: u16 = 5147;
const OP_SPEC_CONSTANT_DATA: u16 = 5148;
const CAPABILITY_CONSTANT_DATA: u32 = 5146;
const DECORATION_UTF_ENCODED: u32 = 5145;
/// How many parts of a message are read, composites included.
const MAX_PARTS: usize = 64;

pub(super) struct Messages<'m> {
    input: &'m Module,
    /// Each constant of SPV_KHR_constant_data, whose result the module's grammar cannot see.
    data: FxHashMap<Id, Instruction<'m>>,
    /// The instructions that put messages together.
    builders: FxHashSet<Inst>,
}

impl<'m> Messages<'m> {
    pub fn new(input: &'m Module) -> Self {
        let is_data = |def: &Instruction<'_>| {
            matches!(def.opcode(), OP_CONSTANT_DATA | OP_SPEC_CONSTANT_DATA)
        };
        let data = input.section(Section::Globals).filter(is_data);
        Self {
            input,
            data: data
                .filter_map(|def| Some((Id(*def.words().get(2)?), def)))
                .collect(),
            builders: FxHashSet::default(),
        }
    }

    pub fn report(&mut self, at: &mut At<'_, '_>, abort: Instruction<'_>) -> Report {
        let (text, values) = self.flatten(at, abort.id(1));
        let (mut shown, mut arguments) = match format::translate(&at.module, &text, &values) {
            Ok(template) => (template.text, template.arguments),
            Err(_) => (Message::literal(&text).into_owned(), Vec::new()),
        };
        shown.truncate(shown.trim_end().len());
        let mut fields = Vec::new();
        for &id in &values[arguments.len()..] {
            if let Some((ty, components)) = record_type(&at.module, at.module.type_of(id)) {
                fields.push(format::plain_field(ty));
                arguments.push((id, components));
            }
        }
        let headline = match (shown.is_empty(), fields.is_empty()) {
            (true, true) => String::new(),
            (true, false) => format!(": {}", fields.join(", ")),
            (false, true) => format!(": {shown}"),
            (false, false) => format!(": {shown} ({})", fields.join(", ")),
        };
        let report = Report::new(
            Check::DebugBreak,
            abort.inst(),
            format!("the shader aborted{headline}"),
        );
        format::with_arguments(report, &arguments)
    }

    /// The message's strings joined, and its scalars and vectors in order.
    fn flatten(&mut self, at: &mut At<'_, '_>, message: Id) -> (String, Vec<Id>) {
        let (mut text, mut values, mut rest) = (String::new(), Vec::new(), vec![message]);
        for _ in 0..MAX_PARTS {
            let Some(part) = rest.pop() else { break };
            if let Some(string) = self.string(part) {
                text += &string;
            } else if record_type(&at.module, at.module.type_of(part)).is_some() {
                values.push(part);
            } else {
                rest.extend(self.parts(at, part).into_iter().rev());
            }
        }
        (text, values)
    }

    fn parts(&mut self, at: &mut At<'_, '_>, composite: Id) -> Vec<Id> {
        if let Some(def) = self.input.def(composite)
            && matches!(
                def.op(),
                Op::CompositeConstruct
                    | Op::ConstantComposite
                    | Op::SpecConstantComposite
                    | Op::CopyLogical
                    | Op::CopyObject
            )
        {
            self.builders.insert(def.inst());
            return def.ids_from(0).take(MAX_PARTS).collect();
        }
        let types = match self.input.ty(at.module.type_of(composite)) {
            Type::Struct { members } => members.iter().take(MAX_PARTS).map(|&ty| Id(ty)).collect(),
            Type::Matrix { column, count } => vec![column; count as usize],
            Type::Array { element, length } => {
                let length = self.input.constant(length).unwrap_or(0);
                vec![element; length.min(MAX_PARTS as u64) as usize]
            }
            _ => Vec::new(),
        };
        let members = types.into_iter().zip(0..);
        members
            .map(|(ty, index)| at.extract(ty, composite, index))
            .collect()
    }

    /// A constant array of bytes, or of words that hold bytes, as text.
    fn string(&self, id: Id) -> Option<String> {
        let input = self.input;
        let data = self.data.get(&id).map(|def| def.words());
        let ty = data.map_or(input.type_of(id), |words| Id(words[1]));
        let Type::Array { element, length } = input.ty(ty) else {
            return None;
        };
        let Type::Scalar(Scalar::Int {
            width: width @ (8 | 32),
            ..
        }) = input.ty(element)
        else {
            return None;
        };
        let size = width as usize / 8;
        let mut bytes: Vec<u8> = match data {
            Some(words) => words[3..]
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect(),
            None => {
                let elements = input
                    .def(id)?
                    .ids_from(0)
                    .map(|element| input.constant(element));
                let elements: Vec<_> = elements.collect::<Option<_>>()?;
                elements
                    .iter()
                    .flat_map(|bits| bits.to_le_bytes().into_iter().take(size))
                    .collect()
            }
        };
        bytes.truncate(
            input
                .constant(length)
                .map_or(usize::MAX, |n| (n as usize).saturating_mul(size)),
        );
        let end = bytes
            .iter()
            .position(|&byte| byte == 0)
            .unwrap_or(bytes.len());
        let (text, padding) = bytes.split_at(end);
        let is_text = size == 1
            || end > 0 && (1..=4).contains(&padding.len()) && padding.iter().all(|&byte| byte == 0);
        is_text.then(|| String::from_utf8_lossy(text).into_owned())
    }

    /// Zeroes the constant data if only messages used it, since those are in the manifest now.
    pub fn drop_constant_data(self, context: &mut Context<'_>) {
        let input = self.input;
        let is_message = |id: Id| {
            let is_built = |def: Instruction<'_>| self.builders.contains(&def.inst());
            self.data.contains_key(&id) || input.def(id).is_some_and(is_built)
        };
        let users = input
            .section(Section::Globals)
            .chain(input.section(Section::Functions));
        let mut others = users.filter(|&user| {
            !is_abort(user) && !input.is_debug(user.inst()) && !self.builders.contains(&user.inst())
        });
        let uses_data = |user: Instruction<'_>| {
            user.ids_from(0).any(is_message)
                && user.id_operands().any(|index| is_message(user.id(index)))
        };
        if !self.data.is_empty() && others.any(uses_data) {
            return;
        }
        for def in self
            .data
            .values()
            .map(|def| def.inst())
            .collect::<BTreeSet<_>>()
        {
            context
                .module
                .replace(def, Op::ConstantNull, &input.get(def).words()[1..3]);
        }
        for decoration in input
            .section(Section::Decorations)
            .filter(|at| at.op() == Op::Decorate)
        {
            if decoration.literal(1) == DECORATION_UTF_ENCODED
                || self.data.contains_key(&decoration.id(0))
            {
                context.module.remove(decoration.inst());
            }
        }
        retract(
            context,
            capability(context, CAPABILITY_CONSTANT_DATA),
            "SPV_KHR_constant_data",
        );
    }
}
