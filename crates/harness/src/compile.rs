//! Turns a shader file, source or binary, into SPIR-V.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use spv_instrument_core::MAX_MODULE_BYTES;
use spv_instrument_report::Stage;

use crate::scenario::{Compilation, DebugInfo, ShaderFile};
use crate::stages::{self, STAGES, StageNames};

/// The module's words as a file would hold them, or a message that names the file.
pub(crate) fn words(file: &ShaderFile) -> Result<Vec<u32>, String> {
    let name = file.path.display();
    let metadata =
        fs::metadata(&file.path).map_err(|error| format!("cannot read {name}: {error}"))?;
    if !metadata.is_file() || metadata.len() > MAX_MODULE_BYTES as u64 {
        return Err(format!(
            "{name} is not a file of up to {} MiB",
            MAX_MODULE_BYTES >> 20
        ));
    }
    let extension = lower_extension(&file.path);
    let bytes = match extension.as_str() {
        "wgsl" => return wgsl(file),
        "slang" => run(file, &[slangc])?,
        "hlsl" => run(file, &[dxc, slangc, glslang_hlsl])?,
        "spvasm" => run(file, &[assembler])?,
        _ if extension == "glsl" || stage_of_extension(&extension).is_some() => {
            run(file, &[glslang])?
        }
        _ => fs::read(&file.path).map_err(|error| format!("cannot read {name}: {error}"))?,
    };
    spv_instrument_core::words(&bytes).map_err(|error| format!("{name}: {error}"))
}

fn lower_extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

fn stage_of_extension(extension: &str) -> Option<StageNames> {
    STAGES.into_iter().find(|names| names.glslang == extension)
}

/// The stage that the scenario gives, or that of `x.vert` or `x.vert.glsl`.
fn stage(file: &ShaderFile) -> Option<StageNames> {
    let extensions = [
        lower_extension(&file.path),
        lower_extension(&file.path.with_extension("")),
    ];
    file.stage.map(stages::names).or_else(|| {
        extensions
            .iter()
            .find_map(|extension| stage_of_extension(extension))
    })
}

/// Runs the first of `compilers` that is installed.
fn run(file: &ShaderFile, compilers: &[fn(&ShaderFile) -> Command]) -> Result<Vec<u8>, String> {
    let name = file.path.display();
    let folder =
        tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let output = folder.path().join("out.spv");
    let mut missing = Vec::new();
    for mut command in compilers.iter().map(|compiler| compiler(file)) {
        let program = command.get_program().to_string_lossy().into_owned();
        let flag = if program == "dxc" { "-Fo" } else { "-o" };
        match command.arg(flag).arg(&output).stdin(Stdio::null()).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => missing.push(program),
            Err(error) => return Err(format!("cannot start {program}: {error}")),
            Ok(ended) => {
                let printed =
                    String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
                let compiled = fs::read(&output).ok().filter(|_| ended.status.success());
                return compiled.ok_or_else(|| {
                    format!("{program} cannot compile {name}:\n{}", printed.trim_end())
                });
            }
        }
    }
    Err(format!(
        "compiling {name} needs {} on PATH; the Vulkan SDK has it",
        missing.join(" or ")
    ))
}

/// A name that starts with `-` must not pass for an option.
fn source_argument(path: &Path) -> OsString {
    let is_like_option = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    Path::new(if is_like_option { "." } else { "" })
        .join(path)
        .into()
}

fn preprocessor_arguments(options: &Compilation) -> impl Iterator<Item = OsString> {
    let defines = options
        .defines
        .iter()
        .map(|(name, value)| format!("-D{name}={value}").into());
    defines.chain(
        options
            .include
            .iter()
            .map(|folder| OsString::from_iter(["-I".as_ref(), folder.join(".").as_os_str()])),
    )
}

fn entry(file: &ShaderFile) -> &str {
    file.entries.first().map_or("main", String::as_str)
}

fn glslang(file: &ShaderFile) -> Command {
    let options = &file.compilation;
    // Every release has this name; `glslang` came only with version 13.
    let mut command = Command::new("glslangValidator");
    command
        .args(["-V", "--target-env", &format!("vulkan1.{}", options.vulkan)])
        .args(preprocessor_arguments(options));
    command.args(match options.debug_info {
        DebugInfo::None => None,
        DebugInfo::Lines => Some("-g"),
        DebugInfo::Full => Some("-gVS"),
    });
    command
        .args(
            stage(file)
                .into_iter()
                .flat_map(|stage| ["-S", stage.glslang]),
        )
        .arg(source_argument(&file.path));
    command
}

fn glslang_hlsl(file: &ShaderFile) -> Command {
    let mut command = glslang(file);
    command.args(["-D", "-e", entry(file)]);
    command
}

fn dxc(file: &ShaderFile) -> Command {
    let options = &file.compilation;
    let mut command = Command::new("dxc");
    // Optimising would move the lines.
    command.args([
        "-spirv",
        "-O0",
        &format!("-fspv-target-env=vulkan1.{}", options.vulkan),
    ]);
    command.args(match options.debug_info {
        DebugInfo::None => None,
        DebugInfo::Lines => Some("-Zi"),
        DebugInfo::Full => Some("-fspv-debug=vulkan-with-source"),
    });
    // A library has the functions with a `[shader]` attribute, and is the only form for ray tracing.
    match stage(file).and_then(|stage| dxc_profile(stage.stage)) {
        Some(profile) => command.args(["-T", &format!("{profile}_6_6"), "-E", entry(file)]),
        None => command.args(["-T", "lib_6_6"]),
    };
    command
        .args(preprocessor_arguments(options))
        .arg(source_argument(&file.path));
    command
}

const fn dxc_profile(stage: Stage) -> Option<&'static str> {
    Some(match stage {
        Stage::Vertex => "vs",
        Stage::TessellationControl => "hs",
        Stage::TessellationEvaluation => "ds",
        Stage::Geometry => "gs",
        Stage::Fragment => "ps",
        Stage::Compute => "cs",
        Stage::Task => "as",
        Stage::Mesh => "ms",
        _ => return None,
    })
}

fn slangc(file: &ShaderFile) -> Command {
    let options = &file.compilation;
    let mut command = Command::new("slangc");
    // Slang writes no SPIR-V older than 1.3, and optimising would move the lines.
    command.args([
        "-target",
        "spirv",
        "-profile",
        &format!("spirv_1_{}", options.spirv().max(3)),
    ]);
    command
        .args(["-O0", "-fvk-use-entrypoint-name"])
        .args(preprocessor_arguments(options));
    command
        .arg(if options.debug_info == DebugInfo::None {
            "-g0"
        } else {
            "-g2"
        })
        .arg(source_argument(&file.path));
    // Without a stage, slangc finds the functions that have a `[shader]` attribute.
    if let Some(stage) = stage(file) {
        command.args(["-entry", entry(file), "-stage", stage.slang]);
    }
    command
}

fn assembler(file: &ShaderFile) -> Command {
    let mut command = Command::new("spirv-as");
    command
        .args([
            "--preserve-numeric-ids",
            "--target-env",
            &format!("vulkan1.{}", file.compilation.vulkan),
        ])
        .arg(source_argument(&file.path));
    command
}

fn wgsl(file: &ShaderFile) -> Result<Vec<u32>, String> {
    let name = file.path.to_string_lossy();
    let text =
        fs::read_to_string(&file.path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let text = text.trim_start_matches('\u{feff}');
    let refused = |printed: String| format!("naga cannot compile {name}:\n{}", printed.trim_end());
    let module = naga::front::wgsl::parse_str(text)
        .map_err(|error| refused(error.emit_to_string_with_path(text, &name)))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| refused(error.emit_to_string_with_path(text, &name)))?;
    let overrides = Default::default();
    let (module, info) =
        naga::back::pipeline_constants::process_overrides(&module, &info, None, &overrides)
            .map_err(|error| refused(error.to_string()))?;
    let source = spv::DebugInfo {
        source_code: text,
        file_name: &name,
        // Debian 12's validation layer refuses a module that names WGSL.
        language: spv::SourceLanguage::Unknown,
    };
    // naga's own guards would hide the faults that the checks look for.
    let options = spv::Options {
        lang_version: (1, file.compilation.spirv()),
        flags: spv::WriterFlags::DEBUG
            | spv::WriterFlags::LABEL_VARYINGS
            | spv::WriterFlags::ADJUST_COORDINATE_SPACE,
        debug_info: (file.compilation.debug_info != DebugInfo::None).then_some(source),
        emit_int_div_checks: false,
        force_loop_bounding: false,
        ..spv::Options::default()
    };
    spv::write_vec(&module, &info, &options, None).map_err(|error| refused(error.to_string()))
}
