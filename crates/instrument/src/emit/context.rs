//! The module being edited, and the manifest that grows with it.

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use spv_instrument_ir::{self as ir, Function, Id, Inst, Linker, Module, spirv::StorageClass};
use spv_instrument_report::{
    Check, Input, Instruction, Manifest, Message, Route, Site, SiteId, Skipped, Source, SourceFile,
};

use super::{
    pending::{Entries, Guards, Reach, Writers},
    tensor_layouts::Mirrors,
};
use crate::{Error, Options, analysis::Program};

/// The most sites and skipped places of one module. Each takes about a kilobyte while it is edited.
const MAX_SITES: usize = 500_000;

/// The helpers of shaders/set_route.wgsl, which each have a namesake for the address route.
const ROUTE_HELPERS: [&str; 10] = [
    "quad",
    "area_extent",
    "results_memory",
    "printf_memory",
    "load_word",
    "store_word",
    "add_to_word",
    "or_into_word",
    "has_address_table",
    "next_buffer",
];

static HELPERS: LazyLock<Result<Module, ir::Error>> =
    LazyLock::new(|| Module::parse(&ir::words(spv_instrument_helpers::HELPERS)?));

pub(crate) struct Context<'m> {
    pub program: &'m Program<'m>,
    /// The module as it was read. Checks match and analyse this one; its handles and ids hold in both.
    pub input: &'m Module,
    pub options: &'m Options,
    pub module: Module,
    pub manifest: Manifest,
    pub entries: Entries,
    pub(super) guards: Guards,
    pub(super) tensors: Option<Mirrors>,
    pub writers: Writers,
    /// The conditions that hold at the input's instructions while nothing fails.
    pub expected: Vec<(Inst, Id)>,
    /// What is enough for some of those to hold.
    pub reaches: FxHashMap<Id, Reach>,
    /// The added variables that only a prologue writes, and helpers whose arguments decide their result.
    pub settled: FxHashSet<Id>,
    /// Which of the input's functions now use the draw block or what entry points set up for it.
    pub(super) touched: Vec<bool>,
    /// The private variable that says whether a barrier was skipped, after which workgroup memory means little.
    pub missed_barrier: Option<Id>,
    /// The workgroup memory that has been added.
    pub(super) workgroup_bytes: u32,
    pub(super) linker: Linker<'static>,
    link_error: Option<ir::Error>,
    messages: FxHashMap<Message, u32>,
    function_names: FxHashMap<Function, (Arc<str>, Option<u32>)>,
}

impl<'m> Context<'m> {
    pub fn new(program: &'m Program<'m>) -> Result<Self, Error> {
        let mut linker = Linker::new(HELPERS.as_ref().map_err(Clone::clone)?, program.set);
        let mut manifest = Manifest::new(program.set);
        manifest.route = program.options.route;
        if manifest.route != Route::Set {
            for name in ROUTE_HELPERS {
                linker.substitute(name, &format!("{name}_by_address"))?;
            }
        }
        Ok(Self {
            program,
            input: program.input,
            options: program.options,
            module: program.input.copy_for_editing(),
            manifest,
            entries: Entries::default(),
            guards: Guards::default(),
            tensors: None,
            writers: Writers::default(),
            expected: Vec::new(),
            reaches: FxHashMap::default(),
            settled: FxHashSet::default(),
            touched: vec![false; program.input.functions().len()],
            missed_barrier: None,
            workgroup_bytes: 0,
            linker,
            link_error: None,
            messages: FxHashMap::default(),
            function_names: FxHashMap::default(),
        })
    }

    /// Call it once the guards, the exits and the entry points are written.
    pub fn finish(mut self) -> Result<(Module, Manifest), Error> {
        if let Some(error) = self.link_error {
            return Err(error.into());
        }
        let mut messages: Vec<_> = self.messages.into_iter().collect();
        messages.sort_unstable_by_key(|(_, index)| *index);
        self.manifest.messages = messages.into_iter().map(|(message, _)| message).collect();
        if !self.manifest.entry_points.is_empty() {
            let sources = &self.program.sources;
            let file = |(file, text)| SourceFile::new(sources.file(file).name.clone(), text);
            self.manifest.sources = sources.texts().into_iter().map(file).collect();
        }
        Ok((self.module, self.manifest))
    }

    /// Fails once there are too many sites. The check that was running may have stopped halfway.
    pub fn within_limit(&self) -> Result<(), Error> {
        match self.program.abandoned.get() {
            true => Err(Error::TooManySites(MAX_SITES)),
            false => Ok(()),
        }
    }

    pub(super) fn count_places(&self) {
        // Accesses through one pointer can share a site, but each has its own guard.
        let checked = self.manifest.sites.len().max(self.guards.count());
        let places = checked + self.manifest.skipped.len();
        self.program.abandoned.set(places > MAX_SITES);
    }

    pub fn is_on(&self, check: Check) -> bool {
        self.options.checks.contains(check)
    }

    /// Counts a place that needs no check.
    pub fn proven(&mut self, check: Check) {
        *self.manifest.proven.entry(check).or_default() += 1;
    }

    /// Lists a place that cannot be checked.
    pub fn skip(&mut self, check: Check, inst: Inst, reason: impl Into<String>) {
        let mut skipped = Skipped::new(check, self.describe(inst), reason.into());
        skipped.source = self.source(inst);
        self.manifest.skipped.push(skipped);
        self.count_places();
    }

    /// Numbers a site at the input's `inst`, for checks whose helper writes the record itself.
    pub fn site(&mut self, check: Check, inst: Inst, message: Message) -> SiteId {
        let next = self.messages.len() as u32;
        let message = *self.messages.entry(message).or_insert(next);
        let function = self.input.function_of(inst);
        let (name, id) = function
            .map(|function| self.function_name(function))
            .unwrap_or_default();
        let mut site = Site::new(check, name, self.describe(inst), message);
        (site.function_id, site.source) = (id, self.source(inst));
        self.manifest.sites.push(site);
        self.count_places();
        SiteId(self.manifest.sites.len() as u32 - 1)
    }

    pub fn source(&self, inst: Inst) -> Option<Source> {
        let sources = &self.program.sources;
        let location = sources.nearest(self.input, inst)?;
        Some(Source::new(
            sources.file(location.file).name.clone(),
            location.line,
            location.column,
        ))
    }

    /// The function's name, with its id where that name is only its entry point's.
    fn function_name(&mut self, function: Function) -> (Arc<str>, Option<u32>) {
        let (input, sources) = (self.input, &self.program.sources);
        let name = || {
            let name = sources.function_name(input, function);
            let is_borrowed =
                sources.declared_name(input, function).is_none() && !name.starts_with('%');
            (
                name.into(),
                is_borrowed.then(|| input.function_id(function).0),
            )
        };
        self.function_names
            .entry(function)
            .or_insert_with(name)
            .clone()
    }

    /// The number under which the host gives `input` to the helper `input`.
    pub fn host_input(&mut self, input: Input) -> u32 {
        let inputs = &mut self.manifest.inputs;
        inputs
            .iter()
            .position(|&known| known == input)
            .unwrap_or_else(|| {
                inputs.push(input);
                inputs.len() - 1
            }) as u32
    }

    /// Lists a device feature that the added code needs.
    pub fn require_feature(&mut self, feature: &str) {
        if !self.manifest.requires.iter().any(|known| known == feature) {
            self.manifest.requires.push(feature.to_owned());
        }
    }

    /// A function or variable of shaders/, which is linked at its first use.
    pub fn helper(&mut self, name: &str) -> Id {
        self.linker
            .link(&mut self.module, name)
            .unwrap_or_else(|error| {
                self.link_error.get_or_insert(error);
                Id::default()
            })
    }

    /// A new variable of each invocation's own, which starts as the constant `initial`.
    pub fn private_variable(&mut self, name: &str, initial: Id) -> Id {
        let variable = self.module.add_variable(
            StorageClass::Private,
            self.module.type_of(initial),
            Some(initial),
        );
        self.module
            .set_name(variable, &format!("{}{name}", Linker::PREFIX));
        variable
    }

    /// Removes the imports that start with `prefix` if nothing uses them any more, and the
    /// extensions that only served them.
    pub fn drop_unused_imports(&mut self, prefix: &str) {
        let module = &mut self.module;
        let mut unused = module.imports(prefix);
        for (set, _) in module.instructions().filter_map(|inst| inst.extended()) {
            unused.retain(|&import| import != set);
        }
        for import in unused
            .iter()
            .filter_map(|&import| Some(self.input.def(import)?.inst()))
        {
            module.remove(import);
        }
        // glslang 12 also declares the set as an extension, which no driver knows.
        let stray = module.extension(prefix);
        let needed = !module.imports("NonSemantic.").is_empty();
        let non_semantic = module
            .extension("SPV_KHR_non_semantic_info")
            .filter(|_| !needed);
        stray
            .into_iter()
            .chain(non_semantic)
            .for_each(|extension| module.remove(extension));
    }

    fn describe(&self, inst: Inst) -> Instruction {
        Instruction::new(inst.number(), self.input.get(inst).name())
    }
}
