//! Lays the product out under a prefix. No file there names the prefix, so it can be moved.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use spv_instrument_layer_api::{LIBRARY_STEM, MANIFEST_FILE, manifest};

use crate::header::HEADER;
use crate::process;
use crate::workspace::{self, Profile};

const C_LIBRARY_STEM: &str = "spv_instrument_c";
/// Windows looks for a program's libraries beside it.
const SHARED_LIBRARIES: &str = if cfg!(windows) { "bin" } else { "lib" };
const LINK_LIBRARIES: &[&str] = if cfg!(target_env = "msvc") {
    &["spv_instrument_c.lib", "spv_instrument_c.dll.lib"]
} else if cfg!(windows) {
    &["libspv_instrument_c.a", "libspv_instrument_c.dll.a"]
} else {
    &["libspv_instrument_c.a"]
};
/// What Rust's standard library needs of a program that links it statically.
const SYSTEM_LIBRARIES: &str = if cfg!(windows) {
    "-lkernel32 -lntdll -luserenv -lws2_32 -ldbghelp"
} else {
    "-lpthread -ldl -lm"
};
const COMPLETIONS: [(&str, &str); 4] = [
    ("bash", "share/bash-completion/completions/spv-instrument"),
    ("zsh", "share/zsh/site-functions/_spv-instrument"),
    (
        "fish",
        "share/fish/vendor_completions.d/spv-instrument.fish",
    ),
    ("powershell", "share/powershell/spv-instrument.ps1"),
];
const DOCUMENTS: &str = "share/doc/spv-instrument";

/// Build and install the CLI, the layer, the C library, includes, completions and the manual
#[derive(clap::Args)]
pub struct Args {
    /// Where to put bin, lib, include and share
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,
    #[command(flatten)]
    profile: ProfileFlag,
}

/// The flag of every task that builds the product for others to use.
#[derive(clap::Args)]
pub struct ProfileFlag {
    /// Build without optimisation
    #[arg(long)]
    debug: bool,
}

impl ProfileFlag {
    pub const fn get(&self) -> Profile {
        if self.debug {
            Profile::Debug
        } else {
            Profile::Release
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    install(&args.prefix, args.profile.get())?;
    eprintln!(
        "installed; put {} on PATH",
        args.prefix.join("bin").display()
    );
    Ok(())
}

/// Builds the product and installs it under `prefix`.
pub fn install(prefix: &Path, profile: Profile) -> Result<()> {
    let cli = workspace::build(profile)?;
    let prefix = Prefix(prefix);
    prefix.copy(&cli, "bin")?;
    prefix.add_layer(&cli)?;
    prefix.add_c_library(&cli)?;
    prefix.copy_folder("include", "include")?;
    for (shell, file) in COMPLETIONS {
        prefix.write(
            file,
            &process::capture(Command::new(&cli).args(["completions", shell]))?,
        )?;
    }
    process::run(
        Command::new(&cli)
            .arg("man-pages")
            .arg(prefix.folder("share/man/man1")?),
    )?;
    prefix.add_documents()
}

struct Prefix<'a>(&'a Path);

impl Prefix<'_> {
    fn add_layer(&self, cli: &Path) -> Result<()> {
        let library = format!("{DLL_PREFIX}{LIBRARY_STEM}{DLL_SUFFIX}");
        self.copy(&cli.with_file_name(&library), SHARED_LIBRARIES)?;
        let relative = ["..", "..", "..", SHARED_LIBRARIES, &library];
        self.write(
            &format!("share/vulkan/explicit_layer.d/{MANIFEST_FILE}"),
            &manifest(&relative.join(std::path::MAIN_SEPARATOR_STR)),
        )
    }

    fn add_c_library(&self, cli: &Path) -> Result<()> {
        let library = format!("{DLL_PREFIX}{C_LIBRARY_STEM}{DLL_SUFFIX}");
        self.copy(&cli.with_file_name(library), SHARED_LIBRARIES)?;
        for library in LINK_LIBRARIES {
            self.copy(&cli.with_file_name(library), "lib")?;
        }
        self.copy(&workspace::root().join(HEADER), "include")?;
        let version = env!("CARGO_PKG_VERSION");
        let description = format!(
            "prefix=${{pcfiledir}}/../..\n\
             \n\
             Name: spv-instrument\n\
             Description: A sanitizer and debugger for Vulkan shaders\n\
             Version: {version}\n\
             Cflags: -I${{prefix}}/include\n\
             Libs: -L${{prefix}}/lib -l{C_LIBRARY_STEM}\n\
             Libs.private: {SYSTEM_LIBRARIES}\n"
        );
        self.write("lib/pkgconfig/spv-instrument.pc", &description)
    }

    fn add_documents(&self) -> Result<()> {
        for file in [
            "CHANGELOG.md",
            "README.md",
            "ARCHITECTURE.md",
            "LICENSE-APACHE",
            "LICENSE-MIT",
        ] {
            self.copy(&workspace::root().join(file), DOCUMENTS)?;
        }
        self.copy_folder("docs", &format!("{DOCUMENTS}/docs"))?;
        self.copy_folder("crates/capi/examples", &format!("{DOCUMENTS}/examples"))
    }

    fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.0.join(name);
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(folder)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        self.folder(Path::new(name).parent().unwrap_or(Path::new("")))?;
        fs::write(self.0.join(name), text).with_context(|| format!("cannot write {name}"))
    }

    fn copy(&self, file: &Path, folder: impl AsRef<Path>) -> Result<()> {
        let copy = self
            .folder(folder)?
            .join(file.file_name().unwrap_or_default());
        let context = || format!("cannot copy {} to {}", file.display(), copy.display());
        // Writing over a library would crash the programs that have it loaded.
        if copy.exists() {
            fs::remove_file(&copy).with_context(context)?;
        }
        fs::copy(file, &copy).map(drop).with_context(context)
    }

    /// Copies what is in the checkout's folder `from`.
    fn copy_folder(&self, from: &str, to: &str) -> Result<()> {
        let from = workspace::root().join(from);
        for file in workspace::find_files(&from, |_| true)? {
            let inner = file.strip_prefix(&from)?.with_file_name("");
            self.copy(&file, Path::new(to).join(inner))?;
        }
        Ok(())
    }
}
