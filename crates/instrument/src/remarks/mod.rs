//! What a module contains, and what checking it will add.
//!
//! This is public for `spv-instrument info` alone, whose JSON is the supported form.

mod cost;
mod diff;
mod entry_points;
mod functions;
mod sites;

use std::fmt;

use serde::Serialize;
use spv_instrument_ir::{Function, Location, Module, SourceMap};
use spv_instrument_report::{Source, printable_line};

use crate::{Error, Options, edit, is_instrumented};

/// What [`remarks`] adds to those on calls, functions and entry points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Detail {
    /// Each place that is checked or skipped.
    pub sites: bool,
    /// The disassembly around each change.
    pub diff: bool,
}

/// Facts about one part of a module. It displays as lines of compiler remarks, and serializes as
/// one object with a `kind`.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
#[doc(hidden)]
pub struct Remark(Kind);

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Kind {
    Call(functions::Call),
    Function(functions::Properties),
    EntryPoint(Box<entry_points::Entry>),
    Site(sites::Site),
    Skipped(sites::Site),
    Diff(diff::Hunk),
    Notice { message: String },
}

/// Describes any SPIR-V module. Where [`instrument`](crate::instrument) would refuse the module, a
/// remark gives the reason in place of the figures that need it.
#[doc(hidden)]
pub fn remarks(words: &[u32], options: &Options, detail: Detail) -> Result<Vec<Remark>, Error> {
    let module = Module::parse(words)?;
    let subject = Subject::new(&module);
    let checked = if is_instrumented(words) {
        Err(Error::AlreadyInstrumented)
    } else {
        edit(&module, options)
    };
    // Without source lines the calls all look alike, and would bury the entry points' tables.
    let (mut kinds, mut last) = (functions::describe(&subject), Vec::new());
    if !subject.sources.has_lines() && !module.entry_points().is_empty() {
        std::mem::swap(&mut kinds, &mut last);
    }
    match checked {
        Ok((mut edited, manifest)) => {
            edited.complete_edits();
            let costs = cost::Costs::new(&module, options, (&edited, &manifest));
            kinds.extend(entry_points::describe(&subject, costs.as_ref().ok()));
            kinds.extend(costs.err().map(|reason| left_out(&reason)));
            kinds.append(&mut last);
            if detail.sites {
                kinds.extend(sites::describe(&subject, &manifest));
            }
            if detail.diff {
                kinds.extend(diff::describe(&subject, &edited, &manifest));
            }
        }
        Err(
            refusal @ (Error::Kernel
            | Error::AlreadyInstrumented
            | Error::Module(_)
            | Error::TooManySites(_)),
        ) => {
            kinds.extend(entry_points::describe(&subject, None));
            kinds.push(left_out(&refusal));
            kinds.append(&mut last);
        }
        Err(error) => return Err(error),
    }
    Ok(kinds.into_iter().map(Remark).collect())
}

fn left_out(reason: &dyn fmt::Display) -> Kind {
    Kind::Notice {
        message: format!("the figures after instrumentation are left out: {reason}"),
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = match &self.0 {
            Kind::Call(call) => vec![call.line()],
            Kind::Function(properties) => properties.lines(),
            Kind::EntryPoint(entry) => entry.lines(),
            Kind::Site(site) | Kind::Skipped(site) => site.lines(),
            Kind::Diff(hunk) => hunk.lines(),
            Kind::Notice { message } => vec![format!("{}: note: {message}", prefix(None))],
        };
        // Names and text come from the module, and must not start lines of their own.
        let lines: Vec<_> = lines.iter().map(|line| printable_line(line)).collect();
        f.write_str(&lines.join("\n"))
    }
}

/// The module, with the user's names for its parts.
struct Subject<'m> {
    module: &'m Module,
    sources: SourceMap,
    /// Each function's scope, at its declaration.
    scopes: Vec<Scope>,
}

impl<'m> Subject<'m> {
    fn new(module: &'m Module) -> Self {
        let mut subject = Self {
            module,
            sources: SourceMap::new(module),
            scopes: Vec::new(),
        };
        let scope = |function| {
            let location = subject.sources.function_location(module, function);
            Scope {
                function: subject.sources.function_name(module, function).into(),
                artificial: subject.sources.is_artificial(module, function),
                source: location.map(|location| subject.source(location, 0)),
            }
        };
        subject.scopes = module.functions().map(scope).collect();
        subject
    }

    fn scope(&self, function: Function) -> &Scope {
        &self.scopes[function.index()]
    }

    fn source(&self, location: Location, column: u32) -> Source {
        Source::new(
            self.sources.file(location.file).name.clone(),
            location.line,
            column,
        )
    }
}

/// The function and the place that a remark is about.
#[derive(Clone, Debug, Serialize)]
struct Scope {
    function: std::sync::Arc<str>,
    artificial: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
}

impl Scope {
    fn at(&self, source: Option<Source>) -> Self {
        Self {
            source,
            ..self.clone()
        }
    }

    /// A remark on the function as a whole, which has column 0.
    fn remark(&self, text: impl fmt::Display) -> String {
        self.line(prefix(self.source.as_ref()), text)
    }

    /// A remark on one instruction. Where the compiler gave no column, it points at the line's start.
    fn instruction_remark(&self, text: impl fmt::Display) -> String {
        let mut source = self.source.clone();
        source
            .iter_mut()
            .for_each(|source| source.column = source.column.or(Some(1)));
        self.line(prefix(source.as_ref()), text)
    }

    fn line(&self, prefix: String, text: impl fmt::Display) -> String {
        format!(
            "{prefix}: remark: in {}function '{}', {text}",
            artificial(self.artificial),
            self.function
        )
    }
}

fn prefix(source: Option<&Source>) -> String {
    source.map_or("<unknown>:0:0".to_owned(), |source| {
        format!(
            "{}:{}:{}",
            source.file,
            source.line,
            source.column.unwrap_or(0)
        )
    })
}

const fn artificial(is_artificial: bool) -> &'static str {
    if is_artificial { "artificial " } else { "" }
}

/// Serializes pairs as an object, in their order.
fn as_object<S: serde::Serializer>(
    pairs: &[(impl Serialize, impl Serialize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}
