//! `descriptor`: use of a descriptor that is unwritten, destroyed, outside its heap or unfit for the
//! access. The host keeps the traits of each descriptor where shaders can read them, and an access
//! tests for those that it needs. The host then says why they were missing.

mod entries;
mod heaps;
mod needs;
mod queries;
mod words;

use entries::{Entries, Entry, Key};
use needs::{Operation, Shape};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spv_instrument_ir::{
    Id, Inst, Module,
    spirv::{Op, StorageClass},
};
use spv_instrument_report::{
    Check, Message,
    descriptor::{Traits, UNUSABLE},
};
pub(super) use words::{DescriptorWords, Located};

use crate::{
    Descriptors,
    analysis::{Access, ElementName, Path},
    emit::{At, Companions, Context, Remedy},
    record::Report,
};

const CHECK: Check = Check::Descriptor;
const UNTRACED: &str = "the descriptor is selected, stored, returned or passed in an array, and cannot be traced to its binding";

/// The path to a descriptor, or else the value from which a handle comes.
pub(super) type Source = Result<Path, Id>;

/// A descriptor that an instruction uses.
struct Used<'s> {
    source: &'s Source,
    shape: Shape,
    entry: Entry,
    key: Key,
}

pub(super) struct Tracker<'m> {
    entries: Entries<'m>,
    /// The parameters for which callers hand over an [`Entry`]. A blank one passes every test.
    parameters: FxHashSet<Id>,
    companions: Companions,
    /// The latest place at which some traits of a descriptor were tested, with the outcome.
    tested: FxHashMap<(Key, Traits), (Inst, Id)>,
    queries: queries::Queries,
}

impl<'m> Tracker<'m> {
    pub fn new(context: &mut Context<'m>, descriptors: &'m Descriptors) -> Self {
        let (input, functions) = (context.input, context.program.functions.iter());
        let parameters = functions
            .flat_map(|&function| input.parameters(function))
            .filter(|&parameter| entries::stands_for_descriptor(context, input.type_of(parameter)))
            .collect();
        Self {
            entries: Entries::new(descriptors),
            parameters,
            companions: Companions::new(CHECK, "descriptor", context.module.uint(u32::MAX)),
            tested: FxHashMap::default(),
            queries: queries::Queries::default(),
        }
    }

    /// Tells the callee about the descriptor that `call` passes as `parameter`, if it passes one.
    pub fn pass(
        &mut self,
        context: &mut Context<'_>,
        call: Inst,
        parameter: Id,
        source: Option<&Source>,
    ) {
        if !self.parameters.contains(&parameter) {
            return;
        }
        let entry = source
            .and_then(|source| self.used(context, call, source))
            .map(|used| used.entry);
        let (entry, mut at) = (
            entry.unwrap_or_else(|| Entry::unknown(context)),
            context.before(call),
        );
        self.companions
            .hand_over(&mut at, parameter, &entry.words());
    }

    /// Checks the descriptors behind one operand of `inst`: a resource, and perhaps its sampler.
    pub fn check(
        &mut self,
        context: &mut Context<'_>,
        inst: Inst,
        sources: &[Source],
        access: Option<&Access<'_>>,
    ) {
        if !context.is_on(CHECK) {
            return;
        }
        let input = context.input;
        let operation = Operation::of(input.get(inst), access);
        let all: SmallVec<[_; 2]> = sources
            .iter()
            .filter_map(|source| self.used(context, inst, source))
            .collect();
        let (sampler, mut at) = (
            all.iter().rfind(|used| used.shape.has_sampler()),
            context.before(inst),
        );
        let phrase = access.map_or("use of", |access| access.kind.phrase());
        for used in &all {
            let filter = sampler.filter(|_| operation.filters && used.shape != Shape::Sampler);
            self.require(
                &mut at,
                (inst, phrase),
                used,
                operation.needs(input, used.shape),
                filter,
            );
        }
        if let Some((sampler, comparison)) = sampler.zip(operation.comparison()) {
            self.warn_of_comparison(&mut at, inst, sampler, comparison);
        }
        self.queries.note(&mut at, inst);
    }

    /// Call it once every instruction is checked.
    pub fn finish(&self, context: &mut Context<'_>) {
        self.queries.guard(context);
    }

    /// The bytes of the uniform buffer that `path` leads into, where the host knows them.
    pub fn uniform_range(
        &mut self,
        context: &mut Context<'_>,
        inst: Inst,
        path: &Path,
    ) -> Option<Id> {
        let range = self
            .entry(context, inst, path, Shape::UniformBuffer)
            .ok()??
            .detail;
        (context.module.constant(range) != Some(u32::MAX.into())).then_some(range)
    }

    /// Adds to `report` which descriptor `root` is, if that is a parameter.
    pub fn locate_parameter(&mut self, at: &mut At<'_, '_>, root: Id, report: Report) -> Report {
        match self.parameter(at, root) {
            Some(entry) => locate(report, entry).value("descriptor", entry.element),
            None => report,
        }
    }

    fn require(
        &mut self,
        at: &mut At<'_, '_>,
        (inst, phrase): (Inst, &str),
        used: &Used<'_>,
        needs: Traits,
        filter: Option<&Used<'_>>,
    ) {
        let keys = used
            .key
            .iter()
            .chain(filter.iter().flat_map(|sampler| &sampler.key));
        let key = (keys.copied().collect(), needs);
        if let Some(valid) = self.earlier(at, &key, inst) {
            at.proven(CHECK);
            return at.guard(inst, valid, Remedy::Skip);
        }
        let (mut wanted, lacking) = (at.uint(needs.0), at.number(Op::Not, &[used.entry.traits]));
        if let Some(sampler) = filter {
            // A sampler that is not valid is reported for itself.
            let (is_valid, for_filters) = (
                has(at, sampler.entry, Traits::SAMPLER),
                at.number(Op::Not, &[sampler.entry.detail]),
            );
            let with_filters = at.number(Op::BitwiseOr, &[wanted, for_filters]);
            wanted = at.select(is_valid, with_filters, wanted);
        }
        let missing = at.number(Op::BitwiseAnd, &[wanted, lacking]);
        let valid = at.is_zero(missing);
        let mut report = self
            .report(at, inst, used, |name| {
                format!("{phrase} {name}, but {UNUSABLE}")
            })
            .constant("needs", needs.0);
        // A buffer in a table can lack only one thing, so its sites need keep no value.
        let is_plain = matches!(used.shape, Shape::UniformBuffer | Shape::StorageBuffer)
            && at.module.constant(used.entry.offset).is_some();
        if !is_plain {
            report = report.value("missing", missing);
        }
        at.protect(
            valid,
            Remedy::Skip,
            report.value("offset", used.entry.offset),
        );
        self.tested.insert(key, (inst, valid));
    }

    /// Vulkan does not forbid this, but leaves the texel undefined.
    fn warn_of_comparison(
        &mut self,
        at: &mut At<'_, '_>,
        inst: Inst,
        sampler: &Used<'_>,
        comparison: Traits,
    ) {
        let key = (sampler.key.clone(), comparison);
        if self.entries.are_opaque() || self.earlier(at, &key, inst).is_some() {
            return;
        }
        let (fits, is_reached) = (has(at, sampler.entry, comparison), at.valid_so_far(inst));
        let is_dropped = at.not(is_reached);
        let valid = at.or(fits, is_dropped);
        let report = self.report(at, inst, sampler, |name| match comparison {
            Traits::COMPARES => {
                format!("depth comparison with {name}, but its sampler lacks compareEnable")
            }
            _ => {
                format!("sampling with {name} compares no depth, but its sampler has compareEnable")
            }
        });
        at.require(valid, report.note("the result is undefined").warning());
        self.tested.insert(key, (inst, valid));
    }

    /// The outcome of the same test, if that has always been made before. An invocation reports only
    /// its first failure, so the outcome is all that a guard needs.
    fn earlier(&self, context: &Context<'_>, key: &(Key, Traits), inst: Inst) -> Option<Id> {
        let &(place, valid) = self.tested.get(key).filter(|_| !context.options.eager)?;
        context
            .program
            .ranges
            .precedes(place, inst)
            .then_some(valid)
    }

    fn report(
        &self,
        at: &mut At<'_, '_>,
        inst: Inst,
        used: &Used<'_>,
        text: impl Fn(&str) -> String,
    ) -> Report {
        let (root, name) = match used.source {
            Ok(path) => (path.root, path.name(at.input, path.descriptor().map(|_| 0))),
            &Err(value) => (value, name_of_value(at.input, value)),
        };
        let report = Report::new(CHECK, inst, text(&name.text)).element(&name);
        match self.parameters.contains(&root) {
            true => locate(report, used.entry).value("index", used.entry.element),
            false => report,
        }
    }

    /// `None` if `source` is no tracked descriptor, or after listing it as skipped.
    fn used<'s>(
        &mut self,
        context: &mut Context<'_>,
        inst: Inst,
        source: &'s Source,
    ) -> Option<Used<'s>> {
        let input = context.input;
        let (shape, found, key) = match source {
            Ok(path) => {
                let shape = shape(input, path)?;
                (
                    shape,
                    self.entry(context, inst, path, shape),
                    entries::key(context, path, inst),
                )
            }
            &Err(value) => {
                let is_computed = matches!(
                    input.def(value)?.op(),
                    Op::Phi | Op::Select | Op::FunctionCall | Op::CompositeExtract
                );
                let found = if is_computed {
                    Err(UNTRACED)
                } else {
                    Ok(self.parameter(&mut context.before(inst), value))
                };
                (
                    Shape::of_handle(input, input.type_of(value))?,
                    found,
                    Key::from_slice(&[value.0]),
                )
            }
        };
        if let Err(reason) = found
            && context.is_on(CHECK)
        {
            context.skip(CHECK, inst, reason);
        }
        Some(Used {
            source,
            shape,
            entry: found.ok()??,
            key,
        })
    }

    fn entry(
        &mut self,
        context: &mut Context<'_>,
        inst: Inst,
        path: &Path,
        shape: Shape,
    ) -> Result<Option<Entry>, &'static str> {
        match self.parameter(&mut context.before(inst), path.root) {
            Some(entry) => Ok(Some(entry)),
            None => self.entries.of(context, inst, path, shape),
        }
    }

    fn parameter(&mut self, at: &mut At<'_, '_>, parameter: Id) -> Option<Entry> {
        let words = self
            .companions
            .take_over(at, *self.parameters.get(&parameter)?, Entry::WORDS);
        Some(Entry::from_words(words[..].try_into().ok()?))
    }
}

/// What `path` takes its descriptor for, if it leads to one.
fn shape(module: &Module, path: &Path) -> Option<Shape> {
    match path.class {
        StorageClass::Uniform | StorageClass::StorageBuffer => {
            Shape::of_buffer(module, path.class, path.block(module))
        }
        _ => Shape::of_handle(module, path.target.ty),
    }
}

fn has(at: &mut At<'_, '_>, entry: Entry, wanted: Traits) -> Id {
    let wanted = at.uint(wanted.0);
    let found = at.number(Op::BitwiseAnd, &[entry.traits, wanted]);
    at.test(Op::IEqual, &[found, wanted])
}

fn locate(report: Report, entry: Entry) -> Report {
    report
        .value("set", entry.set)
        .value("binding", entry.binding)
}

fn name_of_value(module: &Module, value: Id) -> ElementName {
    let text = module
        .name(value)
        .map_or("a function's argument".to_owned(), |name| {
            Message::literal(&name).into_owned()
        });
    ElementName {
        text,
        ..ElementName::default()
    }
}
