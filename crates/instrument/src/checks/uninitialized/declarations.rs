//! The sites that say where an unset value comes from.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use spv_instrument_ir::{
    Id, Inst,
    spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op},
};
use spv_instrument_report::{Message, Source};

use super::CHECK;
use crate::{
    analysis::{Path, Program, passed},
    emit::Context,
};

/// How many lines are searched for a declaration.
const MAX_LINES: usize = 4096;

/// The origin of what is called `name`. `here` says what happens to it at `inst`.
pub(super) fn origin(context: &mut Context<'_>, inst: Inst, name: String, here: &str) -> Id {
    let label = format!("{name} {here}");
    let mut message = Message::new(CHECK.severity(), name);
    message.label = Some(label.into());
    let site = context.site(CHECK, inst, message);
    context.module.uint(site.0 + 1)
}

pub(super) struct Declarations<'m> {
    program: &'m Program<'m>,
    /// The name and line that debug info gives a variable.
    described: FxHashMap<Id, (String, Option<u32>)>,
    /// The parameter that each variable is passed as, with the call.
    passed_as: FxHashMap<Id, (Id, Inst)>,
    /// The lines of each file whose text the module holds.
    lines: OnceCell<FxHashMap<String, Vec<String>>>,
}

impl<'m> Declarations<'m> {
    pub fn new(program: &'m Program<'m>) -> Self {
        let (input, mut described, mut passed_as) =
            (program.input, FxHashMap::default(), FxHashMap::default());
        for instruction in input.instructions() {
            let (variable, description) =
                match program.sources.debug_op(instruction) {
                    Some(Debug::DebugDeclare) => (instruction.id(3), input.def(instruction.id(2))),
                    Some(Debug::DebugGlobalVariable) => (instruction.id(9), Some(instruction)),
                    _ if instruction.op() == Op::FunctionCall => {
                        passed_as.extend(passed(input, instruction).map(
                            |(parameter, argument)| (argument, (parameter, instruction.inst())),
                        ));
                        continue;
                    }
                    _ => continue,
                };
            if let Some((description, name)) =
                description.and_then(|found| Some((found, input.def(found.id(2))?.string(0))))
            {
                described.insert(
                    variable,
                    (
                        name,
                        input
                            .constant(description.id(5))
                            .and_then(|line| line.try_into().ok()),
                    ),
                );
            }
        }
        Self {
            program,
            described,
            passed_as,
            lines: OnceCell::new(),
        }
    }

    /// The origin of what `variable` holds at first.
    pub fn origin(&self, context: &mut Context<'_>, variable: Id, first_use: Inst) -> Id {
        let input = self.program.input;
        let name_of = |id| {
            self.described
                .get(&id)
                .map(|(name, _)| name.clone())
                .or_else(|| input.name(id))
                .filter(|name| !name.is_empty())
        };
        let name = name_of(variable);
        // glslang passes each argument through a variable of this name.
        if let Some(&(parameter, call)) = self
            .passed_as
            .get(&variable)
            .filter(|_| name.as_deref() == Some("param"))
        {
            let what = name_of(parameter).map_or("an `out` parameter".to_owned(), |name| {
                format!("the `out` parameter `{name}`")
            });
            return origin(context, call, what, "is left unset by this call");
        }
        let Some(name) = name else {
            let what = Path::trace(input, variable).map(|path| path.name(input, None).text);
            return origin(
                context,
                first_use,
                what.unwrap_or_default(),
                "is first used here",
            );
        };
        let near = context.source(first_use);
        let line = self
            .described
            .get(&variable)
            .and_then(|&(_, line)| line)
            .or_else(|| self.search(variable, &name, near.as_ref()?));
        let declared = near
            .zip(line)
            .map(|(near, line)| Source::new(near.file, line, 0));
        let origin = origin(context, first_use, format!("`{name}`"), "is declared here");
        context
            .manifest
            .sites
            .last_mut()
            .into_iter()
            .for_each(|site| site.source.clone_from(&declared));
        origin
    }

    /// Line info does not place variables. The declaration is the nearest line above that has the name after a type.
    fn search(&self, variable: Id, name: &str, first_use: &Source) -> Option<u32> {
        let (input, sources) = (self.program.input, &self.program.sources);
        let lines = self.lines.get_or_init(|| {
            let texts = sources.texts().into_iter();
            texts
                .map(|(file, text)| {
                    (
                        sources.file(file).name.to_string(),
                        text.lines().map(str::to_owned).collect(),
                    )
                })
                .collect()
        });
        let is_global = input.function_of(input.def(variable)?.inst()).is_none();
        let mut above = lines
            .get(&*first_use.file)?
            .iter()
            .zip(1..first_use.line.saturating_add(1))
            .rev()
            .take(MAX_LINES)
            .filter(|(line, _)| declares(line, name));
        if is_global {
            above.next_back()
        } else {
            above.next()
        }
        .map(|(_, number)| number)
    }
}

fn declares(line: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let code = line.split("//").next().unwrap_or_default();
    code.match_indices(name).any(|(start, _)| {
        let (before, after) = (&code[..start], code[start + name.len()..].trim_start());
        // In `vec3 a, b;` the type stands before the first name.
        let statement = before
            .rsplit([';', '{', ')'])
            .next()
            .unwrap_or_default()
            .trim_start();
        let mut words = statement.split_whitespace();
        let has_type = words
            .next()
            .is_some_and(|word| word.chars().all(is_word) && !["return", "else"].contains(&word))
            && words.next().is_none_or(|word| word.starts_with(is_word));
        has_type
            && before.trim_end().ends_with(|c| is_word(c) || c == ',')
            && !before.ends_with(is_word)
            && !statement.contains('(')
            && after.starts_with([';', ',', '[', ':'])
    })
}

#[cfg(test)]
mod tests {
    use super::declares;

    #[test]
    fn a_declaration_is_told_from_a_use() {
        for line in [
            "vec3 sum;",
            "  float a, sum, b;",
            "shared uint sum[4];",
            "layout(location = 0) out vec4 sum;",
            "{ int a = 1, sum; }",
        ] {
            assert!(declares(line, "sum"), "{line}");
        }
        for line in [
            "return sum;",
            "vec3 checksum;",
            "a = sum;",
            "// vec3 sum;",
            "int a = f(b, sum, c);",
            "int a = sum;",
            "vec3 sums;",
        ] {
            assert!(!declares(line, "sum"), "{line}");
        }
    }
}
