//! Builds the corpus's modules from real projects, once, into the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use object::{Object, ObjectSection, ObjectSymbol};
use rayon::prelude::*;
use spv_instrument_ir::spirv::MAGIC_NUMBER;
use xxhash_rust::xxh3::xxh3_64;

use super::validator::version;
use crate::setup::{Dependencies, Stack, conda, debian, slang};
use crate::{cache, process, workspace};

const LLAMA: &str = "llama.cpp=9222=cpu_mkl*";

/// A built-in source of modules.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Source {
    /// llama.cpp's optimised compute shaders
    Llama,
    /// glslang's tests, without and with both kinds of debug info
    Glslang,
    /// SPIRV-Cross's assembly tests
    SpirvCross,
    /// tests/data/slang, without and with debug info
    Slang,
}

/// The name and folder of each source in `wanted`, or of all if that is empty. One that this
/// machine has no package manager for is left out with a warning.
pub fn build(wanted: &[Source], stack: &mut Stack) -> Result<Vec<(String, PathBuf)>> {
    let mut folders = Vec::new();
    for &source in if wanted.is_empty() {
        Source::value_variants()
    } else {
        wanted
    } {
        let name = source
            .to_possible_value()
            .unwrap_or_default()
            .get_name()
            .to_owned();
        let entry = format!("corpus-{name}");
        let folder = match source {
            Source::Llama if conda::available() => llama(&entry),
            Source::Glslang if debian::available() => glslang(&entry, stack),
            Source::SpirvCross if debian::available() => spirv_cross(&entry, stack),
            Source::Slang if stack.add_slang() => slang(&entry, stack),
            _ => {
                eprintln!("warning: {name} is NOT CHECKED: its package cannot be installed here");
                continue;
            }
        };
        folders.push((name, folder?));
    }
    Ok(folders)
}

/// The library holds each module as the symbol `NAME_data`.
fn llama(entry: &str) -> Result<PathBuf> {
    cache::entry(entry, &format!("{LLAMA} by name"), |dir| {
        let prefix = conda::install("llama", &[LLAMA], Dependencies::Without)?;
        let bytes = fs::read(workspace::find_file(&prefix, "libggml-vulkan")?)?;
        let library = object::File::parse(&*bytes)?;
        for symbol in library.dynamic_symbols() {
            let name = symbol.name()?.strip_suffix("_data");
            let Some((name, section)) = name.zip(symbol.section_index()) else {
                continue;
            };
            let data = library
                .section_by_index(section)?
                .data_range(symbol.address(), symbol.size())?;
            if let Some(module) = data.filter(|data| data.starts_with(&MAGIC_NUMBER.to_le_bytes()))
            {
                fs::write(dir.join(format!("{name}.spv")), module)?;
            }
        }
        Ok(())
    })
}

fn glslang(entry: &str, stack: &Stack) -> Result<PathBuf> {
    // The targets differ so that the corpus has old and new SPIR-V alike.
    let builds = [("", "vulkan1.0"), ("-g", "vulkan1.1"), ("-gV", "vulkan1.2")];
    let recipe = format!("{} {builds:?}", version(stack, "glslangValidator")?);
    cache::entry(entry, &recipe, |dir| {
        let tests = debian::source("glslang", None)?.join("Test");
        let files = workspace::find_files(&tests, |name| name.starts_with("spv."))?;
        files
            .par_iter()
            .filter(|file| file.parent() == Some(&tests))
            .try_for_each(|file| {
                let name = file.strip_prefix(&tests)?;
                for (debug, target) in builds {
                    let output = dir.join(format!("{}{debug}.spv", name.display()));
                    // Ray tracing and mesh shaders need a later target.
                    for target in [target, "vulkan1.3"] {
                        let mut glslang = stack.command("glslangValidator")?;
                        glslang.current_dir(&tests).args([
                            "-V",
                            "--amb",
                            "--aml",
                            "--target-env",
                            target,
                        ]);
                        glslang.args((!debug.is_empty()).then_some(debug));
                        if attempt(glslang.arg(name), &output)? {
                            break;
                        }
                    }
                }
                Ok(())
            })
    })
}

fn spirv_cross(entry: &str, stack: &Stack) -> Result<PathBuf> {
    cache::entry(entry, &version(stack, "spirv-as")?, |dir| {
        let tree = debian::source("spirv-cross", None)?;
        let files = workspace::find_files(&tree, |name| name.contains(".asm."))?;
        files.par_iter().try_for_each(|file| {
            let name = file
                .strip_prefix(&tree)?
                .to_string_lossy()
                .replace('/', "_");
            if name.starts_with("shaders") {
                let versions = [(".spv16.", "vulkan1.3"), (".spv14.", "vulkan1.1spv1.4")];
                let marked = versions.into_iter().find(|(mark, _)| name.contains(mark));
                let mut assembler = stack.command("spirv-as")?;
                assembler.args([
                    "--target-env",
                    marked.map_or("vulkan1.1", |(_, target)| target),
                ]);
                assembler.args(
                    name.contains(".preserve.")
                        .then_some("--preserve-numeric-ids"),
                );
                attempt(assembler.arg(file), &dir.join(format!("{name}.spv")))?;
            }
            Ok(())
        })
    })
}

/// Compiles another project's test, some of which are meant not to compile.
fn attempt(compiler: &mut Command, output: &Path) -> Result<bool> {
    Ok(compiler.arg("-o").arg(output).output()?.status.success())
}

fn slang(entry: &str, stack: &Stack) -> Result<PathBuf> {
    let sources = workspace::root().join("tests/data/slang");
    let files = workspace::find_files(&sources, |name| name.ends_with(".slang"))?;
    let texts: Vec<String> = files
        .iter()
        .map(fs::read_to_string)
        .collect::<Result<_, _>>()?;
    let recipe = format!(
        "{} {:x}",
        slang::PACKAGE,
        xxh3_64(texts.concat().as_bytes())
    );
    cache::entry(entry, &recipe, |dir| {
        files.par_iter().try_for_each(|file| {
            let name = file.strip_prefix(&sources)?;
            for debug in ["-g0", "-g1", "-g2"] {
                let mut slangc = stack.command("slangc")?;
                slangc
                    .current_dir(&sources)
                    .arg(name)
                    .args(["-target", "spirv", "-O0", debug]);
                slangc.args(["-fvk-use-entrypoint-name", "-o"]);
                process::capture(slangc.arg(dir.join(format!("{}{debug}.spv", name.display()))))?;
            }
            Ok(())
        })
    })
}
