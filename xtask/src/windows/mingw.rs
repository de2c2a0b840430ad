//! Builds for Windows with Debian's MinGW: the Vulkan loader, and what Rust's Microsoft target links with.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::source;
use crate::setup::{Dependencies, debian};
use crate::{cache, process, workspace};

pub struct Mingw {
    usr: PathBuf,
}

/// A build of Khronos's loader.
#[derive(Clone, Copy, Debug)]
pub enum Loader {
    /// As drivers ship it.
    Usual,
    /// It reads the path variables, as the usual one does where it is not elevated. Under Wine it always is.
    Trusting,
}

impl Mingw {
    pub fn install() -> Result<Self> {
        let usr = debian::install("mingw", &["gcc-mingw-w64-x86-64-posix"], Dependencies::With)?;
        Ok(Self { usr })
    }

    /// The C compiler.
    pub fn gcc(&self) -> Command {
        Command::new(self.usr.join("bin/x86_64-w64-mingw32-gcc-posix"))
    }

    /// The linker for rustc, in a folder with MinGW's start-up code and its libraries under Microsoft's names.
    pub fn linker(&self) -> Result<PathBuf> {
        let recipe = concat!(include_str!("link.sh"), include_str!("runtime_stubs.s"));
        let dir = cache::entry("windows-linker", recipe, |dir| {
            let system = self.usr.join("x86_64-w64-mingw32/lib");
            let libraries = workspace::find_files(&system, |name| name.ends_with(".a"))?;
            for library in libraries
                .into_iter()
                .chain([workspace::find_file(&self.usr, "libgcc.a")?])
            {
                let stem = library.file_stem().unwrap_or_default().to_string_lossy();
                fs::hard_link(
                    &library,
                    dir.join(format!("{}.lib", stem.trim_start_matches("lib"))),
                )?;
            }
            // The libc crate asks for this one.
            fs::hard_link(
                dir.join("mingwex.lib"),
                dir.join("legacy_stdio_definitions.lib"),
            )?;
            for object in ["crt2.o", "dllcrt2.o"] {
                fs::copy(system.join(object), dir.join(object))?;
            }
            // rustc takes the form of a linker's arguments from its name.
            fs::copy(source("link.sh"), dir.join("lld-link"))?;
            process::run(
                self.gcc()
                    .arg(source("runtime_stubs.s"))
                    .args(["-c", "-o"])
                    .arg(dir.join("stubs.o")),
            )
        })?;
        Ok(dir.join("lld-link"))
    }

    /// The loader's source, with the Vulkan headers in `vulkan-headers`.
    pub fn loader_source() -> Result<PathBuf> {
        debian::source("vulkan-loader", Some("trixie"))
    }

    /// Builds `vulkan-1.dll`, since Wine's own loads no layers.
    pub fn loader(&self, build: Loader) -> Result<PathBuf> {
        let tree = Self::loader_source()?;
        let (name, defines): (_, &[&str]) = match build {
            Loader::Usual => ("windows-loader", &[]),
            Loader::Trusting => (
                "windows-trusting-loader",
                &["-DLOADER_USE_UNSAFE_FILE_SEARCH"],
            ),
        };
        let dir = cache::entry(name, &tree.to_string_lossy(), |dir| {
            fs::create_dir_all(tree.join("loader/generated"))?;
            let generate = ["scripts/generate_source.py", "vulkan-headers/registry"];
            process::capture(Command::new("python3").current_dir(&tree).args(generate))?;
            // It does without the assembly that passes on functions that it does not know.
            let left_out = ["asm_offset", "dev_ext", "fuchsia", "linux"];
            let is_wanted = |name: &str| {
                name.ends_with(".c") && !left_out.iter().any(|word| name.contains(word))
            };
            let mut files = workspace::find_files(&tree.join("loader"), is_wanted)?;
            // Other files include the generated ones.
            files.retain(|file| {
                !file
                    .parent()
                    .is_some_and(|folder| folder.ends_with("generated"))
            });
            let mut gcc = self.gcc();
            gcc.current_dir(&tree)
                .args(["-shared", "-static", "-w", "loader/vulkan-1.def"])
                .args(files);
            gcc.args([
                "-Iloader",
                "-Iloader/generated",
                "-Ivulkan-headers/include",
                "-lcfgmgr32",
            ]);
            gcc.args([
                "-DWIN32",
                "-DWIN32_LEAN_AND_MEAN",
                "-DVK_USE_PLATFORM_WIN32_KHR",
                "-DVK_ENABLE_BETA_EXTENSIONS",
            ]);
            process::capture(gcc.args(defines).arg("-o").arg(dir.join("vulkan-1.dll"))).map(drop)
        })?;
        Ok(dir.join("vulkan-1.dll"))
    }
}
