//! `spv-instrument IN OUT`: instruments a file, a pipe or a folder.

mod folder;
mod summary;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use spv_instrument_core::{Descriptors, Error, MAX_MODULE_BYTES, Options, instrument, words};
use spv_instrument_layer_api::{UserFile, user_file};
use spv_instrument_report::{Manifest, Pending, Route, Slot};

use crate::files::{self, input_name, is_standard_stream, same_file};
use crate::flags::CheckFlags;
use crate::outputs;
use summary::Summary;

#[derive(clap::Args)]
// clap leaves this group empty beside a flattened one, and `Option<Args>` then never parses.
#[group(id = "instrument", args = ["input"])]
pub struct Args {
    /// A SPIR-V file, a folder to search for .spv files, or `-` for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file or folder to write, which may be IN, or `-` for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// How shaders find their results: a reserved descriptor set, or a pushed device address
    #[arg(long, value_enum, default_value_t = RouteName::Set)]
    route: RouteName,
    /// With --route address: the byte of the push constants at which the address lies [default: 120]
    #[arg(long, value_name = "N")]
    push_offset: Option<u32>,
    /// The descriptor set to reserve [default: the highest free one up to 7]
    #[arg(long, value_name = "N")]
    set: Option<u32>,
    /// The module's row in the draw block, where a pipeline has several modules of one stage
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=i64::from(Slot::MAX.0)))]
    slot: Option<u16>,
    /// Instrument only the entry points of this name
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Keep early depth tests; only for pipelines without alpha-to-coverage or a depth feedback loop
    #[arg(long)]
    early_tests: bool,
    /// Where to write the manifest [default: OUT.json]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// With --route address: instrument as the layer would for a plain pipeline, to inspect the code
    #[arg(long, hide = true)]
    as_layer: bool,
    #[command(flatten)]
    checks: CheckFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum RouteName {
    Set,
    Address,
}

impl Args {
    fn route(&self) -> Result<Route> {
        if self.route == RouteName::Set {
            ensure!(
                self.push_offset.is_none(),
                "--push-offset needs --route address"
            );
            return Ok(Route::Set);
        }
        ensure!(
            self.set.is_none(),
            "--route address reserves no set, so it takes no --set"
        );
        let push_offset = self.push_offset.unwrap_or(Route::DEFAULT_PUSH_OFFSET);
        ensure!(
            push_offset.is_multiple_of(8) && push_offset <= Route::MAX_PUSH_OFFSET,
            Error::PushOffset(push_offset)
        );
        Ok(Route::Address { push_offset })
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut options = args.checks.options();
    options.route = args.route()?;
    options.set = args.set;
    options.slot = args.slot.map(Slot);
    options.entry = args.entry;
    options.early_tests = args.early_tests;
    ensure!(
        !args.as_layer || options.route != Route::Set,
        "--as-layer needs --route address"
    );
    options.descriptors = args.as_layer.then(Descriptors::default);

    if !is_standard_stream(&args.input) && args.input.is_dir() {
        ensure!(
            args.manifest.is_none(),
            "{}: --manifest names one file, but each module of a folder gets its own",
            args.input.display()
        );
        return folder::run(&args.input, &args.output, &options);
    }
    let job = Job::single(args.input, args.output, args.manifest)?;
    let manifest = job.run(&options, |manifest| {
        let mut pending = Pending::new(&options.breakpoints);
        pending.resolve(manifest);
        ensure!(pending.is_empty(), "{}: {pending}", input_name(&job.input));
        Ok(())
    })?;
    Summary::print_single(&job, &manifest, options.checks)?;
    Ok(ExitCode::SUCCESS)
}

/// The files of one module.
struct Job {
    input: PathBuf,
    output: PathBuf,
    manifest: Option<PathBuf>,
}

impl Job {
    /// A job whose manifest goes beside `output`.
    fn new(input: PathBuf, output: PathBuf) -> Self {
        let mut manifest = OsString::from(&output);
        manifest.push(".json");
        Self {
            input,
            output,
            manifest: Some(manifest.into()),
        }
    }

    /// The job of a command line whose IN is not a folder.
    fn single(input: PathBuf, mut output: PathBuf, manifest: Option<PathBuf>) -> Result<Self> {
        if is_standard_stream(&output) {
            ensure!(
                !io::stdout().is_terminal(),
                "SPIR-V is binary: redirect it, or name a file as OUT"
            );
        } else if output.is_dir() || output.to_string_lossy().ends_with(path::is_separator) {
            ensure!(
                !is_standard_stream(&input),
                "{}: OUT must be a file, since IN has no name",
                output.display()
            );
            files::create_folder(&output)?;
            output.extend(input.file_name());
        }
        if let Some(manifest) = &manifest {
            let is_input = !is_standard_stream(&input) && same_file(manifest, &input);
            ensure!(
                !is_input && !same_file(manifest, &output),
                "{}: the manifest needs a file of its own",
                manifest.display()
            );
        }
        // OUT may replace a module, IN included, but no other file of the user's.
        let is_module = user_file(&output) == Some(UserFile::Module);
        let out = (
            "OUT",
            Some(output.as_path()).filter(|_| !is_module && !same_file(&input, &output)),
        );
        outputs::check(&[out, ("--manifest", manifest.as_deref())], [])?;
        Ok(if manifest.is_some() || files::is_stream(&output) {
            Self {
                input,
                output,
                manifest,
            }
        } else {
            Self::new(input, output)
        })
    }

    /// Nothing is written unless `accept` takes the manifest.
    fn run(
        &self,
        options: &Options,
        accept: impl FnOnce(&Manifest) -> Result<()>,
    ) -> Result<Manifest> {
        let input = files::load(&self.input, MAX_MODULE_BYTES, |bytes| Ok(words(&bytes)?))?;
        let mut options = options.clone();
        options.descriptors = options
            .descriptors
            .and_then(|_| Descriptors::assumed(&input));
        if let Some(descriptors) = &options.descriptors {
            options.valid_buffers = descriptors
                .bindings
                .iter()
                .map(|&(binding, _)| binding)
                .collect();
            (options.specialization, options.early_tests) = (Some(Vec::new()), true);
        }
        let instrumented = instrument(&input, &options).with_context(|| input_name(&self.input))?;
        accept(&instrumented.manifest)?;
        let module: &[u8] = bytemuck::cast_slice(&instrumented.words);

        let mut manifest = instrumented.manifest;
        manifest.name = ([&self.output, &self.input].into_iter())
            .find(|path| !is_standard_stream(path))
            .and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        // The module comes last, so that IN is replaced only once nothing else can fail.
        match &self.manifest {
            Some(path) => files::write_all(&[
                (path, manifest.to_json().as_bytes()),
                (&self.output, module),
            ]),
            None => files::write_all(&[(&self.output, module)]),
        }?;
        Ok(manifest)
    }
}
