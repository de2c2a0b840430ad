//! A readable and unique name for each id that can have one.

use rspirv::grammar::OperandKind;
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op};

use super::literals::{enumerant, number};
use crate::{Id, Instruction, Module};

/// Names of types repeat their parts' names, so nesting would make them grow without end.
const MAX_NAME_CHARS: usize = 200;

pub(super) fn of(module: &Module) -> FxHashMap<Id, String> {
    let mut names = Names::default();
    for instruction in module
        .instructions()
        .take_while(|inst| inst.op() != Op::Function)
    {
        let id = instruction.result().unwrap_or(instruction.id(0));
        if !names.by_id.contains_key(&id)
            && let Some(wanted) = names.suggest(instruction)
        {
            names.give(id, &wanted);
        }
    }
    names.by_id
}

#[derive(Default)]
struct Names {
    by_id: FxHashMap<Id, String>,
    /// Each name in use, with the suffix to try next when it is wanted again.
    taken: FxHashMap<String, u32>,
}

impl Names {
    fn give(&mut self, id: Id, wanted: &str) {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let base: String = wanted.chars().take(MAX_NAME_CHARS).map(plain).collect();
        let base = if base.is_empty() {
            "_".to_owned()
        } else {
            base
        };
        let mut name = base.clone();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(base.clone()).or_default();
            name = format!("{base}_{suffix}");
            *suffix += 1;
        }
        self.taken.insert(name.clone(), 0);
        self.by_id.insert(id, name);
    }

    fn get(&self, id: Id) -> String {
        self.by_id
            .get(&id)
            .cloned()
            .unwrap_or_else(|| id.0.to_string())
    }

    fn suggest(&self, def: Instruction<'_>) -> Option<String> {
        let (first, second) = (def.literal(0), def.literal(1));
        let part = |index| self.get(def.id(index));
        let class = || enumerant(OperandKind::StorageClass, first);
        Some(match def.op() {
            Op::Name => def.string(1),
            Op::Decorate if second == Decoration::BuiltIn as u32 => built_in(def.literal(2))?,
            Op::TypeVoid => "void".into(),
            Op::TypeBool => "bool".into(),
            Op::TypeInt => {
                let sign = if second == 0 { "u" } else { "" };
                match first {
                    8 => format!("{sign}char"),
                    16 => format!("{sign}short"),
                    32 => format!("{sign}int"),
                    _ => format!("{sign}long"),
                }
            }
            Op::TypeFloat => match (first, def.operands().len()) {
                (16, 1) => "half".into(),
                (32, 1) => "float".into(),
                (64, 1) => "double".into(),
                _ => format!("fp{first}"),
            },
            Op::TypeVector => format!("v{second}{}", part(0)),
            Op::TypeMatrix => format!("mat{second}{}", part(0)),
            Op::TypeArray => format!("_arr_{}_{}", part(0), part(1)),
            Op::TypeRuntimeArray => format!("_runtimearr_{}", part(0)),
            Op::TypePointer => format!("_ptr_{}_{}", class(), part(1)),
            Op::TypeUntypedPointerKHR => format!("_ptr_{}", class()),
            Op::TypeStruct => format!("_struct_{}", def.result()?.0),
            Op::ConstantTrue => "true".into(),
            Op::ConstantFalse => "false".into(),
            Op::Constant => {
                let ty = def.result_type()?;
                let value = number(def.module, ty, def.operands());
                format!("{}_{}", self.get(ty), value.replace('-', "n"))
            }
            _ => return None,
        })
    }
}

/// GLSL's spelling.
fn built_in(number: u32) -> Option<String> {
    let name = format!("gl_{:?}", BuiltIn::from_u32(number)?);
    Some(name.replace("Id", "ID").replace("Workgroup", "WorkGroup"))
}
