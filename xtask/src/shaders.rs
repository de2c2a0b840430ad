//! Compiles the WGSL helper library in `shaders/`, and the shaders of `selftest`, to the committed SPIR-V.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use naga::back::spv::{self, WriterFlags, ZeroInitializeWorkgroupMemoryMode};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use spv_instrument_ir::{Instruction, Module, spirv::Op};

use tempfile::TempDir;

use crate::setup::{self, Stack};
use crate::{process, workspace};

const OUTPUT: &str = "offline-spirv/helpers.spv";
const SELFTEST: &str = "crates/cli/selftest";

/// Compile the helpers and selftest's shaders to their committed SPIR-V
#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if the committed file is out of date
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut source = String::new();
    let dir = workspace::root().join("shaders");
    for file in workspace::find_files(&dir, |name| name.ends_with(".wgsl"))? {
        source += &fs::read_to_string(&file).with_context(|| file.display().to_string())?;
    }
    let bytes: Vec<u8> = compile(&source)?
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .collect();
    workspace::update_generated(OUTPUT, &bytes, "shaders", args.check)?;
    compile_selftest(args.check)
}

/// Another release of glslang gives other bytes, so this takes the pinned one.
fn compile_selftest(check: bool) -> Result<()> {
    let (mut stack, scratch) = (Stack::default(), TempDir::new()?);
    stack.add(&setup::current_stack()?);
    let (dir, output) = (
        workspace::root().join(SELFTEST),
        scratch.path().join("module.spv"),
    );
    let is_shader = |name: &str| {
        ![".glsl", ".toml", ".spv"]
            .iter()
            .any(|other| name.ends_with(other))
    };
    for file in workspace::find_files(&dir, is_shader)? {
        let name = file.strip_prefix(&dir)?;
        let is_new_stage = name.extension().is_some_and(|stage| {
            !["comp", "vert", "frag", "tesc", "tese", "geom"]
                .iter()
                .any(|old| stage == *old)
        });
        let mut glslang = stack.command("glslangValidator")?;
        glslang.current_dir(&dir).args([
            "--target-env",
            if is_new_stage {
                "vulkan1.2"
            } else {
                "vulkan1.1"
            },
        ]);
        // Coverage is counted by line.
        glslang.args((name == Path::new("debug.comp")).then_some("-g"));
        process::capture(glslang.arg(name).arg("-o").arg(&output))?;
        let path = format!("{SELFTEST}/compiled/{}.spv", name.display());
        workspace::update_generated(&path, &fs::read(&output)?, "shaders", check)?;
    }
    Ok(())
}

fn compile(source: &str) -> Result<Vec<u32>> {
    let label = "shaders/*.wgsl";
    let module = naga::front::wgsl::parse_str(source)
        .map_err(|error| anyhow!(error.emit_to_string_with_path(source, label)))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| anyhow!(error.emit_to_string_with_path(source, label)))?;
    remove_unused_pointers(&spv::write_vec(&module, &info, &options(), None)?)
}

/// naga starts a function with a pointer to each buffer that its callees use. The linker would bring
/// in that buffer even where other callees take their place.
fn remove_unused_pointers(words: &[u32]) -> Result<Vec<u32>> {
    let mut module = Module::parse(words)?;
    let operands = module
        .instructions()
        .flat_map(|user| user.id_operands().map(move |index| user.id(index)));
    let used: HashSet<_> = operands.collect();
    for inst in module.input_instructions() {
        let chain = Some(module.get(inst)).filter(|chain| chain.op() == Op::AccessChain);
        if chain
            .and_then(Instruction::result)
            .is_some_and(|id| !used.contains(&id))
        {
            module.remove(inst);
        }
    }
    Ok(module.finish()?)
}

/// The helpers are linked into modules of any version and run in every invocation, so they are
/// plain SPIR-V 1.0 without naga's own guards.
fn options() -> spv::Options<'static> {
    let unchecked = BoundsCheckPolicy::Unchecked;
    spv::Options {
        lang_version: (1, 0),
        // Keeps OpName, by which the linker finds functions and globals.
        flags: WriterFlags::DEBUG,
        debug_info: None,
        bounds_check_policies: BoundsCheckPolicies {
            index: unchecked,
            buffer: unchecked,
            image_load: unchecked,
            binding_array: unchecked,
        },
        zero_initialize_workgroup_memory: ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..spv::Options::default()
    }
}
