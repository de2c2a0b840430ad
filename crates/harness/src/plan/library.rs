//! A scenario's shader modules, each compiled and read once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use spv_instrument_checker::Target;
use spv_instrument_core::{Instrumented, Options, is_instrumented};
use spv_instrument_ir::spirv::Capability;
use spv_instrument_ir::{EntryPoint, Interface, Module, native_words};
use spv_instrument_report::{Checks, Manifest, ModuleHash, Route, Stage};

use crate::error::{Result, Stop, ensure};
use crate::gpu::Needs;
use crate::scenario::{Compilation, ShaderFile};
use crate::{compile, input, stages};

/// The largest manifest that is read.
pub const MAX_MANIFEST_BYTES: usize = 256 << 20;

pub(crate) struct Loaded {
    /// In this machine's byte order.
    pub words: Rc<[u32]>,
    pub module: Rc<Module>,
    /// The manifest of a module that came instrumented.
    pub manifest: Option<Arc<Manifest>>,
}

impl Loaded {
    pub fn new(file: &ShaderFile) -> Result<Self> {
        let words = compile::words(file).map_err(|message| file.place.mistake(message))?;
        let module = Module::parse(&words).map_err(|error| refused(file, error))?;
        if module.has_capability(Capability::Kernel) {
            return Err(refused(file, spv_instrument_core::Error::Kernel));
        }
        let manifest = is_instrumented(&words)
            .then(|| manifest_beside(file, &words))
            .transpose()?;
        Ok(Self {
            words: native_words(&words).into(),
            module: Rc::new(module),
            manifest,
        })
    }

    pub fn entry_points(&self) -> Vec<(Stage, EntryPoint)> {
        self.module
            .entry_points()
            .into_iter()
            .filter_map(|entry| Some((stages::of(entry.model?)?, entry)))
            .collect()
    }

    /// What an entry point needs from a scenario, which leaves out the reserved set.
    pub fn interface(&self, entry: &EntryPoint, constants: &[(u32, u64)]) -> Interface {
        let mut interface = Interface::specialized(&self.module, entry, constants);
        // The address is the checker's to push, and the shader's own constants may be none.
        if self
            .manifest
            .as_ref()
            .is_some_and(|manifest| manifest.route != Route::Set)
        {
            interface.push_constant_bytes = 0;
        }
        interface.resources.retain(|resource| {
            self.manifest
                .as_ref()
                .is_none_or(|manifest| manifest.set != resource.set)
        });
        interface
    }

    fn add_needs(&self, instrumented: Option<&Module>, needs: &mut Needs) {
        let declares = |module: &Module, name: &str| match name.parse() {
            Ok(capability) => module.has_capability(capability),
            Err(_) => module.extension(name).is_some(),
        };
        // Instrumenting replaces aborts, so the device need not have them.
        needs.add_spirv(|name| {
            declares(&self.module, name) && instrumented.is_none_or(|module| declares(module, name))
        });
    }
}

fn refused(file: &ShaderFile, error: impl std::fmt::Display) -> Stop {
    file.place
        .mistake(format!("{}: {error}", file.path.display()))
}

fn manifest_beside(file: &ShaderFile, words: &[u32]) -> Result<Arc<Manifest>> {
    let mut path = file.path.clone().into_os_string();
    path.push(".json");
    let (name, path_name) = (file.path.display(), path.display());
    let bytes = input::read(path.as_ref(), MAX_MANIFEST_BYTES).map_err(|error| {
        file.place.mistake(format!(
            "{name} is instrumented, but its manifest {path_name} cannot be read: {error}"
        ))
    })?;
    let mut manifest = Manifest::from_json(&String::from_utf8_lossy(&bytes))
        .map_err(|error| file.place.mistake(format!("{path_name}: {error}")))?;
    let hash = ModuleHash::of(words);
    ensure!(
        manifest.hash == hash,
        file.place,
        "the manifest {path_name} does not match {name}: it gives the hash {}, and the module has {hash}; instrument it again",
        manifest.hash
    );
    manifest.name = Some(file.name.clone());
    Ok(Arc::new(manifest))
}

pub(crate) fn adds_anything(options: &Options) -> bool {
    options.checks != Checks::NONE || !options.breakpoints.is_empty()
}

/// An entry point with its specialization constants, and the options for it.
type Use = (String, Stage, Vec<(u32, u64)>, Options);

/// Everything that a compiler's output depends on.
type Key = (PathBuf, Vec<String>, Option<Stage>, Compilation);

fn key(file: &ShaderFile) -> Key {
    (
        file.path.clone(),
        file.entries.clone(),
        file.stage,
        file.compilation.clone(),
    )
}

#[derive(Default)]
pub(crate) struct Library {
    loaded: HashMap<Key, Rc<Loaded>>,
    previews: HashMap<(Key, Use), (Arc<Manifest>, Module)>,
}

impl Library {
    pub fn load(&mut self, file: &ShaderFile) -> Result<Rc<Loaded>> {
        if let Some(loaded) = self.loaded.get(&key(file)) {
            return Ok(Rc::clone(loaded));
        }
        let loaded = Rc::new(Loaded::new(file)?);
        self.loaded.insert(key(file), Rc::clone(&loaded));
        Ok(loaded)
    }

    /// What will be checked in an entry point, if anything is asked for or it came with checks.
    /// Adds what its code needs of the device to `needs`.
    pub(super) fn manifest(
        &mut self,
        file: &ShaderFile,
        target: &Target,
        used: Use,
        needs: &mut Needs,
    ) -> Result<Option<Arc<Manifest>>> {
        let loaded = self.load(file)?;
        let key = (key(file), used);
        let (entry, stage, constants, options) = &key.1;
        if loaded.manifest.is_some() || !adds_anything(options) {
            loaded.add_needs(None, needs);
            return Ok(loaded.manifest.clone());
        }
        if !self.previews.contains_key(&key) {
            let preview = target.preview(&loaded.words, options, (entry, *stage), constants);
            let Instrumented {
                words,
                mut manifest,
                ..
            } = preview.map_err(|error| refused(file, error))?;
            let module = Module::parse(&words).map_err(|error| refused(file, error))?;
            manifest.name = Some(file.name.clone());
            self.previews
                .insert(key.clone(), (Arc::new(manifest), module));
        }
        let preview = self.previews.get(&key);
        loaded.add_needs(preview.map(|(_, module)| module), needs);
        Ok(preview.map(|(manifest, _)| Arc::clone(manifest)))
    }
}
