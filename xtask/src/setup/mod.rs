//! Installs the Vulkan loader, a driver, the Khronos layer and the shader tools into the cache, and
//! runs programs against them. Nothing needs root.

pub mod conda;
pub mod debian;
pub mod display;
mod driver;
pub mod registry;
pub mod slang;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub use driver::Driver;

use crate::process;

const CURRENT_STACK: &[&str] = &[
    "mesa-lavapipe=26.2.3",
    "libvulkan-loader=1.4.341",
    "libvulkan-headers=1.4.341",
    "vulkan-validation-layers=1.4.341",
    "spirv-tools=2026.4",
    "glslang=16.6",
];
const DEBIAN_TOOLS: &[&str] = &[
    "libvulkan1",
    "libvulkan-dev",
    "vulkan-validationlayers",
    "spirv-tools",
    "glslang-tools",
];

const LIBRARY_PATH: &str = if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// Whether a package comes with the packages that it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependencies {
    With,
    Without,
}

/// The flag of every task that uses a device.
#[derive(clap::Args)]
pub struct DriverFlag {
    /// The Vulkan driver [default: the first that can be installed here]
    #[arg(long)]
    driver: Option<Driver>,
}

impl DriverFlag {
    pub fn get(&self) -> Driver {
        self.driver.unwrap_or_else(Driver::best)
    }
}

/// Installed software, as the environment that makes programs use it.
#[derive(Clone, Default)]
pub struct Stack {
    prefixes: Vec<PathBuf>,
    /// Folders of programs that come before every prefix's `bin`.
    programs: Vec<PathBuf>,
    driver_manifest: Option<PathBuf>,
    settings: Vec<(&'static str, &'static str)>,
    /// The words that go before a program that uses the driver.
    pub launcher: Vec<OsString>,
}

impl Stack {
    /// The loader, the Khronos layer, glslang and SPIRV-Tools, and `driver`.
    pub fn install(driver: Driver) -> Result<Self> {
        let mut stack = Self::default();
        if conda::available() {
            stack.add(&current_stack()?);
        } else if debian::available() {
            stack.add(&debian::install(
                "debian-tools",
                DEBIAN_TOOLS,
                Dependencies::With,
            )?);
        } else {
            ensure!(
                process::exists("glslangValidator") && process::exists("spirv-val"),
                "glslang and SPIRV-Tools are not on PATH. Install the Vulkan SDK and a Vulkan driver. \
                 On Linux, this installs them by itself if micromamba, mamba or conda is on PATH."
            );
        }
        stack.driver_manifest = driver.install(&mut stack)?;
        Ok(stack)
    }

    /// Adds slangc, and returns whether it could. Only the current validator accepts its output.
    pub fn add_slang(&mut self) -> bool {
        if !conda::available() {
            return process::exists("slangc");
        }
        let added = slang::install().map(|dir| self.add(&dir));
        if let Err(error) = &added {
            eprintln!("warning: going on without slangc: {error:#}");
        }
        added.is_ok()
    }

    /// Adds genhtml, where there is a package of it.
    pub fn add_lcov(&mut self) -> Result<()> {
        if conda::available() {
            self.add(&conda::install("lcov", &["lcov=1.16"], Dependencies::With)?);
        }
        Ok(())
    }

    /// Adds the programs, libraries and Vulkan layers under `prefix`, after those already there.
    pub fn add(&mut self, prefix: &Path) {
        self.prefixes.push(prefix.to_owned());
    }

    /// Adds Debian's `chromium`, unless the machine has one or takes no Debian packages. Ubuntu has
    /// apt but no such package, which costs only the test that needs a browser.
    pub fn add_chromium(&mut self) {
        if process::exists("chromium") || !debian::available() {
            return;
        }
        // The browser reads the second package's files from its own folder.
        let packages = ["chromium", "chromium-common"];
        match debian::install("chromium", &packages, Dependencies::With) {
            Ok(usr) => {
                // The script in `bin` looks for the browser under `/usr`.
                self.programs.push(usr.join("lib/chromium"));
                self.add(&usr);
            }
            Err(error) => eprintln!("warning: going on without Chromium: {error:#}"),
        }
    }

    /// The environment variables that select this stack.
    pub fn variables(&self) -> Result<Vec<(&'static str, OsString)>> {
        let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
        // Debian's libpulse, which Chromium links, names this folder by its absolute path.
        let pulse = format!("{multiarch}/pulseaudio");
        let search_paths: [(_, &[&str]); 3] = [
            ("PATH", &["bin"]),
            // Layer manifests name their library without a path.
            (LIBRARY_PATH, &["lib", &multiarch, &pulse]),
            ("VK_ADD_LAYER_PATH", &["share/vulkan/explicit_layer.d"]),
        ];
        let mut variables = Vec::from_iter(
            self.settings
                .iter()
                .map(|&(name, value)| (name, value.into())),
        );
        for (name, folders) in search_paths {
            let ours = (self.prefixes.iter())
                .flat_map(|prefix| folders.iter().map(|folder| prefix.join(folder)))
                .filter(|folder| folder.is_dir());
            let inherited = env::var_os(name).filter(|paths| !paths.is_empty());
            let first = self.programs.iter().filter(|_| name == "PATH").cloned();
            let paths = first
                .chain(ours)
                .chain(inherited.iter().flat_map(env::split_paths));
            variables
                .extend(Some((name, env::join_paths(paths)?)).filter(|(_, list)| !list.is_empty()));
        }
        if let Some(manifest) = &self.driver_manifest {
            variables.push(("VK_DRIVER_FILES", manifest.into()));
            // Mesa 22 shrinks a shared cache's index, which crashes any running program of Mesa 26.
            let shaders = manifest.with_file_name("shader-cache");
            variables.push(("MESA_SHADER_CACHE_DIR", shaders.into()));
        }
        Ok(variables)
    }

    /// A command that runs `program` with this stack.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = Command::new(program);
        command.envs(self.variables()?);
        Ok(command)
    }

    /// Like [`command`](Self::command), for a program with its arguments.
    pub fn command_of<W: AsRef<OsStr>>(
        &self,
        words: impl IntoIterator<Item = W>,
    ) -> Result<Command> {
        let mut words = words.into_iter();
        let mut command = self.command(words.next().context("there is no program")?)?;
        command.args(words);
        Ok(command)
    }
}

/// The prefix of the pinned conda-forge packages. `share/vulkan/registry` in it holds `vk.xml`.
pub fn current_stack() -> Result<PathBuf> {
    conda::install("vulkan", CURRENT_STACK, Dependencies::With)
}

fn announce(packages: &[&str], origin: &str, dir: &Path) {
    eprintln!(
        "installing {} from {origin} into {}",
        packages.join(", "),
        dir.display()
    );
}
