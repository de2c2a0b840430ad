//! Each function's calls and local variables.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use spv_instrument_ir::{Function, Id, Instruction, spirv::Op};
use spv_instrument_report as report;

use super::{Kind, Scope, Subject, artificial, as_object};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum CallKind {
    Defined,
    Imported,
    Indirect,
    ExtendedInstruction,
    InlineAssembly,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Call {
    #[serde(flatten)]
    scope: Scope,
    instruction: report::Instruction,
    #[serde(flatten)]
    target: Target,
}

#[derive(Clone, Debug, Serialize)]
struct Target {
    call: CallKind,
    callee: Arc<str>,
    artificial_callee: bool,
    /// An extended instruction's set.
    #[serde(skip_serializing_if = "Option::is_none")]
    set: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Properties {
    #[serde(flatten)]
    scope: Scope,
    #[serde(serialize_with = "as_object")]
    properties: Vec<(&'static str, u64)>,
}

impl Call {
    pub fn line(&self) -> String {
        let Target {
            call,
            callee,
            artificial_callee,
            set,
        } = &self.target;
        let call = match call {
            CallKind::Defined => "direct call to defined function",
            CallKind::Imported => "direct call to imported function",
            CallKind::Indirect => "indirect call",
            CallKind::ExtendedInstruction => "extended instruction call",
            CallKind::InlineAssembly => "direct call to inline assembly",
        };
        let set = set
            .as_ref()
            .map(|set| format!(" from '{set}'"))
            .unwrap_or_default();
        let artificial = artificial(*artificial_callee);
        self.scope.instruction_remark(format_args!(
            "{call}, callee is {artificial}'{callee}'{set}"
        ))
    }
}

impl Properties {
    pub fn lines(&self) -> Vec<String> {
        let line = |(name, value): &(_, _)| self.scope.remark(format_args!("{name} = {value}"));
        self.properties.iter().map(line).collect()
    }
}

/// Each defined function's calls, then its properties.
pub(super) fn describe(subject: &Subject<'_>) -> Vec<Kind> {
    let module = subject.module;
    let length = module.specialize(&[]);
    let mut sizes = FxHashMap::default();
    let mut bytes_of = |ty: Id| {
        *sizes
            .entry(ty)
            .or_insert_with(|| module.natural_size(ty, &length).map_or(0, |(size, _)| size))
    };
    let mut kinds = Vec::new();
    for function in module
        .functions()
        .filter(|&function| is_defined(subject, function))
    {
        let calls: Vec<_> = module
            .body(function)
            .filter_map(|inst| call(subject, function, inst))
            .collect();
        let variables = module
            .body(function)
            .filter_map(|inst| module.variable_type(inst.result()?));
        let locals: Vec<_> = variables.map(|(_, ty)| bytes_of(ty)).collect();
        let properties = properties(&calls, &locals);
        kinds.extend(calls.into_iter().map(Kind::Call));
        kinds.push(Kind::Function(Properties {
            scope: subject.scope(function).clone(),
            properties,
        }));
    }
    kinds
}

fn properties(calls: &[Call], local_bytes: &[u64]) -> Vec<(&'static str, u64)> {
    let targets = || calls.iter().map(|call| &call.target);
    let count = |kind| targets().filter(|target| target.call == kind).count() as u64;
    let breaks = targets().filter(|target| &*target.callee == "DebugBreak" && target.set.is_some());
    vec![
        (
            "DirectCalls",
            count(CallKind::Defined) + count(CallKind::Imported),
        ),
        ("DirectCallsToDefinedFunctions", count(CallKind::Defined)),
        ("IndirectCalls", count(CallKind::Indirect)),
        (
            "ExtendedInstructionCalls",
            count(CallKind::ExtendedInstruction),
        ),
        ("InlineAssemblyCalls", count(CallKind::InlineAssembly)),
        ("DebugBreaks", breaks.count() as u64),
        ("LocalVariables", local_bytes.len() as u64),
        (
            "LocalVariableBytes",
            local_bytes.iter().copied().fold(0, u64::saturating_add),
        ),
    ]
}

fn is_defined(subject: &Subject<'_>, function: Function) -> bool {
    subject.module.blocks(function).next().is_some()
}

fn call(subject: &Subject<'_>, caller: Function, instruction: Instruction<'_>) -> Option<Call> {
    let (target, inst) = (target(subject, instruction)?, instruction.inst());
    let source = subject
        .sources
        .location(inst)
        .map(|location| subject.source(location, location.column));
    Some(Call {
        scope: subject.scope(caller).at(source),
        instruction: report::Instruction::new(inst.number(), instruction.name()),
        target,
    })
}

fn target(subject: &Subject<'_>, instruction: Instruction<'_>) -> Option<Target> {
    let (module, first) = (subject.module, instruction.id(0));
    let plain = |call, callee: &str| Target {
        call,
        callee: callee.into(),
        artificial_callee: false,
        set: None,
    };
    let string = |index| {
        module
            .def(first)
            .map_or_else(|| first.to_string(), |def| def.string(index))
    };
    Some(match (instruction.op(), instruction.extended()) {
        (Op::FunctionCall, _) => {
            let callee = module.function(first)?;
            let call = if is_defined(subject, callee) {
                CallKind::Defined
            } else {
                CallKind::Imported
            };
            let scope = subject.scope(callee);
            Target {
                artificial_callee: scope.artificial,
                ..plain(call, &scope.function)
            }
        }
        (Op::FunctionPointerCallINTEL, _) => plain(
            CallKind::Indirect,
            &module.name(first).unwrap_or_else(|| first.to_string()),
        ),
        (Op::AsmCallINTEL, _) => plain(CallKind::InlineAssembly, &string(2)),
        (_, Some(_)) if module.is_debug(instruction.inst()) => return None,
        (_, Some((_, number))) => {
            let name = instruction
                .extended_name()
                .map_or_else(|| number.to_string(), str::to_owned);
            Target {
                set: Some(string(0)),
                ..plain(CallKind::ExtendedInstruction, &name)
            }
        }
        _ if runs_a_shader(&instruction.name()) => plain(CallKind::Indirect, &instruction.name()),
        _ => return None,
    })
}

/// Whether the opcode traces a ray or executes a shader from the binding table.
fn runs_a_shader(opcode: &str) -> bool {
    let verb = opcode
        .strip_prefix("OpHitObject")
        .or(opcode.strip_prefix("Op"))
        .unwrap_or_default();
    ["Trace", "Execute", "ReorderExecute"]
        .iter()
        .any(|start| verb.starts_with(start))
}
